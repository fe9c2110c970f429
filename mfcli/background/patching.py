"""Laying the background into a frame so that no seam shows."""

import math
from statistics import NormalDist

import cv2
import numpy as np

from mfcli.background.camera.homography import Box, Size, sampled, scaling, shift, size_of
from mfcli.background.filters import interpolated, percentile, ratio
from mfcli.media.frames import FrameFormat

_CELL = 4  # pixels; the mean over so many squared is all but free of noise
_ENOUGH_PIXELS = 10_000  # to tell the light and the grain around a patch


def membrane(residual: np.ndarray, known: np.ndarray, size: Size) -> np.ndarray:
    """A smooth surface of `size` through what is `known` of `residual`, as in Poisson editing."""
    cells = [-(-side // _CELL) for side in size_of(residual)]
    total, share = (
        cv2.resize(each, cells, interpolation=cv2.INTER_AREA)
        for each in (np.where(known, residual, np.float32(0)), known.astype(np.float32))
    )
    return cv2.resize(interpolated(ratio(total, share), share), size)


def matched(
    plane: np.ndarray, background: np.ndarray, hole: np.ndarray
) -> tuple[np.ndarray, float]:
    """The background in the light that `plane` has around `hole`, and its grain's deviation."""
    some = (slice(None, None, max(1, math.isqrt(plane.size // _ENOUGH_PIXELS))),) * 2
    residual = plane[some].astype(np.float32) - background[some]
    sizes, outside = np.abs(residual), ~hole[some] & ~np.isnan(residual)
    if not outside.any():
        return background, 0
    # What differs much from the background is another object, or a rim that the hole missed.
    light = membrane(
        residual, outside & (sizes <= 6 * percentile(sizes[outside], 50)), size_of(plane)
    )
    grain = percentile(np.abs(residual - light[some])[outside], 50) / NormalDist().inv_cdf(3 / 4)
    return np.add(light, background, out=light), grain


def bounding_boxes(mask: np.ndarray, margin: int) -> np.ndarray:
    """Rows of left, top, right and bottom, around the mask's parts. Any that touch are merged."""
    canvas, boxes = mask.view(np.uint8), None
    for grow in (margin, *[0] * len(mask)):
        outlines = cv2.findContours(canvas, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if boxes is not None and len(outlines) == len(boxes):
            break
        boxes = np.array([cv2.boundingRect(each) for each in outlines]).reshape(-1, 4)
        boxes += (-grow, -grow, 2 * grow, 2 * grow)
        canvas = np.zeros_like(canvas)
        for box in boxes.tolist():
            cv2.rectangle(canvas, box, (1,), cv2.FILLED)
    assert boxes is not None
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def boxes_around(mask: np.ndarray, margin: int, size: Size) -> list[Box]:
    """`bounding_boxes` in a picture of another `size`.

    They begin and end at multiples of 4, as any layout's chroma does.
    """
    boxes = bounding_boxes(mask, margin)
    zoom = np.divide(size, size_of(mask)) / 4
    starts, stops = (
        np.clip(4 * np.ceil(corner * zoom), 0, size).astype(int).tolist()
        for corner in (boxes[:, :2], boxes[:, 2:])
    )
    return [
        np.s_[y0:y1, x0:x1]
        for (x0, y0), (x1, y1) in zip(starts, stops, strict=True)
        if x0 < x1 and y0 < y1
    ]


def enlarged_part(plane: np.ndarray, size: Size, box: Box) -> np.ndarray:
    """`box` of the plane as it would be at `size`."""
    return part_of(plane, scaling(size, size_of(plane)), box)


def part_of(plane: np.ndarray, matrix: np.ndarray, box: Box, is_sharp: bool = False) -> np.ndarray:
    """`box` of the picture whose pixel p is the plane at matrix(p)."""
    rows, columns = box
    size = columns.stop - columns.start, rows.stop - rows.start
    return sampled(plane, matrix @ shift(columns.start, rows.start), size, is_sharp=is_sharp)


def plane_boxes(box: Box, format: FrameFormat) -> list[Box]:
    """A box of luma, in each plane."""
    rows, columns = (
        slice(side.start // step, -(-side.stop // step))
        for side, step in zip(box, format.chroma_steps, strict=True)
    )
    return [box, (rows, columns), (rows, columns)][: len(format.plane_shapes)]
