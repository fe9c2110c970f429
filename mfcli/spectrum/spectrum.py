"""The singular values of a matrix of samples by features, and what follows from them."""

from dataclasses import dataclass

import numpy as np

from mfcli.linalg.factors import column_signs
from mfcli.linalg.noise import optimal_threshold

ENERGY_SHARES = (0.9, 0.99, 0.999)


@dataclass(frozen=True)
class Spectrum:
    """A sample is a frame of a clip, or a row of an image or table."""

    values: np.ndarray
    """In falling order: all of them, or in a sketch the leading ones."""
    norm: float
    """The Frobenius norm of the whole matrix."""
    shape: tuple[int, int]
    noise: float
    courses: np.ndarray
    """(samples, k): each sample's weights on the leading k singular vectors."""
    approximate: bool = False

    @property
    def is_complete(self) -> bool:
        return len(self.values) == min(self.shape)

    @property
    def energy_shares(self) -> np.ndarray:
        return (self.values / (self.norm or 1)) ** 2

    @property
    def cumulative_energy(self) -> np.ndarray:
        if not self.norm:
            return np.ones_like(self.values)
        energy = self.energy_shares.cumsum()
        return energy / energy[-1] if self.is_complete else energy.clip(max=1)

    @property
    def threshold(self) -> float:
        return optimal_threshold(self.noise, self.shape)

    @property
    def suggested_rank(self) -> int | None:
        """How many values stand above the noise; None if more than were computed."""
        rank = int(np.count_nonzero(self.values > self.threshold))
        return rank if rank < len(self.values) or self.is_complete else None

    def rank_for_energy(self, share: float) -> int | None:
        """The least rank that holds `share` of the energy; None if more than were computed."""
        rank = int(np.searchsorted(self.cumulative_energy, share - 1e-12)) + 1
        return (rank if self.norm else 0) if rank <= len(self.values) else None


def with_fixed_signs(courses: np.ndarray) -> np.ndarray:
    return courses * column_signs(courses)
