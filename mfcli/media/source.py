"""Sources of frames, whether they are videos, images or arrays."""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mfcli.media.description import Description
from mfcli.media.frames import Frame, FrameFormat, Frames
from mfcli.media.icc import gray_profile
from mfcli.media.options import ReadOptions
from mfcli.media.outliers import ValueRange, measure_range
from mfcli.media.picture import fit_width, resize

DEFAULT_RATE = Fraction(25)

Alphas = Generator[np.ndarray]


class Findings(NamedTuple):
    """What reading has shown to be wrong with a source."""

    damaged: bool
    warnings: set[str]
    damage: list[tuple[int, str]]


class FrameSource(ABC):
    """Frames that can be read once, in order. All that a writer needs to know of its input.

    `damaged` and `warnings` are complete once the frames have been read to their end.
    """

    def __init__(self, description: Description, options: ReadOptions) -> None:
        self.description = description
        self.options = options
        self.rate = options.rate or description.rate or DEFAULT_RATE
        """Nominal frames per second. Each frame carries its real time."""
        self.layout = _as_read(description, options)
        """`format`, less the black and white that deep data has to be read for."""
        self.damaged = False
        self._warnings = set(description.axes.settle(options))
        self._damage: list[tuple[int, str]] = []

    @property
    def format(self) -> FrameFormat:
        return self.layout

    @property
    def warnings(self) -> tuple[str, ...]:
        if not self._damage:
            return tuple(sorted(self._warnings))
        count, cause = max(self._damage)  # from the longest reading
        return (f"damaged, {count} frames could be read: {cause}", *sorted(self._warnings))

    @abstractmethod
    def frames(self, size: tuple[int, int] | None = None) -> Frames:
        """Every frame in order, in `format`, or area-scaled to `size` = (width, height)."""

    @property
    def findings(self) -> Findings:
        return Findings(self.damaged, self._warnings, self._damage[-1:])

    def add_findings(self, findings: Findings) -> None:
        """Those of a reading in another process."""
        self.damaged |= findings.damaged
        self._warnings |= findings.warnings
        self._damage += findings.damage

    def note_frames_read(self, count: int) -> None:
        """In all, if the source was read in parts."""
        self._damage = [(count, cause) for _, cause in self._damage]

    def _report_damage(self, frames_read: int, cause: str) -> None:
        self.damaged = True
        self._damage.append((frames_read, cause))


class Clip(FrameSource):
    """A source that can be read many times, also at once, and from any moment on."""

    estimated_frames: int | None
    mends_outliers = False
    """Whether hot pixels and no-data values are replaced as frames are read."""

    @property
    def can_seek(self) -> bool:
        """Whether `between` gets to its start without decoding all that comes before."""
        return True

    @cached_property
    def format(self) -> FrameFormat:
        return replace(self.layout, black=self.values.black, white=self.values.white)

    @cached_property
    def values(self) -> ValueRange:
        """Deep data seldom fills its type, so its range is measured, in one more reading."""
        layout = self.layout
        if not self._has_own_range():
            return ValueRange(layout.black, layout.white, 0, 2**layout.bits - 1)
        with closing(self._read(self.options, self.description.format.size)) as frames:
            return measure_range(frame.planes for frame in frames)

    def frames(self, size: tuple[int, int] | None = None) -> Frames:
        return self._mended(self.options, size or self.layout.size)

    @abstractmethod
    def time_at(self, share: float) -> float:
        """About when this share of a clip that can seek has passed."""

    def keyframe_time(self, time: float) -> float:
        """Where decoding has to begin, to get to a moment."""
        return time

    def between(self, start: float, end: float, size: tuple[int, int] | None = None) -> Frames:
        """Those of `frames` from `start` up to `end`."""
        start, end = max(start, self.options.start or 0), min(end, self.options.end or math.inf)
        return self._mended(replace(self.options, start=start, end=end), size or self.layout.size)

    @abstractmethod
    def alphas(self) -> Alphas:
        """Each frame's opacity, in the type and bits of its planes. See `description.has_alpha`."""

    @abstractmethod
    def count_frames(self) -> int:
        """The number of frames, with more care than `estimated_frames` but without decoding."""

    @abstractmethod
    def _read(self, options: ReadOptions, size: tuple[int, int]) -> Frames: ...

    def _has_own_range(self) -> bool:
        return self.layout.dtype != np.uint8

    def _mended(self, options: ReadOptions, size: tuple[int, int]) -> Frames:
        if not (self.mends_outliers and self._has_own_range() and self.values.has_outliers):
            yield from self._read(options, size)
            return
        # Before scaling, which would spread an outlier over its neighbours.
        with closing(self._read(options, self.description.format.size)) as frames:
            for planes, time in frames:
                mended = tuple(map(self.values.mend, planes))
                if any(new is not old for new, old in zip(mended, planes, strict=True)):
                    self._warnings.add("hot pixels or no-data values are left out")
                yield Frame(tuple(resize(plane, size) for plane in mended), time)


def _as_read(description: Description, options: ReadOptions) -> FrameFormat:
    """The stored format under --gray, --width and --fps."""
    format = description.format
    if options.gray and format.planes != "gray":
        format = replace(format.as_gray(), icc=gray_profile(format.icc))
    rate = options.rate or description.rate
    calibration = format.calibration._replace(interval=float(1 / rate) if rate else None)
    format = replace(format, calibration=calibration)
    return format.resized(*fit_width(*format.size, options.width))
