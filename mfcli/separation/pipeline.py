"""A clip goes through a method, window by window, and into the sinks."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import islice
from operator import or_
from typing import Any, NamedTuple

import cv2
import numpy as np

from mfcli.background.model import Model
from mfcli.background.pyramid import Pyramid
from mfcli.background.samples import Comparison
from mfcli.background.window import Window
from mfcli.media.frames import Frame, Planes
from mfcli.media.source import Clip
from mfcli.progress import Progress
from mfcli.separation.methods import Fitted, fit_windows
from mfcli.separation.segmentation.masks import Segmentation, drop_slipping, find_logits, segment
from mfcli.separation.separated import Separated
from mfcli.separation.settings import Settings
from mfcli.separation.sinks.base import Needs, Sink
from mfcli.separation.tracking.detections import Detections
from mfcli.separation.tracking.events import Event, EventFinder, Span
from mfcli.threads import ordered_map

_BATCH_FRAMES = 12
_BATCH_PIXELS = 9_000_000
_PER_FRAME = Needs.MASKS | Needs.FRAMES | Needs.COEFFICIENTS


@dataclass
class Summary:
    """What was found. `events` and `foreground_fraction` are None if no sink needed masks."""

    rank: int = 0
    frames: int = 0
    cuts: list[float] = field(default_factory=list)
    events: list[Event] | None = None
    foreground_fraction: float | None = None
    steadied: bool = False
    unreliable: list[Span] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)
    """What the model reports of its fit."""
    warnings: set[str] = field(default_factory=set)

    def add(self, model: Model, frame_length: float) -> None:
        window = model.window
        times = [round(time, 6) for time in (*window.times, window.times[-1] + frame_length)]
        if self.frames and not window.continues:
            self.cuts.append(times[0])
        for numbers in window.unreliable():
            start, end = (times[n - window.numbers.start] for n in (numbers.start, numbers.stop))
            if self.unreliable and start < self.unreliable[-1].end + frame_length / 2:
                start = self.unreliable.pop().start
            self.unreliable.append(Span(start, end))
        self.rank = max(self.rank, model.rank)
        self.frames += len(window.numbers)
        self.figures |= model.report()
        self.steadied |= window.canvas is not None
        self.warnings.update(model.warnings)


class _Batch(NamedTuple):
    numbers: range
    times: list[float]
    full: list[Planes]


class _Done(NamedTuple):
    detections: Detections
    coverage: float
    prepared: list[Any]


class Pipeline:
    def __init__(
        self, clip: Clip, settings: Settings, sinks: Sequence[Sink], progress: Progress
    ) -> None:
        self._clip, self._settings, self._sinks, self._progress = clip, settings, sinks, progress
        self._needs = reduce(or_, (sink.needs for sink in sinks), Needs(0))
        self._scope = settings.scope(Pyramid.of(clip.format))
        self._events: list[Event] = []

    def run(self, finder: EventFinder) -> Summary:
        cv2.setNumThreads(1)  # threads take whole frames, and its own would be in their way
        summary, coverage = Summary(), 0.0
        with closing(fit_windows(self._clip, self._settings, self._needs, self._progress)) as fits:
            for fitted in fits:
                if self._needs & _PER_FRAME:
                    coverage += self._deliver(fitted, finder)
                for sink in self._sinks:
                    sink.end_window(fitted.model)
                summary.add(fitted.model, float(1 / self._clip.rate))
        if Needs.MASKS in self._needs:
            finder.end_event()
            self._collect_events(finder)
            summary.events, summary.foreground_fraction = self._events, coverage / summary.frames
        for sink in self._sinks:
            sink.finish(self._events)
        return summary

    def _deliver(self, fitted: Fitted, finder: EventFinder) -> float:
        """Hand a window's frames to the sinks, and return the sum of their coverage."""
        coverage, count = 0.0, fitted.model.window.numbers.start
        if not fitted.model.window.continues:
            finder.cut()
        work = partial(self._separate, fitted)
        with closing(ordered_map(work, self._batches(fitted.model))) as batches:
            for batch in batches:
                for done in batch:
                    for sink, prepared in zip(self._sinks, done.prepared, strict=True):
                        sink.take(prepared, done.detections.time)
                    if Needs.MASKS in self._needs:
                        self._follow(done.detections, finder)
                    coverage += done.coverage
                count += len(batch)
                self._progress("separating", count, self._clip.estimated_frames)
        return coverage

    def _follow(self, detections: Detections, finder: EventFinder) -> None:
        finder.add(detections)
        for sink in self._sinks:
            sink.follow(finder)
        self._collect_events(finder)

    def _collect_events(self, finder: EventFinder) -> None:
        for happening in finder.ended():
            self._events.append(happening.event())
            for sink in self._sinks:
                sink.end_event(happening)

    def _batches(self, model: Model) -> Iterator[_Batch]:
        window, format = model.window, self._clip.format
        size = min(_BATCH_FRAMES, max(1, _BATCH_PIXELS // (format.width * format.height)))
        needs_full = Needs.FRAMES in self._needs or not model.is_weighted
        frames = window.full("outputs") if needs_full else iter(())
        for start in range(0, len(window.numbers), size):
            some = slice(start, start + size)
            yield _Batch(window.numbers[some], window.times[some], list(islice(frames, size)))

    def _separate(self, fitted: Fitted, batch: _Batch) -> list[_Done]:
        (model, statistics), settings = fitted, self._settings
        window, seen = model.window, None
        if model.is_weighted or statistics is not None:
            seen = window.observe(batch.numbers)
        done = []
        for index, estimate in enumerate(model.estimate(batch.numbers, seen, batch.full)):
            number, time, found = estimate.number, batch.times[index], None
            if seen and statistics is not None and estimate.bands is not None:
                found = self._segment(
                    window, number, seen.compared(index, estimate.bands), statistics
                )
            working, logits = (
                Frame(window.view(number).planes, time),
                found.objects if found else None,
            )
            detections = Detections(working, window.pyramid, logits, window.camera_step(number))
            planes = batch.full[index] if batch.full else ()
            frame = Separated(time, planes, estimate, found, detections, model, settings.region)
            done.append(_Done(detections, frame.coverage, [s.prepare(frame) for s in self._sinks]))
        return done

    def _segment(
        self, window: Window, number: int, comparison: Comparison, statistics: np.ndarray
    ) -> Segmentation | None:
        logits = find_logits(comparison, statistics, self._settings.sensitivity)
        if logits is not None and window.has_parallax:
            drop_slipping(window, number, comparison, logits)
        return segment(window, number, comparison, logits, self._scope)
