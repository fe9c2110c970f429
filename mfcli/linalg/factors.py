"""A matrix held as its singular value decomposition."""

from typing import NamedTuple

import numpy as np


class Factors(NamedTuple):
    """U (m, k), s (k,) in falling order and Vt (k, n), standing for U diag(s) Vt."""

    U: np.ndarray
    s: np.ndarray
    Vt: np.ndarray

    @property
    def rank(self) -> int:
        return len(self.s)

    def product(self) -> np.ndarray:
        return (self.U * self.s) @ self.Vt

    def truncated(self, rank: int) -> Factors:
        return Factors(self.U[:, :rank], self.s[:rank], self.Vt[:rank])

    def transposed(self) -> Factors:
        return Factors(self.Vt.T, self.s, self.U.T)

    def with_fixed_signs(self) -> Factors:
        signs = column_signs(self.U)
        return Factors(self.U * signs, self.s, self.Vt * signs[:, None])


def column_signs(matrix: np.ndarray) -> np.ndarray:
    """Those that make each column's largest entry positive, since LAPACK's signs are its own."""
    largest = matrix[np.abs(matrix).argmax(axis=0), np.arange(matrix.shape[1])]
    return np.where(largest < 0, -1, 1).astype(matrix.dtype)
