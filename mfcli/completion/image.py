"""Filling an image: a smooth guess, refined by low rank over patches, coarse to fine."""

import numpy as np

from mfcli.completion.patches import Schedule, refine
from mfcli.errors import InputError
from mfcli.media.picture import cast
from mfcli.progress import Progress, silent

_LUMA = Schedule(rounds=16, stride=4, first_threshold=80, last_threshold=5)
_CHROMA = Schedule(rounds=8, stride=8, first_threshold=30, last_threshold=3)
_OPPONENT_AXES = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
_NOMINAL_SPAN = 230
_COARSE_WEIGHT = 0.02
_SCALE_SAMPLES = 50_000
_FARTHEST = 1e6  # from the usual values, so that a fourth power stays within float32


def fill_image(
    pixels: np.ndarray, holes: np.ndarray, progress: Progress = silent, is_chroma: bool = False
) -> np.ndarray:
    """A copy of (H, W, 1 or 3) `pixels` with its (H, W) `holes`, and any NaN, filled in.

    A plane that `is_chroma` has little detail, and gets less work.
    """
    missing = holes[..., None] | np.isnan(pixels) if pixels.dtype.kind == "f" else holes[..., None]
    filled = pixels.copy()
    if not missing.any():
        return filled
    unusable = holes | ~np.isfinite(pixels).all(axis=2) if pixels.dtype.kind == "f" else holes
    if unusable.all():
        raise InputError("every pixel is missing, so there is nothing to fill them from")
    low, unit = _levels(pixels, unusable)
    axes = _OPPONENT_AXES if pixels.shape[2] == 3 else np.full((1, 1), 3**0.5)
    channels = [_normalised(pixels[..., c], unusable, low, unit) for c in range(len(axes))]
    planes = np.tensordot(axes.astype(np.float32), channels, axes=1)
    del channels
    for index, plane in enumerate(planes):
        progress("filling", index, len(planes))
        _complete(plane, unusable, _CHROMA if index or is_chroma else _LUMA, is_finest=True)
    work_type = np.result_type(pixels.dtype, np.float32)
    missing = np.broadcast_to(missing, pixels.shape)
    for c, mix in enumerate(np.linalg.inv(axes).astype(np.float32)):
        values = np.tensordot(mix, planes, axes=1).astype(work_type, copy=False) * unit + low
        np.copyto(filled[..., c], cast(values, pixels.dtype), where=missing[..., c])
    return filled


def _levels(pixels: np.ndarray, holes: np.ndarray) -> tuple[float, float]:
    """The offset and unit that give the known values a nominal span, whatever their type."""
    step = max(1, np.count_nonzero(~holes) // _SCALE_SAMPLES)
    sample = pixels.reshape(holes.size, -1)[np.flatnonzero(~holes)[::step]]
    ordered = np.sort(sample, axis=None).astype(np.float64)
    low, high = ordered[len(ordered) // 200], ordered[-1 - len(ordered) // 200]
    return float(low), float(high - low or ordered[-1] - ordered[0] or 1) / _NOMINAL_SPAN


def _normalised(channel: np.ndarray, holes: np.ndarray, low: float, unit: float) -> np.ndarray:
    values = np.where(holes, low, channel.astype(np.result_type(channel.dtype, np.float32)))
    return ((values - low) / unit).clip(-_FARTHEST, _FARTHEST).astype(np.float32, copy=False)


def _complete(plane: np.ndarray, holes: np.ndarray, schedule: Schedule, is_finest: bool) -> None:
    """Fill, in place, a plane that is 0 in its holes."""
    known = (~holes).astype(np.float32)
    total, weight = _blur(plane), _blur(known)
    deep = weight == 0
    if deep.any():
        # What has no known neighbour comes from the picture at half the size.
        counts = _halve(known)
        coarse = _halve(plane) / np.maximum(counts, 1)
        _complete(coarse, counts == 0, schedule, is_finest=False)
        doubled = coarse.repeat(2, axis=0).repeat(2, axis=1)[: len(plane), : plane.shape[1]]
        total += _blur(doubled) * _COARSE_WEIGHT
        weight += _COARSE_WEIGHT
    plane += total / weight * holes
    wanted = holes if is_finest else deep
    if wanted.any():
        refine(plane, holes, wanted, schedule)


def _blur(plane: np.ndarray) -> np.ndarray:
    """A 3x3 blur with the weights 1 2 1."""
    padded = np.pad(plane, 1, "edge")
    rows = padded[1:] + padded[:-1]
    rows = rows[1:] + rows[:-1]
    both = rows[:, 1:] + rows[:, :-1]
    return (both[:, 1:] + both[:, :-1]) / 16


def _halve(plane: np.ndarray) -> np.ndarray:
    """Sums of 2x2 pixels."""
    even = np.pad(plane, [(0, length % 2) for length in plane.shape])
    rows = even[::2] + even[1::2]
    return rows[:, ::2] + rows[:, 1::2]
