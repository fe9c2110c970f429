"""What every .mfz file holds before its body, whatever its layout."""

import struct
import zlib
from typing import NamedTuple

import numpy as np

from mfcli.compression.container import (
    LAYOUTS,
    MAGIC,
    PIXEL_TYPES,
    VERSION,
    DamagedError,
    Fields,
    inflate,
    pack_number,
    pack_section,
    peek,
)
from mfcli.compression.metadata import Metadata
from mfcli.compression.quality import Levels
from mfcli.compression.samples import deflate_rows, inflate_rows, pack_samples, read_extremes
from mfcli.compression.verbatim import Verbatim
from mfcli.errors import LimitError
from mfcli.media.limits import check_image_size, check_magnitude
from mfcli.media.picture import Picture

_IS_COLOUR, _HAS_ALPHA, _HAS_PROFILE, _HAS_METADATA, _HAS_VERBATIM, _IS_WEIGHTED, _IS_INDEXED = (
    1 << bit for bit in range(7)
)
_FLAG_LIMITS = {1: 2 * _HAS_PROFILE, 2: 2 * _IS_INDEXED}
_ENERGY = struct.Struct("<f")
_LARGEST_PROFILE = 1 << 26


class Header(NamedTuple):
    layout: str
    width: int
    height: int
    channels: int
    extremes: np.ndarray
    """The lowest and the highest value that is not verbatim, in the pixels' own type."""
    deflated_alpha: bytes | None = None
    deflated_icc: bytes | None = None
    deflated_metadata: bytes | None = None
    verbatim: Verbatim = Verbatim()
    rank: int = 0
    energy: float = 0
    is_weighted: bool = False
    """Whether the steps of patches vary with place and frequency."""
    is_indexed: bool = False
    """Whether a bounded image is stored as places in a palette."""
    version: int = VERSION

    @classmethod
    def of(cls, picture: Picture, layout: str) -> Header:
        """For finite pixels."""
        pixels, alpha = picture.pixels, picture.alpha
        height, width, channels = pixels.shape
        extremes = np.array([pixels.min(), pixels.max()])
        check_magnitude(*extremes)
        return cls(
            *(layout, width, height, channels, extremes),
            deflated_alpha=None if alpha is None else deflate_rows(alpha),
            deflated_icc=deflate_profile(picture.icc),
            deflated_metadata=Metadata(picture.calibration, picture.tags).pack(),
        )

    @classmethod
    def read(cls, fields: Fields) -> Header:
        version, *_, flags = codes = fields.take(4)
        pixel_type, layout = peek(MAGIC + codes)
        if flags >= _FLAG_LIMITS[version]:
            raise DamagedError("its flags are unknown")
        width, height, rank = fields.number(), fields.number(), fields.number()
        if not width or not height:
            raise DamagedError("its image has no pixels")
        check_image_size(width, height)
        (energy,) = _ENERGY.unpack(fields.take(_ENERGY.size))
        if not 0 <= energy <= 1:
            raise DamagedError("its energy is out of range")
        extremes = read_extremes(fields, np.dtype(pixel_type))
        alpha, icc, metadata = (
            fields.section() if flags & flag else None
            for flag in (_HAS_ALPHA, _HAS_PROFILE, _HAS_METADATA)
        )
        return cls(
            *(layout, width, height, 3 if flags & _IS_COLOUR else 1, extremes),
            *(alpha, icc, metadata),
            verbatim=Verbatim.read(fields) if flags & _HAS_VERBATIM else Verbatim(),
            rank=rank,
            energy=energy,
            is_weighted=bool(flags & _IS_WEIGHTED),
            is_indexed=bool(flags & _IS_INDEXED),
            version=version,
        )

    def pack(self) -> bytes:
        """All from the pixel type on."""
        sections = {
            _HAS_ALPHA: self.deflated_alpha,
            _HAS_PROFILE: self.deflated_icc,
            _HAS_METADATA: self.deflated_metadata,
        }
        parts = {flag: pack_section(data) for flag, data in sections.items() if data is not None}
        if self.verbatim.places:
            parts[_HAS_VERBATIM] = self.verbatim.pack()
        flags = sum(parts) + _IS_COLOUR * (self.channels == 3)
        flags += _IS_WEIGHTED * self.is_weighted + _IS_INDEXED * self.is_indexed
        return b"".join(
            [
                bytes([PIXEL_TYPES.index(self.dtype.name), LAYOUTS.index(self.layout), flags]),
                *map(pack_number, (self.width, self.height, self.rank)),
                _ENERGY.pack(self.energy),
                pack_samples(self.extremes),
                *parts.values(),
            ]
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.channels

    @property
    def dtype(self) -> np.dtype:
        return self.extremes.dtype

    @property
    def levels(self) -> Levels:
        return Levels.of(self.extremes)

    def alpha(self) -> np.ndarray | None:
        if self.deflated_alpha is None:
            return None
        return inflate_rows(self.deflated_alpha, (self.height, self.width), self.dtype)

    def icc(self) -> bytes | None:
        return None if self.deflated_icc is None else inflate(self.deflated_icc, _LARGEST_PROFILE)

    def metadata(self) -> Metadata:
        return Metadata.read(self.deflated_metadata)


def deflate_profile(icc: bytes | None) -> bytes | None:
    if icc and len(icc) > _LARGEST_PROFILE:
        raise LimitError("the ICC profile is over 64 MiB; remove it")
    return zlib.compress(icc, 9) if icc else None
