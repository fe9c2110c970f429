"""Zones as they are typed. The command line loads this, so it is free of numpy."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mfcli.errors import OptionError
from mfcli.media.pipes import as_path

if TYPE_CHECKING:
    import numpy as np

Polygon = tuple[tuple[float, float], ...]
"""Corners in the input's pixels, counted from the top left corner of the first pixel."""
type Zone = Polygon | Path | np.ndarray

_NUMBER = r"\s*[-+]?(?:\d+\.?\d*|\.\d+)\s*"
_FARTHEST = 10**6  # pixels


def parse_zone(text: str) -> Polygon | Path:
    """Numbers with commas between are a shape, and anything else is the name of an image."""
    if re.fullmatch(rf"{_NUMBER}(,{_NUMBER})+", text):
        return polygon([float(each) for each in text.split(",")])
    return as_path(text)


def polygon(numbers: Sequence[float]) -> Polygon:
    """That of a rectangle's four numbers, or of the coordinates of three or more corners."""
    typed = ",".join(f"{each:g}" for each in numbers)
    if len(numbers) % 2 or len(numbers) < 4 or not all(abs(n) < _FARTHEST for n in numbers):
        raise OptionError(f"the zone {typed} is neither x,y,width,height nor x,y,x,y,x,y,...")
    if max(numbers) <= 1:
        raise OptionError(f"the zone {typed} has to be in pixels, not in shares of the frame")
    if len(numbers) == 4:
        left, top, width, height = numbers
        if not min(width, height) > 0:
            raise OptionError(f"the zone {typed} needs a width and a height above 0")
        right, bottom = left + width, top + height
        return (left, top), (right, top), (right, bottom), (left, bottom)
    corners = tuple(zip(numbers[::2], numbers[1::2], strict=True))
    (x, y), (u, v) = corners[0], max(corners, key=lambda corner: math.dist(corner, corners[0]))
    if all((u - x) * (b - y) == (v - y) * (a - x) for a, b in corners):
        raise OptionError(f"the corners of the zone {typed} lie on one line")
    return corners
