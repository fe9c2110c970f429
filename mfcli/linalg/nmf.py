"""Non-negative matrix factorization, M = W H with W, H >= 0, through scikit-learn."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mfcli.errors import InputError
from mfcli.threads import limited_threads

_MAX_ITERATIONS = 200
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class NonNegativeFactors:
    """W (m, k), whose columns have length 1 or 0, and H (k, n), the heaviest row first."""

    W: np.ndarray
    H: np.ndarray

    @property
    def rank(self) -> int:
        return len(self.H)

    def product(self) -> np.ndarray:
        return self.W @ self.H

    def coefficients(self, columns: np.ndarray) -> np.ndarray:
        """The H >= 0 that brings W H closest to further (m, n) `columns`."""
        from scipy.optimize import nnls

        Q, R = self._qr
        reduced = Q.T @ columns.astype(Q.dtype, copy=False)
        return np.column_stack([nnls(R, column)[0] for column in reduced.T]).astype(Q.dtype)

    @cached_property
    def _qr(self) -> tuple[np.ndarray, np.ndarray]:
        return np.linalg.qr(self.W)


def nmf(matrix: np.ndarray, rank: int, seed: int = 0) -> NonNegativeFactors:
    """Factorize a non-negative (m, n) matrix by least squares; `rank` is capped at min(m, n)."""
    from sklearn.decomposition import non_negative_factorization
    from sklearn.exceptions import ConvergenceWarning

    if not 0 <= matrix.min() <= matrix.max() < np.inf:
        raise InputError("NMF needs finite values of 0 or more; use another --method")
    rank = min(rank, *matrix.shape)
    M = matrix.astype(np.result_type(matrix.dtype, np.float32))
    peak = M.max()
    if peak == 0:
        W, H = np.zeros((len(M), rank), M.dtype), np.zeros((rank, M.shape[1]), M.dtype)
        return NonNegativeFactors(W, H)
    M /= peak  # scikit-learn's start drops entries under a fixed size
    with limited_threads(), warnings.catch_warnings():
        # Its tolerance is relative to the start, so a start that is already right never meets it.
        warnings.simplefilter("ignore", ConvergenceWarning)
        W, H, _ = non_negative_factorization(
            M,
            n_components=rank,
            init="nndsvd",
            tol=_TOLERANCE,
            max_iter=_MAX_ITERATIONS,
            random_state=seed,
        )
    lengths = np.linalg.norm(W, axis=0)
    W, H = W / np.where(lengths > 0, lengths, 1), H * lengths[:, None]
    order = np.argsort(-np.linalg.norm(H, axis=1), kind="stable")
    return NonNegativeFactors(W[:, order], H[order] * peak)
