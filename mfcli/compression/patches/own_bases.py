"""Turning each stock basis toward the image's own.

The lines of the patches that chose a basis make a matrix Y. The rotation that best carries Y to
a sparse copy S of itself comes from the SVD of Yt S (orthogonal Procrustes), and the two are
refined in turn. The plain SVD of Y would only decorrelate it, which mixes vectors of equal energy
at random and costs many bits to store. A rotation is stored as the skew matrix of its Cayley
form, and only if it saves more bits than it takes.
"""

import numpy as np

from mfcli.compression.patches.modes import estimate_bits
from mfcli.compression.patches.tiles import BLOCK, PATCH
from mfcli.compression.patches.transform import MEANS, MODES, Bases, stock_bases

_DETAIL = np.flatnonzero(np.arange(PATCH) % BLOCK)
"""The vectors that turn: all but the two that give the means."""
_PAIRS = np.triu_indices(len(_DETAIL), 1)
_IDENTITY = np.eye(len(_DETAIL), dtype=np.float32)
_ANGLE_SCALE = 64
_BITS_PER_ANGLE = 7
_MOST_ROUNDS = 12
_STEPS_PER_ROUND = 3

ANGLES_SHAPE = (2, MODES, len(_PAIRS[0]))
LARGEST_ANGLE = 256


def fit_angles(coefficients: np.ndarray, modes: np.ndarray, weight: float) -> np.ndarray:
    """The rotation of each basis, from (n, 16, 16) patches in the stock bases, in steps.

    Each patch stands for `weight` patches of the image.
    """
    detail = coefficients.copy()
    detail[MEANS] = 0
    angles = np.zeros(ANGLES_SHAPE, np.int64)
    for direction, mode in np.ndindex(2, MODES):
        chosen = detail[modes[:, direction] == mode]
        lines = (chosen if direction else chosen.mT).reshape(-1, PATCH)
        lines = lines[np.einsum("ij,ij->i", lines, lines) > 2][:, _DETAIL]
        angles[direction, mode] = _fit_rotation(lines, weight)
    return angles


def turned_bases(angles: np.ndarray) -> Bases:
    """The image's own bases, from coefficients to samples."""
    vectors = stock_bases().vectors.copy()
    vectors[..., _DETAIL] = vectors[..., _DETAIL] @ _rotation(angles)
    return stock_bases()._replace(vectors=vectors)


def _fit_rotation(lines: np.ndarray, weight: float) -> np.ndarray:
    best = np.zeros(ANGLES_SHAPE[-1])
    fewest_bits = weight * estimate_bits(lines).sum()
    rotation = _IDENTITY
    for _ in range(_MOST_ROUNDS):
        for _ in range(_STEPS_PER_ROUND):
            rotation = rotation @ _procrustes_step(lines @ rotation)
        angles = _angles(rotation)
        bits = weight * estimate_bits(lines @ _rotation(angles)).sum()
        bits += _BITS_PER_ANGLE * np.count_nonzero(angles)
        if bits >= fewest_bits:
            break
        best, fewest_bits = angles, bits
    return best


def _procrustes_step(Y: np.ndarray) -> np.ndarray:
    # Shrinking small values past zero doubles the stride, and the added identity steadies it.
    S = Y - 2 * Y / (1 + 1.3 * Y * Y)
    U, _, Vt = np.linalg.svd(Y.T @ S + (1 + 0.35 * len(Y)) * _IDENTITY)
    return U @ Vt


def _angles(rotation: np.ndarray) -> np.ndarray:
    skew = (rotation - _IDENTITY) @ np.linalg.pinv(rotation + _IDENTITY)
    scaled = (skew[_PAIRS] * _ANGLE_SCALE).clip(-LARGEST_ANGLE, LARGEST_ANGLE)
    return np.trunc(scaled + 0.3 * np.sign(scaled))


def _rotation(angles: np.ndarray) -> np.ndarray:
    upper = np.zeros((*angles.shape[:-1], *_IDENTITY.shape))
    upper[..., *_PAIRS] = angles / _ANGLE_SCALE
    skew = upper - upper.mT
    return np.linalg.solve(_IDENTITY - skew, _IDENTITY + skew).astype(np.float32)
