"""Image files to pictures and back."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike
from PIL import Image, ImageFile

from mfcli.errors import InputError, MfError, OutputError
from mfcli.media import netpbm, pillow_files, png
from mfcli.media.kinds import VIDEO_SUFFIXES, WRITABLE_IMAGE_SUFFIXES, encoding_of
from mfcli.media.picture import Picture, full_scale, resize, span, to_gray

_FIRST_FRAME_ONLY = "the file holds several frames, and only the first is used"
_DEEP_AVIF = re.compile(rb"pixi\0{4}[\x01\x03][\x09-\x10]")  # the box of bits per channel
_JPEG = {"format": "JPEG", "quality": 95, "subsampling": 0}
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    ".png": {"format": "PNG", "compress_level": 1},
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": {"format": "WEBP", "lossless": True, "exact": True, "quality": 20, "method": 1},
    ".avif": {"format": "AVIF", "quality": 95, "subsampling": "4:4:4", "max_threads": 1},
    ".bmp": {"format": "BMP"},
}
_WITHOUT_ALPHA = (".jpg", ".jpeg", ".bmp")
_ROUND_TRIP_OPTIONS: dict[str, dict[str, Any]] = {"JPEG": {"optimize": True}, "WEBP": {"method": 6}}


def read_image(path: Path, *, gray: bool = False, width: int | None = None) -> Picture:
    """The image in `path`, upright and at its own depth; of several, the first."""
    encoding = encoding_of(path)
    if encoding is None or encoding == "NPY":
        found = "a video, " if path.suffix.lower() in VIDEO_SUFFIXES else ""
        raise InputError(f"{found}not an image in a known format (PNG, JPEG, TIFF, WebP, HEIC...)")
    with decoding(encoding):
        picture = _decode(path, encoding)
    return picture.reduced(gray=gray, width=width)


def read_mask(path: Path, size: tuple[int, int] | None = None) -> np.ndarray:
    """Where an image is white rather than black or transparent, scaled to (width, height)."""
    values = to_gray(read_image(path).on_black())[..., 0]
    # Masks saved from arrays often hold 0 and 1, or 0 and 255 in a wider type.
    top = span(values)[1]
    white = top if top in (1, 255) else full_scale(values.dtype)
    mask = values > white / 2
    return mask if size is None else resize(mask.astype(np.float32), size) >= 0.5


def has_many_frames(path: Path) -> bool:
    """Whether an image file is an animation or a stack, from its headers."""
    encoding = encoding_of(path)
    if encoding not in ("TIFF", "PNG", "GIF", "WEBP", "AVIF"):
        return False
    with decoding(encoding):
        if encoding == "TIFF":
            from mfcli.media.tiff import open_tiff

            with open_tiff(path) as tiff:
                return tiff.has_many_pages()
        with path.open("rb") as file:
            return pillow_files.is_animated(pillow_files.open_image(file, encoding))


@contextmanager
def decoding(encoding: str) -> Iterator[None]:
    """Turn whatever a decoder raises on a bad file into an `InputError`."""
    try:
        yield
    except (MfError, MemoryError):
        raise
    except Exception as error:
        if "12-bit" in str(error):
            raise InputError("12-bit JPEG is not supported; convert it to PNG or TIFF") from error
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"the {encoding} file is damaged or unsupported: {cause}") from error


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
    try:
        with path.open("wb") as file:
            _encode(file, suffix, picture)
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


def _decode(path: Path, encoding: str) -> Picture:
    if encoding == "HEIF":
        from mfcli.media import heif

        return heif.decode(path)
    if encoding == "TIFF":
        from mfcli.media.tiff import open_tiff

        with open_tiff(path) as tiff:
            picture, several = tiff.read(tiff.first_place), tiff.has_many_pages()
    else:
        with path.open("rb") as file:
            image = pillow_files.open_image(file, encoding)
            several = pillow_files.is_animated(image)
            picture = _decode_opened(file, image)
    return picture.with_warning(_FIRST_FRAME_ONLY) if several else picture


def _decode_opened(file: BinaryIO, image: ImageFile.ImageFile) -> Picture:
    if image.format == "PNG" and png.needs_libpng(image):
        return png.decode(file, image)
    file.seek(0)
    if image.format == "PPM" and (values := netpbm.decode(file.read())) is not None:
        return Picture.from_array(values)
    if image.format == "AVIF" and _DEEP_AVIF.search(file.read(4096)):
        return pillow_files.decode(image).with_warning("an AVIF of over 8 bits is read at 8")
    return pillow_files.decode(image)


def _encode(file: BinaryIO, suffix: str, picture: Picture) -> None:
    if suffix in (".tif", ".tiff"):
        from mfcli.media.tiff_writer import write_tiff

        write_tiff(file, picture)
    elif picture.pixels.dtype == np.uint16:
        file.write(png.encode(picture))
    else:
        shown = Picture(picture.pixels) if suffix in _WITHOUT_ALPHA else picture
        image = Image.fromarray(shown.to_array())
        if suffix == ".bmp" and picture.icc:  # it holds no profile
            image = pillow_files.to_srgb(image, picture.icc)
        image.save(file, icc_profile=picture.icc or b"", **_SAVE_OPTIONS[suffix])
