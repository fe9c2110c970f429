"""Objects that, in a clip of a few seconds, never clear their own place.

They show as an island where pixels settle on no value, yet change little from one sample to the
next. What is behind them was never seen, so it is guessed from around the island.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import cv2
import numpy as np

from mfcli.separation.filters import (
    average,
    close,
    grow,
    quantile,
    shrink,
    steepness,
    weighted_average,
)
from mfcli.separation.masks.blobs import Blobs

MOST_FRAMES = 250
"""In a longer clip, what never clears its place is part of the scene."""
_ISLAND_SIDE = 21  # anything broader is restless background, such as water
_UNREST = 2.5  # times that of the surroundings
_SLOWNESS = 2  # times the change from one sample to the next
_ISOLATION = 1.6  # times the edges around it
_SHARPNESS = 0.2
_LEAST_TRAVEL = 1.5
_DOUBT = 0.3  # of the variance of the texture around an island


class Hidden(NamedTuple):
    """Where the background is only guessed, and the variance of that guess."""

    where: np.ndarray
    doubt: np.ndarray

    def variance(self, measured: np.ndarray) -> np.ndarray:
        """`measured`, with that of the surroundings and the doubt in place of the objects' own."""
        known = (~self.where).astype(np.float32)
        around = np.stack([weighted_average(each, known, _ISLAND_SIDE, 1e-3) for each in measured])
        return np.where(self.where, around, measured) + self.doubt


def uncover(
    scene: np.ndarray,
    errors: np.ndarray,
    contrast: float,
    correct: Callable[[np.ndarray], np.ndarray],
) -> tuple[np.ndarray, Hidden | None]:
    """The scene with its slow objects painted out. `errors` are those of the samples, in order.

    `correct` puts back what some samples do show, where that beats the guess.
    """
    islands = _isolated(_find_islands(errors[:, 0], contrast), scene[0], errors[::4, 0])
    if not islands.any() or islands.all():
        return scene, None
    # The factor: OpenCV's inpainting of floats works to about one unit.
    guess = np.stack([cv2.inpaint(p * 100, islands, 2, cv2.INPAINT_NS) / 100 for p in scene])
    known = 1 - islands.astype(np.float32)
    texture = [(plane - weighted_average(plane, known, 7, 1e-3)) ** 2 for plane in guess]
    doubt = _DOUBT * np.stack(
        [weighted_average(each, known, 15, 1e-3) for each in (*texture, texture[0])]
    )
    guess = np.where(islands, guess, scene)
    corrected = correct(guess)
    where = (islands > 0) & (corrected[0] == guess[0])
    return corrected, Hidden(where, doubt * where)


def _find_islands(errors: np.ndarray, contrast: float) -> np.ndarray:
    unrest = average(quantile(np.abs(errors - quantile(errors))), 3)
    step = average(quantile(np.abs(np.diff(errors, axis=0))), 3)
    broad = grow(shrink(average(unrest, 3), _ISLAND_SIDE), _ISLAND_SIDE)
    # Surf and distant water are thin, but long.
    level = cv2.morphologyEx(unrest, cv2.MORPH_OPEN, np.ones((1, 2 * _ISLAND_SIDE + 1), np.uint8))
    around = np.maximum(broad, level) + 0.01 * contrast
    unsettled = (unrest > _UNREST * around) & (unrest > _SLOWNESS * step)
    return grow(shrink(close(unsettled.view(np.uint8), 5)), 5)


def _isolated(islands: np.ndarray, scene: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The islands with more edges than their surroundings, and with edges in what changes.

    Leaves and curtains go on outside an island, and light changes smoothly.
    """
    blobs = Blobs(islands)

    def mean_of(planes: Iterable[np.ndarray]) -> np.ndarray:
        return blobs.mean_inside(np.mean([plane.take(blobs.inside) for plane in planes], axis=0))

    around = weighted_average(steepness(scene), 1 - islands.astype(np.float32), 5, 1e-3)
    outer_edges = blobs.mean_on_rim(around.take(blobs.rim))
    edges = mean_of(map(steepness, scene + errors))
    stands_alone = edges > _ISOLATION * outer_edges
    is_sharp = mean_of(map(steepness, errors)) > _SHARPNESS * mean_of(np.abs(errors))
    # Edges that have moved by a pixel or so, and not only shimmered.
    has_moved = mean_of([np.ptp(errors, axis=0)]) > _LEAST_TRAVEL * edges
    return blobs.mask(stands_alone & is_sharp & has_moved)
