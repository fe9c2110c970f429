"""Local sums and means within a block, as matrix products."""

from functools import lru_cache

import numpy as np

from mfcli.compression.stacks.blocks import CELL

_DEVIATION = 1.5


@lru_cache(maxsize=4)
def cell_sums(height: int, width: int) -> np.ndarray:
    """(pixels, cells): weights that add up each cell, and keep the deviation of noise as it is."""
    rows, columns = np.indices((height, width)) // CELL
    cells = (rows * -(-width // CELL) + columns).ravel()
    members = np.eye(cells[-1] + 1, dtype=np.float32)[cells]
    return members / np.sqrt(members.sum(axis=0))


def smoothed(images: np.ndarray) -> np.ndarray:
    """A Gaussian mean around each of (..., height, width) values."""
    return _gaussian(images.shape[-2]) @ images @ _gaussian(images.shape[-1]).T


@lru_cache(maxsize=4)
def _gaussian(length: int) -> np.ndarray:
    distances = np.subtract.outer(np.arange(length), np.arange(length))
    weights = np.exp(-0.5 * (distances / _DEVIATION) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)
