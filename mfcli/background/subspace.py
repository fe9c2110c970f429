"""A low-rank background, and a frame's place in it despite what passes in front."""

from typing import NamedTuple

import numpy as np

from mfcli.background.bands import COARSE, LUMA

LEAST_NOISE = 0.5
"""In levels. Rounding leaves about this much in any 8-bit clip."""
_PROBES = 1200  # pixels; a dozen coefficients need no more
_REWEIGHTINGS = 3
_INLIERS = 1 / 5  # the share of a frame that is trusted to show the background
_OUTLIER_SCALE = 50  # times the inliers' largest squared error: two deviations of normal noise
_PRIOR_WEIGHT = 10  # in probes, for a coefficient of 1; neighbours' errors are far from independent
_DIM = 0.3  # a gain, under which a frame says little about the scene
_DARK = 4  # levels, added to both sides of a ratio so that black has one


class Projection(NamedTuple):
    """A row for each frame."""

    coefficients: np.ndarray
    """Those of L."""
    relit: np.ndarray
    """Those that fit best if luma may also be offset, as in a fade. The offset comes last."""


class Subspace:
    """Frames of the form gain x scene + a mixture of modes.

    `basis` is (rank, 6, h, w): the scene's bands, and each mode's at its usual strength. `noise`
    is the usual size of each pixel's residual.
    """

    def __init__(self, basis: np.ndarray, noise: np.ndarray, seed: int) -> None:
        self.basis, self.scene, self.rank, self.noise = basis, basis[0], len(basis), noise
        rng = np.random.default_rng(seed)
        self._probes = np.sort(rng.choice(noise.size, min(noise.size, _PROBES), replace=False))
        self._precision = 1 / noise.take(self._probes)
        offset = np.zeros((1, 3, len(self._probes)), np.float32)
        offset[0, LUMA] = 255  # so that one prior suits all terms
        # In float64, since on a large offset the scene and the offset are all but parallel.
        self._terms = np.vstack([self._probed(basis), offset], dtype=np.float64) * self._precision
        products = np.einsum("icp,jcp->pij", self._terms, self._terms)
        self._products = products.reshape(len(self._probes), -1)

    def project(self, frames: np.ndarray, weights: np.ndarray | None = None) -> Projection:
        """Reweighted least squares on a sample of pixels, with Geman-McClure weights.

        `frames` are (n, 6, h, w). `weights`, (n, h, w), are 0 where a frame is not to be used.
        """
        values, scene = self._probed(frames), self._probed(self.scene[None])[0]
        given = np.ones(values[:, 0].shape, np.float32)
        if weights is not None:
            given *= weights.reshape(len(frames), -1)[:, self._probes]
        known, count = given > 0, len(self._terms)
        target, terms = (values - scene) * self._precision, self._terms.reshape(count, -1)
        changes = np.zeros((len(frames), count))
        changes[:, 0] = gains(values[:, LUMA], scene[LUMA], known) - 1
        last_inlier = np.arange(len(frames)), (known.sum(axis=1) * _INLIERS).astype(int)
        for _ in range(_REWEIGHTINGS):
            errors = np.square(target - (changes @ terms).reshape(target.shape)).sum(axis=1)
            typical = np.sort(np.where(known, errors, np.inf))[last_inlier][:, None]
            trust = given / np.square(1 + errors / (_OUTLIER_SCALE * (typical + _INLIERS)))
            normal = (trust @ self._products).reshape(-1, count, count)
            normal += _PRIOR_WEIGHT * np.eye(count)
            right = ((trust[:, None] * target).reshape(len(frames), -1) @ terms.T)[..., None]
            changes = np.linalg.solve(normal, right)[..., 0]
        own = np.linalg.solve(normal[:, :-1, :-1], right[:, :-1])[..., 0]
        own[:, 0] += 1
        changes[:, 0] += 1
        changes[:, -1] *= 255
        return Projection(own.astype(np.float32), changes.astype(np.float32))

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        """The bands for each row of either kind of coefficients."""
        flat = np.dot(coefficients[:, : self.rank], self.basis.reshape(self.rank, -1))
        frames = flat.reshape(-1, *self.scene.shape)
        if coefficients.shape[1] > self.rank:
            frames[:, LUMA] += coefficients[:, -1, None, None]
        return frames

    def update(self, residual: np.ndarray, gain: float, rates: np.ndarray) -> None:
        """Move the scene toward one more frame, by a share of its residual at each pixel."""
        self.scene += residual * (rates * np.float32(gain / (gain**2 + _DIM**2)))

    def _probed(self, frames: np.ndarray) -> np.ndarray:
        return frames.reshape(*frames.shape[:2], -1)[:, COARSE].take(self._probes, axis=2)


def gains(lumas: np.ndarray, reference: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The factor by which each of (n, m) rows of luma is brighter than `reference`.

    It is the mode of the ratios, as the middle of their closest fifth. Unlike a median, that
    holds when an object fills most of the frame.
    """
    logs = np.log((np.maximum(lumas, 0) + _DARK) / (np.maximum(reference, 0) + _DARK))
    modes = np.zeros(len(lumas), np.float32)
    for number in np.flatnonzero(known.any(axis=1)):
        row = np.sort(logs[number, known[number]])
        width = int(len(row) * _INLIERS)
        modes[number] = row[(row[width:] - row[: len(row) - width]).argmin() + width // 2]
    return np.exp(modes)
