"""Range coding of signed integers, with frequencies that are learnt as they pass.

Data differs too much from file to file for fixed tables. Numbers are sorted by context and coded
in runs, each with the counts of those before it, which is far faster than a table for each number.
"""

import numpy as np

from mfcli.compression.entropy import PRECISION, Coder

TOKENS = 62

# A token is a magnitude under 4, or else half an octave of them.
_EXTRA_BITS = np.maximum(np.arange(TOKENS) // 2 - 1, 0)
_BASES = np.where(
    np.arange(TOKENS) < 2, np.arange(TOKENS), 2 + np.arange(TOKENS) % 2 << _EXTRA_BITS
)
_WEIGHT = 64
_SHORTEST_RUN = 4


def to_token(magnitudes: np.ndarray) -> np.ndarray:
    """The token of each integer from 0 up, as uint8. It is about twice the logarithm."""
    # A float's exponent and first bit are just that, and float32 holds these integers exactly.
    halves: np.ndarray
    if magnitudes.max(initial=0) < 1 << 24:
        halves = (magnitudes.astype(np.float32).view(np.int32) >> 22) - 2 * 127
    else:
        halves = (magnitudes.astype(np.float64).view(np.int64) >> 51) - 2 * 1023
    return (halves.clip(0, TOKENS - 1) + (magnitudes == 1)).astype(np.uint8)


class AdaptiveCoder:
    """Writes numbers, or reads as many as it is given. Each kind of number has one of these."""

    def __init__(self, coder: Coder) -> None:
        self.coder = coder
        usual = np.maximum(np.arange(TOKENS) - 6, 0)
        self._counts = np.maximum(256 >> np.abs(np.arange(TOKENS) - usual[:, None]), 1)
        self._seen = [0] * TOKENS

    def exchange(self, numbers: np.ndarray, expected: np.ndarray | int) -> np.ndarray:
        """Code integers under 2**31, given about 8 times the size that each is likely to be."""
        flat = numbers.ravel()
        contexts = to_token(np.broadcast_to(expected, numbers.shape)).ravel()
        magnitudes = np.abs(flat)
        order = np.argsort(contexts, kind="stable")
        tokens = to_token(magnitudes)
        tokens[order] = self._exchange_sorted(tokens[order], np.bincount(contexts).tolist())
        some = np.flatnonzero(tokens)
        bases, widths = _BASES.take(tokens[some]), _EXTRA_BITS.take(tokens[some]) + 1
        extra = self.coder.bits(2 * (magnitudes[some] - bases) + (flat[some] < 0), widths)
        result = np.zeros(len(flat), np.int64)
        result[some] = (bases + (extra >> 1)) * (1 - 2 * (extra & 1))
        return result.reshape(numbers.shape)

    def _exchange_sorted(self, tokens: np.ndarray, lengths: list[int]) -> np.ndarray:
        start = 0
        for context, length in enumerate(lengths):
            end, counts = start + length, self._counts[context]
            while start < end:
                run = tokens[start : min(start + max(self._seen[context], _SHORTEST_RUN), end)]
                frequencies = 1 + counts * ((1 << PRECISION) - TOKENS) // counts.sum()
                frequencies[counts.argmax()] += (1 << PRECISION) - frequencies.sum()
                run[...] = self.coder.symbols(run, frequencies)
                counts += _WEIGHT * np.bincount(run, minlength=TOKENS)
                self._seen[context] += len(run)
                start += len(run)
        return tokens
