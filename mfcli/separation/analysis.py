"""The heavy work on one stretch: from its frames to what each sink is to get of them."""

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from mfcli.background.samples import Comparison
from mfcli.background.stretches import Stretch
from mfcli.background.survey import Survey
from mfcli.forks import can_fork, forked_map
from mfcli.media.frames import Frame, Planes
from mfcli.media.source import Clip
from mfcli.progress import Progress
from mfcli.separation.methods import Fitted, fit_windows
from mfcli.separation.segmentation.masks import Segmentation, drop_slipping, find_logits, segment
from mfcli.separation.separated import Separated
from mfcli.separation.settings import Settings
from mfcli.separation.sinks.base import FinishedWindow, Needs
from mfcli.separation.summary import WindowFacts
from mfcli.separation.tracking.detections import Detections
from mfcli.threads import ordered_map

_BATCH_FRAMES = 12
_BATCH_PIXELS = 9_000_000
_WORTH_FORKING = 100  # frames
_PER_FRAME = Needs.MASKS | Needs.FRAMES | Needs.COEFFICIENTS


class FrameResult(NamedTuple):
    detections: Detections
    begins_scene: bool
    coverage: float
    prepared: list[Any]
    """For each sink."""


class WindowResult(NamedTuple):
    facts: WindowFacts
    prepared: list[Any]


Results = Generator[list[FrameResult] | WindowResult]
"""A window's frames in batches, and then the window."""


class _Batch(NamedTuple):
    numbers: range
    times: list[float]
    full: list[Planes]


class _BatchResult(NamedTuple):
    frames: list[FrameResult]
    coefficients: list[np.ndarray]
    busiest: list[Separated]


@dataclass(frozen=True)
class Analysis:
    """What is to be done with each stretch. It can be sent to another process."""

    settings: Settings
    survey: Survey
    needs: Needs
    frame_preparers: Sequence[Callable[[Separated], Any]]
    window_preparers: Sequence[Callable[[FinishedWindow], Any]]

    def results(self, clip: Clip, stretch: Stretch, progress: Progress) -> Results:
        cv2.setNumThreads(1)  # threads take whole frames, and its own would be in their way
        fits = fit_windows(clip, stretch, self.survey, self.settings, self.needs, progress)
        with closing(fits):
            for fitted in fits:
                coefficients, busiest = [], list[Separated]()
                with closing(_WindowWork(self, fitted).results()) as batches:
                    for batch in batches:
                        coefficients += batch.coefficients
                        busiest = _busiest(busiest + batch.busiest)
                        yield batch.frames
                window = FinishedWindow(fitted.model, coefficients, next(iter(busiest), None))
                facts = WindowFacts.of(fitted.model, float(1 / clip.rate))
                yield WindowResult(facts, [prepare(window) for prepare in self.window_preparers])


class _WindowWork:
    def __init__(self, analysis: Analysis, fitted: Fitted) -> None:
        self._analysis, self._settings = analysis, analysis.settings
        self._model, self._statistics = fitted
        self._window = fitted.model.window
        self._scope = analysis.settings.scope(self._window.pyramid)
        self._needs_full = Needs.FRAMES in analysis.needs or not self._model.is_weighted

    def results(self) -> Generator[_BatchResult]:
        needs, pyramid = self._analysis.needs, self._window.pyramid
        count = len(self._window.numbers) if needs & _PER_FRAME else 0
        size = min(_BATCH_FRAMES, max(1, _BATCH_PIXELS // math.prod(pyramid.full.size)))
        parts = [slice(start, start + size) for start in range(0, count, size)]
        # Large frames suit threads, and come from one decoder. The busiest cannot be pickled.
        is_large = pyramid.is_reduced and (self._needs_full or Needs.BACKGROUND in needs)
        if can_fork() and count >= _WORTH_FORKING and not (is_large or Needs.BUSIEST in needs):
            return forked_map(lambda part: self._separate(self._batch(part)), parts)
        return ordered_map(self._separate, map(self._batch, parts))

    def _batch(self, part: slice) -> _Batch:
        numbers = self._window.numbers[part]
        full = list(self._window.full("outputs", numbers)) if self._needs_full else []
        return _Batch(numbers, self._window.times[part], full)

    def _separate(self, batch: _Batch) -> _BatchResult:
        model, window, seen = self._model, self._window, None
        if model.is_weighted or self._statistics is not None:
            seen = window.observe(batch.numbers)
        results, busiest, needs = [], list[Separated](), self._analysis.needs
        estimates = model.estimate(batch.numbers, seen, batch.full, Needs.BACKGROUND in needs)
        for index, estimate in enumerate(estimates):
            number, time, found = estimate.number, batch.times[index], None
            if seen and estimate.bands is not None:
                found = self._segment(number, seen.compared(index, estimate.bands))
            working = Frame(window.view(number).planes, time)
            logits = found.objects if found else None
            detections = Detections(working, window.pyramid, logits, window.camera_step(number))
            planes, region = batch.full[index] if batch.full else (), self._settings.region
            frame = Separated(time, planes, estimate, found, detections, model, region)
            prepared = [prepare(frame) for prepare in self._analysis.frame_preparers]
            begins_scene = number == window.numbers.start and not window.continues
            results.append(FrameResult(detections, begins_scene, frame.coverage, prepared))
            if Needs.BUSIEST in needs:
                busiest = _busiest([*busiest, frame])
        return _BatchResult(results, [each.coefficients for each in estimates], busiest)

    def _segment(self, number: int, comparison: Comparison) -> Segmentation | None:
        if self._statistics is None:
            return None
        logits = find_logits(comparison, self._statistics, self._settings.sensitivity)
        if logits is not None and self._window.has_parallax:
            drop_slipping(self._window, number, comparison, logits)
        return segment(self._window, number, comparison, logits, self._scope)


def _busiest(frames: list[Separated]) -> list[Separated]:
    """The first with the most foreground, if there is any frame."""
    return sorted(frames, key=lambda frame: -frame.coverage)[:1]
