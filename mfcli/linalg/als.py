"""Low rank plus biases, fitted to a matrix's known entries by alternating least squares.

The model is row bias + column bias + P Q^T, with one ridge penalty on all four (Koren, Bell and
Volinsky, 2009).
"""

from typing import Any, NamedTuple

import numpy as np

from mfcli.linalg.weighted import solve_rows
from mfcli.threads import parallel_map

_SPARSE_BELOW = 0.04  # the share of known entries under which sparse products beat BLAS
_BLOCK_ROWS = 1024
_POWER_ITERATIONS = 4
_ENTRIES_AT_ONCE = 2**16


class Entries(NamedTuple):
    """Some entries of a matrix."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    def take(self, chosen: np.ndarray) -> Entries:
        return Entries(*(each[chosen] for each in self))


class BiasedFactors(NamedTuple):
    """P is (m, 1 + rank) and Q is (n, 1 + rank), each with its biases in the first column."""

    P: np.ndarray
    Q: np.ndarray

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> BiasedFactors:
        return cls(np.zeros((shape[0], 1)), np.zeros((shape[1], 1)))

    @property
    def rank(self) -> int:
        return self.P.shape[1] - 1

    def predict_rows(self, rows: slice) -> np.ndarray:
        P, Q = self.P[rows], self.Q
        return P[:, :1] + Q[:, 0] + P[:, 1:] @ Q[:, 1:].T

    def errors(self, entries: Entries) -> np.ndarray:
        """Predictions less the entries' values."""
        errors = -entries.values
        for start in range(0, len(errors), _ENTRIES_AT_ONCE):
            part = slice(start, start + _ENTRIES_AT_ONCE)
            P, Q = self.P[entries.rows[part]], self.Q[entries.columns[part]]
            errors[part] += P[:, 0] + Q[:, 0] + np.einsum("ik,ik->i", P[:, 1:], Q[:, 1:])
        return errors


class Als:
    """The known entries of a matrix, arranged for sweeps."""

    def __init__(self, entries: Entries, shape: tuple[int, ...]) -> None:
        ones = np.ones(len(entries.values))
        weights, values = (_matrix(entries, each, shape) for each in (ones, entries.values))
        self._by_row = _row_blocks(weights, values)
        self._by_column = _row_blocks(weights.T, values.T)
        self._entries, self._shape = entries, shape
        self.noise_gain = sum((len(ones) / side) ** 0.5 for side in shape)
        """The largest singular value of unit noise on the known entries."""

    def grown(self, model: BiasedFactors, rank: int, rng: np.random.Generator) -> BiasedFactors:
        """With further columns, which point along what the model leaves unexplained."""
        errors = _matrix(self._entries, model.errors(self._entries), self._shape)
        added = rng.standard_normal((self._shape[1], rank - model.rank))
        for _ in range(_POWER_ITERATIONS):
            added = np.linalg.qr(errors.T @ (errors @ added)).Q
        Q = np.hstack([model.Q, added * len(added) ** 0.5 / 2])
        return BiasedFactors(np.pad(model.P, ((0, 0), (0, added.shape[1]))), Q)

    def sweep(self, model: BiasedFactors, penalty: float) -> BiasedFactors:
        """Solve for all rows, and then for all columns."""
        P = _solve_side(self._by_row, model.Q, penalty)
        return _balanced(BiasedFactors(P, _solve_side(self._by_column, P, penalty)))


def _matrix(entries: Entries, values: np.ndarray, shape: tuple[int, ...]) -> Any:
    if len(values) < _SPARSE_BELOW * shape[0] * shape[1]:
        from scipy.sparse import csr_array

        return csr_array((values, (entries.rows, entries.columns)), shape)
    matrix = np.zeros(shape)
    matrix[entries.rows, entries.columns] = values
    return matrix


def _row_blocks(weights: Any, values: Any) -> list[tuple[Any, Any]]:
    starts = range(0, weights.shape[0], _BLOCK_ROWS)
    return [(weights[i : i + _BLOCK_ROWS], values[i : i + _BLOCK_ROWS]) for i in starts]


def _solve_side(blocks: list[tuple[Any, Any]], other: np.ndarray, penalty: float) -> np.ndarray:
    basis = other.copy()
    basis[:, 0] = 1

    def solve(block: tuple[Any, Any]) -> np.ndarray:
        weights, values = block
        return solve_rows(weights, values - weights * other[:, 0], basis, penalty)

    return np.vstack(parallel_map(solve, blocks))


def _balanced(model: BiasedFactors) -> BiasedFactors:
    """The same product with the least penalty, which sweeps alone approach very slowly."""
    if not model.rank:
        return model
    (Qp, Rp), (Qq, Rq) = (np.linalg.qr(side[:, 1:]) for side in model)
    U, s, Vt = np.linalg.svd(Rp @ Rq.T)
    P, Q = Qp @ (U * np.sqrt(s)), Qq @ (Vt.T * np.sqrt(s))
    return BiasedFactors(np.hstack([model.P[:, :1], P]), np.hstack([model.Q[:, :1], Q]))
