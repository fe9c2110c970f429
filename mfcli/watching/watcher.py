"""Watching one source, through its losses, until it ends or is stopped."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mfcli.background.pyramid import LIVE, Pyramid
from mfcli.errors import InputError
from mfcli.media.addresses import redacted
from mfcli.media.identify import Media
from mfcli.media.live.backlog import Arrival, Backlog
from mfcli.media.live.inputs import RefusedError, StreamError, is_camera, open_input
from mfcli.media.live.stream import Connection, Stream
from mfcli.media.options import ReadOptions
from mfcli.media.pipes import is_pipe
from mfcli.media.source import FrameSource
from mfcli.separation.live import LiveSegmenter
from mfcli.separation.segmentation.edges import full_mask
from mfcli.separation.settings import Settings
from mfcli.separation.tracking.detections import Detections
from mfcli.separation.tracking.events import EventFinder, Margins
from mfcli.watching.announcer import Announcer
from mfcli.watching.files import Files
from mfcli.watching.footage import Footage, LiveFootage, StoredFootage
from mfcli.watching.notices import Kind, Notice, iso_clock
from mfcli.wording import counted

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 4  # seconds between tries to connect
_WARNING_INTERVAL = 60  # seconds


class WatchSettings(NamedTuple):
    """What is to be done with each source."""

    reading: ReadOptions
    margins: Margins
    settings_for: Callable[[FrameSource], Settings]
    finder_for: Callable[[FrameSource, Media | None], EventFinder]


class Watcher:
    def __init__(
        self,
        source: str | Path,
        settings: WatchSettings,
        tell: Callable[[Notice], None],
        stopping: threading.Event,
        turns: threading.Semaphore,
    ) -> None:
        """`source` is an address, or else a path. Frames are analysed by `turns`."""
        self._source, self._settings, self._tell = source, settings, tell
        self._stopping, self._turns = stopping, turns
        self._connection: Connection | None = None
        self._is_opening = self._is_connected = self._is_lost = False
        self._offset = self._time = 0.0  # of this connection's start, and of the latest frame
        self._clock: float | None = None  # at that frame
        self._warned_at = -math.inf

    def notice(self, kind: Kind, time_: float | None = None, /, **fields: Any) -> Notice:
        """For a time on the connection's clock, or for now."""
        now = time.time()
        passed = now - (self._clock or now) if time_ is None else self._offset + time_ - self._time
        moment, clock = round(self._time + passed, 6), iso_clock((self._clock or now) + passed)
        return Notice(redacted(str(self._source)), kind, moment, clock, **fields)

    def warn(self, message: str) -> None:
        self._tell(self.notice("warning", message=message))

    def abandon(self) -> bool:
        """From another thread, once `stopping` is set: end any wait for a first frame.

        Returns whether it is blocked in opening its source, and has nothing to finish.
        """
        if self._connection and not self._is_connected:
            self._connection.stop()
        return self._is_opening and self._clock is None

    def run(self, files: Files) -> None:
        source = self._source
        with closing(files):
            if isinstance(source, str) or is_camera(source):
                self._watch_through_losses(files)
            elif is_pipe(source):
                self._watch_stream(files)
            else:
                self._watch_file(Media(source, self._settings.reading), files)

    def _watch_file(self, media: Media, files: Files) -> None:
        if not media.path.exists():
            is_login = redacted(str(self._source)) != str(self._source)
            raise InputError("no such file" + "; an address begins with rtsp://" * is_login)
        if media.kind != "clip":
            raise InputError("this is a single image; give a video, or a folder of frames")
        clip = media.clip(mend_outliers=True)
        self._analyse(clip, media, files, lambda since: StoredFootage(clip))
        for warning in clip.warnings:
            self.warn(warning)

    def _watch_through_losses(self, files: Files) -> None:
        pause = _FIRST_PAUSE
        while not self._stopping.is_set():
            was_lost_at, cause = self._clock, "the stream ended"
            try:
                if self._watch_stream(files):
                    return
            except RefusedError as error:
                if self._clock is None:
                    raise
                cause = str(error)
            except StreamError as error:
                cause = str(error)
            if not self._is_lost and not self._stopping.is_set():
                self._is_lost = True
                self._tell(self.notice("lost", message=cause))
            pause = min(2 * pause, _LONGEST_PAUSE) if self._clock == was_lost_at else _FIRST_PAUSE
            self._stopping.wait(pause)

    def _watch_stream(self, files: Files) -> bool:
        """Returns whether the stream has come to its proper end."""
        with ExitStack() as cleanup:
            self._is_opening = True
            input = open_input(self._source, cleanup)
            self._is_opening = False
            connection = Connection(input, self._settings.reading, "clips" in files.names, cleanup)
            self._connection = connection
            if self._stopping.is_set():
                return True
            stream = connection.stream()
            self._analyse(stream, None, files, partial(LiveFootage, stream, folder=files.folder))
            if not self._stopping.is_set() and (failure := connection.failure()):
                raise failure
        return input.is_finite

    def _analyse(
        self,
        source: FrameSource,
        media: Media | None,
        files: Files,
        footage_since: Callable[[float], Footage],
    ) -> None:
        pyramid, connection = Pyramid.of(source.format, LIVE), self._connection
        _, margins, settings_for, finder_for = self._settings
        settings, finder = settings_for(source), finder_for(source, media)
        segmenter, wants_masks = LiveSegmenter(pyramid, settings), "mask" in files.names
        announcer = Announcer(files, margins, footage_since, self.notice, self._tell)
        full_bytes = wants_masks * pyramid.full.values_per_frame * pyramid.full.dtype.itemsize
        backlog = Backlog(source.frames(), pyramid.shrunk, full_bytes, is_live=media is None)
        try:
            for arrival in backlog.arrivals(
                self._stopping, bool(connection and not connection.is_finite)
            ):
                if not self._is_connected:
                    files.begin()
                self._note(arrival, is_live=media is None)
                self._report_skipped(backlog, _WARNING_INTERVAL)
                with self._turns:
                    found = segmenter(arrival.frame.planes, backlog.is_late(arrival.frame.time))
                    if segmenter.is_new_scene:
                        finder.cut()
                    finder.add(Detections(arrival.frame, pyramid, found.objects if found else None))
                announcer.follow(finder)
                if isinstance(source, Stream):
                    source.forget_before(finder.undecided_since - margins.before)
                if wants_masks:
                    mask = full_mask(found, arrival.full, 0, segmenter.framing, settings.region)
                    files.add_mask(mask, self._time, source)
        finally:
            backlog.close()
            if connection:
                connection.stop()
            announcer.close(finder)
            backlog.join()
            self._report_skipped(backlog, 0)
            self._is_connected = False

    def _note(self, arrival: Arrival, is_live: bool) -> None:
        if not self._is_connected:
            self._is_connected = True
            self._offset = self._time + max(0, arrival.clock - (self._clock or arrival.clock))
        before, self._time = self._time, self._offset + arrival.frame.time
        # A file is shown as if it had been playing since we began.
        self._clock = (
            arrival.clock if is_live or not self._clock else self._clock + self._time - before
        )
        if self._is_lost:
            self._is_lost = False
            self._tell(self.notice("back", arrival.frame.time))

    def _report_skipped(self, backlog: Backlog, interval: float) -> None:
        if backlog.skipped and time.monotonic() > self._warned_at + interval:
            skipped, backlog.skipped, self._warned_at = backlog.skipped, 0, time.monotonic()
            self.warn(f"it fell behind, and skipped {counted(skipped, 'frame')}")
