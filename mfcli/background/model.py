"""What a method has to supply. From here on, masks and outputs are the same for all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mfcli.background.camera.homography import Box
from mfcli.background.patching import plane_boxes
from mfcli.background.samples import Observations
from mfcli.background.window import Window
from mfcli.linalg.factors import Factors
from mfcli.linalg.gram import singular_pairs
from mfcli.media.frames import Planes


class Estimate(NamedTuple):
    """One frame's column of L."""

    number: int
    coefficients: np.ndarray
    bands: np.ndarray | None
    """L as the frame is to be compared with, if the frame's own bands were given."""
    column: np.ndarray | None = None
    """L in the model's own form, which is quicker to get for several frames at once."""


class Stored(NamedTuple):
    """L for a window, as the `factors` output holds it. A column has the given `shape`."""

    factors: Factors
    planes: str
    shape: tuple[int, ...]


class Model(ABC):
    """The low-rank part of one window. Once it is fitted, threads may use it at the same time."""

    rank: int
    warnings: Sequence[str] = ()
    is_weighted = False
    """Whether it works on bands with weights. Otherwise it has factorized the full frames."""
    reached: np.ndarray
    """On a canvas, where any sample has a picture, on the grid of the bands."""
    seen: np.ndarray
    """And where any shows the background."""

    def __init__(self, window: Window) -> None:
        self.window = window

    @abstractmethod
    def fit(self, samples: Observations, weights: np.ndarray, is_rough: bool) -> np.ndarray:
        """Fit the window's samples where they have weight, and return the bands of L for each.

        Weights that are only `is_rough` guesses get a model too plain to take in an object.
        """

    def find_plate(  # noqa: B027
        self,
        samples: Observations,
        backgrounds: np.ndarray,
        weights: np.ndarray,
        at_full_size: bool,
    ) -> None:
        """After the last fit, with its result and its weights."""

    @abstractmethod
    def estimate(
        self, numbers: range, seen: Observations | None, full: Sequence[Planes], is_shown: bool
    ) -> list[Estimate]:
        """L for a few frames. A weighted model needs them as `seen`, and the others as `full`.

        Only an estimate that `is_shown` has `planes`.
        """

    @abstractmethod
    def planes(self, estimate: Estimate) -> Planes:
        """L at the frame's full size, as floats in the clip's own levels."""

    def part(self, estimate: Estimate, box: Box) -> Planes:
        """The same, within a box."""
        boxes = plane_boxes(box, self.window.pyramid.full)
        return tuple(plane[part] for plane, part in zip(self.planes(estimate), boxes, strict=True))

    @abstractmethod
    def plate(self) -> Planes:
        """The empty scene in the same form, or the whole canvas if there is one."""

    @abstractmethod
    def stored(self, coefficients: np.ndarray) -> Stored:
        """The factors of L, given every frame's coefficients as rows."""

    def report(self) -> dict[str, Any]:
        """Figures of the fit, by their names in a result."""
        return {}


def as_svd(basis: np.ndarray, coefficients: np.ndarray) -> Factors:
    """The singular value decomposition of basis.T @ coefficients.T, which is never formed."""
    gram = sum(b @ b.T for b in (each.astype(np.float64) for each in _blocks(basis)))
    lengths = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1))  # so that all rows count alike
    roots, vectors = singular_pairs(gram / lengths / lengths[:, None])
    count = max(1, np.count_nonzero(roots > 1e-5 * roots[0]))
    roots, vectors = roots[:count], vectors[:, :count]
    inner, s, Vt = np.linalg.svd(
        (vectors * roots).T @ (coefficients * lengths).T, full_matrices=False
    )
    to_U = (vectors / np.outer(lengths, np.where(roots > 0, roots, 1)) @ inner).astype(np.float32)
    return Factors(basis.T @ to_U, s.astype(np.float32), Vt.astype(np.float32)).with_fixed_signs()


def _blocks(basis: np.ndarray) -> list[np.ndarray]:
    return np.array_split(basis, basis.shape[1] // 100_000 + 1, axis=1)
