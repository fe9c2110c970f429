"""(frames, height, width) values as blocks of low rank plus sparse, and back."""

import math
import struct
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from mfcli.compression.bounded.grids import rounding_step
from mfcli.compression.container import DamagedError, Fields, pack_section
from mfcli.compression.entropy import Reader, Writer
from mfcli.compression.quality import working_type
from mfcli.compression.samples import pack_samples, read_extremes
from mfcli.compression.stacks import blocks
from mfcli.compression.stacks.blocks import BLOCK, CELL, SCALE_BITS, BlockFactors, Scale, Sparse
from mfcli.compression.stacks.coding import SparseCoder, exchange_factors
from mfcli.compression.stacks.events import find_events
from mfcli.compression.stacks.fitting import fit_factors
from mfcli.compression.stacks.neighbourhoods import cell_sums
from mfcli.compression.stacks.noise import pixel_noise
from mfcli.compression.stacks.tally import Tally
from mfcli.threads import parallel_map

LEAST_FRAMES = 16
"""With fewer, noise cannot be told from change."""
FINEST_NOISE = 2.0**-16
"""Of the span. It keeps the sums of the model exact."""

_TILE = 8 * BLOCK
_STEP = struct.Struct("<d")
_WIDEST = 2.0**29
_CAUTION = 4

Place = tuple[slice, slice, slice]


class Aim(NamedTuple):
    """In the values' own units."""

    least_noise: float = 0
    is_noise_given: bool = False
    """Whether `least_noise` is to be taken as the noise, whatever the values show."""
    max_error: float = math.inf


def scale_for(extremes: np.ndarray, max_error: float) -> Scale | None:
    """None if float64 cannot hold such values, or the steps that such an error needs."""
    low, high = map(float, extremes)
    if extremes.dtype.kind == "f":
        step = 2 * min(max_error, high - low) - 8 * rounding_step(extremes)
        fits = step > 1e-250 and (high - low) / step < _WIDEST
    else:
        step = 2 * math.floor(min(max_error, high - low)) + 1
        fits = max(-low, high) < 2**52 and 0 < (high - low) / step < _WIDEST
    return Scale(extremes, step) if fits else None


def encode_low_rank(values: np.ndarray, scale: Scale, aim: Aim) -> tuple[bytes, Tally]:
    parts, tally = [pack_samples(scale.extremes), _STEP.pack(scale.coarsest_step)], Tally()
    for places in _tiles(values.shape):
        views = [values[place] for place in places]
        fitted = parallel_map(partial(_encode_block, scale=scale, aim=aim), views)
        writer = Writer()
        exchange_factors(writer, [view.shape for view in views], [each[0] for each in fitted])
        sparse_coder = SparseCoder(writer)
        for view, (_, sparse, own) in zip(views, fitted, strict=True):
            sparse_coder.exchange(view.shape, sparse)
            tally += own
        parts.append(pack_section(writer.finish()))
    return b"".join(parts), tally


def decode_low_rank(
    fields: Fields, shape: tuple[int, ...], dtype: np.dtype, frames: slice
) -> np.ndarray:
    scale = Scale(read_extremes(fields, dtype), *_STEP.unpack(fields.take(_STEP.size)))
    if not 0 < scale.coarsest_step < math.inf or max(map(abs, scale.extremes.tolist())) > 1e300:
        raise DamagedError("its step is out of range")
    tiles = [(places, fields.section()) for places in _tiles(shape)]
    values = np.empty((frames.stop - frames.start, *shape[1:]), dtype)

    def render(block: tuple[Place, tuple[int, ...], BlockFactors, Sparse]) -> None:
        place, size, factors, sparse = block
        values[place] = blocks.render(factors, sparse, scale, size, frames)

    for places, stream in tiles:
        reader, shapes = Reader(stream), [(shape[0], *values[each].shape[1:]) for each in places]
        factors = exchange_factors(reader, shapes)
        sparse = list(map(SparseCoder(reader).exchange, shapes))
        reader.finish()
        parallel_map(render, zip(places, shapes, factors, sparse, strict=True))
    return values


def _tiles(shape: tuple[int, ...]) -> Iterator[list[Place]]:
    """The blocks of each tile, both in reading order."""
    _, height, width = shape
    for top, left in ((y, x) for y in range(0, height, _TILE) for x in range(0, width, _TILE)):
        rows = range(top, min(top + _TILE, height), BLOCK)
        columns = range(left, min(left + _TILE, width), BLOCK)
        yield [
            (slice(None), slice(y, y + BLOCK), slice(x, x + BLOCK)) for y in rows for x in columns
        ]


def _encode_block(view: np.ndarray, scale: Scale, aim: Aim) -> tuple[BlockFactors, Sparse, Tally]:
    frames, size, span = len(view), view.shape[1:], scale.span
    exact = view.astype(working_type(view.dtype)).reshape(frames, -1)
    whitened = exact - float(scale.extremes[0])
    whitened *= 1 / span
    whitened = whitened.astype(np.float32, copy=False)
    least = np.float32(max(aim.least_noise / span, FINEST_NOISE))
    noise = np.full(whitened.shape[1], least)
    if not aim.is_noise_given:
        noise = np.maximum(noise, pixel_noise(whitened.reshape(view.shape)))
    first = whitened[0].copy()
    whitened -= first  # so that float32 adds up small numbers
    mean = np.full(frames, 1 / frames, np.float32) @ whitened
    whitened -= mean
    whitened *= 1 / noise
    by_cell = whitened @ cell_sums(*size)
    factors = fit_factors(whitened, by_cell, first.astype(float) + mean, noise, size)
    lowered = np.maximum(noise / _CAUTION, least)
    if 2 * len(factors.courses) > min(whitened.shape) and lowered.mean() < noise.mean() / 2:
        # The block is not of low rank, so what passed for noise may be its finest texture.
        whitened *= noise / lowered
        by_cell, noise = whitened @ cell_sums(*size), lowered
        factors = fit_factors(whitened, by_cell, first.astype(float) + mean, noise, size)

    model = blocks.low_rank(factors, scale, size, slice(frames))
    errors = exact - model.astype(view.dtype if view.dtype.kind == "f" else exact.dtype, copy=False)
    residual = np.multiply(errors, 1 / (noise.astype(exact.dtype) * span), out=whitened)
    is_stored = find_events(residual.reshape(view.shape), by_cell).reshape(frames, -1)
    if aim.max_error < math.inf:
        is_stored |= (np.abs(errors) > np.float64(aim.max_error)) @ cell_sums(*size) > 0
    cells = np.flatnonzero(is_stored.T)
    places, is_inside = blocks.cell_places(cells, view.shape)
    # With a bound, most cells may be stored, and its step is then as fine as is needed.
    step = 2 * float(np.sort(noise)[len(noise) // 4]) if aim.max_error == math.inf else 4
    code = int(blocks.to_code(step * 2.0**SCALE_BITS))
    wanted, modelled = exact.take(places), model.take(places)
    multiples = (np.rint((wanted - modelled) / scale.step(code)) * is_inside).astype(np.int32)
    left = wanted - blocks.corrected(modelled, multiples, code, scale).astype(view.dtype)
    errors.put(places[is_inside], left[is_inside])
    is_needed = multiples.any(axis=1)
    largest = max(float(errors.max()), -float(errors.min()))
    errors *= 1 / span
    tally = Tally(
        values=errors.size,
        error_norm=span * math.sqrt(np.vdot(errors, errors)),
        largest_error=largest,
        stored=sum(map(np.count_nonzero, (factors.images, factors.courses, multiples))),
        rank=len(factors.courses),
        cells=int(np.count_nonzero(is_needed)),
        noise=span * float(noise.mean(dtype=float)),
    )
    return factors, Sparse(cells[is_needed], multiples[is_needed].reshape(-1, CELL**2), code), tally
