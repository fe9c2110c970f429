"""The factorizations on their own, with the checks that their kernels leave to the caller."""

from dataclasses import dataclass, field

import numpy as np

from mfcli.api.calls import Source, as_source, public
from mfcli.api.options import check_weight
from mfcli.checks import check_counts, check_seed
from mfcli.errors import InputError
from mfcli.linalg import nmf as nmf_kernel
from mfcli.linalg import pcp as pcp_kernel
from mfcli.linalg import randomized_svd as svd_kernel
from mfcli.linalg.factors import Factors
from mfcli.media.identify import Media
from mfcli.media.limits import check_magnitude
from mfcli.progress import Progress, silent
from mfcli.threads import limited_threads


@dataclass(frozen=True)
class LowRankPlusSparse(pcp_kernel.Pursuit):
    """A pursuit with its two parts as arrays. `factors` is the SVD of L."""

    L: np.ndarray = field(repr=False)
    S: np.ndarray = field(repr=False)


@public
def randomized_svd(
    matrix: Source, rank: int, *, seed: int = 0, oversampling: int = 16, power_iterations: int = 3
) -> Factors:
    """The leading singular triplets of a matrix, as `U, s, Vt`.

    rank: How many. It is capped at the shorter side.
    oversampling: How many more directions are tried.
    power_iterations: More of these, or of those, sharpen the last values of a flat spectrum.
    """
    check_counts(rank=rank or 0, oversampling=oversampling or 0)
    check_counts(least=0, power_iterations=power_iterations)
    check_seed(seed)
    return svd_kernel.randomized_svd(
        _finite_matrix(matrix),
        rank,
        seed=seed,
        oversampling=oversampling,
        power_iterations=power_iterations,
    )


@public
def pcp(
    matrix: Source, *, lam: float | None = None, progress: Progress = silent
) -> LowRankPlusSparse:
    """Principal component pursuit: min |L|* + lam |S|_1 with L + S = M.

    lam: The weight of the sparse part. The default is 1 / sqrt(max(m, n)).
    """
    check_weight(lam)
    with limited_threads():
        M = _finite_matrix(matrix)
        pursuit = pcp_kernel.pcp(M, lam=lam, progress=progress)
        L = pursuit.factors.product()
    return LowRankPlusSparse(**vars(pursuit), L=L, S=M - L)


@public
def nmf(matrix: Source, rank: int, *, seed: int = 0) -> nmf_kernel.NonNegativeFactors:
    """Non-negative `W` and `H` whose product is closest to a non-negative matrix.

    The result's `converged` is false if it was still improving after its `iterations`.

    rank: The columns of W, and the rows of H.
    """
    check_counts(rank=rank or 0)
    check_seed(seed)
    return nmf_kernel.nmf(_finite_matrix(matrix), rank, seed)


def _finite_matrix(source: Source) -> np.ndarray:
    with Media(as_source(source)) as media:
        if media.kind != "table":
            raise InputError("a factorization takes a 2-D array, or a .npy file that holds one")
        matrix = media.array
    check_magnitude(*(extremes := (matrix.min(), matrix.max())))
    if not np.isfinite(extremes).all():
        raise InputError("the matrix holds NaN or infinity; `fill` infers missing values")
    return matrix
