"""Choosing, patch by patch, the bases in which the coefficients cost least."""

import numpy as np

from mfcli.compression.patches.logarithms import summed_log2
from mfcli.compression.patches.steps import Steps
from mfcli.compression.patches.tiles import PATCH
from mfcli.compression.patches.transform import MEANS, MODES, Bases
from mfcli.threads import parallel_map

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


def choose_modes(
    patches: np.ndarray, analysis: Bases, step: float, steps: Steps | None = None
) -> np.ndarray:
    """(C, rows, columns, 2) modes for the patches. The two chroma planes share theirs."""
    modes = np.zeros((*patches.shape[:3], 2), np.uint8)
    by_patch: np.ndarray | np.float32 = np.float32(1 / step)
    by_frequency = np.ones((len(patches), 1, PATCH, PATCH), np.float32)
    if steps:
        by_patch = by_patch / steps.rise()[..., None, None]
        by_frequency /= steps.as_patch()[:, None]
    by_frequency[MEANS] = 0
    scaled = np.multiply(patches, by_patch, order="C").reshape(len(patches), -1, PATCH, PATCH)

    def choose(planes: slice) -> None:
        best = _best_modes(scaled[planes], analysis.vectors, by_frequency[planes])
        modes[planes] = best.reshape(modes.shape[1:])

    parallel_map(choose, plane_groups(len(patches)))
    return modes


def plane_groups(channels: int) -> list[slice]:
    """The planes that share their modes."""
    return [slice(0, 1), slice(1, 3)][:channels]


def _best_modes(patches: np.ndarray, vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    columns, rows = vectors
    # Most chroma and sky has too little in it for any other mode to pay for itself.
    plain = _patch_bits(columns[0] @ patches, rows[0], weights)
    busy = np.flatnonzero(plain > _PLAIN_PATCH_BITS)
    candidates, bits = patches[:, busy], np.empty((MODES, MODES, len(busy)), np.float32)
    for v, column_basis in enumerate(columns):
        halfway = column_basis @ candidates
        for u, row_basis in enumerate(rows):
            bits[v, u] = _patch_bits(halfway, row_basis, weights) if v or u else plain[busy]
    best = (bits + _MODE_BITS[..., None]).reshape(MODES**2, len(busy)).argmin(axis=0)
    modes = np.zeros((patches.shape[1], 2), np.uint8)
    modes[busy] = np.stack(np.divmod(best, MODES), axis=-1)
    return modes


def _patch_bits(halfway: np.ndarray, row_basis: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`estimate_bits` of each of (C, n, 16, 16) patches, whose columns are already transformed."""
    coefficients = (halfway.reshape(-1, PATCH) @ row_basis.T.copy()).reshape(halfway.shape)
    coefficients *= weights
    terms = np.square(coefficients, out=coefficients).reshape(-1, PATCH**2)
    terms += np.float32(0.25)
    return (summed_log2(terms).reshape(halfway.shape[:2]) / 2 + PATCH**2).sum(axis=0)
