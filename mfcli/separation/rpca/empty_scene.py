"""A first picture of the empty scene, from samples that may all have someone in them."""

from itertools import pairwise

import cv2
import numpy as np

from mfcli.separation.filters import above, average, close, grow, level, quantile, shrink, steepness
from mfcli.separation.masks.blobs import Blobs
from mfcli.threads import parallel_map

_MOST_GAIN = 2.5
_PERIODS = 8
_LEAST_AREA = 8
_SUPPORT_WEIGHT = 0.3
_FIRST_FRAME_WEIGHT = 0.7
_MARGIN = 0.3


def gains(lumas: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The factor by which each of (n, m) rows of luma values is brighter than `reference`.

    It is the middle of the closest third of the ratios, which holds where a median does not:
    when an object fills most of the frame.
    """
    ratios = np.sort(np.log((np.maximum(lumas, 0) + 4) / (np.maximum(reference, 0) + 4)), axis=1)
    third = reference.size // 3
    starts = (ratios[:, third:] - ratios[:, : reference.size - third]).argmin(axis=1)
    return np.exp(ratios[np.arange(len(ratios)), starts + third // 2])


def equally_lit(looks: np.ndarray, scene: np.ndarray | None) -> np.ndarray:
    """The looks, each divided by its gain over `scene` or over the median.

    Those of a fade or a flash are left out: little but rounding would remain of them.
    """
    lumas = looks[:, 0, ::3, ::3].reshape(len(looks), -1)
    reference = quantile(lumas) if scene is None else scene[0, ::3, ::3].ravel()
    factors = gains(lumas, reference)
    usable = np.abs(np.log(factors / level(factors))) < np.log(_MOST_GAIN)
    looks = looks[usable]
    looks /= factors[usable, None, None, None]
    return looks


def stillest_median(looks: np.ndarray) -> np.ndarray:
    """The median of each region's stillest quarter of samples: those who stay still fidget."""
    if len(looks) <= 8:
        return quantile(looks)
    height, width = looks.shape[2:]
    steps = np.stack([average(cv2.absdiff(*pair), 9)[::2, ::2] for pair in pairwise(looks[:, 0])])
    unrest = np.concatenate([steps[:1], (steps[1:] + steps[:-1]) / 2, steps[-1:]])
    stillest = np.argsort(np.moveaxis(unrest, 0, 2).copy())[..., : max(3, len(looks) // 4)]
    stillest = stillest.repeat(2, axis=0).repeat(2, axis=1)[:height, :width]
    places = stillest * looks[0].size + np.arange(height * width).reshape(height, width, 1)
    planes = [
        looks.ravel()[start:].take(places) for start in range(0, looks[0].size, height * width)
    ]
    return np.sort(planes)[..., stillest.shape[2] // 2]


def remove_resting(
    looks: np.ndarray, variance: np.ndarray, contrast: float, scene: np.ndarray
) -> np.ndarray:
    """Let the scene as it was at other times take the place of what only rests in this one."""
    length = max(3, len(looks) // _PERIODS)
    starts = sorted({i * max(0, len(looks) - length) // (_PERIODS - 1) for i in range(_PERIODS)})
    periods = [looks[start : start + length : 2] for start in starts]
    periods = [looks[::2], *periods, looks[-3:], looks[:3]]
    floor = 0.04 * contrast * np.array([1, 0.5, 0.5], np.float32)[: len(scene), None, None]
    tolerance = np.minimum(variance, level(variance[0], 0.75)) + floor**2
    for rival in parallel_map(quantile, periods):
        disputed = close(above(((scene - rival) ** 2 / tolerance).sum(axis=0), 9))
        if disputed.any():
            scene = np.where(grow(_won_by(rival, scene, disputed, looks)), rival, scene)
    return scene


def _won_by(
    rival: np.ndarray, scene: np.ndarray, disputed: np.ndarray, looks: np.ndarray
) -> np.ndarray:
    """The disputed patches where the rival is likelier to be empty.

    The picture with the object has the stronger outline around the patch. It also counts how
    many samples agree with each, and which the clip starts with.
    """
    blobs = Blobs(disputed)
    excess = sum(
        steepness(ours) - steepness(theirs) for ours, theirs in zip(scene, rival, strict=True)
    )
    # Outlines straddle the rim, so each rim pixel gathers those just outside it.
    near_rim = grow(disputed) - shrink(disputed)
    outlines = [
        blobs.mean_on_rim(average(np.maximum(side, 0) * near_rim, 3).take(blobs.rim)) + 1e-3
        for side in (excess, -excess)
    ]
    values, ours, theirs = (
        each.reshape(*each.shape[:-2], -1)[..., blobs.inside] for each in (looks[::2], scene, rival)
    )
    reach = 0.3 * np.abs(ours - theirs).sum(axis=0)
    agreeing = [np.abs(values - each).sum(axis=1) < reach for each in (ours, theirs)]
    support = [blobs.mean_inside(each.mean(axis=0)) + 0.01 for each in agreeing]
    first = [blobs.mean_inside(each[0]) for each in agreeing]
    score = (
        np.log(outlines[0] / outlines[1])
        + _SUPPORT_WEIGHT * np.log(support[1] / support[0])
        + _FIRST_FRAME_WEIGHT * (first[1] - first[0])
    )
    return blobs.mask((score > _MARGIN) & (blobs.area >= _LEAST_AREA))
