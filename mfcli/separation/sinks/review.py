"""A clip's review page."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from pathlib import Path

from mfcli.media.source import Clip
from mfcli.separation.drawing import shown_size, thumbnail
from mfcli.separation.review.page import Card, write_page
from mfcli.separation.review.timeline import Timeline
from mfcli.separation.separated import Separated
from mfcli.separation.sinks.base import FinishedWindow, Needs, Sink
from mfcli.separation.tracking.events import Event, Happening, Span
from mfcli.wording import clock_time, counted

_THUMBNAIL_SIDE, _QUALITY = 288, 55  # about 7 kB each


class Review(Sink):
    needs = Needs.MASKS

    def __init__(
        self,
        file: Path,
        page: Path,
        title: str,
        clip: Clip,
        clip_path: Callable[[int], Path] | None,
    ) -> None:
        """`file` is to become `page`. `clip_path` gives that of each event, if they are cut."""
        self._file, self._page, self._title, self._clip_path = file, page, title, clip_path
        self._clip, self._timeline = clip, Timeline(float(1 / clip.rate))
        self._thumbnails: list[bytes] = []
        self._unreliable: list[Span] = []

    @staticmethod
    def prepare(frame: Separated) -> float:
        return frame.coverage

    def take(self, prepared: float, time: float) -> None:
        self._timeline.add(time, prepared)

    def end_event(self, happening: Happening) -> None:
        self._thumbnails.append(thumbnail(happening, _THUMBNAIL_SIDE, _QUALITY))

    @staticmethod
    def prepare_window(window: FinishedWindow) -> list[Span]:
        times = window.model.window.times
        return [Span(times[0], times[-1])] * (window.model.window.kind == "lost")

    def end_window(self, prepared: list[Span]) -> None:
        self._unreliable += prepared

    def finish(self, events: Sequence[Event]) -> None:
        header = f"<p>{counted(len(events), 'event')} in {clock_time(self._timeline.length)[:-1]}."
        if self._unreliable:
            header += " Where the timeline is grey, the camera could not be followed."
        if self._clip.damaged:
            header += " The clip is damaged, and was read only in part."
        header += self._timeline.html(events, self._unreliable)
        cards = map(self._card, range(1, len(events) + 1), events, self._thumbnails)
        write_page(self._file, self._page, self._title or "Clip", header, cards)

    def _card(self, number: int, event: Event, jpeg: bytes) -> Card:
        width, height = shown_size(self._clip.format, _THUMBNAIL_SIDE)
        data = f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
        image = f'width="{width}" height="{height}" src="{data}"'
        clip = self._clip_path(number) if self._clip_path else None
        length = round(event.end - event.start, 6)
        return Card(number, event.start, length, event.objects, event.score, image, clip)
