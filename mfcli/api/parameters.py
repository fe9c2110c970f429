"""What the parameters that several functions share mean, for their docstrings."""

import inspect
import re
from collections.abc import Callable

_SHARED = {
    "matrix": "A 2-D array, or a .npy file that holds one.",
    "sensitivity": "At 2, a change half as strong counts; at 0.5, it must be twice as strong.",
    "region": "Watch only in this zone, or list of zones. A zone is an image, an array, or the\n"
    "    numbers of a rectangle (x, y, width, height) or of a polygon.",
    "ignore": "Do not watch in this zone, or list of zones.",
    "background": "A picture of the empty scene, for a subject that never moves away.",
    "min_size": "Leave out objects whose box has no side as long, in pixels.",
    "min_gap": "Join events that are less far apart, in seconds.",
    "min_event": "Drop shorter events, in seconds.",
    "before": "Begin an event's clip so many seconds earlier.",
    "after": "End it so many seconds later.",
    "gray": "Work on luma alone.",
    "width": "Scale the input to this width.",
    "start": "Begin at this time, in seconds.",
    "end": "Stop before this time, in seconds.",
    "fps": "Replace the clip's timing. Frames that have none run at 25 a second.",
    "channel": "Read this channel of a stack, or red, green or blue, counting from 0.",
    "series": "Read this series or video stream of a file that has several, counting from 0.",
    "seed": "Seeds random choices.",
    "overwrite": "Replace outputs that exist.",
    "progress": "Is called with the stage's name, the units done, and their total or None.",
}


def full_docstring(function: Callable[..., object]) -> str:
    """Its own, which ends in a list of parameters, and then the shared ones that it leaves out."""
    own = inspect.cleandoc(function.__doc__ or "")
    listed = re.findall(r"^(\w+): ", own, re.MULTILINE)
    names = [name for name in inspect.signature(function).parameters if name not in listed]
    return "\n".join([own, *(f"{name}: {_SHARED[name]}" for name in names if name in _SHARED)])
