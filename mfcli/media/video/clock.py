"""One clock for a video, whatever its timestamps do.

Time runs from 0 at the first frame. A gap in the recording stays a gap. Where the timestamps start
again, as in files that were joined, time goes on from the frame before.
"""

import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mfcli.media.ffmpeg import Ffmpeg, input_arguments

LEAST_RESET = 0.5
"""Seconds. Timestamps that step back by less are only out of order."""
_JUMP_IN_FRAMES = 3
_TRANSPORT_STREAM_WRAP = 2**33 / 90_000
_PACKET = re.compile(r"\[showinfo @ \w+\] \[info\] n:.* dts:(-?\d+) ")


class Clock:
    """Turns the timestamps of one reading into times."""

    def __init__(self, interval: float, origin: float | None = None) -> None:
        """`interval` holds until frames show their own.

        `origin` is the timestamp of the file's first frame, if this reading begins later.
        """
        self._interval, self._origin = interval, origin
        self.offsets: list[float] = []
        """Time less timestamp, at the start and after each reset."""

    def times[Item](self, stamped: Iterable[tuple[Item, float]]) -> Iterator[tuple[Item, float]]:
        """Each item with its time, which never runs back."""
        rest, last = iter(stamped), None
        ahead: list[tuple[Item, float]] = []
        while entry := (ahead.pop() if ahead else next(rest, None)):
            item, stamp = entry
            if last is None:
                self.offsets.append(-(stamp if self._origin is None else self._origin))
                last = stamp + self.offsets[-1]
            time = stamp + self.offsets[-1]
            jump = max(LEAST_RESET, _JUMP_IN_FRAMES * self._interval)
            if 0 < round(time - last, 9) <= jump:
                self._interval = time - last
            elif abs(time - last) > jump:
                ahead = list(islice(rest, 1))
                if ahead and 0 <= ahead[0][1] + self.offsets[-1] - last <= jump:
                    time = (last + ahead[0][1] + self.offsets[-1]) / 2  # one stray timestamp
                elif time < last:
                    time = last + self._interval
                    self.offsets.append(time - stamp)
            last = max(last, time)
            yield item, round(last, 9)


class Timestamps(NamedTuple):
    """The clock of a whole file, from its packets, which need no decoding."""

    times: array[float]
    resets: list[float]
    """By how much the clock is put forward at each reset, in all."""
    is_steady: bool
    """Whether each timestamp stands for one moment, so that one can seek to it."""


def survey(path: Path, stream: int, tick: float, interval: float) -> Timestamps:
    """Read through the file. Its timestamps count ticks of `tick` seconds."""
    ticks = array("q")

    def watch(line: str) -> None:
        if match := _PACKET.match(line):
            ticks.append(int(match[1]))

    arguments = [
        *(*input_arguments(path), "-map", f"0:V:{stream}", "-c", "copy", "-copyinkf"),
        *("-bsf:v", "showinfo,setts=ts=N", "-f", "null", "-"),
    ]
    with Ffmpeg(arguments, watch=watch) as ffmpeg:
        ffmpeg.finish_reading()  # what is wrong with the file is reported when it is decoded
    clock = Clock(interval)
    times = array("d", (time for _, time in clock.times((None, t * tick) for t in ticks)))
    resets = [offset - clock.offsets[0] for offset in clock.offsets[1:]]
    wraps = max(ticks, default=0) * tick >= _TRANSPORT_STREAM_WRAP
    return Timestamps(times, resets, not resets and not wraps)
