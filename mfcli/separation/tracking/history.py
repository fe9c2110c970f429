"""Where every object has been. It waits on disk until it is known which tracks were real."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np

from mfcli.separation.tracking.events import EventFinder

RECORD = np.dtype(
    [
        *(("id", "i8"), ("frame", "i8"), ("time", "f8"), ("x", "f8"), ("y", "f8")),
        *((name, "i8") for name in ("area", "left", "top", "width", "height")),
    ]
)
"""In the frame's own pixels."""
_AT_ONCE = 10_000  # records

Place = tuple[np.ndarray, int, tuple[int, int, int, int]]
"""A centre, an area and a box."""


class History:
    def __init__(self, files: ExitStack) -> None:
        self._file = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._real: set[int] = set()

    def add(self, frame: int, time: float, finder: EventFinder, places: list[Place]) -> None:
        """Keep a place for each of the finder's sightings."""
        tracks = [sighting.track for sighting in finder.sightings]
        for track in tracks:
            (self._real.add if finder.is_real(track) else self._real.discard)(track.number)
        records = [
            (track.number, frame, time, *centre, area, *box)
            for track, (centre, area, box) in zip(tracks, places, strict=True)
        ]
        self._file.write(np.array(sorted(records), RECORD).tobytes())

    def records(self) -> Iterator[np.void]:
        """By frame. Tracks are numbered from 1, in the order in which they began."""
        real = np.array(sorted(self._real), np.int64)
        self._file.seek(0)
        while data := self._file.read(_AT_ONCE * RECORD.itemsize):
            records = np.frombuffer(data, RECORD)
            records = records[np.isin(records["id"], real)]
            records["id"] = np.searchsorted(real, records["id"]) + 1
            yield from records
