"""From a frame and its background to the objects in it, at the working size."""

from typing import NamedTuple

import cv2
import numpy as np

from mfcli.background.bands import LUMA, interleaved
from mfcli.background.camera.motion import FASTEST_SLIP
from mfcli.background.filters import dilated, positive
from mfcli.background.samples import Comparison
from mfcli.background.window import Framing, Window
from mfcli.separation.segmentation.network import (
    DISTURBED,
    NOTHING,
    OBJECT,
    SURE,
    shipped_segmenter,
)
from mfcli.separation.segmentation.patches import Patches, sizes
from mfcli.separation.settings import Scope

_NEW_VALUE = 12  # levels; more than noise, blur and exposure change in a few frames


class Segmentation(NamedTuple):
    """Planes of logits for a frame: above 0, a thing is likelier there than not."""

    objects: np.ndarray
    disturbed: np.ndarray
    """Objects with their shadows and reflections, on the canvas and the grid of the bands."""
    comparison: Comparison
    coverage: float
    """The share of the frame that objects cover."""


def find_logits(
    comparison: Comparison, statistics: np.ndarray, sensitivity: float
) -> np.ndarray | None:
    """The segmenter's planes for a frame, or None if it matches its background."""
    return shipped_segmenter()(amplified(comparison, sensitivity), statistics)


def segment(
    framing: Framing, number: int, comparison: Comparison, logits: np.ndarray | None, scope: Scope
) -> Segmentation | None:
    """What is in a frame, if anything."""
    if logits is None or (logits[OBJECT].max() <= 0 and logits[DISTURBED].max() < SURE):
        return None
    objects, (width, height) = interleaved(logits[OBJECT]), framing.pyramid.working.size
    if framing.canvas:
        objects = framing.as_framed(number, objects, (width, height))
    objects = np.ascontiguousarray(objects[:height, :width])
    if scope.min_size > 1:
        patches = Patches(objects > 0)
        boxes = patches.geometry()[1]
        objects[patches.mask_of(sizes(boxes) < scope.min_size)] = NOTHING
    if scope.region is not None:
        objects[~scope.region] = NOTHING
    coverage = cv2.countNonZero(positive(objects)) / objects.size
    return Segmentation(objects, logits[DISTURBED], comparison, coverage)


def amplified(comparison: Comparison, sensitivity: float) -> Comparison:
    """The frame, with its difference from the background that many times as large."""
    if sensitivity == 1:
        return comparison
    frame, background, previous, _ = comparison
    return comparison._replace(
        frame=background + sensitivity * (frame - background),
        previous=background[LUMA] + sensitivity * (previous - background[LUMA]),
    )


def drop_slipping(window: Window, number: int, comparison: Comparison, logits: np.ndarray) -> None:
    """Clear the parts that move no faster than parallax does. They are near things, at rest.

    Such a part shows hardly a value that its surroundings lacked a few frames before or after.
    """
    assert window.canvas
    lag = round(2 / FASTEST_SLIP)  # the time it takes to slip by one pixel of the bands
    luma, is_new = comparison.frame[LUMA], np.zeros(logits.shape[1:], bool)
    for other in {number - lag, number + lag} & window.canvas.poses.keys():
        then = window.observe(range(other, other + 1)).compared(0, comparison.frame).frame[LUMA]
        is_new |= np.maximum(luma - dilated(then, 1), -dilated(-then, 1) - luma) > _NEW_VALUE
    found = logits[OBJECT].max(axis=0) > 0
    patches = Patches(found | (logits[DISTURBED] > 0))
    # The root of its area is a fair part of its outline.
    is_moving = patches.mask_of(patches.sums(is_new) > np.sqrt(patches.areas))
    np.copyto(logits, NOTHING, where=dilated(is_moving.view(np.uint8), 1) == 0)
