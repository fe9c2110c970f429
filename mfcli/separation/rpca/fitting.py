"""Fitting the subspace: find the outliers, put the model in their place, factorize, and again."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mfcli.separation.filters import level
from mfcli.separation.masks import noise as noises
from mfcli.separation.masks.detection import find_outliers
from mfcli.separation.masks.noise import Levels, Noise
from mfcli.separation.rpca import empty_scene, slow_objects
from mfcli.separation.rpca.slow_objects import Hidden
from mfcli.separation.rpca.subspace import Subspace
from mfcli.separation.settings import Settings

_ROUNDS = 3
_MOST_MODES = 8
_SAMPLES_PER_MODE = 10
_LEAST_SAMPLES_IN_MODE = 2


class Observations(NamedTuple):
    """What a fit starts from."""

    looks: np.ndarray
    flicker: np.ndarray
    """Differences between some of the looks and the frames next to them."""
    out_of_view: np.ndarray
    """An (n, h, w) mask of what a shaking camera had turned away from."""
    frames: int
    known_scene: np.ndarray | None
    levels: Levels


def fit_subspace(given: Observations, settings: Settings) -> tuple[Subspace, np.ndarray]:
    """The subspace, and an (n, h, w) mask of where each sample does not show the background."""
    rank, seed = settings.rank, settings.seed
    subspace, hidden = _start(given, seed)
    workspace = np.empty_like(given.looks)  # fresh memory of this size costs more than its use
    for round_number in range(_ROUNDS):
        # The first round only prepares the others, and makes do with fewer samples.
        looks, unseen = (
            each if round_number else _thinned(each) for each in (given.looks, given.out_of_view)
        )
        expected = subspace.fit(looks)[1]
        if unseen.any():
            looks = np.where(unseen[:, None], expected, looks)
        outliers, solid = find_outliers(looks, expected, subspace.noise, settings.sensitivity)
        errors = np.subtract(looks, expected, out=workspace[: len(looks)])
        contrast = noises.measured_contrast(errors, solid, subspace.scene)
        unseen = unseen | hidden.where if hidden else unseen
        outliers |= unseen
        solid |= unseen
        scene, modes, weights = _factorize(_without(outliers, errors, expected), rank)
        np.matmul(weights, modes, out=errors.reshape(len(looks), -1))
        errors += scene
        np.subtract(looks, errors, out=errors)
        variance = noises.measured_variance(errors, solid, 1 + len(modes))
        noise = Noise.of(variance + (hidden.doubt if hidden else 0), contrast, given.levels)
        subspace = Subspace(scene, modes, weights.std(axis=0) + 1e-3, noise, seed)
    return subspace, outliers


def _start(given: Observations, seed: int) -> tuple[Subspace, Hidden | None]:
    """A subspace of rank 1, and where its scene is only guessed."""
    scene = given.known_scene
    looks = empty_scene.equally_lit(_borrow_unseen(given.looks, given.out_of_view), scene)
    if scene is None:
        scene = empty_scene.stillest_median(looks)
    errors = _thinned(looks) - scene
    variance = noises.first_variance(errors, given.flicker)
    contrast = noises.first_contrast(errors, variance, scene)
    correct = partial(empty_scene.remove_resting, looks, variance[:-1], contrast)
    if given.known_scene is None:
        scene = correct(scene)

    def start_from(scene: np.ndarray, variance: np.ndarray) -> Subspace:
        noise = Noise.of(variance, contrast, given.levels)
        return Subspace(scene, np.zeros((0, scene.size), np.float32), np.zeros(0), noise, seed)

    subspace = start_from(scene, variance)
    if given.known_scene is not None or len(looks) <= 8 or given.frames > slow_objects.MOST_FRAMES:
        return subspace, None
    scene, hidden = slow_objects.uncover(scene, looks - subspace.fit(looks)[1], contrast, correct)
    return (start_from(scene, hidden.variance(variance)) if hidden else subspace), hidden


def _borrow_unseen(looks: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """The looks, with what was out of view taken from an earlier one, or else a later one."""
    if not unseen.any():
        return looks
    looks, unseen = looks.copy(), unseen.copy()
    order = range(len(looks))
    for source, target in (*pairwise(order), *pairwise(reversed(order))):
        borrowed = unseen[target] & ~unseen[source]
        np.copyto(looks[target], looks[source], where=borrowed)
        unseen[target] &= ~borrowed
    return looks


def _thinned(looks: np.ndarray) -> np.ndarray:
    return looks[:: 1 + len(looks) // 50]


def _without(outliers: np.ndarray, errors: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The looks with the model, corrected by each pixel's mean error, in place of the outliers."""
    clear = (~outliers[:, None]).astype(np.float32)
    errors *= clear
    bias = errors.sum(axis=0) / np.maximum(clear.sum(axis=0), 1)
    errors -= bias
    errors *= clear
    errors += bias
    errors += expected
    return errors


def _factorize(looks: np.ndarray, rank: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, the leading modes as unit rows, and each look's weights on them."""
    mean = looks.mean(axis=0)
    looks -= mean
    X = looks.reshape(len(looks), -1)
    squares, V = np.linalg.eigh((X @ X.T).astype(np.float64))
    s, V = np.sqrt(np.maximum(squares[::-1], 0)), V[:, ::-1]
    usable = s > 1e-3 * s[0]
    if rank is None:
        # Rounding to whole levels alone would give the second of these.
        usable &= s > max(2 * level(s), 0.1 * X.shape[1] ** 0.5)
        # A mode that only a few samples have is a gust or a missed object, and will not recur.
        usable &= (V**4).sum(axis=0) < 1 / _LEAST_SAMPLES_IN_MODE
        rank = 1 + min(_MOST_MODES, len(X) // _SAMPLES_PER_MODE)
    chosen = np.flatnonzero(usable)[: rank - 1]
    s, V = s[chosen], V[:, chosen]
    return mean, (V / s).T.astype(np.float32) @ X, (V * s).astype(np.float32)
