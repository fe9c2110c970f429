"""Range coding with fixed integer tables.

A `Writer` and a `Reader` have the same methods: each takes symbols and returns them. The reader
looks only at how many it is given, so one walk over the data both encodes and decodes it.
"""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any

import constriction
import numpy as np

from mfcli.compression.container import DamagedError
from mfcli.compression.tables import load_table

PRECISION = 24
SCALES = 64
"""The token tables run from nearly always zero to large numbers. Each has two forms."""
ODDS = 128

# A token is a small number, or a range of numbers and their parity. Extra bits say the rest.
TOKEN_BITS = np.repeat([0, 0, 0, 1, 2, 3, 4, 5, 7, 9, 12, 28], 2)
_RANGE_SIZES = 2 << TOKEN_BITS[::2]
TOKEN_BASE = np.repeat(np.cumsum(_RANGE_SIZES) - _RANGE_SIZES, 2) + np.arange(len(TOKEN_BITS)) % 2
_RANGE_OF = np.repeat(np.arange(0, len(TOKEN_BITS), 2), [*_RANGE_SIZES[:-1], 1]).astype(np.uint8)
_BITS_AT_ONCE = 16
_TOKENS_AT_ONCE = 1 << 14

_CATEGORICAL = constriction.stream.model.Categorical(perfect=False)
_UNIFORM = constriction.stream.model.Uniform()


def to_tokens(numbers: np.ndarray) -> np.ndarray:
    """The token of each number, which is not negative."""
    return _RANGE_OF.take(numbers, mode="clip") + (numbers & 1).astype(np.uint8)


class Coder(ABC):
    """What both directions share."""

    @abstractmethod
    def _exchange(self, symbols: np.ndarray, model: Any, parameters: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def symbols(self, symbols: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        """Symbols that share one table, whose frequencies add up to 2**24."""

    def flags(self, flags: np.ndarray, odds: np.ndarray) -> np.ndarray:
        """Booleans, each with its row of the flag table."""
        weights = _weights("flags").take(odds, axis=0)
        return self._exchange(flags, _CATEGORICAL, weights).astype(bool)

    def tokens(self, tokens: np.ndarray, tables: np.ndarray) -> np.ndarray:
        """Tokens, each with its table: 2 * scale, plus 1 for the odd form."""
        return self._exchange(tokens, _CATEGORICAL, _weights("tokens").take(tables, axis=0))

    def bits(self, numbers: np.ndarray, widths: np.ndarray) -> np.ndarray:
        """Numbers of `widths` bits each, all equally likely."""
        result = np.zeros(len(numbers), np.int64)
        for shift in (0, _BITS_AT_ONCE):
            if not len(some := np.flatnonzero(widths > shift)):
                break
            sizes = (1 << np.minimum(widths[some] - shift, _BITS_AT_ONCE)).astype(np.int32)
            part = self._exchange((numbers[some] >> shift) & (sizes - 1), _UNIFORM, sizes)
            result[some] |= part.astype(np.int64) << shift
        return result

    def remainders(self, numbers: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """Signed numbers other than zero, of which the tokens have been exchanged."""
        base = TOKEN_BASE[tokens]
        # The low bit of the difference is known to be 0, so it carries the sign.
        extra = self.bits((np.abs(numbers) - base) | (numbers < 0), TOKEN_BITS[tokens] + 1)
        return (base + (extra & ~1)) * (1 - 2 * (extra & 1))

    def series(self, numbers: np.ndarray) -> np.ndarray:
        """Signed numbers of one kind, with the scale that suits them best."""
        tokens = to_tokens(np.abs(numbers))
        counts = np.bincount(tokens, minlength=len(TOKEN_BITS))
        best = (np.log(_weights("tokens")[::2] + 1) @ counts).argmax(keepdims=True)
        scale = self.bits(best, np.array([SCALES.bit_length() - 1]))
        for start in range(0, len(tokens), _TOKENS_AT_ONCE):
            run = tokens[start : start + _TOKENS_AT_ONCE]
            run[...] = self.tokens(run, np.repeat(2 * scale, len(run)))
        result = np.zeros(len(numbers), np.int64)
        some = np.flatnonzero(tokens)
        result[some] = self.remainders(numbers[some], tokens[some])
        return result


class Writer(Coder):
    def __init__(self) -> None:
        self._encoder = constriction.stream.queue.RangeEncoder()

    def _exchange(self, symbols: np.ndarray, model: Any, parameters: np.ndarray) -> np.ndarray:
        self._encoder.encode(symbols.astype(np.int32), model, parameters)
        return symbols

    def symbols(self, symbols: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        self._encoder.encode(symbols.astype(np.int32), _model(frequencies))
        return symbols

    def finish(self) -> bytes:
        return self._encoder.get_compressed().astype("<u4").tobytes()


class Reader(Coder):
    def __init__(self, stream: bytes) -> None:
        if len(stream) % 4:
            raise DamagedError("a coded stream has a broken length")
        words = np.frombuffer(stream, "<u4").astype(np.uint32)
        self._decoder = constriction.stream.queue.RangeDecoder(words)

    def _exchange(self, symbols: np.ndarray, model: Any, parameters: np.ndarray) -> np.ndarray:
        return self._decode(model, parameters)

    def symbols(self, symbols: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        return self._decode(_model(frequencies), len(symbols))

    def _decode(self, model: Any, parameters: np.ndarray | int) -> np.ndarray:
        try:
            return self._decoder.decode(model, parameters)
        except AssertionError as error:  # how constriction reports data that no encoder wrote
            raise DamagedError("a coded stream is invalid") from error

    def finish(self) -> None:
        """The decoder reads on past the end of its data, so ask where it stopped."""
        if not self._decoder.maybe_exhausted():
            raise DamagedError("a coded stream does not match the header")


def most_tokens(stream: bytes) -> float:
    """How many tokens a stream could hold, if each were the likeliest of all."""
    cheapest = PRECISION - np.log2(float(_weights("tokens")[::2].max()) + 1)
    return 8 * (len(stream) + 8) / cheapest


def _model(frequencies: np.ndarray) -> Any:
    """Exact, for the reason that `_weights` gives."""
    return constriction.stream.model.Categorical((frequencies - 1).astype(float), perfect=False)


@cache
def _weights(name: str) -> np.ndarray:
    """Frequencies in the form that makes constriction use them exactly.

    It adds 1 to each weight after scaling their sum to 2**24 less their number. Ours have that sum
    already, and float32 holds every integer up to it, so nothing is ever rounded.
    """
    return (load_table("contexts")[name] - 1).astype(np.float32)
