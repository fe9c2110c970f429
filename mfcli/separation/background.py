"""What a method has to supply. From here on, masks and outputs are the same for all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mfcli.linalg.factors import Factors
from mfcli.media.frames import Planes
from mfcli.separation.masks.noise import Noise


class Estimate(NamedTuple):
    """One frame's column of L, seen on the coarse grid."""

    coefficients: np.ndarray
    expected: np.ndarray
    noise: Noise
    shift: np.ndarray | None = None
    """How far a shaking camera had moved, in coarse pixels."""
    planes: Planes | None = None
    """L at full size, from a method that gets it on the way."""


class Stored(NamedTuple):
    """L for a window, as the `factors` output holds it."""

    factors: Factors
    planes: str
    frame_shape: tuple[int, ...]
    shifts: np.ndarray | None = None


class Background(ABC):
    """The low-rank part of one window. Threads may call its methods at the same time."""

    rank: int
    needs_full_frames = False

    @abstractmethod
    def estimate(
        self, numbers: range, looks: np.ndarray, full: Sequence[Planes]
    ) -> Sequence[Estimate]:
        """L for a few frames in a row. `full` may be empty, unless `needs_full_frames`."""

    @abstractmethod
    def fine_detail(self, estimate: Estimate) -> np.ndarray:
        """The luma of L on the fine grid, less what `expected` already shows."""

    @abstractmethod
    def planes(self, estimate: Estimate) -> Planes:
        """L at full size, as floats in the clip's own levels."""

    @abstractmethod
    def plate(self) -> Planes:
        """The empty scene, in the same form."""

    @abstractmethod
    def stored(self, coefficients: np.ndarray, shifts: np.ndarray | None) -> Stored:
        """The factors of L, given every frame's coefficients as rows."""


def as_svd(basis: np.ndarray, coefficients: np.ndarray) -> Factors:
    """The singular value decomposition of basis.T @ coefficients.T, which is never formed."""
    gram = sum(b @ b.T for b in (each.astype(np.float64) for each in _blocks(basis)))
    values, vectors = np.linalg.eigh(gram)
    kept = values > 1e-12 * values[-1]
    kept[-1] = True
    roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
    inner, s, Vt = np.linalg.svd((vectors * roots).T @ coefficients.T, full_matrices=False)
    to_U = (vectors / np.where(roots > 0, roots, 1) @ inner).astype(np.float32)
    return Factors(basis.T @ to_U, s.astype(np.float32), Vt.astype(np.float32)).with_fixed_signs()


def _blocks(basis: np.ndarray) -> list[np.ndarray]:
    return np.array_split(basis, basis.shape[1] // 100_000 + 1, axis=1)
