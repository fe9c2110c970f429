"""The last seconds of a live stream, as the clusters of a Matroska file (RFC 9559)."""

import threading
from collections import deque
from collections.abc import Iterator
from io import BufferedIOBase, BytesIO
from typing import NamedTuple

_SEGMENT, _CLUSTER, _TIMESTAMP, _SIMPLE_BLOCK = 0x18538067, 0x1F43B675, 0xE7, 0xA3
_FIRST_TRACK, _KEYFRAME = 0x81, 0x80
_TICK = 0.001  # seconds, in what ffmpeg writes
_MOST_BYTES = 96 << 20  # half a minute of 4K


class MatroskaCluster(NamedTuple):
    number: int
    time: float
    keyframe: float | None
    """The time of its first, if it has one."""
    data: bytes


class Recording:
    """Reads a pipe to its end, in a thread of its own."""

    def __init__(self, pipe: BufferedIOBase) -> None:
        self.header = b""
        self._clusters: deque[MatroskaCluster] = deque()
        self._bytes, self._guard = 0, threading.Lock()
        self._reader = threading.Thread(target=self._read, args=(pipe,), daemon=True)
        self._reader.start()

    def wait(self) -> None:
        self._reader.join()

    def forget_before(self, time: float) -> None:
        """Keep what is needed to show the frames from `time` on."""
        with self._guard:
            first = self._entry(time)
            while self._clusters and self._clusters[0].number < first:
                self._bytes -= len(self._clusters.popleft().data)

    def clusters(self, since: float, after: MatroskaCluster | None) -> list[MatroskaCluster]:
        """Those that follow one, or with none those from the keyframe before a time."""
        with self._guard:
            first = after.number + 1 if after else self._entry(since)
            return [each for each in self._clusters if each.number >= first]

    def _entry(self, time: float) -> int:
        entries = (
            c.number for c in self._clusters if c.keyframe is not None and c.keyframe <= time
        )
        return max(entries, default=0)

    def _read(self, pipe: BufferedIOBase) -> None:
        with pipe:
            for number, (identifier, start, content) in enumerate(_elements(pipe)):
                if identifier != _CLUSTER:
                    self.header += (start + content) * (not self._bytes)
                    continue
                with self._guard:
                    self._clusters.append(
                        MatroskaCluster(number, *_times(content), start + content)
                    )
                    self._bytes += len(start) + len(content)
                    while self._bytes > _MOST_BYTES:
                        self._bytes -= len(self._clusters.popleft().data)


def _times(cluster: bytes) -> tuple[float, float | None]:
    ticks = 0
    for identifier, _, content in _elements(BytesIO(cluster)):
        if identifier == _TIMESTAMP:
            ticks = int.from_bytes(content)
        elif identifier == _SIMPLE_BLOCK and content[0] == _FIRST_TRACK and content[3] & _KEYFRAME:
            return ticks * _TICK, (ticks + int.from_bytes(content[1:3], signed=True)) * _TICK
    return ticks * _TICK, None


def _elements(stream: BufferedIOBase) -> Iterator[tuple[int, bytes, bytes]]:
    """Each one's identifier, its bytes up to the content, and that. A segment is entered."""
    while (name := _variable(stream)) and (size := _variable(stream)):
        identifier = int.from_bytes(name)
        length = 0 if identifier == _SEGMENT else int.from_bytes(size) % (1 << 7 * len(size))
        if len(content := stream.read(length)) < length:
            return
        yield identifier, name + size, content


def _variable(stream: BufferedIOBase) -> bytes:
    """A number whose leading zeros say how many more bytes it has."""
    first = stream.read(1)
    return first and first + stream.read(8 - first[0].bit_length())
