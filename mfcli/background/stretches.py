"""A long clip is worked on in stretches. None needs another's result, so they can run anywhere."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from mfcli.media.frames import Frames
from mfcli.media.options import EmptyRangeError, has_reached
from mfcli.media.source import Clip

_LONGEST = 1.25  # windows; with its margins, a stretch still fits in the longest window
_MARGIN = 1 / 18  # of a window, which holds a dissolve


class Stretch(NamedTuple):
    """The frames from `start` up to `end`. Those within `margin` seconds are read as context."""

    start: float = -math.inf
    end: float = math.inf
    margin: float = 0

    @property
    def is_first(self) -> bool:
        return self.start == -math.inf

    def own(self, times: Sequence[float]) -> slice:
        """Those of some ascending times that lie in it."""
        first, stop = (
            bisect_left(times, True, key=lambda time, edge=edge: has_reached(time, edge))  # type: ignore[misc]
            for edge in (self.start, self.end)
        )
        return slice(first, stop)


WHOLE = Stretch()


def count_stretches(clip: Clip, window_frames: int) -> int:
    """At most so many. It is 1 or else even, since cores come in pairs."""
    windows = (clip.estimated_frames or 0) / (_LONGEST * window_frames)
    return 2 * math.ceil(windows / 2) if windows > 1 and clip.can_seek else 1


def divide(clip: Clip, window_frames: int, has_margins: bool) -> Iterator[Stretch]:
    """Stretches of equal length. They depend on the clip alone, and so every run has the same."""
    count, start = count_stretches(clip, window_frames), -math.inf
    if count == 1:
        yield WHOLE
        return
    length = (clip.time_at(1) - clip.time_at(0)) / count
    margin = has_margins * length * count * _MARGIN * window_frames / (clip.estimated_frames or 1)
    for end in (clip.time_at(number / count) for number in range(1, count)):
        if end - clip.keyframe_time(end - margin) < length / 2:  # or most would be decoded twice
            yield Stretch(start, end, margin)
            start = end
    yield WHOLE if start == -math.inf else Stretch(start, math.inf, margin)


class Excerpt:
    """A stretch of a clip with its margins, as a `Readable`."""

    def __init__(self, clip: Clip, stretch: Stretch) -> None:
        self._clip, self._stretch = clip, stretch
        self.format, self.estimated_frames = clip.format, clip.estimated_frames

    def frames(self, size: tuple[int, int] | None = None) -> Frames:
        start, end, margin = self._stretch
        with suppress(EmptyRangeError):  # it lies in a gap, or past the end of a damaged clip
            yield from self._clip.between(start - margin, end + margin, size)
