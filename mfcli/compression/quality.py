"""How close a decoded image is to its original."""

import math
from typing import NamedTuple

import numpy as np

from mfcli.threads import parallel_map

_WINDOW = 7
_VALUES_PER_STRIP = 1 << 20
_LUMA = np.array([0.299, 0.587, 0.114])


class Levels(NamedTuple):
    """An image's lowest and highest values, and the peak that its PSNR is measured against."""

    low: float
    high: float
    peak: float

    @classmethod
    def of(cls, extremes: np.ndarray) -> Levels:
        low, high = map(float, extremes)
        return cls(low, high, 255.0 if extremes.dtype == np.uint8 else high - low or 1.0)


def working_type(dtype: np.dtype) -> type[np.floating]:
    """The float in which values of `dtype` can be shifted and scaled without harm."""
    return np.float32 if dtype.itemsize <= 2 else np.float64


def squared_error(original: np.ndarray, decoded: np.ndarray | None, peak: float) -> float:
    """The sum of squared differences, in units of the peak. None stands for all zeros."""

    def in_batch(rows: slice) -> float:
        difference = _difference(original[rows], None if decoded is None else decoded[rows])
        difference /= peak
        return float(np.square(difference, out=difference).sum())

    return sum(parallel_map(in_batch, row_batches(original)))


def kept_energy(original: np.ndarray, error: float, peak: float) -> float:
    """The share of the squared Frobenius norm that is left after a `squared_error`."""
    total = squared_error(original, None, peak) if error else 0
    return max(0, 1 - error / total) if total else 1.0


def largest_error(original: np.ndarray, decoded: np.ndarray) -> float:
    """The largest difference between finite values, in their own units. Of integers, exactly."""

    def in_batch(rows: slice) -> float:
        if original.dtype.kind == "f":
            return float(np.abs(_difference(original[rows], decoded[rows])).max())
        return int(_distance(original[rows], decoded[rows]).max())

    return max(parallel_map(in_batch, row_batches(original)))


def _difference(original: np.ndarray, decoded: np.ndarray | None) -> np.ndarray:
    is_wide = original.dtype in (np.int64, np.uint64)
    if is_wide and decoded is not None and decoded.dtype == original.dtype:
        return _distance(original, decoded).astype(float)  # floats would round small ones away
    difference = original.astype(working_type(original.dtype))
    if decoded is not None:
        difference -= decoded
    return difference


def _distance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (np.maximum(one, other) - np.minimum(one, other)).view(f"u{one.itemsize}")


def decibels(error: float, count: int) -> float:
    """The PSNR of a `squared_error` over `count` values."""
    return -10 * math.log10(error / count) if error else math.inf


def psnr(original: np.ndarray, decoded: np.ndarray, peak: float) -> float:
    return decibels(squared_error(original, decoded, peak), original.size)


def ssim(
    original: np.ndarray, decoded: np.ndarray, levels: Levels, ignored: np.ndarray | None = None
) -> float | None:
    """Mean structural similarity of luma in 7x7 windows (Wang and others, 2004), if one fits.

    Windows whose middle pixel is `ignored` do not count.
    """
    rows, columns = (side - _WINDOW + 1 for side in original.shape[:2])
    if min(rows, columns) < 1:
        return None
    middle, margin = levels.low / 2 + levels.high / 2, _WINDOW // 2
    counted = None
    if ignored is not None:
        counted = np.asarray(~ignored[margin:-margin, margin:-margin].all(axis=2))

    def in_batch(strip: slice) -> float:
        covered = slice(strip.start, strip.stop + _WINDOW - 1)
        x, y = (_luma(image[covered], middle, levels.peak) for image in (original, decoded))
        similarity = _similarity(x, y, middle / levels.peak)
        return float(similarity.sum(where=True if counted is None else counted[strip]))

    count = rows * columns if counted is None else int(np.count_nonzero(counted))
    return sum(parallel_map(in_batch, row_batches(original[:rows]))) / count if count else None


def row_batches(array: np.ndarray) -> list[slice]:
    """Runs of rows that are small enough to stay in the CPU's cache."""
    height = max(32, _VALUES_PER_STRIP // array[0].size)
    return [slice(top, top + height) for top in range(0, len(array), height)]


def _luma(pixels: np.ndarray, middle: float, peak: float) -> np.ndarray:
    """Centred, so that float32 keeps the variances, and in units of the peak."""
    values = np.subtract(pixels, middle, dtype=working_type(pixels.dtype))
    weights = (_LUMA if pixels.shape[2] == 3 else np.ones(1)) / peak
    luma = values.reshape(-1, len(weights)).dot(weights.astype(values.dtype))
    return luma.astype(np.float32, copy=False).reshape(pixels.shape[:2])


def _similarity(x: np.ndarray, y: np.ndarray, offset: float) -> np.ndarray:
    # In terms of x + y and x - y, the formula needs four window means and cancels less.
    total, difference = x + y, x - y
    mean_total, mean_difference = _window_mean(total), _window_mean(difference)
    spread_total = _window_mean(total * total) - mean_total**2
    spread_difference = _window_mean(difference * difference) - mean_difference**2
    mean_total += min(max(2 * offset, -1e9), 1e9)
    luminance_floor = 2 * 0.01**2
    contrast_floor = 2 * 0.03**2 * (1 - 1 / _WINDOW**2)  # for the variance of a sample
    luminance = 1 - 2 * mean_difference**2 / (mean_total**2 + mean_difference**2 + luminance_floor)
    contrast = 1 - 2 * spread_difference / (spread_total + spread_difference + contrast_floor)
    return luminance * contrast


def _window_mean(values: np.ndarray) -> np.ndarray:
    for _ in range(2):
        pairs = values[:-1] + values[1:]
        sevens = pairs[:-5] + pairs[2:-3]
        sevens += pairs[4:-1]
        sevens += values[6:]
        values = sevens.T
    values *= 1 / _WINDOW**2
    return values
