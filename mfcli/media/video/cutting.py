"""Cutting stretches of a clip into videos of their own."""

import math
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from mfcli.media.ffmpeg import Ffmpeg, file_url, input_arguments
from mfcli.media.frames import Frames
from mfcli.media.options import has_reached
from mfcli.media.source import Clip
from mfcli.media.video.clip import VideoClip
from mfcli.media.video.sound import Sound, sound_of
from mfcli.media.video.writing import VideoWriter

_COPIED_CODECS = {"h264": "avc1", "hevc": "hvc1", "av1": "av01", "vp9": "vp09"}  # with MP4's tags
_TIMED_CONTAINERS = ("mov", "matroska", "mpegts", "flv")  # the others lack some timestamps
_LONGEST_LEAD = 10  # seconds from the keyframe before a cut, which is x264's usual interval
_WORTH_A_SEEK = 5  # seconds


class Cut(NamedTuple):
    """The frames from `start` up to `end`, in seconds, and the .mp4 that is to hold them."""

    start: float
    end: float
    path: Path


def cut_clips(clip: Clip, cuts: Sequence[Cut]) -> None:
    """Write each cut with its sound: as a copy of the stored frames if that can be done."""
    if rest := [cut for cut in cuts if not (isinstance(clip, VideoClip) and _copy(clip, cut))]:
        _encode(clip, rest)


def frames_in(clip: Clip, spans: Sequence[tuple[float, float]]) -> Frames:
    """The frames in any of some stretches of time, each once."""
    waiting = deque(sorted(spans))
    while waiting:
        read = deque([waiting.popleft()])
        end = read[0][1]
        while waiting and (waiting[0][0] < end + _WORTH_A_SEEK or not clip.can_seek):
            end = max(end, waiting[0][1])
            read.append(waiting.popleft())
        with closing(clip.between(read[0][0], end)) as frames:
            for frame in frames:
                while has_reached(frame.time, read[0][1]):
                    read.popleft()
                if has_reached(frame.time, read[0][0]):
                    yield frame


def _copy(clip: VideoClip, cut: Cut) -> bool:
    """A copy has to begin at a keyframe. MP4's edit list hides the frames from there to the cut."""
    probe, options = clip.probe, clip.options
    is_as_stored = not (options.gray or options.width or options.fps) and options.channel is None
    is_playable = (
        probe.codec in _COPIED_CODECS and clip.layout.planes == "yuv420" and not probe.fields
    )
    if not (is_as_stored and is_playable and probe.container in _TIMED_CONTAINERS) or clip.resets:
        return False
    start, end = max(cut.start, options.start or 0), min(cut.end, options.end or math.inf)
    keyframe = clip.keyframe_before(start)
    if start - keyframe.time > _LONGEST_LEAD:
        return False
    sound = sound_of(clip, start, end, cut.path.suffix) or Sound()
    arguments = [
        *("-y", *keyframe.seek, "-itsoffset", f"{-probe.origin - start:.6f}"),
        *input_arguments(probe.path),
        *(*sound.input, "-map", f"0:V:{probe.stream}", *sound.output),
        *("-c:v", "copy", "-tag:v", _COPIED_CODECS[probe.codec], "-t", f"{end - start - 1e-4:.6f}"),
        *("-map_metadata", "-1", "-map_chapters", "-1", "-movflags", "+faststart"),
        *("-fflags", "+bitexact", file_url(cut.path)),
    ]
    with Ffmpeg(arguments) as ffmpeg:
        # As when a recording begins long before its first keyframe. Encoding reports a full disk.
        return ffmpeg.finish() is None


def _encode(clip: Clip, cuts: Sequence[Cut]) -> None:
    waiting = deque(sorted(cuts))
    writers: dict[Cut, VideoWriter] = {}
    with closing(frames_in(clip, [cut[:2] for cut in cuts])) as frames, ExitStack() as stack:
        for frame in frames:
            while waiting and has_reached(frame.time, waiting[0].start):
                cut = waiting.popleft()
                sound = sound_of(clip, frame.time, cut.end, cut.path.suffix)
                writer = VideoWriter(cut.path, clip.format, clip, sound=sound, is_compact=True)
                writers[cut] = stack.enter_context(writer)
            for cut in list(writers):
                if has_reached(frame.time, cut.end):
                    writers.pop(cut).finish()
                else:
                    writers[cut].write(frame)
