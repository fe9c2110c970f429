"""Reading any run of frames from a stack's file, a chunk at a time."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from mfcli.compression.container import HEAD_BYTES, DamagedError, Fields, checksum
from mfcli.compression.stacks.directory import Directory
from mfcli.compression.stacks.planes import decode_plane
from mfcli.progress import Progress, silent


class StackFile:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.stack, self._chunks, self.times = Directory.read(file)

    def frames(self, wanted: range, progress: Progress = silent) -> Iterator[list[np.ndarray]]:
        """Each frame's planes. Chunks that hold none of these frames are not read."""
        for planes in self.runs(wanted, progress):
            # Copies, so that a frame which is still in use does not hold on to its chunk.
            yield from ([plane[i].copy() for plane in planes] for i in range(len(planes[0])))
            planes.clear()

    def runs(self, wanted: range, progress: Progress = silent) -> Iterator[list[np.ndarray]]:
        """The same, as (frames, height, width) planes for each chunk."""
        first, position = 0, HEAD_BYTES
        for count, length, expected in self._chunks:
            part = slice(max(wanted.start - first, 0), min(wanted.stop - first, count))
            if part.start < part.stop:
                progress("decoding", first + part.start - wanted.start, len(wanted))
                self._file.seek(position)
                data = self._file.read(length)
                if checksum(data) != expected:
                    start, end = self.times[first], self.times[first + count - 1]
                    raise DamagedError(
                        f"the frames from {start:g} s to {end:g} s were altered; "
                        "--start and --end can decode the others"
                    )
                yield self._decode(Fields(data), count, part)
            first, position = first + count, position + length

    def _decode(self, fields: Fields, count: int, part: slice) -> list[np.ndarray]:
        dtype = self.stack.format.dtype
        planes = [
            decode_plane(fields, (count, *shape), dtype, part) for shape in self.stack.plane_shapes
        ]
        fields.finish()
        return planes
