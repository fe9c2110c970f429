"""An image in the bounded layout, and back."""

import numpy as np

from mfcli.compression.bounded.tiles import decode_tiles, encode_tiles, read_tiles
from mfcli.compression.container import DamagedError, Fields, pack_section
from mfcli.compression.encoded import Encoded
from mfcli.compression.header import Header
from mfcli.compression.quality import kept_energy, squared_error
from mfcli.media.picture import Picture


def encode_bounded(pixels: np.ndarray, header: Header, error: float) -> Encoded:
    decoded = np.empty_like(pixels)
    body = encode_tiles(pixels.transpose(2, 0, 1), error, decoded.transpose(2, 0, 1))
    peak = header.levels.peak
    energy = kept_energy(pixels, squared_error(pixels, decoded, peak), peak)
    return Encoded(header._replace(energy=energy), lambda: body, decoded, 1)


def encode_indexed(picture: Picture, palette: np.ndarray, header: Header) -> Encoded:
    """Exactly, and with each pixel's place in the palette: in a label image that is its meaning."""
    indices = np.asarray(picture.indices, np.uint8)[None]
    body = pack_section(palette.tobytes()) + encode_tiles(indices, 0, np.empty_like(indices))
    return Encoded(header._replace(energy=1, is_indexed=True), lambda: body, picture.pixels, 1 / 3)


def decode_bounded(fields: Fields, header: Header) -> tuple[np.ndarray, np.ndarray | None]:
    """The pixels, and any places in a palette."""
    if not header.is_indexed:
        return _decode_planes(fields, header), None
    palette = np.frombuffer(fields.section(), np.uint8)
    if header.dtype != np.uint8 or header.channels != 3 or len(palette) % 3:
        raise DamagedError("its palette does not fit its pixels")
    indices = _decode_planes(fields, header._replace(channels=1))[..., 0]
    if indices.max() >= len(palette) // 3:
        raise DamagedError("a pixel lies outside its palette")
    return palette.reshape(-1, 3)[indices], indices


def _decode_planes(fields: Fields, header: Header) -> np.ndarray:
    tiles = read_tiles(fields, (header.channels, header.height, header.width))
    fields.finish()
    pixels = np.empty(header.shape, header.dtype)
    decode_tiles(tiles, pixels.transpose(2, 0, 1))
    return pixels
