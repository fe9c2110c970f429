"""File formats, by suffix and by signature. Light enough to import without numpy."""

import re
import stat
from pathlib import Path

from mfcli.errors import InputError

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
MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES | ARRAY_SUFFIXES
STACK_SUFFIXES = frozenset({".tif", ".tiff", ".png", ".apng", ".gif", ".webp", ".avif", ".npy"})
"""Files that may hold one picture or many."""
WRITABLE_IMAGE_SUFFIXES = frozenset(
    {".png", ".tif", ".tiff", ".jpg", ".jpeg", ".webp", ".avif", ".bmp"}
)
FIGURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
WRITABLE_VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".gif"})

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
    "MFZ": rb"\x89MFZ",
}
# Where one image ends and the next begins, in a stream such as ffmpeg's image2pipe.
_SEAMS = {
    "JPEG": rb"\xff\xd9\xff\xd8\xff",
    "PNG": rb"IEND\xaeB`\x82\x89PNG",
}
_GAP = rb"(?:\s|#[^\n]*+)++"
NETPBM_HEADER = rb"P([56])" + (_GAP + rb"(\d+)") * 3 + rb"\s"
"""Kind, width, height and peak of a binary PGM or PPM."""
_PREVIEW_INDEX = rb"MPF\0(II|MM)"  # a camera's JPEG, with smaller ones after it
_HEAD_BYTES = 256
_NUMBERS_IN_COLUMNS = rb"[^\0\n]*\n[^\0\n]*\d\"?[,;\t ] *\"?[-+.]?\d"
_TEXT_TABLES = {".csv": '","', ".tsv": r'"\t"'}


def encoding_of(path: Path) -> str:
    """The format that the first bytes announce, whatever the file is named; or else "video"."""
    head, suffix = read_head(path, _HEAD_BYTES), path.suffix.lower()
    matches = (name for name, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL))
    if encoding := next(matches, None):
        return "video" if _is_stream_of_images(path, encoding) else encoding
    if suffix in _TEXT_TABLES or (
        suffix not in MEDIA_SUFFIXES and re.match(_NUMBERS_IN_COLUMNS, head)
    ):
        delimiter = _TEXT_TABLES.get(suffix, _TEXT_TABLES[".csv"])
        raise InputError(
            "a table has to be a .npy file; convert it in Python with "
            f'numpy.save("table.npy", numpy.genfromtxt(FILE, delimiter={delimiter})), '
            "adding skip_header=1 if it has a heading"
        )
    if suffix == ".npz":
        raise InputError(
            'an archive of arrays; save one with numpy.save("one.npy", numpy.load(FILE)[NAME])'
        )
    if suffix in ARRAY_SUFFIXES:
        raise InputError("not a NumPy .npy file")
    return "MFZ" if suffix == ".mfz" else "video"


def _is_stream_of_images(path: Path, encoding: str) -> bool:
    """A stream begins like one image. Under an image's name, what follows is a preview."""
    suffix = path.suffix.lower()
    if encoding == "PPM" and (header := re.match(NETPBM_HEADER, read_head(path, _HEAD_BYTES))):
        kind, width, height, peak = map(int, header.groups())
        end = header.end() + width * height * (1 if kind == 5 else 3) * (1 if peak < 256 else 2)
        with path.open("rb") as file:
            file.seek(min(end, path.stat().st_size))
            return bool(re.match(NETPBM_HEADER, file.read(_HEAD_BYTES)))
    if encoding not in _SEAMS or suffix in IMAGE_SUFFIXES:
        return False
    if encoding == "JPEG" and suffix in VIDEO_SUFFIXES:
        return True
    import mmap

    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return bool(re.search(_SEAMS[encoding], data)) and not re.search(
            _PREVIEW_INDEX, data[: 2**18]
        )


def read_head(path: Path, count: int) -> bytes:
    """Up to `count` bytes from the start of a regular file that is not empty."""
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode):
            raise InputError("a folder, not a file" if stat.S_ISDIR(mode) else "not a regular file")
        with path.open("rb") as file:
            head = file.read(count)
    except FileNotFoundError:
        is_address = any(part in ("rtsp:", "rtsps:", "http:", "https:") for part in path.parts)
        raise InputError(
            "no such file" + "; only `mf watch` opens an address" * is_address
        ) from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    if not head:
        raise InputError("the file is empty")
    return head
