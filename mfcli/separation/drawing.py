"""Boxes and captions on frames of any format, and an event's thumbnail."""

from collections.abc import Iterable
from itertools import zip_longest

import cv2
import numpy as np

from mfcli.media.frames import FrameFormat, Planes
from mfcli.media.picture import to_eight_bits
from mfcli.separation.tracking.detections import Edges
from mfcli.separation.tracking.events import Happening

_BOX_COLOUR = 255, 214, 0
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def shown(planes: Planes, format: FrameFormat, size: tuple[int, int]) -> np.ndarray:
    """A frame as 8-bit RGB of this size, in the colours of an ordinary display."""
    smaller = format.resized(*size)
    pixels = to_eight_bits(smaller.to_picture(smaller.fitted(planes)).pixels, *smaller.still_levels)
    return pixels.repeat(3 // pixels.shape[2], axis=2)


def shown_size(format: FrameFormat, longest: int) -> tuple[int, int]:
    """Even sides with square pixels, no longer than that."""
    width, height = float(format.width * format.pixel_aspect), format.height
    scale = min(1, longest / max(width, height))
    return max(1, round(width * scale / 2)) * 2, max(1, round(height * scale / 2)) * 2


def draw_boxes(
    picture: np.ndarray, boxes: Iterable[Edges], size: tuple[int, int], labels: Iterable[str] = ()
) -> None:
    """The boxes are in a frame of `size`. They are drawn just outside, so as to hide nothing."""
    limits, width = np.tile(picture.shape[1::-1], 2), 1 + max(picture.shape) // 700
    for box, label in zip_longest(boxes, labels):
        edges = np.multiply(box, limits) / np.tile(size, 2) + 2 * width * np.array([-1, -1, 1, 1])
        left, top, right, bottom = edges.clip(0, limits - 1).astype(int).tolist()
        for colour, thickness in (((0, 0, 0), width + 2), (_BOX_COLOUR, width + 1)):
            cv2.rectangle(picture, (left, top), (right, bottom), colour, thickness)
        if label:
            (length, tall), _ = cv2.getTextSize(label, _FONT, scale := 0.45 * width, width)
            foot = max(tall + 2, top)
            picture[foot - tall - 2 : foot, left : left + length + 4] = _BOX_COLOUR
            corner, black = (left + 2, foot - 3), (0, 0, 0)
            cv2.putText(picture, label, corner, _FONT, scale, black, width, cv2.LINE_AA)


def draw_caption(picture: np.ndarray, text: str) -> None:
    """White on black, in the lower left corner. Cameras put their own clocks at the top."""
    height, width = picture.shape[:2]
    scale = min(max(0.4, height / 800), width / (22 * len(text)))
    thickness = max(1, round(1.6 * scale))
    (length, tall), below = cv2.getTextSize(text, _FONT, scale, thickness)
    picture[max(0, height - tall - 2 * below - 2) :, : length + 2 * below] = 0
    cv2.putText(
        picture, text, (below, height - below - 1), _FONT, scale, (255,) * 3, thickness, cv2.LINE_AA
    )


def thumbnail(happening: Happening, longest: int, quality: int) -> bytes:
    """A JPEG of the event's peak, with its box."""
    import simplejpeg

    pyramid = happening.peak.pyramid
    picture = shown(happening.peak.planes, pyramid.working, shown_size(pyramid.full, longest))
    draw_boxes(picture, [tuple(happening.box)], pyramid.working.size)
    return simplejpeg.encode_jpeg(picture, quality, colorsubsampling="420")
