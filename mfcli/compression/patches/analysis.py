"""Everything that the encoder settles once, before it tries steps on an image."""

from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from mfcli.compression.patches.colour import ColourSpace
from mfcli.compression.patches.masking import choose_steps
from mfcli.compression.patches.modes import choose_modes
from mfcli.compression.patches.own_bases import ANGLES_SHAPE, fit_angles, turned_bases
from mfcli.compression.patches.steps import STEP_UNIT, Steps, scale_blocks
from mfcli.compression.patches.tiles import (
    BLOCK,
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

Weigher = Callable[[np.ndarray], Steps]


class PatchSample(NamedTuple):
    """Some of a level's patches in the stock bases, each standing for `weight` of them."""

    coefficients: np.ndarray
    """(C, n, 16, 16), with zeros for the means."""
    modes: np.ndarray
    weight: float


class _Survey(NamedTuple):
    """Of one tile."""

    modes: np.ndarray
    means: np.ndarray
    steps: Steps | None
    sample: np.ndarray
    """(C, n, 16, 16): some of its patches."""


class LevelAnalysis:
    """The modes of one level, and its coefficients on demand: a large image's would not fit."""

    def __init__(
        self, read: Callable[[Tile], np.ndarray], grid: Grid, step: float, weigh: Weigher | None
    ) -> None:
        self._read, self.grid, self._weigh = read, grid, weigh
        self.tiles = cut_into_tiles(grid, CODING_TILE)
        self.bases: Bases = stock_bases().inverse()
        self._patches = lru_cache(maxsize=2)(self._cut_patches)
        self._stride = _odd_stride(grid[0] * grid[1], _SAMPLED_PATCHES)
        surveys = parallel_map(lambda tile: self._survey(tile, step), self.tiles)
        channels, first = len(surveys[0].modes), surveys[0].steps
        self.modes = np.empty((channels, *grid, 2), np.uint8)
        self.means = np.empty((channels, 2 * grid[0], 2 * grid[1]), np.float32)
        self.steps = first and Steps(first.bands, np.empty((channels, *grid), np.intp))
        for tile, survey in zip(self.tiles, surveys, strict=True):
            tile.of(self.modes)[...] = survey.modes
            tile.of(self.means, 2)[...] = survey.means
            if self.steps and survey.steps:
                tile.of(self.steps.offsets)[...] = survey.steps.offsets
        self._sampled = [survey.sample for survey in surveys]

    @cached_property
    def sample(self) -> PatchSample:
        def picked(planes: np.ndarray) -> np.ndarray:
            return np.hstack([self._pick(tile.of(planes)) for tile in self.tiles])

        modes, bases = picked(self.modes), stock_bases().inverse()
        coefficients = change_basis(np.hstack(self._sampled), bases.vectors, modes)
        coefficients[MEANS] = 0
        if self.steps:
            coefficients /= picked(self.steps.rise())[..., None, None]
            coefficients /= self.steps.as_patch()[:, None]
        return PatchSample(coefficients, modes, self.grid[0] * self.grid[1] / modes.shape[1])

    def blocks(self, tile: Tile, planes: slice = np.s_[:]) -> np.ndarray:
        """A tile's coefficients, each over its own multiple of the image's step."""
        blocks = analyse(self._patches(tile)[planes], tile.of(self.modes)[planes], self.bases)
        if self.steps:
            steps = Steps(*(each[planes] for each in self.steps.within(tile)))
            scale_blocks(blocks, STEP_UNIT / steps.of_patches(np.float32))
        return blocks

    def _cut_patches(self, tile: Tile) -> np.ndarray:
        outer, inner = tile.with_margin(self.grid)
        return inner.of(split_into_patches(self._read(outer), self.bases))

    def _survey(self, tile: Tile, step: float) -> _Survey:
        patches = self._patches(tile)
        steps = self._weigh(patches) if self._weigh else None
        modes = choose_modes(patches, self.bases, step, steps)
        means = change_basis(patches, self.bases.means @ self.bases.vectors[:, :, ::BLOCK], modes)
        means = means.swapaxes(2, 3).reshape(len(modes), 2 * modes.shape[1], -1)
        return _Survey(modes, means, steps, self._pick(patches))

    def _pick(self, planes: np.ndarray) -> np.ndarray:
        """The sample's part of a tile's (C, rows, columns, ...) planes."""
        rows, columns = planes.shape[1:3]
        return planes[:, *np.divmod(np.arange(0, rows * columns, self._stride), columns)]


class ImageAnalysis(NamedTuple):
    colour: ColourSpace
    levels: list[LevelAnalysis]
    angles: np.ndarray


def analyse_image(
    pixels: np.ndarray, colour: ColourSpace, step: float, is_weighted: bool = False
) -> ImageAnalysis:
    """Choose modes, and either weights for the eye or bases of its own, for steps near this one."""

    def read_image(tile: Tile) -> np.ndarray:
        return colour.to_planes(pixels[tile.slices(PATCH)])

    levels: list[LevelAnalysis] = []
    for number, grid in enumerate(level_grids(*pixels.shape[:2])):
        read = partial(Tile.of, planes=levels[-1].means, scale=PATCH) if number else read_image
        weigh = partial(choose_steps, level=number) if is_weighted else None
        levels.append(LevelAnalysis(read, grid, step, weigh))
    angles = np.zeros(ANGLES_SHAPE, np.int64)
    if not is_weighted:  # a rotation would mix coefficients whose steps differ
        coefficients, modes, weight = levels[0].sample
        angles = fit_angles(coefficients[0] / np.float32(step), modes[0], weight)
        levels[0].bases = turned_bases(angles).inverse()
    return ImageAnalysis(colour, levels, angles)


def sample_patches(pixels: np.ndarray, count: int) -> np.ndarray:
    """(n, 16, 16, C): up to so many patches, evenly spread."""
    height, width, channels = pixels.shape
    rows, columns = level_grids(height, width)[0]
    places = np.arange(0, rows * columns, _odd_stride(rows * columns, count))
    y, x = (PATCH * index[:, None] + np.arange(PATCH) for index in np.divmod(places, columns))
    flat = width * y.clip(max=height - 1)[:, :, None] + x.clip(max=width - 1)[:, None]
    return pixels.reshape(-1, channels).take(flat, axis=0)


def pilot_patches(pixels: np.ndarray, colour: ColourSpace, count: int) -> np.ndarray:
    """The same as (C, n, 16, 16) planes, unlapped."""
    picked = sample_patches(pixels, count)
    planes = colour.to_planes(picked.reshape(-1, *picked.shape[2:]))
    return planes.reshape(-1, len(picked), PATCH, PATCH)


def in_plain_mode(patches: np.ndarray) -> np.ndarray:
    """The coefficients of patches in mode 1, with zeros for the means."""
    columns, rows = stock_bases().inverse().vectors[:, 1]
    coefficients = columns @ patches @ rows.T
    coefficients[MEANS] = 0
    return coefficients


def pilot_sample(pixels: np.ndarray, colour: ColourSpace, is_weighted: bool = False) -> PatchSample:
    """Enough to guess the step that modes depend on."""
    patches = pilot_patches(pixels, colour, _PILOT_PATCHES)
    coefficients, (rows, columns) = in_plain_mode(patches), level_grids(*pixels.shape[:2])[0]
    if is_weighted:
        steps = choose_steps(patches[:, None], 0)
        coefficients /= steps.rise()[:, 0, :, None, None] * steps.as_patch()[:, None]
    modes = np.ones((*patches.shape[:2], 2), np.uint8)
    return PatchSample(coefficients, modes, rows * columns / patches.shape[1])


def _odd_stride(count: int, wanted: int) -> int:
    """An odd stride that picks at most `wanted`, so that picks do not line up down a tile."""
    return -(-count // wanted) | 1
