"""Fitting the subspace: find the outliers, put the model in their place, factorize, and again."""

from typing import NamedTuple

import numpy as np

from mfcli.separation.filters import weighted_average
from mfcli.separation.masks import noise as noises
from mfcli.separation.masks.detection import find_outliers
from mfcli.separation.masks.noise import Noise
from mfcli.separation.rpca import empty_scene, slow_objects
from mfcli.separation.rpca.slow_objects import Hidden
from mfcli.separation.rpca.subspace import Subspace

_ROUNDS = 3
_MOST_MODES = 8
_SAMPLES_PER_MODE = 10


class Observations(NamedTuple):
    """What a fit starts from."""

    looks: np.ndarray
    flicker: np.ndarray
    """Differences between some of the looks and the frames next to them."""
    is_every_frame: bool
    known_scene: np.ndarray | None
    white: float


def fit_subspace(given: Observations, rank: int | None, seed: int) -> tuple[Subspace, np.ndarray]:
    """The subspace, and an (n, h, w) mask of where each sample does not show the background."""
    looks = given.looks
    scene, variance, contrast, hidden = _start(given)
    nothing = np.zeros((0, scene.size), np.float32)
    noise = Noise.of(variance, contrast, given.white)
    subspace = Subspace(scene, nothing, np.zeros(0), noise, seed)
    for _ in range(_ROUNDS):
        expected = subspace.fit(looks)[1]
        outliers, solid = find_outliers(looks, expected, subspace.noise)
        errors = looks - expected
        contrast = noises.measured_contrast(errors, solid, scene)
        if hidden:
            outliers |= hidden.where
            solid |= hidden.where
        scene, modes, weights = _factorize(_without(outliers, errors, expected), rank)
        errors = looks - scene
        errors -= (weights @ modes).reshape(looks.shape)
        variance = noises.measured_variance(errors, solid, 1 + len(modes))
        noise = Noise.of(variance + (hidden.doubt if hidden else 0), contrast, given.white)
        subspace = Subspace(scene, modes, weights.std(axis=0) + 1e-3, noise, seed)
    return subspace, outliers


def _start(given: Observations) -> tuple[np.ndarray, np.ndarray, float, Hidden | None]:
    scene, hidden = given.known_scene, None
    looks = empty_scene.equally_lit(given.looks, scene)
    if scene is None:
        scene = empty_scene.stillest_median(looks)
    errors = looks[:: 1 + len(looks) // 50] - scene
    variance = noises.first_variance(errors, given.flicker)
    contrast = noises.first_contrast(errors, variance, scene)
    if given.known_scene is None:
        scene = empty_scene.remove_resting(scene, looks, variance, contrast)
        if given.is_every_frame and len(looks) > 8:
            scene, hidden = slow_objects.uncover(scene, looks, contrast)
    if hidden:
        known = (~hidden.where).astype(np.float32)
        around = np.stack([weighted_average(plane, known, 21, 1e-3) for plane in variance])
        variance = np.where(hidden.where, around, variance) + hidden.doubt
    return scene, variance, contrast, hidden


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
    # Rounding to whole levels alone would give larger values than this.
    count = np.count_nonzero(s > max(1e-3 * s[0], 0.1 * X.shape[1] ** 0.5))
    if rank is None:
        stand_out = np.count_nonzero(s > 2 * np.median(s))
        count = min(count, stand_out, _MOST_MODES, len(X) // _SAMPLES_PER_MODE)
    else:
        count = min(np.count_nonzero(s > 1e-3 * s[0]), rank - 1)
    s, V = s[:count], V[:, :count]
    return mean, (V / s).T.astype(np.float32) @ X, (V * s).astype(np.float32)
