"""The measurements that compare a look with the background expected in it."""

from collections.abc import Callable

import cv2
import numpy as np

from mfcli.separation.filters import (
    average,
    gradient,
    grow,
    saturate,
    shrink,
    weighted_average,
)
from mfcli.separation.masks.noise import BROAD_SIDE, Noise

_LIGHT_CHANGE = 0.12
_MOST_LIGHT = 4
_LIGHT_SIDE = 15
_EDGE_GAIN = 1.9  # light may make an edge this much stronger or weaker
_NEARBY = 5
_MOST_SHARPENING = 1.8


def forgive_light(ratio: np.ndarray) -> np.ndarray:
    """The part of a relative change that is slight and broad, as from a cloud."""
    slight = (np.abs(ratio) < _LIGHT_CHANGE).astype(np.float32)
    return weighted_average(ratio, slight, _LIGHT_SIDE, prior=0.2)


def sharpen(error: np.ndarray, noise: Noise) -> np.ndarray:
    """One over each pixel's deviation, raised where its neighbours have changed the same way.

    Ripples and grain cancel out over a small square, and an object does not.
    """
    broad = np.abs(average(error, BROAD_SIDE) / (np.abs(error) + 1e-3)) / noise.sigma[-1]
    return np.minimum(np.maximum(broad, noise.inverse[0]), _MOST_SHARPENING * noise.inverse[0])


class Difference:
    """Planes of (h, w), pixel by pixel. `z` and `hue` count deviations. Grey has no `hue`."""

    def __init__(self, look: np.ndarray, expected: np.ndarray, noise: Noise) -> None:
        self.luma = look[0]
        self.sigma, self.contrast = noise.sigma[0], noise.contrast
        self.expected = np.minimum(expected[0], noise.levels.white)
        # Bounded, since however bright the scene, a change as large as an object's is not slight.
        light = (self.expected - noise.levels.black).clip(0, _MOST_LIGHT * noise.contrast)
        brightness = light + 0.1 * noise.contrast
        self.ratio = (self.luma - self.expected) / brightness
        self.ratio -= forgive_light(self.ratio)
        self.error = self.ratio * brightness
        self.hue = self._hue(look, expected, noise) if len(look) > 1 else None
        self.size = self.with_hue(self.error, self.sigma)
        self.inverse = sharpen(self.error, noise)
        self.z = self.with_hue(self.error * self.inverse, 1)

    def keep(self, part_of: Callable[[np.ndarray], np.ndarray]) -> None:
        """Reduce every plane to a part of it."""
        for name, plane in vars(self).items():
            if isinstance(plane, np.ndarray):
                setattr(self, name, part_of(plane))

    def with_hue(self, luma: np.ndarray, unit: float | np.ndarray) -> np.ndarray:
        """The length of a change of luma and of `unit` times the change of hue together."""
        return np.abs(luma) if self.hue is None else cv2.magnitude(luma, self.hue * unit)

    def _hue(self, look: np.ndarray, expected: np.ndarray, noise: Noise) -> np.ndarray:
        """The change of chroma, or what is left of it once it may scale with the light."""
        plain = (look[1:] - expected[1:]) * noise.inverse[1:3]
        relit = plain - self.ratio * expected[1:] * noise.inverse[1:3]
        return np.minimum(cv2.magnitude(*plain), cv2.magnitude(*relit))


class Comparison:
    """A `Difference`, and what each pixel's surroundings add to it."""

    def __init__(self, difference: Difference) -> None:
        self.pixels = d = difference
        self.significance = saturate(d.z, 4)
        self.lit = d.luma - d.error
        """The expected luma under this frame's light."""
        self._compare_edges(d)
        self.novelty = self._novelty(d)

    def _compare_edges(self, d: Difference) -> None:
        self.slopes, self.old_slopes = (x, y), (x0, y0) = gradient(d.luma), gradient(d.expected)
        gain = (x * x0 + y * y0) / (x0 * x0 + y0 * y0 + 1e-3)
        gain.clip(1 / _EDGE_GAIN, _EDGE_GAIN, out=gain)
        self.new_edges = cv2.magnitude(x - gain * x0, y - gain * y0)
        """The slope that no change of light explains."""
        self.texture = saturate(self.new_edges, d.sigma)

    def _novelty(self, d: Difference) -> np.ndarray:
        """How far either picture holds a value that the other lacks nearby, in deviations.

        A swaying leaf only moves values about. An object brings new ones and hides old ones.
        """
        gap = np.zeros_like(d.luma)
        for one, other in ((d.luma, self.lit), (self.lit, d.luma)):
            np.maximum(gap, one - grow(other, _NEARBY), out=gap)
            np.maximum(gap, shrink(other, _NEARBY) - one, out=gap)
        return d.with_hue(gap * d.inverse, 0.7)

    def solid(self) -> np.ndarray:
        """Where a clear change is mostly new values, rather than old ones displaced."""
        d = self.pixels
        novel, changed = average(self.novelty * d.sigma, _NEARBY), average(d.size, _NEARBY)
        return (novel > 0.3 * (changed + d.sigma)) & (d.z > 4)
