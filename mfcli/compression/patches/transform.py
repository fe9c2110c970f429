"""Planes to coefficients in separable patch bases, and back.

A lapped filter first works across the borders between patches, so that no grid shows. Each patch
then takes one of three bases for its columns and one for its rows: its *modes*. Vectors span 16
samples in mode 0, about 8 in mode 1 and about 4 in mode 2. Whatever the modes, the coefficients
are dealt into four blocks of 64 that run from the block's mean to its finest detail.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from mfcli.compression.patches.tiles import BLOCK, PATCH
from mfcli.compression.tables import load_table

MODES = 3
FRACTION_BITS = 14
"""Of the integer matrices."""
MEANS = np.s_[..., ::BLOCK, ::BLOCK]
"""The four coefficients of a patch that become its blocks' means."""

_ZIGZAG = sorted(np.ndindex(BLOCK, BLOCK), key=lambda place: (sum(place), max(place), place))
_BLOCK_ORDER = np.array(
    [
        (top + row) * PATCH + left + column
        for top in (0, BLOCK)
        for left in (0, BLOCK)
        for row, column in _ZIGZAG
    ]
)
_PATCH_ORDER = np.argsort(_BLOCK_ORDER)


class Bases(NamedTuple):
    """The matrices of one direction of the transform. Integer ones give exact results."""

    lap: np.ndarray
    """(8, 8), for the four samples on either side of a border."""
    vectors: np.ndarray
    """(2, MODES, 16, 16): for a patch's columns, then for its rows."""
    means: np.ndarray
    """(MODES, 2, 2), between a line's two coarsest coefficients and its two means."""

    def inverse(self) -> Bases:
        return Bases(*(np.linalg.inv(matrices) for matrices in self))


@cache
def integer_bases() -> Bases:
    """The stock bases, from coefficients to samples."""
    table = {name: matrices.astype(np.int64) for name, matrices in load_table("bases").items()}
    return Bases(table["lap"], np.stack([table["vectors"]] * 2), table["means"])


@cache
def stock_bases() -> Bases:
    """`integer_bases` in float32."""
    return Bases(*((part / 2**FRACTION_BITS).astype(np.float32) for part in integer_bases()))


def split_into_patches(planes: np.ndarray, analysis: Bases) -> np.ndarray:
    """(C, H, W) planes, padded and lapped, as (C, rows, columns, 16, 16)."""
    channels, height, width = planes.shape
    padded = np.pad(planes, ((0, 0), (0, -height % PATCH), (0, -width % PATCH)), "edge")
    _lap(padded, analysis.lap)
    return padded.reshape(channels, -1, PATCH, padded.shape[2] // PATCH, PATCH).swapaxes(2, 3)


def change_basis(patches: np.ndarray, matrices: np.ndarray, modes: np.ndarray) -> np.ndarray:
    """L X Rt for each patch X, where its two `modes` pick L and R from a pair of stacks."""
    left = matrices[0].take(modes[..., 0], axis=0)
    right = matrices[1].mT.take(modes[..., 1], axis=0)
    return _product(_product(left, patches), right)


def analyse(patches: np.ndarray, modes: np.ndarray, analysis: Bases) -> np.ndarray:
    """Patches as (C, 2 rows, 2 columns, 64) blocks of coefficients."""
    coefficients = change_basis(patches, analysis.vectors, modes)
    coefficients[MEANS] = change_basis(coefficients[MEANS], np.stack([analysis.means] * 2), modes)
    channels, rows, columns = modes.shape[:3]
    blocks = coefficients.reshape(channels, rows, columns, -1).take(_BLOCK_ORDER, axis=-1)
    blocks = blocks.reshape(channels, rows, columns, 2, -1).swapaxes(2, 3)
    return blocks.reshape(channels, 2 * rows, 2 * columns, -1)


def as_patch(blocks: np.ndarray) -> np.ndarray:
    """(..., 64) values, as the (..., 16, 16) patch whose four blocks each hold them."""
    return blocks.take(_PATCH_ORDER % 64, axis=-1).reshape(*blocks.shape[:-1], PATCH, PATCH)


def synthesise(blocks: np.ndarray, modes: np.ndarray, synthesis: Bases) -> np.ndarray:
    """The padded planes that `split_into_patches` and `analyse` made `blocks` from."""
    channels, rows, columns = modes.shape[:3]
    blocks = blocks.reshape(channels, rows, 2, columns, -1).swapaxes(2, 3)
    coefficients = blocks.reshape(channels, rows, columns, -1).take(_PATCH_ORDER, axis=-1)
    coefficients = coefficients.reshape(channels, rows, columns, PATCH, PATCH)
    coefficients[MEANS] = change_basis(coefficients[MEANS], np.stack([synthesis.means] * 2), modes)
    patches = change_basis(coefficients, synthesis.vectors, modes)
    planes = patches.swapaxes(2, 3).reshape(channels, rows * PATCH, columns * PATCH)
    _lap(planes, synthesis.lap)
    return planes


def _lap(planes: np.ndarray, matrix: np.ndarray) -> None:
    """Filter across every inner border of the patches, in place."""
    channels, height, width = planes.shape
    inner = slice(PATCH - 4, -4)
    stacked = planes[:, inner].reshape(channels, height // PATCH - 1, PATCH, width)[:, :, :8]
    stacked[...] = _product(matrix, stacked)
    abreast = planes[:, :, inner].reshape(channels, height, width // PATCH - 1, PATCH)[..., :8]
    abreast[...] = _product(abreast, matrix.T.copy())


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    product = left @ right
    if product.dtype.kind == "f":
        return product
    return (product + (1 << FRACTION_BITS - 1)) >> FRACTION_BITS
