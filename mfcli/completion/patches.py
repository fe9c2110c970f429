"""Filling one plane by making its overlapping patches low in rank.

Each round expands every 16x16 patch in a separable basis, the singular vectors of the patches'
rows and of their columns, and takes the weak terms away from the missing pixels. The threshold
falls from round to round, so that edges close first and texture follows (Guleryuz, 2006).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mfcli.linalg.gram import singular_pairs
from mfcli.threads import parallel_map

_PATCH = 16
_WINDOW = np.sin(np.pi * (np.arange(_PATCH) + 0.5) / _PATCH)
_RELAXATION = 1.6
_MOMENTUM = 0.45
_TILE_SIDES = (16, 32, 64, 128, 256)  # small for dead pixels, large for dense holes
_BATCH_PIXELS = 90_000  # stays in a core's own cache
_LIFT = 1000  # puts every patch's mean far above the threshold


_Tiling = tuple[tuple[int, int], np.ndarray]


class Schedule(NamedTuple):
    """How hard to work. Thresholds are for a plane whose values span about 255."""

    rounds: int
    stride: int
    first_threshold: float
    last_threshold: float


def refine(plane: np.ndarray, holes: np.ndarray, wanted: np.ndarray, schedule: Schedule) -> None:
    """Improve, in place, the guesses that a float32 `plane` has in its `holes`.

    Only tiles with a `wanted` pixel are visited. Each has a margin of one patch, and is on its own.
    """
    (height, width), corners = min(_tilings(wanted), key=_area)
    margins = [(_PATCH, _PATCH + -len(plane) % height), (_PATCH, _PATCH + -plane.shape[1] % width)]
    outer = height + 2 * _PATCH, width + 2 * _PATCH
    plane_tiles, hole_tiles = (
        sliding_window_view(np.pad(each, margins, "symmetric"), outer) for each in (plane, holes)
    )

    def refine_batch(batch: np.ndarray) -> None:
        # Tiles stacked in a column are one picture: only their margins see the joins.
        stack, its_holes = (
            each[*batch.T].reshape(-1, outer[1]) for each in (plane_tiles, hole_tiles)
        )
        tiles = _iterate(stack, its_holes, schedule).reshape(-1, *outer)[:, _PATCH:, _PATCH:]
        for (top, left), tile in zip(batch, tiles, strict=True):
            place = np.s_[top : top + height, left : left + width]
            rows, columns = plane[place].shape
            np.copyto(plane[place], tile[:rows, :columns], where=holes[place])

    count = max(1, _BATCH_PIXELS // (outer[0] * outer[1]))
    parallel_map(refine_batch, (corners[i : i + count] for i in range(0, len(corners), count)))


def _tilings(wanted: np.ndarray) -> Iterator[_Tiling]:
    """For each size of tile, the top left corners of those that hold a wanted pixel."""
    for height in _TILE_SIDES:
        rows = np.array(
            [wanted[top : top + height].any(axis=0) for top in range(0, len(wanted), height)]
        )
        for width in _TILE_SIDES:
            used = np.logical_or.reduceat(rows, np.arange(0, wanted.shape[1], width), axis=1)
            yield (height, width), np.argwhere(used) * (height, width)


def _area(tiling: _Tiling) -> int:
    (height, width), corners = tiling
    return len(corners) * (height + 2 * _PATCH) * (width + 2 * _PATCH)


def _iterate(plane: np.ndarray, holes: np.ndarray, schedule: Schedule) -> np.ndarray:
    plane = plane + _LIFT
    bases = _fit_basis(plane.T), _fit_basis(plane)
    gain = holes * np.float32(_RELAXATION)
    step = np.zeros_like(plane)
    thresholds = np.geomspace(schedule.first_threshold, schedule.last_threshold, schedule.rounds)
    for round_, threshold in enumerate(thresholds):
        # The grid of patches shifts each round, so that it leaves no pattern.
        shift = round_ % schedule.stride, (round_ + round_ // schedule.stride) % schedule.stride
        weak = _weak_part(plane, bases, threshold, schedule.stride, shift)
        weak *= gain
        step *= _MOMENTUM
        step += weak
        plane -= step
    return plane - _LIFT


def _fit_basis(plane: np.ndarray) -> np.ndarray:
    """The singular vectors, as rows, of runs of pixels along the rows; the first is constant."""
    runs = sliding_window_view(plane[::3, _PATCH:-_PATCH], _PATCH, axis=1)[:, ::7]
    runs = (runs - runs[..., :1]).reshape(-1, _PATCH).astype(np.float64)
    centring = np.eye(_PATCH) - 1 / _PATCH
    gram = centring @ (runs.T @ runs) @ centring
    gram += gram[::-1, ::-1]  # a run's mirror image is as likely as the run
    gram += np.trace(gram) + 1
    return singular_pairs(gram)[1].T


def _weak_part(
    plane: np.ndarray,
    bases: tuple[np.ndarray, np.ndarray],
    threshold: float,
    stride: int,
    shift: tuple[int, int],
) -> np.ndarray:
    """What the terms under `threshold` add to each pixel, blended over the patches that hold it."""
    down, across = bases
    blend = _WINDOW / np.tile(_WINDOW.reshape(-1, stride).sum(axis=0), _PATCH // stride)
    analyse_down, analyse_across, rebuild_down, rebuild_across = (
        np.ascontiguousarray(each, np.float32)
        for each in (down / threshold, across.T, (down * blend).T * threshold, across * blend)
    )
    height, width = plane.shape
    weak = np.zeros_like(plane)
    for rows in _grids(height, stride, shift[0]):
        # Flattened, every run of 16 values is a row of a patch, and one product serves them all.
        terms = (analyse_down @ plane[rows].reshape(-1, _PATCH, width)).ravel()
        total = np.zeros_like(terms)
        for columns in _grids(terms.size, stride, shift[1]):
            c = terms[columns].reshape(-1, _PATCH) @ analyse_across
            total[columns] += (_soft_cut(c) @ rebuild_across).ravel()
        weak[rows] += (rebuild_down @ total.reshape(-1, _PATCH, width)).reshape(-1, width)
    return weak


def _grids(length: int, stride: int, shift: int) -> list[slice]:
    """Runs of whole patches, one for each offset at which patches start."""
    starts = range(shift, _PATCH, stride)
    return [slice(start, start + (length - start) // _PATCH * _PATCH) for start in starts]


def _soft_cut(c: np.ndarray) -> np.ndarray:
    """c / (1 + c^4), in place: terms under 1 stay and larger ones vanish."""
    divisor = np.square(c)
    np.square(divisor, out=divisor)
    divisor += 1
    c /= divisor
    return c
