"""An image's EXIF and XMP: all of it, or only the time of capture."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from PIL import Image

from mfcli.media.formats import encoding_of
from mfcli.media.images import reading
from mfcli.media.picture import Tags

EXIF_PREFIX = b"Exif\0\0"

_EXIF_IFD, _GPS_IFD, _INTEROPERABILITY_IFD = 0x8769, 0x8825, 0xA005
_DESCRIPTION, _DATE, _XMP, _TAKEN = 270, 306, 700, 0x9003
_CAPTURE = {
    _TAKEN: r"\d{4}:\d\d:\d\d \d\d:\d\d:\d\d",
    0x9011: r"[+-]\d\d:\d\d",  # its time zone
    0x9291: r"\d{1,9}",  # its fraction of a second
}
_TEXTS = (269, 271, 272, 285, 305, _DATE, 315, 316, 33432)
"""Document, make, model, page, software, date, artist, computer and copyright."""
_OTHERS = (_DESCRIPTION, 0x4746, 0x4749, *range(0x9C9B, 0x9CA0))
"""Description, ratings and Windows's fields. The rest of the first table says how pixels lie."""
_PIXEL_COUNTS = (0xA002, 0xA003)
_XMP_ORIENTATION = rb"""(tiff:Orientation(?:=["']|>))\d"""
_XMP_TAKEN = (
    rb"""(?:DateTimeOriginal|DateCreated|CreateDate)(?:=["']|>)"""
    rb"(\d{4})-(\d\d)-(\d\d)T(\d\d:\d\d:\d\d)"
)
_MOST_BYTES = 1 << 24


def read_tags(path: Path, keep_all: bool) -> Tags:
    """For the picture turned upright, and without a thumbnail. What is broken is left out."""
    exif, xmp = Image.Exif(), b""
    with suppress(Exception), path.open("rb") as file:  # Pillow fails in many ways on broken tags
        xmp = _load(file, encoding_of(path), exif)
        if exif or xmp:
            kept = _everything(exif) if keep_all else _capture_time(exif, xmp)
            xmp = re.sub(_XMP_ORIENTATION, rb"\g<1>1", xmp) if keep_all else b""
            return Tags(kept.tobytes().removeprefix(EXIF_PREFIX) if kept else b"", xmp)
    return Tags()


def tiff_entries(tags: Tags) -> list[tuple[int, str, int, Any, bool]]:
    """What tifffile can write of them: the date, the other texts of the first table, and XMP."""
    entries = [(_XMP, "B", len(tags.xmp), tags.xmp, True)] if tags.xmp else []
    if tags.exif:
        with suppress(Exception):
            (exif := Image.Exif()).load(tags.exif)
            texts = {tag: exif.get(tag) for tag in _TEXTS if tag != 305}
            texts[_DATE] = exif.get_ifd(_EXIF_IFD).get(_TAKEN, texts[_DATE])
            found = ((tag, text) for tag, text in texts.items() if isinstance(text, str))
            entries += [(tag, "s", 0, text.encode("latin-1"), True) for tag, text in found]
    return entries


def _load(file: BinaryIO, encoding: str, exif: Image.Exif) -> bytes:
    """Fill `exif`, and return the XMP."""
    if encoding == "TIFF":
        head = file.read(16)
        is_big = b"+" in head[2:4]
        order: Any = "little" if head[:2] == b"II" else "big"
        exif.bigtiff, exif.endian = is_big, "<" if order == "little" else ">"
        exif.load_from_fp(file, int.from_bytes(head[8:] if is_big else head[4:8], order))
        xmp = exif.get(_XMP, b"")
        return xmp if isinstance(xmp, bytes) else b""
    if encoding == "HEIF":
        data, xmp = _from_heif(file)
    else:
        image = reading.open_image(file, encoding)
        data, xmp = image.info.get("exif", b""), image.info.get("xmp", b"")
        if encoding == "PNG" and not data:  # it may follow the pixels
            from mfcli.media.images.png import chunks

            data = next((each.read(file) for each in chunks(file) if each.kind == b"eXIf"), b"")
    if data:
        exif.load(data)
    return xmp


def _from_heif(file: BinaryIO) -> tuple[bytes, bytes]:
    from mfcli.media.images.heif_items import read_content, read_items

    items = read_items(file).values()
    primary = next(item.number for item in items if item.is_primary)
    about = {item.kind: item.number for item in items if primary in item.references[b"cdsc"]}
    exif, xmp = (
        read_content(file, about[kind], _MOST_BYTES) if kind in about else b""
        for kind in (b"Exif", b"mime")
    )
    return exif[4 + int.from_bytes(exif[:4]) :], xmp if b"xmpmeta" in xmp else b""


def _capture_time(exif: Image.Exif, xmp: bytes) -> Image.Exif:
    """Only values of the right form, so that nothing else can pass as a time."""
    found = {_TAKEN: exif.get(_DATE)}
    if match := re.search(_XMP_TAKEN, xmp):
        found[_TAKEN] = "{}:{}:{} {}".format(*(part.decode() for part in match.groups()))
    found |= exif.get_ifd(_EXIF_IFD)
    times = {
        tag: str(found[tag]).strip("\0 ")
        for tag, form in _CAPTURE.items()
        if re.fullmatch(form, str(found.get(tag)).strip("\0 "))
    }
    kept = Image.Exif()
    if _TAKEN in times:
        kept[_DATE], kept[_EXIF_IFD] = times[_TAKEN], times
    return kept


def _everything(exif: Image.Exif) -> Image.Exif:
    kept = Image.Exif()
    kept.update({tag: exif[tag] for tag in (*_TEXTS, *_OTHERS) if tag in exif})
    for table in (_EXIF_IFD, _GPS_IFD):
        entries = exif.get_ifd(table).items()
        if own := {k: v for k, v in entries if k not in (_INTEROPERABILITY_IFD, *_PIXEL_COUNTS)}:
            kept[table] = own
    return kept
