"""Placing the edges of objects on the fine grid."""

from collections.abc import Callable

import cv2
import numpy as np

from mfcli.separation.filters import grow
from mfcli.separation.masks.detection import Detection
from mfcli.separation.masks.strip import Box
from mfcli.separation.scales import Scales

_EDGE_LEVEL = 0.3  # of the peak change nearby
_EDGE_WEIGHT = 6
_OUT_OF_REACH = 1.8
_MOST_VOTES = 1.5  # so that even a sure pixel of the coarse grid can be split
_CLOSING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
_SMALL_CLOSING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))


def place_edges(
    found: Detection, luma_of: Callable[[int], np.ndarray], scales: Scales
) -> list[np.ndarray | None]:
    """For each look, its mask of 0 and 255, if it has objects.

    `luma_of` gives a look's fine luma, less the background's detail.
    """
    cutout = found.cutout
    box = _fine_box(cutout.box, scales)
    closing = _CLOSING if scales.fine.width > 1.2 * scales.coarse_size[0] else _SMALL_CLOSING
    expected = cutout.parts(found.comparison.lit + scales.luma_of_black)
    needed = cutout.parts(_change_needed(found))
    whole = np.zeros(scales.coarse_size[::-1], np.float32)

    def enlarged(part: np.ndarray) -> np.ndarray:
        whole[cutout.box] = part  # the box need not end at a pixel of the fine grid
        return cv2.resize(whole, scales.fine.size)[box]

    def mask_of(index: int) -> np.ndarray:
        change = cv2.GaussianBlur(luma_of(index)[box] - enlarged(expected[index]), (3, 3), 0)
        changed = cv2.compare(np.abs(change), enlarged(needed[index]), cv2.CMP_GT)
        mask = np.zeros(scales.fine.size[::-1], np.uint8)
        mask[box] = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, closing)
        return mask

    has_objects = cutout.parts(found.objects).max(axis=(1, 2))
    return [mask_of(index) if each else None for index, each in enumerate(has_objects)]


def _fine_box(box: Box, scales: Scales) -> tuple[slice, ...]:
    """The same box on the fine grid, less a rim that would blend with what lies outside it."""
    return tuple(
        slice(
            round((side.start + (side.start > 0)) * fine / coarse),
            round((side.stop - (side.stop < coarse)) * fine / coarse),
        )
        for side, coarse, fine in zip(
            box, scales.coarse_size[::-1], scales.fine.size[::-1], strict=True
        )
    )


def _change_needed(found: Detection) -> np.ndarray:
    """The more votes a pixel has, the smaller the share of the nearby peak that it must reach."""
    d = found.comparison.pixels
    share = _EDGE_LEVEL - np.minimum(found.votes, _MOST_VOTES) / _EDGE_WEIGHT
    np.putmask(share, (share > 2 * _EDGE_LEVEL) | (grow(found.objects) == 0), _OUT_OF_REACH)
    needed = share * cv2.scaleAdd(d.sigma, 2, grow(d.size, 5))
    if d.hue is not None:  # luma need only reach what chroma leaves
        left = needed**2 - (d.hue * d.sigma) ** 2
        needed = np.copysign(np.sqrt(np.abs(left)), left)
    # A speck would be lost between its neighbours, which are all out of reach.
    specks = found.objects & (cv2.boxFilter(found.objects, -1, (3, 3), normalize=False) <= 2)
    if cv2.countNonZero(specks):
        np.negative(d.size, out=needed, where=specks.view(bool))
    return needed
