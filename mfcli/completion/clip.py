"""Filling a clip from its low-rank background, a window of frames at a time."""

from collections.abc import Generator
from contextlib import closing
from functools import partial
from itertools import islice, zip_longest
from typing import NamedTuple

import cv2
import numpy as np

from mfcli.completion.background import (
    BESIDE_HOLE,
    CLEAR,
    HOLE,
    Background,
    PlaneWindow,
    fit_background,
)
from mfcli.completion.holes import MaskedClip, grown
from mfcli.completion.image import fill_image
from mfcli.media.frames import Frame
from mfcli.media.picture import cast
from mfcli.progress import Progress
from mfcli.threads import parallel_map

_WINDOW_BYTES = 300_000_000
_SHORTEST_WINDOW, _LONGEST_WINDOW = 4, 150
_RIM = 0.012  # of a plane's width: how far from a hole its pixels are doubted
_WELL_SEEN = 0.25  # in clear frames
_CONTEXT = 32  # pixels around a hole that the image filler looks at


class _Window(NamedTuple):
    planes: list[PlaneWindow]
    times: list[float]


class ClipFiller:
    """Read `frames()`; the counts are complete once that ends."""

    def __init__(self, masked: MaskedClip, rank: int | None, seed: int, progress: Progress) -> None:
        self._masked, self._rank, self._seed, self._progress = masked, rank, seed, progress
        self._format = format = masked.clip.format
        frame_bytes = format.values_per_frame * (format.dtype.itemsize + 1)
        self._length = int(np.clip(_WINDOW_BYTES // frame_bytes, _SHORTEST_WINDOW, _LONGEST_WINDOW))
        self.rank = 0
        self.frame_count = 0
        self.missing = 0
        """Pixels in holes, over all frames."""
        self.unseen = 0
        """Those of them that the image filler had to guess."""
        self.misfit_frames = 0

    def frames(self) -> Generator[Frame, None, None]:
        """The filled frames. Each is valid until the next is asked for."""
        backgrounds: list[Background] = []
        with closing(self._windows()) as windows:
            for window in windows:
                if self._masked.holes_can_move:
                    backgrounds = self._fit(window, backgrounds)
                    if not self.frame_count and len(window.times) == self._length:
                        backgrounds = self._with_foresight(window, backgrounds)
                    self.rank = max(self.rank, *(len(each.coefficients) for each in backgrounds))
                    self.misfit_frames += int(np.count_nonzero(~backgrounds[0].fits))
                fill = partial(self._fill_frame, window, backgrounds)
                for frame, missing, unseen in parallel_map(fill, range(len(window.times))):
                    self.frame_count += 1
                    self.missing += missing
                    self.unseen += unseen
                    self._progress("filling", self.frame_count, self._masked.clip.estimated_frames)
                    yield frame

    def _windows(self) -> Generator[_Window, None, None]:
        """Windows that share one buffer."""
        format = self._format
        shapes = [(self._length, rows * columns) for rows, columns in format.plane_shapes]
        buffers = [(np.empty(shape, format.dtype), np.empty(shape, np.uint8)) for shape in shapes]
        levels = format.black, format.white - format.black
        with closing(self._masked.pairs()) as pairs:
            while True:
                times: list[float] = []
                for frame, mask in islice(pairs, self._length):
                    states = _states(frame, mask)
                    for (values, kept), plane, state in zip(
                        buffers, frame.planes, states, strict=True
                    ):
                        values[len(times)], kept[len(times)] = plane.ravel(), state.ravel()
                    times.append(frame.time)
                if not (count := len(times)):
                    return
                yield _Window(
                    [PlaneWindow(v[:count], s[:count], *levels) for v, s in buffers], times
                )

    def _fit(self, window: _Window, past: list[Background]) -> list[Background]:
        pairs = zip_longest(window.planes, [each.scene for each in past])
        return [fit_background(plane, scene, self._rank, self._seed) for plane, scene in pairs]

    def _with_foresight(self, first: _Window, backgrounds: list[Background]) -> list[Background]:
        """If the first window leaves places hidden, read on until they show, and fit it again."""
        if _is_all_seen(backgrounds):
            return backgrounds
        with closing(self._windows()) as windows:
            for window in islice(windows, 1, None):
                backgrounds = self._fit(window, backgrounds)
                if _is_all_seen(backgrounds):
                    break
        return self._fit(first, backgrounds)

    def _fill_frame(
        self, window: _Window, backgrounds: list[Background], index: int
    ) -> tuple[Frame, int, int]:
        """The frame, how many of its pixels were missing, and how many of those are never seen."""
        planes, counts = [], []
        for number, (plane, shape) in enumerate(
            zip(window.planes, self._format.plane_shapes, strict=True)
        ):
            values, holes = plane.values[index], plane.states[index] == HOLE
            missing = np.flatnonzero(holes)
            if backgrounds and backgrounds[0].fits[index]:
                seen = missing[backgrounds[number].evidence[missing] > 0]
                found = backgrounds[number].at(index, seen) * plane.span + np.float64(plane.black)
                values[seen], holes[seen] = cast(found, values.dtype), False
            counts.append((len(missing), int(np.count_nonzero(holes))))
            _guess(values.reshape(shape), holes.reshape(shape))
            planes.append(values.reshape(shape))
        return Frame(tuple(planes), window.times[index]), *counts[0]


def _is_all_seen(backgrounds: list[Background]) -> bool:
    return all(each.evidence.min() >= _WELL_SEEN for each in backgrounds)


def _states(frame: Frame, mask: np.ndarray) -> list[np.ndarray]:
    """The state of each plane's pixels. A chroma value is missing if any of its four pixels is."""
    states: list[np.ndarray] = []
    for plane in frame.planes:
        if plane.dtype.kind == "f":
            states.append(_with_rim(mask | ~np.isfinite(plane)))
        elif states and states[-1].shape == plane.shape:
            states.append(states[-1])
        elif plane.shape == mask.shape:
            states.append(_with_rim(mask))
        else:
            either = cv2.erode(states[0], np.ones((2, 2), np.uint8), anchor=(0, 0))
            states.append(either[::2, ::2].copy())
    return states


def _with_rim(holes: np.ndarray) -> np.ndarray:
    near = grown(holes, round(_RIM * holes.shape[1]))
    return CLEAR - near * np.uint8(CLEAR - BESIDE_HOLE) - holes * np.uint8(BESIDE_HOLE - HOLE)


def _guess(plane: np.ndarray, holes: np.ndarray) -> None:
    """Fill `holes` in place from what surrounds them."""
    if holes.any():
        left, top, width, height = cv2.boundingRect(holes.view(np.uint8))
        rows = slice(max(0, top - _CONTEXT), top + height + _CONTEXT)
        columns = slice(max(0, left - _CONTEXT), left + width + _CONTEXT)
        plane[rows, columns] = fill_image(plane[rows, columns, None], holes[rows, columns])[..., 0]
