"""Placing a mask's edges at the frame's full size.

Near an edge, a pixel belongs to the object if it is more than half of the way from the background's
colour to the object's. Both colours come from the working size, so no full-size plate is needed.
"""

import cv2
import numpy as np

from mfcli.background import bands
from mfcli.background.camera.homography import Box, size_of
from mfcli.background.filters import dilated, positive, ratio
from mfcli.background.patching import boxes_around, enlarged_part, plane_boxes
from mfcli.background.window import Framing
from mfcli.media.frames import Planes
from mfcli.separation.segmentation.masks import Segmentation
from mfcli.separation.segmentation.network import probability

_LEAST_CONTRAST = 12  # levels; with less between the two colours, the segmenter's edge stands
_COLOUR_WORTH = 8  # in logits, so that the segmenter prevails only where it is all but certain
_REACH = 2  # working pixels by which an edge may move


def full_mask(
    found: Segmentation | None,
    planes: Planes,
    number: int,
    window: Framing,
    region: np.ndarray | None,
) -> np.ndarray:
    """(H, W), 0 or 255. `planes` are the frame's own."""
    if found is None or not found.coverage:
        return np.zeros(window.pyramid.full.size[::-1], np.uint8)
    mask = _with_edges(found, planes, number, window)
    return mask if region is None else mask * region


def _with_edges(found: Segmentation, planes: Planes, number: int, window: Framing) -> np.ndarray:
    logits, pyramid = found.objects, window.pyramid
    if not pyramid.is_reduced:
        return positive(logits)
    frame, background = (
        np.array(
            [
                window.as_framed(number, p, size_of(logits))
                for p in bands.from_bands(each, *bands.PLAIN)
            ]
        )
        for each in found.comparison[:2]
    )
    near = dilated((logits > 0).view(np.uint8), _REACH)
    size, mask = pyramid.full.size, np.zeros(pyramid.full.size[::-1], np.uint8)
    terms = np.zeros((5, *logits.shape), np.float32)
    for box in boxes_around(near, _REACH, size_of(logits)):
        terms[:4, *box] = _alpha_terms(frame[:, *box], background[:, *box], logits[box])
        is_inner = dilated(-logits[box], _REACH) < 0  # no stripe there is cut out for its colour
        terms[4][box] = np.where(near[box], logits[box], -2 * _COLOUR_WORTH)
        terms[4][box] += _COLOUR_WORTH * is_inner
    # From the levels of bands to the clip's own, and to votes on either side of a half.
    terms[:3] *= pyramid.gain[:, None, None]
    terms[3] -= np.tensordot(pyramid.origin, terms[:3], 1) + 0.5
    for box in boxes_around(near, _REACH, size):
        votes = enlarged_part(terms[3], size, box)
        for weights, values in zip(terms, _yuv_in(box, planes, window), strict=False):
            cv2.accumulateProduct(enlarged_part(weights, size, box), values, votes)
        votes = cv2.scaleAdd(
            votes.clip(-0.5, 0.5), 2 * _COLOUR_WORTH, enlarged_part(terms[4], size, box)
        )
        mask[box] = positive(votes)
    return mask


def _alpha_terms(frame: np.ndarray, background: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Four planes (a, b), such that a pixel of colour I is covered by the share a . I + b."""
    likely = probability(logits)
    # Inner pixels show the object's colour unmixed. A speck has none, and makes do with its own.
    inner = cv2.erode(likely, np.ones((3, 3), np.uint8))
    weights = np.square(inner) + np.square(likely / _COLOUR_WORTH)
    *total, share = (cv2.GaussianBlur(plane, (5, 5), 0) for plane in (*(frame * weights), weights))
    way = ratio(np.array(total), share) - background
    scale = 1 / (np.square(way).sum(axis=0) + _LEAST_CONTRAST**2)
    constant = _LEAST_CONTRAST**2 * likely - (way * background).sum(axis=0)
    return np.vstack([way, constant[None]]) * scale


def _yuv_in(box: Box, planes: Planes, window: Framing) -> list[np.ndarray]:
    """Luma and any chroma within a box, all at full size."""
    format = window.pyramid.full
    parts = window.pyramid.yuv(
        [p[part] for p, part in zip(planes, plane_boxes(box, format), strict=True)]
    )
    return [cv2.resize(part, size_of(parts[0])).astype(np.float32) for part in parts]
