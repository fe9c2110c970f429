"""The foreground with soft alpha, as a video or as numbered pictures."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from mfcli.media.frames import Planes
from mfcli.media.picture import Picture
from mfcli.media.video.writing import ProresWriter
from mfcli.separation.matting import cutout, cutout_type
from mfcli.separation.separated import Separated
from mfcli.separation.sinks.base import EVERYTHING, Sink
from mfcli.separation.sinks.videos import VideoSink


class CutoutVideo(VideoSink):
    needs, suffix = EVERYTHING, ".mov"

    def _open_writer(self, start: float) -> ProresWriter:
        format = replace(self._clip.format, dtype=cutout_type(self._clip.format))
        return ProresWriter(self._path, format, self._clip)

    @staticmethod
    def prepare(frame: Separated) -> Planes:
        return tuple(cutout(frame))


class CutoutFrames(Sink):
    needs = EVERYTHING

    def __init__(self, next_path: Callable[[], Path]) -> None:
        self._next_path = next_path

    @staticmethod
    def prepare(frame: Separated) -> bytes:
        from mfcli.media.images import png

        planes, format = cutout(frame), frame.format
        profile = None if format.planes == "gray" else format.profile
        return png.encode(Picture(np.dstack(list(planes[:3])), planes[3], icc=profile))

    def take(self, prepared: bytes, time: float) -> None:
        self._next_path().write_bytes(prepared)
