"""Decoding with Pillow, with the corrections that its defaults need."""

import io
import struct
from dataclasses import replace
from importlib import import_module
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile

from mfcli.media.calibration import Calibration
from mfcli.media.limits import check_image_size
from mfcli.media.picture import Picture

BROKEN_EXIF = (SyntaxError, ValueError, struct.error)  # viewers ignore it, and so do we

_ORIENTATION_TAG = 274
_DIRECT_MODES = ("L", "LA", "RGB", "RGBA", "F", "I;16", "I;16B", "I;16L")


def open_image(file: BinaryIO, encoding: str) -> ImageFile.ImageFile:
    """Read the header with the one plugin for `encoding`.

    `Image.open` would import other plugins and apply Pillow's own limit on pixels, a global.
    """
    name = "WebP" if encoding == "WEBP" else encoding.capitalize()
    image = getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")(file)
    check_image_size(*image.size)
    return image


def is_animated(image: Image.Image) -> bool:
    """Whether there is more than one frame."""
    return getattr(image, "is_animated", False)


def content(file: BinaryIO) -> bytes:
    """All the bytes of a file that Pillow is reading."""
    position = file.tell()
    file.seek(0)
    data = file.read()
    file.seek(position)
    return data


def decode(image: Image.Image) -> Picture:
    """The current frame, upright."""
    image.load()
    if image.mode in ("CMYK", "LAB"):
        converted = np.asarray(to_srgb(image, image.info.get("icc_profile") or None))
        return replace(as_tagged(converted, image), icc=None, is_converted=True)
    picture = as_tagged(_values(image), image)
    if image.mode == "P":
        return replace(picture, indices=upright(np.asarray(image), orientation_of(image)))
    return picture


def as_tagged(values: np.ndarray, image: Image.Image) -> Picture:
    """Decoded `values`, with the orientation, profile and resolution that `image` gives them."""
    orientation = orientation_of(image)
    picture = Picture.from_array(
        upright(values, orientation), image.info.get("icc_profile") or None
    )
    calibration = Calibration.of_dpi(image.info.get("dpi")).turned(orientation)
    return replace(picture, calibration=calibration)


def orientation_of(image: Image.Image) -> int:
    """The EXIF orientation, 1 to 8."""
    # Asking for EXIF imports the TIFF plugin, which takes longer than decoding a small image.
    if not image.info.keys() & {"exif", "xmp", "Raw profile type exif"}:
        return 1
    try:
        return image.getexif().get(_ORIENTATION_TAG, 1)
    except BROKEN_EXIF:
        return 1


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    """Stored rows and columns as an EXIF or TIFF orientation says to show them."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    if orientation in (3, 4, 7, 8):
        values = values[::-1]
    return values


def _values(image: Image.Image) -> np.ndarray:
    if image.mode == "I":  # how Pillow holds a 16-bit PGM in text form
        return np.asarray(image).astype(np.uint16)
    keyed = "transparency" in image.info
    if image.mode in _DIRECT_MODES and not keyed:
        return np.asarray(image)
    mode = "L" if image.mode in ("1", "L") else "RGB"
    return np.asarray(image.convert(mode + "A" if image.has_transparency_data else mode))


def to_srgb(image: Image.Image, icc: bytes | None) -> Image.Image:
    """The colours that the profile gives `image`, as sRGB."""
    if icc is None:
        return image.convert("RGB")
    from PIL import ImageCms

    srgb = ImageCms.createProfile("sRGB")
    converted = ImageCms.profileToProfile(image, io.BytesIO(icc), srgb, outputMode="RGB")
    assert converted is not None  # it is None only when converting in place
    return converted


def pixels_in_srgb(pixels: np.ndarray, icc: bytes | None) -> np.ndarray:
    """8-bit (H, W, C) pixels as RGB in sRGB. A profile that cannot be applied is ignored."""
    from PIL import ImageCms

    image = Image.fromarray(Picture(pixels).to_array())
    try:
        return np.asarray(to_srgb(image, icc))
    except ImageCms.PyCMSError:
        return np.asarray(image.convert("RGB"))
