"""From the events of one connection to notices, in order, and each end once its files exist."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from typing import Any, Protocol

from mfcli.separation.tracking.events import EventFinder, Happening, Margins
from mfcli.watching.files import Files
from mfcli.watching.footage import Footage
from mfcli.watching.notices import Kind, Notice

LONGEST_EVENT = 600
"""Seconds. A longer one is divided, so that a busy street gives clips too."""
_MOST_UNSAVED = 16  # notices; with more, analysis waits for the disk


class Describe(Protocol):
    def __call__(self, kind: Kind, time: float, /, **fields: Any) -> Notice: ...


class Announcer:
    """Times are on the connection's clock. Files are written by a thread of its own."""

    def __init__(
        self,
        files: Files,
        margins: Margins,
        footage_since: Callable[[float], Footage],
        describe: Describe,
        tell: Callable[[Notice], None],
    ) -> None:
        self._files, self._margins, self._footage_since = files, margins, footage_since
        self._describe, self._tell = describe, tell
        self._saver, self._room = ThreadPoolExecutor(1), threading.Semaphore(_MOST_UNSAVED)
        self._current: Happening | None = None
        self._footage: Footage | None = None
        self._has_ended = False

    def follow(self, finder: EventFinder) -> None:
        """After each frame."""
        if finder.ongoing and finder.ongoing.end - finder.ongoing.start > LONGEST_EVENT:
            finder.end_event(goes_on=True)
        for happening in finder.ended():
            self._start(happening)
            self._has_ended = True
        if finder.ongoing:
            self._start(finder.ongoing)
        if self._current:
            end = self._current.end + self._margins.after
            if (self._footage is None or self._footage.reaches(end)) and self._has_ended:
                self._end()

    def close(self, finder: EventFinder) -> None:
        finder.end_event()
        self.follow(finder)
        self._end()
        self._saver.shutdown()

    def _start(self, happening: Happening) -> None:
        if happening is self._current:
            return
        self._end()  # its clip is cut short, and the next one shows the rest
        self._current, self._has_ended, event = happening, False, happening.event()
        if "clips" in self._files.names:
            self._footage = self._footage_since(event.start - self._margins.before)
        happening.is_announced = True
        self._opening = self._describe("start", event.start, box=event.box)
        self._later(self._tell, self._opening)

    def _end(self) -> None:
        if happening := self._current:
            event = happening.event()
            facts = {name: getattr(event, name) for name in ("box", "objects", "score")}
            notice = self._describe(
                "end", event.end, duration=round(event.end - event.start, 6), **facts
            )
            if self._footage:
                self._footage.reaches(event.end)
            self._later(self._save, happening, self._footage, notice, self._opening)
        self._current = self._footage = None

    def _save(
        self, happening: Happening, footage: Footage | None, end: Notice, start: Notice
    ) -> None:
        event = happening.event()
        if footage:
            with closing(footage):
                clip, thumbnail = self._files.save(
                    happening, footage, *self._margins.around([event])
                )
            end = replace(end, clip=clip, thumbnail=thumbnail)
        self._files.list_event(happening.event(start.time - event.start), start.clock)
        self._tell(end)

    def _later(self, work: Callable[..., None], *arguments: object) -> None:
        self._room.acquire()
        self._saver.submit(work, *arguments).add_done_callback(lambda _: self._room.release())
