"""Learning about a video from its first frame, as ffmpeg decodes and turns it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mfcli.errors import InputError
from mfcli.media.axes import Axes, Choice
from mfcli.media.calibration import Calibration
from mfcli.media.colour import MATRICES, Colour
from mfcli.media.description import Description
from mfcli.media.ffmpeg import Ffmpeg, input_arguments
from mfcli.media.formats import read_head
from mfcli.media.frames import FrameFormat
from mfcli.media.limits import check_frame_size
from mfcli.media.options import ReadOptions
from mfcli.media.picture import check_channel
from mfcli.media.video.pixel_formats import samples_of

_SHOWINFO = r"\[Parsed_showinfo_0 @ \w+\] \[info\] "
_STREAM = re.compile(r"\[info\]   Stream #0:(\d+)\S*: (Video|Audio): (.*)")
_SOUND = re.compile(r"(?!none).* [1-9]\d* Hz, ([^,]+)")
# The first log line that matches each pattern is kept.
_PATTERNS = {
    "container": r"\[info\] Input #0, (\w+)",
    "duration": r"\[info\]   Duration: (\d+):(\d+):([\d.]+)",
    "overrun": r".*File extends beyond end of segment",
    "side_alpha": r"(?i)\[info\] +alpha_mode +: 1",
    "clock": _SHOWINFO + r"config in time_base: (\d+/\d+), frame_rate: (\d+)/(\d+)",
    "frame": _SHOWINFO + r"n: *0 pts: *(\S+) .* fmt:(\S+) .*sar:(\d+)/(\d+) s:(\d+)x(\d+) i:(.)",
    "colour": _SHOWINFO + r"color_range:(\S+) color_space:(\S+) \w+:(\S+) color_trc:(\S+)",
    "too_large": r".*\[error\] Picture size (\d+)x(\d+) (?:exceeds|is invalid)",
}
_INDEXED = ("mov", "matroska", "avi", "asf", "mxf", "nut", "dv", "ivf", "yuv4mpegpipe")
_LOSSLESS_CODECS = (
    "ffv1",
    "png",
    "ppm",
    "pgm",
    "rawvideo",
    "qtrle",
    "huffyuv",
    "ffvhuff",
    "utvideo",
)
# ffmpeg's own decoders skip the alpha that WebM keeps beside these codecs.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
_LEAST_INTERLACED_SIDE = 8
# A broadcast can begin with a film and go on with the news.
_MAY_TURN_INTERLACED = re.compile(r"(mpeg2video|h264(?!.*progressive)).*, \d+x(480|576|1080)\b")


class SoundTrack(NamedTuple):
    """A sound track that can be decoded."""

    stream: int
    layout: str
    """Such as "stereo", "5.1.4" or "9 channels"."""


class Probe(NamedTuple):
    """One video stream of a file, after rotation."""

    path: Path
    stream: int
    """Its place among the video streams."""
    description: Description
    container: str
    codec: str
    is_indexed: bool
    """Whether the container has an index, and timestamps that cannot start again."""
    matrix: str | None
    """That of the stored frames, if they are YUV."""
    fields: str | None
    """If interlaced, the field that comes first: "tff", "bff", or "auto" where frames say it."""
    alpha_decoder: str | None
    mean_rate: float | None
    origin: float
    """The first frame's timestamp, in seconds."""
    tick: float
    sounds: Sequence[SoundTrack]


class _Report:
    """What ffmpeg logs as it decodes one frame."""

    def __init__(self, path: Path, stream: int, seek: Sequence[str] = ()) -> None:
        self.found: dict[str, tuple[str, ...]] = {}
        self.videos: list[str] = []
        self.sounds: list[SoundTrack] = []
        self._seen: set[str] = set()
        arguments = [
            *("-threads", "1", *seek, *input_arguments(path), "-map", f"0:V:{stream}"),
            *("-frames:v", "1", "-filter_threads", "1", "-vf", "showinfo=checksum=0"),
            *("-fps_mode", "passthrough", "-f", "null", "-"),
        ]
        self._lists_input = True
        with Ffmpeg(arguments, watch=self._watch) as ffmpeg:
            self.failure = ffmpeg.finish_reading()
        self.errors = ffmpeg.errors

    @property
    def timestamp(self) -> float:
        ticks = self.found["frame"][0]
        return 0.0 if ticks == "NOPTS" else float(int(ticks) * Fraction(self.found["clock"][0]))

    def _watch(self, line: str) -> None:
        for name, pattern in _PATTERNS.items():
            if name not in self.found and (match := re.match(pattern, line)):
                self.found[name] = match.groups()
        self._lists_input &= not line.startswith("[info] Stream mapping")
        if self._lists_input and (match := _STREAM.match(line)) and match[1] not in self._seen:
            self._seen.add(match[1])  # one that is in several programs is listed with each
            if match[2] == "Video" and "(attached pic)" not in line:
                self.videos.append(match[3])
            elif match[2] == "Audio" and (sound := _SOUND.match(match[3])):
                self.sounds.append(SoundTrack(int(match[1]), sound[1]))


def probe(path: Path, options: ReadOptions) -> Probe:
    """Describe the video stream that --series picks, or say why there is none."""
    report = _Report(path, options.series or 0)
    series = Choice(["x".join(_stored_size(line) or ()) for line in report.videos], default=0)
    stream = series.pick("series", options.series) if report.videos else 0
    found = report.found
    if "frame" not in found or "colour" not in found:
        raise _refusal(path, report)
    line = report.videos[stream]
    samples, codec = samples_of(found["frame"][1]), line.split()[0].rstrip(",")
    format = _format(found)
    fields = (
        _fields(line, found["frame"][6]) if min(format.size) >= _LEAST_INTERLACED_SIDE else None
    )
    alpha_decoder = _ALPHA_DECODERS.get(codec) if "side_alpha" in found else None
    hours, minutes, rest = map(float, found.get("duration", "000"))
    listed = re.search(r", ([\d.]+)(k?) fps", line)
    mean_rate = listed and Fraction(listed[1]) * (1000 if listed[2] else 1)
    return Probe(
        path=path,
        stream=stream,
        description=Description(
            format=format if options.channel is None else _one_channel(format, options.channel),
            axes=Axes(series=series),
            has_alpha=samples.has_alpha or bool(alpha_decoder),
            rate=_nominal_rate(found, mean_rate),
            duration=hours * 3600 + minutes * 60 + rest or None,
            is_lossy=format.is_yuv or codec not in _LOSSLESS_CODECS,
            is_converted=bool(fields) or not samples.is_exact or _is_resampled(line, format),
        ),
        container=found["container"][0],
        codec=codec,
        is_indexed=found["container"][0] in _INDEXED and "overrun" not in found,
        matrix=format.colour.matrix if format.is_yuv else None,
        fields=fields,
        alpha_decoder=alpha_decoder,
        mean_rate=float(mean_rate) if mean_rate else None,
        origin=report.timestamp,
        tick=float(Fraction(found["clock"][0])),
        sounds=report.sounds,
    )


def seek_arguments(position: float) -> list[str]:
    """Input options that start at a keyframe near the timestamp `position`."""
    return ["-noaccurate_seek", "-seek_timestamp", "1", "-ss", f"{position:.6f}"]


def landing(video: Probe, position: float) -> float | None:
    """The timestamp of the frame at which decoding starts after a seek."""
    report = _Report(video.path, video.stream, seek_arguments(position))
    return report.timestamp if "frame" in report.found else None


def _format(found: dict[str, tuple[str, ...]]) -> FrameFormat:
    planes, bits, *_ = samples_of(found["frame"][1])
    aspect_x, aspect_y, width, height = map(int, found["frame"][2:6])
    check_frame_size(width, height)
    colour = colour_of(found["colour"], width, height)
    if not planes.startswith("yuv"):
        colour = replace(colour, full_range=True)
    dtype = np.dtype(np.uint8 if bits == 8 else np.uint16)
    black, white, _ = colour.levels(bits)
    aspect = Fraction(aspect_x, aspect_y) if aspect_x and aspect_y else Fraction(1)
    calibration = Calibration(None if aspect == 1 else (float(aspect), 1))
    spare_bits = 8 * dtype.itemsize - bits
    return FrameFormat(
        width, height, planes, dtype, black, white, colour, aspect, None, spare_bits, calibration
    )


def _nominal_rate(found: dict[str, tuple[str, ...]], mean: Fraction | None) -> Fraction | None:
    """ffmpeg guesses it from timestamps, and far too low where most frames have none."""
    frames, seconds = map(int, found["clock"][1:])
    guessed = Fraction(frames, seconds) if frames and seconds else None
    is_raw = "duration" not in found  # then the mean is only a default
    return mean if guessed and mean and mean > 2 * guessed and not is_raw else guessed


def _one_channel(format: FrameFormat, number: int) -> FrameFormat:
    check_channel(number, len(format.plane_shapes))
    return format.as_gray()


def colour_of(tags: Sequence[str], width: int, height: int) -> Colour:
    """The stream's tags. Where it names no matrix, players go by its size, and so do we."""
    known = ("unknown" if tag in ("reserved", "(null)") else tag for tag in tags)
    levels, matrix, primaries, transfer = known
    if matrix not in MATRICES:
        high_definition = max(width, height) >= 1280 or min(width, height) > 576
        by_size = "bt709" if high_definition else "smpte170m"
        matrix = "bt2020nc" if "bt2020" in matrix or primaries == "bt2020" else by_size
    return Colour(matrix, levels == "pc", primaries, transfer)


def _fields(line: str, scan: str) -> str | None:
    """Many codecs have no flag for it, and leave it to the container."""
    if scan != "P":
        return "auto"
    if order := re.search(r"(top|bottom) (?:coded )?first", line):
        return f"{order[1][0]}ff"
    return "auto" if _MAY_TURN_INTERLACED.match(line) else None


def _is_resampled(line: str, format: FrameFormat) -> bool:
    """To turn frames whose chroma is halved only one way, ffmpeg first resamples it."""
    stored = re.search(r", yuv[aj]?(4\d\d)p", line)
    return bool(stored and format.planes != f"yuv{stored[1]}")


def _stored_size(line: str) -> tuple[str, ...] | None:
    size = re.search(r", (\d+)x(\d+)", line)
    return size and size.groups()


def _refusal(path: Path, report: _Report) -> InputError:
    for size in (
        report.found.get("too_large"),
        *(_stored_size(line) for line in report.videos[:1]),
    ):
        if size and all(map(int, size)):
            check_frame_size(*map(int, size))
    log = "\n".join(report.errors)
    if "moov atom not found" in log and read_head(path, 8)[4:] == b"ftyp":
        return InputError("the video's index is missing: the recording or the copy was cut short")
    if "matches no streams" in log:
        return InputError("sound only, with no video" if report.sounds else "it holds no video")
    if "Error opening input" in log:
        return InputError("not a video, image or array in a format that mf reads")
    return InputError(
        f"no frame can be decoded: {report.failure or 'the video is empty or damaged'}"
    )
