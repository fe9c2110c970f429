"""Values of any type as small integers, on an even grid between their extremes."""

import math
import struct
from typing import NamedTuple

import numpy as np

from mfcli.compression.bounded.prediction import LARGEST_TOP
from mfcli.compression.container import DamagedError, Fields, pack_number
from mfcli.compression.samples import bit_patterns, pack_samples, read_extremes

_FINE_BOUND = 7
"""The bound in units of the grid, where we choose that. A finer grid predicts better."""


class Grid(NamedTuple):
    extremes: np.ndarray
    unit: float
    """A whole number, for integers."""
    bound: int
    """How far an index may be off."""

    @classmethod
    def within(cls, values: np.ndarray, error: float) -> Grid | None:
        """A grid that keeps the values within the error, if there is one with few enough places."""
        extremes = np.array([values.min(), values.max()])
        low, high = extremes.tolist()
        if values.dtype.kind == "f":
            room = min(error, high - low) - 4 * rounding_step(extremes)
            grids = [cls(extremes, room / (bound + 0.5), bound) for bound in (_FINE_BOUND, 0)]
        else:
            whole = min(math.floor(error), high - low)
            coarse = (whole + 1) // (_FINE_BOUND + 1)
            grids = [cls(extremes, 1, whole), cls(extremes, coarse, _FINE_BOUND)]
        return next((grid for grid in grids if grid.is_usable), None)

    @classmethod
    def read(cls, fields: Fields, dtype: np.dtype) -> Grid:
        extremes = read_extremes(fields, dtype)
        (unit,) = _unit_form(dtype).unpack(fields.take(8))
        grid = cls(extremes, unit, fields.number())
        if not grid.is_usable:
            raise DamagedError("a grid is out of range")
        return grid

    def pack(self) -> bytes:
        unit = _unit_form(self.extremes.dtype).pack(self.unit)
        return pack_samples(self.extremes) + unit + pack_number(self.bound)

    @property
    def is_usable(self) -> bool:
        low, high = self.extremes.tolist()
        fits = 0 < self.unit < math.inf and (high - low) / self.unit < LARGEST_TOP
        return fits and self.bound < LARGEST_TOP

    @property
    def top(self) -> int:
        low, high = self.extremes.tolist()
        is_float = self.extremes.dtype.kind == "f"
        return math.ceil((high - low) / self.unit) if is_float else (high - low) // self.unit

    def to_indices(self, values: np.ndarray) -> np.ndarray:
        if values.dtype.kind == "f":
            return np.rint((values.astype(float) - float(self.extremes[0])) / self.unit)
        # Unsigned arithmetic wraps, so it is right for signed values too.
        return (bit_patterns(values) - bit_patterns(self.extremes)[0]) // np.uint64(self.unit)

    def to_values(self, indices: np.ndarray) -> np.ndarray:
        dtype, (low, high) = self.extremes.dtype, self.extremes.tolist()
        if dtype.kind == "f":
            return np.minimum(indices * self.unit + low, high).astype(dtype)
        start = bit_patterns(self.extremes)[0]
        offsets = indices.astype(np.uint64) * np.uint64(self.unit)
        return (offsets.astype(start.dtype) + start).view(dtype)


def rounding_step(extremes: np.ndarray) -> float:
    """At least the gap between neighbouring floats of this type, anywhere in the range."""
    limits = np.finfo(extremes.dtype)
    return max(float(np.abs(extremes).max()) * float(limits.eps), float(limits.smallest_subnormal))


def _unit_form(dtype: np.dtype) -> struct.Struct:
    return struct.Struct("<d" if dtype.kind == "f" else "<Q")
