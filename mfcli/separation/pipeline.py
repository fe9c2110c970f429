"""A clip goes through a method, window by window, and into the sinks."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import islice
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from mfcli.linalg.pcp import Pursuit
from mfcli.media.clips import Clip
from mfcli.media.frames import Planes
from mfcli.media.picture import resize
from mfcli.progress import Progress
from mfcli.separation import textbook
from mfcli.separation.background import Background, Estimate
from mfcli.separation.camera import is_panning
from mfcli.separation.events import Event, EventFinder
from mfcli.separation.masks.detection import detect, place_edges
from mfcli.separation.rpca.background import RobustBackground
from mfcli.separation.scales import Scales
from mfcli.separation.separated import Separated
from mfcli.separation.settings import Settings
from mfcli.separation.sinks.base import Needs, Sink
from mfcli.separation.windows import WINDOW_FRAMES, Window, read_windows
from mfcli.threads import ordered_map

_BATCH_FRAMES = 16
_BATCH_PIXELS = 9_000_000
_PER_FRAME = Needs.MASKS | Needs.FRAMES | Needs.COEFFICIENTS
_PAN = (
    "the camera pans or moves{when}, so the background does not stay in place and the results "
    "are unreliable; use --start and --end to keep to a stretch where it is fixed"
)


@dataclass
class Summary:
    """What was found. `events` and `foreground_fraction` are None if no sink needed masks."""

    rank: int = 0
    frames: int = 0
    cuts: list[float] = field(default_factory=list)
    events: list[Event] | None = None
    foreground_fraction: float | None = None
    pursuit: Pursuit | None = None
    warnings: list[str] = field(default_factory=list)


class _Batch(NamedTuple):
    numbers: range
    times: list[float]
    fine: list[Planes]
    full: list[Planes]


class Pipeline:
    def __init__(
        self, clip: Clip, settings: Settings, sinks: Sequence[Sink], progress: Progress
    ) -> None:
        self._clip, self._settings, self._sinks, self._progress = clip, settings, sinks, progress
        self._needs = reduce(or_, (sink.needs for sink in sinks), Needs(0))
        self._scales = Scales(clip.format)
        self._fine_region = None
        if settings.region is not None:
            self._fine_region = resize(settings.region.astype("f4"), self._scales.fine.size) >= 0.5

    def run(self, events: EventFinder) -> Summary:
        summary, background, coverage = Summary(), None, 0.0
        with closing(self._windows()) as windows:
            for window in windows:
                background = self._fit(window, background)
                for time, covered, prepared in self._frames(window, background):
                    for sink, each in zip(self._sinks, prepared, strict=True):
                        sink.take(each, time)
                    events.add(time, covered > 0)
                    coverage += covered
                for sink in self._sinks:
                    sink.end_window(window, background)
                self._note(summary, window, background)
        if Needs.MASKS in self._needs:
            summary.events, summary.foreground_fraction = events.finish(), coverage / summary.frames
        for sink in self._sinks:
            sink.finish(summary.events or [])
        return summary

    def _windows(self) -> Any:
        clip, method = self._clip, self._settings.method
        if method != "pcp":
            yield from read_windows(
                clip, self._scales, self._progress, WINDOW_FRAMES, method == "rpca"
            )
            return
        most = textbook.most_pcp_frames(clip.format)
        frames = clip.estimated_frames or 0
        if frames <= most:
            length = -(-2 * most // 3)
            with closing(
                read_windows(clip, self._scales, self._progress, length, False)
            ) as windows:
                if (window := next(windows)).is_whole_clip:
                    yield window
                    return
            frames = sum(1 for _ in clip.frames((2, 2)))
        start = clip.options.start or 0
        raise textbook.too_long_for_pcp(clip.format, frames, most, float(clip.rate), start)

    def _fit(self, window: Window, previous: Any) -> Background:
        scales, settings = self._scales, self._settings
        if settings.method == "rpca":
            return RobustBackground(
                window, scales, settings, previous, Needs.BACKGROUND in self._needs
            )
        background = {
            "svd": textbook.SvdBackground,
            "nmf": textbook.NmfBackground,
            "pcp": partial(textbook.PcpBackground, progress=self._progress),
        }[settings.method](window, scales, settings)
        background.study_samples()
        return background

    def _note(self, summary: Summary, window: Window, background: Background) -> None:
        summary.rank = max(summary.rank, background.rank)
        if summary.frames and not window.continues:
            summary.cuts.append(round(window.times[0], 6))
        summary.frames += len(window.numbers)
        if isinstance(background, textbook.PcpBackground):
            summary.pursuit = background.pursuit
        if not summary.warnings and is_panning(window, self._scales):
            when = f" between {window.times[0]:.0f} and {window.times[-1]:.0f} s"
            summary.warnings.append(_PAN.format(when="" if window.is_whole_clip else when))

    def _frames(
        self, window: Window, background: Background
    ) -> Iterator[tuple[float, float, list]]:
        """For each frame: its time, the share that is foreground, and what each sink prepared."""
        if not self._needs & _PER_FRAME:
            return
        work = partial(self._separate, background)
        done = window.numbers.start
        with closing(ordered_map(work, self._batches(window, background))) as results:
            for result in results:
                yield from result
                done += len(result)
                self._progress("separating", done, self._clip.estimated_frames)

    def _batches(self, window: Window, background: Background) -> Iterator[_Batch]:
        full = self._scales.full
        size = min(_BATCH_FRAMES, max(1, _BATCH_PIXELS // (full.width * full.height)))
        needs_full = Needs.FRAMES in self._needs or background.needs_full_frames
        originals = window.full("outputs") if needs_full and self._scales.is_reduced else iter(())
        for start in range(0, len(window.numbers), size):
            numbers = window.numbers[start : start + size]
            fine = [window.fine(number) for number in numbers]
            frames = list(islice(originals, size)) if self._scales.is_reduced else fine
            yield _Batch(numbers, window.times[start : start + size], fine, frames)

    def _separate(self, background: Background, batch: _Batch) -> list[tuple[float, float, list]]:
        looks = np.stack([self._scales.look(planes) for planes in batch.fine])
        results = []
        for i, estimate in enumerate(background.estimate(batch.numbers, looks, batch.full)):
            mask = None
            if Needs.MASKS in self._needs:
                mask = self._mask(looks[i], batch.fine[i], estimate, background)
            frame = Separated(
                batch.numbers[i],
                batch.times[i],
                batch.full[i] if batch.full else (),
                estimate,
                mask,
                background,
                self._scales,
                self._settings.region,
            )
            results.append((frame.time, frame.coverage, [s.prepare(frame) for s in self._sinks]))
        return results

    def _mask(
        self, look: np.ndarray, fine: Planes, estimate: Estimate, background: Background
    ) -> np.ndarray | None:
        found = detect(look, estimate.expected, estimate.noise)
        if found is None:
            return None
        luma = self._scales.luma(fine)
        luma -= background.fine_detail(estimate)
        mask = place_edges(found, luma, self._scales.luma_of_black)
        return mask if self._fine_region is None else mask * self._fine_region
