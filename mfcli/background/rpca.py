"""Robust PCA at a low rank, with weights: sample frames in, a subspace out.

The weights say where a sample shows the background. Whatever else strays far from the model is an
outlier to it, and loses its weight too.
"""

import cv2
import numpy as np

from mfcli.background.bands import COARSE, LUMA
from mfcli.background.filters import interpolated, median, percentile, ratio
from mfcli.background.subspace import LEAST_NOISE, Subspace, gains
from mfcli.linalg.gram import singular_pairs
from mfcli.linalg.weighted import solve_rows

_MOST_MODES = 8
_SAMPLES_PER_MODE = 8  # with fewer, modes fit the noise and the objects
_ABOVE_NOISE = 2  # times the median singular value, near Gavish and Donoho's threshold
_OUTLIER = 3  # times a pixel's usual residual
_TRUSTED = 1 / 3  # of a pixel's highest weight, from which a sample enters its medians
_RIDGE = 0.05  # in samples; it only settles modes where there are too few samples to


def scene_alone(scene: np.ndarray, seed: int) -> Subspace:
    """The subspace of rank 1 that the bands of an empty scene span."""
    return Subspace(scene[None], np.ones_like(scene[LUMA]), seed)


def refit(
    samples: np.ndarray,
    weights: np.ndarray,
    is_rough: bool,
    rank: int | None,
    seed: int,
    scene: np.ndarray | None,
) -> Subspace:
    """`fit_rpca`. Weights that are only rough guesses get rank 1, or the known scene alone."""
    if is_rough and scene is not None:
        return scene_alone(scene.copy(), seed)
    return fit_rpca(samples, weights, 1 if is_rough else rank, seed, scene)


def fit_rpca(
    samples: np.ndarray,
    weights: np.ndarray,
    rank: int | None,
    seed: int,
    scene: np.ndarray | None = None,
) -> Subspace:
    """Fit (n, 6, h, w) bands with (n, h, w) weights from 0 to 1.

    With no `rank`, it is as high as the data supports. Where the weights add up to under one
    sample, the background is `scene` if that is known, and else a guess from around the place.
    """
    trusted = _trusted(weights)
    if scene is None:
        start = _median_scene(samples, trusted)
    else:  # in the samples' usual light
        start = scene * median(scene_alone(scene, seed).project(samples, weights).coefficients)
    first = scene_alone(start, seed)
    gain = design = first.project(samples, weights).coefficients
    residuals = _residuals(samples, first, gain)
    sizes = _sizes(residuals)
    noise = median(sizes, trusted) + LEAST_NOISE
    if rank != 1:
        # Huber's clipping: a lamp that is on in many samples keeps its size, and a passer-by not.
        usual = ratio((weights * sizes).sum(axis=0), weights.sum(axis=0)) + LEAST_NOISE
        clipping = _OUTLIER * usual / np.maximum(sizes, _OUTLIER * usual)
        clipped = residuals[:, COARSE] * clipping[:, None]
        courses = _principal_courses(clipped[..., ::2, ::2] * weights[:, None, ::2, ::2], rank)
        if courses.size:
            basis = np.zeros((1 + courses.shape[1], *start.shape), np.float32)
            basis[:, COARSE] = _regress(clipped, np.hstack([gain, courses]), weights)
            basis[0] += start
            design = Subspace(basis, usual, seed).project(samples, weights).coefficients
            others = _sizes(samples[:, COARSE] - np.tensordot(design, basis[:, COARSE], 1))
            sizes, noise = _better_fit(sizes, others, noise, weights, trusted)
            residuals = _residuals(samples, first, design[:, :1])
    trust = weights / np.square(1 + np.square(sizes / (2 * _OUTLIER * noise)))  # Geman-McClure
    basis = _regress(residuals, design, trust)
    evidence = np.minimum(weights.sum(axis=0), 1) ** 2
    basis *= evidence
    basis[0] += start
    if scene is None:
        basis[0] = [interpolated(band, evidence) for band in basis[0]]
    return Subspace(basis, noise, seed)


def _better_fit(
    plain: np.ndarray, rich: np.ndarray, noise: np.ndarray, weights: np.ndarray, trusted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, the sizes of the residuals without or with modes, and their noise.

    Modes fit a change of light to within the noise. Those of passers-by only spread the errors
    over more samples, which raises Cauchy's loss.
    """
    other = median(rich, trusted) + LEAST_NOISE
    scale = 1 / np.minimum(noise, other)
    losses = np.log((1 + np.square(rich * scale)) / (1 + np.square(plain * scale)))
    helps = cv2.blur((weights * losses).sum(axis=0), (3, 3)) < 0
    return np.where(helps, rich, plain), np.where(helps, other, noise)


def inliers(
    samples: np.ndarray, backgrounds: np.ndarray, weights: np.ndarray, subspace: Subspace
) -> np.ndarray:
    """Where each sample has weight, and lies within the noise of its background."""
    sizes = _sizes(samples[:, COARSE] - backgrounds[:, COARSE])
    return _trusted(weights) & (weights.sum(axis=0) >= 1) & (sizes < 2 * _OUTLIER * subspace.noise)


def _trusted(weights: np.ndarray) -> np.ndarray:
    return weights > _TRUSTED * weights.max(axis=0)


def _median_scene(samples: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The median of the coarse bands, each sample divided by its gain."""
    lumas, seen = (
        each[:, ::4, ::4].reshape(len(samples), -1) for each in (samples[:, LUMA], known)
    )
    factors = gains(lumas, median(lumas, seen), seen)[:, None, None]
    scene = np.zeros_like(samples[0])
    scene[COARSE] = [median(band / factors, known) for band in samples[:, COARSE].swapaxes(0, 1)]
    return scene


def _residuals(samples: np.ndarray, model: Subspace, coefficients: np.ndarray) -> np.ndarray:
    predicted = model.predict(coefficients)
    return np.subtract(samples, predicted, out=predicted)


def _sizes(residuals: np.ndarray) -> np.ndarray:
    coarse = residuals[:, COARSE]
    return np.sqrt(np.einsum("nchw,nchw->nhw", coarse, coarse))


def _principal_courses(residuals: np.ndarray, rank: int | None) -> np.ndarray:
    """How strong each of the leading modes is in each sample, as columns of mean square 1."""
    X = residuals.reshape(len(residuals), -1)
    X = X - X.mean(axis=0)
    s, V = singular_pairs((X @ X.T).astype(np.float64))
    usable = s > np.sqrt(np.finfo(np.float32).eps) * s[0]
    if rank is None:
        rounding = np.sqrt(X.shape[1] / 12) / 2  # of a mean of four whole numbers
        usable &= s > max(_ABOVE_NOISE * percentile(s, 50), rounding)
        # A mode that lies in under two samples is a gust or a missed object, and will not recur.
        usable &= 1 / (V**4).sum(axis=0) > 2
        rank = 1 + min(_MOST_MODES, len(X) // _SAMPLES_PER_MODE)
    return (V[:, np.flatnonzero(usable)[: rank - 1]] * np.sqrt(len(X))).astype(np.float32)


def _regress(values: np.ndarray, design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each pixel, the weighted least-squares fit of its values to the columns of `design`.

    `values` are overwritten.
    """
    count, bands, height, width = values.shape
    values *= weights[:, None]
    weighted = values.reshape(count, bands, -1).transpose(1, 2, 0)
    ridge = np.full(design.shape[1], _RIDGE)
    ridge[0] = np.finfo(np.float32).eps  # the scene is not to be shrunk
    fit = solve_rows(weights.reshape(count, -1).T, weighted, design, ridge)
    return np.ascontiguousarray(fit.transpose(2, 0, 1)).reshape(-1, bands, height, width)
