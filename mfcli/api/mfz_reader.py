"""An open .mfz file, read a frame at a time by the plugins of other libraries."""

import io
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from mfcli.api.calls import public
from mfcli.compression import mfz
from mfcli.compression.container import HEAD_BYTES, peek
from mfcli.compression.stacks.decoder import StackFile
from mfcli.media.frames import FrameFormat
from mfcli.media.hyperstacks.export import frame_array, frame_shape
from mfcli.media.hyperstacks.source import StackFormat
from mfcli.threads import limited_threads


class MfzReader:
    """An image is a stack of one frame. Nothing is decoded until a frame is asked for."""

    @public
    def __init__(self, file: BinaryIO) -> None:
        file = file if file.seekable() else io.BytesIO(file.read())
        head = file.read(HEAD_BYTES)
        self.is_stack = peek(head)[1] == "stack"
        self._frames: Iterator[list[np.ndarray]] = iter(())
        self._index, self._frame = -2, np.empty(0)
        if self.is_stack:
            self._stored = StackFile(file)
            self.stack, self.times = self._stored.stack, self._stored.times
            return
        self._data = head + file.read()
        _, header = mfz.open_image(self._data)
        calibration, tags, _ = header.metadata()
        format = FrameFormat(
            *(header.width, header.height, "rgb" if header.channels == 3 else "gray", header.dtype),
            icc=header.icc(),
            calibration=calibration,
        )
        self.stack = StackFormat(format, has_alpha=header.deflated_alpha is not None, tags=tags)
        self.times = np.zeros(1)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of one frame."""
        return frame_shape(self.stack)

    @public
    def frame(self, index: int) -> np.ndarray:
        """Frames that are read in order share the decoding of their chunk."""
        if index == self._index:
            return self._frame
        follows, self._index = index == self._index + 1, -2
        with limited_threads():
            if not self.is_stack:
                self._frame = mfz.decode(self._data).to_array()
            else:
                if not follows:
                    self._frames = self._stored.frames(range(index, len(self.times)))
                self._frame = frame_array(self.stack, next(self._frames))
        self._index = index
        return self._frame
