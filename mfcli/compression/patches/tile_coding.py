"""The order in which a tile's modes and values pass through the entropy coder, either way."""

from collections.abc import Callable

import numpy as np

from mfcli.compression.entropy import ODDS, SCALES, Coder, to_tokens
from mfcli.compression.patches import network
from mfcli.compression.patches.contexts import STAGES, BlockContexts, PatchContexts, slopes
from mfcli.compression.patches.modes import plane_groups
from mfcli.compression.patches.trellis import NEXT_STATE, STAGE_EDGES, count_stages

Predictor = Callable[[str, np.ndarray], np.ndarray]

_NEXT_BY_TOKEN = NEXT_STATE[:, np.arange(32) % 2].astype(np.intp)


class TileCoder:
    """Writes a tile, or reads one if given a `Reader` and arrays of zeros to fill."""

    def __init__(self, coder: Coder, level: int, predict: Predictor = network.predict) -> None:
        self._coder, self._level, self._predict = coder, level, predict

    def exchange(
        self,
        modes: np.ndarray,
        values: np.ndarray,
        means: np.ndarray,
        steps: np.ndarray | None = None,
    ) -> None:
        """Code (C, rows, columns, 2) modes and (C, h, w, 64) values, given the (C, h, w) means."""
        plane_slopes = slopes(means, steps)
        luma_modes = np.zeros_like(modes[0])
        for planes in plane_groups(len(modes)):
            first = planes.start
            patches = PatchContexts(plane_slopes[first], luma_modes, first, self._level)
            modes[planes] = self._exchange_modes(modes[first], patches)
            luma_modes = modes[0]
        self._exchange_planes(modes, values, plane_slopes)

    def _exchange_planes(self, modes: np.ndarray, values: np.ndarray, around: np.ndarray) -> None:
        earlier: list[BlockContexts] = []
        for plane in range(len(values)):
            blocks = BlockContexts(around[plane], modes[plane], earlier, self._level)
            values[plane] = self._exchange_values(values[plane], blocks)
            earlier.append(blocks)

    def _exchange_modes(self, modes: np.ndarray, contexts: PatchContexts) -> np.ndarray:
        flat = modes.reshape(-1, 2).copy()
        for places in contexts.board.halves():
            outputs = self._predict("modes", contexts.features(places))
            odds = outputs.clip(0, ODDS - 1).reshape(4, 2, len(places))
            of_columns = self._exchange_mode(flat[places, 0], odds[0])
            row_odds = odds[1 + of_columns, :, np.arange(len(places))].T
            flat[places] = np.c_[of_columns, self._exchange_mode(flat[places, 1], row_odds)]
            contexts.record(places, flat[places])
        return flat.reshape(modes.shape)

    def _exchange_mode(self, modes: np.ndarray, odds: np.ndarray) -> np.ndarray:
        above_zero = self._coder.flags(modes > 0, odds[0])
        result = above_zero.astype(np.intp)
        result[above_zero] += self._coder.flags(modes[above_zero] > 1, odds[1, above_zero])
        return result

    def _exchange_values(self, values: np.ndarray, contexts: BlockContexts) -> np.ndarray:
        flat = values.reshape(-1, 64)
        some = np.flatnonzero(flat != 0)
        tokens = np.zeros(flat.shape, np.uint8)
        tokens.put(some, to_tokens(np.abs(to_indices(flat.take(some)))))
        symbols = self._exchange_tokens(tokens, contexts)
        some = np.flatnonzero(symbols > 1)
        token, is_odd = np.divmod(symbols.take(some), 2)
        indices = self._coder.remainders(to_indices(flat.take(some)), token)
        result = np.zeros(values.shape, values.dtype)
        result.put(some, 2 * indices - np.sign(indices) * is_odd)
        return result

    def _exchange_tokens(self, tokens: np.ndarray, contexts: BlockContexts) -> np.ndarray:
        """Code (n, 64) tokens. Return 2 * token + whether the multiples are odd."""
        ranks = count_stages(tokens > 0)
        symbols = np.zeros_like(tokens)
        states = np.zeros(len(tokens), np.intp)
        halves = contexts.board.halves()
        for stage, half in np.ndindex(STAGES, 2):
            places = halves[half]
            if not len(places):
                continue
            outputs = self._predict(f"stage{stage}", contexts.features(stage, places))
            kept = self._coder.flags(ranks[places] > stage, outputs[0].clip(0, ODDS - 1))
            places = halves[half] = places[kept]
            span = slice(*STAGE_EDGES[stage : stage + 2])
            scales = outputs[1:].compress(kept, axis=1).clip(0, SCALES - 1)
            found, states[places] = self._walk_trellis(tokens[places, span], scales, states[places])
            symbols[places, span] = found
            contexts.record(stage, places, found)
        return symbols

    def _walk_trellis(
        self, tokens: np.ndarray, scales: np.ndarray, states: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Code one stage a coefficient at a time, as each picks the next one's table."""
        symbols = np.empty_like(tokens)
        for column, tables in enumerate(2 * scales):
            is_odd = states & 1
            found = self._coder.tokens(tokens[:, column], tables + is_odd)
            symbols[:, column] = 2 * found + is_odd
            states = _NEXT_BY_TOKEN.take(states * _NEXT_BY_TOKEN.shape[1] + found)
        return symbols, states


def to_indices(values: np.ndarray) -> np.ndarray:
    """Which of the even multiples, or of the odd ones, each value is."""
    return np.sign(values) * ((np.abs(values) + 1) >> 1)
