"""One connection to a live source. ffmpeg decodes it, and passes its packets on for clips."""

import os
import re
import threading
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mfcli.errors import InputError
from mfcli.media.addresses import redacted
from mfcli.media.axes import Axes
from mfcli.media.description import Description
from mfcli.media.ffmpeg import Ffmpeg
from mfcli.media.frames import Frame, FrameFormat, Frames
from mfcli.media.limits import MAX_FRAME_PIXELS
from mfcli.media.live.inputs import FIRST_KEYFRAME, STALL, LiveInput, RefusedError, StreamError
from mfcli.media.live.recording import Recording
from mfcli.media.options import ReadOptions
from mfcli.media.source import DEFAULT_RATE, FrameSource
from mfcli.media.video.clip import STAMPED_FRAMES, UNTAGGED, receive
from mfcli.media.video.clock import Clock
from mfcli.media.video.probe import colour_of

_HEADER = re.compile(rb"YUV4MPEG2 W(\d+) H(\d+) F(\d+):(\d+) \S+ A(\d+):(\d+)")
_FASTEST = 1000  # frames a second; a higher rate is the tick of a clock
# The first packets over RTSP have no timestamps.
_MENDED_TIMES = r"setts=pts=max(PTS\,max(DTS\,0)):dts=max(DTS\,min(PTS\,0)*gt(PTS\,NOPTS))"
_COPY = "-c:v", "copy", "-bsf:v", _MENDED_TIMES
_ENCODE = (
    *("-vf", "scale=trunc(iw/2)*2:trunc(ih/2)*2,format=yuv420p", "-fps_mode", "passthrough"),
    *("-c:v", "libx264", "-preset", "superfast", "-tune", "zerolatency"),
    *("-g", "50", "-threads", "1"),
)


class Connection:
    """A running ffmpeg. Another thread may `stop` it, which ends its frames."""

    def __init__(
        self, input: LiveInput, options: ReadOptions, records: bool, cleanup: ExitStack
    ) -> None:
        if options.channel is not None:
            raise InputError("--channel goes with files, not with live sources")
        self.is_finite, self._options = input.is_finite, options
        self.recording: Recording | None = None
        threads = "-threads", "1", "-filter_threads", "1"  # more would each hold a frame back
        retimed = ("-r", str(options.rate)) if options.rate else ()
        stream = "-map", f"0:V:{options.series or 0}"
        arguments = [
            *("-max_error_rate", "1", *threads, "-max_pixels", str(MAX_FRAME_PIXELS), *retimed),
            *(*input.arguments, *stream, "-fps_mode", "passthrough", "-vf", _filters(options)),
            *(*STAMPED_FRAMES, "-c:v", "rawvideo", "-f", "yuv4mpegpipe", "pipe:1"),
        ]
        with ExitStack() as handed_over:
            outlets = []
            if records:
                ours, theirs = os.pipe()
                handed_over.callback(os.close, theirs)
                outlets, self.recording = [theirs], Recording(os.fdopen(ours, "rb"))
                arguments += [
                    *(*stream, *(_COPY if input.is_compressed and not retimed else _ENCODE)),
                    # Decoded, since AAC from a transport stream cannot be copied into a pipe.
                    *("-map", "0:a:0?", "-c:a", "pcm_s16le", "-max_interleave_delta", "500000"),
                    *("-live", "1", "-cluster_time_limit", "500", "-write_crc32", "0"),
                    *("-flush_packets", "1", "-f", "matroska", f"pipe:{theirs}"),
                ]
            self._ffmpeg = cleanup.enter_context(
                Ffmpeg(arguments, data=input.data, outlets=outlets)
            )

    def stop(self) -> None:
        self._ffmpeg.interrupt()
        if self.recording:
            self.recording.wait()

    def stream(self) -> Stream:
        """Wait for the first frame."""
        deadline = threading.Timer(2 * STALL, self.stop)
        deadline.daemon = True
        if not self.is_finite:
            deadline.start()
        header = _HEADER.match(self._ffmpeg.pipe.readline(1000))
        deadline.cancel()
        if not header:
            raise self.failure() or StreamError("it holds no frames")
        width, height, frames, seconds, wide, high = map(int, header.groups())
        colour = colour_of(["pc" if self._options.gray else "tv", *["unknown"] * 3], width, height)
        format = FrameFormat(
            width,
            height,
            "gray" if self._options.gray else "yuv420",
            np.dtype("u1"),
            *colour.levels(8)[:2],
            colour,
        )
        format = replace(format, pixel_aspect=Fraction(wide or 1, high or 1))
        rate = Fraction(frames, seconds) if 0 < frames < _FASTEST * seconds else DEFAULT_RATE
        return Stream(
            Description(format, Axes(), False, rate),
            replace(self._options, series=None),
            self._ffmpeg,
            self.recording,
        )

    def failure(self) -> StreamError | None:
        """Once the frames have ended: why, if that was a fault."""
        cause = self._ffmpeg.finish()
        log = "\n".join(self._ffmpeg.errors)
        if refusal := re.search(r"40[13] \(?(Unauthorized|Forbidden)", log):
            return RefusedError(f"the server says {refusal[1]}; check the user and the password")
        if cause and "dimensions not set" in log:
            return StreamError(f"it has no keyframe in its first {FIRST_KEYFRAME} s")
        if (
            cause
            and re.search("Invalid data found|not on whitelist", log)
            and "Error opening input" in log
        ):
            return StreamError("not a stream in a format that mf reads")
        # ffmpeg repeats the address that it was given.
        return (
            StreamError(re.sub(r"'?\w+://\S+", "the address", redacted(cause))) if cause else None
        )


class Stream(FrameSource):
    """Frames as 8-bit video, on a clock that starts with the first."""

    def __init__(
        self,
        description: Description,
        options: ReadOptions,
        ffmpeg: Ffmpeg,
        recording: Recording | None,
    ) -> None:
        super().__init__(description, options)
        self.recording = recording
        self._ffmpeg, self._clock = ffmpeg, Clock(float(1 / self.rate))

    def stamp(self, time: float) -> float:
        """The timestamp that a moment has in the recording."""
        return time - self._clock.offsets[-1]

    def forget_before(self, time: float) -> None:
        if self.recording:
            self.recording.forget_before(self.stamp(time))

    def frames(self, size: tuple[int, int] | None = None) -> Frames:
        format = self.layout.resized(*size or self.layout.size)
        stamped = receive(self._ffmpeg, self.description.format, marker=b"FRAME\n")
        for planes, time in self._clock.times(stamped):
            yield Frame(format.fitted(planes), time)


def _filters(options: ReadOptions) -> str:
    levels, planes = ("pc", "gray") if options.gray else ("tv", "yuv420p")
    return f"{UNTAGGED},scale=out_range={levels},format={planes}"
