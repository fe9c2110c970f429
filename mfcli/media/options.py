"""Which part of an input is read, and how. Light enough to import without numpy."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

from mfcli.checks import check_counts, check_numbers
from mfcli.errors import InputError, OptionError

if TYPE_CHECKING:
    import numpy as np

_TIME_TOLERANCE = 1e-6


def has_reached(time: float, moment: float) -> bool:
    """Whether a frame's time is at or after `moment`, but for rounding."""
    return time >= moment - _TIME_TOLERANCE


class EmptyRangeError(InputError):
    """A clip has no frame in the time that is asked for."""


@dataclass(frozen=True)
class ReadOptions:
    """Of a clip, the frames from `start` up to, but without, `end`, in seconds.

    `fps` replaces the clip's timing, and `start` and `end` then refer to the new clock.
    `channel` and `series` count from 0.
    """

    gray: bool = False
    width: int | None = None
    start: float | None = None
    end: float | None = None
    fps: Fraction | float | None = None
    channel: int | None = None
    series: int | None = None

    def __post_init__(self) -> None:
        check_counts(width=self.width)
        check_counts(least=0, channel=self.channel, series=self.series)
        check_numbers(start=self.start, end=self.end, fps=self.fps)
        if self.start is not None and not 0 <= self.start < math.inf:
            raise OptionError(f"--start must be a time from 0 on, not {self.start}")
        if self.end is not None and not self.end > (self.start or 0):
            raise OptionError("--end must come after --start")
        if self.fps is not None and not 1e-4 <= self.fps <= 1e4:
            raise OptionError(f"--fps must be between 0.0001 and 10000, not {self.fps}")

    @property
    def rate(self) -> Fraction | None:
        """`fps` as an exact fraction."""
        return None if self.fps is None else Fraction(float(self.fps)).limit_denominator(10**5)

    def is_early(self, time: float) -> bool:
        return not has_reached(time, self.start or 0)

    def is_late(self, time: float) -> bool:
        return self.end is not None and has_reached(time, self.end)

    def select(self, times: Sequence[float] | np.ndarray) -> range:
        """Which of some rising times are wanted. There has to be one."""
        first = bisect_left(times, True, key=lambda time: not self.is_early(time))
        indices = range(first, bisect_left(times, True, key=self.is_late))
        if not indices:
            raise self.nothing_selected()
        return indices

    def nothing_selected(self) -> EmptyRangeError:
        """The error for a range in which the clip has no frame."""
        until = "on" if self.end is None else f"to {self.end:g} s"
        return EmptyRangeError(
            f"no frames from {self.start or 0:g} s {until}; check --start and --end"
        )
