"""Learning about a video from its first frame, as ffmpeg decodes and turns it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from mfcli.errors import InputError
from mfcli.media.colour import LUMA_SHARES, Colour
from mfcli.media.ffmpeg import Ffmpeg, input_arguments
from mfcli.media.kinds import read_head
from mfcli.media.limits import check_frame_size

_SHOWINFO = r"\[Parsed_showinfo_0 @ \w+\] \[info\] "
_STREAM = r"\[info\]   Stream #0:\d+\S*: "
# The first log line that matches each pattern is kept.
_PATTERNS = {
    "duration": r"\[info\]   Duration: (\d+):(\d+):([\d.]+)",
    "mean_rate": _STREAM + r"Video: .*, ([\d.]+) fps",
    "stored_size": _STREAM + r"Video: .*?, (\d+)x(\d+)",
    "fields": _STREAM + r"Video: .*(?:top|bottom) (?:coded )?first",
    "sound": _STREAM + r"Audio: (?!none).* [1-9]\d* Hz",
    "clock": _SHOWINFO + r"config in time_base: (\d+/\d+), frame_rate: (\d+)/(\d+)",
    "frame": _SHOWINFO + r"n: *0 pts: *(\S+) .* fmt:(\S+) .*sar:(\d+)/(\d+) s:(\d+)x(\d+) i:(.)",
    "colour": _SHOWINFO + r"color_range:(\S+) color_space:(\S+) \w+:(\S+) color_trc:(\S+)",
    "too_large": r".*\[error\] Picture size (\d+)x(\d+) (?:exceeds|is invalid)",
}
_Findings = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Probe:
    """A video's first stream, after rotation."""

    width: int
    height: int
    pixel_format: str
    pixel_aspect: Fraction
    interlaced: bool
    colour: Colour
    rate: Fraction | None
    mean_rate: float | None
    duration: float | None
    """That of the container, which sound can make longer than the video."""
    origin: float
    """The first frame's time on the container's clock."""
    has_sound: bool


def probe(path: Path) -> Probe:
    """Describe the video in `path`, or say why it is none."""
    found, errors, failure = _first_frame(path, ())
    if "frame" not in found or "colour" not in found:
        raise _refusal(path, found, errors, failure)
    _, pixel_format, *numbers, scan = found["frame"]
    aspect_x, aspect_y, width, height = map(int, numbers)
    check_frame_size(width, height)
    frames, seconds = map(int, found["clock"][1:])
    hours, minutes, rest = map(float, found.get("duration", "000"))
    return Probe(
        width=width,
        height=height,
        pixel_format=pixel_format,
        pixel_aspect=Fraction(aspect_x, aspect_y) if aspect_x and aspect_y else Fraction(1),
        interlaced=scan != "P" or "fields" in found,
        colour=_colour(found["colour"], width, height),
        rate=Fraction(frames, seconds) if frames and seconds else None,
        mean_rate=float(found["mean_rate"][0]) if "mean_rate" in found else None,
        duration=hours * 3600 + minutes * 60 + rest or None,
        origin=_time(found),
        has_sound="sound" in found,
    )


def seek_arguments(position: float) -> list[str]:
    """Input options that start at a keyframe near `position` on the container's clock."""
    return ["-noaccurate_seek", "-seek_timestamp", "1", "-ss", f"{position:.6f}"]


def landing_time(path: Path, position: float) -> float | None:
    """The time of the frame at which decoding starts after a seek, on the container's clock."""
    found, _, _ = _first_frame(path, seek_arguments(position))
    return _time(found) if "frame" in found else None


def _first_frame(path: Path, seek: Sequence[str]) -> tuple[_Findings, Sequence[str], str | None]:
    found: _Findings = {}

    def watch(line: str) -> None:
        for name, pattern in _PATTERNS.items():
            if name not in found and (match := re.match(pattern, line)):
                found[name] = match.groups()

    arguments = [
        *("-copyts", "-threads", "1", *seek, *input_arguments(path), "-map", "0:V:0"),
        *("-frames:v", "1", "-filter_threads", "1", "-vf", "showinfo=checksum=0"),
        *("-fps_mode", "passthrough", "-f", "null", "-"),
    ]
    with Ffmpeg(arguments, watch=watch) as ffmpeg:
        failure = ffmpeg.finish()
    return found, ffmpeg.errors, failure


def _time(found: _Findings) -> float:
    ticks = found["frame"][0]
    return 0.0 if ticks == "NOPTS" else float(int(ticks) * Fraction(found["clock"][0]))


def _colour(tags: Sequence[str], width: int, height: int) -> Colour:
    """The stream's tags. Where it names no matrix, players go by its size, and so do we."""
    known = ("unknown" if tag in ("reserved", "(null)") else tag for tag in tags)
    levels, matrix, primaries, transfer = known
    if matrix not in LUMA_SHARES:
        high_definition = max(width, height) >= 1280 or min(width, height) > 576
        matrix = "bt709" if high_definition else "smpte170m"
    return Colour(matrix, levels == "pc", primaries, transfer)


def _refusal(
    path: Path, found: _Findings, errors: Sequence[str], failure: str | None
) -> InputError:
    for key in ("too_large", "stored_size"):
        if key in found and all(size := tuple(map(int, found[key]))):
            check_frame_size(*size)
    log = "\n".join(errors)
    if "moov atom not found" in log and read_head(path, 8)[4:] == b"ftyp":
        return InputError("the video's index is missing: the recording or the copy was cut short")
    if "matches no streams" in log:
        return InputError("sound only, with no video" if "sound" in found else "it holds no video")
    if "Error opening input" in log:
        return InputError("not a video, image or array in a format that mf reads")
    return InputError(f"no frame can be decoded: {failure or 'the video is empty or damaged'}")
