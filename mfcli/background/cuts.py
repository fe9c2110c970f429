"""Finding where one scene ends and another begins, by a cut, a dissolve or a fade."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product
from typing import Literal

import cv2
import numpy as np

from mfcli.background.filters import dilated, interpolated, percentile
from mfcli.background.pyramid import Pyramid
from mfcli.media.frames import Planes

_THUMBNAIL = 40, 30
_SHORTEST_SCENE = 24  # frames; what passes sooner is a flash, or something close to the lens
_LONGEST_DISSOLVE = 128  # frames
_SUDDEN = 3  # times the usual step, which is large in a pan or a time-lapse
_CHANGE = 0.15  # of a picture's own spread: the least difference that counts
_MOST_LIKENESS = 0.35  # a correlation, which other light on the same scene stays above
_SAME_VIEW = 0.75  # a correlation that no other scene reaches, however it is shifted
_MOST_KEPT = 0.1  # of the picture, which a cut leaves as it was by chance or under a caption

Thumbnails = Callable[[int], np.ndarray]


def thumbnail(planes: Planes, pyramid: Pyramid) -> np.ndarray:
    """Luma and any chroma at 40x30, in the levels of bands."""
    # Interpolation is quick at any ratio, and averaging at a whole one.
    doubled = [cv2.resize(plane, (80, 60)) for plane in pyramid.yuv(planes)]
    small = np.array([cv2.resize(plane, _THUMBNAIL) for plane in doubled], np.float32)
    count = len(small)
    small = (small - pyramid.origin[:count, None, None]) * pyramid.gain[:count, None, None]
    if doubled[0].dtype != np.uint8 and not (known := np.isfinite(small[0])).all():
        return np.array([interpolated(np.nan_to_num(p), known.astype(np.float32)) for p in small])
    return small


def step(before: np.ndarray, after: np.ndarray) -> float:
    """The change of luma as a share of its spread, plus that of colourfulness."""
    spread = max(cv2.meanStdDev(each[0])[1].item() for each in (before, after))
    change = cv2.norm(before[0], after[0], cv2.NORM_L1) / before[0].size / (spread or 1)
    return change + _colour_lost(before, after)


def first_transition(steps: Sequence[float], thumbnail_of: Thumbnails) -> range | None:
    """The frames between the first scene and the second: none, for a cut.

    `steps[i]` is the step that led to frame i.
    """
    thumbnail_of = lru_cache(4 * _LONGEST_DISSOLVE)(thumbnail_of)
    cut = _first_cut(steps, thumbnail_of)
    dissolve = _first_dissolve(cut or len(steps), thumbnail_of)
    return dissolve if dissolve is not None or cut is None else range(cut, cut)


def _first_cut(steps: Sequence[float], thumbnail_of: Thumbnails) -> int | None:
    distances = 0, _SHORTEST_SCENE // 3, _SHORTEST_SCENE
    for index in (np.flatnonzero(np.array(steps[1:]) > _CHANGE) + 1).tolist():
        around = [*steps[max(1, index - 5) : index], *steps[index + 1 : index + 6]]
        if not _is_sudden(steps[index], around):
            continue
        before = (thumbnail_of(max(index - 1 - each, 0)) for each in distances)
        after = (thumbnail_of(min(index + each, len(steps) - 1)) for each in distances)
        if all(differ(*pair) for pair in product(before, after)):
            return index
    return None


def _is_sudden(step: float, around: Sequence[float]) -> bool:
    return step > _CHANGE and step >= _SUDDEN * percentile(np.array(around or [0]), 50)


class CutWatcher:
    """Finds cuts in frames as they arrive, and so only a little after each."""

    def __init__(self, pyramid: Pyramid) -> None:
        self._pyramid, self._doubtful = pyramid, 0
        self._steps: deque[float] = deque(maxlen=_SHORTEST_SCENE)
        self._last: np.ndarray | None = None

    def judge(self, planes: Planes) -> Literal["same", "doubtful", "cut"]:
        """A frame is doubtful while it is too early to tell a new scene from a flash."""
        new = thumbnail(planes, self._pyramid)
        if self._last is not None:
            change = step(self._last, new)
            if _is_sudden(change, list(self._steps)) and differ(self._last, new):
                self._doubtful += 1
                if self._doubtful < _SHORTEST_SCENE // 2:
                    return "doubtful"
                self._last, self._doubtful = new, 0
                self._steps.append(change)
                return "cut"
            self._steps.append(change)
        self._last, self._doubtful = new, 0
        return "same"


def _first_dissolve(count: int, thumbnail_of: Thumbnails) -> range | None:
    for start in range(0, count, _LONGEST_DISSOLVE // 4):
        stop = min(start + _LONGEST_DISSOLVE, count - 1)
        if not differ(old := thumbnail_of(start), thumbnail_of(stop)):
            continue
        # The change has begun, but may not have ended.
        stop = min(stop + _LONGEST_DISSOLVE // 2, count - 1)
        ends = np.stack([old[0], thumbnail_of(stop)[0], np.ones_like(old[0])], -1).reshape(-1, 3)
        lumas = np.stack([thumbnail_of(i)[0].ravel() for i in range(start, stop + 1)], axis=1)
        misfits = _distances(lumas, ends @ np.linalg.lstsq(ends, lumas)[0])
        if misfits.max() > _CHANGE * ends[:, :2].std(axis=0).max():
            continue  # the camera has turned, or something has come in
        from_old, to_new = (_distances(lumas, ends[:, end, None]) for end in (0, 1))
        slight = _CHANGE / 3 * from_old[-1]
        first, last = np.flatnonzero(from_old <= slight)[-1], np.flatnonzero(to_new <= slight)[0]
        if first + 1 < last:
            return range(start + first + 1, start + last)
    return None


def _distances(lumas: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.median(np.abs(lumas - others), axis=0)


def differ(old: np.ndarray, new: np.ndarray) -> bool:
    """Whether two thumbnails show different scenes, or one scene by day and in infrared.

    New light keeps the pattern, a pan shifts it, and an object leaves some of it as it was.
    """
    if _colour_lost(old, new) > 1 - _MOST_LIKENESS:
        return bool(np.median(np.abs(new[1:] - old[1:]).max(axis=0)) > 1)
    ours, theirs = (each[0] - cv2.blur(each[0], (7, 7)) for each in (old, new))
    if np.vdot(ours, theirs) > _MOST_LIKENESS * np.linalg.norm(ours) * np.linalg.norm(theirs):
        return False
    if cv2.matchTemplate(ours, theirs[6:-6, 10:-10], cv2.TM_CCORR_NORMED).max() > _SAME_VIEW:
        return False
    least = _CHANGE * max(old[0].std(), new[0].std())
    kept = dilated(np.abs(new - old).max(axis=0), 1) <= least
    is_bar = np.maximum(np.abs(old[0]), np.abs(new[0])) <= 1  # of a letterbox
    return bool((kept & ~is_bar).sum() < _MOST_KEPT * (~is_bar).sum())


def _colour_lost(one: np.ndarray, other: np.ndarray) -> float:
    """The share of the more colourful thumbnail's chroma that the other lacks, light for light."""
    if len(one) == 1:
        return 0
    (less, dim), (more, bright) = sorted(
        [cv2.norm(planes.reshape(-1), cv2.NORM_L1) / planes.size for planes in (each[1:], each[0])]
        for each in (one, other)
    )
    more *= min(1, (dim + 1) / (bright + 1))
    return max(0, more - less) / (more + 1 / 2)
