"""One plane of a chunk of frames: its verbatim values, and the rest by the method that suits it."""

import math
from typing import NamedTuple

import numpy as np

from mfcli.compression import outliers
from mfcli.compression.bounded.tiles import TILE, decode_tiles, encode_tiles, read_tiles
from mfcli.compression.container import DamagedError, Fields
from mfcli.compression.content import harmless_error, is_labels, quiet_noise
from mfcli.compression.quality import Levels, largest_error, squared_error
from mfcli.compression.samples import bit_patterns
from mfcli.compression.stacks.low_rank import (
    LEAST_FRAMES,
    Aim,
    decode_low_rank,
    encode_low_rank,
    scale_for,
)
from mfcli.compression.stacks.tally import Tally
from mfcli.compression.verbatim import Verbatim
from mfcli.media.limits import check_magnitude
from mfcli.media.picture import cast

_BOUNDED, _LOW_RANK = range(2)
_FRAMES_LOOKED_AT = 5
_FEW_LEVELS = 8
"""Counts of photons have hardly more."""
_COMPACT_BITS = 0.5
"""For each value. Prediction seldom gets below this, so then it is not tried."""

Coded = tuple[bytes, Tally]


class StackPlane(NamedTuple):
    """(frames, height, width) values, in which those set aside are replaced."""

    values: np.ndarray
    extremes: np.ndarray
    verbatim: bytes
    verbatim_count: int

    @classmethod
    def of(cls, values: np.ndarray, is_exact_source: bool) -> StackPlane:
        """This changes `values`. A lossy source has neither stuck pixels nor no-data values."""
        lows, highs = np.fmin.reduce(values), np.fmax.reduce(values)
        steady = passing = None
        if is_exact_source and values.dtype != np.uint8:
            steady = _steady_pixels(values, lows, highs)
            passing = _passing_outliers(values, steady, np.r_[lows[~steady], highs[~steady]])
        parts = Verbatim.of(values[0], steady), Verbatim.of(values, passing)
        count = 0
        if any(part.places for part in parts):
            count = _replace(values, steady, passing)
            lows = highs = values
        extremes = np.array([lows.min(), highs.max()])
        check_magnitude(*extremes)
        return cls(values, extremes, b"".join(part.pack() for part in parts), count)

    def within_noise(self, least_noise: float) -> Coded:
        """Leave out the noise, where it can be told apart. `least_noise` is a lossy codec's."""
        values = self.values
        few = _some_frames(values)
        if not least_noise and (
            all(is_labels(frame[..., None], _FEW_LEVELS) for frame in few)
            or (values.dtype.kind != "f" and quiet_noise(few, share=0.5) < 1)
        ):
            return self.bounded(0)
        if len(values) < LEAST_FRAMES:
            return self.bounded(harmless_error(few))
        coded = self._smaller(Aim(least_noise), harmless_error(few))
        # Where there is nothing else, as in dark frames, the noise is what was measured.
        return self.bounded(harmless_error(few)) if self._is_all_noise(coded[1]) else coded

    def within(self, error: float, least_noise: float) -> Coded:
        if len(self.values) < LEAST_FRAMES:
            return self.bounded(error)
        return self._smaller(Aim(max(least_noise, error / 4), max_error=error), error)

    def as_if_noise(self, noise: float) -> Coded:
        """Leave out what noise of this deviation would hide."""
        return self._low_rank(Aim(noise, is_noise_given=True)) or self.bounded(noise)

    def bounded(self, error: float) -> Coded:
        values, peak = self.values, Levels.of(self.extremes).peak
        decoded = np.empty_like(values)
        data = encode_tiles(values, error, decoded)
        tally = Tally(values.size, stored=values.size, verbatim=self.verbatim_count)
        if error:
            pair = [each.reshape(-1, values.shape[2]) for each in (values, decoded)]
            norm = peak * math.sqrt(squared_error(pair[0], pair[1], peak))
            tally += Tally(error_norm=norm, largest_error=largest_error(*pair))
        return self.verbatim + bytes([_BOUNDED]) + data, tally

    def _is_all_noise(self, tally: Tally) -> bool:
        if tally.rank or tally.cells or not tally.noise:
            return False
        means = self.values.mean(axis=0, dtype=float)
        return bool(means.std() < 1.5 * tally.noise / math.sqrt(len(self.values)))

    def _low_rank(self, aim: Aim) -> Coded | None:
        if not (scale := scale_for(self.extremes, aim.max_error)):
            return None
        data, tally = encode_low_rank(self.values, scale, aim)
        if tally.largest_error > aim.max_error:  # by the rounding of floats
            return None
        tally += Tally(verbatim=self.verbatim_count)
        return self.verbatim + bytes([_LOW_RANK]) + data, tally

    def _smaller(self, aim: Aim, error: float) -> Coded:
        """Low rank, unless a trial on some frames shows that prediction takes fewer bytes."""
        coded = self._low_rank(aim)
        if coded is None:
            return self.bounded(error)
        size = len(coded[0]) - len(self.verbatim)
        if 8 * size > _COMPACT_BITS * self.values.size or aim.max_error < math.inf:
            trial = self.values[(len(self.values) - TILE[0]) // 2 :][: TILE[0]]
            if (
                len(encode_tiles(trial, error, np.empty_like(trial)))
                < size * trial.size / self.values.size
            ):
                return min(coded, self.bounded(error), key=lambda each: len(each[0]))
        return coded


def decode_plane(
    fields: Fields, shape: tuple[int, ...], dtype: np.dtype, frames: slice
) -> np.ndarray:
    """Some frames of a plane of (frames, height, width) values."""
    steady, passing = Verbatim.read(fields), Verbatim.read(fields)
    (method,) = fields.take(1)
    if method == _LOW_RANK:
        values = decode_low_rank(fields, shape, dtype, frames)
    elif method == _BOUNDED:
        tiles = [
            (place, data)
            for place, data in read_tiles(fields, shape)
            if place[0].start < frames.stop and frames.start < place[0].stop
        ]
        decode_tiles(tiles, whole := np.empty(shape, dtype))
        values = whole[frames]
    else:
        raise DamagedError("a plane's method is unknown")
    if steady.places:
        mask, kept = steady.unpack(shape[1:], dtype)
        values[:, mask] = kept
    if passing.places:
        mask, kept = passing.unpack(shape, dtype)
        earlier, mask = np.count_nonzero(mask[: frames.start]), mask[frames]
        values[mask] = kept[earlier:][: np.count_nonzero(mask)]
    return values


def _some_frames(values: np.ndarray) -> np.ndarray:
    return values[:: -(-len(values) // _FRAMES_LOOKED_AT)]


def _steady_pixels(values: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """Among pixels that have noise, those that never change are stuck, saturated or masked."""
    steady = ~(lows < highs)
    if values.dtype.kind == "f" and steady.any():
        steady &= bit_patterns(values).min(axis=0) == bit_patterns(values).max(axis=0)
    return steady & (len(values) >= LEAST_FRAMES)


def _passing_outliers(
    values: np.ndarray, steady: np.ndarray, extremes: np.ndarray
) -> np.ndarray | None:
    """Where other values are set aside. Most stacks have none, which their `extremes` show."""
    few = _some_frames(values)
    usual = outliers.usual_range(few[:, ~steady])
    limits = outliers.gap_limits(extremes, usual)
    levels = [each for each in outliers.no_data_levels(few) if (few[:, ~steady] == each).any()]
    is_finite = values.dtype.kind != "f" or np.isfinite([values.min(), values.max()]).all()
    if is_finite and not levels and np.isinf(limits).all():
        return None
    mask = outliers.outside(values, outliers.gap_limits(values, usual))
    for level in levels:
        mask |= values == level
    mask &= ~steady
    return mask


def _replace(values: np.ndarray, steady: np.ndarray | None, passing: np.ndarray | None) -> int:
    """Put each pixel's mean, or that of its neighbours, in place of what is set aside."""
    steady = np.zeros(values.shape[1:], bool) if steady is None else steady
    is_known = np.broadcast_to(~steady, values.shape) if passing is None else ~(passing | steady)
    counts = np.count_nonzero(is_known, axis=0)
    means = values.sum(axis=0, dtype=float, where=is_known) / np.maximum(counts, 1)
    stand_ins = cast(outliers.filled(means, counts == 0), values.dtype)
    np.copyto(values, stand_ins, where=~is_known)
    return values.size - int(counts.sum())
