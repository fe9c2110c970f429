"""What a method has to supply. From here on, masks and outputs are the same for all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mfcli.linalg.factors import Factors
from mfcli.media.frames import Planes
from mfcli.separation.masks.noise import Noise


class Estimate(NamedTuple):
    """One frame beside its column of L, both as a steady camera would have shown them."""

    fine: Planes
    look: np.ndarray
    expected: np.ndarray
    coefficients: np.ndarray
    pose: np.ndarray | None = None
    """Where a shaking camera pointed."""
    planes: Planes | None = None
    """L at full size, from a method that gets it on the way."""


class Stored(NamedTuple):
    """L for a window, as the `factors` output holds it."""

    factors: Factors
    planes: str
    frame_shape: tuple[int, ...]
    poses: np.ndarray | None = None


class Background(ABC):
    """The low-rank part of one window. Threads may call its methods at the same time."""

    rank: int
    noise: Noise
    warnings: Sequence[str] = ()
    is_steadied = False
    needs_full_frames = False

    @abstractmethod
    def estimate(
        self, numbers: range, fine: Sequence[Planes], full: Sequence[Planes]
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
    def stored(self, coefficients: np.ndarray, poses: np.ndarray | None) -> Stored:
        """The factors of L, given every frame's coefficients as rows."""


def as_svd(basis: np.ndarray, coefficients: np.ndarray) -> Factors:
    """The singular value decomposition of basis.T @ coefficients.T, which is never formed."""
    gram = sum(b @ b.T for b in (each.astype(np.float64) for each in _blocks(basis)))
    lengths = np.sqrt(
        np.where(np.diag(gram) > 0, np.diag(gram), 1)
    )  # rows of any length count alike
    values, vectors = np.linalg.eigh(gram / lengths / lengths[:, None])
    kept = values > 1e-10 * values[-1]
    kept[-1] = True
    roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
    inner, s, Vt = np.linalg.svd(
        (vectors * roots).T @ (coefficients * lengths).T, full_matrices=False
    )
    to_U = (vectors / np.outer(lengths, np.where(roots > 0, roots, 1)) @ inner).astype(np.float32)
    return Factors(basis.T @ to_U, s.astype(np.float32), Vt.astype(np.float32)).with_fixed_signs()


def _blocks(basis: np.ndarray) -> list[np.ndarray]:
    return np.array_split(basis, basis.shape[1] // 100_000 + 1, axis=1)
