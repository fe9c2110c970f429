"""Foretelling from a few patches how visible a step's errors will be, so that one try will do.

The measures follow those of SSIMULACRA 2: error beside the local variance, fine and coarse, as a
mean and as a 4-norm that heeds the worst places. Their weights are fitted to its scores.
"""

import math

import numpy as np

from mfcli.compression.patches.analysis import in_plain_mode, pilot_patches
from mfcli.compression.patches.colour import ColourSpace
from mfcli.compression.patches.masking import choose_steps, contrasts
from mfcli.compression.patches.tiles import BLOCK, PATCH
from mfcli.compression.tables import load_table

_PIXELS_PER_SAMPLE = 3000
_FEWEST_PATCHES, _MOST_PATCHES = 500, 3000
_FLOOR = 3 * 0.03**2
"""SSIM's constant, for planes whose unit is that of three channels."""
_DROPPED_BELOW, _KEPT_ERROR = 1.1, 0.33
"""What the trellis does, in steps."""
_SCORE_POWER = 0.63
USUAL_SLOPE = 1.1
"""The power of the step that the distortion grows with."""
_ROUNDS = 3

_FREQUENCIES = np.hypot(*np.indices((PATCH, PATCH)) % BLOCK).ravel()
_PASSBANDS = np.stack([np.ones(PATCH**2), np.exp(-((_FREQUENCIES / 2) ** 2))], axis=1) / PATCH**2
"""How much of each coefficient is left at full size, and at a quarter of it."""


def distortion_at(quality: float) -> float:
    """The quantity of which a score is a power. It grows about in step with the errors."""
    return float((max(100 - quality, 0.1) / 10) ** (1 / _SCORE_POWER))


def sample_size(pixels: np.ndarray) -> int:
    """In patches."""
    count = len(pixels) * pixels.shape[1] // _PIXELS_PER_SAMPLE
    return min(max(count, _FEWEST_PATCHES), _MOST_PATCHES)


class Visibility:
    def __init__(self, pixels: np.ndarray, colour: ColourSpace) -> None:
        patches = pilot_patches(pixels, colour, sample_size(pixels))
        steps = choose_steps(patches[:, None], 0)
        _, fine, coarse = (each[:, 0] for each in contrasts(patches[:, None], 1))
        self._fine = (1 / (2 * fine[0] + _FLOOR)).mean(axis=-1)
        self._coarse = 1 / (2 * coarse + _FLOOR)
        self._rises = np.square(steps.rise()[:, 0])
        weights = np.square(steps.as_patch()).reshape(len(patches), 1, -1)
        squares = np.square(in_plain_mode(patches)).reshape(*patches.shape[:2], -1)
        self._squares = squares / (weights * self._rises[..., None])
        self._passbands = (weights.mT * _PASSBANDS).astype(np.float32)

    def measures(self, step: float) -> np.ndarray:
        is_dropped = self._squares < (_DROPPED_BELOW * step) ** 2
        errors = np.where(is_dropped, self._squares, np.float32(_KEPT_ERROR * step**2))
        fine, coarse = np.moveaxis(errors @ self._passbands, 2, 0).astype(float) * self._rises
        of_means = step**2 * self._rises[0] * self._coarse[0]
        maps = [fine[0] * self._fine, np.sqrt(fine[0]), coarse[0] * self._coarse[0], of_means]
        maps += [*np.sqrt(coarse[1:]), *(coarse * self._coarse)[1:]] or [np.zeros(1)] * 4
        found = [(each.mean(), np.square(np.square(each)).mean() ** 0.25) for each in maps]
        return np.r_[np.ravel(found), step, 1]

    def step_for(self, quality: float) -> float:
        """The step that gives this score, but no coarser than a picture full of detail would get.

        Without that limit, a wide plain background would pay for a ruined subject.
        """
        table, wanted = load_table("perception"), distortion_at(quality)
        factor, power = table["coarsest"].tolist()
        step = coarsest = factor * wanted**power
        for _ in range(_ROUNDS):
            ratio = wanted / (table["visibility"] @ self.measures(step))
            step = min(max(step * ratio ** (1 / USUAL_SLOPE), coarsest / 4), coarsest)
            if step == coarsest or abs(math.log(ratio)) < 0.03:
                break
        return float(step)
