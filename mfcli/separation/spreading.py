"""Running a clip's stretches: in turn, or in other processes, which may be on other machines.

Either way each stretch encodes its own piece of each video, so that the joined files are the same.
A worker leaves its other results in a file. All lie in a folder of the outputs, under hidden
names that begin with one of ours.
"""

import os
import pickle
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from mfcli.background.stretches import WHOLE, Stretch
from mfcli.media.identify import Media
from mfcli.media.outliers import ValueRange
from mfcli.media.source import Clip, Findings
from mfcli.media.video.joining import Piece
from mfcli.progress import Progress, silent
from mfcli.separation.analysis import Analysis, FrameResult, Results, WindowResult
from mfcli.separation.methods import stretches_of
from mfcli.separation.sinks.base import Sink
from mfcli.separation.sinks.videos import VideoSink
from mfcli.staging.temporaries import remove, scratch_stem
from mfcli.threads import Spread, limited_threads

_latest_clip: dict[Path, Clip] = {}


class _Order(NamedTuple):
    """What is to be done with each stretch."""

    analysis: Analysis
    videos: Mapping[int, type[VideoSink]]
    """By their places among the sinks."""
    stem: Path


class _Delivery(NamedTuple):
    results_file: Path
    pieces: dict[int, Piece]
    findings: Findings


class Stretches:
    """Yields the results of all. The pieces of video last until `files` closes."""

    def __init__(
        self, clip: Clip, analysis: Analysis, sinks: Sequence[Sink], files: ExitStack
    ) -> None:
        self._clip, self._analysis, self._files = clip, analysis, files
        self._stretches = stretches_of(clip, analysis.settings)
        self._videos = {place: s for place, s in enumerate(sinks) if isinstance(s, VideoSink)}

    def here(self, progress: Progress) -> Results:
        for stretch in self._stretches:
            reading = progress if stretch.is_first else silent
            if stretch == WHOLE or not self._videos:
                yield from self._analysis.results(self._clip, stretch, reading)
            else:
                pieces: dict[int, Piece] = {}
                yield from _encoding(self._order, self._clip, stretch, reading, pieces)
                self._add(pieces)

    def elsewhere(self, media: Media, spread: Spread) -> Results:
        self._analysis.survey.take()
        work = partial(_deliver, self._order, media, self._clip.values)
        with closing(spread(partial(work, each) for each in self._stretches)) as deliveries:
            for results_file, pieces, findings in deliveries:
                self._clip.add_findings(findings)
                self._add(pieces)
                with results_file.open("rb") as file:
                    while file.peek(1):
                        yield pickle.load(file)
                remove(results_file)

    @cached_property
    def _order(self) -> _Order:
        stem = self._files.enter_context(scratch_stem(self._analysis.survey.folder))
        return _Order(self._analysis, {k: type(v) for k, v in self._videos.items()}, stem)

    def _add(self, pieces: Mapping[int, Piece]) -> None:
        for place, piece in pieces.items():
            self._videos[place].add_piece(piece)


def _encoding(
    order: _Order, clip: Clip, stretch: Stretch, progress: Progress, pieces: dict[int, Piece]
) -> Results:
    """A stretch's results, less what goes into videos. Those are added to `pieces`."""
    paths = {place: _new_name(order, kind.suffix) for place, kind in order.videos.items()}
    with ExitStack() as rollback:
        for path in paths.values():
            rollback.callback(remove, path)
        with (
            ExitStack() as files,
            closing(order.analysis.results(clip, stretch, progress)) as results,
        ):
            videos = {k: kind.piece(paths[k], clip, files) for k, kind in order.videos.items()}
            for result in results:
                for frame in () if isinstance(result, WindowResult) else result:
                    for place, video in videos.items():
                        video.take(frame.prepared[place], frame.detections.time)
                        frame.prepared[place] = None
                yield result
        rollback.pop_all()
    pieces |= {k: Piece(paths[k], v.start) for k, v in videos.items() if v.start is not None}


def _new_name(order: _Order, suffix: str) -> Path:
    """Each try has files of its own, since one that was given up may still run."""
    return Path(f"{order.stem}.{os.urandom(8).hex()}{suffix}")


def _deliver(
    order: _Order, media: Media, values: ValueRange, stretch: Stretch, progress: Progress
) -> _Delivery:
    """On a worker."""
    # It opens the clip once in a run, since that may list a large folder, or scan a whole file.
    if (clip := _latest_clip.get(order.stem)) is None:
        _latest_clip.clear()
        clip = _latest_clip[order.stem] = media.clip(mend_outliers=True)
        clip.values = values
    results_file, pieces = _new_name(order, ".results"), dict[int, Piece]()
    results = _encoding(order, clip, stretch, progress, pieces)
    with ExitStack() as rollback, limited_threads(), closing(results):
        rollback.callback(remove, results_file)
        with results_file.open("xb") as file:
            for result in results:
                if not isinstance(result, WindowResult):
                    _drop_idle_pictures(result)
                pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
                progress("separating", 0, None)  # which lets the work be cancelled
        rollback.pop_all()
    return _Delivery(results_file, pieces, clip.findings)


def _drop_idle_pictures(batch: Sequence[FrameResult]) -> None:
    """The tracker looks at a picture only if that frame, or one beside it, has a blob."""
    for before, frame, after in zip(batch, batch[1:], batch[2:], strict=False):
        if not any(len(each.detections.areas) for each in (before, frame, after)):
            frame.detections.planes = ()
