"""Telling a camera that moves from a scene that does, by a few probes."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Literal

import cv2
import numpy as np

from mfcli.background.camera.homography import IDENTITY, reach, sampled, size_of
from mfcli.background.camera.keyframe import LEAST_CORNERS, PATCH, Keyframe, followed, high_pass
from mfcli.background.camera.tracking import CameraTracker

FASTEST_SLIP = 0.3
"""Pixels per frame. Parallax from a hand is slower, and most things that move are faster."""
_PROBES = 10
_LASTING = 8  # frames; waves and smoke move too, but lose their pattern in this time
_LEAST_MOVE = 0.8  # pixels; the segmenter forgives less, and warping would cost sharpness
_CLEARLY = 0.6  # a ratio of errors
_SAME_PATCH = 0.8  # a correlation
_FAINT = 0.3  # levels of texture, which rounding leaves even on a plain ground
_MOVING_SHARE = 0.4  # of the corners


def camera_moves(luma_of: Callable[[int], np.ndarray], steps: Sequence[float]) -> bool:
    """Whether the whole picture moves. `steps` say how much each frame differs from the last.

    The camera does if it explains half of the probes in which the picture has not stayed in place.
    """
    count = len(steps)
    if count < 3:
        return False
    spread = np.linspace(0, count - 1, _PROBES).round().astype(int).tolist()
    by_run = np.maximum.reduceat(steps, range(0, count, _LASTING))
    jolts = (np.argsort(by_run)[-_PROBES // 2 :] * _LASTING).tolist()
    pictures = {number: high_pass(luma_of(number)) for number in {*spread, *jolts, count // 2}}
    first, *_ = keyframes = [Keyframe(pictures[number]) for number in spread[::2]]
    if np.mean([each.shows_scene for each in keyframes]) < 0.5:
        return False
    if (ends := first.locate(pictures[count - 1])) and ends.pose is IDENTITY:
        # It ends exactly where it began. If it moved meanwhile, that very view has been elsewhere.
        matches = ((first.locate(picture), picture) for picture in pictures.values())
        return sum(bool(m and _explains(m.pose, first.picture, each)) for m, each in matches) > 1
    middle, verdicts = Keyframe(pictures.pop(count // 2)), []
    for number, picture in pictures.items():
        match = middle.locate(picture)
        if match and reach(match.pose, size_of(picture)) < _LEAST_MOVE:
            continue
        is_apart = abs(number - count // 2) >= min(_LASTING, count // 4)
        if match and is_apart and _explains(match.pose, middle.picture, picture):
            verdicts.append(True)
            continue
        start = max(0, min(number, count - _LASTING))
        run = [luma_of(each) for each in range(start, min(count, start + _LASTING))]
        moves, corners = _lasting_moves(list(map(high_pass, run)))
        still, moving = int((moves <= 1).sum()), int((moves > 1).sum())
        if corners >= LEAST_CORNERS and still <= corners / 2:
            # The first asks for no one homography, and so also holds when the camera travels.
            streams = moving > max(_MOVING_SHARE * corners, 4 * still)
            verdicts.append(streams or _can_be_tracked(run))
    return bool(sum(verdicts) >= max(2, len(verdicts) / 2))


def _can_be_tracked(lumas: Sequence[np.ndarray]) -> bool:
    """Whether one homography takes the first frame to the last, as in a fast and blurred pan."""
    *_, pose = map(CameraTracker().follow, lumas)
    return pose is not None and _explains(pose, high_pass(lumas[0]), high_pass(lumas[-1]))


def _explains(pose: np.ndarray, reference: np.ndarray, picture: np.ndarray) -> bool:
    """Water, leaves and large objects also yield a pose, but following it spoils the rest."""
    if reach(pose, size_of(picture)) < _LEAST_MOVE:
        return False
    aligned = sampled(picture.astype(np.float32), pose, size_of(picture), outside=np.nan)
    usual, *others = map(_texture, (reference, picture, aligned))
    before, after = (
        cv2.resize(cv2.absdiff(usual, each), (16, 12), interpolation=cv2.INTER_AREA)
        for each in others
    )
    # The middle may hold a subject that is followed.
    before[2:-2, 4:-4] = after[2:-2, 4:-4] = np.nan
    better, worse = (
        (a < _CLEARLY * b) & (b > _FAINT) for a, b in ((after, before), (before, after))
    )
    share = better.sum() / max(1, np.isfinite(after).sum())
    if share > _CLEARLY * _MOVING_SHARE:
        return bool(_CLEARLY * better.sum() > worse.sum())
    # A plain scene has little to show, but what it has lies all over the picture.
    is_spread = min(better.any(axis=axis).mean() for axis in (0, 1)) > _CLEARLY
    return bool(is_spread and better.sum() > 8 * worse.sum())


def _texture(picture: np.ndarray) -> np.ndarray:
    """Without the finest noise, which interpolation alone lessens, or an object's broad halo."""
    fine, broad = (cv2.GaussianBlur(picture.astype(np.float32), (0, 0), each) for each in (1, 2))
    return fine - broad


def parallax(
    luma_of: Callable[[int], np.ndarray], poses: dict[int, np.ndarray], numbers: range
) -> Literal["none", "slight", "severe"]:
    """How much the scene slips against the homographies, as it does when the camera travels."""
    starts = np.linspace(numbers[0], max(numbers[0], numbers[-1] - _LASTING), _PROBES // 2)
    speeds = []
    for start in set(starts.astype(int).tolist()):
        run = range(start, min(start + _LASTING, numbers.stop))
        back, size = np.linalg.inv(poses[start]), size_of(luma_of(start))
        pictures = [  # flat beyond the frame, where no corner can last
            sampled(high_pass(luma_of(number)), poses[number] @ back, size, outside=128)
            for number in (*run[:-1:2], run[-1])
        ]
        speeds.append(_lasting_moves(pictures)[0] / len(run))
    slips = np.concatenate(speeds)
    if (slips > FASTEST_SLIP / 2).sum() > len(slips) / 2:
        return "severe"
    slipping = (slips > FASTEST_SLIP / 5) & (slips <= FASTEST_SLIP)
    return "slight" if slipping.sum() > len(slips) / 6 else "none"


def _lasting_moves(pictures: Sequence[np.ndarray]) -> tuple[np.ndarray, int]:
    """How far each outer corner moves that keeps its look, and how many there could have been."""
    keyframe = Keyframe(pictures[0])
    first = places = keyframe.corners[~keyframe.is_central(keyframe.corners)]
    if not len(first):
        return np.zeros(0), 0
    for before, after in pairwise(pictures):
        places = followed(before, after, places)[0]
    inside = np.abs(places / size_of(pictures[0]) - 0.5).max(axis=1) < 0.5
    old, new = (
        np.array([cv2.getRectSubPix(texture, (PATCH, PATCH), point) for point in points.tolist()])
        for texture, points in ((_texture(pictures[0]), first), (_texture(pictures[-1]), places))
    )
    together, *own = (np.sum(a * b, axis=(1, 2)) for a, b in ((old, new), (old, old), (new, new)))
    lasting = inside & (together > _SAME_PATCH * np.sqrt(own[0] * own[1]) + (_FAINT * PATCH) ** 2)
    return np.hypot(*(places - first)[lasting].T), int(inside.sum()) + keyframe.blank_cells
