"""The textbook layout: the truncated SVD of the image as one height x (width x channels) matrix.

Both U diag(s) and diag(s) Vt are rounded to one step, so that each vector is as precise as its
weight deserves. The step is fine enough to cost a few hundredths of a decibel.
"""

import math
import struct
from functools import partial
from typing import NamedTuple

import numpy as np

from mfcli.compression.container import DamagedError, Fields, pack_section
from mfcli.compression.encoded import Encoded
from mfcli.compression.entropy import Coder, Reader, Writer, most_tokens
from mfcli.compression.header import Header
from mfcli.compression.quality import row_batches
from mfcli.compression.samples import pack_samples, read_samples
from mfcli.compression.targets import USUAL_ENERGY, Target
from mfcli.errors import TargetError
from mfcli.linalg.factors import Factors
from mfcli.linalg.randomized_svd import randomized_svd
from mfcli.media.picture import cast
from mfcli.threads import parallel_map

_STEP = struct.Struct("<d")
_FIRST_RANK_TRIED = 48
_BLURRED_RANK = 8
_ADDED_ERROR = 0.004
"""What rounding may add, as a share of the error that truncation leaves."""
_EXACT_ERROR = 0.05
"""Of one level: at this root mean square, integers come back exactly."""
_FINEST_ERROR = 1e-7
_LARGEST_INTEGER = 2**27
_LARGEST_OFFSET = 1e5


class Rounded(NamedTuple):
    """The image is peak x step**2 x left.T diag(1 / s) right."""

    step: float
    s: np.ndarray
    """(k,) float32, in peaks."""
    left: np.ndarray
    """(k, height) integers."""
    right: np.ndarray
    """(k, width x channels) integers."""


def encode_whole(pixels: np.ndarray, header: Header, target: Target, seed: int) -> Encoded:
    """Keep a given number of singular values, or as few as hold a share of the energy."""
    matrix, total = _to_matrix(pixels, header)
    if target.kind == "energy":
        factors = _factors_holding(matrix, target.value * total, seed)
    else:
        factors = randomized_svd(matrix, int(target.value), seed=seed, power_iterations=2)
    (m, n), k = matrix.shape, factors.rank
    del matrix  # before the reconstruction takes its own memory
    held = float(np.square(factors.s, dtype=float).sum())
    header = header._replace(rank=k, energy=held / total if k < min(m, n) and held < total else 1.0)
    rounded = _round(factors, _choose_step(factors, header, total - held, total))
    body, decoded = partial(_pack_body, rounded, header.channels), _multiply(rounded, header)
    encoded = Encoded(header, body, decoded, k * (m + n + 1) / (m * n))
    if target.kind == "rank" and k < target.value:
        return encoded.with_warning(f"--rank {target.value} is capped at {k}, for {m}x{n} values")
    if target.kind == "energy" and target.value < USUAL_ENERGY and k <= _BLURRED_RANK < m:
        return encoded.with_warning(
            f"--energy {target.value:g} needs only rank {k}, because an image's mean brightness "
            f"holds most of its energy; --energy {USUAL_ENERGY} keeps the detail"
        )
    return encoded


def decode_whole(fields: Fields, header: Header) -> np.ndarray:
    step, s = read_spectrum(fields, header)
    stream = fields.section()
    fields.finish()
    sides = header.height, header.width * header.channels
    if header.rank * sum(sides) > most_tokens(stream):
        raise DamagedError("it holds less than its header declares")
    rounded = Rounded(step, s, *(np.zeros((header.rank, side), np.int32) for side in sides))
    reader = Reader(stream)
    _exchange_vectors(reader, rounded, header.channels)
    reader.finish()
    return _multiply(rounded, header)


def read_spectrum(fields: Fields, header: Header) -> tuple[float, np.ndarray]:
    """The start of the body: the step and the singular values, both in peaks."""
    if not 1 <= header.rank <= min(header.height, header.width * header.channels):
        raise DamagedError("its rank does not fit its size")
    (step,) = _STEP.unpack(fields.take(_STEP.size))
    if not 1e-30 < step < 1e30:
        raise DamagedError("its step is out of range")
    return step, read_samples(fields, np.dtype(np.float32), header.rank)


def _to_matrix(pixels: np.ndarray, header: Header) -> tuple[np.ndarray, float]:
    """The image's matrix in peaks, and its squared Frobenius norm."""
    low, high, peak = header.levels
    if max(-low, high) > _LARGEST_OFFSET * peak and low < high:
        raise TargetError("the values' offset drowns their detail; subtract it, or use --psnr")
    values = pixels.reshape(len(pixels), -1)
    matrix = np.empty(values.shape, _float_type(header))

    def convert_strip(rows: slice) -> float:
        np.divide(values[rows], peak, out=matrix[rows], dtype=matrix.dtype)
        return float(np.square(matrix[rows]).sum())

    return matrix, sum(parallel_map(convert_strip, row_batches(matrix)))


def _float_type(header: Header) -> type[np.floating]:
    """Single precision serves unless it would lose the detail under a large common offset."""
    low, high, peak = header.levels
    fits_single = header.dtype.itemsize <= 2 and max(-low, high) <= 16 * peak
    return np.float32 if fits_single else np.float64


def _factors_holding(matrix: np.ndarray, wanted: float, seed: int) -> Factors:
    wanted *= 1 - 4 * float(np.finfo(matrix.dtype).eps)
    rank = _FIRST_RANK_TRIED
    while True:
        factors = randomized_svd(matrix, rank, seed=seed, oversampling=rank // 2)
        needed = 1 + int(np.searchsorted(np.square(factors.s, dtype=float).cumsum(), wanted))
        if needed <= factors.rank or factors.rank == min(matrix.shape):
            return factors.truncated(needed)
        rank *= 3


def _choose_step(factors: Factors, header: Header, residual: float, total: float) -> float:
    (m, k), n = factors.U.shape, factors.Vt.shape[1]
    certain_residual = residual - 8 * float(np.finfo(factors.s.dtype).eps) * total
    harmless = 0 if header.dtype.kind == "f" else _EXACT_ERROR / header.levels.peak
    allowed = max(_ADDED_ERROR * certain_residual, m * n * max(harmless, _FINEST_ERROR) ** 2)
    largest = max(np.abs(side * factors.s).max() for side in (factors.U, factors.Vt.T))
    return max(math.sqrt(12 * allowed / (k * (m + n))), float(largest) / _LARGEST_INTEGER)


def _round(factors: Factors, step: float) -> Rounded:
    stored = factors.s.astype(np.float32)  # on one side, so that its own rounding cancels
    left, right = (
        np.rint(vectors * (s[:, None].astype(float) / step)).astype(np.int32)
        for vectors, s in ((factors.U.T, stored), (factors.Vt, factors.s))
    )
    return Rounded(step, stored, left, right)


def _multiply(rounded: Rounded, header: Header) -> np.ndarray:
    step, s, left, right = rounded
    low, high, peak = header.levels
    dtype = _float_type(header)
    # A vector whose value is under half a step was rounded to zeros.
    scales = peak * step * (step / np.maximum(s.astype(float), step / 2))
    left, right = (left.T * scales).astype(dtype), right.astype(dtype)
    matrix = np.empty((header.height, right.shape[1]), header.dtype)

    def multiply_strip(rows: slice) -> None:
        product = left[rows] @ right
        product.clip(low, high, out=product)
        is_narrow = header.dtype.itemsize <= 2  # then the levels are exact, and nothing can wrap
        matrix[rows] = np.rint(product, out=product) if is_narrow else cast(product, header.dtype)

    parallel_map(multiply_strip, row_batches(matrix))
    return matrix.reshape(header.shape)


def _pack_body(rounded: Rounded, channels: int) -> bytes:
    writer = Writer()
    _exchange_vectors(writer, rounded, channels)
    return _STEP.pack(rounded.step) + pack_samples(rounded.s) + pack_section(writer.finish())


def _exchange_vectors(coder: Coder, rounded: Rounded, channels: int) -> None:
    """Code each vector, in place, as the changes from one pixel to the next."""
    for left, right in zip(rounded.left, rounded.right, strict=True):
        for line in (left, *right.reshape(-1, channels).T):
            line[...] = coder.series(np.diff(line, prepend=0)).cumsum()
