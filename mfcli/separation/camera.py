"""What the camera does: shake is taken out, and a pan is reported.

A *pose* is a 2x3 matrix that takes a point of the steady picture to where a frame shows it, in
pixels of the fine grid. It may shift, turn and zoom.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from mfcli.separation.filters import average, level, quantile
from mfcli.separation.scales import Scales
from mfcli.separation.windows import Window
from mfcli.threads import parallel_map

_LEAST_SIDE = 32
_CORNERS = 100
_LEAST_CORNERS = 10
_IN_PLACE, _LEAST_SHAKE, _AGREEMENT = 0.07, 0.25, 1.0  # pixels
_STAYING_SHARE = 0.3  # of the corners: if so many stay in place, so does the camera
_AGREEING_SHARE = 0.12
_LEAST_SPAN = 0.5  # of the frame; corners that lie closer together belong to an object
_SHAKE_PROBES = 16
_PAN_PROBES = 5
_LEAST_PAN = 0.05  # of the frame's width, over a window
_STEADY = np.eye(2, 3, dtype=np.float32)


class Tracker:
    """Follows the corners of one picture into others."""

    def __init__(self, luma: np.ndarray) -> None:
        self._reference = _relief(luma)
        self._size = np.array(luma.shape[::-1], np.float32)
        found = cv2.goodFeaturesToTrack(self._reference, _CORNERS, 0.02, max(luma.shape) / 25)
        self._corners = np.zeros((0, 2), np.float32) if found is None else found.reshape(-1, 2)

    def pose(self, luma: np.ndarray) -> np.ndarray:
        """The pose of a frame. Where that cannot be told, the camera is taken not to have moved."""
        corners = self._corners
        if not self._is_scene(corners, 0):
            return _STEADY
        places, found, _ = cv2.calcOpticalFlowPyrLK(
            self._reference, _relief(luma), corners, corners.copy(), winSize=(15, 15), maxLevel=3
        )
        corners, places = corners[found.ravel() > 0], places[found.ravel() > 0]
        staying = corners[np.hypot(*(places - corners).T) < _IN_PLACE]
        if self._is_scene(staying, _STAYING_SHARE) or len(corners) < _LEAST_CORNERS:
            return _STEADY
        pose, agreeing = cv2.estimateAffinePartial2D(corners, places, None, cv2.RANSAC, _AGREEMENT)
        if pose is None or not self._is_scene(corners[agreeing.ravel() > 0], _AGREEING_SHARE):
            return _STEADY
        return pose.astype(np.float32)

    def moves(self, pose: np.ndarray) -> np.ndarray:
        """How a pose moves the four corners of the frame, which no other point outdoes."""
        corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * self._size
        return corners @ pose[:, :2].T + pose[:, 2] - corners

    def reach(self, pose: np.ndarray) -> float:
        return float(np.hypot(*self.moves(pose).T).max())

    def _is_scene(self, corners: np.ndarray, share: float) -> bool:
        """Whether corners are many and spread enough to be the scene, rather than a thing in it."""
        if len(corners) < max(_LEAST_CORNERS, share * len(self._corners)):
            return False
        spans = np.ptp(corners, axis=0) / self._size
        return bool(spans.max() > 1.3 * _LEAST_SPAN or spans.min() > _LEAST_SPAN)


def _relief(luma: np.ndarray) -> np.ndarray:
    """The pattern alone in 8 bits, whatever the exposure."""
    pattern = luma - average(luma, 21)
    strength = cv2.norm(pattern, cv2.NORM_L1) / pattern.size
    return cv2.addWeighted(pattern, 16 / (strength or 1), pattern, 0, 128, dtype=cv2.CV_8U)


def _chained(second: np.ndarray, first: np.ndarray) -> np.ndarray:
    return second @ np.vstack([first, np.array([0, 0, 1], np.float32)])


def find_shake(window: Window, scales: Scales) -> Tracker | None:
    """A tracker, if the camera does not hold still."""
    samples = window.samples[:: max(1, len(window.samples) // _SHAKE_PROBES)]
    if min(scales.fine.size) < _LEAST_SIDE or len(samples) < 3:
        return None
    lumas = [scales.luma(sample.planes) for sample in samples]
    reference = lumas[len(lumas) // 2]
    tracker = Tracker(reference)
    poses = np.stack(parallel_map(tracker.pose, lumas))
    shaken_frames = (
        tracker.reach(pose) > _LEAST_SHAKE and _explains(pose, reference, luma)
        for pose, luma in zip(poses, lumas, strict=True)
    )
    if sum(shaken_frames) < 2:
        return None
    # The median of the aligned frames has nobody in it, and lies where the camera mostly points.
    to_usual = cv2.invertAffineTransform(quantile(poses))
    aligned = [
        steadied(luma, _chained(pose, to_usual), scales.fine.size)
        for pose, luma in zip(poses, lumas, strict=True)
    ]
    return Tracker(quantile(np.stack(aligned)))


def is_panning(window: Window, scales: Scales) -> bool:
    """Whether the whole picture keeps moving or zooming one way, slowly or fast."""
    count = len(window.numbers)
    if min(scales.fine.size) < _LEAST_SIDE or count < 5:
        return False
    for step in {max(1, count // 10), min(2, count // 4)}:
        starts = np.linspace(0, count - 1 - 2 * step, _PAN_PROBES).astype(int)
        triples = (window.numbers[start : start + 2 * step + 1 : step] for start in starts)
        glides = [_glide([scales.luma(window.fine(n)) for n in each]) for each in triples]
        # A swaying camera glides too, but to and fro.
        travel, unrest = np.linalg.norm(sum(glides)), sum(map(np.linalg.norm, glides))
        speed = np.abs(sum(glides)).max() / _PAN_PROBES / step
        is_one_way = travel > 0.9 * unrest and sum(each.any() for each in glides) > 1
        if is_one_way and speed * count > _LEAST_PAN * scales.fine.width:
            return True
    return False


def _glide(lumas: Sequence[np.ndarray]) -> np.ndarray:
    """How the frame's four corners move at each of two like steps; otherwise zeros."""
    first, middle, last = lumas
    tracker = Tracker(middle)
    onward = tracker.pose(last)
    distance = tracker.reach(onward)
    is_even = distance and tracker.reach(_chained(onward, tracker.pose(first))) < 0.7 * distance
    return tracker.moves(onward if is_even and _explains(onward, middle, last) else _STEADY)


def _explains(pose: np.ndarray, reference: np.ndarray, luma: np.ndarray) -> bool:
    """Water, leaves and large objects also yield a pose, but following it spoils the rest."""
    aligned = steadied(luma, pose, (luma.shape[1], luma.shape[0]))
    # Blurred, since interpolation alone lessens noise.
    usual, *others = (average(_relief(each), 3) for each in (reference, luma, aligned))
    before, after = (
        cv2.resize(cv2.absdiff(usual, each).astype(np.float32), (8, 6), None, 0, 0, cv2.INTER_AREA)
        for each in others
    )
    return bool((after > 1.1 * before).mean() < 0.15 and level(after / (before + 0.1), 0.3) < 0.8)


def for_plane(pose: np.ndarray, shape: tuple[int, ...], fine_size: tuple[int, int]) -> np.ndarray:
    """A pose in the pixels of a plane of another size."""
    zoom = np.array(shape[::-1], np.float32) / np.array(fine_size, np.float32)
    enlarge = np.column_stack([np.diag(zoom), (zoom - 1) / 2]).astype(np.float32)
    return _chained(enlarge, _chained(pose, cv2.invertAffineTransform(enlarge)))


def steadied(plane: np.ndarray, pose: np.ndarray, fine_size: tuple[int, int]) -> np.ndarray:
    """A frame's plane as the steady camera would have shown it."""
    return _warp(plane, for_plane(pose, plane.shape, fine_size), cv2.WARP_INVERSE_MAP)


def shaken(plane: np.ndarray, pose: np.ndarray, fine_size: tuple[int, int]) -> np.ndarray:
    """The inverse of `steadied`."""
    return _warp(plane, for_plane(pose, plane.shape, fine_size), 0)


def in_view(pose: np.ndarray, scales: Scales) -> np.ndarray:
    """The pixels of the coarse grid that a frame with this pose shows whole."""
    ones = np.ones(scales.coarse_size[::-1], np.float32)
    matrix = for_plane(pose, ones.shape, scales.fine.size)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(ones, matrix, scales.coarse_size, flags=flags) > 0.95


def _warp(plane: np.ndarray, matrix: np.ndarray, direction: int) -> np.ndarray:
    plane = plane if plane.dtype == np.uint8 else plane.astype(np.float32, copy=False)
    flags = cv2.INTER_LINEAR | direction
    return cv2.warpAffine(plane, matrix, plane.shape[::-1], None, flags, cv2.BORDER_REPLICATE)
