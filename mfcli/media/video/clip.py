"""Video files as clips: ffmpeg decodes, and each raw frame follows its timestamp down one pipe."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mfcli.errors import InputError
from mfcli.media.colour import LUMA_SHARES
from mfcli.media.ffmpeg import Ffmpeg, input_arguments
from mfcli.media.frames import Frame, FrameFormat, Frames, Planes
from mfcli.media.options import ReadOptions, has_reached
from mfcli.media.source import DEFAULT_RATE, Alphas, Clip
from mfcli.media.video.clock import Clock, Timestamps, survey
from mfcli.media.video.decoder_log import DecoderLog
from mfcli.media.video.pixel_formats import name_of
from mfcli.media.video.probe import Probe, landing, seek_arguments
from mfcli.media.video.truncation import unread_part
from mfcli.threads import cpu_budget

# The muxer's own thread writes these lines, so each comes just before its frame.
STAMPED_FRAMES = (
    *("-enc_time_base", "filter", "-stats_mux_pre", "pipe:1"),
    *("-stats_mux_pre_fmt", "{pts} {tb} {size}", "-avioflags", "direct", "-threads", "1"),
)
UNTAGGED = "setparams=color_primaries=unknown:color_trc=unknown"
_PIXELS_PER_THREAD = 300_000  # on smaller frames, handing work over costs more than it saves


class Entry(NamedTuple):
    """A keyframe's time, and ffmpeg's options to begin there."""

    time: float = 0
    seek: Sequence[str] = ()


class VideoClip(Clip):
    """A video stream of a file: upright, deinterlaced, and every stored frame once."""

    def __init__(self, probe: Probe, options: ReadOptions) -> None:
        super().__init__(probe.description, options)
        self.probe = probe
        self._interval = float(1 / (probe.description.rate or DEFAULT_RATE))
        self._entries: dict[float, Entry] = {}
        self.estimated_frames = self._estimate_frames()

    @cached_property
    def can_seek(self) -> bool:
        # Under --fps, times come from counting frames; a raw stream has no times to seek by.
        if self.options.fps or self.description.duration is None:
            return False
        return self.probe.is_indexed or self._survey.is_steady

    @property
    def resets(self) -> Sequence[float]:
        """How far our clock is ahead of the timestamps after each time that they start again."""
        return () if self.probe.is_indexed else self._survey.resets

    def count_frames(self) -> int:
        options, times = self.options, self._survey.times
        retimed = (i / options.rate for i in range(len(times))) if options.rate else times
        return sum(not (options.is_early(float(t)) or options.is_late(float(t))) for t in retimed)

    def alphas(self) -> Alphas:
        format = replace(self.layout, planes="gray")
        decoder = ["-c:v", self.probe.alpha_decoder] if self.probe.alpha_decoder else []
        with_alpha = name_of(replace(format, planes="yuv444"), has_alpha=True)
        if not self.description.format.is_yuv or format.bits == 14:
            with_alpha = name_of(replace(format, planes="rgb"), has_alpha=True)
        filters = [f"format={with_alpha}", "alphaextract", *_scaling(format)]
        with closing(self._decode(self.options, format, filters, decoder)) as frames:
            yield from (frame.planes[0] for frame in frames)

    @cached_property
    def _survey(self) -> Timestamps:
        return survey(self.probe.path, self.probe.stream, self.probe.tick, self._interval)

    def _has_own_range(self) -> bool:
        """Deep grey video comes from thermal and scientific cameras."""
        is_grey = self.description.format.planes == "gray" and self.options.channel is None
        return is_grey and super()._has_own_range()

    def _estimate_frames(self) -> int | None:
        if self.description.duration is None:
            return None
        stored = self.description.duration * (self.probe.mean_rate or 1 / self._interval)
        duration = stored / self.rate if self.options.fps else self.description.duration
        seconds = min(duration, self.options.end or math.inf) - (self.options.start or 0)
        return max(1, round(stored * seconds / duration))

    def time_at(self, share: float) -> float:
        start, end = self.options.start or 0, self.options.end or math.inf
        return start + share * (min(end, self.description.duration or start) - start)

    def keyframe_time(self, time: float) -> float:
        return self.keyframe_before(max(0, time)).time

    def keyframe_before(self, start: float | None) -> Entry:
        """The last one at or before `start` that a reading can begin at."""
        if not start or not self.can_seek:
            return Entry()
        if (entry := self._entries.get(start)) is None:
            entry = self._entries[start] = self._find_keyframe(start)
            self._entries[entry.time] = entry
        return entry

    def _find_keyframe(self, start: float) -> Entry:
        """Formats with no index can land after the start: back off."""
        lead, origin = 0.0, self.probe.origin
        while lead < start:
            landed = landing(self.probe, origin + start - lead)
            if landed is not None and has_reached(start, landed - origin):
                seek = seek_arguments(origin + start - lead)
                return Entry(landed - origin, seek) if landed > origin else Entry()
            lead = max(2.0, 4 * lead)
        return Entry()

    def _read(self, options: ReadOptions, size: tuple[int, int]) -> Frames:
        format = self.layout.resized(*size)
        filters = _channel(format, options.channel) + _scaling(format)
        # Such averaging hides block edges, and no other frame is predicted from those left rough.
        is_tiny = format.width * 4 <= self.layout.width
        return self._decode(options, format, filters, ["-skip_loop_filter", "noref"] * is_tiny)

    def _decode(
        self, options: ReadOptions, format: FrameFormat, filters: list[str], decoder: Sequence[str]
    ) -> Frames:
        seek, count, rate = self.keyframe_before(options.start).seek, 0, options.rate
        log = DecoderLog(after_seek=bool(seek))
        clock = Clock(self._interval, self.probe.origin if seek else None)
        with Ffmpeg(self._arguments([*decoder, *seek], filters), watch=log.watch) as ffmpeg:
            for index, (planes, time) in enumerate(clock.times(receive(ffmpeg, format))):
                time = float(index / rate) if rate else time
                if options.is_late(time):
                    break
                if not options.is_early(time):
                    count += 1
                    yield Frame(planes, time)
            else:
                if failure := ffmpeg.finish_reading():
                    raise InputError(f"decoding stopped after {count} frames: {failure}")
                log.damage = unread_part(self.probe.path) or log.damage
        if not count:
            raise options.nothing_selected()
        if log.damage:
            self._report_damage(count, log.damage)
        if any(sorted(size) != sorted(self.description.format.size) for size in log.sizes):
            self.damaged = True
            self._warnings.add("the frame size changes midway; all frames take the first size")

    def _arguments(self, decoder: Sequence[str], filters: list[str]) -> list[str]:
        probe, stored = self.probe, self.description.format
        threads = min(cpu_budget(), math.ceil(stored.width * stored.height / _PIXELS_PER_THREAD))
        return [
            *("-max_error_rate", "1", "-filter_threads", str((threads + 1) // 2)),
            *("-threads", str(threads), *decoder, *input_arguments(probe.path)),
            *("-map", f"0:V:{probe.stream}", "-fps_mode", "passthrough"),
            *("-vf", ",".join(_preparation(probe) + filters)),
            *(*STAMPED_FRAMES, "-f", "rawvideo", "pipe:1"),
        ]


def _preparation(probe: Probe) -> list[str]:
    """Deinterlace, and leave only the matrix: the scaler refuses tags that it has no use for."""
    matrix = probe.matrix if probe.matrix in LUMA_SHARES else "unknown"
    filters = [UNTAGGED + f":colorspace={matrix}" * bool(probe.matrix)]
    # Only where needed: it holds a frame back, which is lost if the stream changes size.
    if probe.fields:
        filters += [f"setfield={probe.fields}", "bwdif=mode=send_frame:deint=interlaced"]
    return filters


def _channel(format: FrameFormat, number: int | None) -> list[str]:
    """Filters that leave only red, green or blue."""
    if number is None:
        return []
    rgb = name_of(replace(format, planes="rgb"))
    convert = f"scale=flags=accurate_rnd+full_chroma_int,format={rgb}"
    return [convert, f"extractplanes={'rgb'[number]}"]


def _scaling(format: FrameFormat) -> list[str]:
    """Filters that end in `format`. With nothing to do, they pass frames through."""
    flags = "area+accurate_rnd+full_chroma_int" if format.planes == "rgb" else "area"
    scale = f"scale={format.width}:{format.height}:flags={flags}:out_range={format.colour.range}"
    return [scale, f"format={name_of(format)}"]


def receive(
    ffmpeg: Ffmpeg, format: FrameFormat, marker: bytes = b""
) -> Iterator[tuple[Planes, float]]:
    """Frames from the pipe, with their timestamps in seconds. Each may follow a `marker`."""
    while (line := ffmpeg.pipe.readline(100)).endswith(b"\n"):
        ticks, numerator, denominator, size = map(int, line.replace(b"/", b" ").split())
        values = np.empty(format.values_per_frame, format.dtype)
        if size != values.nbytes:
            raise InputError(f"ffmpeg sent a frame of {size} bytes, not {values.nbytes}")
        if ffmpeg.pipe.read(len(marker)) != marker or ffmpeg.pipe.readinto(values.data) < size:
            return
        planes = format.split(values)
        if format.planes == "rgb":  # ffmpeg stores green, blue, red
            planes = planes[2], planes[0], planes[1]
        yield planes, ticks * numerator / denominator
