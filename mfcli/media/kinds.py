"""Telling what kind of input a path is. Light enough to import without numpy."""

import os
import re
import stat
from pathlib import Path
from typing import Literal

from mfcli.errors import InputError

Kind = Literal["image", "clip", "table", "mfz"]

IMAGE_SUFFIXES = frozenset(
    {".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".tif", ".tiff", ".webp", ".gif"}
    | {".bmp", ".avif", ".heic", ".heif", ".hif", ".pbm", ".pgm", ".ppm", ".pnm"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg"}
    | {".mpeg", ".vob", ".mod", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"}
    | {".flv", ".wmv", ".asf", ".ogv", ".dav", ".mxf", ".dv", ".y4m"}
)
ARRAY_SUFFIXES = frozenset({".npy"})
WRITABLE_IMAGE_SUFFIXES = frozenset(
    {".png", ".tif", ".tiff", ".jpg", ".jpeg", ".webp", ".avif", ".bmp"}
)
WRITABLE_VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".gif"})

OWN_OUTPUT = re.compile(
    r"""\.( (decoded|filled|plate|residual|plot|components) \.(png|tif|npy)
          | (background|foreground|preview|filled|event\d{3,}) \.mp4
          | mask\.mkv )$""",
    re.VERBOSE,
)

_SIGNATURES = {
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WEBP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c-\x7c]\0\0\0",
    "PPM": rb"P[1-6f]\s",
    "AVIF": rb"....ftyp(avi[fs]|m[is]f1.{4,20}avi[fs])",
    "HEIF": rb"....ftyp(hei[cxms]|mif1)",
    "NPY": rb"\x93NUMPY",
}


def kind_of(path: Path) -> Kind:
    """What `path` holds, by its content: folders, stacks and animations are clips.

    A file that is none of the others is taken for a clip, and refused when it is opened as one.
    """
    if path.is_dir():
        return "clip"
    encoding = encoding_of(path)
    if encoding == "NPY":
        from mfcli.media.arrays import read_array

        return "table" if read_array(path).ndim == 2 else "clip"
    if encoding:
        from mfcli.media.images import has_many_frames

        return "clip" if has_many_frames(path) else "image"
    suffix = path.suffix.lower()
    if suffix in ARRAY_SUFFIXES:
        return "table"
    if suffix == ".mfz":
        return "mfz"
    return "image" if suffix in IMAGE_SUFFIXES else "clip"


def encoding_of(path: Path) -> str | None:
    """The image or array format that the first bytes announce, whatever the file is named."""
    head = read_head(path, 32)
    matches = (name for name, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL))
    encoding = next(matches, None)
    # A Motion JPEG stream begins like one JPEG, and only its name tells them apart.
    return None if encoding == "JPEG" and path.suffix.lower() in VIDEO_SUFFIXES else encoding


def read_head(path: Path, count: int) -> bytes:
    """Up to `count` bytes from the start of a regular file that is not empty."""
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode):
            raise InputError("a folder, not a file" if stat.S_ISDIR(mode) else "not a regular file")
        with path.open("rb") as file:
            head = file.read(count)
    except FileNotFoundError:
        raise InputError("no such file") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    if not head:
        raise InputError("the file is empty")
    return head


def frame_files(folder: Path) -> list[Path]:
    """The images in `folder`, less hidden files and our own outputs, in natural order."""
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in entries if entry.is_file()]
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    names = [name for name in names if name[0] != "." and not OWN_OUTPUT.search(name)]
    paths = (folder / name for name in sorted(names, key=natural_key))
    return [path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES]


def natural_key(name: str) -> tuple[list[str | int], str]:
    """A sort key under which runs of digits compare as numbers: 2.png before 10.png."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
