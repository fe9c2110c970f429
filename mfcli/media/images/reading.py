"""Decoding one still image, in any format but TIFF and HEIF, which can hold several."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from PIL import ImageFile

from mfcli.errors import InputError, MfError
from mfcli.media.images import netpbm, pillow_files, png
from mfcli.media.picture import Picture


def open_image(file: BinaryIO, encoding: str) -> ImageFile.ImageFile:
    """Read the header."""
    return png.open_png(file) if encoding == "PNG" else pillow_files.open_image(file, encoding)


def decode(file: BinaryIO, image: ImageFile.ImageFile) -> Picture:
    """The current frame of the `image` that was opened from `file`, upright and at its depth."""
    if image.format == "PNG":
        return png.decode(file, image)
    if image.format == "JPEG":
        from mfcli.media.images import jpeg

        return jpeg.decode(pillow_files.content(file), image)
    if image.format == "AVIF":
        from mfcli.media.images import avif

        return avif.decode(file, image)
    if image.format == "PPM" and (values := netpbm.decode(pillow_files.content(file))) is not None:
        return Picture.from_array(values)
    return pillow_files.decode(image)


@contextmanager
def decoding(encoding: str) -> Iterator[None]:
    """Turn whatever a decoder raises on a bad file into an `InputError`."""
    try:
        yield
    except MfError, MemoryError:
        raise
    except Exception as error:
        if "12-bit" in str(error):
            raise InputError("12-bit JPEG is not supported; convert it to PNG or TIFF") from error
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"the {encoding} file is damaged or unsupported: {cause}") from error
