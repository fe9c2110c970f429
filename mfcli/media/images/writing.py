"""Pictures to image files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike
from PIL import Image

from mfcli.errors import OutputError
from mfcli.media.formats import WRITABLE_IMAGE_SUFFIXES
from mfcli.media.images import pillow_files, png
from mfcli.media.images.tags import EXIF_PREFIX
from mfcli.media.picture import Picture

_JPEG = {"format": "JPEG", "quality": 95, "subsampling": 0}
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": {"format": "WEBP", "lossless": True, "exact": True, "quality": 20, "method": 1},
    ".avif": {"format": "AVIF", "quality": 95, "subsampling": "4:4:4", "max_threads": 1},
    ".bmp": {"format": "BMP"},
}
_COMPACT_JPEG = {"format": "JPEG", "optimize": True}
_COMPACT_OPTIONS: dict[str, dict[str, Any]] = {
    ".jpg": _COMPACT_JPEG,
    ".jpeg": _COMPACT_JPEG,
    ".webp": {"format": "WEBP"},
    ".avif": {"format": "AVIF", "max_threads": 1},
}
SUFFIXES_WITH_QUALITY = frozenset(_COMPACT_OPTIONS)
LOSSY_SUFFIXES = (".jpg", ".jpeg", ".avif")
"""Those that `write_image` does not write exactly."""
_MOST_JPEG_DPI = 65535
_WITHOUT_ALPHA = (".jpg", ".jpeg", ".bmp")
_ROUND_TRIP_OPTIONS: dict[str, dict[str, Any]] = {"JPEG": {"optimize": True}, "WEBP": {"method": 6}}


def lossless_suffix(dtype: DTypeLike) -> str:
    """The suffix of the plainest format that holds pixels of `dtype` exactly."""
    return ".png" if np.dtype(dtype) in (np.uint8, np.uint16) else ".tif"


def check_writable(suffix: str, picture: Picture) -> None:
    """Refuse a format that would lose the picture's depth or transparency."""
    suffix, dtype = suffix.lower(), picture.pixels.dtype
    if suffix not in WRITABLE_IMAGE_SUFFIXES:
        known = ", ".join(sorted(WRITABLE_IMAGE_SUFFIXES))
        raise OutputError(f"cannot write an image as '{suffix}'; use one of {known}")
    remedy = lossless_suffix(dtype)
    if dtype != np.uint8 and suffix not in (remedy, ".tif", ".tiff"):
        raise OutputError(f"{suffix} cannot hold {dtype} pixels; use {remedy}")
    alpha = picture.alpha
    if suffix in _WITHOUT_ALPHA and alpha is not None and alpha.min() < 255:
        raise OutputError(f"{suffix} cannot hold transparency; use {remedy}")


def write_image(path: Path, picture: Picture) -> None:
    """Save in the format that the suffix names: exactly, but for JPEG and AVIF."""
    suffix = path.suffix.lower()
    check_writable(suffix, picture)
    with _writing(), path.open("wb") as file:
        _encode(file, suffix, picture)


def encode_compactly(suffix: str, picture: Picture, quality: int) -> bytes:
    """A file made for its size. JPEG, WebP and AVIF take the quality, and the others are exact."""
    options = _COMPACT_OPTIONS.get(suffix.lower(), {})
    with _writing():
        if suffix.lower() == ".png":
            return png.encode(picture, is_compact=True)
        file = io.BytesIO()
        _encode(file, suffix.lower(), picture, options and options | {"quality": quality})
    return file.getvalue()


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise OutputError(f"cannot write the image: {cause}") from error


def round_trip(pixels: np.ndarray, encoding: str, quality: int) -> tuple[int, np.ndarray]:
    """The bytes that 8-bit `pixels` take as "JPEG" or "WEBP", and the pixels that come back."""
    image, file = Image.fromarray(Picture(pixels).to_array()), io.BytesIO()
    image.save(file, encoding, quality=quality, **_ROUND_TRIP_OPTIONS[encoding])
    file.seek(0)
    decoded = pillow_files.open_image(file, encoding).convert(image.mode)
    return file.getbuffer().nbytes, np.asarray(decoded).reshape(pixels.shape)


def _encode(
    file: BinaryIO, suffix: str, picture: Picture, options: dict[str, Any] | None = None
) -> None:
    if suffix in (".tif", ".tiff"):
        from mfcli.media.images.tiff import write_tiff

        write_tiff(file, picture)
    elif suffix == ".png":
        file.write(png.encode(picture))
    else:
        shown = Picture(picture.pixels) if suffix in _WITHOUT_ALPHA else picture
        image = Image.fromarray(shown.to_array())
        if suffix == ".bmp" and picture.icc:  # it holds no profile
            image = Image.fromarray(pillow_files.pixels_in_srgb(picture.pixels, picture.icc))
        dpi = picture.calibration.dpi
        density: dict[str, Any] = {"dpi": dpi} if dpi and max(dpi) <= _MOST_JPEG_DPI else {}
        exif, xmp = picture.tags
        tags: dict[str, Any] = {
            "exif": exif and EXIF_PREFIX + exif,
            "xmp": xmp,
            "icc_profile": picture.icc or b"",
        }
        image.save(file, **tags, **density, **(options or _SAVE_OPTIONS[suffix]))
