"""The leading singular values of a matrix that is too large to hold, in two passes over it.

The first pass is incremental PCA (Ross et al., 2008): it keeps a fixed number of directions and
folds in one batch of samples at a time. What it drops makes its values a little low, so the second
pass measures the samples anew along the directions that it found.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mfcli.linalg.gram import singular_pairs, singular_values
from mfcli.linalg.noise import noise_level
from mfcli.progress import Progress
from mfcli.spectrum.spectrum import Spectrum, with_fixed_signs
from mfcli.threads import parallel_map

DIRECTIONS = 256
_BATCH = 256
_BLOCK_WIDTH = 8192
_RESOLUTION = 1e-4  # of the largest deviation from the mean, in float32


class SampleStream(NamedTuple):
    """Samples that can be read many times. Each is `origin` + `unit` x what `read` yields."""

    read: Callable[[], Iterable[np.ndarray]]
    origin: np.ndarray
    unit: float
    features: int
    """Of the matrix that the samples stand for, which they may be a reduction of."""
    estimated_length: int | None


def sketched_spectrum(
    stream: SampleStream, center: bool, courses: int, progress: Progress
) -> Spectrum:
    """The leading values of the stream's matrix, with up to `courses` courses."""
    sketch = _Sketch(len(stream.origin), stream.features)
    for batch in _batches(stream.read(), sketch.room):
        sketch.fold_in(len(batch))
        progress("sketching", sketch.count, stream.estimated_length)
    mean = stream.origin / stream.unit + sketch.mean
    offset = np.zeros_like(mean) if center else mean
    values, leading = _measure(stream, sketch, offset, courses, progress)
    shape = sketch.count, stream.features
    return Spectrum(
        values=values[: min(shape)] * stream.unit,
        norm=math.sqrt(sketch.scatter + sketch.count * offset @ offset) * stream.unit,
        shape=shape,
        noise=float(np.median(sketch.noises)) * stream.unit,
        courses=with_fixed_signs(leading[:, : min(shape)]) * stream.unit,
        approximate=True,
    )


class _Sketch:
    """`kept`^T `kept` is nearly the scatter matrix of the samples so far about their mean."""

    def __init__(self, length: int, features: int) -> None:
        self._features = features
        self._rows = np.zeros((DIRECTIONS + 1 + _BATCH, length), np.float32)
        self._blocks = _column_blocks(length)
        self.kept, self.room = self._rows[:DIRECTIONS], self._rows[DIRECTIONS + 1 :]
        self.values = np.zeros(DIRECTIONS)
        self.mean = np.zeros(length)
        self.count = 0
        self.scatter = 0.0
        self.noises: list[float] = []

    def fold_in(self, added: int) -> None:
        """Take in the first `added` rows of `room`."""
        rows = self._rows[: DIRECTIONS + 1 + added]
        total = self.count + added

        def multiply(columns: slice) -> np.ndarray:
            block, batch = rows[:, columns], self.room[:added, columns]
            mean = batch.mean(axis=0)
            batch -= mean
            shift = mean - self.mean[columns]
            self.mean[columns] += shift * (added / total)
            block[DIRECTIONS] = shift * math.sqrt(self.count * added / total)
            return block @ block.T

        gram = sum(parallel_map(multiply, self._blocks), np.zeros((len(rows), len(rows))))
        self.scatter += gram.diagonal()[DIRECTIONS:].sum()
        if added == _BATCH or not self.count:
            own = singular_values(gram[-added:, -added:])
            self.noises.append(noise_level(own, (added - 1, self._features)))
        values, vectors = singular_pairs(gram)
        rotation = vectors[:, :DIRECTIONS].T.astype(np.float32)

        def rotate(columns: slice) -> None:
            self.kept[:, columns] = rotation @ rows[:, columns]

        parallel_map(rotate, self._blocks)
        self.values, self.count = values[:DIRECTIONS], total


def _measure(
    stream: SampleStream, sketch: _Sketch, offset: np.ndarray, courses: int, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Values and courses of the centred samples plus `offset`, within the sketch's directions."""
    rank = int(np.count_nonzero(sketch.values > _RESOLUTION * sketch.values[0]))
    basis = sketch.kept[:rank]
    basis /= sketch.values[:rank, None].astype(np.float32)
    blocks = _column_blocks(len(offset))
    # The offset is one more direction: what the basis leaves of it.
    inside = np.sum([basis[:, columns] @ offset[columns] for columns in blocks], axis=0)
    outside = offset - np.concatenate([inside @ basis[:, columns] for columns in blocks])
    shift = np.append(inside, np.linalg.norm(outside))
    last = (outside / (shift[-1] or 1)).astype(np.float32)
    expected = np.diag(np.append(sketch.values[:rank], 0) ** 2)
    expected = expected + sketch.count * np.outer(shift, shift)
    axes = singular_pairs(expected)[1][:, :courses]
    mean = sketch.mean.astype(np.float32)

    def project(part: np.ndarray) -> np.ndarray:
        part -= mean
        return np.column_stack([part @ basis.T, part @ last]) + shift

    gram, leading, done = np.zeros_like(expected), [], 0
    for batch in _batches(stream.read(), sketch.room):
        coordinates = np.vstack(parallel_map(project, np.array_split(batch, 2)))
        gram += coordinates.T @ coordinates
        leading.append(coordinates @ axes)
        done += len(batch)
        progress("measuring", done, sketch.count)
    values = np.pad(singular_values(gram), (0, DIRECTIONS - rank))
    return values[:DIRECTIONS], np.vstack(leading)


def _batches(samples: Iterable[np.ndarray], room: np.ndarray) -> Iterator[np.ndarray]:
    """The samples, in turn, as the leading rows of `room`."""
    remaining = iter(samples)
    while True:
        count = 0
        for row, sample in zip(room, remaining, strict=False):
            row[:] = sample
            count += 1
        if not count:
            return
        yield room[:count]


def _column_blocks(length: int) -> list[slice]:
    return [slice(start, start + _BLOCK_WIDTH) for start in range(0, length, _BLOCK_WIDTH)]
