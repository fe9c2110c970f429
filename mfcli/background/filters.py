"""Order statistics and interpolation that leave out what is masked."""

from collections.abc import Sequence

import cv2
import numpy as np

from mfcli.threads import parallel_map

_SORTED_AT_ONCE = 4000


def quantiles(stack: np.ndarray, shares: Sequence[float], known: np.ndarray | None) -> np.ndarray:
    """For each position, the values that these `shares` of the stack's `known` layers lie below.

    The result has a layer for each share, with 0 where nothing is known.
    """
    columns = stack.reshape(len(stack), -1)
    counts = np.full(columns.shape[1], len(stack))
    if known is not None:
        known = known.reshape(columns.shape)
        counts = known.sum(axis=0, dtype=np.int16)
        columns = np.where(known, columns, np.float32(np.inf))
    ranks = np.outer(shares, counts).astype(np.intp)
    result = np.empty(ranks.shape, np.float32)

    # Sorting short rows in the cache is several times as fast as np.quantile down a column.
    def sort_from(start: int) -> None:
        some = slice(start, start + _SORTED_AT_ONCE)
        rows = cv2.transpose(columns[:, some])
        rows.sort(axis=1)
        result[:, some] = rows.take(ranks[:, some] + np.arange(0, rows.size, len(stack)))

    parallel_map(sort_from, range(0, len(counts), _SORTED_AT_ONCE))
    result[:, counts == 0] = 0
    return result.reshape(len(shares), *stack.shape[1:])


def median(stack: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
    return quantiles(stack, [0.5], known)[0]


def percentile(values: np.ndarray, percent: float) -> float:
    """As np.percentile, which is slow to load and to run, but without interpolation."""
    index = int(values.size * percent / 100)
    return float(np.partition(values, index, axis=None)[index])


def interpolated(plane: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`plane` where its weight is 1, and a smooth guess from around it where that is less.

    This is push-pull interpolation (Gortler and others, 1996).
    """
    if weights.min() >= 1 or weights.size == 1:
        return plane
    half = (plane.shape[1] + 1) // 2, (plane.shape[0] + 1) // 2
    total, share = (
        cv2.resize(each, half, interpolation=cv2.INTER_AREA) for each in (plane * weights, weights)
    )
    coarse = interpolated(ratio(total, share), np.minimum(4 * share, 1))
    return plane * weights + cv2.resize(coarse, plane.shape[::-1]) * (1 - weights)


def ratio(total: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """total / weight, or 0 where there is no weight."""
    return np.divide(total, weight, out=np.zeros_like(total), where=weight > 0)


def dilated(mask: np.ndarray, radius: int) -> np.ndarray:
    """The maximum over a square around each pixel."""
    return cv2.dilate(mask, np.ones((2 * radius + 1,) * 2, np.uint8))


def workable(plane: np.ndarray) -> np.ndarray:
    """A plane in a type that all of OpenCV takes: uint8, or else float32."""
    return plane if plane.dtype == np.uint8 else plane.astype(np.float32, copy=False)


def positive(plane: np.ndarray) -> np.ndarray:
    """A mask of 255 where the plane is above 0, and 0 elsewhere."""
    return np.negative((plane > 0).view(np.uint8))
