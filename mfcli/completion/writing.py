"""Writing a filled clip, as exactly as the format that its suffix names allows."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from mfcli.errors import OutputError
from mfcli.media.arrays import ArrayWriter
from mfcli.media.clips import Clip
from mfcli.media.cutting import sound_of
from mfcli.media.frames import Frame
from mfcli.media.kinds import WRITABLE_VIDEO_SUFFIXES
from mfcli.media.video_writer import VideoWriter

if TYPE_CHECKING:
    from mfcli.media.tiff_writer import TiffStackWriter

_STACK_SUFFIXES = frozenset({".tif", ".tiff", ".npy"})


def check_clip_writable(suffix: str, clip: Clip, lossy: bool) -> None:
    """Refuse a format that is unknown, or that would change known values without being asked."""
    suffix = suffix.lower()
    if suffix in _STACK_SUFFIXES:
        return
    if suffix not in WRITABLE_VIDEO_SUFFIXES:
        known = ", ".join(sorted(WRITABLE_VIDEO_SUFFIXES | _STACK_SUFFIXES))
        raise OutputError(f"cannot write a clip as '{suffix}'; use one of {known}")
    if clip.format.dtype != "uint8" and not lossy:
        raise OutputError(
            f"{suffix} cannot hold {clip.format.dtype} values; name a .tif with -o, or add --lossy"
        )


def write_clip(
    path: Path, frames: Iterator[Frame], clip: Clip, lossy: bool, frame_shape: tuple[int, ...]
) -> None:
    """`frame_shape` is that of a frame in a .npy."""
    suffix = path.suffix.lower()
    if suffix in _STACK_SUFFIXES:
        with _stack_writer(path) as stack:
            for frame in frames:
                stack.write(clip.format.to_pixels(frame.planes).reshape(frame_shape))
        return
    first = next(frames)
    sound = sound_of(clip, first.time, clip.options.end, suffix)
    with VideoWriter(path, clip.format, clip, lossless=not lossy, sound=sound) as video:
        for frame in chain([first], frames):
            video.write(frame)


def _stack_writer(path: Path) -> "ArrayWriter | TiffStackWriter":
    if path.suffix.lower() == ".npy":
        return ArrayWriter(path)
    from mfcli.media.tiff_writer import TiffStackWriter

    return TiffStackWriter(path)
