"""Dividing a clip of any length into windows, each of which gets a background of its own."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np

from mfcli.background.camera.canvas import canvases
from mfcli.background.camera.homography import Box
from mfcli.background.camera.motion import camera_moves, parallax
from mfcli.background.camera.overlay import Overlay
from mfcli.background.camera.tracking import CameraTracker
from mfcli.background.pyramid import Pyramid
from mfcli.background.ring_buffer import RingBuffer
from mfcli.background.samples import Sample
from mfcli.background.scenes import Part, longest_part, read_parts
from mfcli.background.store import FrameStore, Readable
from mfcli.background.stretches import WHOLE, Stretch
from mfcli.background.survey import Survey
from mfcli.background.window import Window
from mfcli.media.frames import Frame
from mfcli.progress import Progress

WINDOW_FRAMES = 2400
SAMPLE_COUNT = 64
_LEAD_IN = SAMPLE_COUNT // 8  # samples from the second half of the window before


def read_windows(
    clip: Readable,
    progress: Progress,
    length: int,
    is_textbook: bool = False,
    stretch: Stretch = WHOLE,
    survey: Survey | None = None,
) -> Generator[Window]:
    """Decode the clip once, and yield windows of up to about `length` frames.

    They end at cuts, and where a moving camera needs a new canvas. For a textbook method they are
    plain runs of frames. If `clip` is an excerpt, give its `stretch`, and the whole one's `survey`.
    """
    with ExitStack() as cleanup:
        reader = _Reader(clip, length, stretch, survey or Survey(clip, cleanup), cleanup)
        frames = clip.frames(reader.pyramid.working.size if reader.pyramid.is_reduced else None)
        counted = _counted(cleanup.enter_context(closing(frames)), clip, length, progress)
        for part in read_parts(counted, reader.buffer, reader.pyramid, length, not is_textbook):
            if stretch != WHOLE:
                continues = part.continues if part.numbers.start else not stretch.is_first
                part = part._replace(continues=continues, is_whole_clip=False)
            for window in reader.plain(part) if is_textbook else reader.followed(part):
                if (window := _within(window, stretch)).numbers:
                    yield window
                window.samples.clear()  # whoever still holds the window need not hold its frames


def _within(window: Window, stretch: Stretch) -> Window:
    """Without the frames in the margins, but for its samples."""
    own = stretch.own(window.times)
    numbers = window.numbers[own]
    if numbers == window.numbers:
        return window
    joints = (*numbers[: own.start > 0], *numbers[::-1][: own.stop < len(window.numbers)])
    continues = window.continues or own.start > 0
    window = window.with_samples(set(joints) - set(window.own_samples))
    return replace(
        window, numbers=numbers, times=window.times[own], continues=continues, joints=joints
    )


def _counted(
    frames: Iterator[Frame], clip: Readable, length: int, progress: Progress
) -> Iterator[Frame]:
    """Report the reading of the first window, during which nothing else happens."""
    total = min(clip.estimated_frames or 0, longest_part(length)) or None
    for count, frame in enumerate(frames, 1):
        if count <= longest_part(length):
            progress("reading", count, total)
        yield frame


class _Reader:
    def __init__(
        self, clip: Readable, length: int, stretch: Stretch, survey: Survey, cleanup: ExitStack
    ) -> None:
        self._length, self._stretch, self._survey = length, stretch, survey
        self.pyramid = self._exposed = Pyramid.of(clip.format)
        self.buffer = cleanup.enter_context(
            RingBuffer(self.pyramid.working, longest_part(length) + 1)
        )
        self._store = FrameStore(clip, self.pyramid.is_reduced, self.buffer, cleanup)
        self._lead_in: list[Sample] = []
        self._tracked_picture: Box | None = None

    def plain(self, part: Part) -> Iterator[Window]:
        yield self._sampled(
            replace(self._window(part), ignores_camera=bool(self._overlay_if_moving(part))), []
        )

    def _overlay_if_moving(self, part: Part) -> Overlay | None:
        """None if the camera is fixed."""
        lumas = np.stack([self._luma(number) for number in _spread(part.numbers, 2 * _LEAD_IN)])
        overlay = Overlay.bars_in(lumas)
        if camera_moves(lambda index: self._luma(part.numbers[index])[overlay.picture], part.steps):
            return overlay.with_captions(lumas)
        return None

    def followed(self, part: Part) -> Iterator[Window]:
        lead_in, self._lead_in = self._lead_in if part.continues else [], []
        if not part.continues:
            self._tracked_picture = None
        if part.is_transition:
            yield self._sampled(replace(self._window(part), kind="transition"), [])
            return
        windows: Iterable[Window] = [self._window(part)]
        if overlay := self._overlay_if_moving(part):
            windows = self._on_canvases(part, overlay)
        for window in windows:
            is_in_place = window.numbers == part.numbers and window.kind == "scene"
            others = self._from_elsewhere(window, lead_in) if is_in_place else []
            window = self._sampled(window, others)
            if is_in_place:
                late = window.numbers[-self._length // 2 :]
                self._lead_in = _spread([s for s in window.samples if s.number in late], _LEAD_IN)
            yield window

    def _window(self, part: Part) -> Window:
        if not (part.continues and part.numbers.start):
            pairs = [(n, max(n - 1, part.numbers.start)) for n in _spread(part.numbers, _LEAD_IN)]
            frames = [(self.buffer[one], self.buffer[other]) for one, other in pairs]
            self._exposed = self.pyramid.exposed_for(frames)
        return Window(
            numbers=part.numbers,
            times=part.times,
            continues=part.continues,
            is_whole_clip=part.is_whole_clip,
            kind="scene",
            canvas=None,
            samples=[],
            pyramid=self._exposed,
            _store=self._store,
        )

    def _on_canvases(self, part: Part, overlay: Overlay) -> Iterator[Window]:
        whole, first = self._window(part), part.numbers.start
        to_frame, to_picture = overlay.to_frame, np.linalg.inv(overlay.to_frame)
        if overlay.picture != self._tracked_picture:
            self._tracker, self._tracked_picture = CameraTracker(), overlay.picture

        def picture(number: int) -> np.ndarray:
            return overlay.removed(self._luma(number))

        tracked = (self._tracker.follow(picture(number)) for number in part.numbers)
        poses = [None if pose is None else to_frame @ pose @ to_picture for pose in tracked]
        for numbers, canvas in canvases(poses, first, overlay):
            slip = "severe"
            if canvas:
                slip = parallax(
                    picture, {n: to_picture @ canvas.poses[n] for n in numbers}, numbers
                )
            yield replace(
                whole,
                numbers=numbers,
                times=part.times[numbers.start - first : numbers.stop - first],
                continues=part.continues or numbers.start > first,
                is_whole_clip=part.is_whole_clip and numbers == part.numbers,
                kind="lost" if slip == "severe" else "scene",
                canvas=canvas,
                has_parallax=slip == "slight" and not (canvas and canvas.is_shake),
            )

    def _from_elsewhere(self, window: Window, lead_in: list[Sample]) -> list[Sample]:
        """Samples from before the window and, if the scene outlasts it, from all over the clip."""
        if window.canvas and not window.canvas.is_shake:
            return []
        is_full = len(window.numbers) == self._length and not window.is_whole_clip
        if window.continues or is_full or window.times[-1] >= self._stretch.end:
            frames = [self.buffer[number] for number in _spread(window.numbers, _LEAD_IN)]
            lead_in = [*self._survey.like(frames, window.times), *lead_in]
        found = ((s, window.located(s.view), window.located(s.previous)) for s in lead_in)
        return [s._replace(view=view, previous=other) for s, view, other in found if view and other]

    def _sampled(self, window: Window, others: list[Sample]) -> Window:
        own, beside = window.numbers, []
        if window.canvas:
            beside = _spread(sorted(set(window.canvas.poses) - set(own)), SAMPLE_COUNT // 3)
        numbers = [*beside, *_spread(own, SAMPLE_COUNT - len(others) - len(beside))]
        return replace(window, samples=others).with_samples(numbers)

    def _luma(self, number: int) -> np.ndarray:
        return self.pyramid.luma(self.buffer[number])


def _spread[Item](items: Sequence[Item], count: int) -> list[Item]:
    """Up to `count` of the items, evenly from the first to the last."""
    indices = np.linspace(0, len(items) - 1, min(len(items), count)).round().astype(int)
    return [items[index] for index in indices]
