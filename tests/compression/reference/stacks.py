"""The stack layout of docs/mfz-format.md, for the reference decoder."""

import math
import zlib
from itertools import pairwise, product

import numpy as np
from scipy.fft import dct

from tests.compression.reference.bounded import tiles
from tests.compression.reference.streams import File, Model, Stream

CHROMA = [None, (1, 1), (2, 2), (1, 2), (1, 1), (2, 1), (1, 4), (4, 4)]


def stack(directory, file, size, dtype, interval):
    kind, _, flags = directory.read(3)
    for _ in range(3):
        directory.section()
    _, _, slices, channels, count = (directory.number() for _ in range(5))
    chroma = [tuple(-(-np.array(size) // CHROMA[kind]))] * 2 if kind else []
    sizes = [size, *chroma, *[size] * (flags & 1)] * slices * channels
    chunks = []
    for _ in range(count):
        frames, data = directory.number(), file.read(directory.number())
        assert zlib.crc32(data) == directory.values("<u4", 1)[0]
        chunk = File(data)
        chunks.append([plane(chunk, (frames, *each), dtype) for each in sizes])
        assert not chunk.read()
    planes = {
        f"plane{i}": np.concatenate(parts) for i, parts in enumerate(zip(*chunks, strict=True))
    }
    even = interval * np.arange(len(planes["plane0"]))
    return planes | {"times": even if directory.is_empty() else directory.list("<f8")}


def plane(file, shape, dtype):
    steady, passing = file.verbatim(shape[1:], dtype), file.verbatim(shape, dtype)
    values = (blocks if file.read(1)[0] else tiles)(file, shape, dtype)
    values[:, steady[0]], values[passing[0]] = steady[1], passing[1]
    return values


def blocks(file, shape, dtype):
    (low, high), (coarsest,) = file.values(dtype, 2).tolist(), file.values("<f8", 1)
    unit = 2.0 ** (math.floor(math.log2(high - low)) + 1 - 46)
    values = np.zeros(shape)
    for top, left in product(range(0, shape[1], 192), range(0, shape[2], 192)):
        stream, square = Stream(file.section()), values[:, top : top + 192, left : left + 192]
        corners = product(range(0, square.shape[1], 24), range(0, square.shape[2], 24))
        parts = [square[:, y : y + 24, x : x + 24] for y, x in corners]
        ranks = stream.bits([10] * len(parts))
        gains = iter(stream.bits([10] * (sum(ranks) + len(parts))))
        images = iter(vectors(stream, sum(ranks) + len(parts), 576))
        courses = iter(vectors(stream, sum(ranks), shape[0]))
        models = Model(stream), Model(stream)
        for part, rank in zip(parts, ranks, strict=True):
            for j in range(rank + 1):
                course = (
                    (16 * next(courses) @ cosines(shape[0])).round() if j else np.ones(shape[0])
                )
                part += np.multiply.outer(course, image(next(images), *part.shape[1:], next(gains)))
            part[...] = (low + unit * part).clip(low, high)
            numbers, code = sparse(stream, *models, part.shape)
            step = min(g(code) * unit, coarsest)
            if dtype.kind != "f":
                part[...], step = part.round(), max(math.floor(step), 1)
            part += numbers * step
    return values.clip(low, high).astype(dtype)


def g(code):
    return (8 + code % 8) * 2.0 ** ((code >> 3) - 40)


def cosines(size):
    return (dct(np.eye(size), norm="ortho", axis=0) * 2**22).round() / 2**22


def image(entries, h, w, gain):
    Q = np.zeros((h, w))
    places = sorted(np.ndindex(h, w), key=lambda place: (place[0] * w + place[1] * h, place[0]))
    Q[*np.transpose(places)] = entries[: h * w]
    return (((cosines(h).T @ (16 * Q)).round() @ cosines(w)).round() * g(gain)).round()


def vectors(stream, count, size):
    starts = [start for start in range(size) if start in (1, 2, 4, 8) or start % 16 == 0]
    found, model = np.zeros((count, size), int), Model(stream)
    groups, expectations = stream.bits([7] * count), [4096] * count
    for group, (start, end) in enumerate(pairwise([*starts, size])):
        rows = [row for row in range(count) if groups[row] > group]
        numbers = model.batch([expectations[row] for row in rows for _ in range(start, end)])
        found[rows, start:end] = np.reshape(numbers, (-1, end - start))
        for row in rows:
            L = 32 * abs(found[row, start:end]).sum() // (end - start)
            expectations[row] = L if start < 16 else min(expectations[row], 2 * L + 16) + L >> 1
    return found


def sparse(stream, gaps, values, shape):
    frames, rows, columns = shape[0], -(-shape[1] // 4), -(-shape[2] // 4)
    cells, (count,), code = np.zeros((rows * columns * frames, 4, 4), int), stream.bits([16]), 0
    if count:
        (code,), (usual,) = stream.bits([10]), stream.bits([31])
        stored = np.cumsum(np.abs(gaps.batch([8 * (len(cells) - count) // count] * count)) + 1) - 1
        for r in range(4):
            expectations = (usual + 4 * abs(cells[stored]).sum(axis=(1, 2))) // (r + 1)
            cells[stored, r] = np.reshape(values.batch(expectations.repeat(4)), (-1, 4))
    whole = cells.reshape(rows, columns, frames, 4, 4).transpose(2, 0, 3, 1, 4)
    return whole.reshape(frames, 4 * rows, -1)[:, : shape[1], : shape[2]], code
