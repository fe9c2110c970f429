"""Cutting a stretch of a clip into a video of its own."""

from contextlib import closing
from itertools import chain
from pathlib import Path

from mfcli.media.ffmpeg import input_arguments
from mfcli.media.probe import seek_arguments
from mfcli.media.source import Clip
from mfcli.media.video import VideoClip
from mfcli.media.video_writer import Sound, VideoWriter

_SOUND_LEAD = 2.0  # seconds; a seek in a format with no index can land late


def cut_clip(clip: Clip, start: float, end: float, path: Path) -> None:
    """Write the frames from `start` up to `end`, with their sound, to an .mp4.

    The frames are encoded anew, since a copy could begin only at a keyframe.
    """
    with closing(clip.between(start, end)) as frames:
        first = next(frames)
        sound = _sound(clip, first.time, min(end, clip.options.end or end))
        with VideoWriter(path, clip.format, clip, sound=sound) as writer:
            for frame in chain([first], frames):
                writer.write(frame)


def _sound(clip: Clip, start: float, end: float) -> Sound | None:
    """The first sound track, unless --fps has put the frames on another clock."""
    if not isinstance(clip, VideoClip) or not clip.probe.has_sound or clip.options.fps:
        return None
    first, last = clip.probe.origin + start, clip.probe.origin + end
    seek = seek_arguments(first - _SOUND_LEAD) if start > _SOUND_LEAD else []
    filters = f"atrim={first:.6f}:{last:.6f},asetpts=PTS-({first:.6f})/TB"
    return Sound(
        input=["-copyts", "-max_error_rate", "1", *seek, *input_arguments(clip.path)],
        output=[
            "-map",
            "0:v",
            "-map",
            "1:a:0",
            "-map_chapters",
            "-1",
            "-af",
            filters,
            "-c:a",
            "aac",
        ],
    )
