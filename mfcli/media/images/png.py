"""What Pillow gets wrong in PNG files: 16-bit colour, grey keys, colour tags and long texts."""

import io
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import Image, ImageFile, PngImagePlugin

from mfcli.media import icc
from mfcli.media.calibration import Calibration
from mfcli.media.images import pillow_files
from mfcli.media.picture import Picture

SIGNATURE = b"\x89PNG\r\n\x1a\n"

_HEADER_BYTES = 33  # the signature and the IHDR chunk
_METADATA = (b"tEXt", b"zTXt", b"iTXt", b"iCCP")
_MOST_INFLATION = 1032  # of deflate
_LARGEST_PROFILE = 1 << 26
_METRES_PER_INCH = 0.0254


class PngChunk(NamedTuple):
    kind: bytes
    start: int
    length: int

    def read(self, file: BinaryIO) -> bytes:
        file.seek(self.start)
        return file.read(self.length)


def chunks(file: BinaryIO) -> Iterator[PngChunk]:
    """Where each chunk's content lies. The last may be cut short."""
    position, kind = len(SIGNATURE), b""
    while kind != b"IEND" and file.seek(position) and len(header := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", header)
        yield PngChunk(kind, position + 8, length)
        position += length + 12


def framed(kind: bytes, content: bytes) -> bytes:
    """A chunk as it is stored."""
    return len(content).to_bytes(4) + kind + content + zlib.crc32(kind + content).to_bytes(4)


def open_png(file: BinaryIO) -> ImageFile.ImageFile:
    """The file as Pillow opens it, with its colours as a profile whichever chunk gives them."""
    found = list(chunks(file))
    oversized = [chunk for chunk in found if _is_oversized(file, chunk)]
    file.seek(0)
    image = pillow_files.open_image(_without(file, oversized) if oversized else file, "PNG")
    position = file.tell()
    named = {chunk.kind: chunk for chunk in found}
    if named.get(b"iCCP") in oversized:
        image.info["icc_profile"] = _inflated(named[b"iCCP"].read(file), _LARGEST_PROFILE)
    points = named[b"cICP"].read(file) if b"cICP" in named else b""
    image.info["icc_profile"] = _profile(image, points)
    file.seek(position)
    return image


def _is_oversized(file: BinaryIO, chunk: PngChunk) -> bool:
    """Pillow refuses a file for such a chunk, and its limit is a global that is not ours to set."""
    limit = PngImagePlugin.MAX_TEXT_CHUNK
    if chunk.kind not in _METADATA or chunk.length * _MOST_INFLATION < limit:
        return False
    return chunk.length >= limit or len(_inflated(chunk.read(file), limit)) >= limit


def _inflated(content: bytes, limit: int) -> bytes:
    """The deflate stream of a chunk, which follows the last of its header's zero bytes."""
    start = content.find(b"\0\x78")
    try:
        return zlib.decompressobj().decompress(content[start + 1 :], limit)
    except zlib.error:  # it is plain text
        return b""


def _without(file: BinaryIO, dropped: Iterable[PngChunk]) -> BinaryIO:
    copy = io.BytesIO()
    for chunk in dropped:
        copy.write(file.read(chunk.start - 8 - file.tell()))
        file.seek(chunk.length + 12, os.SEEK_CUR)
    copy.write(file.read())
    copy.seek(0)
    return copy


def _profile(image: Image.Image, points: bytes) -> bytes | None:
    """In the standard's order of precedence: cICP, iCCP, sRGB, then cHRM and gAMA."""
    info, is_gray = image.info, image.mode[0] in "1LI"
    profile = info.get("icc_profile") or None
    if len(points) == 4 and points != icc.code_points(profile):
        return icc.profile_of_code_points(points[0], points[1], is_gray)
    if profile or "srgb" in info:
        return profile
    gamma = 1 / info["gamma"] if info.get("gamma") else None
    gamma = None if gamma is None or abs(gamma - 2.2) < 0.05 else gamma  # it stands for sRGB
    primaries = info.get("chromaticity", ())
    if len(primaries) != 8 or 0 in primaries[1::2] or np.allclose(primaries, icc.SRGB, atol=0.002):
        primaries = icc.SRGB
    if gamma is None and (is_gray or primaries is icc.SRGB):
        return None
    return icc.profile_of_gamma(None if is_gray else primaries, gamma)


def is_cut_by_pillow(image: ImageFile.ImageFile) -> bool:
    """Whether an opened PNG, not yet loaded, has 16 bits of which Pillow would lose some."""
    return bool(image.tile) and ";16" in str(image.tile[0].args)


def decode(file: BinaryIO, image: ImageFile.ImageFile) -> Picture:
    """The pixels of `file`, whose header `open_png` has read as `image`."""
    keyed_grey = "transparency" in image.info and image.mode not in ("P", "RGB")
    needs_libpng = keyed_grey or (image.mode != "I;16" and is_cut_by_pillow(image))
    if not needs_libpng or pillow_files.is_animated(image):
        return pillow_files.decode(image)
    return pillow_files.as_tagged(decode_exactly(pillow_files.content(file)), image)


def decode_exactly(data: bytes) -> np.ndarray:
    """The samples of a PNG file, by libpng."""
    import logging

    from imagecodecs import png_decode

    logging.getLogger("imagecodecs").setLevel(logging.ERROR)  # libpng remarks on sound files
    return png_decode(data)


def encode(picture: Picture, is_compact: bool = False) -> bytes:
    """A PNG file of 8 or 16 bits, with its colours, its tags and the size of its pixels."""
    if (palette := picture.palette()) is not None:
        image = Image.fromarray(np.asarray(picture.indices, np.uint8))
        image.putpalette(palette.tobytes(), "RGB" if picture.alpha is None else "RGBA")
        image.save(file := io.BytesIO(), "PNG")
        data = file.getvalue()
    else:
        from imagecodecs import PNG, png_encode

        fast: dict[str, Any] = {"level": 1, "filter": PNG.FILTER.UP, "strategy": PNG.STRATEGY.RLE}
        values = np.ascontiguousarray(picture.to_array())
        data = bytes(png_encode(values, **({"level": 7} if is_compact else fast)))
    tags = b""
    if points := icc.code_points(picture.icc):
        tags += framed(b"cICP", points)
    if picture.icc:
        tags += framed(b"iCCP", b"ICC profile\0\0" + zlib.compress(picture.icc))
    if density := _density(picture.calibration):
        tags += framed(b"pHYs", density)
    if exif := picture.tags.exif:
        tags += framed(b"eXIf", exif)
    if xmp := picture.tags.xmp:
        tags += framed(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + xmp)
    return data[:_HEADER_BYTES] + tags + data[_HEADER_BYTES:]


def _density(calibration: Calibration) -> bytes:
    """Pixels to the metre or, if they have no known size, only their shape."""
    counts = [round(each / _METRES_PER_INCH) for each in calibration.dpi or ()]
    if not counts and (size := calibration.pixel_size) and size[0] != size[1]:
        counts = [round(10_000 * each / max(size)) for each in size[::-1]]
    if not counts or not all(0 < each < 2**31 for each in counts):
        return b""
    return struct.pack(">IIB", *counts, bool(calibration.dpi))
