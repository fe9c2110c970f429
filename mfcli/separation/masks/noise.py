"""How far a pixel may stray from its background before that means something."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mfcli.separation.filters import average, deviation, level, smooth, steepness
from mfcli.threads import parallel_map

BROAD_SIDE = 5
_FLOOR = 0.033  # of the contrast; below it are reflections, soft shadows and codec artefacts
_CHROMA_FLOOR = 0.5
_LEAST_CHROMA_FLOOR = 0.7  # levels; codecs round chroma coarsely
_VEIL = 0.8  # of the darkest value is taken for haze, which no shadow darkens
_FLICKER = 1.15
_LEAST_CONTRAST = 4
_CLEAR_SHARE = 0.2  # even a crowded place is empty in this share of the frames
_NEIGHBOURS_WORTH = 4  # samples


class Levels(NamedTuple):
    """The luma of no light at all, which in haze is far from 0, and the brightest possible."""

    black: float
    white: float

    @classmethod
    def of(cls, looks: np.ndarray, white: float) -> "Levels":
        return cls(_VEIL * level(looks[::2, 0, ::3, ::3], 0.001), white)


class Noise(NamedTuple):
    """Standard deviations for each value of a look, and the scale of a real change.

    Here and in every variance, one more plane follows those of the look. It is for luma that has
    been averaged over a square of `BROAD_SIDE`.
    """

    sigma: np.ndarray
    inverse: np.ndarray
    contrast: float
    """How much objects differ from the background in this scene: little in fog, much in sun."""
    levels: Levels

    @classmethod
    def of(cls, variance: np.ndarray, contrast: float, levels: Levels) -> "Noise":
        floor = np.full(len(variance), _FLOOR * contrast, np.float32)
        floor[1:-1] = max(_CHROMA_FLOOR * floor[0], _LEAST_CHROMA_FLOOR)
        sigma = np.sqrt(variance + (floor**2 + 0.01)[:, None, None])
        return cls(sigma, 1 / sigma, contrast, levels)

    def scaled(self, factor: float) -> "Noise":
        return Noise(
            self.sigma * factor, self.inverse / factor, self.contrast * factor, self.levels
        )


def first_variance(errors: np.ndarray, flicker: np.ndarray) -> np.ndarray:
    """A guess that objects cannot inflate, from errors that still hold them.

    `flicker` has differences between adjacent frames, which are small even where people stand.
    """
    spread, steps = parallel_map(
        lambda args: deviation(*args), [(errors, _CLEAR_SHARE), (flicker, 0.5)]
    )
    sigma = np.minimum(1.2 * spread, _FLICKER * steps)
    return smooth(np.concatenate([sigma, sigma[:1]]), 0.8) ** 2


def measured_variance(errors: np.ndarray, objects: np.ndarray, rank: int) -> np.ndarray:
    """The mean square of `errors` outside `objects`, helped by neighbours where few are left."""
    clear = (~objects).astype(np.float32)
    counts = clear.sum(axis=0)
    sums = np.zeros((errors.shape[1] + 1, *counts.shape), np.float32)
    for error, weight in zip(errors, clear, strict=True):
        error = error * weight
        for plane, total in zip((*error, average(error[0], BROAD_SIDE)), sums, strict=True):
            cv2.accumulateSquare(plane, total)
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
    return _at_least(0.7 * level(sizes, 0.9) if sizes.size else 0, scene)


def _at_least(contrast: float, scene: np.ndarray) -> float:
    """Where nothing happens, the scene's own edges say what a real change would be like."""
    return max(contrast, level(steepness(scene[0]), 0.99), _LEAST_CONTRAST)
