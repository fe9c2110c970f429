"""Which parts of a frame the network is given, and at what size."""

from typing import NamedTuple

import cv2
import numpy as np

from mfcli.background import bands
from mfcli.background.filters import dilated, percentile
from mfcli.background.samples import Comparison
from mfcli.separation.segmentation.patches import Patches
from mfcli.separation.segmentation.statistics import Plane

_DEVIATIONS = 3
_LEAST_CHANGE = 0.015  # of the contrast, for what codecs do to a still scene
MARGIN, WIDE_MARGIN = 2, 8
"""Pixels of the bands: the context that a plain change needs, and that a doubtful one does."""
_BLOTCH_PERCENT = 97  # specks cover less than the rest
LARGEST_SPECK = 64  # pixels of the bands, with the halo that the blur below gives it


class Changes(NamedTuple):
    anything: np.ndarray
    """Where a pixel is far outside its noise, or the mean around it is outside it at all. A faint
    patch is widened, since it may be the mere tip of an object."""
    specks: np.ndarray
    """Those patches of it that are tiny, and yet beyond doubt."""
    distinct: np.ndarray
    """Where the change is far larger than elsewhere in the frame, objects apart."""


def changes(comparison: Comparison, statistics: np.ndarray) -> Changes | None:
    """None if the frame matches its background."""
    residual = comparison.frame[bands.COARSE] - comparison.background[bands.COARSE]
    contrast = np.exp(statistics[Plane.CONTRAST, 0, 0])
    noise = np.exp(statistics[Plane.NOISE]) + _LEAST_CHANGE * contrast
    change = np.abs(residual).max(axis=0)
    anything = change > (far := _DEVIATIONS * noise)
    for band in residual:
        anything |= np.abs(cv2.blur(band, (5, 5))) > noise
    if not anything.any():
        return None
    patches = Patches(anything)
    is_large = patches.mask_of(patches.areas > LARGEST_SPECK)
    # In a noisy clip, a codec leaves blotches that are rare at any one pixel, but not in a frame.
    blotches = percentile(change[::2, ::2] * ~is_large[::2, ::2], _BLOTCH_PERCENT)
    specks = (change > 2 * np.maximum(far, _DEVIATIONS * blotches)) & ~is_large
    is_plain = patches.sums(change > _DEVIATIONS * far) >= patches.areas // _DEVIATIONS**2
    if not is_plain.all():
        faint = patches.mask_of(~is_plain).view(np.uint8)
        anything |= dilated(faint, WIDE_MARGIN - MARGIN).view(bool)
    return Changes(anything, specks, change > 1.5 * _DEVIATIONS * blotches)


def doubled(inputs: list[np.ndarray]) -> list[np.ndarray]:
    """The network's inputs at twice the size, at which a speck has a shape."""

    def enlarged(plane: np.ndarray) -> np.ndarray:
        return cv2.resize(plane, None, fx=2, fy=2)

    def enlarged_bands(values: np.ndarray) -> np.ndarray:
        out = np.empty((bands.COUNT, 2 * values.shape[1], 2 * values.shape[2]), np.float32)
        bands.to_bands(
            list(map(enlarged, bands.from_bands(values, *bands.PLAIN))), *bands.PLAIN, out
        )
        return out

    frame, background, previous, statistics = inputs
    larger = enlarged_bands(frame)
    previous = larger[bands.LUMA] + enlarged(previous[0] - frame[bands.LUMA])
    return [
        larger,
        enlarged_bands(background),
        previous[None],
        np.array(list(map(enlarged, statistics))),
    ]
