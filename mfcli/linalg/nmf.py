"""Non-negative matrix factorization, M = W H with W, H >= 0, through scikit-learn."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mfcli.errors import InputError
from mfcli.threads import limited_threads

_MAX_ITERATIONS = 200
_TOLERANCE = 1e-3
_STATIONARY = 1e-5  # a hundred times the rounding of float32


@dataclass(frozen=True)
class NonNegativeFactors:
    """W (m, k), whose columns have length 1 or 0, and H (k, n), the heaviest row first."""

    W: np.ndarray
    H: np.ndarray
    iterations: int = 0
    converged: bool = True

    @property
    def warnings(self) -> tuple[str, ...]:
        return () if self.converged else (f"nmf did not converge in {self.iterations} iterations",)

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
        Q, R = np.linalg.qr(self.W)
        return Q, R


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
        warnings.simplefilter("ignore", ConvergenceWarning)
        W, H, iterations = non_negative_factorization(
            M,
            n_components=rank,
            init="nndsvd",
            tol=_TOLERANCE,
            max_iter=_MAX_ITERATIONS,
            random_state=seed,
        )
    # Its tolerance is relative to the start, so a start that is already right never meets it.
    converged = iterations < _MAX_ITERATIONS or _is_stationary(M, W, H)
    lengths = np.linalg.norm(W, axis=0)
    W, H = W / np.where(lengths > 0, lengths, 1), H * lengths[:, None]
    order = np.argsort(-np.linalg.norm(H, axis=1), kind="stable")
    return NonNegativeFactors(W[:, order], H[order] * peak, iterations, converged)


def _is_stationary(M: np.ndarray, W: np.ndarray, H: np.ndarray) -> bool:
    """Whether the projected gradient (Lin, 2007) in each factor is negligible beside its terms."""
    for factor, gram, target in ((H, W.T @ W, W.T @ M), (W.T, H @ H.T, H @ M.T)):
        gradient = gram @ factor - target
        projected = np.where(factor > 0, gradient, np.minimum(gradient, 0))
        if np.linalg.norm(projected) > _STATIONARY * np.linalg.norm(target):
            return False
    return True
