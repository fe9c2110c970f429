"""All events in a row, as one video with their boxes and the time drawn in."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from mfcli.media.colour import Colour
from mfcli.media.frames import Frame, FrameFormat
from mfcli.media.options import has_reached
from mfcli.media.source import Clip
from mfcli.media.video.cutting import frames_in
from mfcli.media.video.writing import VideoWriter
from mfcli.separation.drawing import draw_boxes, draw_caption, shown, shown_size
from mfcli.separation.sinks.base import FileSink, Needs
from mfcli.separation.sinks.tracks import estimated_place
from mfcli.separation.tracking.detections import Edges
from mfcli.separation.tracking.events import Event, EventFinder, Margins
from mfcli.separation.tracking.history import History
from mfcli.threads import ordered_map
from mfcli.wording import clock_time

_LONGEST_SIDE = 1280
_LONGEST_FRAME = 0.5  # seconds, for a still of a time-lapse


class Digest(FileSink):
    needs = Needs.MASKS

    def __init__(self, path: Path, clip: Clip, files: ExitStack, margins: Margins) -> None:
        super().__init__(path, clip, files)
        self._margins, self._size = margins, shown_size(clip.format, _LONGEST_SIDE)

    def _open(self, files: ExitStack) -> None:
        self._history = History(files)

    def follow(self, finder: EventFinder, number: int) -> None:
        places = [estimated_place(sighting, finder.latest) for sighting in finder.sightings]
        self._history.add(number, finder.latest.time, finder, places)

    def finish(self, events: Sequence[Event]) -> None:
        clip, length = self._clip, min(float(1 / self._clip.rate), _LONGEST_FRAME)
        colour = Colour() if clip.format.colour.is_hdr else clip.format.colour
        format = FrameFormat(*self._size, "rgb", colour=replace(colour, full_range=True))
        with (
            VideoWriter(self._path, format, clip, is_compact=True) as writer,
            closing(self._captioned(events)) as frames,
            closing(ordered_map(self._drawn, frames)) as pictures,
        ):
            for number, picture in enumerate(pictures):
                writer.write(Frame(tuple(np.moveaxis(picture, 2, 0)), number * length))

    def _captioned(self, events: Sequence[Event]) -> Generator[tuple[Frame, str, dict[int, Edges]]]:
        if not events:
            with closing(self._clip.frames()) as frames:
                yield next(frames), "no events", {}
            return
        by_time = groupby(self._history.records(), lambda record: record["time"])
        time, records = next(by_time, (np.inf, iter(())))
        number = 0
        with closing(frames_in(self._clip, self._margins.around(events))) as frames:
            for frame in frames:
                while not has_reached(time, frame.time):
                    time, records = next(by_time, (np.inf, records))
                rows = [r.item() for r in records] if has_reached(frame.time, time) else []
                while number + 1 < len(events) and has_reached(
                    frame.time,
                    max(events[number].end, events[number + 1].start - self._margins.before),
                ):
                    number += 1
                caption = f"{clock_time(frame.time)}  event {number + 1} of {len(events)}"
                yield (
                    frame,
                    caption,
                    {n: (x, y, x + width, y + height) for n, *_, x, y, width, height in rows},
                )

    def _drawn(self, captioned: tuple[Frame, str, dict[int, Edges]]) -> np.ndarray:
        (frame, caption, boxes), format = captioned, self._clip.format
        picture = shown(frame.planes, format, self._size)
        draw_boxes(picture, boxes.values(), format.size, map(str, boxes))
        draw_caption(picture, caption)
        return picture
