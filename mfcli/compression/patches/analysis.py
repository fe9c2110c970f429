"""Everything that the encoder settles once, before it tries steps on an image."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from mfcli.compression.patches.colour import ColourSpace
from mfcli.compression.patches.modes import choose_modes
from mfcli.compression.patches.own_bases import fit_angles, turned_bases
from mfcli.compression.patches.tiles import (
    CODING_TILE,
    PATCH,
    Grid,
    Tile,
    cut_into_tiles,
    level_grids,
)
from mfcli.compression.patches.transform import (
    MEANS,
    Bases,
    analyse,
    change_basis,
    split_into_patches,
    stock_bases,
)
from mfcli.threads import parallel_map

_SAMPLED_PATCHES = 4096
_PILOT_PATCHES = 300


class Sample(NamedTuple):
    """Some of a level's patches in the stock bases, each standing for `weight` of them."""

    coefficients: np.ndarray
    """(C, n, 16, 16), with zeros for the means."""
    modes: np.ndarray
    weight: float


class LevelAnalysis:
    """The modes of one level, and its coefficients on demand: a large image's would not fit."""

    def __init__(self, read: Callable[[Tile], np.ndarray], grid: Grid, step: float) -> None:
        self._read, self.grid = read, grid
        self.tiles = cut_into_tiles(grid, CODING_TILE)
        self.bases: Bases = stock_bases().inverse()
        self._patches = lru_cache(maxsize=2)(self._cut_patches)
        self._stride = _odd_stride(grid[0] * grid[1], _SAMPLED_PATCHES)
        surveys = parallel_map(lambda tile: self._survey(tile, step), self.tiles)
        channels = len(surveys[0][0])
        self.modes = np.empty((channels, *grid, 2), np.uint8)
        self.means = np.empty((channels, 2 * grid[0], 2 * grid[1]), np.float32)
        for tile, (modes, means, *_) in zip(self.tiles, surveys, strict=True):
            tile.of(self.modes)[...] = modes
            tile.of(self.means, 2)[...] = means
        coefficients, modes = (np.concatenate([s[k] for s in surveys], axis=1) for k in (2, 3))
        self.sample = Sample(coefficients, modes, grid[0] * grid[1] / modes.shape[1])

    def blocks(self, tile: Tile) -> np.ndarray:
        return analyse(self._patches(tile), tile.of(self.modes), self.bases)

    def _cut_patches(self, tile: Tile) -> np.ndarray:
        outer, inner = tile.with_margin(self.grid)
        return inner.of(split_into_patches(self._read(outer), self.bases))

    def _survey(self, tile: Tile, step: float) -> tuple[np.ndarray, ...]:
        """A tile's modes and block means, then the coefficients and modes of its sample."""
        patches = self._patches(tile)
        modes = choose_modes(patches, self.bases, step)
        coefficients = change_basis(patches, self.bases.vectors, modes)
        means = change_basis(coefficients[MEANS], np.stack([self.bases.means] * 2), modes)
        coefficients[MEANS] = 0
        channels, rows, _, _ = modes.shape
        return (
            modes,
            means.swapaxes(2, 3).reshape(channels, 2 * rows, -1),
            coefficients.reshape(channels, -1, PATCH, PATCH)[:, :: self._stride].copy(),
            modes.reshape(channels, -1, 2)[:, :: self._stride],
        )


class Analysis(NamedTuple):
    colour: ColourSpace
    levels: list[LevelAnalysis]
    angles: np.ndarray


def analyse_image(pixels: np.ndarray, colour: ColourSpace, step: float) -> Analysis:
    """Choose modes and fit bases for steps near this one."""
    first, *others = level_grids(*pixels.shape[:2])
    image = LevelAnalysis(lambda tile: colour.to_planes(pixels[tile.slices(PATCH)]), first, step)
    coefficients, modes, weight = image.sample
    angles = fit_angles(coefficients[0] / np.float32(step), modes[0], weight)
    image.bases = turned_bases(angles).inverse()
    levels = [image]
    for grid in others:
        levels.append(
            LevelAnalysis(partial(Tile.of, planes=levels[-1].means, scale=PATCH), grid, step)
        )
    return Analysis(colour, levels, angles)


def pilot_sample(pixels: np.ndarray, colour: ColourSpace) -> Sample:
    """A few patches, unlapped and all in mode 1: enough to guess the step that modes depend on."""
    height, width, _ = pixels.shape
    rows, columns = level_grids(height, width)[0]
    places = np.arange(0, rows * columns, _odd_stride(rows * columns, _PILOT_PATCHES))
    y, x = (PATCH * index[:, None] + np.arange(PATCH) for index in np.divmod(places, columns))
    picked = pixels[y.clip(max=height - 1)[:, :, None], x.clip(max=width - 1)[:, None]]
    patches = colour.to_planes(np.concatenate(picked)).reshape(-1, len(places), PATCH, PATCH)
    modes = np.ones((*patches.shape[:2], 2), np.uint8)
    coefficients = change_basis(patches, stock_bases().inverse().vectors, modes)
    coefficients[MEANS] = 0
    return Sample(coefficients, modes, rows * columns / len(places))


def _odd_stride(count: int, wanted: int) -> int:
    """An odd stride that picks at most `wanted`, so that picks do not line up down a tile."""
    return -(-count // wanted) | 1
