"""The tests that a connected patch of votes has to pass as a whole."""

import cv2
import numpy as np

from mfcli.separation.filters import grow, shrink
from mfcli.separation.masks.comparison import Comparison

SEED_Z = 6
_SEED_NOVELTY = 4
_SEED_SHARE = 0.1
_LEAST_SEED_WEIGHT = 18
_LEAST_SHARPNESS = 0.17
_RIM_SIDE = 5
_LEAST_OUTLINE = 0.75
_LEAST_UNCLAIMED = 0.1
_MOST_UNEVENNESS = 0.1
_STEP = 0.4  # a perfect step has a slope of half its height


class Blobs:
    """The connected parts of a mask. Each measure is an array with a value for each."""

    def __init__(self, mask: np.ndarray) -> None:
        self.count, labels = cv2.connectedComponents(mask)
        self._shape = mask.shape
        self.inside = np.flatnonzero(mask.view(bool))
        on_rim = shrink(mask).take(self.inside) == 0
        self.rim = self.inside[on_rim]
        self._inside_labels = labels.take(self.inside).astype(np.intp)
        self._rim_labels = self._inside_labels[on_rim]
        self.area = np.bincount(self._inside_labels, minlength=self.count).clip(1)
        self._length = np.bincount(self._rim_labels, minlength=self.count).clip(1)

    def mean_inside(self, values: np.ndarray) -> np.ndarray:
        """The means of values that are given for the pixels `inside`."""
        return np.bincount(self._inside_labels, values, self.count) / self.area

    def mean_on_rim(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._rim_labels, values, self.count) / self._length

    def mask(self, chosen: np.ndarray) -> np.ndarray:
        mask = np.zeros(self._shape, np.uint8)
        mask.ravel()[self.inside] = chosen[self._inside_labels]
        return mask


def has_seeds(blobs: Blobs, c: Comparison) -> np.ndarray:
    """Some of its pixels are beyond doubt, and hold values that are new to the place."""
    z, novelty = c.pixels.z.take(blobs.inside), c.novelty.take(blobs.inside)
    seeds = (z > SEED_Z) & (novelty >= _SEED_NOVELTY)
    weight = blobs.mean_inside(z * seeds) * blobs.area
    return (blobs.mean_inside(seeds) > _SEED_SHARE) & (weight > _LEAST_SEED_WEIGHT)


def has_outline(blobs: Blobs, c: Comparison) -> np.ndarray:
    """It ends in new edges, unlike a patch of light, which fades out or ends at old ones."""
    change = blobs.mean_inside(np.abs(c.pixels.error.take(blobs.inside)))
    return (
        blobs.mean_on_rim(grow(c.new_edges, _RIM_SIDE).take(blobs.rim)) > _LEAST_SHARPNESS * change
    )


def is_no_ghost(blobs: Blobs, c: Comparison) -> np.ndarray:
    """Where something has left, the outline is in the background and not in the frame."""
    new, old = (
        blobs.mean_on_rim(np.hypot(x.take(blobs.rim), y.take(blobs.rim)))
        for x, y in (c.slopes, c.old_slopes)
    )
    return (new >= _LEAST_OUTLINE * old) | (blobs.area <= 2)  # a speck has no slope at its top


TESTS = [has_seeds, has_outline, is_no_ghost]


def plain_objects(
    changed: np.ndarray, found: np.ndarray, comparison: Comparison
) -> np.ndarray | None:
    """Objects of one colour on a plain background, which have no texture to vote for them.

    They are an even change with a sharp edge. So is a shadow, but not together with its caster.
    """
    unclaimed = cv2.countNonZero(shrink(cv2.subtract(changed, found)))
    if unclaimed <= _LEAST_UNCLAIMED * cv2.countNonZero(found):
        return None
    d, blobs = comparison.pixels, Blobs(changed)
    core = shrink(changed).take(blobs.inside)  # the rim is only partly covered
    sizes, sigmas = d.size.take(blobs.inside), d.sigma.take(blobs.inside)
    share, mean, square = (blobs.mean_inside(core * v) for v in (1, sizes, sizes**2 - sigmas**2))
    is_even = square * share < (1 + _MOST_UNEVENNESS**2) * mean**2
    slope = blobs.mean_on_rim(grow(comparison.new_edges).take(blobs.rim))
    is_sharp = slope > _STEP * blobs.mean_inside(np.abs(d.error.take(blobs.inside)))
    passes = has_seeds(blobs, comparison) & is_no_ghost(blobs, comparison)
    return blobs.mask(is_even & is_sharp & passes)


def objects_among(candidates: np.ndarray, comparison: Comparison) -> np.ndarray:
    """The blobs of a mask that pass every test."""
    blobs = Blobs(candidates)
    return blobs.mask(np.logical_and.reduce([test(blobs, comparison) for test in TESTS]))
