"""A coded image as the body of a .mfz file, and back."""

import struct
from functools import partial

import numpy as np

from mfcli.compression.container import DamagedError, Fields, pack_section
from mfcli.compression.entropy import Coder, Reader, Writer
from mfcli.compression.header import Header
from mfcli.compression.patches.coded import (
    COARSEST_STEP,
    FINEST_STEP,
    CodedImage,
    Level,
    empty_values,
)
from mfcli.compression.patches.colour import ColourSpace
from mfcli.compression.patches.contexts import STAGES
from mfcli.compression.patches.modes import plane_groups
from mfcli.compression.patches.own_bases import ANGLES_SHAPE, LARGEST_ANGLE
from mfcli.compression.patches.rendering import Renderer
from mfcli.compression.patches.steps import LARGEST_CODE, PLAIN_CODE, Steps
from mfcli.compression.patches.tile_coding import TileCoder
from mfcli.compression.patches.tile_writing import TileWriter
from mfcli.compression.patches.tiles import (
    CODING_TILE,
    RENDERING_TILE,
    Grid,
    Tile,
    count_tiles,
    cut_into_tiles,
    level_grids,
)
from mfcli.compression.samples import pack_samples, read_samples
from mfcli.progress import Progress
from mfcli.threads import parallel_map

_STEP = struct.Struct("<f")


def pack_body(coded: CodedImage) -> bytes:
    """All but the filter's strengths, which follow it."""
    writer = Writer()
    _exchange_side(writer, coded)
    streams = [writer.finish()]
    for number, means in coded.means():
        level = coded.levels[number]
        tiles = cut_into_tiles(level.grid, CODING_TILE)
        streams += parallel_map(partial(_write_tile, level, number, means), tiles)
    fixed = _STEP.pack(coded.step), pack_samples(coded.colour.centre)
    return b"".join([*fixed, coded.colour.axes.tobytes(), *map(pack_section, streams)])


def decode_patches(fields: Fields, header: Header, progress: Progress) -> np.ndarray:
    grids = level_grids(header.height, header.width)
    (step,) = _STEP.unpack(fields.take(_STEP.size))
    if not FINEST_STEP <= step <= COARSEST_STEP:
        raise DamagedError("its step is out of range")
    colour = _read_colour_space(fields, header)
    # Every section is found before any memory is taken, so a false size fails at once.
    side = Reader(fields.section())
    streams = [[fields.section() for _ in range(count_tiles(g, CODING_TILE))] for g in grids[::-1]]
    strengths = fields.take(0 if header.is_weighted else count_tiles(grids[0], RENDERING_TILE))
    fields.finish()

    coded = _empty_image(step, colour, grids, header.is_weighted)
    _exchange_side(side, coded)
    side.finish()
    if np.abs(coded.angles).max() > LARGEST_ANGLE:
        raise DamagedError("a rotation is out of range")
    progress("decoding", 0, 2)
    for (number, means), level_streams in zip(coded.means(), streams, strict=True):
        level = coded.levels[number]
        parts = zip(cut_into_tiles(level.grid, CODING_TILE), level_streams, strict=True)
        parallel_map(partial(_read_tile, level, number, means), parts)
    progress("decoding", 1, 2)
    return Renderer(coded).render(header.shape, strengths)


def _read_colour_space(fields: Fields, header: Header) -> ColourSpace:
    channels = header.channels
    centre = read_samples(fields, header.dtype, channels)
    axes = np.frombuffer(fields.take(channels**2), np.int8).reshape(channels, channels)
    return ColourSpace(centre, axes, header.levels)


def _empty_image(
    step: float, colour: ColourSpace, grids: list[Grid], is_weighted: bool
) -> CodedImage:
    channels, levels = len(colour.centre), []
    for number, grid in enumerate(grids):
        modes = np.zeros((channels, *grid, 2), np.uint8)
        steps = Steps(np.zeros((channels, STAGES), np.intp), np.zeros((channels, *grid), np.intp))
        values = empty_values(channels, grid, number, step)
        levels.append(Level(modes, values, steps if is_weighted else None))
    top = np.zeros(levels[-1].values.shape[:3], np.int64)
    return CodedImage(step, colour, np.zeros(ANGLES_SHAPE, np.int64), levels, top)


def _exchange_side(coder: Coder, coded: CodedImage) -> None:
    """Code the rotations, the last means and any steps, in place."""
    for rotation in coded.angles.reshape(-1, coded.angles.shape[-1]):
        rotation[...] = coder.series(rotation)
    for plane in coded.top:
        plane[...] = _exchange_grid(coder, plane)
    for steps in (level.steps for level in coded.levels if level.steps):
        steps.bands[...] = _exchange_grid(coder, steps.bands - PLAIN_CODE) + PLAIN_CODE
        for planes in plane_groups(len(steps.bands)):
            steps.offsets[planes] = _exchange_grid(coder, steps.offsets[planes.start])
        if any(part.min() < 0 or part.max() > LARGEST_CODE for part in steps):
            raise DamagedError("a step is out of range")


def _exchange_grid(coder: Coder, numbers: np.ndarray) -> np.ndarray:
    """Each is told from the one to its left, or in the first column from the one above."""
    changes = np.diff(numbers, prepend=np.r_[0, numbers[:-1, 0]][:, None])
    changes = coder.series(changes.ravel()).reshape(numbers.shape)
    changes[:, 0] = changes[:, 0].cumsum()
    return changes.cumsum(axis=1)


def _write_tile(level: Level, number: int, means: np.ndarray, tile: Tile) -> bytes:
    writer = Writer()
    _exchange_tile(TileWriter(writer, number), level, means, tile)
    return writer.finish()


def _read_tile(level: Level, number: int, means: np.ndarray, part: tuple[Tile, bytes]) -> None:
    tile, stream = part
    reader = Reader(stream)
    _exchange_tile(TileCoder(reader, number), level, means, tile)
    reader.finish()


def _exchange_tile(coder: TileCoder, level: Level, means: np.ndarray, tile: Tile) -> None:
    parts = tile.of(level.modes), tile.of(level.values, 2), tile.of(means, 2)
    steps = level.steps.within(tile).of_blocks() if level.steps else None
    coder.exchange(*parts, steps)
