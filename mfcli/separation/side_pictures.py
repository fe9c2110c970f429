"""The images that go with a clip. They may have another size than it, but not another shape."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from mfcli.errors import InputError
from mfcli.media.frames import FrameFormat
from mfcli.media.images import read_image, read_mask
from mfcli.media.picture import Picture, resize


def load_region(source: Path | np.ndarray, format: FrameFormat) -> np.ndarray:
    """Where the clip is watched, at its size."""
    with _naming("--region", source):
        if isinstance(source, Path):
            watched = read_mask(source)
        else:
            watched = Picture.from_array(source).pixels[..., 0] != 0
        _check_shape(watched, format)
        watched = resize(watched.astype(np.float32), format.size) >= 0.5
        if not watched.any():
            raise InputError("it has no white, so nothing would be watched")
    return watched


def load_background(source: Path | np.ndarray, format: FrameFormat) -> Picture:
    with _naming("--background", source):
        picture = read_image(source) if isinstance(source, Path) else Picture.from_array(source)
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


@contextmanager
def _naming(option: str, source: Path | np.ndarray) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        name = f"{option} {source}" if isinstance(source, Path) else option
        raise InputError(f"{name}: {error}") from error
