"""The zones and images that go with a clip. An image may have another size, but not shape."""

import math
from collections.abc import Sequence

import numpy as np

from mfcli.errors import InputError
from mfcli.media.frames import FrameFormat
from mfcli.media.identify import Media
from mfcli.media.masks import read_mask
from mfcli.media.picture import Picture, resize
from mfcli.media.source import FrameSource
from mfcli.separation.zones import Polygon, Zone


def load_region(
    regions: Sequence[Zone], ignored: Sequence[Zone], source: FrameSource
) -> np.ndarray:
    """Where the frames are watched, at the size at which they are read."""
    watched = np.full(source.layout.size[::-1], not regions)
    for zone in regions:
        watched |= _covered(zone, "--region", source)
    for zone in ignored:
        watched &= ~_covered(zone, "--ignore", source)
    if not watched.any():
        raise InputError("--ignore leaves nothing to be watched")
    return watched


def _covered(zone: Zone, option: str, source: FrameSource) -> np.ndarray:
    format, stored = source.layout, source.description.format
    if isinstance(zone, tuple):
        if not (covered := _inside(zone, stored, format)).any():
            raise InputError(
                f"a zone of {option} lies outside the {stored.width}x{stored.height} frame"
            )
        return covered
    media = Media(zone)
    with media.named_in_errors(option):
        painted = read_mask(media, "region")
        _check_shape(painted, format)
        covered = resize(painted.astype(np.float32), format.size) >= 0.5
        if option == "--region" and not covered.any():
            raise InputError("it has no white, so nothing would be watched")
    return covered


def _inside(polygon: Polygon, stored: FrameFormat, format: FrameFormat) -> np.ndarray:
    """The pixels whose centres it holds. OpenCV's filling takes in all that it touches."""
    corners = np.array(polygon) * format.size / stored.size
    ys = np.arange(format.height) + 0.5
    crossings = np.zeros((format.height, format.width + 1), np.uint8)
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        rows = np.flatnonzero((y0 <= ys) != (y1 <= ys))
        xs = x0 + (ys[rows] - y0) * (x1 - x0) / (y1 - y0 or 1)
        crossings[rows, np.ceil(xs - 0.5).clip(0, format.width).astype(int)] ^= 1
    return np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1].astype(bool)


def load_background(media: Media, format: FrameFormat) -> Picture:
    with media.named_in_errors("--background"):
        picture = media.picture()
        _check_shape(picture.pixels, format)
        if not np.isfinite(picture.pixels).all():
            raise InputError("it holds NaN or infinite values")
    return picture


def _check_shape(pixels: np.ndarray, format: FrameFormat) -> None:
    height, width = pixels.shape[:2]
    stretch = width / height * format.height / format.width
    slack = 0.02 + 2 / min(width, height, *format.size)
    # A screenshot from a player has square pixels.
    if all(abs(math.log(stretch / aspect)) > slack for aspect in (1, format.pixel_aspect)):
        raise InputError(
            f"{width}x{height} is not the shape of the clip's {format.width}x{format.height}"
        )
