"""(n, H, W) values as tiles, each stored in the way that suits it."""

from collections.abc import Iterator

import numpy as np

from mfcli.compression.bounded.grids import Grid
from mfcli.compression.bounded.prediction import exchange_planes
from mfcli.compression.container import DamagedError, Fields, pack_section
from mfcli.compression.content import flat_share
from mfcli.compression.entropy import Reader, Writer
from mfcli.compression.quality import largest_error
from mfcli.compression.samples import (
    bit_patterns,
    deflate_list,
    deflate_rows,
    inflate_list,
    inflate_rows,
)
from mfcli.threads import parallel_map

TILE = (16, 512, 512)

_DEFLATED, _ON_GRID, _RANKED = range(3)
_WORTH_DEFLATING = 0.5
_SMALL = 4096

Place = tuple[slice, ...]


def encode_tiles(planes: np.ndarray, error: float, decoded: np.ndarray) -> bytes:
    """Store finite values to within `error`, and fill `decoded` with what comes back."""

    def encode(place: Place) -> bytes:
        data, decoded[place] = _encode_tile(np.ascontiguousarray(planes[place]), error)
        return pack_section(data)

    return b"".join(parallel_map(encode, _places(planes.shape)))


def read_tiles(fields: Fields, shape: tuple[int, ...]) -> list[tuple[Place, bytes]]:
    """Find every tile before any memory is taken, so that a false size fails at once."""
    return [(place, fields.section()) for place in _places(shape)]


def decode_tiles(tiles: list[tuple[Place, bytes]], planes: np.ndarray) -> None:
    def decode(tile: tuple[Place, bytes]) -> None:
        part = planes[tile[0]]
        part[...] = _decode_tile(Fields(tile[1]), part.shape, part.dtype)

    parallel_map(decode, tiles)


def _places(shape: tuple[int, ...]) -> Iterator[Place]:
    (count, height, width), (deep, tall, wide) = shape, TILE
    for z in range(0, count, deep):
        for y in range(0, height, tall):
            for x in range(0, width, wide):
                yield np.s_[z : z + deep, y : y + tall, x : x + wide]


def _encode_tile(values: np.ndarray, error: float) -> tuple[bytes, np.ndarray]:
    options = [_on_grid(values, error) or _ranked(values)]
    if values.size <= _SMALL or flat_share(values) > _WORTH_DEFLATING:
        rows = deflate_rows(values.reshape(-1, values.shape[2]))
        options.insert(0, (bytes([_DEFLATED]) + pack_section(rows), values))
    return min(options, key=lambda option: len(option[0]))


def _on_grid(values: np.ndarray, error: float) -> tuple[bytes, np.ndarray] | None:
    grid = Grid.within(values, error)
    if grid is None:
        return None
    # Values that were scaled up leave most of a grid empty. Their ranks are exact, and cost less.
    gaps = np.diff(np.unique(values.flat[:: values.size // 50_000 | 1]).astype(float))
    if len(gaps) and np.sort(gaps)[len(gaps) // 10] > (2 * grid.bound + 1) * grid.unit:
        return None
    writer = Writer()
    decoded = grid.to_values(exchange_planes(writer, grid.to_indices(values), grid.top, grid.bound))
    if largest_error(values, decoded) > error:  # by the rounding of floats
        return None
    return bytes([_ON_GRID]) + grid.pack() + pack_section(writer.finish()), decoded


def _ranked(values: np.ndarray) -> tuple[bytes, np.ndarray]:
    """Exactly: a sorted table of the values that occur, and each one's place in it."""
    patterns, ranks = np.unique(bit_patterns(values), return_inverse=True)
    order = np.argsort(patterns.view(values.dtype), kind="stable")
    writer = Writer()
    exchange_planes(writer, np.argsort(order)[ranks].reshape(values.shape), len(order) - 1, 0)
    sections = map(pack_section, (deflate_list(patterns[order]), writer.finish()))
    return b"".join([bytes([_RANKED]), *sections]), values


def _decode_tile(fields: Fields, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    def indices(top: int, bound: int) -> np.ndarray:
        reader = Reader(fields.section())
        found = exchange_planes(reader, np.zeros(shape, np.uint8), top, bound)
        reader.finish()
        return found

    (method,) = fields.take(1)
    if method == _DEFLATED:
        values = inflate_rows(fields.section(), (shape[0] * shape[1], shape[2]), dtype)
    elif method == _ON_GRID:
        grid = Grid.read(fields, dtype)
        values = grid.to_values(indices(grid.top, grid.bound))
    elif method == _RANKED:
        table = inflate_list(fields.section(), int(np.prod(shape)), dtype)
        values = table[indices(len(table) - 1, 0)]
    else:
        raise DamagedError("a tile's method is unknown")
    fields.finish()
    return values.reshape(shape)
