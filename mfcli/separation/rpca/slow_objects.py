"""Objects that, in a clip of a few seconds, never clear their own place.

They show as an island where pixels settle on no value, yet change little from frame to frame.
What is behind them was never seen, so it is guessed from around the island.
"""

from typing import NamedTuple

import cv2
import numpy as np

from mfcli.separation.filters import average, close, grow, quantile, shrink, weighted_average

_ISLAND_SIDE = 21  # anything broader is restless background, such as water
_UNREST = 2.5  # times that of the surroundings
_SLOWNESS = 2  # times the change from one frame to the next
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
    scene: np.ndarray, errors: np.ndarray, contrast: float
) -> tuple[np.ndarray, Hidden | None]:
    """The scene with its slow objects painted out. `errors` are those of consecutive frames."""
    islands = _find_islands(errors[:, 0], contrast)
    if not islands.any() or islands.all():
        return scene, None
    # The factor: OpenCV's inpainting of floats works to about one unit.
    guess = np.stack([cv2.inpaint(p * 100, islands, 2, cv2.INPAINT_NS) / 100 for p in scene])
    known = 1 - islands.astype(np.float32)
    texture = [(plane - weighted_average(plane, known, 7, 1e-3)) ** 2 for plane in guess]
    doubt = _DOUBT * np.stack(
        [weighted_average(each, known, 15, 1e-3) for each in (*texture, texture[0])]
    )
    where = islands.view(bool)
    return np.where(where, guess, scene), Hidden(where, doubt * where)


def _find_islands(errors: np.ndarray, contrast: float) -> np.ndarray:
    unrest = average(quantile(np.abs(errors)), 3)
    step = average(quantile(np.abs(np.diff(errors, axis=0))), 3)
    broad = grow(shrink(average(unrest, 3), _ISLAND_SIDE), _ISLAND_SIDE)
    # Surf and distant water are thin, but long.
    level = cv2.morphologyEx(unrest, cv2.MORPH_OPEN, np.ones((1, 2 * _ISLAND_SIDE + 1), np.uint8))
    around = np.maximum(broad, level) + 0.01 * contrast
    unsettled = (unrest > _UNREST * around) & (unrest > _SLOWNESS * step)
    return grow(shrink(close(unsettled.view(np.uint8), 5)), 5)
