"""A faster way to write a tile than the walk that also reads it, with the same bytes."""

import numpy as np

from mfcli.compression.entropy import ODDS, SCALES, to_tokens
from mfcli.compression.patches.contexts import STAGES, BlockContexts
from mfcli.compression.patches.tile_coding import TileCoder, to_indices
from mfcli.compression.patches.trellis import NEXT_STATE, STAGE_EDGES, count_stages
from mfcli.threads import parallel_map

_FEWEST_FOR_THREADS = 1 << 18
_STAGES_TO_REACH = count_stages(np.eye(64, dtype=bool))


class _Plane:
    """All that is written of (n, 64) values."""

    def __init__(self, values: np.ndarray, contexts: BlockContexts) -> None:
        some = np.flatnonzero(values != 0)
        self.indices = to_indices(values.take(some))
        self.tokens = to_tokens(np.abs(self.indices))
        self.ranks = np.zeros(len(values), np.intp)
        np.maximum.at(self.ranks, some >> 6, _STAGES_TO_REACH[some & 63])
        self.symbols = np.zeros(values.shape, np.uint8)
        self.symbols.put(some, 2 * self.tokens)
        rows = np.flatnonzero(self.ranks)  # walk their trellis, to mark the odd multiples
        columns = self.symbols[rows].T.copy()
        states = np.zeros(len(rows), np.uint8)
        for column in columns[1 : STAGE_EDGES[self.ranks.max()]]:
            parities = column & 2
            column += states & 1
            states = NEXT_STATE.take(2 * states + (parities >> 1))
        self.symbols[rows] = columns.T
        self.contexts, self._order = contexts, np.concatenate(contexts.board.halves())
        contexts.record_all(self.ranks, self.symbols)

    def open_places(self, stage: int) -> np.ndarray:
        """Those of the first half, then those of the second."""
        return self._order[self.ranks[self._order] >= stage]


class TileWriter(TileCoder):
    """It knows all values, so it runs each network once, and no stage waits for another."""

    def _exchange_planes(self, modes: np.ndarray, values: np.ndarray, around: np.ndarray) -> None:
        planes: list[_Plane] = []
        for number, own in enumerate(values):
            earlier = [plane.contexts for plane in planes]
            contexts = BlockContexts(around[number], modes[number], earlier, self._level)
            planes.append(_Plane(own.reshape(-1, 64), contexts))

        def predict(stage: int) -> list[np.ndarray]:
            places = [plane.open_places(stage) for plane in planes]
            features = [each.contexts.features(stage, places[i]) for i, each in enumerate(planes)]
            outputs = self._predict(f"stage{stage}", np.vstack(features))
            return np.split(outputs, np.cumsum([len(each) for each in places[:-1]]), axis=1)

        is_large = values.size >= _FEWEST_FOR_THREADS
        outputs = list((parallel_map if is_large else map)(predict, range(STAGES)))
        for number, plane in enumerate(planes):
            for stage in range(STAGES):
                self._write_stage(plane, stage, outputs[stage][number])
            self._coder.remainders(plane.indices, plane.tokens)

    def _write_stage(self, plane: _Plane, stage: int, outputs: np.ndarray) -> None:
        places = plane.open_places(stage)
        if not len(places):
            return
        kept, odds = plane.ranks[places] > stage, outputs[0].clip(0, ODDS - 1)
        symbols = plane.symbols[places[kept], slice(*STAGE_EDGES[stage : stage + 2])].T
        tables = 2 * outputs[1:].compress(kept, axis=1).clip(0, SCALES - 1) + (symbols & 1)
        first = np.count_nonzero(~plane.contexts.board.is_second[places])
        first_kept = np.count_nonzero(kept[:first])
        for half, part in (np.s_[:first, :first_kept], np.s_[first:, first_kept:]):
            self._coder.flags(kept[half], odds[half])
            self._coder.tokens(symbols[:, part].ravel() >> 1, tables[:, part].ravel())
