"""Finding where the low-rank part has left out more than noise, however small or brief."""

from functools import lru_cache

import numpy as np

from mfcli.compression.stacks.blocks import CELL
from mfcli.compression.stacks.neighbourhoods import cell_sums

SIGNIFICANT = 5.5
"""Deviations, which normal noise passes once in 26 million tries."""

_WORTH_A_LOOK = 3.2
_ADJOINING = 2.5
_ENDS = [0, 1, -2, -1]
_FLASH = 1.5
_RARE = 0.02
"""Of the frames. What flashes more often is motion, which needs no help."""
_NEIGHBOURHOODS = ((1, 1), (1, 3), (3, 1), (9, 1), (3, 3))
"""Frames and side of the boxes that are tried around a pixel."""
_CELL_SIDES = (1, 2, 4)
_CELL_FRAMES = (1, 3, 9)


def find_events(residual: np.ndarray, by_cell: np.ndarray) -> np.ndarray:
    """(frames, cell rows, cell columns): where a residual, in deviations, stands out.

    `by_cell` has each cell's sum before the model was subtracted.
    """
    frames, height, width = residual.shape
    grid = -(-height // CELL), -(-width // CELL)
    scores = residual.reshape(frames, -1) @ cell_sums(height, width)
    found = (_wide_events(scores, grid) | _dimmed_events(by_cell - scores)).reshape(frames, *grid)
    _add_small_events(residual, found)
    if found.any():
        # An event fades out, or lies across the border of a cell.
        beside = found.reshape(frames, -1).astype(np.float32) @ _adjacency(*grid) > 0
        found |= (beside & (np.abs(scores) > _ADJOINING)).reshape(found.shape)
    return found


def _dimmed_events(model: np.ndarray) -> np.ndarray:
    """Cells in which the low-rank part flashes. Denoising takes a share of so brief an event."""
    if len(model) < len(_ENDS):
        return np.zeros(model.shape, bool)
    mirrored = np.pad(model, ((2, 2), (0, 0)), "reflect")
    before, after = model - mirrored[:-4], model - mirrored[4:]
    # It has to stand out on both sides. The onset of something slower does not.
    found = np.abs(before + after) - 3.5 * np.abs(before - after) > 2 * _FLASH
    found[_ENDS] &= np.abs(before[_ENDS]) > SIGNIFICANT  # these have only one side
    return found & (np.count_nonzero(found, axis=0) <= 2 + _RARE * len(model))


def _wide_events(scores: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """Cells in a box whose sum stands out. What small boxes explain, large ones do not see."""
    found = np.zeros(scores.shape, bool)
    for length in _CELL_FRAMES:
        for side in _CELL_SIDES:
            count, boxes = len(scores) - length + 1, _boxes(*grid, side)
            if count < 1:
                return found
            totals = _running_sums(scores @ boxes, length)
            if max(totals.max(), -totals.min()) > SIGNIFICANT * length**0.5:
                covered = (np.abs(totals) > SIGNIFICANT * length**0.5) @ boxes.T > 0
                for delay in range(length):
                    found[delay : delay + count] |= covered
                scores = np.where(found, 0, scores)
    return found


def _running_sums(values: np.ndarray, length: int) -> np.ndarray:
    """Over `length` rows, which is a power of three."""
    stride = 1
    while stride < length:
        values = values[: -2 * stride] + values[stride:-stride] + values[2 * stride :]
        stride *= 3
    return values


def _add_small_events(residual: np.ndarray, found: np.ndarray) -> None:
    """Try a few boxes around each pixel that is unusual by itself."""
    places = np.flatnonzero(np.abs(residual) > _WORTH_A_LOOK)
    centres = np.array(np.unravel_index(places, residual.shape))
    is_new = ~found[centres[0], centres[1] // CELL, centres[2] // CELL]
    places, centres = places[is_new], centres[:, is_new]
    limits = np.array(residual.shape)[:, None]
    for length, side in _NEIGHBOURHOODS:
        box = np.array([[length], [side], [side]])
        if (box > limits).any():
            continue
        offsets = np.ravel_multi_index(
            tuple(np.indices((length, side, side))), residual.shape
        ).ravel()
        corners = np.ravel_multi_index(
            tuple((centres - box // 2).clip(0, limits - box)), residual.shape
        )
        members = corners + offsets[:, None]
        stands_out = np.abs(residual.take(members).sum(axis=0)) > SIGNIFICANT * len(offsets) ** 0.5
        if stands_out.any():
            frame, row, column = np.unravel_index(members[:, stands_out], residual.shape)
            found[frame, row // CELL, column // CELL] = True


@lru_cache(maxsize=16)
def _boxes(rows: int, columns: int, side: int) -> np.ndarray:
    """(cells, boxes): every square of cells, as weights that keep the noise at 1."""

    def windows(length: int) -> np.ndarray:
        reach = min(side, length)
        offsets = np.subtract.outer(np.arange(length), np.arange(length - reach + 1))
        return ((offsets >= 0) & (offsets < reach)) / np.sqrt(reach)

    return np.kron(windows(rows), windows(columns)).astype(np.float32)


@lru_cache(maxsize=4)
def _adjacency(rows: int, columns: int) -> np.ndarray:
    boxes = _boxes(rows, columns, 2)
    return boxes @ boxes.T
