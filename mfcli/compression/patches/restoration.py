"""A small fitted filter that takes ringing and noise out of decoded planes.

It works on cells of 2x2 pixels. A bank of filters splits the planes into bands of detail; a few
layers judge from the bands' sizes how much of each is quantisation noise; and a second bank turns
that share back into pixels. All is in steps, so one filter serves every quality and depth.
"""

from functools import cache

import numpy as np

from mfcli.compression.patches.tiles import BLOCK, PATCH
from mfcli.compression.tables import load_table

REACH = 8
"""Pixels that the filter needs on every side."""
HINTS = 6

_CELLS_PER_BLOCK = BLOCK // 2


def make_hints(values: np.ndarray, modes: np.ndarray) -> np.ndarray:
    """(HINTS, H/2, W/2): how each cell was coded, and where it lies in its block."""
    counts = np.log2(1 + np.count_nonzero(values[:2], axis=-1), dtype=np.float32) / 4
    rows, columns = (side * _CELLS_PER_BLOCK for side in counts.shape[1:])
    hints = np.zeros((HINTS, rows, columns), np.float32)
    hints[: len(counts)] = _enlarge(counts, _CELLS_PER_BLOCK)
    hints[2:4] = _enlarge(modes[0].transpose(2, 0, 1) / np.float32(2), PATCH // 2)
    edges = np.array([1, 0, 0, -0.5, 0.5, 0, 0, -1], np.float32)
    hints[4] = np.resize(edges, rows)[:, None]
    hints[5] = np.resize(edges, columns)
    return hints


def estimate_error(planes: np.ndarray, hints: np.ndarray) -> np.ndarray:
    """What to add to (C, H, W) planes, less a border of `REACH`."""
    channels, height, width = planes.shape
    rows, columns = height // 2, width // 2
    cells = np.zeros((3, 2, 2, rows, columns), np.float32)
    cells[:channels] = planes.reshape(channels, rows, 2, columns, 2).transpose(0, 2, 4, 1, 3)
    error = _run_layers(cells.reshape(12, -1), hints.reshape(HINTS, -1), columns)
    rows, kept_columns = rows - REACH, columns - REACH
    error = np.pad(error[: 4 * channels], ((0, 0), (0, REACH))).reshape(-1, 2, 2, rows, columns)
    result = np.empty((channels, 2 * rows, 2 * kept_columns), np.float32)
    for y, x in np.ndindex(2, 2):
        result[:, y::2, x::2] = error[:, y, x, :, :kept_columns]
    return result


def _run_layers(cells: np.ndarray, hints: np.ndarray, columns: int) -> np.ndarray:
    """Each array is (channels, cells in reading order), and loses a border to each 3x3 layer."""
    layers = _layers()
    border = columns + 1
    bands = _convolve(layers["split"], cells, columns).clip(-1, 1)
    ones = np.ones((1, bands.shape[1]), np.float32)
    state = layers["judge"] @ np.vstack([np.abs(bands), hints[:, border:-border], ones])
    np.maximum(state, 0, out=state)
    for name in ("spread0", "spread1"):
        change = _convolve(layers[name], state, columns)
        change += layers[f"{name}.biases"][:, None]
        np.maximum(change, 0, out=change)
        change += state[:, border:-border]
        state = change
    state = np.vstack([state, ones[:, : state.shape[1]]])
    noise = layers["gate0"] @ state
    noise *= bands[:, 2 * border : -2 * border]
    noise = layers["mix"] @ noise
    noise *= layers["gate1"] @ state
    return _convolve(layers["merge"], noise, columns)


def _convolve(kernel: np.ndarray, values: np.ndarray, columns: int) -> np.ndarray:
    """A 3x3 layer as one product: it gathers along rows before, and adds up down columns after."""
    abreast = np.vstack([values[:, :-2], values[:, 1:-1], values[:, 2:]])
    above, level, below = (kernel @ abreast).reshape(3, -1, abreast.shape[1])
    result = above[:, : -2 * columns] + level[:, columns:-columns]
    result += below[:, 2 * columns :]
    return result


def _enlarge(planes: np.ndarray, factor: int) -> np.ndarray:
    return planes.repeat(factor, axis=2).repeat(factor, axis=1)


@cache
def _layers() -> dict[str, np.ndarray]:
    """The table, with (out, in, 3, 3) kernels as (3 * out, 3 * in) matrices."""
    return {
        name: array.transpose(2, 0, 3, 1).reshape(3 * len(array), -1) if array.ndim == 4 else array
        for name, array in load_table("restoration").items()
    }
