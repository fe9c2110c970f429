"""Short names for the image filters and order statistics that separation is built from."""

from functools import cache
from statistics import NormalDist

import cv2
import numpy as np
from numpy.typing import ArrayLike

_SORTED_AT_ONCE = 4000


@cache
def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def grow(plane: np.ndarray, side: int = 3) -> np.ndarray:
    """The maximum over a square around each pixel."""
    return cv2.dilate(plane, _square(side))


def shrink(plane: np.ndarray, side: int = 3) -> np.ndarray:
    """The minimum over a square around each pixel."""
    return cv2.erode(plane, _square(side))


def close(plane: np.ndarray, side: int = 3) -> np.ndarray:
    """Fill dips narrower than `side`."""
    return shrink(grow(plane, side), side)


def average(plane: np.ndarray, side: int) -> np.ndarray:
    """The mean over a square around each pixel."""
    return cv2.blur(plane, (side, side))


def weighted_average(plane: np.ndarray, weights: np.ndarray, side: int, prior: float) -> np.ndarray:
    """The weighted mean over a square. It fades to 0 where the weights fall under `prior`."""
    return average(plane * weights, side) / (average(weights, side) + prior)


def smooth(planes: np.ndarray, sigma: float) -> np.ndarray:
    return np.stack([cv2.GaussianBlur(plane, (0, 0), sigma) for plane in planes])


def gradient(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slopes across and down, in levels per pixel."""
    return cv2.Sobel(plane, -1, 1, 0, scale=1 / 8), cv2.Sobel(plane, -1, 0, 1, scale=1 / 8)


def steepness(plane: np.ndarray) -> np.ndarray:
    return cv2.magnitude(*gradient(plane))


def above(plane: np.ndarray, level: float | np.ndarray) -> np.ndarray:
    """A mask of 0 and 1, in the type that OpenCV takes."""
    return (plane > level).view(np.uint8)


def saturate(values: np.ndarray, half: float) -> np.ndarray:
    """Map values from 0 up onto 0 to 1, with `half` at 0.5."""
    return values / (values + half)


def quantile(stack: np.ndarray, share: float = 0.5) -> np.ndarray:
    """For each position, the value that `share` of the stack's layers lie below."""
    columns = stack.reshape(len(stack), -1)
    result = np.empty(columns.shape[1], stack.dtype)
    # Sorting short rows in the cache is several times as fast as np.median down a column.
    for start in range(0, len(result), _SORTED_AT_ONCE):
        rows = cv2.transpose(columns[:, start : start + _SORTED_AT_ONCE])
        rows.sort(axis=1)
        result[start : start + len(rows)] = rows[:, int(len(stack) * share)]
    return result.reshape(stack.shape[1:])


def level(values: ArrayLike, share: float = 0.5) -> float:
    """The value that `share` of all values lie below. np.percentile is slow to load and to run."""
    flat = np.ravel(values)
    index = int(flat.size * share)
    return float(np.partition(flat, index)[index])


def deviation(errors: np.ndarray, share: float) -> np.ndarray:
    """The standard deviation of a stack of errors, judged by the smallest `share` of them."""
    return quantile(np.abs(errors), share) / NormalDist().inv_cdf(0.5 + share / 2)
