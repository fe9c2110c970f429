"""One object: where it is, where it is going, and how it looked when last seen alone."""

from typing import NamedTuple

import numpy as np

from mfcli.background.camera.homography import transformed
from mfcli.separation.segmentation.patches import sizes
from mfcli.separation.tracking.detections import Detections

CONFIRMED = 5
"""Sightings. Rain and noise line up by chance in two or three frames, but not in so many."""
SPECK = 3
"""Working pixels, by which a speck's area changes as it crosses from one to the next."""
_FADING = 0.98  # for each sighting
_MOSTLY = 0.75
_MEMORY, _MEMORY_IN_GROUP = 3, 10  # sightings, over which the velocity is averaged


class Sighting(NamedTuple):
    track: Track
    blobs: list[int]
    is_alone: bool
    """If not, it shares the blobs with other objects, and its place within them is an estimate."""


class Appearance(NamedTuple):
    detections: Detections
    blobs: list[int]


class Track:
    def __init__(self, number: int, detections: Detections, blobs: list[int]) -> None:
        self.number, self.appearance = number, Appearance(detections, blobs)
        self.box, self.centre, self.area = detections.joined(blobs)
        self.whole_area, self.whole_size = self.area, float(sizes(self.box))
        """As they were before it began to pass behind something."""
        self.velocity = np.zeros(2)
        """In working pixels a second, in the scene and not in the frame."""
        self.drift = np.zeros(2)
        """How far the camera has moved it in the frame, in all."""
        self.sightings, self.dwarfed = 1, 0
        """In all, and in which it may have been a mere part of something else."""
        self.is_steady = True
        """Whether it was last seen about where, and as large as, it was expected."""
        self.seen_at = self.evident_at = self._time = detections.time
        """When it was last given a place, and when some of it last showed."""

    @property
    def is_confirmed(self) -> bool:
        return self.sightings >= CONFIRMED

    @property
    def is_independent(self) -> bool:
        return self.dwarfed < _MOSTLY * self.sightings

    def predict(self, detections: Detections) -> None:
        """Move it on to the time and the view of a new frame."""
        shift = self.velocity * (detections.time - self._time)
        if detections.camera_step is not None:
            moved = transformed(self.centre[None], detections.camera_step)[0]
            by_camera = np.nan_to_num(moved - self.centre)
            shift, self.drift = shift + by_camera, self.drift + by_camera
        self._shift(shift)
        self._time = detections.time

    def see(self, detections: Detections, blobs: list[int]) -> None:
        box, centre, area = detections.joined(blobs)
        # A sudden change of area is a part that was hidden or lost, and no motion.
        likeness = min(area / self.whole_area, self.area / area, 1) ** 4 if self.is_confirmed else 1
        size = max(box[2] - box[0], box[3] - box[1])
        self.whole_area = max(area, _FADING * self.whole_area)
        self.whole_size = max(size, _FADING * self.whole_size)
        is_on_course = self.sightings == 1 or np.hypot(*(centre - self.centre)) < 1 + size / 3
        self.is_steady = is_on_course and 0.5 < (area + SPECK) / (self.area + SPECK) < 2
        self._steer(likeness * (centre - self.centre), min(self.sightings, _MEMORY))
        self.box, self.centre, self.area, self.evident_at = box, centre, area, self._time
        self.appearance = Appearance(detections, blobs)

    def see_in_group(self, shift: np.ndarray, is_evident: bool) -> None:
        self._steer(shift, _MEMORY_IN_GROUP)
        self.is_steady = is_evident
        self._shift(shift)
        if is_evident:
            self.evident_at = self._time

    def _steer(self, error: np.ndarray, memory: int) -> None:
        """An alpha-beta filter."""
        if (lapse := self._time - self.seen_at) > 0:
            self.velocity = self.velocity + error / (memory * lapse)
        self.seen_at = self._time
        self.sightings += 1

    def _shift(self, shift: np.ndarray) -> None:
        self.centre, self.box = self.centre + shift, self.box + np.concatenate([shift, shift])
