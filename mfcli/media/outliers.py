"""The range of deep data, which no hot pixel or no-data value may set, and replacing those."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from mfcli.media.picture import cast, span

_BLOCK = 3  # what fills a block of this side is an object, however rare
_TAIL = 0.005  # of all values, on either side, that may lie beyond the range
_SAMPLE_PER_PLANE, _MOST_SAMPLES = 1024, 200_000
_SENTINELS = 2  # distinct values on either side that may stand for "no data"
_SENTINEL_GAP = 3  # between such a value and the rest, in spans of the rest
_LEAST_DISTINCT = 3 * _SENTINELS + 1  # with fewer values the data is a mask or labels
_FARTHEST = 1000  # spans from the range; squares of more would swamp float32


class ValueRange(NamedTuple):
    """Black and white, and the lowest and highest of all finite values."""

    black: float
    white: float
    lowest: float
    highest: float
    is_finite: bool = True
    no_data: float = -math.inf
    """Values up to this one, which is negative, mark where nothing was measured."""
    stuck: np.ndarray | None = None
    """Where the first plane's lowest or highest value stands in every frame."""

    @property
    def has_outliers(self) -> bool:
        return not self.is_finite or not self._is_near(self.lowest, self.highest)

    def mend(self, plane: np.ndarray) -> np.ndarray:
        """`plane`, or a copy without no-data values and lone pixels far outside the range.

        Each takes the median of its neighbours; within an area of no data, that is black.
        """
        if self._is_near(float(plane.min()), float(plane.max())):
            return plane
        reach, values = self.white - self.black, plane.astype(np.float64)
        distance = np.maximum(self.black - values, values - self.white) / reach
        missing = ~(distance <= _FARTHEST) | (values <= self.no_data)
        if self.stuck is not None:
            missing |= self.stuck & (distance > 1)
        values[missing] = np.nan
        # Deep within an area of no data there are no neighbours to look at.
        rows, columns = np.nonzero(
            (missing & ~_is_surrounded(missing)) | (~missing & (distance > 1))
        )
        padded = np.pad(values, 1, constant_values=np.nan)
        steps = [(down, across) for down in range(3) for across in range(3) if down * across != 1]
        around = np.sort([padded[rows + down, columns + across] for down, across in steps], axis=0)
        known = np.count_nonzero(~np.isnan(around), axis=0)  # NaN sorts last
        median = np.take_along_axis(around, known[None] // 2 % len(steps), axis=0)[0]
        # Optics spread a real point of light over its neighbours.
        has_company = ((around < self.black - reach) | (around > self.white + reach)).any(axis=0)
        chosen = missing[rows, columns] | ~has_company
        if not chosen.any() and not missing.any():
            return plane
        mended = plane.copy()
        mended[missing] = self.black
        replacements = np.nan_to_num(median[chosen], nan=self.black)
        mended[rows[chosen], columns[chosen]] = cast(replacements, plane.dtype)
        return mended

    def _is_near(self, low: float, high: float) -> bool:
        reach = self.white - self.black
        return self.black - reach <= low and high <= self.white + reach


def _is_surrounded(mask: np.ndarray) -> np.ndarray:
    padded = np.pad(mask, 1, constant_values=True)
    rows = padded[:-2] & padded[1:-1] & padded[2:]
    return rows[:, :-2] & rows[:, 1:-1] & rows[:, 2:]


def measure_range(frames: Iterable[Sequence[np.ndarray]]) -> ValueRange:
    """The range that holds nearly all values, and every patch of several pixels."""
    lowest, highest, is_finite = math.inf, -math.inf, True
    samples: list[np.ndarray] = []
    patches, stride = np.empty(0), 1
    stuck = _StuckPixels()
    for index, plane in enumerate(plane for planes in stuck.watch(frames) for plane in planes):
        low, high = float(plane.min()), float(plane.max())
        if not math.isfinite(low) or not math.isfinite(high):
            (low, high), is_finite = span(plane), False
        lowest, highest = min(lowest, low), max(highest, high)
        patches = _with_patches(patches, plane)
        if index % stride == 0:
            # An odd step, from another start each time, does not keep to a few columns.
            step = plane.size // _SAMPLE_PER_PLANE | 1
            samples.append(plane.ravel()[len(samples) % step :: step].astype(np.float64))
            if len(samples) * len(samples[0]) > _MOST_SAMPLES:
                samples, stride = samples[::2], 2 * stride
    if not lowest < highest:
        black = lowest if math.isfinite(lowest) else 0
        return ValueRange(black, black + max(1, abs(black) / 1024), black, black, is_finite)
    black, white, no_data = _usual_range(np.concatenate(samples), patches)
    if not black < white:  # all that varies is specks
        black, white, no_data = lowest, highest, -math.inf
    return ValueRange(black, white, lowest, highest, is_finite, no_data, stuck.mask())


class _StuckPixels:
    """Finds the pixels that never leave the first frame's lowest or highest value."""

    def watch(self, frames: Iterable[Sequence[np.ndarray]]) -> Iterator[Sequence[np.ndarray]]:
        for index, planes in enumerate(frames):
            plane = planes[0]
            if index == 0:
                low, high = span(plane)
                self._shape = plane.shape
                self._places = np.flatnonzero((plane == low) | (plane == high))
                self._values = plane.take(self._places)
            same = plane.take(self._places) == self._values
            self._places, self._values = self._places[same], self._values[same]
            yield planes

    def mask(self) -> np.ndarray:
        mask = np.zeros(self._shape, bool)
        mask.flat[self._places] = True
        return mask


def _with_patches(known: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """The few lowest and highest distinct values that a whole block has reached, so far."""
    height, width = (side // _BLOCK * _BLOCK for side in plane.shape)
    count, found = _SENTINELS + 1, [known]
    for inner in (np.maximum, np.minimum):
        rows = reduce(inner, (plane[i:height:_BLOCK] for i in range(_BLOCK)))
        blocks = reduce(inner, (rows[:, i:width:_BLOCK] for i in range(_BLOCK)))
        if len(known) == 2 * count:
            is_new = blocks < known[count - 1] if inner is np.maximum else blocks > known[count]
            blocks = blocks[is_new]
        found.append(blocks[np.isfinite(blocks)])
    values = np.unique(np.concatenate(found, dtype=np.float64))
    return values if len(values) <= 2 * count else np.r_[values[:count], values[-count:]]


def _usual_range(sample: np.ndarray, patches: np.ndarray) -> tuple[float, float, float]:
    """Black, white, and the highest value that stands for no data."""
    sample, no_data = sample[np.isfinite(sample)], -math.inf
    distinct = np.unique(np.r_[sample, patches])
    if len(distinct) >= _LEAST_DISTINCT:
        # However many pixels hold a sentinel, it is only one of the distinct values.
        low, high = float(distinct[_SENTINELS]), float(distinct[-1 - _SENTINELS])
        low, high = low - _SENTINEL_GAP * (high - low), high + _SENTINEL_GAP * (high - low)
        no_data = float(distinct.max(where=distinct < min(low, 0), initial=-math.inf))
        sample, patches = (each[(low <= each) & (each <= high)] for each in (sample, patches))
    tails = np.quantile(sample, [_TAIL, 1 - _TAIL], method="nearest") if len(sample) else sample
    return *span(np.r_[tails, patches]), no_data
