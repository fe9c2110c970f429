"""The fields and streams of docs/mfz-format.md, for the reference decoder."""

import io
import zlib
from bisect import bisect_right
from itertools import accumulate

import numpy as np

from mfcli.compression.tables import table_path

CONTEXTS = np.load(table_path("contexts"))
BASE = [0, 2, 4, 6, 10, 18, 34, 66, 130, 386, 1410, 9602]
EXTRA = [0, 0, 0, 1, 2, 3, 4, 5, 7, 9, 12, 28]


class File(io.BytesIO):
    def values(self, dtype, count):
        return np.frombuffer(self.read(count * np.dtype(dtype).itemsize), dtype)

    def number(self):
        (byte,) = self.read(1)
        return byte if byte < 128 else byte - 128 + 128 * self.number()

    def section(self):
        return self.read(self.number())

    def rows(self, count, dtype):
        changes = np.frombuffer(zlib.decompress(self.section()), np.uint8).reshape(count, -1)
        return changes.cumsum(axis=0, dtype=np.uint8).view(dtype)

    def list(self, dtype):
        data, size = zlib.decompress(self.section()), np.dtype(dtype).itemsize
        count = len(data) // size
        sums = accumulate(int.from_bytes(data[i::count], "little") for i in range(count))
        return np.array([each % 256**size for each in sums], f"<u{size}").view(dtype)

    def is_empty(self):
        """Whether the next section is, in which case it is passed."""
        is_empty = self.read(1) == b"\0"
        self.seek(is_empty - 1, io.SEEK_CUR)
        return is_empty

    def verbatim(self, shape, dtype):
        """A mask, and its values."""
        if self.is_empty():
            return np.zeros(shape, bool), 0
        bits = np.unpackbits(self.rows(shape[0], np.uint8), axis=1)[:, : np.prod(shape[1:])]
        return bits.reshape(shape) > 0, self.list(dtype)


class Stream:
    def __init__(self, data):
        self.words = iter(np.frombuffer(data, "<u4").tolist())
        self.range, self.offset = 2**64 - 1, next(self.words, 0) << 32 | next(self.words, 0)

    def symbol(self, starts):
        scale = self.range >> 24
        symbol = bisect_right(starts, self.offset // scale) - 1
        self.offset -= scale * starts[symbol]
        self.range = scale * (starts[symbol + 1] - starts[symbol])
        if self.range < 2**32:
            self.range, self.offset = self.range << 32, self.offset << 32 | next(self.words, 0)
        return symbol

    def flag(self, output):
        return self.symbol([0, *accumulate(CONTEXTS["flags"][min(max(output, 0), 127)].tolist())])

    def token(self, output, odd):
        row = CONTEXTS["tokens"][2 * min(max(output, 0), 63) + odd]
        return self.symbol([0, *accumulate(row.tolist())])

    def bits(self, widths):
        def part(width):
            return self.symbol(range(0, 2**24 + 1, 2 ** (24 - width))) if width > 0 else 0

        lows = [part(min(width, 16)) for width in widths]
        return [low + (part(width - 16) << 16) for low, width in zip(lows, widths, strict=True)]

    def remainders(self, tokens):
        items = self.bits([EXTRA[t >> 1] + 1 if t else 0 for t in tokens])
        pairs = zip(tokens, items, strict=True)
        return np.array([(least(t) + (item & ~1)) * (-1) ** (item & 1) for t, item in pairs])

    def series(self, count):
        (scale,) = self.bits([6])
        return self.remainders([self.token(scale, 0) for _ in range(count)])

    def grid(self, rows, columns):
        numbers = self.series(rows * columns).reshape(rows, columns)
        numbers[:, 0] = numbers[:, 0].cumsum()
        return numbers.cumsum(axis=1)


class Model:
    def __init__(self, stream):
        self.stream, self.seen = stream, [0] * 62
        self.counts = [
            [max(256 >> abs(t - max(c - 6, 0)), 1) for t in range(62)] for c in range(62)
        ]

    def batch(self, expectations):
        contexts, classes = [class_of(int(each)) for each in expectations], {}
        for context in sorted(set(contexts)):
            waiting, counts = (
                [i for i, c in enumerate(contexts) if c == context],
                self.counts[context],
            )
            while waiting:
                length, total = max(self.seen[context], 4), sum(counts)
                frequencies = [1 + count * (2**24 - 62) // total for count in counts]
                frequencies[counts.index(max(counts))] += 2**24 - sum(frequencies)
                starts = [0, *accumulate(frequencies)]
                for place in waiting[:length]:
                    classes[place] = self.stream.symbol(starts)
                    counts[classes[place]] += 64
                    self.seen[context] += 1
                waiting = waiting[length:]
        found = [classes[place] for place in range(len(contexts))]
        items = self.stream.bits([max(t >> 1, 1) if t else 0 for t in found])
        starts = (t if t < 4 else 2 + (t & 1) << (t >> 1) - 1 for t in found)
        return [
            (s + (item >> 1)) * (-1) ** (item & 1) for s, item in zip(starts, items, strict=True)
        ]


def class_of(m):
    e = m.bit_length() - 1
    return m if m < 4 else min(2 * e + (m >> e - 1 & 1), 61)


def least(token):
    return BASE[token >> 1] + (token & 1)
