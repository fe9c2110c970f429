"""Carrying a clip's sound over to a video that is made from it."""

from collections.abc import Sequence
from typing import NamedTuple

from mfcli.media.ffmpeg import input_arguments
from mfcli.media.source import FrameSource
from mfcli.media.video.clip import VideoClip
from mfcli.media.video.clock import LEAST_RESET
from mfcli.media.video.probe import seek_arguments

_LEAD = 2.0  # seconds; a seek in a format with no index can land late
_USUAL_LAYOUTS = (
    *("mono", "stereo", "1 channels", "2 channels", "2.1", "3.0", "4.0", "quad", "5.0", "5.1"),
    *("5.0(side)", "5.1(side)", "6.1", "7.1"),
)


class Sound(NamedTuple):
    """ffmpeg's arguments for a second input that has sound, and for encoding it."""

    input: Sequence[str] = ()
    output: Sequence[str] = ()


def sound_of(clip: FrameSource, start: float, end: float | None, suffix: str) -> Sound | None:
    """Every sound track, for a video of the type `suffix` whose first frame is at `start`.

    There is none when --fps has put the frames on another clock.
    """
    suffix = suffix.lower()
    if not isinstance(clip, VideoClip) or clip.options.fps:
        return None
    if not clip.probe.sounds or suffix == ".gif":
        return None
    first = clip.probe.origin + start
    ends = [clip.probe.origin + time for time in (end, clip.options.end) if time is not None]
    filters = [
        *_on_our_clock(clip.resets),
        f"atrim={first:.6f}" + (f":{min(ends):.6f}" if ends else ""),
        f"asetpts=PTS-({first:.6f})/TB",
    ]
    seek = seek_arguments(first - _LEAD) if start > _LEAD and clip.can_seek else []
    output = ["-map_chapters", "-1", "-af", ",".join(filters)]
    for number, track in enumerate(clip.probe.sounds):
        output += ["-map", f"1:{track.stream}", *_codec(number, track.layout, suffix)]
    return Sound(["-max_error_rate", "1", *seek, *input_arguments(clip.probe.path)], output)


def _codec(number: int, layout: str, suffix: str) -> list[str]:
    """AAC and Vorbis take the usual layouts. Opus takes any channels, but QuickTime has no Opus."""
    if layout in _USUAL_LAYOUTS:
        return [f"-c:a:{number}", "libvorbis" if suffix == ".webm" else "aac"]
    if suffix in (".mov", ".m4v"):
        return [f"-c:a:{number}", "pcm_s24le"]
    return [f"-c:a:{number}", "libopus", f"-mapping_family:a:{number}", "255"]


def _on_our_clock(resets: Sequence[float]) -> list[str]:
    """Filters that count the sound's resets, and put it forward as far as the frames were."""
    if not resets:
        return []
    count = f"st(0,ld(0)+lt(T,PREV_INT-{LEAST_RESET}))"
    # The resampler cuts or pads where the sound is longer or shorter than the frames at a join.
    return [f"asetpts='{count};PTS+{_lookup([0, *resets], 0)}/TB'", "aresample=async=1"]


def _lookup(values: Sequence[float], first: int) -> str:
    """An expression for the value whose index is in variable 0. A binary tree keeps it shallow."""
    if len(values) == 1:
        return f"({values[0]:.6f})"
    half = len(values) // 2
    lower, upper = _lookup(values[:half], first), _lookup(values[half:], first + half)
    return f"if(lt(ld(0),{first + half}),{lower},{upper})"
