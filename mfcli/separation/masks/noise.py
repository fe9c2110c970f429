"""How far a pixel may stray from its background before that means something."""

import math
from typing import NamedTuple

import numpy as np

from mfcli.separation.filters import average, deviation, moved, smooth, steepness

_FLOOR = 0.03  # of the contrast; below it are reflections, soft shadows and codec artefacts
_CHROMA_FLOOR = 0.5
_LEAST_CONTRAST = 4
_CLEAR_SHARE = 0.2  # even a crowded place is empty in this share of the frames
_NEIGHBOURS_WORTH = 4  # samples


class Noise(NamedTuple):
    """Standard deviations for each value of a look, and the scale of a real change."""

    sigma: np.ndarray
    inverse: np.ndarray
    contrast: float
    """How much objects differ from the background in this scene: little in fog, much in sun."""
    white: float

    @classmethod
    def of(cls, variance: np.ndarray, contrast: float, white: float) -> "Noise":
        floor = _FLOOR * contrast * np.float32([1, _CHROMA_FLOOR, _CHROMA_FLOOR])[: len(variance)]
        sigma = np.sqrt(variance + (floor**2 + 0.01)[:, None, None])
        return cls(sigma, 1 / sigma, contrast, white)

    def scaled(self, factor: float) -> "Noise":
        return Noise(self.sigma * factor, self.inverse / factor, self.contrast * factor, self.white)

    def moved(self, shift: np.ndarray) -> "Noise":
        """The noise in a shifted frame. Of what was never in view, nothing is known."""
        sigma = np.stack([moved(plane, shift, outside=self.white) for plane in self.sigma])
        return self._replace(sigma=sigma, inverse=1 / sigma)


def first_variance(errors: np.ndarray, flicker: np.ndarray) -> np.ndarray:
    """A guess that objects cannot inflate, from errors that still hold them.

    `flicker` has differences between adjacent frames, which are small even where people stand.
    """
    sigma = np.minimum(1.2 * deviation(errors, _CLEAR_SHARE), 1.4 * deviation(flicker, 0.5))
    return smooth(sigma, 0.8) ** 2


def measured_variance(errors: np.ndarray, objects: np.ndarray, rank: int) -> np.ndarray:
    """The mean square of `errors` outside `objects`, helped by neighbours where few are left."""
    clear = (~objects).astype(np.float32)
    counts = clear.sum(axis=0)
    sums = np.einsum("nchw,nchw,nhw->chw", errors, errors, clear)
    sums *= len(errors) / max(len(errors) - rank, 1)
    overall = sums.sum(axis=(1, 2), keepdims=True) / max(counts.sum(), 1)
    nearby = (np.stack([average(s, 9) for s in sums]) + 0.01 * overall) / (
        average(counts, 9) + 0.01
    )
    variance = (sums + _NEIGHBOURS_WORTH * nearby) / (counts + _NEIGHBOURS_WORTH)
    return np.maximum(variance, smooth(variance, 0.7))


def first_contrast(errors: np.ndarray, variance: np.ndarray, scene: np.ndarray) -> float:
    """The contrast, from the luma errors that are far outside the noise."""
    sizes = np.abs(errors[:, 0])
    large = sizes[sizes > 6 * (np.sqrt(variance[0]) + 0.3)]
    return _at_least(math.sqrt(np.mean(large**2)) if large.size else 0, scene)


def measured_contrast(errors: np.ndarray, objects: np.ndarray, scene: np.ndarray) -> float:
    """The contrast, from the luma errors in and around the objects that were found."""
    sizes = np.abs(errors[:, 0][objects])
    return _at_least(0.7 * np.percentile(sizes, 90) if sizes.size else 0, scene)


def _at_least(contrast: float, scene: np.ndarray) -> float:
    """Where nothing happens, the scene's own edges say what a real change would be like."""
    return float(max(contrast, np.percentile(steepness(scene[0]), 99), _LEAST_CONTRAST))
