"""The background of a clip with holes: the model of `separate`, with the holes as its weights."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np

from mfcli.background.filters import dilated, ratio
from mfcli.background.reading import SAMPLE_COUNT, read_windows
from mfcli.background.robust import RobustModel
from mfcli.background.window import Window
from mfcli.completion.holes import MaskedClip, plane_holes
from mfcli.media.frames import Frame, Frames
from mfcli.progress import Progress

WINDOW_FRAMES = 600  # fewer than for `separate`, since frames with NaN wait on disk as floats
_RIM = 2  # pixels of the bands; a mask often misses a rim or a shadow, so those are doubted
_BESIDE_HOLE = 1 / 32  # their weight


class _WithNan:
    """A clip as floats, with NaN in its holes."""

    def __init__(self, masked: MaskedClip) -> None:
        clip, self._masked = masked.clip, masked
        self.format, self.estimated_frames = clip.format, clip.estimated_frames

    def frames(self, size: tuple[int, int] | None = None) -> Frames:
        values = self._masked.clip.values
        shapes = self.format.resized(*size or self.format.size).plane_shapes
        with closing(self._masked.pairs()) as pairs:
            for (planes, time), mask in pairs:
                holes = plane_holes(planes, mask, self.format)
                planes = tuple(map(values.mend, planes)) if values.has_outliers else planes
                yield Frame(tuple(map(_known_means, planes, holes, shapes)), time)


def _known_means(plane: np.ndarray, holes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """A plane at the size of `shape`, with NaN where little of it is known."""
    values = plane.astype(np.float32)
    if plane.shape == shape:
        values[holes] = np.nan
        return values
    values[holes] = 0
    total, share = (
        cv2.resize(each, shape[::-1], interpolation=cv2.INTER_AREA)
        for each in (values, (~holes).astype(np.float32))
    )
    return np.where(share > 1 / 4, ratio(total, share), np.float32(np.nan))


def fitted_models(
    masked: MaskedClip, rank: int | None, seed: int, progress: Progress
) -> Generator[RobustModel]:
    """A model for each window of the clip."""
    model = None
    with closing(read_windows(_WithNan(masked), progress, WINDOW_FRAMES)) as windows:
        for window in windows:
            window, previous = _with_rare_views(window), model
            _fit(model := RobustModel(window, rank, seed, previous))
            if _has_fine_holes(window):  # which the fit took from beside them, and so blurred
                pyramid = replace(window.pyramid, scene=model.plate())
                _fit(model := RobustModel(replace(window, pyramid=pyramid), rank, seed, previous))
            yield model


def _has_fine_holes(window: Window) -> bool:
    if window.canvas or window.pyramid.is_reduced:
        return False
    frames = (sample.view.planes for sample in window.samples)
    return any(np.isnan(p[0]).sum() > 2 * np.isnan(window.pyramid.yuv(p)[0]).sum() for p in frames)


def _fit(model: RobustModel) -> None:
    samples = model.window.observe_samples()
    weights = np.ones_like(samples.previous)
    if samples.visible is not None:
        for weight, visible in zip(weights, samples.visible, strict=True):
            weight[dilated((~visible).view(np.uint8), _RIM) > 0] = _BESIDE_HOLE
            weight *= visible
        weights = ratio(weights, weights.max(axis=0))
    model.find_plate(samples, model.fit(samples, weights, is_rough=False), weights, True)


def _with_rare_views(window: Window) -> Window:
    """The window, with more samples for places that only a few frames show."""
    visible = window.observe_samples().visible
    if visible is None or not (hidden := ~visible.any(axis=0)).any():
        return window
    numbers: list[int] = []
    for number in sorted(set(window.numbers) - set(window.own_samples)):
        visible = window.observe(range(number, number + 1)).visible
        shown = hidden if visible is None else hidden & visible[0]
        if shown.any():
            numbers.append(number)
            hidden = hidden & ~shown
            if len(numbers) == SAMPLE_COUNT // 2 or not hidden.any():
                break
    return window.with_samples(numbers)
