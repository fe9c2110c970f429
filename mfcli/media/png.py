"""The PNG files that Pillow gets wrong: it cuts 16-bit colour to 8 and misreads grey keys."""

import struct
import zlib
from typing import BinaryIO

import numpy as np
from PIL import ImageFile

from mfcli.media.picture import Picture
from mfcli.media.pillow_files import orientation_of, upright

_HEADER_BYTES = 33  # the signature and the IHDR chunk


def needs_libpng(image: ImageFile.ImageFile) -> bool:
    """Whether an opened PNG, not yet loaded, is one of them."""
    keyed_grey = "transparency" in image.info and image.mode not in ("P", "RGB")
    return keyed_grey or (image.mode != "I;16" and ";16" in str(image.tile[0].args))


def decode(file: BinaryIO, image: ImageFile.ImageFile) -> Picture:
    """The pixels of `file`, whose header Pillow has read as `image`."""
    import logging

    from imagecodecs import png_decode

    logging.getLogger("imagecodecs").setLevel(logging.ERROR)  # libpng remarks on sound files
    orientation = orientation_of(image)
    file.seek(0)
    values = upright(png_decode(file.read()), orientation)
    return Picture.from_array(values, image.info.get("icc_profile"))


def encode(picture: Picture) -> bytes:
    """A PNG file of any depth, with its profile."""
    from imagecodecs import png_encode

    data = bytes(png_encode(np.ascontiguousarray(picture.to_array()), level=1))
    if not picture.icc:
        return data
    chunk = b"iCCP" + b"ICC profile\0\0" + zlib.compress(picture.icc)
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return data[:_HEADER_BYTES] + framed + data[_HEADER_BYTES:]
