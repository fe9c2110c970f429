"""The order in which the blocks of a tile pass through the entropy coder, either way."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mfcli.compression.adaptive import AdaptiveCoder
from mfcli.compression.container import DamagedError
from mfcli.compression.entropy import Coder
from mfcli.compression.stacks.blocks import BLOCK, CELL, CODE_BITS, BlockFactors, Sparse, cell_count

Shape = tuple[int, ...]
"""A block's frames, height and width."""

_NUMBER_BITS = 10
_COUNT_BITS = 16
_LONGEST_GROUP = 16


def exchange_factors(
    coder: Coder, shapes: Sequence[Shape], blocks: Sequence[BlockFactors] | None = None
) -> list[BlockFactors]:
    """Write the blocks' factors, or without them read them."""
    frames, pixels = shapes[0][0], [height * width for _, height, width in shapes]
    ranks = [len(each.courses) for each in blocks] if blocks else [0] * len(shapes)
    counts = _bits(coder, np.array(ranks), _NUMBER_BITS)
    if (counts > np.minimum(pixels, frames)).any():
        raise DamagedError("a block's rank does not fit its size")
    edges = np.r_[0, counts.cumsum()].tolist()
    images = np.zeros((edges[-1] + len(shapes), BLOCK * BLOCK), np.int32)
    courses, gains = np.zeros((edges[-1], frames), np.int32), np.zeros(len(images), int)
    result = []
    for number, (start, end) in enumerate(pairwise(edges)):
        rows = slice(start + number, end + number + 1)
        result.append(BlockFactors(images[rows, : pixels[number]], courses[start:end], gains[rows]))
        for part, given in zip(result[-1], blocks[number] if blocks else (), strict=False):
            part[...] = given
    gains[...] = _bits(coder, gains, CODE_BITS)
    _exchange_vectors(coder, images)
    _exchange_vectors(coder, courses)
    return result


def _exchange_vectors(coder: Coder, vectors: np.ndarray) -> None:
    """Code rows in place, a group of columns at a time, each up to its last value other than 0."""
    size = vectors.shape[1]
    starts = np.array([0, 1, 2, 4, 8, *range(_LONGEST_GROUP, size, _LONGEST_GROUP)])
    starts = starts[starts < size]
    is_used = np.logical_or.reduceat(vectors != 0, starts, axis=1)
    lengths = _bits(coder, (is_used * np.arange(1, len(starts) + 1)).max(axis=1), 7)
    numbers, expected = AdaptiveCoder(coder), np.full(len(vectors), 1 << 12)
    for group, (start, end) in enumerate(pairwise([*starts.tolist(), size])):
        rows = np.flatnonzero(lengths > group)
        if not len(rows):
            return
        found = numbers.exchange(vectors[rows, start:end], expected[rows, None])
        vectors[rows, start:end] = found
        latest = 32 * np.abs(found).sum(axis=1) // (end - start)
        # Sizes fall steeply at first, so there the past says little.
        is_early = start < _LONGEST_GROUP
        expected[rows] = (
            latest if is_early else (np.minimum(expected[rows], 2 * latest + 16) + latest) // 2
        )


class SparseCoder:
    """Writes or reads the sparse part of each block of a tile in turn."""

    def __init__(self, coder: Coder) -> None:
        self._coder = coder
        self._gaps, self._values = AdaptiveCoder(coder), AdaptiveCoder(coder)

    def exchange(self, shape: Shape, sparse: Sparse | None = None) -> Sparse:
        total = cell_count(shape)
        count = self._number(len(sparse.cells) if sparse else 0, _COUNT_BITS)
        if count > total:
            raise DamagedError("a block has more cells than fit in it")
        cells, values, code = sparse or Sparse(
            np.arange(count), np.zeros((count, CELL * CELL), np.int32), 0
        )
        if not count:
            return Sparse(cells, values, 0)
        code = self._number(code, CODE_BITS)
        usual = self._number(min(int(16 * np.abs(values).mean()), 2**31 - 1), 31)
        gaps = self._gaps.exchange(np.diff(cells, prepend=-1) - 1, 8 * (total - count) // count)
        cells = (np.abs(gaps) + 1).cumsum() - 1
        if cells[-1] >= total:
            raise DamagedError("a cell lies outside its block")
        sizes = np.zeros(count, np.int64)
        for row in range(CELL):
            part = values[:, CELL * row : CELL * (row + 1)]
            part[...] = self._values.exchange(part, ((usual + 4 * sizes) // (row + 1))[:, None])
            sizes += np.abs(part) @ np.ones(CELL, np.int64)
        return Sparse(cells, values, code)

    def _number(self, number: int, width: int) -> int:
        return int(_bits(self._coder, np.array([number]), width)[0])


def _bits(coder: Coder, numbers: np.ndarray, width: int) -> np.ndarray:
    return coder.bits(numbers, np.full(len(numbers), width))
