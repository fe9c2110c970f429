"""An image as the integers that its file holds, and its way back to pixels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mfcli.compression.patches.colour import ColourSpace
from mfcli.compression.patches.steps import Steps, scale_blocks, sixteenths
from mfcli.compression.patches.tiles import Grid
from mfcli.compression.patches.transform import integer_bases, synthesise

MEAN_UNIT = 16
"""Means are integers in sixteenths of a step."""
TOP_UNIT = 2
"""The last level's means are stored in double steps."""
FINEST_STEP = 2.0**-19
COARSEST_STEP = 2.0**12


class Level(NamedTuple):
    modes: np.ndarray
    """(C, rows, columns, 2) uint8."""
    values: np.ndarray
    """(C, 2 rows, 2 columns, 64) multiples of the step, with zeros for the means."""
    steps: Steps | None = None
    """None if all are the image's step."""

    @property
    def grid(self) -> Grid:
        return self.modes.shape[1], self.modes.shape[2]

    def samples(self, means: np.ndarray, below: Grid) -> np.ndarray:
        """The means of the level below. They steer its entropy coder, so they are exact."""
        blocks = self.values.astype(np.int64)
        if self.steps:
            scale_blocks(blocks, self.steps.of_patches(np.int64))
        else:
            blocks *= MEAN_UNIT
        blocks[..., 0] = means
        return synthesise(blocks, self.modes, integer_bases())[:, : 2 * below[0], : 2 * below[1]]


class CodedImage(NamedTuple):
    step: float
    """In units of the peak."""
    colour: ColourSpace
    angles: np.ndarray
    levels: list[Level]
    top: np.ndarray
    """The means of the last level."""

    @property
    def is_weighted(self) -> bool:
        return self.levels[0].steps is not None

    def means(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each level's number and means, from the last down. A level may be filled in between."""
        means = self.top * top_step(self.levels[-1].steps)
        for number in range(len(self.levels) - 1, 0, -1):
            yield number, means
            means = self.levels[number].samples(means, self.levels[number - 1].grid)
        yield 0, means

    def rank(self) -> int:
        """How many of a block's 64 basis vectors are in use anywhere, the mean included."""
        return 1 + int(self.levels[0].values.any(axis=(0, 1, 2)).sum())

    def stored_values(self) -> int:
        arrays = self.top, *(level.values for level in self.levels)
        return sum(int(np.count_nonzero(array)) for array in arrays)


def top_step(steps: Steps | None) -> np.ndarray | int:
    """That of the last level's means, in sixteenths."""
    return TOP_UNIT * (sixteenths(steps.bands[:, :1, None]) if steps else MEAN_UNIT)


def empty_values(channels: int, grid: Grid, level: int, step: float) -> np.ndarray:
    """Zeros of a type wide enough: even weighted, a coefficient of level 0 is under 256 peaks."""
    dtype = np.int16 if level == 0 and step >= 2**-7 else np.int32
    return np.zeros((channels, 2 * grid[0], 2 * grid[1], 64), dtype)
