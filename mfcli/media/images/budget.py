"""The best image file that fits in so many bytes."""

import math
from bisect import bisect_left
from dataclasses import replace
from functools import cache

import numpy as np

from mfcli.errors import TargetError
from mfcli.media.images.writing import SUFFIXES_WITH_QUALITY, check_writable, encode_compactly
from mfcli.media.picture import Picture, cast, span

_QUALITIES = range(100, -1, -1)
_LEVELS = (0, *sorted({round(2 ** (power / 4)) for power in range(8, 65)}, reverse=True))
"""How many levels a lossless format is left with. 0 stands for all."""


def fit_image(suffix: str, picture: Picture, size: int) -> bytes:
    """By the format's own quality or, if it is lossless, by rounding to fewer levels."""
    check_writable(suffix, picture)
    has_quality = suffix.lower() in SUFFIXES_WITH_QUALITY
    settings = _QUALITIES if has_quality else _LEVELS

    @cache
    def file(setting: int) -> bytes:
        rounded = picture if has_quality or not setting else _with_levels(picture, setting)
        return encode_compactly(suffix, rounded, setting)

    if len(file(settings[-1])) > size and len(file(settings[0])) > size:
        least = min(len(file(settings[-1])), len(file(settings[0])))
        raise TargetError(
            f"cannot fit in {size} bytes as {suffix}; the least is --size {least}, or use .mfz"
        )
    if len(file(settings[0])) <= size:
        return file(settings[0])
    return file(settings[bisect_left(settings, True, key=lambda each: len(file(each)) <= size)])


def _with_levels(picture: Picture, count: int) -> Picture:
    pixels = picture.pixels
    low, high = span(pixels)
    step = (high - low) / (count - 1)
    if pixels.dtype.kind != "f":
        step = math.ceil(step)
    if not 0 < step < math.inf:
        return picture
    rounded = np.minimum(np.rint((pixels - low) / step) * step + low, high)
    return replace(
        picture, pixels=np.where(np.isfinite(pixels), cast(rounded, pixels.dtype), pixels)
    )
