"""The noise in a matrix, and the rank that stands above it (Gavish and Donoho, 2014)."""

import math

import numpy as np


def noise_level(values: np.ndarray, shape: tuple[int, int]) -> float:
    """The standard deviation of white noise, from the median of a matrix's singular values."""
    if not min(shape):
        return 0.0
    median = float(np.median(values[: min(shape)]))
    return median / math.sqrt(max(shape) * _marchenko_pastur_median(min(shape) / max(shape)))


def optimal_threshold(noise: float, shape: tuple[int, int]) -> float:
    """The singular value under which a term adds more noise than signal."""
    beta = min(shape) / max(shape)
    squared = 2 * (beta + 1) + 8 * beta / (beta + 1 + math.sqrt(beta**2 + 14 * beta + 1))
    return math.sqrt(squared * max(shape)) * noise


def _marchenko_pastur_median(beta: float) -> float:
    # With x = 1 + beta - 2 sqrt(beta) cos(t) the density is smooth in t, even for a square matrix.
    steps = 2000
    t = (np.arange(steps) + 0.5) * np.pi / steps
    x = 1 + beta - 2 * math.sqrt(beta) * np.cos(t)
    density = np.sin(t) ** 2 / x
    return float(np.interp(0.5, (density.cumsum() - density / 2) / density.sum(), x))
