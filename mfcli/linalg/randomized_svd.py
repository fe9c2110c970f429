"""Truncated SVD by a randomized range finder (Halko, Martinsson and Tropp, 2011)."""

import math
import random

import numpy as np

from mfcli.linalg.factors import Factors
from mfcli.linalg.gram import singular_pairs
from mfcli.threads import parallel_map

_VALUES_PER_BLOCK = 1 << 22
_MOST_BLOCKS = 8
_FOLDS = 6
_LEAST_FOLDED_WIDTH = 16
"""As a multiple of the rank plus the oversampling."""


def randomized_svd(
    matrix: np.ndarray,
    rank: int,
    *,
    seed: int = 0,
    oversampling: int = 16,
    power_iterations: int = 3,
) -> Factors:
    """The leading `rank` singular triplets of an (m, n) matrix; `rank` is capped at min(m, n).

    The work is in float32 for float32 and for integers of up to 16 bits, otherwise in float64.
    More `oversampling` and `power_iterations` sharpen the last values of a flat spectrum.
    """
    A = np.asarray(matrix, dtype=np.result_type(matrix.dtype, np.float32))
    is_tall = A.shape[0] > A.shape[1]
    wide = A.T if is_tall else A
    samples, source = rank + oversampling, random.Random(int(seed))
    if 2 * samples >= len(wide):  # a sketch this large would cost more than the exact answer
        factors = _exact_svd(wide)
    elif power_iterations > 1 and wide.shape[1] >= _FOLDS * _LEAST_FOLDED_WIDTH * samples:
        # A narrower matrix with nearly the same range starts so well that it saves three passes.
        Q = _find_range(_folded(wide, source), samples, power_iterations, source)
        rows = _exact_svd(_product(wide.T, _iterate(wide, Q, power_iterations - 2)).T).Vt
        V, s, Ut = _exact_svd(_product(wide, rows.T).T)
        factors = Factors(Ut.T, s, V.T @ rows)
    else:
        Q = _find_range(wide, samples, power_iterations, source)
        U, s, Vt = _exact_svd(_product(wide.T, Q).T)
        factors = Factors(Q @ U, s, Vt)
    factors = factors.truncated(rank)
    return (factors.transposed() if is_tall else factors).with_fixed_signs()


def _find_range(
    A: np.ndarray, samples: int, power_iterations: int, source: random.Random
) -> np.ndarray:
    """Orthonormal columns that nearly span the leading left singular vectors of a wide A."""
    probes = _noise((A.shape[1], samples), source).astype(A.dtype)
    return _iterate(A, np.linalg.qr(_product(A, probes)).Q, power_iterations)


def _iterate(A: np.ndarray, Q: np.ndarray, power_iterations: int) -> np.ndarray:
    for _ in range(power_iterations):
        # QR on the short side alone keeps the columns apart. The long side is only rescaled,
        # so that the square of a very large or very small matrix stays within float32.
        Z = _product(A.T, Q)
        Z /= np.abs(Z).max() or 1
        Q = np.linalg.qr(_product(A, Z)).Q
    return Q


def _folded(A: np.ndarray, source: random.Random) -> np.ndarray:
    """The sum of a few runs of columns, each column with a random sign (a CountSketch)."""
    signs = np.sign(_noise(A.shape[1:], source)).astype(A.dtype)
    width = -(-A.shape[1] // _FOLDS)

    def fold(rows: np.ndarray) -> np.ndarray:
        total = rows[:, :width] * signs[:width]
        for start in range(width, A.shape[1], width):
            part = rows[:, start : start + width] * signs[start : start + width]
            total[:, : part.shape[1]] += part
        return total

    return np.vstack(
        parallel_map(fold, np.array_split(A, 1 + _FOLDS * A.size // _VALUES_PER_BLOCK))
    )


def _noise(shape: tuple[int, ...], source: random.Random) -> np.ndarray:
    """Uniform from -1 to 1. Loading numpy's own generators takes a twentieth of a short run."""
    words = np.frombuffer(source.randbytes(2 * math.prod(shape)), "<i2")
    return (words.reshape(shape) + np.float32(0.5)) / 2**15


def _product(large: np.ndarray, thin: np.ndarray) -> np.ndarray:
    """large @ thin, by blocks of rows on several threads."""
    count = min(1 + large.size // _VALUES_PER_BLOCK, _MOST_BLOCKS)
    return np.vstack(parallel_map(lambda block: block @ thin, np.array_split(large, count)))


def _exact_svd(wide: np.ndarray) -> Factors:
    if wide.dtype == np.float32:  # in double precision, squaring loses none of its digits
        double = wide.astype(float)
        s, U = singular_pairs(double @ double.T)
        if s[-1] > 1e-4 * s[0]:
            return Factors(*(each.astype(np.float32) for each in (U, s, (U / s).T @ double)))
    # LAPACK is faster on the tall form, whose columns are contiguous here.
    return Factors(*np.linalg.svd(wide.T, full_matrices=False)).transposed()
