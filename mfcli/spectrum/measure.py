"""The spectrum of a table or a clip: exact if that fits in bounded memory, or else sketched."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import numpy as np

from mfcli.linalg.gram import safe_unit
from mfcli.media.clips import Clip
from mfcli.progress import Progress
from mfcli.spectrum.exact import exact_spectrum
from mfcli.spectrum.reduction import Reduction
from mfcli.spectrum.sketch import Stream, sketched_spectrum
from mfcli.spectrum.spectrum import Spectrum

_HELD_BYTES = 600_000_000
# The short side, whose cube is the time that its eigenvalues take.
_EXACT_SIDE_OF_CLIP, _EXACT_SIDE_OF_TABLE = 2500, 4096


def table_spectrum(table: np.ndarray, center: bool, courses: int, progress: Progress) -> Spectrum:
    """The rows are the samples."""
    if min(table.shape) <= _EXACT_SIDE_OF_TABLE:
        return exact_spectrum(table, center, courses, progress)
    origin, unit = table[0].astype(np.float64), safe_unit(table)
    stream = Stream(
        lambda: ((row - origin) / unit for row in table), origin, unit, len(origin), len(table)
    )
    return sketched_spectrum(stream, center, courses, progress)


def clip_spectrum(
    clip: Clip, center: bool, courses: int, seed: int, progress: Progress
) -> Spectrum:
    """The frames are the samples, each with its planes one after another."""
    frames = _hold_frames(clip, progress)
    if frames is not None:
        return exact_spectrum(frames, center, courses, progress)
    return sketched_spectrum(_stream_frames(clip, seed), center, courses, progress)


def _hold_frames(clip: Clip, progress: Progress) -> np.ndarray | None:
    """Frames by values, unless there are too many."""
    row = np.dtype((clip.format.dtype, (clip.format.values_per_frame,)))
    limit = _HELD_BYTES // row.itemsize
    if clip.format.values_per_frame > _EXACT_SIDE_OF_CLIP:
        limit = min(limit, _EXACT_SIDE_OF_CLIP)
    if (clip.estimated_frames or 0) > limit:
        return None

    def rows() -> Iterator[np.ndarray]:
        for count, frame in enumerate(islice(frames, limit + 1), 1):
            progress("reading", count, clip.estimated_frames)
            yield np.concatenate(frame.planes, axis=None)

    with closing(clip.frames()) as frames:
        held = np.fromiter(rows(), row)
    return held if len(held) <= limit else None


def _stream_frames(clip: Clip, seed: int) -> Stream:
    reduce = Reduction(clip.format, seed)
    with closing(clip.frames()) as frames:
        first = reduce(next(frames).planes)
    first = first.astype(np.result_type(first.dtype, np.float32))
    unit = clip.format.white - clip.format.black

    def read() -> Iterator[np.ndarray]:
        with closing(clip.frames()) as frames:
            yield from ((reduce(frame.planes) - first) / unit for frame in frames)

    origin = first.astype(np.float64)
    return Stream(read, origin, unit, clip.format.values_per_frame, clip.estimated_frames)
