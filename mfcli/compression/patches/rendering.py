"""From a coded image to pixels, a tile at a time."""

import numpy as np

from mfcli.compression.patches.coded import MEAN_UNIT, CodedImage
from mfcli.compression.patches.own_bases import turned_bases
from mfcli.compression.patches.restoration import REACH, estimate_error, make_hints
from mfcli.compression.patches.steps import STEP_UNIT, scale_blocks
from mfcli.compression.patches.tiles import PATCH, RENDERING_TILE, Tile, cut_into_tiles
from mfcli.compression.patches.transform import synthesise
from mfcli.compression.patches.trellis import dequantise
from mfcli.threads import parallel_map

_FULL_STRENGTH = 32


class Renderer:
    """Each tile has a stored strength for the restoration filter, so that it never does harm."""

    def __init__(self, coded: CodedImage) -> None:
        self._coded = coded
        self._bases = turned_bases(coded.angles)
        self._means = dict(coded.means())[0].astype(np.float32) / MEAN_UNIT
        self.tiles = cut_into_tiles(coded.levels[0].grid, RENDERING_TILE)

    def render(self, shape: tuple[int, ...], strengths: bytes) -> np.ndarray:
        """With no strengths there is no restoration."""
        pixels = np.empty(shape, self._coded.colour.centre.dtype)

        def render_tile(number: int) -> None:
            tile = self.tiles[number]
            part = pixels[tile.slices(PATCH)]
            if strengths:
                planes, error = self._planes_and_error(tile, part.shape)
                planes = _restored(planes, error, strengths[number])
            else:
                planes, inner = self._planes(tile)
                planes = inner.of(planes, PATCH)[:, : len(part), : part.shape[1]]
            part[...] = self._to_pixels(planes)

        parallel_map(render_tile, range(len(self.tiles)))
        return pixels

    def render_like(self, original: np.ndarray) -> tuple[np.ndarray, bytes]:
        """The pixels and strengths that come closest to the original."""
        if self._coded.is_weighted:  # the filter is fitted for even steps
            return self.render(original.shape, b""), b""
        pixels = np.empty_like(original)

        def render_tile(tile: Tile) -> int:
            part = original[tile.slices(PATCH)]
            planes, error = self._planes_and_error(tile, part.shape)
            missing = self._coded.colour.to_planes(part) / np.float32(self._coded.step) - planes
            best = np.vdot(missing, error) / (np.vdot(error, error) + 1e-9)
            strength = int(np.rint(best * _FULL_STRENGTH).clip(0, 255))
            pixels[tile.slices(PATCH)] = self._to_pixels(_restored(planes, error, strength))
            return strength

        return pixels, bytes(parallel_map(render_tile, self.tiles))

    def filter_inputs(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """A tile's planes, in steps, and their hints, both with a border of `REACH` pixels."""
        level = self._coded.levels[0]
        outer, _ = tile.with_margin(level.grid)
        planes, inner = self._planes(tile)
        hints = make_hints(outer.of(level.values, 2), outer.of(level.modes))
        return _cut_out(planes, inner, PATCH, REACH), _cut_out(hints, inner, PATCH // 2, REACH // 2)

    def _planes(self, tile: Tile) -> tuple[np.ndarray, Tile]:
        """Those of a tile and the patches around it, and its own place in them."""
        level = self._coded.levels[0]
        outer, inner = tile.with_margin(level.grid)
        blocks = dequantise(outer.of(level.values, 2))
        if level.steps:
            scale_blocks(blocks, level.steps.within(outer).of_patches(np.float32) / STEP_UNIT)
        blocks[..., 0] = outer.of(self._means, 2)
        return synthesise(blocks, outer.of(level.modes), self._bases), inner

    def _planes_and_error(self, tile: Tile, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
        planes, hints = self.filter_inputs(tile)
        visible = np.s_[:, : shape[0], : shape[1]]
        return planes[:, REACH:, REACH:][visible], estimate_error(planes, hints)[visible]

    def _to_pixels(self, planes: np.ndarray) -> np.ndarray:
        return self._coded.colour.to_pixels(planes * np.float32(self._coded.step))


def _restored(planes: np.ndarray, error: np.ndarray, strength: int) -> np.ndarray:
    restored = error * np.float32(strength / _FULL_STRENGTH)
    restored += planes
    return restored


def _cut_out(planes: np.ndarray, tile: Tile, scale: int, border: int) -> np.ndarray:
    """A tile with a border around it, mirrored where the planes end."""
    window, missing = [], []
    for part, size in zip(tile.slices(scale), planes.shape[1:], strict=True):
        window.append(slice(max(part.start - border, 0), part.stop + border))
        missing.append((border * (part.start == 0), border * (part.stop == size)))
    return np.pad(planes[:, *window], [(0, 0), *missing], "symmetric")
