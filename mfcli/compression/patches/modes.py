"""Choosing, patch by patch, the bases in which the coefficients cost least."""

import numpy as np

from mfcli.compression.patches.tiles import PATCH
from mfcli.compression.patches.transform import MEANS, MODES, Bases

_MODE_BITS = np.array([[0, 2, 3], [2, 2.5, 3], [3, 3, 3]], np.float32)
"""Roughly what it takes to store each pair of modes."""
_PLAIN_PATCH_BITS = 12


def estimate_bits(coefficients: np.ndarray) -> np.ndarray:
    """The rate and distortion of each coefficient, given in steps, together as bits."""
    bits = np.square(coefficients)
    bits *= 4
    bits += 1
    np.log2(bits, out=bits)
    bits *= 0.5
    return bits


def choose_modes(patches: np.ndarray, analysis: Bases, step: float) -> np.ndarray:
    """(C, rows, columns, 2) modes for the patches. The two chroma planes share theirs."""
    modes = np.zeros((*patches.shape[:3], 2), np.uint8)
    for planes in plane_groups(len(patches)):
        scaled = np.multiply(patches[planes], np.float32(1 / step), order="C")
        best = _best_modes(scaled.reshape(len(scaled), -1, PATCH, PATCH), analysis.vectors)
        modes[planes] = best.reshape(modes.shape[1:])
    return modes


def plane_groups(channels: int) -> list[slice]:
    """The planes that share their modes."""
    return [slice(0, 1), slice(1, 3)][:channels]


def _best_modes(patches: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    columns, rows = vectors
    # Most chroma and sky has too little in it for any other mode to pay for itself.
    busy = np.flatnonzero(_patch_bits(columns[0] @ patches, rows[0]) > _PLAIN_PATCH_BITS)
    candidates = patches[:, busy]
    bits = [
        [_patch_bits(halfway, row_basis) for row_basis in rows]
        for halfway in (column_basis @ candidates for column_basis in columns)
    ]
    best = (bits + _MODE_BITS[..., None]).reshape(MODES**2, len(busy)).argmin(axis=0)
    modes = np.zeros((patches.shape[1], 2), np.uint8)
    modes[busy] = np.stack(np.divmod(best, MODES), axis=-1)
    return modes


def _patch_bits(halfway: np.ndarray, row_basis: np.ndarray) -> np.ndarray:
    """The cost of each of (C, n, 16, 16) patches, whose columns are already transformed."""
    coefficients = (halfway.reshape(-1, PATCH) @ row_basis.T).reshape(halfway.shape)
    coefficients[MEANS] = 0
    return np.einsum("cnij->n", estimate_bits(coefficients))
