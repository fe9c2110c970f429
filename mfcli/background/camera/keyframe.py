"""Finding the homography between two frames from corners, whatever else moves in them."""

from typing import NamedTuple

import cv2
import numpy as np

from mfcli.background.camera.homography import IDENTITY, sampled, size_of, transformed

_CELLS = 16  # along the longer side; each gives one corner, so that votes go by area
LEAST_CORNERS = 12
PATCH = 13  # pixels; the side of what is followed around a corner
_STILL, _AGREEMENT = 0.12, 0.7  # pixels
_STILL_SHARE = 0.3  # of the corners: if so many have stayed, the others are wind or water
_LEAST_SPAN = 0.55  # of the frame; corners that lie closer together may all be on one object
_ACROSS = 0.75  # of the frame; the outer cells' corners lie anywhere within them
_LEAST_OUTER_SHARE = 0.2  # of the corners around the middle, which a subject seldom covers
_RIGIDITY = 0.05  # in corners: the pull towards a plain shift, turn and zoom


class Match(NamedTuple):
    pose: np.ndarray
    """From the keyframe's pixels to the frame's."""
    agreeing: int
    strays: np.ndarray
    """Where the frame shows the corners that went their own way."""


def followed(old: np.ndarray, new: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where points of one picture are in another, and which were found (Lucas and Kanade)."""
    places, found, _ = cv2.calcOpticalFlowPyrLK(
        old, new, points, points.copy(), winSize=(PATCH, PATCH), maxLevel=3
    )
    return places, found.ravel() > 0


def high_pass(luma: np.ndarray) -> np.ndarray:
    """The pattern alone in 8 bits, whatever the exposure."""
    pattern = luma - cv2.blur(luma, (3 * PATCH,) * 2)
    strength = cv2.norm(pattern, cv2.NORM_L1) / pattern.size
    return cv2.addWeighted(pattern, 16 / (strength or 1), pattern, 0, 128, dtype=cv2.CV_8U)


class Keyframe:
    """A `high_pass` picture whose corners are followed into others.

    Corners near `strays` are taken to be on an object, until they agree with the rest. With no
    such knowledge, so are those in the middle, where a camera keeps its subject.
    """

    def __init__(self, picture: np.ndarray, strays: np.ndarray | None = None) -> None:
        self.picture, self._size = picture, size_of(picture)
        cell = max(PATCH // 2, max(self._size) // _CELLS)
        corners, strengths = _strongest_corners(picture, cell)
        self.corners = corners[strengths > strengths.sum() / (50 * len(corners) + 1)]
        self.blank_cells = len(corners) - len(self.corners)
        if strays is None:
            self._doubted = self.is_central(self.corners)
        else:
            self._doubted = (np.abs(self.corners[:, None] - strays).max(axis=2) < cell / 2).any(1)

    @property
    def shows_scene(self) -> bool:
        """Whether its pattern reaches across it. If not, that is a thing on a plain ground."""
        spans = np.ptp(self.corners, axis=0) / self._size if len(self.corners) else np.zeros(2)
        return bool(spans.max() > _ACROSS)

    def locate(self, picture: np.ndarray, guess: np.ndarray = IDENTITY) -> Match | None:
        """The pose of a picture, which is `guess` itself if the scene has not moved from there."""
        inside = np.abs(transformed(self.corners, guess) / self._size - 0.5).max(axis=1) < 0.48
        if inside.sum() < LEAST_CORNERS:
            return None
        if guess is not IDENTITY:
            picture = sampled(picture, guess, self._size)
        old, doubted = self.corners[inside], self._doubted[inside]
        new, found = followed(self.picture, picture, old)
        still = found & (np.hypot(*(new - old).T) < _STILL)
        has_stayed = (still & ~doubted).sum() > _STILL_SHARE * (~doubted).sum()
        if guess is IDENTITY and has_stayed and self._is_scene(old[still], old):
            return Match(guess, int(still.sum()), new[~still])
        for voters in (found & ~doubted, found):
            change = _consensus(old[voters], new[voters], self._size)
            if change is not None:
                agreeing = found & (np.hypot(*(transformed(old, change) - new).T) < 2 * _AGREEMENT)
                if self._is_scene(old[agreeing], old):
                    self._doubted[inside] = ~agreeing
                    strays = transformed(new[~agreeing], guess)
                    return Match(guess @ change, int(agreeing.sum()), strays)
        return None

    def _is_scene(self, some: np.ndarray, among: np.ndarray) -> bool:
        """Whether corners are many and spread enough to be the scene, and not a thing in it."""
        outer, all_outer = ((~self.is_central(each)).sum() for each in (some, among))
        if len(some) < LEAST_CORNERS or outer < _LEAST_OUTER_SHARE * all_outer:
            return False
        extent = np.maximum(np.ptp(among, axis=0), min(self._size) / 2)
        return bool((np.ptp(some, axis=0) > _LEAST_SPAN * extent).any())

    def is_central(self, corners: np.ndarray) -> np.ndarray:
        return (np.abs(corners / self._size - 0.5) < (0.25, 0.35)).all(axis=1)


def _strongest_corners(picture: np.ndarray, cell: int) -> tuple[np.ndarray, np.ndarray]:
    """The best corner of each cell, and its strength (Shi and Tomasi, 1994)."""
    rows, columns = ((side - 4) // cell for side in picture.shape)
    if min(rows, columns) < 1:
        return np.zeros((0, 2), np.float32), np.zeros(0)
    top, left = (np.subtract(picture.shape, (rows * cell, columns * cell)) // 2).tolist()
    whole_cells = np.s_[top : top + rows * cell, left : left + columns * cell]
    strength = cv2.cornerMinEigenVal(picture, 5)[whole_cells]
    cells = strength.reshape(rows, cell, columns, cell).swapaxes(1, 2).reshape(rows * columns, -1)
    number, best = np.arange(len(cells)), cells.argmax(axis=1)
    x, y = (
        left + number % columns * cell + best % cell,
        top + number // columns * cell + best // cell,
    )
    return np.column_stack([x, y]).astype(np.float32), cells[number, best]


def _consensus(old: np.ndarray, new: np.ndarray, size: tuple[int, int]) -> np.ndarray | None:
    """The homography that most of the points follow.

    RANSAC finds an affine map, which cannot bend to take in an object as well. Reweighted least
    squares then adds perspective, as far as the points ask for it.
    """
    if len(old) < LEAST_CORNERS:
        return None
    affine, _ = cv2.estimateAffinePartial2D(old, new, None, cv2.RANSAC, _AGREEMENT, 300)
    if affine is None:
        return None
    unit = max(size) / 2
    centring = np.array([[1, 0, -size[0] / 2], [0, 1, -size[1] / 2], [0, 0, unit]]) / unit
    start = centring @ np.vstack([affine, (0, 0, 1)]) @ np.linalg.inv(centring)
    (x, y), (u, v) = transformed(old, centring).T, transformed(new, centring).T
    one, zero = np.ones_like(x), np.zeros_like(x)
    A = np.array(
        [
            [x, y, one, zero, zero, zero, -u * x, -u * y],
            [zero, zero, zero, x, y, one, -v * x, -v * y],
        ]
    ).swapaxes(1, 2)
    wanted, change = np.array([u, v]) - A @ start.ravel()[:8], np.zeros(8)
    for _ in range(4):
        errors = np.square((wanted - A @ change) * unit / _AGREEMENT).sum(axis=0)
        weighted = (A / np.square(1 + errors)[:, None]).reshape(-1, 8).T
        normal = weighted @ A.reshape(-1, 8) + _RIGIDITY * np.eye(8)
        change = np.linalg.solve(normal, weighted @ wanted.ravel())
    return np.linalg.inv(centring) @ (start + np.append(change, 0).reshape(3, 3)) @ centring
