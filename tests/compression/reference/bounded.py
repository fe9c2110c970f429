"""The bounded layout of docs/mfz-format.md, for the reference decoder."""

import math
from itertools import product

import numpy as np

from tests.compression.reference.streams import File, Model, Stream


def tiles(file, shape, dtype):
    values = np.zeros(shape, dtype)
    for z, y, x in product(*map(range, (0, 0, 0), shape, (16, 512, 512))):
        part = values[z : z + 16, y : y + 512, x : x + 512]
        part[...] = np.reshape(tile(File(file.section()), part.shape, dtype), part.shape)
    return values


def tile(file, shape, dtype):
    (method,) = file.read(1)
    if method == 0:
        return file.rows(shape[0] * shape[1], dtype)
    if method == 2:
        table = file.list(dtype)
        return table[indices(Stream(file.section()), shape, len(table) - 1, 0)]
    low, high = file.values(dtype, 2).tolist()
    (unit,), bound = file.values("<f8" if dtype.kind == "f" else "<u8", 1).tolist(), file.number()
    top = math.ceil((high - low) / unit) if dtype.kind == "f" else (high - low) // unit
    found = indices(Stream(file.section()), shape, top, bound).ravel().tolist()
    return np.array([min(low + unit * index, high) for index in found], dtype)


def strides(length):
    return [2**power for power in range(30, -1, -1) if 2**power < length]


def indices(stream, shape, top, bound):
    state, model, count = np.zeros((3, *shape), int), Model(stream), shape[0]
    groups = [{0: ()}] + [
        {z: (z - s, z + s if z + s < count else z - s) for z in range(s, count, 2 * s)}
        for s in strides(count)
    ]
    for group in groups:
        state[0, list(group), 0, 0] = np.minimum(stream.bits([top.bit_length()] * len(group)), top)
        for s in strides(max(shape[1:])):
            views = state[..., ::s, :: 2 * s], state[..., ::s, ::s].swapaxes(2, 3)
            for view, first in product(views, (0, 1)):
                lines, places = range(1, view.shape[2], 2), range(first, view.shape[3], 2)
                if batch := list(product(group, lines, places)):
                    read_batch(model, view, batch, group, top, 2 * bound + 1)
    return state[0]


def read_batch(model, view, batch, guides, top, step):
    known = [surroundings(view, *at, guides[at[0]], step) for at in batch]
    weights = [0] * len(known[0][1])
    if len(batch) >= 512:
        weights = [each - 128 for each in model.stream.bits([8] * len(weights))]
    numbers = model.batch([expectation for *_, expectation in known])
    for at, (base, terms, _), n in zip(batch, known, numbers, strict=True):
        prediction = min(max(64 * (base + 1) + np.dot(weights, terms) >> 7, 0), top)
        index = min(max(prediction + n * step, 0), top)
        view[:, *at] = index, 2 * index - base, min(abs(n), top)


def surroundings(view, z, i, j, guides, step):
    """The base, the terms and the expectation."""
    lines, places = view.shape[2:]

    def at(a, b):
        """An index, its surprise and its size."""
        if not a:
            return view[:, z, i, j + b if j + b < places else j - 1]
        return view[:, z, min(max(i + a, 0), (lines - 1) // 2 * 2), min(max(j + b, 0), places - 1)]

    base = at(-1, 0)[0] + at(1, 0)[0]
    terms = [at(-a, -b)[0] + at(a, b)[0] - base for a, b in ((3, 0), (1, 1), (1, -1))]
    activity, divisor = sum(at(a, b)[2] for a, b in product((-1, 1), (-1, 0, 1))), 6
    if j % 2:
        _, surprise, size = at(0, -1) + at(0, 1)
        terms, activity, divisor = [*terms, surprise], activity + 3 * size, divisor + 6
    if guides:
        _, surprises, sizes = view[:, list(guides), i, j]
        terms, activity, divisor = [*terms, *surprises], activity + 2 * sum(sizes), divisor + 4
    else:
        activity += (abs(at(-1, 0)[0] - at(1, 0)[0]) + abs(terms[0])) // step
        divisor += 2
    return base, terms, 8 * activity // divisor
