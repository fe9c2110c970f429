"""How coarse a step the eye allows: by colour, by frequency, and by how busy a patch is.

scripts/codec_tables/fit_weights.py fits the numbers, in the table `perception`.
"""

import numpy as np

from mfcli.compression.patches.modes import plane_groups
from mfcli.compression.patches.steps import CODES_PER_OFFSET, LARGEST_CODE, PLAIN_CODE, Steps
from mfcli.compression.patches.tiles import BLOCK, PATCH
from mfcli.compression.tables import load_table

MOST_OFFSET = 6
"""Quarter octaves. However busy a patch is, its steps stay within three times the finest."""

_CELL = 4
_CELL_MEANS = np.kron(np.eye(PATCH // _CELL), np.full(_CELL, 1 / _CELL)).astype(np.float32)
_STAGE_OCTAVES = np.log2([1, 2, 3, 4, 5, 6, 7, 8, 9.3, 11.5])
"""Each stage's frequency, above that of the first."""


def choose_steps(patches: np.ndarray, level: int) -> Steps:
    """For (C, rows, columns, 16, 16) patches of a level, in peaks."""
    table, channels = load_table("perception"), len(patches)
    start, slope = table["bands"][level, :channels].T[..., None]
    bands = np.rint(PLAIN_CODE + 8 * (start + slope * _STAGE_OCTAVES)).clip(0, LARGEST_CODE)
    offsets = np.zeros(patches.shape[:3], np.intp)
    if level < len(table["masking"]):
        means, fine, coarse = contrasts(patches, BLOCK**-level)
        for planes, numbers in zip(plane_groups(channels), table["masking"][level], strict=False):
            fine_gain, fine_knee, coarse_gain, coarse_knee, light_gain = numbers.tolist()
            # Error shows most in a patch's plainest part, so that is what the mean leans toward.
            showing = 1 / (1 + fine[planes].sum(axis=0) * np.float32(4**-fine_knee))
            octaves = -fine_gain * np.log2(showing.mean(axis=-1))
            octaves += coarse_gain * np.log2(1 + coarse[planes].sum(axis=0) * 4**-coarse_knee)
            octaves += light_gain * (means[0] * 0.5 + 0.5).clip(0, 1)
            offsets[planes] = np.rint(octaves * (8 / CODES_PER_OFFSET)).clip(0, MOST_OFFSET)
    return Steps(bands.astype(np.intp), offsets)


def contrasts(patches: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each patch's mean, the variance within each of its 16 cells, and that between them."""
    means = cell_means(patches) * np.float32(scale)
    squares = np.square(means)
    within = np.maximum(cell_means(np.square(patches)) * np.float32(scale**2) - squares, 0)
    mean = means.mean(axis=-1)
    return mean, within, np.maximum(squares.mean(axis=-1) - mean**2, 0)


def cell_means(patches: np.ndarray) -> np.ndarray:
    """(..., 16) from (..., 16, 16)."""
    rows = (_CELL_MEANS @ patches).reshape(-1, PATCH)
    return (rows @ _CELL_MEANS.T).reshape(*patches.shape[:-2], -1)
