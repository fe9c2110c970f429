"""The stretches of time in which something is there."""

from typing import NamedTuple

from mfcli.media.source import has_reached


class Event(NamedTuple):
    """From the first frame with foreground to the end of the last, in the input's seconds."""

    start: float
    end: float


class EventFinder:
    """Bridges gaps under `min_gap` seconds, and then drops events under `min_length`."""

    def __init__(self, min_gap: float, min_length: float, frame_length: float) -> None:
        self._min_gap, self._min_length, self._frame_length = min_gap, min_length, frame_length
        self._events: list[Event] = []
        self._time: float | None = None
        self._is_active = False

    def add(self, time: float, is_active: bool) -> None:
        if self._time is not None:
            self._frame_length = time - self._time
        if self._is_active:  # a frame lasts until the next
            self._events[-1] = self._events[-1]._replace(end=time)
        elif is_active and (
            not self._events or has_reached(time, self._events[-1].end + self._min_gap)
        ):
            self._events.append(Event(time, time))
        self._time, self._is_active = time, is_active

    def finish(self) -> list[Event]:
        if self._time is not None:
            self.add(self._time + self._frame_length, False)
        return [
            Event(round(start, 6), round(end, 6))
            for start, end in self._events
            if has_reached(end, start + self._min_length)
        ]
