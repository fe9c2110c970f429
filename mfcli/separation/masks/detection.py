"""Finding objects on the coarse grid, then placing their edges on the fine one."""

from typing import NamedTuple

import cv2
import numpy as np

from mfcli.separation.filters import above, grow, shrink
from mfcli.separation.masks.blobs import SEED_Z, objects_among, plain_objects
from mfcli.separation.masks.comparison import Box, Comparison, Difference
from mfcli.separation.masks.evidence import vote
from mfcli.separation.masks.noise import Noise
from mfcli.separation.scales import Scales
from mfcli.threads import parallel_map

_FITTING_BIAS = 1.1  # in a fit, a missed object does more harm than a false one
_FAINT_Z = 2.5
_MARGIN = 6
_EDGE_LEVEL = 0.3  # of the peak change nearby
_EDGE_WEIGHT = 6
_OUT_OF_REACH = 1.8
_MOST_VOTES = 1.5  # so that even a sure pixel of the coarse grid can be split
_CLOSING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
_SMALL_CLOSING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))


class Detection(NamedTuple):
    """The planes cover only `box`, the part of the coarse grid in which anything has changed."""

    box: Box
    objects: np.ndarray
    votes: np.ndarray
    comparison: Comparison


def detect(
    look: np.ndarray, expected: np.ndarray, noise: Noise, bias: float = 0
) -> Detection | None:
    """The objects in a look, if there are any."""
    difference = Difference(look, expected, noise)
    sure = above(difference.z, SEED_Z)
    if not cv2.countNonZero(sure):
        return None
    x, y, width, height = cv2.boundingRect(sure | shrink(above(difference.z, _FAINT_Z)))
    box = np.s_[
        max(y - _MARGIN, 0) : y + height + _MARGIN, max(x - _MARGIN, 0) : x + width + _MARGIN
    ]
    difference.crop(box)
    comparison = Comparison(difference)
    votes = vote(comparison)
    objects = objects_among(above(votes, -bias), comparison)
    if (plain := plain_objects(comparison, objects)) is not None:
        objects |= plain
        np.maximum(votes, 0, out=votes, where=plain.view(bool))
    return Detection(box, objects, votes, comparison) if objects.any() else None


def find_outliers(
    looks: np.ndarray, expected: np.ndarray, noise: Noise, sensitivity: float
) -> tuple[np.ndarray, np.ndarray]:
    """Two generous (n, h, w) masks: all that is not background, and the solid part of it.

    A gust in a tree is in the first alone. It stays out of the model but counts as noise, or
    else a place that flickers would look quiet.
    """
    noise = noise.scaled(1 / max(sensitivity, 1))
    outliers, solid = np.zeros((2, len(looks), *looks.shape[2:]), bool)

    def find(index: int) -> None:
        if found := detect(looks[index], expected[index], noise, _FITTING_BIAS):
            near = grow(found.objects, 5)
            outliers[index][found.box] = near
            solid[index][found.box] = near & grow(found.comparison.solid().view(np.uint8), 7)

    parallel_map(find, range(len(looks)))
    return outliers, solid


def place_edges(found: Detection, luma: np.ndarray, scales: Scales) -> np.ndarray:
    """The mask on the fine grid, 0 or 255. `luma` is the frame's, less the background's detail."""
    zoom = np.divide(scales.fine.size, scales.coarse_size)[::-1]
    # The box's own rim would blend with what lies outside it.
    box = tuple(
        slice(
            round((side.start + (side.start > 0)) * each),
            round((side.stop - 1) * each) if side.stop < length else None,
        )
        for side, length, each in zip(found.box, scales.coarse_size[::-1], zoom, strict=True)
    )

    def enlarged(part: np.ndarray) -> np.ndarray:
        # As a whole, since the box need not end at a pixel of the fine grid.
        whole = np.zeros(scales.coarse_size[::-1], np.float32)
        whole[found.box] = part
        return cv2.resize(whole, scales.fine.size)[box]

    change = luma[box] - enlarged(found.comparison.lit + scales.luma_of_black)
    change = np.abs(cv2.GaussianBlur(change, (3, 3), 0))
    changed = cv2.compare(change, enlarged(_change_needed(found)), cv2.CMP_GT)
    mask = np.zeros(luma.shape, np.uint8)
    mask[box] = cv2.morphologyEx(
        changed, cv2.MORPH_CLOSE, _CLOSING if zoom[0] > 1.2 else _SMALL_CLOSING
    )
    return mask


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
