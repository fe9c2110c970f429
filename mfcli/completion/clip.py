"""Filling a clip from its low-rank background."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from mfcli.background.model import Estimate
from mfcli.background.patching import boxes_around, matched, plane_boxes
from mfcli.background.pyramid import Pyramid
from mfcli.background.robust import RobustModel
from mfcli.completion.dropped import Filled, with_dropped_restored
from mfcli.completion.holes import MaskedClip, plane_holes
from mfcli.completion.image import fill_image
from mfcli.completion.modelling import fitted_models
from mfcli.media.frames import Frame
from mfcli.progress import Progress
from mfcli.threads import ordered_map

_BATCH_PIXELS = 4_000_000
_GUESSED_AT_ONCE = 1_500_000
_CONTEXT = 32  # pixels around a hole that the image filler looks at
_SURROUNDINGS = 8  # pixels around a hole whose light its patch takes


class _Batch(NamedTuple):
    model: RobustModel
    numbers: range
    pairs: list[tuple[Frame, np.ndarray]]


class ClipFiller:
    """Read `frames()`; the counts are complete once that ends."""

    def __init__(self, masked: MaskedClip, rank: int | None, seed: int, progress: Progress) -> None:
        self._masked, self._rank, self._seed, self._progress = masked, rank, seed, progress
        self._format = masked.clip.format
        self.rank = 0
        self.frame_count = 0
        self.missing = 0
        """Pixels in holes, over all frames."""
        self.unseen = 0
        """Those of them that the image filler had to guess."""
        self.lost_frames = 0
        """Frames that have no background, since the camera could not be followed."""

    def frames(self) -> Generator[Frame]:
        with closing(self._filled()) as filled:
            for frame in with_dropped_restored(filled, Pyramid.of(self._format)):
                self.frame_count += 1
                self._progress("filling", self.frame_count, self._masked.clip.estimated_frames)
                yield frame

    def _filled(self) -> Generator[Filled]:
        models = fitted_models(self._masked, self._rank, self._seed, self._progress)
        with closing(models), closing(self._masked.pairs()) as pairs:
            for model in models:
                self.rank = max(self.rank, model.rank if model.seen.any() else 0)
                self.lost_frames += len(model.window.numbers) * (model.window.kind == "lost")
                with closing(ordered_map(self._fill, self._batches(model, pairs))) as batches:
                    for frames, unseen in batches:
                        self.missing += sum(int(each.holes[0].sum()) for each in frames)
                        self.unseen += unseen
                        yield from frames

    def _batches(
        self, model: RobustModel, pairs: Iterator[tuple[Frame, np.ndarray]]
    ) -> Iterator[_Batch]:
        numbers, size = model.window.numbers, _BATCH_PIXELS // self._format.values_per_frame
        size = min(max(size, 1), 32)
        for start in range(0, len(numbers), size):
            some = numbers[start : start + size]
            yield _Batch(model, some, list(islice(pairs, len(some))))

    def _fill(self, batch: _Batch) -> tuple[list[Filled], int]:
        """The frames, and how many of their pixels had to be guessed."""
        model, numbers, pairs = batch
        holes = [plane_holes(frame.planes, mask, self._format) for frame, mask in pairs]
        planes, left = (
            [np.stack(each) for each in zip(*frames, strict=True)]
            for frames in ([frame.planes for frame, _ in pairs], holes)
        )
        if model.window.kind != "lost":
            for i, estimate in enumerate(
                model.estimate(numbers, model.window.observe(numbers), (), is_shown=True)
            ):
                _paste(model, estimate, [each[i] for each in planes], [each[i] for each in left])
        for number, (values, missing) in enumerate(zip(planes, left, strict=True)):
            _guess(values, missing, is_chroma=number > 0 and self._format.is_yuv)
        frames = [
            Frame(tuple(p[i] for p in planes), frame.time) for i, (frame, _) in enumerate(pairs)
        ]
        return list(map(Filled, frames, holes)), int(left[0].sum())


def _paste(
    model: RobustModel, estimate: Estimate, planes: list[np.ndarray], holes: list[np.ndarray]
) -> None:
    """Put the background into a frame's holes, and close them, wherever it has been seen."""
    format = model.window.pyramid.full
    anywhere = np.any([each for each in holes if each.shape == holes[0].shape], axis=0)
    for box in boxes_around(anywhere, _SURROUNDINGS, format.size):
        parts = zip(plane_boxes(box, format), model.part(estimate, box), model.guessed, strict=True)
        for plane, missing, (part, background, guessed) in zip(planes, holes, parts, strict=True):
            size = plane.shape[1], plane.shape[0]
            unseen = model.window.as_framed(estimate.number, guessed.view(np.uint8), size, part)
            chosen = missing[part] & (unseen == 0)
            patch = matched(plane[part], background, missing[part])[0]
            np.copyto(plane[part], format.stored(patch), where=chosen)
            missing[part] &= ~chosen


def _guess(frames: np.ndarray, holes: np.ndarray, is_chroma: bool) -> None:
    """Fill the `holes` of (frames, H, W) in place from what surrounds them."""
    left, top, width, height = cv2.boundingRect(holes.view(np.uint8).max(axis=0))
    if not width:
        return
    around = np.s_[
        :,
        max(0, top - _CONTEXT) : top + height + _CONTEXT,
        max(0, left - _CONTEXT) : left + width + _CONTEXT,
    ]
    frames, holes = frames[around], holes[around]
    rows, columns = frames.shape[1:]
    # Small parts go through the image filler together, in a column, kept apart by mirrored rows.
    margins = (0, 0), (_CONTEXT // 2, _CONTEXT // 2 + -rows % _CONTEXT), (0, 0)
    chosen = np.flatnonzero(holes.any(axis=(1, 2)))
    for batch in np.array_split(
        chosen, min(len(chosen), 1 + len(chosen) * rows * columns // _GUESSED_AT_ONCE)
    ):
        values, missing = (np.pad(each[batch], margins, "symmetric") for each in (frames, holes))
        filled = fill_image(
            values.reshape(-1, columns, 1), missing.reshape(-1, columns), is_chroma=is_chroma
        )
        frames[batch] = filled.reshape(values.shape)[:, _CONTEXT // 2 :][:, :rows]
