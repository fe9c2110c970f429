"""Finding where one scene ends and another begins."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from mfcli.media.frames import Planes
from mfcli.separation.filters import average, level, quantile
from mfcli.separation.scales import Scales

_SIDE_FRAMES = 11  # a change has to outlast half of these, which a flash does not
_SUDDEN = 3  # times the usual step
_LEAST_JUMP = 0.2  # of the picture's own spread
_MOST_LIKENESS = 0.35
_LEAST_CHANGED = 0.6
_MOST_COLOUR_LOST = 0.7


def thumbnail(planes: Planes, scales: Scales) -> np.ndarray:
    """A look of 40x30."""
    usable = (p if p.dtype == np.uint8 else p.astype(np.float32) for p in planes)
    # Interpolation is quick at any ratio, and averaging at a whole one.
    return scales.look([cv2.resize(plane, (80, 60)) for plane in usable], (40, 30))


class StepMeter:
    """Says how much each frame differs from the one before."""

    def __init__(self, scales: Scales) -> None:
        self._scales = scales
        self._before: np.ndarray | None = None

    def step_to(self, planes: Planes) -> float:
        """The change of luma as a share of its spread, plus that of colourfulness."""
        before, after = self._before, thumbnail(planes, self._scales)
        self._before = after
        if before is None:
            return 0
        spread = max(cv2.meanStdDev(each[0])[1].item() for each in (before, after))
        step = cv2.norm(before[0], after[0], cv2.NORM_L1) / before[0].size / (spread or 1)
        return step + _colour_lost(before, after)


def first_cut(steps: Sequence[float], thumbnail_of: Callable[[int], np.ndarray]) -> int | None:
    """The first frame of a second scene. `steps[i]` is the step that led to frame i."""
    for index in (np.flatnonzero(np.array(steps[1:]) > _LEAST_JUMP) + 1).tolist():
        before = range(max(0, index - _SIDE_FRAMES), index)
        after = range(index, min(len(steps), index + _SIDE_FRAMES))
        around = [steps[i] for i in (*before, *after) if i not in (0, index)]
        if steps[index] < _SUDDEN * level(around or [0]):
            continue
        old, new = (np.array([thumbnail_of(i) for i in side]) for side in (before, after))
        # The frames on both sides of the step must differ, and so must the scenes around them.
        if differ(old[-1], new[0]) and differ(quantile(old), quantile(new)):
            return index
    return None


def differ(old: np.ndarray, new: np.ndarray) -> bool:
    """Whether two thumbnails show different scenes, or one scene by day and in infrared.

    New light keeps the pattern, and an object leaves most of the picture as it was.
    """
    changed = np.abs(new - old).max(axis=0) > 0.15 * max(old[0].std(), new[0].std())
    ours, theirs = (each[0] - average(each[0], 7) for each in (old, new))
    likeness = np.vdot(ours, theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs) or 1)
    if _colour_lost(old, new) > _MOST_COLOUR_LOST:
        return bool((np.abs(new[1:] - old[1:]).max(axis=0) > 1.5).mean() > _LEAST_CHANGED)
    return bool(likeness < _MOST_LIKENESS and changed.mean() > _LEAST_CHANGED)


def _colour_lost(one: np.ndarray, other: np.ndarray) -> float:
    """The share of the more colourful thumbnail's chroma that the other lacks."""
    less, more = sorted(float(np.abs(each[1:]).sum()) / each[0].size for each in (one, other))
    return (more - less) / (more + 1)
