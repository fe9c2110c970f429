"""Large frames as shorter vectors with nearly the same inner products.

A plane is the orthogonal sum of its blocks' means and the detail within them. The means, which
hold most of what moves, are kept exactly; the detail is estimated from one pixel of each block.
"""

import math
from collections.abc import Sequence

import numpy as np

from mfcli.media.frames import FrameFormat

_MAX_LENGTH = 260_000


class Reduction:
    """Call it on a frame's planes. Small frames pass through whole."""

    def __init__(self, format: FrameFormat, seed: int) -> None:
        side = math.ceil(math.sqrt(2 * format.values_per_frame / _MAX_LENGTH))
        rng = np.random.default_rng(seed)
        is_large = format.values_per_frame > _MAX_LENGTH
        self._planes = [_Blocks(shape, side, rng) for shape in format.plane_shapes if is_large]

    def __call__(self, planes: Sequence[np.ndarray]) -> np.ndarray:
        if not self._planes:
            return np.concatenate(planes, axis=None)
        pairs = zip(self._planes, planes, strict=True)
        return np.concatenate([blocks.reduce(plane) for blocks, plane in pairs], axis=None)


class _Blocks:
    def __init__(self, shape: tuple[int, int], side: int, rng: np.random.Generator) -> None:
        self._side = side
        tops, lefts = np.ogrid[: shape[0] : side, : shape[1] : side]
        heights, widths = np.minimum(side, shape[0] - tops), np.minimum(side, shape[1] - lefts)
        self._roots = np.sqrt(heights * widths, dtype=np.float32)
        rows = tops + rng.integers(heights, size=self._roots.shape)
        self._chosen = rows * shape[1] + lefts + rng.integers(widths, size=self._roots.shape)

    def reduce(self, plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = _sum_rows(_sum_rows(plane, self._side).T, self._side).T
        coarse = sums / self._roots
        return coarse, plane.take(self._chosen) * self._roots - coarse


def _sum_rows(plane: np.ndarray, side: int) -> np.ndarray:
    """Sums of `side` rows, and of those left at the bottom."""
    sums = plane[::side].astype(np.result_type(plane.dtype, np.float32))
    for offset in range(1, side):
        rows = plane[offset::side]
        sums[: len(rows)] += rows
    return sums
