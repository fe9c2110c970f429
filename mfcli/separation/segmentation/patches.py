"""The connected parts of a mask."""

import cv2
import numpy as np


class Patches:
    """Patch i has the label i + 1, and entry i of each array that describes them.

    Masks are mostly empty, so this is several times as fast as OpenCV's own statistics.
    """

    def __init__(self, mask: np.ndarray) -> None:
        self.labels: np.ndarray
        count, self.labels = cv2.connectedComponents(mask.view(np.uint8))
        self.places = np.flatnonzero(mask)
        """The flat index of each pixel of the mask."""
        self.owners, self._count = self.labels.take(self.places).astype(np.intp) - 1, count - 1
        self.areas = np.bincount(self.owners, minlength=self._count)

    def sums(self, plane: np.ndarray) -> np.ndarray:
        return np.bincount(self.owners, plane.take(self.places), self._count)

    def mask_of(self, is_chosen: np.ndarray) -> np.ndarray:
        mask = np.zeros(self.labels.shape, bool)
        mask.put(self.places, is_chosen[self.owners])
        return mask

    def geometry(self) -> tuple[np.ndarray, np.ndarray]:
        """Each centroid, and each box as its left, top, right and bottom, the last two outside."""
        centres, boxes = np.zeros((2, self._count)), np.zeros((4, self._count), np.intp)
        boxes[:2] = self.labels.size
        for axis, values in enumerate(np.divmod(self.places, self.labels.shape[1])[::-1]):
            centres[axis] = np.bincount(self.owners, values, self._count) / self.areas
            np.minimum.at(boxes[axis], self.owners, values)
            np.maximum.at(boxes[axis + 2], self.owners, values + 1)
        return centres.T, boxes.T.astype(float)


def sizes(boxes: np.ndarray) -> np.ndarray:
    """The longer side of each box."""
    return (boxes[..., 2:] - boxes[..., :2]).max(axis=-1)
