"""Fit the background, segment the samples, and fit again without what was found."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from mfcli.background.bands import LUMA
from mfcli.background.filters import dilated, median, ratio
from mfcli.background.samples import Comparison, Observations
from mfcli.background.subspace import LEAST_NOISE
from mfcli.separation.segmentation.network import (
    DISTURBED,
    GHOST,
    OBJECT,
    Segmenter,
    probability,
)
from mfcli.separation.segmentation.patches import Patches
from mfcli.separation.segmentation.statistics import Plane, measure
from mfcli.threads import parallel_map

REFITS = 2  # one to uncover what rests, and one to clear away what that uncovers
_BESIDE_OBJECT = 0.1  # the weight of a rim or a shadow, which serves only if nothing else does
_POSSIBLE = 0.25  # a probability
_GHOST_WORTH = 200  # samples that agree with the model, which is just what a resting object does
_LOW_THRESHOLD = 0.25  # of the evidence that a ghost needs, for the rest of its patch
_FALLEN = 0.25  # of the change at the next pixel
_RESTLESS = 0.15  # noise over contrast
_MOTION_SIDE = 7
_PAIR = np.ones((2, 2), np.uint8)

Fit = Callable[[Observations, np.ndarray, bool], np.ndarray]
"""As `Model.fit`."""


class Round(NamedTuple):
    backgrounds: np.ndarray
    weights: np.ndarray
    statistics: np.ndarray


def alternate(
    samples: Observations, fit: Fit, segmenter: Callable[[], Segmenter]
) -> Iterator[Round]:
    """The first fit, and then each refit."""
    weights = stillness(samples)
    for number in range(1 + REFITS):
        yield (latest := fitted(samples, fit, weights, is_rough=number == 0))
        if number < REFITS:
            weights = reweighted(samples, latest.backgrounds, latest.statistics, segmenter())


def fitted(samples: Observations, fit: Fit, weights: np.ndarray, is_rough: bool) -> Round:
    backgrounds = fit(samples, weights, is_rough)
    for index, background in enumerate(backgrounds):
        samples.compared(index, background)  # which fills its gaps
    residuals = samples.frames - backgrounds
    inliers = weights * _inliers(residuals[:, LUMA], samples.visible) if is_rough else weights
    return Round(backgrounds, weights, measure(samples, residuals, inliers, not is_rough))


def reweighted(
    samples: Observations, backgrounds: np.ndarray, statistics: np.ndarray, segmenter: Segmenter
) -> np.ndarray:
    """The samples' weights, by what the segmenter finds in them."""
    comparisons = map(samples.compared, range(len(backgrounds)), backgrounds)
    logits = partial(segmenter, statistics=statistics, is_thorough=True)
    return weights_from(
        parallel_map(lambda each: judge(each, logits(each), statistics), comparisons)
    )


def stillness(samples: Observations) -> np.ndarray:
    """The first weights: low where a sample differs from the frame before it."""
    motion = np.stack(
        [
            cv2.blur(cv2.absdiff(frame[LUMA], previous), (_MOTION_SIDE,) * 2)
            for frame, previous in zip(samples.frames, samples.previous, strict=True)
        ]
    )
    visible = np.ones_like(motion, bool) if samples.visible is None else samples.visible
    usual = median(*(each[:, ::4, ::4].reshape(len(motion), -1).T for each in (motion, visible)))
    weights = visible / (1 + np.square(motion / (2 * usual[:, None, None] + LEAST_NOISE)))
    return ratio(weights, weights.max(axis=0))


def _inliers(residuals: np.ndarray, visible: np.ndarray | None) -> np.ndarray:
    sizes = np.abs(residuals)
    return sizes < 4 * median(sizes, visible) + LEAST_NOISE


def judge(sample: Comparison, logits: np.ndarray | None, statistics: np.ndarray) -> np.ndarray:
    """How surely a sample shows the background, and how surely the model does not."""
    judged = np.zeros((2, *sample.previous.shape), np.float32)
    if logits is None:
        judged[0] = 1
    else:
        objects = logits[OBJECT].max(axis=0)
        undisturbed = np.maximum(_certainty(-dilated(logits[DISTURBED], 1)), _BESIDE_OBJECT)
        judged[0] = np.square(_certainty(-objects)) * undisturbed
        judged[1] = _ghosts(sample, logits[OBJECT].mean(axis=0), logits[GHOST])
        if judged[1].any():  # smoke and foam lack an outline, as a ghost does
            unrest = np.exp(statistics[Plane.NOISE] - statistics[Plane.CONTRAST])
            judged[1] /= 1 + np.square(unrest / _RESTLESS)
    return judged if sample.visible is None else judged * sample.visible


def _ghosts(sample: Comparison, objects: np.ndarray, ghosts: np.ndarray) -> np.ndarray:
    """By how much each patch that may be either is likelier a ghost than an object.

    A patch is judged as a whole, and also by which of the two pictures has its outline.
    """
    if probability(ghosts.max()) < _POSSIBLE:
        return np.zeros_like(ghosts)
    of_object, of_ghost = probability(objects), probability(ghosts)
    patches = dilated((of_object + of_ghost > _POSSIBLE).view(np.uint8), 1)
    labels = cv2.connectedComponents(patches)[1].astype(np.intp)
    # The outline is where the change falls away to nothing. Patterns beside it have no vote.
    change = np.abs(sample.frame[LUMA] - sample.background[LUMA])
    fall = cv2.dilate(change, _PAIR)
    outline = fall * (cv2.erode(change, _PAIR) < _FALLEN * fall) * dilated(1 - patches, 3)
    new, old = (cv2.morphologyEx(each[LUMA], cv2.MORPH_GRADIENT, _PAIR) for each in sample[:2])

    def evidence(likelihood: np.ndarray, is_sharper: np.ndarray) -> np.ndarray:
        planes = likelihood, outline * is_sharper
        total, votes = (np.bincount(labels.ravel(), each.ravel()) for each in planes)
        return total * votes**2

    as_ghost, as_object = evidence(of_ghost, old > new), evidence(of_object, new > old)
    leads = ratio(as_ghost - as_object, as_ghost + as_object).clip(0).astype(np.float32)
    share = leads[labels] * patches  # a clear verdict also holds where the network saw an object
    return np.square(share) * dilated(np.maximum(of_ghost, share * of_object), 2)


def _certainty(logits: np.ndarray) -> np.ndarray:
    """2p - 1 for the probability p, or 0 if that is under a half."""
    return np.tanh(np.maximum(logits, 0) / 2)


def weights_from(judged: Sequence[np.ndarray]) -> np.ndarray:
    """Where enough samples show that the model holds an object, only those samples count."""
    clear, revealing = np.stack(judged, axis=1)
    surest, against = revealing.max(axis=0), clear.sum(axis=0)
    for_ghost = _GHOST_WORTH * (revealing.sum(axis=0) - surest / 2)  # one alone may be a passer-by
    # Hysteresis. Half of a ghost left in the model would look like neither ghost nor object.
    patches = Patches(for_ghost > _LOW_THRESHOLD * against)
    has_ghost = patches.mask_of(patches.sums(for_ghost > against) > 0)
    return np.where(has_ghost, ratio(revealing, surest), clear)
