"""The textbook methods, which factorize the clip's own matrix: SVD, NMF and convex PCP."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice

import numpy as np

from mfcli.errors import LimitError
from mfcli.linalg import pcp
from mfcli.linalg.factors import Factors
from mfcli.linalg.nmf import nmf
from mfcli.linalg.randomized_svd import randomized_svd
from mfcli.media.frames import FrameFormat, Planes
from mfcli.media.picture import resize
from mfcli.memory import available_memory
from mfcli.progress import Progress
from mfcli.separation.background import Background, Estimate, Stored, as_svd
from mfcli.separation.masks import noise as noises
from mfcli.separation.masks.detection import find_outliers
from mfcli.separation.masks.noise import Levels, Noise
from mfcli.separation.scales import Scales
from mfcli.separation.settings import Settings
from mfcli.separation.windows import Window
from mfcli.threads import ordered_map

DEFAULT_RANK = 2
_OVERSAMPLING = 10
_POWER_ITERATIONS = 2
_BLOCK_VALUES = 2_000_000
_SAMPLE_VALUES = 50_000_000


class _MatrixBackground(Background):
    """L = coefficients @ basis, with the frames' planes one after another in each row."""

    basis: np.ndarray

    def __init__(self, window: Window, scales: Scales, settings: Settings) -> None:
        self._window, self._scales, self._settings = window, scales, settings
        self.rank = len(self.basis)
        self._noise: Noise | None = None

    @abstractmethod
    def coefficients(self, numbers: Sequence[int], full: Iterable[Planes]) -> np.ndarray:
        """A row for each of these frames."""

    def study_samples(self) -> None:
        """Measure the noise and the usual background, which masks and the plate need."""
        window, scales = self._window, self._scales
        numbers = window.own_samples
        samples = window.samples[-len(numbers) :]
        frames = window.full("samples", numbers) if self.needs_full_frames else iter(())
        weights = np.vstack([self.coefficients([n], islice(frames, 1)) for n in numbers])
        self._usual = np.median(weights, axis=0)
        looks = np.stack([scales.look(sample.planes) for sample in samples])
        expected = np.stack([scales.look(self._planes(each)) for each in weights])
        flicker = np.stack([scales.look(each.neighbour) for each in samples[::2]]) - looks[::2]
        errors, levels = looks - expected, Levels.of(looks, scales.white)
        variance = noises.first_variance(errors[::2], flicker)
        contrast = noises.first_contrast(errors[::2], variance, expected[0])
        noise = Noise.of(variance, contrast, levels)
        solid = find_outliers(looks, expected, noise, self._settings.sensitivity)[1]
        variance = noises.measured_variance(errors, solid, 0)
        contrast = noises.measured_contrast(errors, solid, expected[0])
        noise = Noise.of(variance, contrast, levels)
        self._noise = noise.scaled(1 / self._settings.sensitivity)

    def estimate(
        self, numbers: range, looks: np.ndarray, full: Sequence[Planes]
    ) -> Sequence[Estimate]:
        assert self._noise is not None
        weights = self.coefficients(numbers, full)
        columns = map(self._scales.full.split, weights @ self.basis)
        return [
            Estimate(each, self._scales.look(planes), self._noise, planes=planes)
            for each, planes in zip(weights, columns, strict=True)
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

    def stored(self, coefficients: np.ndarray, shifts: np.ndarray | None) -> Stored:
        format, factors = self._scales.full, self._factors(coefficients)
        shape: tuple[int, ...] = (format.height, format.width)
        if format.planes == "rgb":  # from plane after plane to pixel after pixel
            shape += (3,)
            U = factors.U.reshape(3, format.height * format.width, -1).swapaxes(0, 1)
            factors = factors._replace(U=U.reshape(factors.U.shape))
        return Stored(factors, format.planes, shape)


class SvdBackground(_MatrixBackground):
    """The truncated SVD, by power iterations over all frames from that of the samples."""

    needs_full_frames = True

    def __init__(self, window: Window, scales: Scales, settings: Settings) -> None:
        rank = settings.rank or DEFAULT_RANK
        width = min(rank + _OVERSAMPLING, len(window.numbers), scales.full.values_per_frame)
        check_fits(5 * 4 * width * scales.full.values_per_frame, "a lower --rank or --width")
        numbers = np.linspace(window.numbers[0], window.numbers[-1], width).round().astype(int)
        Q = _orthonormal(_rows(window.full("start", numbers.tolist())))
        size = max(1, _BLOCK_VALUES // scales.full.values_per_frame)
        for step in range(_POWER_ITERATIONS):
            frames = window.full(f"power {step}")
            blocks = iter(lambda: list(islice(frames, size)), [])  # noqa: B023
            Y, gram = np.zeros_like(Q), np.zeros((len(Q), len(Q)))
            for weights, product in ordered_map(partial(_power_step, Q), blocks):
                Y += product
                gram += weights.T.astype(np.float64) @ weights
            # In these coordinates Y's rows span half a step more, at lengths that float32 holds.
            values, vectors = np.linalg.eigh(gram)
            scale = np.sqrt(np.maximum(values, 1e-12 * values[-1]) + 1e-30)
            Y = (vectors / scale).T.astype(np.float32) @ Y
            Q = randomized_svd(Y.T, len(Y), seed=settings.seed).U.T
        self.basis = np.ascontiguousarray(Q[:rank])
        super().__init__(window, scales, settings)

    def coefficients(self, numbers: Sequence[int], full: Iterable[Planes]) -> np.ndarray:
        return _rows(full) @ self.basis.T


class NmfBackground(_MatrixBackground):
    """A non-negative basis from the samples, and non-negative weights for every frame."""

    needs_full_frames = True

    def __init__(self, window: Window, scales: Scales, settings: Settings) -> None:
        rank, values = settings.rank or DEFAULT_RANK, scales.full.values_per_frame
        count = max(rank, 8, _SAMPLE_VALUES // values)
        numbers = window.own_samples[:: -(-len(window.own_samples) // count)]
        check_fits(4 * 4 * len(numbers) * values, "a lower --rank or --width")
        self._nmf = nmf(_rows(window.full("start", numbers)).T, rank, settings.seed)
        self.basis = np.ascontiguousarray(self._nmf.W.T)
        super().__init__(window, scales, settings)

    def coefficients(self, numbers: Sequence[int], full: Iterable[Planes]) -> np.ndarray:
        return self._nmf.coefficients(_rows(full).T).T

    def _factors(self, coefficients: np.ndarray) -> Factors:
        return non_negative_factors(self.basis.T, coefficients.T)


class PcpBackground(_MatrixBackground):
    """Principal component pursuit on the whole clip at once."""

    def __init__(
        self, window: Window, scales: Scales, settings: Settings, progress: Progress
    ) -> None:
        format = scales.full
        matrix = np.empty((len(window.numbers), format.values_per_frame), format.dtype)
        for row, planes in zip(matrix, window.full("matrix"), strict=True):
            np.concatenate(planes, axis=None, out=row)
        self.pursuit = pcp.pcp(matrix.T, lam=settings.lam, progress=progress)
        U, s, Vt = self.pursuit.factors
        self.basis, self._weights = U.T.astype(np.float32, copy=False), (Vt.T * s).astype("f4")
        super().__init__(window, scales, settings)

    def coefficients(self, numbers: Sequence[int], full: Iterable[Planes]) -> np.ndarray:
        return self._weights[list(numbers)]

    def _factors(self, coefficients: np.ndarray) -> Factors:
        return self.pursuit.factors


def most_pcp_frames(format: FrameFormat) -> int:
    """The longest clip of this format that fits in memory."""
    from bisect import bisect

    def needed(frames: int) -> int:
        return pcp.bytes_needed((format.values_per_frame, frames), format.dtype)

    return bisect(range(1, 10**7), available_memory(), key=needed)


def too_long_for_pcp(
    format: FrameFormat, frames: int, most: int, rate: float, start: float
) -> LimitError:
    """The refusal, with the options that would make the clip fit."""
    width = int(0.9 * format.width * (most / frames) ** 0.5)
    remedies = [f"--width {width}"] * (width > 0)
    remedies += [f"--end {start + 0.9 * most / rate:.4g}"] * (most > 1)
    return LimitError(
        f"pcp holds the whole clip, and memory allows {most:,} of its {frames:,} frames; "
        f"use {' or '.join([*remedies, '--method rpca'])}"
    )


def check_fits(needed: int, remedy: str) -> None:
    """Refuse work that takes more bytes than are free."""
    if needed > 200_000_000 and needed > (free := available_memory()):
        raise LimitError(
            f"this needs {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free; "
            f"use {remedy}"
        )


def non_negative_factors(W: np.ndarray, H: np.ndarray) -> Factors:
    """W H as U diag(s) Vt, with rows of unit length in Vt. They are not orthogonal."""
    s = np.linalg.norm(H, axis=1)
    return Factors(W, s, H / np.where(s > 0, s, 1)[:, None])


def _rows(frames: Iterable[Planes]) -> np.ndarray:
    return np.stack([np.concatenate(planes, axis=None) for planes in frames], dtype=np.float32)


def _orthonormal(rows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.linalg.qr(rows.T)[0].T)


def _power_step(Q: np.ndarray, frames: list[Planes]) -> tuple[np.ndarray, np.ndarray]:
    block = _rows(frames)
    weights = block @ Q.T
    return weights, weights.T @ block
