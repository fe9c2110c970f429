"""The items of a HEIF or AVIF file, with their properties (ISO/IEC 23008-12)."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import BinaryIO

from mfcli.media.icc import profile_of_code_points


@dataclass
class Item:
    number: int
    kind: bytes
    is_hidden: bool
    is_primary: bool = False
    properties: list[tuple[bytes, bytes]] = field(default_factory=list)
    """In the order in which they apply."""
    references: dict[bytes, list[int]] = field(default_factory=lambda: defaultdict(list))

    def find(self, kind: bytes, start: bytes | tuple[bytes, ...] = b"") -> bytes:
        """The first property of this kind that begins so, or nothing."""
        return next((v for k, v in self.properties if k == kind and v.startswith(start)), b"")

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as coded."""
        return struct.unpack_from(">4xII", self.find(b"ispe"))

    @property
    def code_points(self) -> tuple[int, int, int, int] | None:
        """Primaries, transfer, matrix, and a byte whose top bit says that the range is full."""
        nclx = self.find(b"colr", b"nclx")
        return struct.unpack_from(">4xHHHB", nclx) if nclx else None

    def profile(self, is_gray: bool = False) -> bytes | None:
        if embedded := self.find(b"colr", (b"prof", b"rICC")):
            return embedded[4:]
        points = self.code_points
        return points and profile_of_code_points(points[0], points[1], is_gray)


def read_items(file: BinaryIO) -> dict[int, Item]:
    """Each item by its number."""
    file.seek(0)
    meta = dict(_boxes(_find_meta(file)[4:]))
    listing = meta.get(b"iinf", bytes(6))
    entries = _boxes(listing[8 if listing[0] else 6 :])
    items = {item.number: item for item in (_item(entry) for _, entry in entries)}
    if primary := items.get(int.from_bytes(meta.get(b"pitm", b"")[4:])):
        primary.is_primary = True
    references = meta.get(b"iref", bytes(4))
    for kind, content in _boxes(references[4:]):
        fields, width = BytesIO(content), 4 if references[0] else 2
        origin, count = _number(fields, width), _number(fields, 2)
        items[origin].references[kind] += [_number(fields, width) for _ in range(count)]
    _attach_properties(items, meta.get(b"iprp", b""))
    return items


def read_content(file: BinaryIO, number: int, most: int) -> bytes:
    """Up to `most` bytes of an item that lies in this file or in its meta box."""
    file.seek(0)
    meta = dict(_boxes(_find_meta(file)[4:]))
    table = meta.get(b"iloc", bytes(8))
    version, fields = table[0], BytesIO(table[6:])
    (offset, length), (base, index) = divmod(table[4], 16), divmod(table[5], 16)
    for _ in range(min(_number(fields, 4 if version == 2 else 2), len(table))):
        item = _number(fields, 4 if version == 2 else 2)
        method = _number(fields, 2) & 15 if version else 0
        is_elsewhere, start, content = _number(fields, 2), _number(fields, base), b""
        source = BytesIO(meta.get(b"idat", b"")) if method else file
        for _ in range(_number(fields, 2)):
            _, place, size = (_number(fields, n) for n in (index * bool(version), offset, length))
            if item == number and not is_elsewhere:
                source.seek(start + place)
                content += source.read(min(size, most - len(content)))
        if item == number:
            return content
    return b""


def _find_meta(file: BinaryIO) -> bytes:
    while header := _header(file):
        if header[0] == b"meta":
            return file.read(header[1])
        file.seek(header[1], 1)
    return b""


def _header(file: BinaryIO) -> tuple[bytes, int] | None:
    """A box's kind and the length of its content."""
    length, kind = _number(file, 4), file.read(4)
    length = _number(file, 8) - 16 if length == 1 else length - 8
    return (kind, length) if length >= 0 else None


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    file = BytesIO(data)
    while header := _header(file):
        yield header[0], file.read(header[1])


def _item(entry: bytes) -> Item:
    number, kind = struct.unpack_from(">4xI2x4s" if entry[0] > 2 else ">4xH2x4s", entry)
    return Item(number, kind, is_hidden=bool(entry[3] & 1))


def _attach_properties(items: dict[int, Item], content: bytes) -> None:
    boxes = list(_boxes(content))
    properties = list(_boxes(dict(boxes).get(b"ipco", b"")))
    for table in (content for kind, content in boxes if kind == b"ipma"):
        fields, width = BytesIO(table[4:]), 1 + table[3] % 2
        for _ in range(min(_number(fields, 4), len(table))):
            item = items[_number(fields, 4 if table[0] else 2)]
            # The top bit says whether the property is essential, and 0 stands for none.
            places = [_number(fields, width) % 2 ** (8 * width - 1) for _ in range(_number(fields))]
            item.properties += [properties[place - 1] for place in places if place]


def _number(file: BinaryIO, length: int = 1) -> int:
    return int.from_bytes(file.read(length))
