"""A slow .mfz decoder that follows docs/mfz-format.md, to check that page.

It shares only the tables with `mf`, uses Python's integers in place of constriction, and trusts
its input. Its parts are in reference/.
"""

import zlib

import numpy as np

from tests.compression.reference.bounded import tiles
from tests.compression.reference.patches import patches
from tests.compression.reference.stacks import stack
from tests.compression.reference.streams import File, Stream

TYPES = ["<u1", "<u2", "<u4", "<u8", "<i1", "<i2", "<i4", "<i8", "<f4", "<f8"]


def decode(data):
    """By name, what the file has of: pixels (H, W, C), indices, alpha, icc and metadata.

    A stack has times, and plane0, plane1 and so on in place of pixels.
    """
    chunks = File(data[7:])
    if data[6] == 3:
        data = data[-4 - int.from_bytes(data[-4:], "little") : -4]
    assert data[:5] in (b"\x89MFZ\x01", b"\x89MFZ\x02")
    assert zlib.crc32(data[:-4]) == int.from_bytes(data[-4:], "little")
    file, found = File(data[5:-4]), {}
    code, layout, flags = file.read(3)
    dtype = np.dtype(TYPES[code])
    width, height, rank = (file.number() for _ in range(3))
    file.read(4)
    low, high = file.values(dtype, 2).tolist()
    shape, peak = (height, width, 3 if flags & 1 else 1), 255 if code == 0 else high - low or 1
    if flags & 2:
        found["alpha"] = file.rows(height, dtype)
    if flags & 4:
        found["icc"] = zlib.decompress(file.section())
    if flags & 8:
        metadata = File(zlib.decompress(file.section()))
        found["measures"] = metadata.values("<f8", 4)
        found |= {name: metadata.section() for name in ("unit", "exif", "xmp")}
    mask, verbatim = file.verbatim(shape, dtype) if flags & 16 else (False, 0)
    if layout == 3:
        interval = found.get("measures", np.zeros(4))[2] or 0.04
        return found | stack(file, chunks, shape[:2], dtype, interval)
    if flags & 64:
        palette = np.frombuffer(file.section(), np.uint8).reshape(-1, 3)
        found["indices"] = tiles(file, (1, height, width), dtype)[0]
        pixels = palette[found["indices"]]
    elif layout == 2:
        pixels = np.moveaxis(tiles(file, (shape[2], height, width), dtype), 0, 2)
    else:
        is_weighted = flags & 32
        values = (
            patches(file, shape, dtype, peak, is_weighted)
            if layout
            else peak * whole(file, shape, rank)
        )
        values = values.clip(low, high)
        pixels = (values if dtype.kind == "f" else values.round()).astype(dtype)
    assert not file.read()
    pixels[mask] = verbatim
    return found | {"pixels": pixels}


def whole(file, shape, rank):
    (step,), s, stream = file.values("<f8", 1), file.values("<f4", rank), Stream(file.section())
    total = np.zeros(shape)
    for value in s:
        left = stream.series(shape[0]).cumsum()
        right = np.array([stream.series(shape[1]).cumsum() for _ in range(shape[2])]).T
        total += np.multiply.outer(left * step**2 / max(value, step / 2), right)
    return total
