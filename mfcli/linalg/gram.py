"""Singular values and vectors from a Gram matrix X X^T, which can be added up block by block.

Squaring halves the digits: values below sqrt(eps) of the largest are rounding noise. Callers
therefore take the mean out of X before they multiply.
"""

import numpy as np


def singular_values(gram: np.ndarray) -> np.ndarray:
    """The singular values of X, in falling order."""
    return np.sqrt(np.maximum(np.linalg.eigvalsh(gram)[::-1], 0))


def singular_pairs(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The singular values of X, in falling order, and its left singular vectors as columns."""
    squares, vectors = np.linalg.eigh(gram)
    return np.sqrt(np.maximum(squares[::-1], 0)), vectors[:, ::-1]
