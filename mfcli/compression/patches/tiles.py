"""The units that a plane is cut into. A patch is 16x16 samples and holds 2x2 blocks."""

from typing import NamedTuple

import numpy as np

PATCH = 16
BLOCK = 8
CODING_TILE = 64
"""Patches along a side of a tile that has an entropy stream of its own."""
RENDERING_TILE = 16
"""Patches along a side of a tile that is decoded to pixels at once, within the CPU's cache."""
_MOST_LEVELS = 3

Grid = tuple[int, int]
"""Rows and columns of patches."""


class Tile(NamedTuple):
    """A rectangle of patches."""

    top: int
    bottom: int
    left: int
    right: int

    def slices(self, scale: int = 1) -> tuple[slice, slice]:
        """Its rows and columns in an array with `scale` entries along a patch's side."""
        top, bottom, left, right = (scale * edge for edge in self)
        return slice(top, bottom), slice(left, right)

    def of(self, planes: np.ndarray, scale: int = 1) -> np.ndarray:
        """A view of its part of (C, rows, columns, ...) planes."""
        return planes[:, *self.slices(scale)]

    def with_margin(self, grid: Grid) -> tuple[Tile, Tile]:
        """This tile with the patches around it, and its own place within that."""
        top, left = max(self.top - 1, 0), max(self.left - 1, 0)
        outer = Tile(top, min(self.bottom + 1, grid[0]), left, min(self.right + 1, grid[1]))
        return outer, Tile(self.top - top, self.bottom - top, self.left - left, self.right - left)


def cut_into_tiles(grid: Grid, side: int) -> list[Tile]:
    rows, columns = grid
    return [
        Tile(top, min(top + side, rows), left, min(left + side, columns))
        for top in range(0, rows, side)
        for left in range(0, columns, side)
    ]


def count_tiles(grid: Grid, side: int) -> int:
    return -(-grid[0] // side) * -(-grid[1] // side)


def level_grids(height: int, width: int) -> list[Grid]:
    """The patches of each level: the image, then the plane of its block means, and so on."""
    grids: list[Grid] = []
    while not grids or (max(height, width) > PATCH and len(grids) < _MOST_LEVELS):
        grids.append((-(-height // PATCH), -(-width // PATCH)))
        height, width = 2 * grids[-1][0], 2 * grids[-1][1]
    return grids
