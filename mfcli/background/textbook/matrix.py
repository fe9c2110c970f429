"""What the textbook methods share: a basis of whole frames, which takes no weights."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice, repeat

import numpy as np

from mfcli.background.model import Estimate, Model, Stored, as_svd
from mfcli.background.samples import Observations
from mfcli.background.window import Window
from mfcli.linalg.factors import Factors
from mfcli.media.frames import Planes

DEFAULT_RANK = 2


class MatrixModel(Model):
    """L = coefficients @ basis, with the frames' planes one after another in each row."""

    def __init__(self, window: Window, basis: np.ndarray) -> None:
        super().__init__(window)
        self.basis, self.rank = basis, len(basis)
        if window.ignores_camera:
            self.warnings = [*self.warnings, "the camera moves, and only --method rpca follows it"]

    @abstractmethod
    def coefficients(self, numbers: Sequence[int], full: Iterable[Planes]) -> np.ndarray:
        """A row for each of these frames."""

    @cached_property
    def _sample_coefficients(self) -> np.ndarray:
        numbers = self.window.own_samples
        frames = self.window.full("samples", numbers)
        return np.vstack([self.coefficients([number], islice(frames, 1)) for number in numbers])

    def fit(self, samples: Observations, weights: np.ndarray, is_rough: bool) -> np.ndarray:
        return np.stack([self._bands(row @ self.basis) for row in self._sample_coefficients])

    def estimate(
        self, numbers: range, seen: Observations | None, full: Sequence[Planes], is_shown: bool
    ) -> list[Estimate]:
        rows = self.coefficients(numbers, full)
        if seen is None and not is_shown:
            return list(map(Estimate, numbers, rows, repeat(None)))
        columns = rows @ self.basis
        return [
            Estimate(number, row, None if seen is None else self._bands(column), column)
            for number, row, column in zip(numbers, rows, columns, strict=True)
        ]

    def _bands(self, column: np.ndarray) -> np.ndarray:
        pyramid = self.window.pyramid
        return pyramid.reduced(pyramid.full.split(column), pyramid.working.size)

    def planes(self, estimate: Estimate) -> Planes:
        assert estimate.column is not None
        return self.window.pyramid.full.split(estimate.column)

    def plate(self) -> Planes:
        return self.window.pyramid.full.split(
            np.median(self._sample_coefficients, axis=0) @ self.basis
        )

    def _factors(self, coefficients: np.ndarray) -> Factors:
        return as_svd(self.basis, coefficients)

    def stored(self, coefficients: np.ndarray) -> Stored:
        format, factors = self.window.pyramid.full, self._factors(coefficients)
        shape: tuple[int, ...] = (format.height, format.width)
        if format.planes == "rgb":  # from plane after plane to pixel after pixel
            shape += (3,)
            U = factors.U.reshape(3, format.height * format.width, -1).swapaxes(0, 1)
            factors = factors._replace(U=U.reshape(factors.U.shape))
        return Stored(factors, format.planes, shape)


def as_rows(frames: Iterable[Planes]) -> np.ndarray:
    frames = list(frames)
    values = [plane for planes in frames for plane in planes]
    return np.concatenate(values, axis=None, dtype=np.float32).reshape(len(frames), -1)
