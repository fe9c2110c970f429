"""Writing frames as video, at their own times. A video starts at its first frame."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from mfcli.errors import OutputError
from mfcli.media.ffmpeg import Ffmpeg, file_url
from mfcli.media.formats import WRITABLE_VIDEO_SUFFIXES
from mfcli.media.frames import Frame, FrameFormat, Planes
from mfcli.media.icc import video_colour
from mfcli.media.picture import to_eight_bits
from mfcli.media.source import FrameSource
from mfcli.media.video import matroska
from mfcli.media.video.pixel_formats import fourcc_of
from mfcli.media.video.sound import Sound

_ONE_BIT_FOURCC = b"B0W1"
_FINEST_TICKS, _MOST_TICKS = 120_000, 2**31 - 1  # in a second, and in one frame of an MP4 file
_VP9 = ("-c:v", "libvpx-vp9", "-deadline", "realtime", "-cpu-used", "8")
_COMPACT = ("-c:v", "libx264", "-preset", "veryfast", "-crf", "24", "-movflags", "+faststart")
# A palette for each frame: one for all would keep the whole clip in memory.
_GIF_FILTERS = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1"
# The planes and bits that each codec holds exactly. FFV1 holds all.
_EXACT_IN_H264 = {("gray", 8), ("rgb", 8)} | {
    (planes, bits) for planes in ("yuv420", "yuv422", "yuv444") for bits in (8, 10)
}
_EXACT_IN_VP9 = {("gray", 8), ("yuv440", 8)} | {
    (planes, bits) for planes in ("rgb", "yuv420", "yuv422", "yuv444") for bits in (8, 10, 12)
}


class _Encoder:
    """An ffmpeg that is fed raw frames. Leaving the `with` block completes the file."""

    def __init__(
        self,
        path: Path,
        format: FrameFormat,
        source: FrameSource,
        fourcc: bytes,
        output: Sequence[str],
    ) -> None:
        ticks = _ticks_per_second(source)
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
        self._ffmpeg.pipe.write(matroska.stream_header(*format.size, fourcc, source.rate))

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

    def __init__(self, path: Path, format: FrameFormat, source: FrameSource) -> None:
        self._shape = format.height, format.width
        output = ["-vf", _aspect_filter(format), "-c:v", "png", "-compression_level", "1"]
        super().__init__(path, format, source, _ONE_BIT_FOURCC, output)

    def write(self, frame: Frame) -> None:
        """Add a frame of one boolean or integer plane. What is not zero is white."""
        _check_shapes(frame, (self._shape,))
        self._send([np.packbits(frame.planes[0], axis=1)], frame.time)


class VideoWriter(_Encoder):
    """Writes frames of any format as video, with its pixel aspect and colours.

    The codec goes by the suffix, and is given 8-bit 4:2:0. H.264 needs even sides for that, so an
    odd one repeats its last pixel. `lossless` keeps the planes as they are, and with `has_alpha`
    one more, wherever `holds_exactly` says so; browsers do not play such files. An .mp4 that
    `is_compact` is made to be kept or sent, and takes longer to write.
    """

    def __init__(
        self,
        path: Path,
        format: FrameFormat,
        source: FrameSource,
        lossless: bool = False,
        sound: Sound | None = None,
        has_alpha: bool = False,
        is_compact: bool = False,
    ) -> None:
        suffix, sound = path.suffix.lower(), sound or Sound()
        check_video_writable(suffix)
        lossless = lossless and suffix != ".gif"
        self._format = format
        self._sent = sent = _as_sent(suffix, format, lossless, has_alpha)
        self._converts_colours = not lossless and video_colour(format.icc) is None
        codec = _COMPACT if is_compact else _codec(suffix, sent, lossless, has_alpha)
        filters = _filters(suffix, sent, lossless)
        output = [*sound.input, "-map", "0:v", "-vf", filters, *codec, *sound.output]
        super().__init__(path, sent, source, fourcc_of(sent, has_alpha), output)

    def write(self, frame: Frame, alpha: np.ndarray | None = None) -> None:
        """Add a frame in the format's own levels. Float planes are rounded and clipped."""
        format, sent = self._format, self._sent
        _check_shapes(frame, format.plane_shapes)
        if sent.dtype == format.dtype:
            planes = tuple(map(format.stored, frame.planes))
        else:
            planes = tuple(to_eight_bits(each, format.black, format.white) for each in frame.planes)
        if self._converts_colours:
            planes = _in_srgb(planes, format)
        planes *= len(sent.plane_shapes) // len(planes)
        if sent.size != format.size:
            planes = tuple(map(_padded, planes, sent.plane_shapes))
        if sent.planes == "rgb":  # ffmpeg stores green, blue, red
            planes = planes[1], planes[2], planes[0]
        self._send(planes if alpha is None else (*planes, alpha), frame.time)


class ProresWriter(_Encoder):
    """Writes RGB with straight alpha to a .mov as ProRes 4444, which video editors take."""

    def __init__(self, path: Path, format: FrameFormat, source: FrameSource) -> None:
        """`format` gives the size, the colours and the type, which is uint8 or uint16."""
        colour, format = format.colour, replace(format, planes="rgb", spare_bits=0)
        tags = f"colorspace={colour.matrix}:color_primaries={colour.primaries}"
        filters = (
            f"{_aspect_filter(format)},scale=out_color_matrix={colour.matrix}:out_range=tv,"
            f"format=yuva444p10le,setparams={tags}:color_trc={colour.transfer}"
        )
        encoder = "prores_ks" if format.width % 2 else "prores_aw"  # the faster takes no odd width
        output = ["-vf", filters, "-c:v", encoder, "-profile:v", "4", "-vendor", "apl0"]
        super().__init__(path, format, source, fourcc_of(format, has_alpha=True), output)

    def write(self, frame: Frame) -> None:
        """Add a frame of red, green, blue and alpha."""
        red, green, blue, alpha = frame.planes
        self._send([green, blue, red, alpha], frame.time)


def check_video_writable(suffix: str) -> None:
    """Refuse a suffix for which we have no codec."""
    if suffix.lower() not in WRITABLE_VIDEO_SUFFIXES:
        known = ", ".join(sorted(WRITABLE_VIDEO_SUFFIXES))
        raise OutputError(f"cannot write a video as '{suffix}'; use one of {known}")


def holds_exactly(suffix: str, format: FrameFormat, has_alpha: bool) -> bool:
    """Whether a lossless video of this type can be written. GIF is let through, though lossy."""
    match suffix.lower():
        case ".gif":
            return format.is_yuv or format.dtype == np.uint8
        case ".webm":
            return not has_alpha and (format.planes, format.bits) in _EXACT_IN_VP9
        case ".m4v":
            return _fits_h264(format, has_alpha)
    return format.dtype in (np.uint8, np.uint16)


def _fits_h264(format: FrameFormat, has_alpha: bool) -> bool:
    down, across = format.chroma_steps
    is_whole = format.height % down == format.width % across == 0
    return is_whole and not has_alpha and (format.planes, format.bits) in _EXACT_IN_H264


def _as_sent(suffix: str, format: FrameFormat, lossless: bool, has_alpha: bool) -> FrameFormat:
    """The format of what ffmpeg is fed."""
    if has_alpha and format.planes == "gray":  # it has no planar grey with alpha
        format = replace(format, planes="rgb")
    if lossless:
        return format
    if not format.is_yuv:
        format = replace(format, dtype=np.dtype(np.uint8), spare_bits=0)
    if suffix in (".webm", ".gif"):
        return format
    return format.resized(*(side + side % 2 for side in format.size))


def _in_srgb(planes: Planes, format: FrameFormat) -> Planes:
    """For a profile that video has no tags for, such as Adobe RGB."""
    from mfcli.media.images.pillow_files import pixels_in_srgb

    return format.from_pixels(pixels_in_srgb(format.to_pixels(planes), format.icc))


def _codec(suffix: str, format: FrameFormat, lossless: bool, has_alpha: bool) -> list[str]:
    if suffix == ".gif":
        return []
    if suffix == ".webm":
        return [*_VP9, *(("-lossless", "1") if lossless else ("-crf", "20", "-b:v", "0"))]
    container = [] if suffix == ".mkv" else ["-movflags", "+faststart"]
    if lossless and (suffix == ".mkv" or not _fits_h264(format, has_alpha)):
        # Without the range, ffmpeg converts to tv.
        return ["-c:v", "ffv1", "-color_range", format.colour.range, *container]
    encoder = "libx264rgb" if lossless and format.planes == "rgb" else "libx264"
    # A fixed quantiser needs no look at the frame first, and spends no bits on a still background.
    return ["-c:v", encoder, "-preset", "ultrafast", "-qp", "0" if lossless else "18", *container]


def _filters(suffix: str, format: FrameFormat, lossless: bool) -> str:
    """Tag the frames as what they are, and convert them where the codec or players need it."""
    colour = format.colour
    matrix = "gbr" if format.planes == "rgb" else colour.matrix
    filters = [_aspect_filter(format), f"setparams=range={colour.range}"]
    if suffix == ".gif":
        return ",".join([*filters, f"setparams=colorspace={matrix}", _GIF_FILTERS])
    if format.is_yuv and not lossless:
        filters += [f"scale=out_range={colour.range}:flags=area", "format=yuv420p"]
    elif not lossless or (suffix, format.planes) == (".webm", "gray"):
        levels, matrix = "pc" if lossless else "tv", colour.matrix
        flags = "area+accurate_rnd" if format.planes == "rgb" else "area"
        scale = f"scale=out_color_matrix={matrix}:out_range={levels}:flags={flags}"
        filters += [scale, "format=yuv420p"]
    elif format.planes == "rgb" and format.bits == 8 and suffix != ".webm":
        filters.append("scale,format=bgra|bgr0")  # the encoders take it packed
    # These come last, since the scaler refuses some tags that it has no use for.
    tags = f"colorspace={matrix}:color_primaries={colour.primaries}:color_trc={colour.transfer}"
    return ",".join([*filters, f"setparams={tags}"])


def _ticks_per_second(source: FrameSource) -> int:
    """A clock on which usual rates are exact, and on which a gap as long as the clip would fit."""
    longest = (source.description.duration or 0) + 1 / source.rate
    finest = max(1, min(_FINEST_TICKS, int(_MOST_TICKS / longest)))
    return source.rate.numerator * (finest // source.rate.numerator) or finest


def _aspect_filter(format: FrameFormat) -> str:
    return f"setsar={format.pixel_aspect}:max=65535"


def _padded(plane: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.pad(plane, ((0, shape[0] - plane.shape[0]), (0, shape[1] - plane.shape[1])), "edge")


def _check_shapes(frame: Frame, expected: tuple[tuple[int, int], ...]) -> None:
    shapes = tuple(plane.shape for plane in frame.planes)
    if shapes != expected:
        raise ValueError(f"planes of shapes {shapes} do not fit a format of {expected}")
