"""The outputs that are CSV files."""

import csv
from collections.abc import Sequence
from contextlib import ExitStack
from typing import ClassVar

import cv2

from mfcli.separation.separated import Separated
from mfcli.separation.sinks.base import FileSink, Needs
from mfcli.separation.tracking.events import Event, EventFinder

EVENT_COLUMNS = "start", "end", "duration", "box", "objects", "score", "peak"

Boxes = list[tuple[int, ...]]


class CsvSink(FileSink):
    needs = Needs.MASKS
    _heading: ClassVar[tuple[str, ...]]

    def _open(self, files: ExitStack) -> None:
        file = files.enter_context(self._path.open("w", encoding="ascii", newline=""))
        self._rows = csv.writer(file, lineterminator="\n")
        self._rows.writerow(self._heading)


class EventTable(CsvSink):
    _heading = EVENT_COLUMNS

    def finish(self, events: Sequence[Event]) -> None:
        self._rows.writerows(map(event_row, events))


def event_row(event: Event) -> tuple[object, ...]:
    """The box is one field, in the form of a zone."""
    box, duration = ",".join(map(str, event.box)), round(event.end - event.start, 6)
    return event.start, event.end, duration, box, event.objects, event.score, event.peak


class BoxTable(CsvSink):
    needs = Needs.MASKS | Needs.FRAMES
    _heading = ("frame", "time", "x", "y", "width", "height")

    @staticmethod
    def prepare(frame: Separated) -> Boxes:
        if not frame.coverage:
            return []
        outlines = cv2.findContours(frame.mask(), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return sorted(tuple(cv2.boundingRect(outline)) for outline in outlines)

    def take(self, prepared: Boxes, time: float) -> None:
        self._boxes, self._time = prepared, round(time, 6)

    def follow(self, finder: EventFinder, number: int) -> None:
        self._rows.writerows((number, self._time, *box) for box in self._boxes)
