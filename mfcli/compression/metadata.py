"""What a file says of its picture: calibration, EXIF, XMP and the names of channels."""

import struct
import zlib
from typing import NamedTuple

from mfcli.compression.container import DamagedError, Fields, inflate, pack_number, pack_section
from mfcli.errors import LimitError
from mfcli.media.calibration import Calibration
from mfcli.media.picture import Tags

_LARGEST = 1 << 26
_MEASURES = struct.Struct("<4d")


class Metadata(NamedTuple):
    calibration: Calibration = Calibration()
    tags: Tags = Tags()
    channel_names: tuple[str, ...] = ()

    def pack(self) -> bytes | None:
        if self == Metadata():
            return None
        pixel_size, unit, interval, spacing = self.calibration
        measures = _MEASURES.pack(*(pixel_size or (0, 0)), interval or 0, spacing or 0)
        names = (name.encode(errors="replace") for name in self.channel_names)
        content = b"".join(
            [
                measures,
                *map(pack_section, (unit.encode(errors="replace"), *self.tags)),
                pack_number(len(self.channel_names)),
                *map(pack_section, names),
            ]
        )
        if len(content) > _LARGEST:
            raise LimitError("the metadata is over 64 MiB; leave it out with --metadata basic")
        return zlib.compress(content, 9)

    @classmethod
    def read(cls, deflated: bytes | None) -> Metadata:
        if deflated is None:
            return cls()
        fields = Fields(inflate(deflated, _LARGEST))
        width, height, interval, spacing = measures = _MEASURES.unpack(fields.take(_MEASURES.size))
        if not all(0 <= each < float("inf") for each in measures):
            raise DamagedError("its calibration is out of range")
        unit, tags = _text(fields), Tags(fields.section(), fields.section())
        count = fields.number()
        if count > 1 << 16:
            raise DamagedError("it names too many channels")
        names = tuple(_text(fields) for _ in range(count))
        fields.finish()
        size = (width, height) if width and height else None
        return cls(Calibration(size, unit, interval or None, spacing or None), tags, names)


def _text(fields: Fields) -> str:
    return fields.section().decode(errors="replace")
