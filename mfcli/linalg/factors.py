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

    def truncated(self, rank: int) -> "Factors":
        return Factors(self.U[:, :rank], self.s[:rank], self.Vt[:rank])

    def transposed(self) -> "Factors":
        return Factors(self.Vt.T, self.s, self.U.T)

    def with_fixed_signs(self) -> "Factors":
        """Make the largest entry of each column of U positive, since LAPACK's signs are its own."""
        largest = self.U[np.abs(self.U).argmax(axis=0), np.arange(self.rank)]
        signs = np.where(largest < 0, -1, 1).astype(self.U.dtype)
        return Factors(self.U * signs, self.s, self.Vt * signs[:, None])
