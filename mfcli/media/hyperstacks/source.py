"""Every channel and slice of a clip, read a chunk of frames at a time."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice, product, repeat
from typing import NamedTuple

import numpy as np

from mfcli.errors import InputError, LimitError
from mfcli.media.frames import FrameFormat
from mfcli.media.identify import Media
from mfcli.media.picture import Picture, Tags, widened
from mfcli.media.source import DEFAULT_RATE, Clip

MOST_PLANES = 1 << 16
"""Slices times channels."""

Layers = Iterator[tuple[float, Sequence[np.ndarray]]]
"""Each frame's time, and its planes with any alpha last."""


class StackFormat(NamedTuple):
    """A frame has a picture for each channel of each slice, and each picture has planes."""

    format: FrameFormat
    slices: int = 1
    channels: int = 1
    has_alpha: bool = False
    is_volume: bool = False
    """Whether the frames run through depth, and not through time."""
    has_channels_last: bool = False
    """Whether the channels were an array's last axis."""
    channel_names: tuple[str, ...] = ()
    tags: Tags = Tags()

    @property
    def plane_shapes(self) -> list[tuple[int, int]]:
        own = self.format.plane_shapes
        return [*own, *own[: self.has_alpha]] * (self.slices * self.channels)

    def pictures(self, planes: Sequence[np.ndarray]) -> list[Sequence[np.ndarray]]:
        """The planes of each picture."""
        count = len(self.format.plane_shapes) + self.has_alpha
        return [planes[start : start + count] for start in range(0, len(planes), count)]

    def to_picture(self, planes: Sequence[np.ndarray]) -> Picture:
        """One picture's planes as a still."""
        picture = self.format.to_picture(planes[: len(self.format.plane_shapes)])
        alpha = planes[-1] if self.has_alpha else None
        if alpha is not None and self.format.spare_bits:
            alpha = widened(alpha, self.format.bits)
        return replace(picture, alpha=alpha, tags=self.tags)

    def even_times(self, count: int) -> np.ndarray:
        return np.arange(count) * (self.format.calibration.interval or float(1 / DEFAULT_RATE))


class StackSource:
    """The frames of a clip, or only the one that is named."""

    def __init__(self, media: Media, frame: int | None = None) -> None:
        slices, channels = media.count_pictures()
        if slices * channels > MOST_PLANES:
            raise LimitError(f"over {MOST_PLANES:,} channels and slices; choose one with --series")
        options, self._frame = media.options, frame
        self._parts: list[Media] = []
        for series, channel in product(range(slices), range(channels)):
            chosen = replace(
                options,
                series=series if slices > 1 else options.series,
                channel=channel if channels > 1 else options.channel,
            )
            location = media.source if media.encoding == "array" else media.path
            self._parts.append(media if chosen == options else Media(location, chosen))
        self._clips = [part.clip(on_black=False) for part in self._parts]
        first, description = self._clips[0], self._clips[0].description
        self.is_lossy = description.is_lossy
        self.estimated_frames = first.estimated_frames if frame is None else 1
        names = tuple(description.axes.channels.names) if channels > 1 else ()
        self.stack = StackFormat(
            *(first.layout, slices, channels),
            has_alpha=description.has_alpha or _gains_alpha(media, first),
            is_volume=description.axes.frames == "depth",
            has_channels_last=media.encoding in ("NPY", "array"),
            channel_names=names if any(names) else (),
        )

    @property
    def damaged(self) -> bool:
        return any(clip.damaged for clip in self._clips)

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(warning for clip in self._clips for warning in clip.warnings))

    def count_frames(self) -> int:
        return self._clips[0].count_frames() if self._frame is None else 1

    def known_times(self) -> np.ndarray:
        """Every frame's time from the first, in a reading of its own."""
        with closing(self._clips[0].frames()) as frames:
            times = np.fromiter((frame.time for frame in frames), float)
        return times - times[0]

    def chunks(self, most: int) -> Iterator[tuple[list[float], list[np.ndarray]]]:
        """Times and (frames, height, width) planes. Each chunk overwrites the one before."""
        first = self._clips[0]
        if count := self.estimated_frames:  # equal chunks, with room for a guess that is a bit low
            most = min(most, math.ceil(1.01 * count / math.ceil(count / most)) + 1)
        dtype = self.stack.format.dtype
        planes = [np.empty((most, *shape), dtype) for shape in self.stack.plane_shapes]
        own, *theirs = self.stack.pictures(planes)
        layers, is_empty = self._layers(first), True
        if self._frame is not None:
            layers = islice(layers, self._frame, self._frame + 1)
        while times := _fill(own, layers):
            # Channels are opened in turn, as there may be more of them than of file handles.
            for part, buffers in zip(self._parts[1:], theirs, strict=True):
                stretch = replace(part.options, start=times[0], end=times[-1] + 2e-6)
                if _fill(buffers, self._layers(part.clip(stretch, on_black=False))) != times:
                    raise InputError("a channel lacks some frames; choose one with --channel")
            yield times, [plane[: len(times)] for plane in planes]
            is_empty = False
        if is_empty:
            raise InputError(f"there is no frame {self._frame}; they count from 0")

    def _layers(self, clip: Clip) -> Layers:
        with closing(clip.frames()) as frames, closing(clip.alphas()) as alphas:
            extras = ([alpha] for alpha in alphas) if self.stack.has_alpha else repeat([])
            for (planes, time), extra in zip(frames, extras, strict=False):
                yield time, [*planes, *extra]


def _gains_alpha(media: Media, clip: Clip) -> bool:
    """Whether a later frame is transparent somewhere, though the first is not."""
    may_have = clip.layout.planes == "rgb" and not clip.description.is_lossy
    if media.encoding not in ("GIF", "folder") or not may_have:
        return False
    with closing(clip.alphas()) as alphas:
        opaque = next(alphas).max()
        return any(alpha.min() < opaque for alpha in alphas)


def _fill(buffers: Sequence[np.ndarray], layers: Layers) -> list[float]:
    times = []
    for index, (time, planes) in enumerate(islice(layers, len(buffers[0]))):
        for buffer, plane in zip(buffers, planes, strict=True):
            buffer[index] = plane
        times.append(time)
    return times
