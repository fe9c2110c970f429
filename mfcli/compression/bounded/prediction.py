"""Coding integers to within a bound, each predicted from those already known around it.

A plane is filled from coarse to fine, as in SZ3: every pass interpolates between the lines that
earlier passes made, so it is one array operation. The planes themselves are taken in the same
order, and each learns from how its two neighbours differed from their own interpolation. All of it
is integer arithmetic, so the bound holds on any machine.
"""

from collections.abc import Iterator

import numpy as np

from mfcli.compression.adaptive import AdaptiveCoder
from mfcli.compression.entropy import Coder, Writer

LARGEST_TOP = 2**28

_ONE = 64
_LEAST_TO_FIT = 512
_MOST_TO_FIT = 20_000


def exchange_planes(coder: Coder, planes: np.ndarray, top: int, bound: int) -> np.ndarray:
    """(n, H, W) integers from 0 to `top`, as they decode. To read, pass zeros."""
    values = planes.astype(np.int32 if top < 1 << 18 else np.int64)
    # For each value: twice itself less its two neighbours, and the size of what was coded for it.
    surprises, sizes = np.zeros_like(values), np.zeros_like(values)
    passes = _Passes(coder, top, bound)
    for chosen, before, after in _groups(len(values)):
        own = [values[chosen], surprises[chosen], sizes[chosen]]
        guides = []
        if len(before):
            guides = [surprises[before], surprises[after], sizes[before] + sizes[after]]
        passes.first_values(own[0])
        for lines in _lines(own + guides):
            passes.fill_lines(*lines)
    return values


def _groups(count: int) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Planes that are coded together, with the known ones on either side of each."""
    none = np.empty(0, int)
    yield slice(1), none, none
    for stride in _strides(count):
        chosen = np.arange(stride, count, 2 * stride)
        after = np.where(chosen + stride < count, chosen + stride, chosen - stride)
        yield slice(stride, count, 2 * stride), chosen - stride, after


def _lines(arrays: list[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """Views in which the even lines are known and the odd ones come next."""
    for stride in _strides(max(arrays[0].shape[1:])):
        yield [each[:, ::stride, :: 2 * stride] for each in arrays]
        yield [each[:, ::stride, ::stride].mT for each in arrays]


def _strides(length: int) -> list[int]:
    return [1 << power for power in reversed(range((length - 1).bit_length()))]


class _Passes:
    def __init__(self, coder: Coder, top: int, bound: int) -> None:
        self._coder, self._numbers = coder, AdaptiveCoder(coder)
        self._top, self._bound, self._step = top, bound, 2 * bound + 1

    def first_values(self, values: np.ndarray) -> None:
        widths = np.full(len(values), self._top.bit_length())
        values[:, 0, 0] = self._coder.bits(values[:, 0, 0], widths).clip(max=self._top)

    def fill_lines(
        self, values: np.ndarray, surprises: np.ndarray, sizes: np.ndarray, *guides: np.ndarray
    ) -> None:
        """Code the odd lines: their even places, and then with those as a guide, their odd ones."""
        count, width = values.shape[1] // 2, values.shape[2]
        if not count:
            return
        known, known_sizes = _padded(values[:, ::2]), _padded(sizes[:, ::2])
        for half in range(min(width, 2)):
            here = np.s_[:, 1::2, half::2]

            def near(array: np.ndarray, down: int, across: int, half: int = half) -> np.ndarray:
                return array[:, 1 + down :, 1 + half + across : 1 + width + across : 2][:, :count]

            above, below = near(known, 0, 0), near(known, 1, 0)
            base = above + below
            pairs = ((-1, 0), (2, 0)), ((0, -1), (1, 1)), ((0, 1), (1, -1))
            terms = [near(known, *one) + near(known, *other) - base for one, other in pairs]
            around = sum(near(known_sizes, y, x) for y in (0, 1) for x in (-1, 0, 1))
            activity, weight = around, 6
            if half:
                terms.append(_beside(surprises[:, 1::2], width))
                activity, weight = activity + 3 * _beside(sizes[:, 1::2], width), weight + 6
            if guides:
                terms += [guides[0][here], guides[1][here]]
                activity, weight = activity + 2 * guides[2][here], weight + 4
            else:
                slope = (np.abs(above - below) + np.abs(terms[0])) // self._step
                activity, weight = activity + slope, weight + 2
            predicted = self._predict(values[here], base, terms)
            errors = values[here] - predicted
            if self._bound:
                errors = (errors + self._bound) // self._step
            errors = self._numbers.exchange(errors, 8 * activity // weight)
            values[here] = (predicted + errors * self._step).clip(0, self._top)
            surprises[here] = 2 * values[here] - base
            sizes[here] = np.minimum(np.abs(errors), self._top)

    def _predict(self, values: np.ndarray, base: np.ndarray, terms: list[np.ndarray]) -> np.ndarray:
        weights = np.zeros(len(terms), int)
        if values.size >= _LEAST_TO_FIT:
            if isinstance(self._coder, Writer):
                weights = _fit_weights(2 * values - base, terms)
            weights = self._coder.bits(weights + 128, np.full(len(terms), 8)) - 128
        total = _ONE * (base + 1)
        for weight, term in zip(weights.tolist(), terms, strict=True):
            total += weight * term
        return (total // (2 * _ONE)).clip(0, self._top)


def _padded(lines: np.ndarray) -> np.ndarray:
    """With the edges repeated: one line before, two after, and one place on either side."""
    rows = lines.take(np.arange(-1, lines.shape[1] + 2), axis=1, mode="clip")
    return np.concatenate([rows[..., :1], rows, rows[..., -1:]], axis=2)


def _beside(lines: np.ndarray, width: int) -> np.ndarray:
    """For each odd place, the sum of its two neighbours. The last may count one of them twice."""
    even = lines[..., ::2]
    return even[..., : width // 2] + even.take(np.arange(1, width // 2 + 1), axis=2, mode="clip")


def _fit_weights(wanted: np.ndarray, terms: list[np.ndarray]) -> np.ndarray:
    """Least squares, in which busy places count less: bits grow with an error's logarithm."""
    some = np.s_[:, :: wanted.size // _MOST_TO_FIT + 1]
    rows = np.array([each[some].ravel() for each in (*terms, wanted)], float)
    sizes = np.abs(rows).sum(axis=0)
    rows /= sizes + 0.3 * sizes.mean() + 1
    gram = rows @ rows.T
    weights = np.linalg.solve(gram[:-1, :-1] + 1e-3 * np.eye(len(terms)), gram[:-1, -1])
    return np.rint(weights * _ONE).clip(-128, 127).astype(int)
