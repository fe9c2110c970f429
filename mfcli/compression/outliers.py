"""Finding the values that would ruin an image's scale, and filling their places."""

import math

import numpy as np

from mfcli.media.picture import cast

_SAMPLES = 100_000
_TAIL = 0.02
_HEAVIEST_VALUE = 0.002
"""The share of the sample that one value counts for at most. No-data can be most of an image."""
_FAR = 2
"""Widths of the usual range, beyond its ends."""
_LEAST_LEVELS = 8
_MOST_NO_DATA_LEVELS = 3


def usual_range(values: np.ndarray) -> tuple[float, float]:
    """The range of all but the tails of the finite values. With a handful of levels, of all."""
    sample = values.flat[:: values.size // _SAMPLES | 1]
    levels, counts = np.unique(sample[np.isfinite(sample)], return_counts=True)
    if len(levels) < _LEAST_LEVELS:
        return -math.inf, math.inf
    weights = np.minimum(counts, math.ceil(_HEAVIEST_VALUE * len(sample))).cumsum()
    first, last = np.searchsorted(weights, np.array([_TAIL, 1 - _TAIL]) * weights[-1])
    return float(levels[max(first, 1)]), float(levels[min(last, len(levels) - 2)])


def far_limits(usual: tuple[float, float]) -> tuple[float, float]:
    """The values beyond which all lie far from the usual range."""
    low, high = usual
    return low - _FAR * (high - low), high + _FAR * (high - low)


def gap_limits(values: np.ndarray, usual: tuple[float, float]) -> tuple[float, float]:
    """The values beyond which all are cut off by a gap that is wider than the range before it.

    Stars and flashes have a long tail but no such gap. Hot pixels and no-data values do.
    """
    low, high = usual
    below, above = (
        np.unique(values[side & np.isfinite(values)]).astype(float)
        for side in (values < np.float64(low), values > np.float64(high))
    )
    return -_before_gap(-below[::-1], -high, -low), _before_gap(above, low, high)


def _before_gap(rising: np.ndarray, start: float, end: float) -> float:
    edges = np.r_[end, rising]
    gaps = np.flatnonzero(np.diff(edges) > edges[:-1] - start)
    return float(edges[gaps[0]]) if len(gaps) else math.inf


def outside(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    """Where the values are beyond the limits, or not finite."""
    low, high = map(np.float64, limits)
    return (values < low) | (values > high) | ~np.isfinite(values)


def no_data_levels(planes: np.ndarray) -> list[np.generic]:
    """The values of noisy (n, H, W) planes that mostly fill areas, being saturated or blank."""
    corner = planes[:, :-2:2, :-2:2]
    is_flat = np.ones(corner.shape, bool)
    for down, across in np.ndindex(3, 3):
        is_flat &= corner == planes[:, down::2, across::2][:, : corner.shape[1], : corner.shape[2]]
    levels, counts = np.unique(corner[is_flat], return_counts=True)
    commonest = np.argsort(-counts)[:_MOST_NO_DATA_LEVELS]
    return [levels[i] for i in commonest if 3 * counts[i] > np.count_nonzero(corner == levels[i])]


def filled(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A copy of (H, W, ...) pixels in which those masked are like their nearest neighbours."""
    if mask.all():
        return np.zeros_like(pixels)
    known = pixels[~mask]
    low, high = known.min(), known.max()
    values = np.where(mask, 0, pixels.astype(float) - float(low))
    means = _spread_means(values, (~mask).astype(np.float32))
    result = pixels.copy()
    result[mask] = cast(means[mask] + float(low), pixels.dtype).clip(low, high)
    return result


def _spread_means(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each place's mean or, where it has no values, that of the smallest square that has some."""
    means = sums / np.maximum(counts, 1)
    height, width = sums.shape[:2]
    if counts.all() or height == width == 1:
        return means

    def halved(values: np.ndarray) -> np.ndarray:
        rows = np.add.reduceat(values, np.arange(0, height, 2), axis=0)
        return np.add.reduceat(rows, np.arange(0, width, 2), axis=1)

    coarse = _spread_means(halved(sums), halved(counts))
    return np.where(counts > 0, means, coarse.repeat(2, 0).repeat(2, 1)[:height, :width])
