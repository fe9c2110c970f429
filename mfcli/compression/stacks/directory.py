"""The end of a stack's file, which says what the stack is and where its chunks of frames lie."""

import math
import os
import re
from dataclasses import replace
from fractions import Fraction
from typing import BinaryIO, NamedTuple

import numpy as np

from mfcli.compression.container import (
    CHECKSUM_BYTES,
    HEAD_BYTES,
    DamagedError,
    Fields,
    pack_number,
    pack_section,
    seal,
    unseal,
)
from mfcli.compression.header import Header, deflate_profile
from mfcli.compression.metadata import Metadata
from mfcli.compression.samples import deflate_list, inflate_list
from mfcli.media.colour import MATRICES, Colour
from mfcli.media.frames import FrameFormat
from mfcli.media.hyperstacks.source import MOST_PLANES, StackFormat
from mfcli.media.limits import check_frame_size

MOST_FRAMES = 1024
"""In a chunk."""
CHUNK_BYTES = 1 << 28
"""The most that a chunk of more than one frame holds, decoded."""

_PLANES = ("gray", "rgb", "yuv420", "yuv422", "yuv444", "yuv440", "yuv411", "yuv410")
_LENGTH_BYTES = 4
_TIME = np.dtype(np.float64)


class Chunk(NamedTuple):
    frames: int
    length: int
    checksum: bytes


class Directory(NamedTuple):
    stack: StackFormat
    chunks: list[Chunk]
    times: np.ndarray
    """Of every frame, in seconds from the first."""

    def pack(self, extremes: np.ndarray, rank: int) -> bytes:
        stack, format = self.stack, self.stack.format
        header = Header(
            *("stack", *format.size, len(format.plane_shapes), extremes),
            deflated_icc=deflate_profile(format.icc),
            deflated_metadata=Metadata(format.calibration, stack.tags, stack.channel_names).pack(),
            rank=rank,
        )
        colour = format.colour
        facts = stack.has_alpha, stack.is_volume, stack.has_channels_last, colour.full_range
        flags = sum(fact << bit for bit, fact in enumerate(facts))
        numbers = *format.pixel_aspect.as_integer_ratio(), stack.slices, stack.channels
        is_even = np.allclose(self.times, stack.even_times(len(self.times)), rtol=0, atol=1e-9)
        parts = [
            header.pack(),
            bytes([_PLANES.index(format.planes), format.spare_bits, flags]),
            *(pack_section(n.encode()) for n in (colour.matrix, colour.primaries, colour.transfer)),
            *map(pack_number, (*numbers, len(self.chunks))),
            *(pack_number(frames) + pack_number(size) + crc for frames, size, crc in self.chunks),
            pack_section(b"" if is_even else deflate_list(self.times)),
        ]
        sealed = seal(parts)
        return sealed + len(sealed).to_bytes(_LENGTH_BYTES, "little")

    @classmethod
    def read(cls, file: BinaryIO) -> Directory:
        fields, room = _find(file)
        stack = _read_format(fields, Header.read(fields))
        count, chunks = fields.number(), []
        for _ in range(count):
            chunk = Chunk(fields.number(), fields.number(), fields.take(CHECKSUM_BYTES))
            if not 1 <= chunk.frames <= frames_per_chunk(stack) or not chunk.length:
                raise DamagedError("a chunk has no frames, or too many")
            chunks.append(chunk)
        if not chunks or sum(chunk.length for chunk in chunks) != room:
            raise DamagedError("its chunks do not fill it")
        frames, listed = sum(chunk.frames for chunk in chunks), fields.section()
        fields.finish()
        times = inflate_list(listed, frames, _TIME) if listed else stack.even_times(frames)
        if len(times) != frames or not (np.diff(times, prepend=0, append=1e15) >= 0).all():
            raise DamagedError("its times are out of order")
        return cls(stack, chunks, times)


def frames_per_chunk(stack: StackFormat) -> int:
    frame_bytes = stack.format.dtype.itemsize * sum(map(math.prod, stack.plane_shapes))
    return min(max(CHUNK_BYTES // frame_bytes, 1), MOST_FRAMES)


def _find(file: BinaryIO) -> tuple[Fields, int]:
    """The directory's fields, and how many bytes the chunks have."""
    file.seek(0)
    head = file.read(HEAD_BYTES)
    end = file.seek(-_LENGTH_BYTES, os.SEEK_END)
    start = end - int.from_bytes(file.read(), "little")
    if start < HEAD_BYTES or (file.seek(start) and file.read(HEAD_BYTES) != head):
        raise DamagedError("its end is missing, so it was cut short or altered")
    file.seek(start)
    return unseal(file.read(end - start)), start - HEAD_BYTES


def _read_format(fields: Fields, header: Header) -> StackFormat:
    check_frame_size(header.width, header.height)
    planes, spare_bits, flags = fields.take(3)
    matrix, primaries, transfer = names = [fields.section().decode("latin-1") for _ in range(3)]
    *aspect, slices, channels = (fields.number() for _ in range(4))
    is_video = planes > 1 or spare_bits
    if (
        planes >= len(_PLANES)
        or flags >= 16
        or spare_bits > (7 if header.dtype == np.uint16 else 0)
        or (is_video and header.dtype not in (np.uint8, np.uint16))
        or matrix not in MATRICES
        or not all(re.fullmatch(r"[a-z0-9_-]{1,32}", name) for name in names)  # ffmpeg gets them
        or not all(aspect)
        or not 1 <= slices * channels <= MOST_PLANES
    ):
        raise DamagedError("the format of its frames is unknown")
    calibration, tags, channel_names = header.metadata()
    if not 1e-12 < (calibration.interval or 1) < 1e12:
        raise DamagedError("its frame interval is out of range")
    format = FrameFormat(
        *(header.width, header.height, _PLANES[planes], header.dtype),
        colour=Colour(matrix, bool(flags & 8), primaries, transfer),
        pixel_aspect=Fraction(*aspect),
        icc=header.icc(),
        spare_bits=spare_bits,
        calibration=calibration,
    )
    black, white = format.colour.levels(format.bits)[:2] if format.is_yuv else header.levels[:2]
    if format.is_yuv or format.dtype != np.uint8:
        format = replace(format, black=black, white=max(white, black + 1e-30))
    has_alpha, is_volume, has_channels_last = (bool(flags >> bit & 1) for bit in range(3))
    return StackFormat(
        format, slices, channels, has_alpha, is_volume, has_channels_last, channel_names, tags
    )
