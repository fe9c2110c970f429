"""Recent frames, kept on disk so that a clip is decoded once and memory stays flat."""

import mmap
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np

from mfcli.errors import OutputError
from mfcli.media.frames import FrameFormat, Planes


class RingBuffer:
    """The last `capacity` frames, in a temporary file that vanishes with the process.

    Threads and forks may read it at the same time.
    """

    def __init__(self, format: FrameFormat, capacity: int) -> None:
        self._format, self._capacity = format, capacity
        self._values, self._dtype = format.values_per_frame, format.dtype
        self.count = 0
        with _writing():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        with _writing():
            self._file.close()

    def append(self, planes: Planes) -> None:
        with _writing():
            self._dtype = planes[0].dtype
            self._file.seek(self._offset(self.count))
            for plane in planes:
                self._file.write(np.ascontiguousarray(plane, self._dtype).data)
            self._file.flush()
        self.count += 1

    def __getitem__(self, number: int) -> Planes:
        # Mapped, since readers would share the file's one position.
        lead = (start := self._offset(number)) % mmap.ALLOCATIONGRANULARITY
        size = lead + self._values * self._dtype.itemsize
        with mmap.mmap(self._file.fileno(), size, offset=start - lead) as mapped:
            return self._format.split(np.frombuffer(mapped, self._dtype, offset=lead).copy())

    def _offset(self, number: int) -> int:
        return number % self._capacity * self._values * self._dtype.itemsize


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"cannot keep frames in the temporary folder: {error.strerror}; set TMPDIR to another"
        ) from error
