"""Writing frames as video, at their own times. A video starts at its first frame."""

import math
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from mfcli.errors import OutputError
from mfcli.media import matroska
from mfcli.media.ffmpeg import Ffmpeg, file_url
from mfcli.media.frames import Frame, FrameFormat
from mfcli.media.kinds import WRITABLE_VIDEO_SUFFIXES
from mfcli.media.picture import cast, to_eight_bits
from mfcli.media.source import Clip

_FOURCCS = {"gray": b"Y800", "yuv420": b"I420", "rgb": b"G3\0\x08"}
_ONE_BIT_FOURCC = b"B0W1"
_VP9 = ("-c:v", "libvpx-vp9", "-deadline", "realtime", "-cpu-used", "8")
# A palette for each frame: one for all would keep the whole clip in memory.
_GIF_FILTERS = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1"


class Sound(NamedTuple):
    """ffmpeg's arguments for a second input that has sound, and for encoding it."""

    input: Sequence[str] = ()
    output: Sequence[str] = ()


class _Encoder:
    """An ffmpeg that is fed raw frames. Leaving the `with` block completes the file."""

    def __init__(
        self, path: Path, format: FrameFormat, rate: Fraction, fourcc: bytes, output: Sequence[str]
    ) -> None:
        ticks = _ticks_per_second(rate)
        self._shortest_step = math.ceil(matroska.TICKS_PER_SECOND / ticks)
        self._origin: float | None = None
        self._next_tick = 0
        arguments = [
            *("-y", "-threads", "1", "-probesize", "32", "-f", "matroska", "-i", "pipe:0", *output),
            *("-fps_mode", "passthrough", "-enc_time_base:v", f"1/{ticks}", "-map_metadata", "-1"),
            # What an encoder writes depends on its number of threads, so that is fixed.
            *("-threads", "1", "-filter_threads", "1", "-fflags", "+bitexact", file_url(path)),
        ]
        self._ffmpeg = Ffmpeg(arguments, feed=True)
        self._ffmpeg.pipe.write(matroska.stream_header(*format.size, fourcc, rate))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *details: object) -> None:
        with self._ffmpeg:
            if error_type is None:
                self.finish()

    def _send(self, planes: Sequence[np.ndarray], time: float) -> None:
        self._origin = time if self._origin is None else self._origin
        tick = max(round((time - self._origin) * matroska.TICKS_PER_SECOND), self._next_tick)
        self._next_tick = tick + self._shortest_step
        try:
            self._ffmpeg.pipe.write(matroska.frame_header(tick, sum(p.nbytes for p in planes)))
            for plane in planes:
                self._ffmpeg.pipe.write(np.ascontiguousarray(plane).data)
        except OSError as error:
            self.finish()
            raise OutputError("cannot write the video: ffmpeg stopped early") from error

    def finish(self) -> None:
        """Complete the file now."""
        if failure := self._ffmpeg.finish():
            raise OutputError(f"cannot write the video: {failure}")


class MaskWriter(_Encoder):
    """Writes masks to an .mkv exactly, as one-bit PNG frames that decode to 0 and 255.

    That takes a quarter of the time of lossless H.264, and under half of the space.
    """

    def __init__(self, path: Path, format: FrameFormat, clip: Clip) -> None:
        self._shape = format.height, format.width
        output = ["-vf", _aspect_filter(format), "-c:v", "png", "-compression_level", "1"]
        super().__init__(path, format, clip.rate, _ONE_BIT_FOURCC, output)

    def write(self, frame: Frame) -> None:
        """Add a frame of one boolean or integer plane. What is not zero is white."""
        _check_shapes(frame, (self._shape,))
        self._send([np.packbits(frame.planes[0], axis=1)], frame.time)


class VideoWriter(_Encoder):
    """Writes frames of any format as 8-bit video, with its pixel aspect and colour tags.

    The codec goes by the suffix. H.264 needs even sides, so an odd one repeats its last pixel.
    `lossless` keeps 8-bit planes exactly, in all but a GIF; browsers do not play such H.264.
    """

    def __init__(
        self,
        path: Path,
        format: FrameFormat,
        clip: Clip,
        lossless: bool = False,
        sound: Sound | None = None,
    ) -> None:
        suffix, sound = path.suffix.lower(), sound or Sound()
        check_video_writable(suffix)
        self._format = self._stored = format
        if _needs_even_sides(suffix, format, lossless):
            self._stored = format.resized(*(side + side % 2 for side in format.size))
        video = ["-vf", _filters(suffix, format, lossless), *_codec(suffix, format, lossless)]
        output = [*sound.input, *video, *sound.output]
        super().__init__(path, self._stored, clip.rate, _FOURCCS[format.planes], output)

    def write(self, frame: Frame) -> None:
        """Add a frame in the format's own levels. Float planes are rounded and clipped."""
        _check_shapes(frame, self._format.plane_shapes)
        planes = [self._eight_bit(plane) for plane in frame.planes]
        if self._stored.size != self._format.size:
            planes = list(map(_padded, planes, self._stored.plane_shapes))
        if self._format.planes == "rgb":  # ffmpeg stores green, blue, red
            planes = [planes[1], planes[2], planes[0]]
        self._send(planes, frame.time)

    def _eight_bit(self, plane: np.ndarray) -> np.ndarray:
        if self._format.dtype == np.uint8:
            return cast(plane, np.uint8)
        return to_eight_bits(plane, self._format.black, self._format.white)


def check_video_writable(suffix: str) -> None:
    """Refuse a suffix for which we have no codec."""
    if suffix.lower() not in WRITABLE_VIDEO_SUFFIXES:
        known = ", ".join(sorted(WRITABLE_VIDEO_SUFFIXES))
        raise OutputError(f"cannot write a video as '{suffix}'; use one of {known}")


def _codec(suffix: str, format: FrameFormat, lossless: bool) -> list[str]:
    if suffix == ".gif":
        return []
    if suffix == ".webm":
        return [*_VP9, *(("-lossless", "1") if lossless else ("-crf", "20", "-b:v", "0"))]
    if suffix == ".mkv" and lossless:
        return ["-c:v", "ffv1", "-color_range", format.colour.range]  # or ffmpeg converts to tv
    encoder = "libx264rgb" if lossless and format.planes == "rgb" else "libx264"
    # A fixed quantiser needs no look at the frame first, and spends no bits on a still background.
    h264 = ["-c:v", encoder, "-preset", "ultrafast", "-qp", "0" if lossless else "18"]
    return h264 if suffix == ".mkv" else [*h264, "-movflags", "+faststart"]


def _filters(suffix: str, format: FrameFormat, lossless: bool) -> str:
    """Tag the frames as what they are, and convert them where the codec or players need it."""
    colour = format.colour
    matrix = "gbr" if format.planes == "rgb" else colour.matrix
    tags = (
        f"{_aspect_filter(format)},setparams=range={colour.range}:colorspace={matrix}"
        f":color_primaries={colour.primaries}:color_trc={colour.transfer}"
    )
    if suffix == ".gif":
        return f"{tags},{_GIF_FILTERS}"
    if format.planes == "yuv420" or (lossless and (suffix, format.planes) != (".webm", "gray")):
        return tags
    levels = "pc" if lossless else "tv"
    flags = "area+accurate_rnd" if format.planes == "rgb" else "area"
    scale = f"scale=out_color_matrix={colour.matrix}:out_range={levels}:flags={flags}"
    return f"{tags},{scale},format=yuv420p"


def _needs_even_sides(suffix: str, format: FrameFormat, lossless: bool) -> bool:
    """H.264 does when its chroma is at half size."""
    if suffix in (".webm", ".gif"):
        return False
    return not lossless or (suffix != ".mkv" and format.planes == "yuv420")


def _ticks_per_second(rate: Fraction) -> int:
    """A clock on which usual rates are exact: fine enough for any time, and hours fit 32 bits."""
    return rate.numerator * (120_000 // rate.numerator) or 90_000


def _aspect_filter(format: FrameFormat) -> str:
    return f"setsar={format.pixel_aspect}:max=65535"


def _padded(plane: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.pad(plane, ((0, shape[0] - plane.shape[0]), (0, shape[1] - plane.shape[1])), "edge")


def _check_shapes(frame: Frame, expected: tuple[tuple[int, int], ...]) -> None:
    shapes = tuple(plane.shape for plane in frame.planes)
    if shapes != expected:
        raise ValueError(f"planes of shapes {shapes} do not fit a format of {expected}")
