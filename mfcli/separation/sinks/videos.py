"""The outputs that have a picture for each frame."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np

from mfcli.media.frames import Frame, FrameFormat, Planes
from mfcli.media.picture import resize
from mfcli.media.source import Clip
from mfcli.media.video.joining import Piece, join_videos
from mfcli.media.video.sound import Sound, sound_of
from mfcli.media.video.writing import MaskWriter, ProresWriter, VideoWriter
from mfcli.separation.removal import clean
from mfcli.separation.separated import Separated
from mfcli.separation.sinks.base import EVERYTHING, FileSink, Needs
from mfcli.separation.tracking.events import Event

_WIDEST_PANEL = 1280


class VideoSink(FileSink):
    """Encodes the frames that it takes. Or else it is given pieces that others have encoded."""

    suffix = ".mp4"
    """That of a piece."""
    has_sound = False

    def _open(self, files: ExitStack) -> None:
        self._files, self._pieces = files, list[Piece]()
        self.start: float | None = None
        """The time of the first frame that it has encoded."""

    @classmethod
    def piece(cls, path: Path, clip: Clip, files: ExitStack) -> Self:
        """A sink for one stretch. The sound is added when the pieces are joined."""
        sink = cls(path, clip, files)
        sink.has_sound = False
        return sink

    def add_piece(self, piece: Piece) -> None:
        """It holds the next frames, for which `take` then gets None."""
        self._pieces.append(piece)

    def take(self, prepared: Planes | None, time: float) -> None:
        if prepared is None:
            return
        if self.start is None:
            self.start, self._writer = time, self._open_writer(time)
            self._files.enter_context(self._writer)
        self._writer.write(Frame(prepared, time))

    def finish(self, events: Sequence[Event]) -> None:
        if self._pieces:
            join_videos(self._pieces, self._path, self._sound(self._pieces[0].start))

    def _open_writer(self, start: float) -> VideoWriter | MaskWriter | ProresWriter:
        return VideoWriter(self._path, self._clip.format, self._clip, sound=self._sound(start))

    def _sound(self, start: float) -> Sound | None:
        clip = self._clip
        return sound_of(clip, start, clip.options.end, self.suffix) if self.has_sound else None


class BackgroundVideo(VideoSink):
    needs = Needs.BACKGROUND | Needs.COEFFICIENTS

    @staticmethod
    def prepare(frame: Separated) -> Planes:
        return frame.background()


class ForegroundVideo(VideoSink):
    needs = Needs.MASKS | Needs.FRAMES

    @staticmethod
    def prepare(frame: Separated) -> Planes:
        return frame.foreground()


class MaskVideo(VideoSink):
    needs = Needs.MASKS | Needs.FRAMES
    suffix = ".nut"  # Matroska would round a piece's times, and then their sums

    def _open_writer(self, start: float) -> MaskWriter:
        return MaskWriter(self._path, self._clip.format, self._clip)

    @staticmethod
    def prepare(frame: Separated) -> Planes:
        return (frame.mask(),)


class Preview(VideoSink):
    """Input, background and foreground side by side, no wider than players can take."""

    needs = EVERYTHING

    def _open_writer(self, start: float) -> VideoWriter:
        panel = _panel(self._clip.format)
        format = self._clip.format.resized(3 * panel.width, panel.height)
        return VideoWriter(self._path, format, self._clip)

    @staticmethod
    def prepare(frame: Separated) -> Planes:
        views = zip(frame.planes, frame.background(), frame.foreground(), strict=True)
        return tuple(
            np.hstack([resize(plane, shape[::-1]) for plane in planes])
            for planes, shape in zip(views, _panel(frame.format).plane_shapes, strict=True)
        )


def _panel(full: FrameFormat) -> FrameFormat:
    scale = min(1, _WIDEST_PANEL / full.width)
    width, height = (max(1, round(side * scale)) for side in full.size)
    across = max(2, full.chroma_steps[1])  # so that each panel begins a chroma sample
    return full.resized(width + -width % across, height + height % 2)


class CleanVideo(VideoSink):
    needs, has_sound = EVERYTHING, True
    prepare = staticmethod(clean)


class _StackSink(FileSink):
    def _open(self, files: ExitStack) -> None:
        from mfcli.media.stacks.tiff_writer import TiffStackWriter

        self._writer = files.enter_context(TiffStackWriter(self._path, self._clip))

    def take(self, prepared: np.ndarray, time: float) -> None:
        self._writer.write(prepared)


class Residual(_StackSink):
    needs = Needs.FRAMES | Needs.BACKGROUND

    @staticmethod
    def prepare(frame: Separated) -> np.ndarray:
        return frame.residual()


class LowRank(_StackSink):
    needs = Needs.BACKGROUND | Needs.COEFFICIENTS

    @staticmethod
    def prepare(frame: Separated) -> np.ndarray:
        return frame.format.to_pixels(frame.background())
