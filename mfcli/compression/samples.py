"""Values of a pixel type as bytes, plain or deflated. Every bit is kept."""

import math
import zlib

import numpy as np

from mfcli.compression.container import DamagedError, Fields, inflate


def pack_samples(samples: np.ndarray) -> bytes:
    return samples.astype(samples.dtype.newbyteorder("<"), copy=False).tobytes()


def read_samples(fields: Fields, dtype: np.dtype, count: int) -> np.ndarray:
    samples = np.frombuffer(fields.take(count * dtype.itemsize), dtype.newbyteorder("<"))
    if not np.isfinite(samples).all():
        raise DamagedError("it holds a value that is not finite")
    return samples.astype(dtype)


def read_extremes(fields: Fields, dtype: np.dtype) -> np.ndarray:
    """The lowest and the highest of some values."""
    low, high = extremes = read_samples(fields, dtype, 2)
    if low > high or math.isinf(float(high) - float(low)):
        raise DamagedError("its levels are out of range")
    return extremes


def deflate_rows(values: np.ndarray) -> bytes:
    """Each byte less the one in the row before, which leaves little of a mask but its outline."""
    rows = np.frombuffer(pack_samples(values), np.uint8).reshape(len(values), -1)
    return zlib.compress(np.diff(rows, axis=0, prepend=np.uint8(0)).tobytes())


def inflate_rows(data: bytes, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    size = math.prod(shape) * dtype.itemsize
    changes = np.frombuffer(inflate(data, size), np.uint8)
    if len(changes) < size:
        raise DamagedError("a deflated section has the wrong length")
    rows = changes.reshape(shape[0], -1).cumsum(axis=0, dtype=np.uint8)
    return rows.view(dtype.newbyteorder("<")).astype(dtype, copy=False).reshape(shape)


def deflate_list(values: np.ndarray) -> bytes:
    """The steps between the values' bit patterns: all first bytes, then all second, and so on."""
    patterns = bit_patterns(values)
    steps = np.diff(patterns, prepend=patterns.dtype.type(0))
    columns = np.frombuffer(pack_samples(steps), np.uint8).reshape(-1, values.itemsize)
    return zlib.compress(columns.T.tobytes())


def inflate_list(data: bytes, most: int, dtype: np.dtype) -> np.ndarray:
    content = np.frombuffer(inflate(data, most * dtype.itemsize), np.uint8)
    if not len(content) or len(content) % dtype.itemsize:
        raise DamagedError("a deflated section has the wrong length")
    steps = content.reshape(dtype.itemsize, -1).T.copy().view(f"<u{dtype.itemsize}").ravel()
    return steps.cumsum(dtype=f"u{dtype.itemsize}").view(dtype)


def bit_patterns(values: np.ndarray) -> np.ndarray:
    """A view as unsigned integers, in which NaN equals itself and the two zeros differ."""
    return values.view(f"u{values.itemsize}")
