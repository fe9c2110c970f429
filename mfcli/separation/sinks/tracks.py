"""Each object's way through the clip, as CSV."""

from collections.abc import Sequence
from contextlib import ExitStack
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from mfcli.background.camera.homography import scaling, transformed
from mfcli.background.filters import dilated
from mfcli.separation.separated import Separated
from mfcli.separation.sinks.base import Needs, Sink
from mfcli.separation.sinks.tables import CsvSink
from mfcli.separation.tracking.detections import Detections, in_frame, slices, union
from mfcli.separation.tracking.events import Event, EventFinder
from mfcli.separation.tracking.history import RECORD, History, Place
from mfcli.separation.tracking.track import Sighting, Track

_MARGIN = 2  # working pixels, by which the mask's edges may lie outside a blob


class TrackArrays(Sink):
    needs = Needs.MASKS | Needs.FRAMES

    def __init__(self, files: ExitStack) -> None:
        self._history = History(files)
        self._corrections: WeakKeyDictionary[Track, np.ndarray] = WeakKeyDictionary()
        """From each centroid at the working size to that at full size, when last measured."""

    @staticmethod
    def prepare(frame: Separated) -> np.ndarray:
        """For each blob, at full size: its centre, its area and its edges."""
        return _at_full_size(frame)

    def take(self, prepared: np.ndarray, time: float) -> None:
        self._blobs = prepared

    def follow(self, finder: EventFinder, number: int) -> None:
        detections, blobs = finder.latest, self._blobs
        places = [self._place(sighting, detections, blobs) for sighting in finder.sightings]
        self._history.add(number, detections.time, finder, places)

    def _place(self, sighting: Sighting, detections: Detections, blobs: np.ndarray) -> Place:
        estimate, own = estimated_place(sighting, detections), blobs[sighting.blobs]
        own = own[own[:, 2] > 0]
        if not (sighting.is_alone and len(own)):
            return estimate[0] + self._corrections.get(sighting.track, 0), *estimate[1:]
        area, (left, top, right, bottom) = own[:, 2].sum(), union(own[:, 3:]).astype(int).tolist()
        centre = own[:, 2] @ own[:, :2] / area
        self._corrections[sighting.track] = centre - estimate[0]
        return centre, int(area), (left, top, right - left, bottom - top)

    def finish(self, events: Sequence[Event]) -> None:
        self._records = np.fromiter(self._history.records(), RECORD)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"tracks": self._records}


class TrackTable(CsvSink, TrackArrays):
    _heading = RECORD.names or ()
    needs = TrackArrays.needs

    def _open(self, files: ExitStack) -> None:
        super()._open(files)
        TrackArrays.__init__(self, files)

    def finish(self, events: Sequence[Event]) -> None:
        for record in self._history.records():
            number, frame, time, x, y, *rest = record.item()
            self._rows.writerow((number, frame, round(time, 6), f"{x:.2f}", f"{y:.2f}", *rest))

    def arrays(self) -> dict[str, np.ndarray]:
        return {}


def estimated_place(sighting: Sighting, detections: Detections) -> Place:
    """From what the tracker knows, at the working size."""
    track, pyramid = sighting.track, detections.pyramid
    zoom = scaling(pyramid.working.size, pyramid.full.size)
    area = round(track.area * zoom[0, 0] * zoom[1, 1])
    return transformed(track.centre[None], zoom)[0], area, in_frame(track.box, pyramid)


def _at_full_size(frame: Separated) -> np.ndarray:
    detections = frame.detections
    if not detections.pyramid.is_reduced or not len(detections.areas):
        return np.column_stack([detections.centres, detections.areas, detections.boxes])
    labels = detections.labels()
    nearest = np.where(labels > 0, labels, dilated(labels.astype(np.float32), _MARGIN))
    blobs, limits = np.zeros((len(detections.areas), 7)), np.tile(labels.shape[::-1], 2)
    for label, (blob, box) in enumerate(zip(blobs, detections.boxes, strict=True), 1):
        box = (box + _MARGIN * np.array([-1, -1, 1, 1])).clip(0, limits)
        left, top, width, height = in_frame(box, detections.pyramid)
        own = cv2.resize((nearest[slices(box)] == label).view(np.uint8), (width, height))
        own &= frame.mask()[top : top + height, left : left + width]
        moments, (x, y, width, height) = cv2.moments(own, binaryImage=True), cv2.boundingRect(own)
        if area := moments["m00"]:
            centre = left + moments["m10"] / area, top + moments["m01"] / area
            blob[:] = *centre, area, left + x, top + y, left + x + width, top + y + height
    return blobs
