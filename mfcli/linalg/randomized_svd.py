"""Truncated SVD by a randomized range finder (Halko, Martinsson and Tropp, 2011)."""

import numpy as np

from mfcli.linalg.factors import Factors
from mfcli.threads import parallel_map

_VALUES_PER_BLOCK = 1 << 22
_MOST_BLOCKS = 8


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
    samples = rank + oversampling
    if 2 * samples >= len(wide):  # a sketch this large would cost more than the exact answer
        factors = _exact_svd(wide)
    else:
        Q = _find_range(wide, samples, power_iterations, seed)
        U, s, Vt = _exact_svd(_product(wide.T, Q).T)
        factors = Factors(Q @ U, s, Vt)
    factors = factors.truncated(rank)
    return (factors.transposed() if is_tall else factors).with_fixed_signs()


def _find_range(A: np.ndarray, samples: int, power_iterations: int, seed: int) -> np.ndarray:
    """Orthonormal columns that nearly span the leading left singular vectors of a wide A."""
    probes = np.random.default_rng(seed).standard_normal((A.shape[1], samples), dtype=A.dtype)
    Q = np.linalg.qr(_product(A, probes)).Q
    for _ in range(power_iterations):
        # QR on the short side alone keeps the columns apart. The long side is only rescaled,
        # so that the square of a very large or very small matrix stays within float32.
        Z = _product(A.T, Q)
        Z /= np.abs(Z).max() or 1
        Q = np.linalg.qr(_product(A, Z)).Q
    return Q


def _product(large: np.ndarray, thin: np.ndarray) -> np.ndarray:
    """large @ thin, by blocks of rows on several threads."""
    count = min(1 + large.size // _VALUES_PER_BLOCK, _MOST_BLOCKS)
    return np.vstack(parallel_map(lambda block: block @ thin, np.array_split(large, count)))


def _exact_svd(wide: np.ndarray) -> Factors:
    # LAPACK is faster on the tall form, whose columns are contiguous here.
    return Factors(*np.linalg.svd(wide.T, full_matrices=False)).transposed()
