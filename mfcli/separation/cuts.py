"""Finding where one scene ends and another begins."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from mfcli.media.frames import Planes
from mfcli.separation.filters import average, level, quantile

_SIDE_FRAMES = 11  # a change has to outlast half of these, which a flash does not
_SUDDEN = 3  # times the usual step
_LEAST_JUMP = 0.2  # of the picture's own spread
_MOST_LIKENESS = 0.35
_LEAST_CHANGED = 0.6


def thumbnail(planes: Planes) -> np.ndarray:
    """The first plane at 40x30."""
    plane = planes[0] if planes[0].dtype == np.uint8 else planes[0].astype(np.float32)
    small = cv2.resize(cv2.resize(plane, (80, 60)), (40, 30), interpolation=cv2.INTER_AREA)
    return small.astype(np.float32)


def step_between(before: np.ndarray, after: np.ndarray) -> float:
    """How much two thumbnails differ, as a share of their spread."""
    spread = max(cv2.meanStdDev(each)[1].item() for each in (before, after))
    return cv2.norm(before, after, cv2.NORM_L1) / before.size / (spread or 1)


def first_cut(steps: Sequence[float], frame: Callable[[int], Planes]) -> int | None:
    """The first frame of a second scene. `steps[i]` is the step that led to `frame(i)`."""
    for index in (np.flatnonzero(np.array(steps[1:]) > _LEAST_JUMP) + 1).tolist():
        before = range(max(0, index - _SIDE_FRAMES), index)
        after = range(index, min(len(steps), index + _SIDE_FRAMES))
        around = [steps[i] for i in (*before, *after) if i not in (0, index)]
        if steps[index] < _SUDDEN * level(around or [0]):
            continue
        old, new = (np.array([thumbnail(frame(i)) for i in side]) for side in (before, after))
        # The frames on both sides of the step must differ, and so must the scenes around them.
        if _differ(old[-1], new[0]) and _differ(quantile(old), quantile(new)):
            return index
    return None


def _differ(old: np.ndarray, new: np.ndarray) -> bool:
    """New light keeps the pattern, and an object leaves most of the picture as it was."""
    changed = np.abs(new - old) > 0.15 * max(old.std(), new.std())
    old, new = (each - average(each, 7) for each in (old, new))
    likeness = np.vdot(old, new) / (np.linalg.norm(old) * np.linalg.norm(new) or 1)
    return bool(likeness < _MOST_LIKENESS and changed.mean() > _LEAST_CHANGED)
