"""Whether a track moves, and since when."""

import math
import operator
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from mfcli.separation.tracking.detections import Detections, slices, union
from mfcli.separation.tracking.track import CONFIRMED, Sighting

_HORIZON = 20  # seconds; what has not left its place in so long only sways or flickers
_REST = 2  # seconds without a step, or three frames if those are longer
_WAYPOINT_SPACING = 0.25  # seconds
_STEP = 1.5  # working pixels, which is more than the edge of a steady mask wavers
_WAY, _LEAST_WAY, _MOST_WAY = 1.5, 5, 16  # an object's sizes; but within these working pixels
_SLOW = 4  # working pixels a second; a short clip asks for no more way than that makes
_LARGE = 0.005  # of the frame: an object for which to be there at all is news
_COMPACT = 0.15  # an area over the longer side squared; streaks have less
_SURE = 0.8  # the segmenter's mean probability
_NOISY = 0.02  # of a box: so much may change by noise alone
_LIGHT = 31  # working pixels; a change that is smooth over so many is one of light
_MORE_THAN_A_FLASH = 3  # frames


class Waypoint(NamedTuple):
    time: float
    edges: list[float]
    """Of the box, in the scene. NaN where the frame cuts it off."""


class Motion:
    """A track makes *steps*. Those with no rest between them are a *run*.

    It moves once a run has taken it clear of a place where it was within the horizon. A large
    object also moves by turning up or by vanishing, as it does between the stills of a time-lapse.
    """

    def __init__(
        self, sighting: Sighting, detections: Detections, before: Detections | None, duration: float
    ) -> None:
        """`before` is the frame before, if that shows the same scene. `duration` is the clip's."""
        self._most_way = min(max(_SLOW * duration, _LEAST_WAY), _MOST_WAY)
        self._track = track = sighting.track
        self._run = deque([self._mark(detections)])
        self.has_moved = self.stands_out = self._is_moving = False
        self._steadiness, self._seen_at, self._look_due = 1, detections.time, -math.inf
        self._has_arrived = bool(
            before
            and self._is_prominent(sighting, detections)
            and _differs(before, detections, track.box)
        )

    def undecided_since(self, time: float, frame_length: float) -> float:
        """The earliest time for which it may yet turn out to have moved."""
        return time if self._rests(time, frame_length) else self._run[0].time

    def moved_since(
        self, sighting: Sighting, detections: Detections, frame_length: float, is_time_lapse: bool
    ) -> float | None:
        """After a sighting: the start of the movement that it is part of, if any."""
        track, time = self._track, detections.time
        lapse, self._seen_at = (time - self._seen_at) / frame_length, time
        was_lost = lapse > _MORE_THAN_A_FLASH
        self._is_moving &= not (was_lost or self._rests(time, frame_length))
        # Only frames in a row add to it, since with gaps allowed, streaks of rain line up.
        self._steadiness = (self._steadiness + (lapse < 1.9)) * (track.is_steady and not was_lost)
        is_trusted = self._is_moving or self._steadiness >= CONFIRMED
        is_clear = is_time_lapse or (not is_trusted and self._is_prominent(sighting, detections))
        is_trusted |= is_clear and track.sightings >= _MORE_THAN_A_FLASH
        self.stands_out |= is_clear and track.sightings >= _MORE_THAN_A_FLASH and not is_time_lapse
        if self._has_arrived and (is_time_lapse or track.sightings >= _MORE_THAN_A_FLASH):
            self._has_arrived = False
        elif not (self._steadiness or is_trusted or is_clear):
            # Patches of a tree or of water come and go, and a track that joins them leaps.
            start = max(self.undecided_since(time, frame_length), time - _REST / 2)
            self._run = deque([self._mark(detections)._replace(time=start)])
            return None
        elif not (self._step(detections, frame_length) and is_trusted and self._has_gone_far()):
            return None
        self.has_moved = self._is_moving = True
        return self._run[0].time

    def vanished_since(self, last: Sighting, then: Detections, now: Detections) -> float | None:
        """As `moved_since`, for the frame `then` in which it was last seen."""
        if self._is_moving:
            return self._last.time
        if self._track.is_confirmed and last.is_alone and self._is_prominent(last, then):
            return then.time if _differs(then, now, then.joined(last.blobs)[0]) else None
        return None

    def _rests(self, time: float, frame_length: float) -> bool:
        return time - self._last.time > max(_REST, 3.1 * frame_length)

    def _step(self, detections: Detections, frame_length: float) -> bool:
        """Add a step to the run, if it has made one."""
        if not self._has_stepped(detections):
            return False
        time, run = detections.time, self._run
        if self._rests(time, frame_length):
            run.clear()
            run.append(self._last._replace(time=time - frame_length))
        self._mark(detections)
        while len(run) > 1 and time - run[0].time > max(_HORIZON, 3 * frame_length):
            run.popleft()
        if time - run[-1].time >= _WAYPOINT_SPACING:
            run.append(self._last)
        return True

    def _has_gone_far(self) -> bool:
        way = min(max(_WAY * self._track.whole_size, _LEAST_WAY), self._most_way)
        return any(_distance(each, self._last) >= way for each in self._run)

    def _has_stepped(self, detections: Detections) -> bool:
        """Whether its box has moved, and the picture too. At a parked car, only the mask does."""
        if _distance(self._last, self._waypoint(detections)) < _STEP:
            return False
        # Under way, it is enough to look at the picture now and then.
        if self._seen is None or (self._is_moving and detections.time < self._look_due):
            return True
        box = union(np.array([self._box, self._track.box]))
        if has_stepped := _differs(self._seen, detections, box, _STEP):
            self._look_due = detections.time + _REST / 4
        return has_stepped

    def _mark(self, detections: Detections) -> Waypoint:
        self._last, self._box = self._waypoint(detections), self._track.box
        self._seen = detections if detections.camera_step is None else None
        return self._last

    def _waypoint(self, detections: Detections) -> Waypoint:
        (left, top, right, bottom), (x, y) = self._track.box.tolist(), self._track.drift.tolist()
        width, height = detections.pyramid.working.size
        edges = [
            left - x if left > 0 else math.nan,
            top - y if top > 0 else math.nan,
            right - x if right < width else math.nan,
            bottom - y if bottom < height else math.nan,
        ]
        return Waypoint(detections.time, edges)

    def _is_prominent(self, sighting: Sighting, detections: Detections) -> bool:
        area, (left, top, right, bottom) = self._track.area, self._track.box
        least = max(
            _LARGE * math.prod(detections.shape), _COMPACT * max(right - left, bottom - top) ** 2
        )
        return area >= least and detections.confidence(sighting.blobs) > _SURE


def _distance(one: Waypoint, other: Waypoint) -> float:
    """Along each axis, the lesser move of the two edges: a part that is lost moves only one."""
    left, top, right, bottom = map(abs, map(operator.sub, one.edges, other.edges))
    return math.hypot(_lesser(left, right), _lesser(top, bottom))


def _lesser(one: float, other: float) -> float:
    """Of those that are not NaN, or 0."""
    return (other if other < one else one) if one >= 0 else other if other >= 0 else 0


def _differs(one: Detections, other: Detections, box: np.ndarray, step: float = math.inf) -> bool:
    """Whether the picture in a box has changed as it does when an object takes a `step`."""
    around = slices(box + np.array([-2, -2, 2, 2]))
    old, new = one.luma[around], other.luma[around]
    if not old.size:
        return False
    if step < math.inf:  # under a drifting cloud the mask moves, and the pattern does not
        was, now = (np.maximum(cv2.blur(each, (_LIGHT, _LIGHT)), 1) for each in (old, new))
        old = old * (now / was)
    contrast = max(cv2.meanStdDev(each)[1].item() for each in (old, new))
    changed = np.count_nonzero(cv2.absdiff(old, new) > contrast / 2)
    least = min(old.shape) * min(step, max(old.shape) / 2) / 2
    return bool(changed > max(least, _NOISY * old.size))
