"""The empty scene at any size: each pixel's mean over the samples that show it best."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from mfcli.media.frames import FrameFormat, Planes
from mfcli.separation.camera import steadied
from mfcli.separation.filters import grow
from mfcli.separation.scales import Scales

_CLEARANCE = 15  # coarse pixels; soft shadows and reflections lie around an object
_ENOUGH = 4


class View(NamedTuple):
    """Where a sample shows the scene, on the coarse grid; under what light; and from what pose."""

    clear: np.ndarray
    gain: float
    pose: np.ndarray | None


def best_views(outliers: np.ndarray) -> np.ndarray:
    """For each pixel, the samples with nothing near it, or failing that nothing on it."""
    far = np.stack([grow(each.view(np.uint8), _CLEARANCE) == 0 for each in outliers])
    return np.where(far.sum(axis=0) >= _ENOUGH, far, ~outliers)


def mean_view(
    frames: Iterable[Planes],
    views: Iterable[View],
    fallback: Planes,
    scales: Scales,
    format: FrameFormat,
) -> Planes:
    """The mean of what the frames show, at a gain of 1. Pixels that none shows get `fallback`."""
    sums = [np.zeros(shape, np.float32) for shape in format.plane_shapes]
    counts, light = np.zeros((2, *scales.coarse_size[::-1]), np.float32)
    for planes, (view, gain, pose) in zip(frames, views, strict=True):
        counts += view
        light += view * np.float32(gain)
        for plane, total in zip(planes, sums, strict=True):
            if plane.dtype != np.uint8:
                plane = plane.astype(np.float32)
            if pose is not None:
                plane = steadied(plane, pose, scales.fine.size)
            cv2.accumulate(plane, total, _spread(view.view(np.uint8), plane))
    seen = light > 0.05
    means = []
    for total, origin, other in zip(sums, scales.origin, fallback, strict=True):
        total -= origin * _spread(counts, total)
        total /= _spread(np.where(seen, light, 1), total)
        means.append(np.where(_spread(seen.view(np.uint8), total), total + origin, other))
    return tuple(means)


def _spread(coarse: np.ndarray, like: np.ndarray) -> np.ndarray:
    return cv2.resize(coarse, like.shape[::-1], interpolation=cv2.INTER_NEAREST)
