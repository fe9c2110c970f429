"""The low-rank model on the coarse grid, and a frame's place in it despite what passes."""

import numpy as np

from mfcli.separation.filters import gradient
from mfcli.separation.masks.noise import Noise
from mfcli.separation.rpca.empty_scene import gains

_PROBES = 3000
_REWEIGHTINGS = 3
_PRIOR_WEIGHT = 10
_THIRD_OF_SQUARES = 0.186  # a third of normal errors have a square under this share of the variance
_GAIN_SPREAD, _OFFSET_SPREAD, _JITTER_SPREAD = 0.3, 10 / 255, 0.3


class Subspace:
    """Looks of the form gain x scene + a mixture of `modes`, whose usual sizes are `spreads`.

    Three more terms take up an even change of level and a jitter of under a pixel. They serve
    the masks and are no part of L.
    """

    def __init__(
        self, scene: np.ndarray, modes: np.ndarray, spreads: np.ndarray, noise: Noise, seed: int
    ) -> None:
        self.scene, self.noise = scene, noise
        self.rank = 1 + len(modes)
        offset = np.zeros_like(scene)
        offset[0] = 1
        jitter = np.array([gradient(plane) for plane in scene]).swapaxes(0, 1).reshape(2, -1)
        self._terms = np.vstack([scene.ravel(), modes, offset.ravel(), jitter])
        self.basis = self._terms[: self.rank]
        level = _OFFSET_SPREAD * max(abs(noise.levels.white), 255)
        spreads = np.array([_GAIN_SPREAD, *spreads, level, _JITTER_SPREAD, _JITTER_SPREAD])
        self._prior = np.diag(_PRIOR_WEIGHT / spreads**2)

        rng = np.random.default_rng(seed)
        self._probes = np.sort(rng.choice(scene.size, min(scene.size, _PROBES), replace=False))
        self._luma_probes = max(1, np.searchsorted(self._probes, scene[0].size))
        self._scale = noise.inverse.take(self._probes)
        self._probed = self._terms[:, self._probes] * self._scale
        self._products = (self._probed[:, None] * self._probed).reshape(-1, len(self._probes))

    def fit(self, looks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of L for each look, and the looks to expect.

        Reweighted least squares on a sample of values, with weights that fall to 0 for outliers.
        """
        values = looks.reshape(len(looks), -1)[:, self._probes]
        usual, lumas = self.scene.take(self._probes), slice(self._luma_probes)
        target = (values - usual) * self._scale
        terms, third = len(self._terms), len(usual) // 3
        changes = np.zeros((len(looks), terms), np.float32)
        changes[:, 0] = gains(values[:, lumas], usual[lumas]) - 1
        for _ in range(_REWEIGHTINGS):
            errors = (target - changes @ self._probed) ** 2
            typical = np.partition(errors, third, axis=1)[:, third, None] / _THIRD_OF_SQUARES
            weights = (1 + errors / (4 * np.maximum(typical, 1))) ** -1
            weights *= weights
            normal = (weights @ self._products.T).reshape(-1, terms, terms) + self._prior
            right = ((weights * target) @ self._probed.T)[..., None]
            changes = np.linalg.solve(normal, right)[..., 0].astype(np.float32)
        own = slice(self.rank)
        coefficients = np.linalg.solve(normal[:, own, own], right[:, own])[..., 0]
        coefficients[:, 0] += 1
        changes[:, 0] += 1
        return coefficients.astype(np.float32), (changes @ self._terms).reshape(looks.shape)
