"""The parts of a frame that matter, packed into one small picture for the network."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mfcli.background.camera.homography import size_of
from mfcli.background.patching import bounding_boxes

_STRIDE = 4  # the network takes sides that are multiples of this


class _Tile(NamedTuple):
    x: int
    y: int
    """Its corner in the mosaic."""
    left: int
    top: int
    width: int
    height: int


@dataclass
class _Column:
    x: int
    filled: int = 0


class Mosaic:
    """The boxes around a mask's parts. Any room that is left shows more of what is beside them."""

    def __init__(self, mask: np.ndarray, margin: int, least_height: int = 0) -> None:
        corners = bounding_boxes(mask, margin).reshape(-1, 2, 2).clip(0, size_of(mask))
        whole = np.array([[corners.min(axis=(0, 1)), corners.max(axis=(0, 1))]])
        self._tiles = min((_packed(each, least_height) for each in (whole, corners)), key=_area)
        height, width = _shape(self._tiles)
        self._places = np.empty((height, width), np.intp)
        for x, y, left, top, _, _ in self._tiles:
            rows = np.minimum(np.arange(top, top + height - y), mask.shape[0] - 1)
            columns = np.minimum(np.arange(left, left + width - x), mask.shape[1] - 1)
            np.add(rows[:, None] * mask.shape[1], columns, out=self._places[y:, x:])

    def of(self, planes: np.ndarray) -> np.ndarray:
        """The mosaic of a frame's (n, h, w) planes."""
        return planes.reshape(len(planes), -1).take(self._places, axis=1, mode="wrap")

    def put(self, values: np.ndarray, planes: np.ndarray) -> None:
        """Copy the boxes of a mosaic's planes back to their places in a frame's."""
        for x, y, left, top, width, height in self._tiles:
            box = values[:, y : y + height, x : x + width]
            planes[:, top : top + height, left : left + width] = box


def _packed(corners: np.ndarray, least_height: int) -> list[_Tile]:
    """First fit into columns as tall as the tallest box, the widest box first."""
    boxes = [(left, top, right - left, low - top) for (left, top), (right, low) in corners.tolist()]
    room = _rounded_up(max(least_height, *(box[3] for box in boxes)))
    columns, tiles, end = list[_Column](), [], 0
    for left, top, width, height in sorted(boxes, key=lambda box: -box[2]):
        column = next((each for each in columns if each.filled + height <= room), None)
        if column is None:
            columns.append(column := _Column(end))
            end += width
        tiles.append(_Tile(column.x, column.filled, left, top, width, height))
        column.filled += height
    return sorted(tiles)


def _shape(tiles: list[_Tile]) -> tuple[int, int]:
    height, width = max(t.y + t.height for t in tiles), max(t.x + t.width for t in tiles)
    return _rounded_up(height), _rounded_up(width)


def _area(tiles: list[_Tile]) -> int:
    return math.prod(_shape(tiles))


def _rounded_up(side: int) -> int:
    return side + -side % _STRIDE
