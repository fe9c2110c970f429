"""Video files as clips: ffmpeg decodes, and each raw frame follows its timestamp down one pipe."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mfcli.errors import InputError
from mfcli.media.decoder_log import DecoderLog
from mfcli.media.ffmpeg import Ffmpeg, input_arguments
from mfcli.media.frames import Frame, FrameFormat
from mfcli.media.picture import fit_width
from mfcli.media.probe import Probe, landing_time, probe, seek_arguments
from mfcli.media.source import DEFAULT_RATE, Clip, ClipOptions, Frames, has_reached
from mfcli.media.truncation import is_cut_short
from mfcli.threads import cpu_budget

_PIXELS_PER_THREAD = 300_000  # on smaller frames, handing work over costs more than it saves
_PIXEL_FORMATS = {"gray": "gray", "yuv420": "yuv420p", "rgb": "gbrp"}
_GREY = re.compile(r"gray|ya\d|mono")
_DEEP_GREY = re.compile(r"gray(9|1\d)|ya16")
_FULL_CHROMA = re.compile(r"rgb|bgr|gbr|pal|bayer|444")


class _Entry(NamedTuple):
    """Where decoding starts: ffmpeg's input options, and the time of the first frame they give."""

    arguments: tuple[str, ...] = ()
    time: float = 0.0


class VideoClip(Clip):
    """The first video stream of a file: upright, deinterlaced, and every stored frame once."""

    def __init__(self, path: Path, options: ClipOptions) -> None:
        super().__init__(options)
        self.path = path.absolute()
        self.probe = probe(path)
        self.format = _format(self.probe, options)
        self.rate = options.rate or self.probe.rate or DEFAULT_RATE
        self.estimated_frames = self._estimate_frames()
        # Under --fps, times come from counting frames; a raw stream has no times to seek by.
        self.can_seek = not options.fps and self.probe.duration is not None
        self._entry = self._find_entry(options)
        self._measure_levels()

    def frames(self, size: tuple[int, int] | None = None) -> Frames:
        format = self.format.resized(*size) if size else self.format
        return self._read(format, self.options, self._entry)

    def between(self, start: float, end: float) -> Frames:
        options = self._narrowed(start, end)
        return self._read(self.format, options, self._find_entry(options))

    def _estimate_frames(self) -> int | None:
        if self.probe.duration is None:
            return None
        stored = self.probe.duration * (self.probe.mean_rate or self.probe.rate or DEFAULT_RATE)
        duration = stored / self.rate if self.options.fps else self.probe.duration
        seconds = min(duration, self.options.end or math.inf) - (self.options.start or 0)
        return max(1, round(stored * seconds / duration))

    def _find_entry(self, options: ClipOptions) -> _Entry:
        """A keyframe at or before the start. Formats with no index can land after it: back off."""
        if not options.start or not self.can_seek:
            return _Entry()
        lead = 0.0
        while lead < options.start:
            position = self.probe.origin + options.start - lead
            landed = landing_time(self.path, position)
            if landed is not None and has_reached(options.start, landed - self.probe.origin):
                time = landed - self.probe.origin
                return _Entry(tuple(seek_arguments(position)), time) if time > 0 else _Entry()
            lead = max(2.0, 4 * lead)
        return _Entry()

    def _read(self, format: FrameFormat, options: ClipOptions, entry: _Entry) -> Frames:
        log, count, rate = DecoderLog(after_seek=bool(entry.arguments)), 0, options.rate
        with Ffmpeg(self._arguments(format, entry), watch=log.watch) as ffmpeg:
            for index, (planes, elapsed) in enumerate(_receive(ffmpeg, format)):
                time = float(index / rate) if rate else round(entry.time + elapsed, 9)
                if options.is_late(time):
                    break
                if not options.is_early(time):
                    count += 1
                    yield Frame(planes, time)
            else:
                if failure := ffmpeg.finish():
                    raise InputError(f"decoding stopped after {count} frames: {failure}")
                if is_cut_short(self.path):
                    log.damage = "the file is cut short"
        if not count:
            raise options.nothing_selected()
        if log.damage:
            self._report_damage(count, log.damage)
        if any(sorted(size) != sorted((self.probe.width, self.probe.height)) for size in log.sizes):
            self.damaged = True
            self._warnings.add("the frame size changes midway; all frames take the first size")

    def _arguments(self, format: FrameFormat, entry: _Entry) -> list[str]:
        wanted = math.ceil(self.probe.width * self.probe.height / _PIXELS_PER_THREAD)
        threads = min(cpu_budget(), wanted)
        # Such averaging hides block edges, and no other frame is predicted from those left rough.
        is_tiny = format.width * 4 <= self.format.width
        return [
            *("-max_error_rate", "1", "-filter_threads", str((threads + 1) // 2)),
            *("-threads", str(threads), "-skip_loop_filter", "noref" if is_tiny else "default"),
            *(*entry.arguments, *input_arguments(self.path), "-map", "0:V:0"),
            *("-vf", _filters(self.probe, format), "-fps_mode", "passthrough"),
            # The muxer's own thread writes these lines, so each comes just before its frame.
            *("-enc_time_base", "filter", "-stats_mux_pre", "pipe:1"),
            *("-stats_mux_pre_fmt", "{pts} {tb} {size}", "-avioflags", "direct"),
            *("-threads", "1", "-f", "rawvideo", "pipe:1"),
        ]


def _format(stream: Probe, options: ClipOptions) -> FrameFormat:
    """Planes that lose nothing by subsampling and, for most video, need no conversion."""
    width, height = fit_width(stream.width, stream.height, options.width)
    full = replace(stream.colour, full_range=True)
    format = FrameFormat(width, height, colour=full, pixel_aspect=stream.pixel_aspect)
    if _DEEP_GREY.match(stream.pixel_format):
        return replace(format, dtype=np.dtype("<u2"))
    if options.gray or _GREY.match(stream.pixel_format):
        return format
    if _FULL_CHROMA.search(stream.pixel_format):
        return replace(format, planes="rgb")
    black, white = (0, 255) if stream.colour.full_range else (16, 235)
    return replace(format, planes="yuv420", colour=stream.colour, black=black, white=white)


def _filters(stream: Probe, format: FrameFormat) -> str:
    """The chain from decoded frames to `format`. Steps with nothing to do pass frames through."""
    filters = []
    # Only where needed: it holds a frame back, which is lost if the stream changes size.
    if stream.interlaced and min(stream.width, stream.height) >= 8:
        filters.append("bwdif=mode=send_frame:deint=interlaced")
    if stream.pixel_format.startswith("yuv"):
        filters.append(f"setparams=colorspace={stream.colour.matrix}")
    flags = "area+accurate_rnd+full_chroma_int" if format.planes == "rgb" else "area"
    scale = f"scale={format.width}:{format.height}:flags={flags}:out_range={format.colour.range}"
    if format.planes == "yuv420":
        scale += f":out_color_matrix={format.colour.matrix}"
    layout = "gray16le" if format.dtype == np.uint16 else _PIXEL_FORMATS[format.planes]
    return ",".join([*filters, scale, f"format={layout}"])


def _receive(ffmpeg: Ffmpeg, format: FrameFormat) -> Frames:
    """Frames from the pipe, timed from the first. A broken timestamp never turns time back."""
    first, elapsed = None, 0.0
    while (line := ffmpeg.pipe.readline(100)).endswith(b"\n"):
        ticks, numerator, denominator, size = map(int, line.replace(b"/", b" ").split())
        values = np.empty(format.values_per_frame, format.dtype)
        if size != values.nbytes:
            raise InputError(f"ffmpeg sent a frame of {size} bytes, not {values.nbytes}")
        if ffmpeg.pipe.readinto(values.data) < size:
            return
        first = ticks if first is None else first
        elapsed = max(elapsed, (ticks - first) * numerator / denominator)
        planes = format.split(values)
        if format.planes == "rgb":  # ffmpeg stores green, blue, red
            planes = planes[2], planes[0], planes[1]
        yield Frame(planes, elapsed)
