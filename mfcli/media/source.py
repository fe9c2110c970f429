"""What all clips have in common, whether they are videos, images or arrays."""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from mfcli.errors import InputError, OptionError
from mfcli.media.frames import Frame, FrameFormat
from mfcli.media.picture import span

DEFAULT_RATE = Fraction(25)
_TIME_TOLERANCE = 1e-6

Frames = Generator[Frame, None, None]


def has_reached(time: float, moment: float) -> bool:
    """Whether a frame's time is at or after `moment`, but for rounding."""
    return time >= moment - _TIME_TOLERANCE


@dataclass(frozen=True)
class ClipOptions:
    """How to read a clip: the frames from `start` up to, but without, `end`, in seconds.

    `fps` replaces the clip's timing, and `start` and `end` then refer to the new clock.
    """

    gray: bool = False
    width: int | None = None
    start: float | None = None
    end: float | None = None
    fps: Fraction | float | None = None

    def __post_init__(self) -> None:
        if self.start is not None and not 0 <= self.start < math.inf:
            raise OptionError(f"--start must be a time from 0 on, not {self.start}")
        if self.end is not None and not self.end > (self.start or 0):
            raise OptionError("--end must come after --start")
        if self.fps is not None and not 1e-4 <= self.fps <= 1e4:
            raise OptionError(f"--fps must be between 0.0001 and 10000, not {self.fps}")

    @property
    def rate(self) -> Fraction | None:
        """`fps` as an exact fraction."""
        return None if self.fps is None else Fraction(self.fps).limit_denominator(10**5)

    def is_early(self, time: float) -> bool:
        return not has_reached(time, self.start or 0)

    def is_late(self, time: float) -> bool:
        return self.end is not None and has_reached(time, self.end)

    def nothing_selected(self) -> InputError:
        """The error for a range in which the clip has no frame."""
        until = "on" if self.end is None else f"to {self.end:g} s"
        return InputError(f"no frames from {self.start or 0:g} s {until}; check --start and --end")


class Clip(ABC):
    """A source of frames that can be read many times, also at once.

    `damaged` and `warnings` are complete once the frames have been read to their end.
    """

    format: FrameFormat
    rate: Fraction
    """Nominal frames per second. Each frame carries its real time."""
    estimated_frames: int | None
    can_seek = True
    """Whether `between` gets to its start without decoding all that comes before."""

    def __init__(self, options: ClipOptions) -> None:
        self.options = options
        self.damaged = False
        self._warnings: set[str] = set()
        self._damage: list[tuple[int, str]] = []

    @property
    def warnings(self) -> tuple[str, ...]:
        if not self._damage:
            return tuple(sorted(self._warnings))
        count, cause = max(self._damage)  # from the longest reading
        return (f"damaged, {count} frames could be read: {cause}", *sorted(self._warnings))

    @abstractmethod
    def frames(self, size: tuple[int, int] | None = None) -> Frames:
        """Every frame in order, in `format`, or area-scaled to `size` = (width, height)."""

    @abstractmethod
    def between(self, start: float, end: float) -> Frames:
        """The frames from `start` up to `end`."""

    def _report_damage(self, frames_read: int, cause: str) -> None:
        self.damaged = True
        self._damage.append((frames_read, cause))

    def _narrowed(self, start: float, end: float) -> ClipOptions:
        start = max(start, self.options.start or 0)
        return replace(self.options, start=start, end=min(end, self.options.end or math.inf))

    def _measure_levels(self, allow_nan: bool = True) -> None:
        """Set black and white to the data's own span: deep data seldom fills its type."""
        if self.format.dtype == np.uint8:
            return
        black, white = math.inf, -math.inf
        with closing(self.frames()) as frames:
            for plane in (plane for frame in frames for plane in frame.planes):
                if not allow_nan and not np.isfinite(plane).all():
                    raise InputError("the frames hold NaN or infinite values")
                low, high = span(plane)
                black, white = min(black, low), max(white, high)
        black = black if math.isfinite(black) else 0
        self.format = replace(self.format, black=black, white=white if white > black else black + 1)
