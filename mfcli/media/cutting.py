"""Cutting stretches of a clip into videos of their own."""

from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from mfcli.media.ffmpeg import input_arguments
from mfcli.media.probe import seek_arguments
from mfcli.media.source import Clip, has_reached
from mfcli.media.video import VideoClip
from mfcli.media.video_writer import Sound, VideoWriter

_SOUND_LEAD = 2.0  # seconds; a seek in a format with no index can land late


class Cut(NamedTuple):
    """The frames from `start` up to `end`, in seconds, and the .mp4 that is to hold them."""

    start: float
    end: float
    path: Path


def cut_clips(clip: Clip, cuts: Sequence[Cut]) -> None:
    """Write each cut with its sound. Frames are encoded anew: a copy begins only at a keyframe."""
    if clip.can_seek:
        for cut in cuts:
            _cut_in_one_reading(clip, [cut])
    elif cuts:
        _cut_in_one_reading(clip, cuts)


def _cut_in_one_reading(clip: Clip, cuts: Sequence[Cut]) -> None:
    waiting = deque(sorted(cuts))
    writers: dict[Cut, VideoWriter] = {}
    frames = clip.between(waiting[0].start, max(cut.end for cut in cuts))
    with closing(frames), ExitStack() as stack:
        for frame in frames:
            while waiting and has_reached(frame.time, waiting[0].start):
                cut = waiting.popleft()
                sound = sound_of(clip, frame.time, cut.end, cut.path.suffix)
                writer = VideoWriter(cut.path, clip.format, clip, sound=sound)
                writers[cut] = stack.enter_context(writer)
            for cut in list(writers):
                if has_reached(frame.time, cut.end):
                    writers.pop(cut).finish()
                else:
                    writers[cut].write(frame)


def sound_of(clip: Clip, start: float, end: float | None, suffix: str) -> Sound | None:
    """The first sound track, for a video of the type `suffix` whose first frame is at `start`.

    There is none when --fps has put the frames on another clock.
    """
    suffix = suffix.lower()
    if not isinstance(clip, VideoClip) or clip.options.fps:
        return None
    if not clip.probe.has_sound or suffix == ".gif":
        return None
    first = clip.probe.origin + start
    ends = [clip.probe.origin + time for time in (end, clip.options.end) if time is not None]
    trim = f"atrim={first:.6f}" + (f":{min(ends):.6f}" if ends else "")
    seek = seek_arguments(first - _SOUND_LEAD) if start > _SOUND_LEAD else []
    return Sound(
        input=["-copyts", "-max_error_rate", "1", *seek, *input_arguments(clip.path)],
        output=[
            *("-map", "0:v", "-map", "1:a:0", "-map_chapters", "-1"),
            *("-af", f"{trim},asetpts=PTS-({first:.6f})/TB"),
            *("-c:a", "libvorbis" if suffix == ".webm" else "aac"),
        ],
    )
