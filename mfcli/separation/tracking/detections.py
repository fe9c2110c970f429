"""The connected parts of one frame's mask, at the working size."""

from functools import cached_property

import cv2
import numpy as np

from mfcli.background.pyramid import Pyramid
from mfcli.media.frames import Frame
from mfcli.separation.segmentation.network import probability
from mfcli.separation.segmentation.patches import Patches

_FAINT = -5  # a logit, which the thin part of a tail reaches and the ground beside it does not

Edges = tuple[float, float, float, float]
"""A box as its left, top, right and bottom. The last two lie just outside it."""


class Detections:
    """A *blob* is a connected part. Blob i has the label i + 1, and row i of each array."""

    def __init__(
        self,
        frame: Frame,
        pyramid: Pyramid,
        logits: np.ndarray | None,
        camera_step: np.ndarray | None = None,
    ) -> None:
        """`camera_step` is the homography from the frame before, if the camera moves."""
        self.planes, self.time = frame
        self.pyramid, self.camera_step, self.shape = pyramid, camera_step, frame.planes[0].shape
        self.centres, self.boxes, self.areas = np.zeros((0, 2)), np.zeros((0, 4)), np.zeros(0, int)
        if logits is not None:
            patches = Patches(logits > 0)
            self._places, self._owners = patches.places.astype("i4"), patches.owners.astype("i4")
            self._logits, self.areas = logits.take(patches.places), patches.areas
            self.centres, self.boxes = patches.geometry()
            self.linked_areas = _linked_areas(patches, logits)
            """For each blob, the area of the largest that a faint trace joins it to."""

    @cached_property
    def luma(self) -> np.ndarray:
        return self.pyramid.luma(self.planes)

    def joined(self, blobs: list[int]) -> tuple[np.ndarray, np.ndarray, float]:
        """The box, the centroid and the area of several blobs as one object."""
        if len(blobs) == 1:
            return self.boxes[blobs[0]], self.centres[blobs[0]], float(self.areas[blobs[0]])
        areas = self.areas[blobs]
        return union(self.boxes[blobs]), areas @ self.centres[blobs] / areas.sum(), areas.sum()

    def places(self, blobs: list[int]) -> np.ndarray:
        """The flat indices of the pixels that some blobs cover."""
        return self._places[self._are_in(blobs)]

    def labels(self) -> np.ndarray:
        labels = np.zeros(self.shape, np.int32)
        labels.put(self._places, self._owners + 1)
        return labels

    def confidence(self, blobs: list[int]) -> float:
        """The segmenter's mean probability that they are an object."""
        return float(probability(self._logits[self._are_in(blobs)]).mean())

    def _are_in(self, blobs: list[int]) -> np.ndarray:
        is_chosen = np.zeros(len(self.areas), bool)
        is_chosen[blobs] = True
        return is_chosen.take(self._owners)


def _linked_areas(blobs: Patches, logits: np.ndarray) -> np.ndarray:
    if len(blobs.areas) < 2:
        return blobs.areas
    count, traces = cv2.connectedComponents((logits > _FAINT).view(np.uint8))
    trace_of, largest = np.zeros_like(blobs.areas), np.zeros(count, blobs.areas.dtype)
    trace_of[blobs.owners] = traces.take(blobs.places)
    np.maximum.at(largest, trace_of, blobs.areas)
    return largest[trace_of]


def union(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def slices(box: np.ndarray | Edges) -> tuple[slice, slice]:
    left, top, right, bottom = (max(0, round(each)) for each in box)
    return np.s_[top:bottom, left:right]


def gaps(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The distance between each of some boxes and each of the others. It is 0 if they overlap."""
    across, down = (
        np.maximum(some[:, None, i] - others[:, i + 2], others[:, i] - some[:, None, i + 2])
        for i in (0, 1)
    )
    return np.maximum(np.maximum(across, down), 0)


def in_frame(box: np.ndarray | Edges, pyramid: Pyramid) -> tuple[int, int, int, int]:
    """A box at the working size as its left, top, width and height at the full size."""
    limits = np.tile(pyramid.full.size, 2)
    scaled = np.multiply(box, limits) / np.tile(pyramid.working.size, 2)
    left, top, right, bottom = np.rint(scaled).clip(0, limits).astype(int).tolist()
    return left, top, right - left, bottom - top
