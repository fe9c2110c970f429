"""What has to be done in order: following the objects, and handing results to the sinks."""

from collections.abc import Sequence
from contextlib import closing
from functools import reduce
from operator import or_

from mfcli.background.survey import Survey
from mfcli.media.source import Clip
from mfcli.progress import Progress
from mfcli.separation.analysis import Analysis, FrameResult, Results, WindowResult
from mfcli.separation.settings import Settings
from mfcli.separation.sinks.base import Needs, Sink
from mfcli.separation.summary import Summary
from mfcli.separation.tracking.events import Event, EventFinder


class Pipeline:
    def __init__(
        self, clip: Clip, sinks: Sequence[Sink], finder: EventFinder, progress: Progress
    ) -> None:
        self._clip, self._sinks, self._finder, self._progress = clip, sinks, finder, progress
        self._needs = reduce(or_, (sink.needs for sink in sinks), Needs(0))
        self._events: list[Event] = []
        self._count, self._coverage = 0, 0.0

    def analysis(self, settings: Settings, survey: Survey) -> Analysis:
        """What gives the results that the sinks need."""
        frames, windows = zip(*((s.prepare, s.prepare_window) for s in self._sinks), strict=True)
        return Analysis(settings, survey, self._needs, frames, windows)

    def run(self, results: Results) -> Summary:
        """Take in the results of all stretches."""
        summary = Summary()
        with closing(results):
            for result in results:
                if isinstance(result, WindowResult):
                    for sink, prepared in zip(self._sinks, result.prepared, strict=True):
                        sink.end_window(prepared)
                    summary.add(result.facts, float(1 / self._clip.rate))
                else:
                    for frame in result:
                        self._take(frame)
                    self._progress("separating", self._count, self._clip.estimated_frames)
        if not summary.frames:
            raise self._clip.options.nothing_selected()
        if Needs.MASKS in self._needs:
            self._finder.end_event()
            self._collect_events()
            summary.events = self._events
            summary.foreground_fraction = self._coverage / summary.frames
        self._clip.note_frames_read(summary.frames)
        for sink in self._sinks:
            sink.finish(self._events)
        return summary

    def _take(self, frame: FrameResult) -> None:
        for sink, prepared in zip(self._sinks, frame.prepared, strict=True):
            sink.take(prepared, frame.detections.time)
        if Needs.MASKS in self._needs:
            if frame.begins_scene:
                self._finder.cut()
            self._finder.add(frame.detections)
            for sink in self._sinks:
                sink.follow(self._finder, self._count)
            self._collect_events()
        self._count += 1
        self._coverage += frame.coverage

    def _collect_events(self) -> None:
        for happening in self._finder.ended():
            self._events.append(happening.event())
            for sink in self._sinks:
                sink.end_event(happening)
