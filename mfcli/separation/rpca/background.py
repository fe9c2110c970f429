"""The default background: a coarse subspace, and the plate's detail on top of it."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from mfcli.media.frames import FrameFormat, Planes
from mfcli.separation.background import Background, Estimate, Stored, as_svd
from mfcli.separation.camera import find_shake
from mfcli.separation.filters import moved
from mfcli.separation.masks.noise import Levels
from mfcli.separation.rpca.fitting import Observations, fit_subspace
from mfcli.separation.rpca.plate import View, best_views, mean_view
from mfcli.separation.scales import Scales
from mfcli.separation.settings import Settings
from mfcli.separation.windows import Window

_FADE_FRAMES = 100


class RobustBackground(Background):
    """L = the enlarged coarse L + gain x the plate's detail, which is still linear in each frame.

    After a window of the same scene, one more term fades out the difference between the two.
    """

    _ending: np.ndarray
    _plate: Planes

    def __init__(
        self,
        window: Window,
        scales: Scales,
        settings: Settings,
        previous: "RobustBackground | None",
        at_full_size: bool,
    ) -> None:
        self._scales, self._first = scales, window.numbers.start
        previous = previous if window.continues else None
        known = scales.full.from_picture(settings.background) if settings.background else None
        looks = np.stack([scales.look(sample.planes) for sample in window.samples])
        self._steadier = find_shake(looks)
        looks, shifts = self._steadied(looks)
        self._subspace, outliers = fit_subspace(self._observe(window, looks, known), settings)
        self._noise = self._subspace.noise.scaled(1 / settings.sensitivity)

        coefficients, basis = self._subspace.fit(looks)[0], self._subspace.basis
        self._ending = coefficients[-1] @ basis
        if previous:  # its last frame is among our samples
            before = coefficients[-len(window.own_samples) - 1] @ basis
            basis = np.vstack([basis, previous._ending - before])
        self._basis, self.rank = basis, len(basis)
        lumas = basis[:, : looks[0, 0].size]
        self._gains = lumas @ lumas[0] / (lumas[0] @ lumas[0] or 1)

        gains = coefficients @ self._gains[: self._subspace.rank]
        views = list(map(View, best_views(outliers), gains, shifts))
        self._find_detail(
            window, views, known or (previous._plate if previous else None), at_full_size
        )

    def _observe(self, window: Window, looks: np.ndarray, known: Planes | None) -> Observations:
        scales = self._scales
        beside = np.stack([scales.look(sample.neighbour) for sample in window.samples[::2]])
        return Observations(
            looks,
            flicker=self._steadied(beside)[0] - looks[::2],
            frames=len(window.numbers),
            known_scene=scales.look(known) if known else None,
            levels=Levels.of(looks, scales.white),
        )

    def _find_detail(
        self, window: Window, views: list[View], fallback: Planes | None, at_full_size: bool
    ) -> None:
        scales = self._scales
        self._plate = self._mean((s.planes for s in window.samples), views, fallback, scales.fine)
        self._detail = scales.detail(self._plate, scales.fine)
        self._fine_detail = scales.luma(self._detail)
        if scales.is_reduced and at_full_size:
            own = window.own_samples
            frames = window.full("plate", own)
            self._plate = self._mean(frames, views[-len(own) :], fallback, scales.full)
            self._detail = scales.detail(self._plate, scales.full)

    def _mean(
        self,
        frames: Iterable[Planes],
        views: list[View],
        fallback: Planes | None,
        format: FrameFormat,
    ) -> Planes:
        """The plate. Where no sample shows it, it is the model's scene with any known detail."""
        unseen = self._scales.enlarged(self._subspace.scene, format)
        if fallback:
            sizes = (shape[::-1] for shape in format.plane_shapes)
            known = tuple(map(cv2.resize, (p.astype(np.float32) for p in fallback), sizes))
            unseen = tuple(map(np.add, unseen, self._scales.detail(known, format)))
        return mean_view(frames, views, unseen, self._scales, format)

    def _steadied(self, looks: np.ndarray) -> tuple[np.ndarray, Sequence[np.ndarray | None]]:
        if self._steadier is None:
            return looks, [None] * len(looks)
        steadied, shifts = zip(*map(self._steadier.steadied, looks), strict=True)
        return np.stack(steadied), shifts

    def estimate(
        self, numbers: range, looks: np.ndarray, full: Sequence[Planes]
    ) -> Sequence[Estimate]:
        looks, shifts = self._steadied(looks)
        coefficients, expected = self._subspace.fit(looks)
        if self.rank > self._subspace.rank:
            fade = 1 - (np.array(numbers, np.float32) - self._first + 1) / _FADE_FRAMES
            coefficients = np.column_stack([coefficients, np.maximum(fade, 0)])
        return list(map(self._as_framed, coefficients, expected, shifts))

    def _as_framed(
        self, coefficients: np.ndarray, expected: np.ndarray, shift: np.ndarray | None
    ) -> Estimate:
        if shift is None:
            return Estimate(coefficients, expected, self._noise)
        expected = np.stack([moved(plane, shift) for plane in expected])
        return Estimate(coefficients, expected, self._noise.moved(shift), shift)

    def fine_detail(self, estimate: Estimate) -> np.ndarray:
        gain = estimate.coefficients @ self._gains
        return self._shaken(self._fine_detail * gain, estimate.shift)

    def planes(self, estimate: Estimate) -> Planes:
        return tuple(self._shaken(p, estimate.shift) for p in self._column(estimate.coefficients))

    def _column(self, coefficients: np.ndarray) -> Planes:
        look = (coefficients @ self._basis).reshape(self._subspace.scene.shape)
        planes = self._scales.enlarged(look, self._scales.full)
        gain = float(coefficients @ self._gains)
        for plane, detail in zip(planes, self._detail, strict=True):
            cv2.scaleAdd(detail, gain, plane, dst=plane)
        return planes

    def _shaken(self, plane: np.ndarray, shift: np.ndarray | None) -> np.ndarray:
        zoom = plane.shape[1] / self._scales.coarse_size[0]
        return plane if shift is None else moved(plane, shift * zoom)

    def plate(self) -> Planes:
        return self._plate

    def stored(self, coefficients: np.ndarray, shifts: np.ndarray | None) -> Stored:
        # As RGB, black is 0, so that L is a plain product.
        full = self._scales.full
        shape = (full.height, full.width) + (() if full.planes == "gray" else (3,))
        basis = np.empty((self.rank, np.prod(shape)), np.float32)
        for row, unit in zip(basis, np.eye(self.rank, dtype=np.float32), strict=True):
            row[:] = full.to_pixels(self._column(unit)).ravel()
        if shifts is not None:
            shifts = shifts * (full.width / self._scales.coarse_size[0])
        planes = "gray" if full.planes == "gray" else "rgb"
        return Stored(as_svd(basis, coefficients), planes, shape, shifts)
