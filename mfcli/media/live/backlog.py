"""The frames of a watched source that wait for their turn. There are never many."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import NamedTuple

from mfcli.media.frames import Frame, Frames, Planes
from mfcli.media.live.inputs import STALL, StreamError

_MOST_FRAMES, _MOST_BYTES = 128, 48 << 20  # that wait
_PATIENCE = 1  # seconds by which a frame may be late
_CLOCK_ERROR = 0.001  # a camera's clock may run fast by this share
_POLL = 0.1  # seconds


class Arrival(NamedTuple):
    frame: Frame
    """At the working size."""
    full: Planes
    """Empty, unless full frames are wanted."""
    clock: float
    """When it came, in seconds since 1970."""


class Backlog:
    """Reads frames in a thread. A source that is ahead of real time waits for its turn, as a file
    does. Of one that is behind, frames are skipped while the backlog is full.
    """

    def __init__(
        self,
        frames: Frames,
        downscale: Callable[[Planes], Planes],
        full_bytes: int,
        is_live: bool,
    ) -> None:
        """`full_bytes` is the size of a full frame, or 0 if those are not wanted."""
        room = max(2, min(_MOST_FRAMES, _MOST_BYTES // max(1, full_bytes)))
        self._waiting: queue.Queue[Arrival | Exception | None] = queue.Queue(room)
        self._is_live, self._is_closed, self._began = is_live, False, 0.0
        self.skipped = 0
        self._reader = threading.Thread(
            target=self._read, args=(frames, downscale, bool(full_bytes)), daemon=True
        )
        self._reader.start()

    def arrivals(self, stopping: threading.Event, may_stall: bool) -> Iterator[Arrival]:
        """Until the frames end or `stopping` is set."""
        waited = 0.0
        while not stopping.is_set():
            try:
                item, waited = self._waiting.get(timeout=_POLL), 0
            except queue.Empty:
                if may_stall and (waited := waited + _POLL) > STALL:
                    raise StreamError(f"no frame has come for {STALL} s") from None
                continue
            if isinstance(item, Exception):
                raise item
            if item is None:
                return
            yield item

    def is_late(self, moment: float) -> bool:
        """Whether a live source is by now well past this time of its own."""
        passed = time.monotonic() - self._began
        return self._is_live and passed > moment * (1 - _CLOCK_ERROR) + _PATIENCE

    def close(self) -> None:
        """From now on, frames are read only so that their source can finish."""
        self._is_closed = True

    def join(self) -> None:
        self._reader.join()

    def _read(
        self, frames: Frames, downscale: Callable[[Planes], Planes], keeps_full: bool
    ) -> None:
        try:
            with closing(frames):
                for planes, moment in frames:
                    self._began = self._began or time.monotonic() - moment
                    if self._is_closed and not self._is_live:
                        return
                    if self.is_late(moment) and self._waiting.full():
                        self.skipped += not self._is_closed
                    else:
                        working = Frame(downscale(planes), moment)
                        self._put(Arrival(working, planes * keeps_full, time.time()))
            self._put(None)
        except Exception as error:
            self._put(error)

    def _put(self, item: Arrival | Exception | None) -> None:
        while not self._is_closed:
            with suppress(queue.Full):
                return self._waiting.put(item, timeout=_POLL)
        return None
