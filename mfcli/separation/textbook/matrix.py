"""What the textbook methods share: a basis of whole frames, and the way from it to masks."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from mfcli.linalg.factors import Factors
from mfcli.media.frames import Planes
from mfcli.media.picture import resize
from mfcli.separation.background import Background, Estimate, Stored, as_svd
from mfcli.separation.filters import quantile
from mfcli.separation.masks import noise as noises
from mfcli.separation.masks.detection import find_outliers
from mfcli.separation.masks.noise import Levels, Noise
from mfcli.separation.scales import Scales
from mfcli.separation.settings import Settings
from mfcli.separation.windows import Sample, Window

DEFAULT_RANK = 2


class MatrixBackground(Background):
    """L = coefficients @ basis, with the frames' planes one after another in each row."""

    def __init__(
        self, basis: np.ndarray, window: Window, scales: Scales, settings: Settings
    ) -> None:
        self.basis, self.rank, self._scales = basis, len(basis), scales
        samples = window.samples[-len(window.own_samples) :]
        samples = samples[:: 1 + len(samples) // 50]
        numbers = [sample.number for sample in samples]
        frames = window.full("samples", numbers) if self.needs_full_frames else iter(())
        weights = np.vstack([self.coefficients([n], islice(frames, 1)) for n in numbers])
        self._usual = quantile(weights)
        noise = self._measure_noise(samples, weights, settings.sensitivity)
        self.noise = noise.scaled(1 / settings.sensitivity)

    @abstractmethod
    def coefficients(self, numbers: Sequence[int], full: Iterable[Planes]) -> np.ndarray:
        """A row for each of these frames."""

    def _measure_noise(
        self, samples: list[Sample], weights: np.ndarray, sensitivity: float
    ) -> Noise:
        scales = self._scales
        looks = np.stack([scales.look(sample.planes) for sample in samples])
        expected = np.stack([scales.look(self._planes(each)) for each in weights])
        flicker = np.stack([scales.look(each.neighbour) for each in samples[::2]]) - looks[::2]
        errors, levels = looks - expected, Levels.of(looks, scales.white)
        variance = noises.first_variance(errors[::2], flicker)
        contrast = noises.first_contrast(errors[::2], variance, expected[0])
        noise = Noise.of(variance, contrast, levels)
        solid = find_outliers(looks, expected, noise, sensitivity)[1]
        variance = noises.measured_variance(errors, solid, 0)
        contrast = noises.measured_contrast(errors, solid, expected[0])
        return Noise.of(variance, contrast, levels)

    def estimate(
        self, numbers: range, fine: Sequence[Planes], full: Sequence[Planes]
    ) -> Sequence[Estimate]:
        weights = self.coefficients(numbers, full)
        columns = map(self._scales.full.split, weights @ self.basis)
        look = self._scales.look
        return [
            Estimate(frame, look(frame), look(column), each, planes=column)
            for frame, column, each in zip(fine, columns, weights, strict=True)
        ]

    def _planes(self, coefficients: np.ndarray) -> Planes:
        return self._scales.full.split(coefficients @ self.basis)

    def fine_detail(self, estimate: Estimate) -> np.ndarray:
        scales = self._scales
        luma = resize(scales.luma(self.planes(estimate)), scales.fine.size)
        return luma - resize(estimate.expected[0] + scales.luma_of_black, scales.fine.size)

    def planes(self, estimate: Estimate) -> Planes:
        assert estimate.planes is not None
        return estimate.planes

    def plate(self) -> Planes:
        return self._planes(self._usual)

    def _factors(self, coefficients: np.ndarray) -> Factors:
        return as_svd(self.basis, coefficients)

    def stored(self, coefficients: np.ndarray, poses: np.ndarray | None) -> Stored:
        format, factors = self._scales.full, self._factors(coefficients)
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
