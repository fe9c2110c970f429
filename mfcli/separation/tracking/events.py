"""Events: the stretches of time in which some track moves."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mfcli.media.options import has_reached
from mfcli.separation.tracking.detections import Detections, in_frame, union
from mfcli.separation.tracking.motion import Motion
from mfcli.separation.tracking.track import Sighting, Track
from mfcli.separation.tracking.tracker import Tracker

_RECENT_STEPS = 5


class Span(NamedTuple):
    """In the input's seconds, from the first frame to the end of the last."""

    start: float
    end: float


class Event(Span):
    """It unpacks, and compares, as its start and its end."""

    box: tuple[int, int, int, int]
    """The left, top, width and height of what moves, at the time `peak`."""
    objects: int
    score: float
    """From 0 to 1: how sure the segmenter is of the largest of them."""
    peak: float
    """When the most of what moves is in view."""

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | vars(self)


class Margins(NamedTuple):
    """The seconds that are shown before and after an event."""

    before: float
    after: float

    def around(self, events: Iterable[Span]) -> list[Span]:
        return [Span(max(0, start - self.before), end + self.after) for start, end in events]


@dataclass
class Happening:
    """An event while it is being found."""

    start: float
    end: float
    peak: Detections
    movers: list[Sighting] = field(default_factory=list)
    box: np.ndarray = field(default_factory=lambda: np.zeros(4))
    area: float = 0
    """These three are of the frame `peak`."""
    numbers: set[int] = field(default_factory=set)
    """Those of its tracks."""
    is_announced: bool = False
    """If so, its start stands, whatever is found to have moved before."""

    def event(self, offset: float = 0) -> Event:
        """With its times later by `offset`."""
        event = Event(round(self.start + offset, 6), round(self.end + offset, 6))
        event.box, event.objects = in_frame(self.box, self.peak.pyramid), len(self.numbers) or 1
        event.score = round(self.peak.confidence(self.movers[0].blobs), 3)
        event.peak = round(self.peak.time + offset, 6)
        return event


class EventFinder:
    """Follows the objects frame by frame, and knows only the past.

    It bridges gaps under `min_gap` seconds, and drops events under `min_length`.
    """

    def __init__(
        self,
        min_gap: float,
        min_length: float,
        frame_length: float,
        are_stills: bool = False,
        duration: float = math.inf,
    ) -> None:
        self._duration = duration
        self._min_gap, self._min_length, self._are_stills = min_gap, min_length, are_stills
        self._steps = deque([frame_length], maxlen=_RECENT_STEPS)
        self._tracker = Tracker()
        self._motions: dict[Track, Motion] = {}
        self._before: Detections | None = None
        self._ended: list[Happening] = []
        self._open: Happening | None = None
        self._closed_until = -math.inf
        self.latest: Detections
        self.sightings: list[Sighting] = []
        """Those in the latest frame."""
        self.undecided_since = -math.inf
        """No event that is not known yet will start before this."""

    @property
    def ongoing(self) -> Happening | None:
        happening = self._open
        is_long_enough = happening and has_reached(
            happening.end, happening.start + self._min_length
        )
        return happening if is_long_enough else None

    def is_real(self, track: Track) -> bool:
        """Whether a track in view has so far been more than flicker, or a part of another."""
        motion = self._motions[track]
        return (motion.has_moved or motion.stands_out) and track.is_independent

    def add(self, detections: Detections) -> None:
        time, before, earlier = detections.time, self._before, self.sightings
        if before and time > before.time:
            self._steps.append(time - before.time)
        # A frame lasts until the next, unless the recording stops.
        length = sorted(self._steps)[(len(self._steps) - 1) // 2]
        self.sightings = self._tracker.update(detections, length)
        if before:
            seen = {sighting.track for sighting in self.sightings}
            gone = (s for s in earlier if s.track not in seen)
            starts = [
                (s, self._motions[s.track].vanished_since(s, before, detections)) for s in gone
            ]
            self._note(starts, before, length)
        motions = self._motions = {
            t: self._motions[t] for t in self._tracker.tracks if t in self._motions
        }
        for sighting in self.sightings:
            if sighting.track not in motions:
                motions[sighting.track] = Motion(sighting, detections, before, self._duration)
        pace = length, self._are_stills or length >= 1
        starts = [(s, motions[s.track].moved_since(s, detections, *pace)) for s in self.sightings]
        self._note(starts, detections, length)
        self._before = self.latest = detections
        self.undecided_since = min(
            [time, *(m.undecided_since(time, length) for m in motions.values())]
        )
        if self._open and has_reached(
            self.undecided_since - length, self._open.end + self._min_gap
        ):
            self.end_event()

    def cut(self) -> None:
        """The next frame shows another scene."""
        self._tracker.tracks.clear()
        self._before, self.sightings = None, []

    def end_event(self, goes_on: bool = False) -> None:
        """If the movement `goes_on`, the next event follows with no gap."""
        if self.ongoing:
            self._ended.append(self.ongoing)
            self._closed_until = self.ongoing.end + self._min_gap * (not goes_on)
        self._open = None

    def ended(self) -> list[Happening]:
        """The events that have ended since this was last asked."""
        ended, self._ended = self._ended, []
        return ended

    def _note(
        self, starts: list[tuple[Sighting, float | None]], detections: Detections, length: float
    ) -> None:
        """Take in the sightings of a frame, each with the time since when it moves, if it does."""
        movers = [sighting for sighting, start in starts if start is not None]
        if not movers:
            return
        start = min(start for _, start in starts if start is not None)
        if self._open and has_reached(start, self._open.end + max(self._min_gap, length / 2)):
            self.end_event()
        start = min(max(start, self._closed_until), detections.time)
        happening = self._open = self._open or Happening(start, start, detections)
        if not happening.is_announced:
            happening.start = min(happening.start, start)
        happening.end = max(happening.end, detections.time + length)
        happening.numbers.update(s.track.number for s in movers if s.track.is_independent)
        blobs = list({blob for sighting in movers for blob in sighting.blobs})
        if (area := detections.areas[blobs].sum()) > happening.area:
            happening.peak, happening.area = detections, area
            happening.movers = sorted(movers, key=lambda sighting: -sighting.track.area)
            happening.box = union(detections.boxes[blobs])
