"""The default background: a robust subspace at the working size, with the plate's detail on top."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat

import cv2
import numpy as np

from mfcli.background import cuts
from mfcli.background.bands import COARSE, LUMA
from mfcli.background.camera.homography import Box, sampled, size_of
from mfcli.background.filters import interpolated, ratio
from mfcli.background.model import Estimate, Model, Stored, as_svd
from mfcli.background.patching import plane_boxes
from mfcli.background.plate import best_views, fewest_views, mean_view
from mfcli.background.rpca import inliers, refit
from mfcli.background.samples import Observations, View
from mfcli.background.window import Window
from mfcli.media.frames import Planes

_FADE_FRAMES = 100  # a few seconds, so that the step from one window to the next is not seen


class RobustModel(Model):
    """L = the enlarged subspace + gain x the plate's detail, which is still linear in each frame.

    Where the view goes on in another window, one more term fades out the step between the two.
    """

    is_weighted = True
    guessed: Planes
    """For each plane of the plate, where no sample shows the background."""

    def __init__(
        self,
        window: Window,
        rank: int | None,
        seed: int,
        previous: RobustModel | None = None,
        known: Planes | None = None,
    ) -> None:
        """`known` is a picture of the empty scene at full size."""
        super().__init__(window)
        self._rank, self._seed = rank, seed
        self._detail: Planes = ()
        pyramid, canvas = window.pyramid, window.canvas
        self._size = canvas.size if canvas else pyramid.working.size
        self._format = (
            pyramid.full.resized(*canvas.scaled(pyramid.full.size)) if canvas else pyramid.full
        )
        is_same_view = window.continues and previous and not (canvas or previous.window.canvas)
        self._previous = previous if is_same_view else None
        self._known = self._placed(known) if known else None
        self._scene = pyramid.reduced(self._known, self._size) if self._known else None

    def _placed(self, known: Planes) -> Planes | None:
        """A known scene as float planes of the canvas, if it shows this window's."""
        window, pyramid, canvas = self.window, self.window.pyramid, self.window.canvas
        theirs = cuts.thumbnail(known, pyramid)
        ours = (cuts.thumbnail(sample.view.planes, pyramid) for sample in window.samples)
        view = None
        if canvas and not canvas.is_shake:
            self.warnings = ["--background is not used where the camera pans"]
            return None
        if not all(cuts.differ(theirs, each) for each in ours):
            view = window.located(View(pyramid.working.fitted(known)))
        if view is None:
            self.warnings = [
                "--background is not used where the clip shows another scene or colours"
            ]
            return None
        planes = [plane.astype(np.float32) for plane in known]
        if canvas is None or view.pose is None:
            return tuple(planes)
        sizes = [shape[::-1] for shape in self._format.plane_shapes]
        matrices = (
            canvas.between(view.pose, s, size_of(p)) for p, s in zip(planes, sizes, strict=True)
        )
        return tuple(map(sampled, planes, matrices, sizes))

    def fit(self, samples: Observations, weights: np.ndarray, is_rough: bool) -> np.ndarray:
        self._subspace = refit(
            samples.frames, weights, is_rough, self._rank, self._seed, self._scene
        )
        self._projection = self._subspace.project(samples.frames, weights)
        return self._subspace.predict(self._projection.relit)

    def find_plate(
        self,
        samples: Observations,
        backgrounds: np.ndarray,
        weights: np.ndarray,
        at_full_size: bool,
    ) -> None:
        visible = np.ones_like(weights, bool) if samples.visible is None else samples.visible
        clear = inliers(samples.frames, backgrounds, weights, self._subspace)
        self._add_fades(samples, clear)
        lumas = self._basis[:, LUMA].reshape(self.rank, -1)
        self._gains = lumas @ lumas[0] / (lumas[0] @ lumas[0] or 1)
        self.seen, self.reached = clear.max(axis=0), visible.max(axis=0)
        if at_full_size:
            gains = self._projection.coefficients @ self._gains[: self._subspace.rank]
            self._find_detail(backgrounds, best_views(clear, visible & (weights == 0)), gains)
        self._previous = None

    def _add_fades(self, samples: Observations, clear: np.ndarray) -> None:
        """Meet the previous window's L. Two stretches cannot, and both meet the frames instead."""
        window, numbers = self.window, [sample.number for sample in self.window.samples]

        def ours(index: int) -> np.ndarray:
            return self._subspace.predict(self._projection.coefficients[index, None])[0]

        self._ending, steps = ours(-1), {}
        if self._previous and (last := window.numbers.start - 1) in numbers:
            steps[last] = self._previous._ending - ours(numbers.index(last))
        for joint in () if window.canvas else window.joints:
            index = numbers.index(joint)
            steps[joint] = _smoothed(samples.frames[index] - ours(index), clear[index])
        self._basis = np.stack([*self._subspace.basis, *steps.values()])
        self._fades, self.rank = np.array(list(steps), np.float32), len(self._basis)

    def _find_detail(self, backgrounds: np.ndarray, masks: np.ndarray, gains: np.ndarray) -> None:
        """The detail is the samples' mean residual at full size."""
        window, pyramid = self.window, self.window.pyramid
        if pyramid.is_reduced:
            is_at_hand = [bool(s.read_full) or s.number in window.numbers for s in window.samples]
            masks &= np.array(is_at_hand)[:, None, None]
            masks = fewest_views(masks) if window.canvas else masks
        means = mean_view(self._full_views(masks, gains), self._format, pyramid, window.canvas)
        self.guessed = tuple(map(np.isnan, means))
        shares = masks.astype(np.float32)
        light = np.tensordot(gains, shares, 1)
        expected = ratio(np.einsum("nhw,nchw->chw", shares, backgrounds), light)
        expected = np.where(light > 0, expected, self._subspace.scene)
        fallback: Iterable[np.ndarray | float] = repeat(0)
        if known := self._known or (self._previous and self._previous.plate()):
            fallback = pyramid.detail(known, self._size, self._format)
        residuals = map(np.subtract, means, pyramid.from_bands(expected, self._size, self._format))
        self._detail = tuple(map(np.where, self.guessed, fallback, residuals))

    def _full_views(
        self, masks: np.ndarray, gains: np.ndarray
    ) -> Iterator[tuple[View, np.ndarray, float]]:
        """Each sample that can be had at full size, with its mask and gain."""
        window = self.window
        own = window.full("plate", window.own_samples)
        for sample, mask, gain in zip(window.samples, masks, gains.tolist(), strict=True):
            if not window.pyramid.is_reduced:
                yield sample.view, mask, gain
            elif sample.read_full:
                yield sample.view._replace(planes=sample.read_full()), mask, gain
            elif sample.number in window.numbers:
                yield sample.view._replace(planes=next(own)), mask, gain

    def estimate(
        self, numbers: range, seen: Observations | None, full: Sequence[Planes], is_shown: bool
    ) -> list[Estimate]:
        assert seen is not None
        coefficients, relit = self._subspace.project(seen.frames, seen.visible)
        if seen.visible is not None:  # a frame that is wholly missing has its neighbours' light
            known = np.flatnonzero(seen.visible.any(axis=(1, 2)))
            for column in coefficients.T if len(known) else ():
                column[:] = np.interp(np.arange(len(column)), known, column[known])
        distances = np.abs(np.array(numbers, np.float32)[:, None] - self._fades)
        fades = 1 - distances / min(_FADE_FRAMES, len(self.window.numbers))
        coefficients = np.hstack([coefficients, np.maximum(fades, 0)])
        columns = np.tensordot(coefficients, self._basis, 1) if is_shown else repeat(None)
        return list(map(Estimate, numbers, coefficients, self._subspace.predict(relit), columns))

    def planes(self, estimate: Estimate) -> Planes:
        planes = self._enlarged(estimate.column, estimate.coefficients)
        sizes = (shape[::-1] for shape in self.window.pyramid.full.plane_shapes)
        planes = tuple(map(partial(self.window.as_framed, estimate.number), planes, sizes))
        if canvas := self.window.canvas:
            for plane, black in zip(planes, self.window.pyramid.origin, strict=False):
                canvas.overlay.draw_bars(plane, black)
        return planes

    def part(self, estimate: Estimate, box: Box) -> Planes:
        window, coefficients = self.window, estimate.coefficients
        format, values = window.pyramid.full, estimate.column
        assert values is not None
        smooth = window.pyramid.from_bands(values, self._size, format.resized(*self._size))
        parts = []
        for plane, detail, shape, part in zip(
            smooth, self._detail, format.plane_shapes, plane_boxes(box, format), strict=True
        ):
            plane, detail = (
                window.as_framed(estimate.number, each, shape[::-1], part)
                for each in (plane, detail)
            )
            parts.append(plane + detail * (coefficients @ self._gains))
        return tuple(parts)

    def _term(self, number: int) -> Planes:
        return self._enlarged(self._basis[number], np.eye(self.rank, dtype=np.float32)[number])

    def _enlarged(self, values: np.ndarray | None, coefficients: np.ndarray) -> Planes:
        assert values is not None
        planes = self.window.pyramid.from_bands(values, self._size, self._format)
        gain = float(coefficients @ self._gains)
        return tuple(map(cv2.scaleAdd, self._detail, repeat(gain), planes))

    def plate(self) -> Planes:
        return self._term(0)

    def stored(self, coefficients: np.ndarray) -> Stored:
        # As RGB, black is 0, so that L is a plain product.
        format = self._format
        shape = (format.height, format.width) + (() if format.planes == "gray" else (3,))
        basis = np.empty((self.rank, np.prod(shape)), np.float32)
        for number, row in enumerate(basis):
            row[:] = format.to_pixels(self._term(number)).ravel()
        return Stored(as_svd(basis, coefficients), "gray" if len(shape) == 2 else "rgb", shape)


def _smoothed(residual: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The bands of a residual without its noise, and with a guess where it is not known."""
    share, smooth = cv2.blur(known.astype(np.float32), (5, 5)), np.zeros_like(residual)
    smooth[COARSE] = [
        interpolated(ratio(cv2.blur(band * known, (5, 5)), share), share)
        for band in residual[COARSE]
    ]
    return smooth
