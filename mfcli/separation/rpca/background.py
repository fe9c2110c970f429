"""The default background: a coarse subspace, and the plate's detail on top of it."""

from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np

from mfcli.media.frames import FrameFormat, Planes
from mfcli.separation import camera, cuts
from mfcli.separation.background import Background, Estimate, Stored, as_svd
from mfcli.separation.masks.noise import Levels
from mfcli.separation.rpca.fitting import Observations, fit_subspace
from mfcli.separation.rpca.plate import View, best_views, mean_view
from mfcli.separation.scales import Scales
from mfcli.separation.settings import Settings
from mfcli.separation.windows import Window

_FADE_FRAMES = 100

Poses = Sequence[np.ndarray | None]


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
        known = self._known_scene(window, settings)
        self._tracker = camera.find_shake(window, scales)
        self.is_steadied = self._tracker is not None
        given, poses = self._observe(window, known)
        self._subspace, outliers = fit_subspace(given, settings)
        self.noise = self._subspace.noise.scaled(1 / settings.sensitivity)

        coefficients, basis = self._subspace.fit(given.looks)[0], self._subspace.basis
        self._ending = coefficients[-1] @ basis
        if previous:  # its last frame is among our samples
            before = coefficients[-len(window.own_samples) - 1] @ basis
            basis = np.vstack([basis, previous._ending - before])
        self._basis, self.rank = basis, len(basis)
        lumas = basis[:, : outliers[0].size]
        self._gains = lumas @ lumas[0] / (lumas[0] @ lumas[0] or 1)

        gains = coefficients @ self._gains[: self._subspace.rank]
        views = list(map(View, best_views(outliers), gains, poses))
        self._find_detail(
            window, views, known or (previous._plate if previous else None), at_full_size
        )

    def _known_scene(self, window: Window, settings: Settings) -> Planes | None:
        if settings.background is None:
            return None
        known = self._scales.full.from_picture(settings.background)
        theirs = cuts.thumbnail(known, self._scales)
        ours = (cuts.thumbnail(sample.planes, self._scales) for sample in window.samples)
        if all(cuts.differ(theirs, each) for each in ours):
            self.warnings = [
                "--background is not used where the clip shows another scene or colours"
            ]
            return None
        return known

    def _observe(self, window: Window, known: Planes | None) -> tuple[Observations, Poses]:
        scales = self._scales
        _, looks, poses = self._steadied([sample.planes for sample in window.samples])
        beside = self._steadied([sample.neighbour for sample in window.samples[::2]])[1]
        given = Observations(
            looks,
            flicker=np.subtract(beside, looks[::2], out=beside),
            out_of_view=np.zeros_like(looks[:, 0], bool),
            frames=len(window.numbers),
            known_scene=scales.look(known) if known else None,
            levels=Levels.of(looks, scales.white),
        )
        for unseen, pose in zip(given.out_of_view, poses, strict=True):
            if pose is not None:
                unseen[:] = ~camera.in_view(pose, scales)
        return given, poses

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

    def _steadied(self, frames: Sequence[Planes]) -> tuple[Sequence[Planes], np.ndarray, Poses]:
        """Fine frames as a steady camera would have shown them, their looks, and their poses."""
        scales = self._scales
        poses: list[Any] = [None] * len(frames)
        if tracker := self._tracker:
            poses = [tracker.pose(scales.luma(planes)) for planes in frames]
            frames = [
                tuple(camera.steadied(plane, pose, scales.fine.size) for plane in planes)
                for planes, pose in zip(frames, poses, strict=True)
            ]
        looks = np.empty((len(frames), len(frames[0]), *scales.coarse_size[::-1]), np.float32)
        for look, planes in zip(looks, frames, strict=True):
            look[:] = scales.look(planes)
        return frames, looks, poses

    def estimate(
        self, numbers: range, fine: Sequence[Planes], full: Sequence[Planes]
    ) -> Sequence[Estimate]:
        fine, looks, poses = self._steadied(fine)
        coefficients, expected = self._subspace.fit(looks)
        for look, other, pose in zip(looks, expected, poses, strict=True):
            if pose is not None:
                np.copyto(look, other, where=~camera.in_view(pose, self._scales))
        if self.rank > self._subspace.rank:
            fade = 1 - (np.array(numbers, np.float32) - self._first + 1) / _FADE_FRAMES
            coefficients = np.column_stack([coefficients, np.maximum(fade, 0)])
        return list(map(Estimate, fine, looks, expected, coefficients, poses))

    def fine_detail(self, estimate: Estimate) -> np.ndarray:
        return self._fine_detail * (estimate.coefficients @ self._gains)

    def planes(self, estimate: Estimate) -> Planes:
        planes = self._column(estimate.coefficients)
        if estimate.pose is None:
            return planes
        return tuple(camera.shaken(p, estimate.pose, self._scales.fine.size) for p in planes)

    def _column(self, coefficients: np.ndarray) -> Planes:
        look = (coefficients @ self._basis).reshape(self._subspace.scene.shape)
        planes = self._scales.enlarged(look, self._scales.full)
        gain = float(coefficients @ self._gains)
        for plane, detail in zip(planes, self._detail, strict=True):
            cv2.scaleAdd(detail, gain, plane, dst=plane)
        return planes

    def plate(self) -> Planes:
        return self._plate

    def stored(self, coefficients: np.ndarray, poses: np.ndarray | None) -> Stored:
        # As RGB, black is 0, so that L is a plain product.
        full = self._scales.full
        shape = (full.height, full.width) + (() if full.planes == "gray" else (3,))
        basis = np.empty((self.rank, np.prod(shape)), np.float32)
        for row, unit in zip(basis, np.eye(self.rank, dtype=np.float32), strict=True):
            row[:] = full.to_pixels(self._column(unit)).ravel()
        if poses is not None:
            poses = np.stack(
                [camera.for_plane(p, shape[:2], self._scales.fine.size) for p in poses]
            )
        planes = "gray" if full.planes == "gray" else "rgb"
        return Stored(as_svd(basis, coefficients), planes, shape, poses)
