"""What the samples say about each pixel: how far it strays from the model, and in what way.

The network was trained on these planes. A change to any of them needs `make train`.
"""

from enum import IntEnum

import cv2
import numpy as np

from mfcli.background.bands import CHROMA, DETAIL, LUMA
from mfcli.background.filters import interpolated, percentile, quantiles, ratio
from mfcli.background.samples import Observations
from mfcli.background.subspace import LEAST_NOISE

_SHARES = (0.03, 0.2, 0.8, 0.97)  # of 64 samples, the outer two are the second from each end
_ENOUGH = 4  # samples, under which a pixel's variance is helped by its neighbours'
_MID_GREY = 128


class Plane(IntEnum):
    """Those up to `REFITTED` are logarithms, and enter the network as they are."""

    NOISE = 0
    CHROMA_NOISE = 1
    LOWEST, LOW, HIGH, HIGHEST = 2, 3, 4, 5
    """How far luma's residual reaches on each side, objects included."""
    USUAL_MOTION, LARGE_MOTION = 6, 7
    CONTRAST = 8
    SUPPORT = 9
    """The share of the samples that show the background here."""
    COUNT = 10
    REFITTED = 11
    DETAIL_NOISE = 12
    U_SLOPE, V_SLOPE = 13, 14
    """How chroma follows luma in the background's own changes, as from leaf to sky."""
    MEAN, BLACK = 15, 16


def measure(
    samples: Observations, residuals: np.ndarray, weights: np.ndarray, is_refitted: bool
) -> np.ndarray:
    """A (17, h, w) array of each `Plane`. `weights` are 0 where a sample shows an object."""
    visible, luma = samples.visible, residuals[:, LUMA]
    count = np.full_like(luma[0], len(luma)) if visible is None else visible.sum(0, np.float32)
    support = weights.sum(axis=0)

    def mean(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        total = np.einsum("nhw,nchw,nchw->hw", weights, first, second)
        nearby = ratio(*(cv2.GaussianBlur(each, (3, 3), 0) for each in (total, support)))
        own = (total + _ENOUGH * nearby) / (support + _ENOUGH)
        return interpolated(own, np.minimum(support / _ENOUGH, 1))

    variance = mean(luma[:, None], luma[:, None]) + LEAST_NOISE**2
    slopes = [mean(luma[:, None], residuals[:, band, None]) / variance for band in (1, 2)]
    chroma = mean(residuals[:, CHROMA], residuals[:, CHROMA])
    chroma -= variance * np.sum(np.square(slopes), axis=0)
    detail = mean(residuals[:, DETAIL], residuals[:, DETAIL])
    lowest, low, high, highest = quantiles(luma, _SHARES, visible)
    motion = quantiles(np.abs(samples.frames[:, LUMA] - samples.previous), (0.5, 0.9), visible)

    scene = (samples.frames[:, LUMA, ::4, ::4] - luma[:, ::4, ::4]).mean(axis=0)
    noise = np.sqrt(variance)
    contrast = scene.std() + percentile(noise, 50) + _ENOUGH
    darkest = percentile(scene, 1)
    sizes = [noise, np.sqrt(np.maximum(chroma, 0)), -lowest, -low, high, highest, *motion]
    planes = np.empty((len(Plane), *count.shape), np.float32)
    planes[: Plane.CONTRAST] = np.log(np.maximum(sizes, 0) + LEAST_NOISE)
    planes[Plane.CONTRAST] = np.log(contrast)
    planes[Plane.SUPPORT] = np.log((support + 1) / (count + 1))
    planes[Plane.COUNT] = np.log(count + 1)
    planes[Plane.REFITTED] = is_refitted
    planes[Plane.DETAIL_NOISE] = np.sqrt(detail) + LEAST_NOISE
    planes[Plane.U_SLOPE], planes[Plane.V_SLOPE] = slopes
    planes[Plane.MEAN] = scene.mean()
    # Data on a large offset, or below zero, has no black of its own.
    planes[Plane.BLACK] = np.clip(0, darkest - _MID_GREY, darkest + LEAST_NOISE)
    return planes
