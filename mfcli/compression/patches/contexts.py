"""What both encoder and decoder know about a patch or a block before it is coded, as uint8.

Planes are coded in two halves, like the squares of a chessboard, so that the second half has
neighbours on all four sides to learn from.
"""

import numpy as np

from mfcli.compression.entropy import TOKEN_BASE
from mfcli.compression.patches.transform import MODES
from mfcli.compression.patches.trellis import STAGE_EDGES

YES = 16
STAGES = len(STAGE_EDGES) - 1

# A block's record holds, for each stage, whether it is kept and then the sizes of its values.
_STARTS = (STAGE_EDGES - 1 + np.arange(STAGES + 1)).tolist()
_RECORDED = np.insert(np.arange(1, 64), STAGE_EDGES[:-1] - 1, 0)
_LARGEST_SLOPE = 4095


def _log_scale(numbers: np.ndarray) -> np.ndarray:
    """About 8 log2(n), in integers, for n from 1 to 2**13: at most 104."""
    exponents = np.searchsorted(1 << np.arange(14), numbers, side="right") - 1
    return (8 * exponents + (8 * numbers >> exponents) - 8).astype(np.uint8)


_SLOPE_SIZES = _log_scale(np.arange(_LARGEST_SLOPE + 1) + 8) - np.uint8(24)
_MULTIPLES = np.maximum(2 * TOKEN_BASE[:, None] - np.arange(2), 0).ravel()
_SYMBOL_SIZES = _log_scale(np.minimum(_MULTIPLES + 2, 480)) - np.uint8(8)
"""By 2 * token + whether the multiples are odd. At most 63, so that four add up within a byte."""


class Board:
    """Records on a grid with an empty border, so that a neighbour is a fixed offset away."""

    def __init__(self, height: int, width: int, record_size: int) -> None:
        self.records = np.zeros(((height + 2) * (width + 2), record_size), np.uint8)
        self._stride = width + 2
        rows, columns = np.divmod(np.arange(height * width), width)
        self.cells = (rows + 1) * self._stride + columns + 1
        """The record of each place, in reading order."""
        self.is_second = (rows + columns) % 2 == 1

    def halves(self) -> list[np.ndarray]:
        return [np.flatnonzero(~self.is_second), np.flatnonzero(self.is_second)]

    def total(self, cells: np.ndarray, *offsets: tuple[int, int]) -> np.ndarray:
        """The sum of the records at these (down, right) offsets from each cell."""
        first, *others = (
            self.records.take(cells + (down * self._stride + right), axis=0)
            for down, right in offsets
        )
        for other in others:
            first += other
        return first

    def beside(self, cells: np.ndarray) -> np.ndarray:
        return self.total(cells, (0, -1), (0, 1))

    def above_and_below(self, cells: np.ndarray) -> np.ndarray:
        return self.total(cells, (-1, 0), (1, 0))

    def corners(self, cells: np.ndarray) -> np.ndarray:
        return self.total(cells, (-1, -1), (-1, 1), (1, -1), (1, 1))


def slopes(means: np.ndarray, steps: np.ndarray | None = None) -> np.ndarray:
    """(C, h, w, 12): how the means change around each block, beside any step of its own.

    Both are in sixteenths of the image's step.
    """
    padded = np.pad(means, ((0, 0), (1, 1), (1, 1)), "edge")
    _, height, width = means.shape

    def toward(down: int, right: int) -> np.ndarray:
        return padded[:, 1 + down : 1 + down + height, 1 + right : 1 + right + width] - means

    lines = [(toward(y, x), toward(-y, -x)) for y, x in ((0, 1), (1, 0), (1, 1), (1, -1))]
    changes = [*lines[0], *lines[1], *(a - b for a, b in lines), *(a + b for a, b in lines)]
    sizes = np.abs(np.stack(changes, axis=-1))
    return _SLOPE_SIZES.take(
        sizes >> 1 if steps is None else 8 * sizes // steps[..., None], mode="clip"
    )


def mode_marks(modes: np.ndarray) -> np.ndarray:
    """(..., 6): which mode the columns have, and which the rows."""
    return (YES * np.eye(MODES, dtype=np.uint8))[modes].reshape(*modes.shape[:-1], 2 * MODES)


def _marks(count: int, *facts: np.ndarray | bool) -> np.ndarray:
    marks = np.empty((count, len(facts)), np.uint8)
    for column, fact in enumerate(facts):
        marks[:, column] = fact
    return marks * np.uint8(YES)


class PatchContexts:
    """For the modes of one plane. `luma_modes` are all zero for luma itself."""

    def __init__(self, slopes: np.ndarray, luma_modes: np.ndarray, plane: int, level: int) -> None:
        rows, columns, _ = luma_modes.shape
        count = rows * columns
        self.board = Board(rows, columns, 2 * MODES)
        self._facts = np.hstack(
            [
                slopes.reshape(rows, 2, columns, -1).swapaxes(1, 2).reshape(count, -1),
                mode_marks(luma_modes).reshape(count, -1),
                _marks(count, self.board.is_second, plane > 0, level > 0),
            ]
        )

    def features(self, places: np.ndarray) -> np.ndarray:
        board, cells = self.board, self.board.cells[places]
        return np.hstack([self._facts[places], board.beside(cells), board.above_and_below(cells)])

    def record(self, places: np.ndarray, modes: np.ndarray) -> None:
        self.board.records[self.board.cells[places]] = mode_marks(modes)


class BlockContexts:
    """For the values of one plane, given the contexts of the planes before it."""

    def __init__(
        self, slopes: np.ndarray, modes: np.ndarray, earlier: list[BlockContexts], level: int
    ) -> None:
        height, width, _ = slopes.shape
        count, plane = height * width, len(earlier)
        self.board = Board(height, width, _STARTS[-1])
        unknown = np.zeros_like(self.board.records)
        self._luma, self._chroma = ([each.board.records for each in earlier] + [unknown] * 2)[:2]
        modes = modes.repeat(2, axis=0).repeat(2, axis=1).reshape(count, 2)
        is_lower, is_right = (index % 2 == 1 for index in np.divmod(np.arange(count), width))
        # In mode 0 a patch's later block holds its odd frequencies, and not a place of its own.
        position = is_lower, is_right, is_lower & (modes[:, 0] == 0), is_right & (modes[:, 1] == 0)
        self._facts = np.hstack(
            [
                slopes.reshape(count, -1),
                mode_marks(modes),
                _marks(count, self.board.is_second, plane > 0, plane > 1, level > 0, *position),
                self._luma[:, _STARTS[:-1]].take(self.board.cells, axis=0),
            ]
        )

    def features(self, stage: int, places: np.ndarray) -> np.ndarray:
        """Any `places` of the first half come first."""
        board, cells = self.board, self.board.cells[places]
        two_back, one_back, start, end = (_STARTS[max(stage + k, 0)] for k in (-2, -1, 0, 1))
        sides = board.beside(cells), board.above_and_below(cells)
        for side in sides:  # a writer has recorded the second half already
            side[: np.count_nonzero(~board.is_second[places]), start:end] = 0
        return np.hstack(
            [
                self._facts.take(places, axis=0),
                board.records.take(cells, axis=0)[:, :start],
                *(side[:, two_back:end] for side in sides),
                board.corners(cells)[:, one_back:start],
                self._luma.take(cells, axis=0)[:, one_back:end],
                self._chroma.take(cells, axis=0)[:, start:end],
            ]
        )

    def record(self, stage: int, places: np.ndarray, symbols: np.ndarray) -> None:
        """Note that the blocks at `places` keep this stage, with these (n, size) symbols."""
        cells, start = self.board.cells[places], _STARTS[stage]
        self.board.records[cells, start] = YES
        self.board.records[cells, start + 1 : _STARTS[stage + 1]] = _SYMBOL_SIZES.take(symbols)

    def record_all(self, ranks: np.ndarray, symbols: np.ndarray) -> None:
        """The same for every stage at once, from each block's stages and its (n, 64) symbols."""
        some = np.flatnonzero(ranks)
        records = _SYMBOL_SIZES.take(symbols[some]).take(_RECORDED, axis=1)
        records[:, _STARTS[:-1]] = YES * (ranks[some, None] > np.arange(STAGES))
        self.board.records[self.board.cells[some]] = records
