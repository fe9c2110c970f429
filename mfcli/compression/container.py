"""The .mfz container: a signature, a version, sections of stated length, and a checksum."""

import zlib
from collections.abc import Iterable

from mfcli.errors import InputError

MAGIC = b"\x89MFZ"
VERSION = 2
PIXEL_TYPES = (
    *("uint8", "uint16", "uint32", "uint64"),
    *("int8", "int16", "int32", "int64"),
    *("float32", "float64"),
)
LAYOUTS = ("whole", "patches", "bounded", "stack")
HEAD_BYTES = 7
"""The signature, the version, the pixel type and the layout."""
CHECKSUM_BYTES = 4

_LONGEST_NUMBER = 5


class DamagedError(InputError):
    """A .mfz file does not hold what its format requires."""

    def __str__(self) -> str:
        return f"the .mfz file is damaged: {super().__str__()}"


class Fields:
    """Reads a file's fields in order, and never past its end."""

    def __init__(self, data: bytes) -> None:
        self._data, self._position = data, 0

    def take(self, length: int) -> bytes:
        if length > len(self._data) - self._position:
            raise DamagedError("it holds less than its header declares")
        self._position += length
        return self._data[self._position - length : self._position]

    def number(self) -> int:
        value = 0
        for place in range(_LONGEST_NUMBER):
            (byte,) = self.take(1)
            value |= (byte & 127) << 7 * place
            if byte < 128:
                return value
        raise DamagedError("a number is too long")

    def section(self) -> bytes:
        return self.take(self.number())

    def finish(self) -> None:
        if self._position < len(self._data):
            raise DamagedError("it holds more than its header declares")


def pack_number(value: int) -> bytes:
    """Seven bits a byte, lowest first, with the top bit set on all but the last."""
    packed = bytearray()
    while value > 127:
        packed.append(value & 127 | 128)
        value >>= 7
    return bytes([*packed, value])


def pack_section(data: bytes) -> bytes:
    return pack_number(len(data)) + data


def seal(fields: Iterable[bytes]) -> bytes:
    """A whole file."""
    content = b"".join([MAGIC, bytes([VERSION]), *fields])
    return content + checksum(content)


def check_signature(head: bytes) -> None:
    """Refuse, from its first bytes, a file that this release cannot read."""
    if not MAGIC.startswith(head[: len(MAGIC)]):
        raise InputError("not a .mfz file; `mf compress` makes them")
    if len(head) < HEAD_BYTES:
        raise DamagedError("it is cut short")
    version = head[len(MAGIC)]
    if version > VERSION:
        raise InputError(f"a .mfz file of version {version}, newer than this mf reads; upgrade mf")
    if version < 1:
        raise DamagedError("there is no version 0")


def peek(head: bytes) -> tuple[str, str]:
    """The pixel type and the layout, for naming an output without loading numpy."""
    check_signature(head)
    version, pixel_type, layout = head[len(MAGIC) : HEAD_BYTES]
    if pixel_type >= len(PIXEL_TYPES) or layout >= (2 if version == 1 else len(LAYOUTS)):
        raise DamagedError("its layout or pixel type is unknown")
    return PIXEL_TYPES[pixel_type], LAYOUTS[layout]


def unseal(file: bytes) -> Fields:
    """The fields from the version on."""
    check_signature(file)
    content = file[:-CHECKSUM_BYTES]
    if checksum(content) != file[-CHECKSUM_BYTES:]:
        raise DamagedError("its checksum is wrong, so it was cut short or altered")
    return Fields(content[len(MAGIC) :])


def inflate(data: bytes, limit: int) -> bytes:
    """Undo zlib, to at most `limit` bytes."""
    inflater = zlib.decompressobj()
    try:
        result = inflater.decompress(data, limit + 1)
    except zlib.error as error:
        raise DamagedError("a deflated section is invalid") from error
    if len(result) > limit or not inflater.eof:
        raise DamagedError("a deflated section has the wrong length")
    return result


def checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(CHECKSUM_BYTES, "little")
