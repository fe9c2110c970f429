"""The spectrum of a table or a clip: exact if that fits in bounded memory, or else sketched."""

import math
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import numpy as np

from mfcli.linalg.gram import safe_unit
from mfcli.media.source import Clip
from mfcli.progress import Progress
from mfcli.spectrum.exact import exact_spectrum, gram_spectrum, short_gram
from mfcli.spectrum.reduction import Reduction
from mfcli.spectrum.sketch import SampleStream, sketched_spectrum
from mfcli.spectrum.spectrum import Spectrum

_HELD_BYTES = 450_000_000
_LEEWAY = 1.2  # the number of frames is only an estimate
_MOST_READINGS = 5
# The short side, whose cube is the time that its eigenvalues take.
_EXACT_SIDE_OF_CLIP, _EXACT_SIDE_OF_TABLE = 2500, 4096


def table_spectrum(table: np.ndarray, center: bool, courses: int, progress: Progress) -> Spectrum:
    """The rows are the samples."""
    if min(table.shape) <= _EXACT_SIDE_OF_TABLE:
        return exact_spectrum(table, center, courses, progress)
    origin, unit = table[0].astype(np.float64), safe_unit(table)
    stream = SampleStream(
        lambda: ((row - origin) / unit for row in table), origin, unit, len(origin), len(table)
    )
    return sketched_spectrum(stream, center, courses, progress)


def clip_spectrum(
    clip: Clip, center: bool, courses: int, seed: int, progress: Progress
) -> Spectrum:
    """The frames are the samples, each with its planes one after another."""
    spectrum = _exact_clip_spectrum(clip, center, courses, progress)
    return spectrum or sketched_spectrum(_stream_frames(clip, seed), center, courses, progress)


def _exact_clip_spectrum(
    clip: Clip, center: bool, courses: int, progress: Progress
) -> Spectrum | None:
    """Hold the clip whole, or else a slab of every frame for each reading; None if too large."""
    features, frames = clip.format.values_per_frame, clip.estimated_frames or 1
    readings = math.ceil(frames * features * clip.format.dtype.itemsize / _HELD_BYTES)
    if readings == 1:
        held = _hold(clip, range(features), progress)
        return None if held is None else exact_spectrum(held, center, courses, progress)
    if readings > _MOST_READINGS or frames > min(_EXACT_SIDE_OF_CLIP, features // readings):
        return None
    unit = safe_unit(np.array([clip.values.lowest, clip.values.highest]))
    grams = []
    for index in range(readings):
        slab = range(features * index // readings, features * (index + 1) // readings)
        held = _hold(clip, slab, progress)
        if held is None or len(held) > len(slab):
            return None
        grams.append(short_gram(held if unit == 1 else held / unit, center, progress))
        del held  # before the next is read
    return gram_spectrum(np.add.reduce(grams), features, center, courses, unit)


def _hold(clip: Clip, slab: range, progress: Progress) -> np.ndarray | None:
    """Frames by the values in `slab`, unless there turn out to be too many frames."""
    row = np.dtype((clip.format.dtype, (len(slab),)))
    limit = math.floor(_LEEWAY * _HELD_BYTES / row.itemsize)
    if len(slab) > _EXACT_SIDE_OF_CLIP:
        limit = min(limit, _EXACT_SIDE_OF_CLIP)
    if (clip.estimated_frames or 0) > limit:
        return None

    def rows() -> Iterator[np.ndarray]:
        for count, frame in enumerate(islice(frames, limit + 1), 1):
            progress("reading", count, clip.estimated_frames)
            yield np.concatenate(frame.planes, axis=None)[slab.start : slab.stop]

    with closing(clip.frames()) as frames:
        held = np.fromiter(rows(), row)
    return held if len(held) <= limit else None


def _stream_frames(clip: Clip, seed: int) -> SampleStream:
    reduce = Reduction(clip.format, seed)
    with closing(clip.frames()) as frames:
        first = reduce(next(frames).planes)
    first = first.astype(np.result_type(first.dtype, np.float32))
    unit = clip.values.highest - clip.values.lowest or 1

    def read() -> Iterator[np.ndarray]:
        with closing(clip.frames()) as frames:
            yield from ((reduce(frame.planes) - first) / unit for frame in frames)

    origin = first.astype(np.float64)
    return SampleStream(read, origin, unit, clip.format.values_per_frame, clip.estimated_frames)
