"""Trellis-coded quantisation (Marcellin and Fischer, 1990).

Along a block, each coefficient is held to the even multiples of the step or to the odd ones and
zero, and the parities of those before it say which. That costs the bits of a step twice as large
and leaves much less error. The Viterbi search finds the path with the least error plus bits, and
with it the block's *rank*: the number of stages of basis vectors that the block keeps.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from mfcli.compression.patches.logarithms import rough_log2
from mfcli.compression.tables import load_table

STAGE_EDGES = np.array([1, 3, 6, 10, 15, 21, 28, 36, 44, 53, 64])
"""Stage s holds a block's coefficients from edge s up to edge s + 1. Coefficient 0 is the mean."""
NEXT_STATE = np.array([[0, 2], [5, 7], [1, 3], [4, 6], [2, 0], [7, 5], [3, 1], [6, 4]], np.uint8)
"""By state and parity of the index. Odd states use the odd multiples."""
ONE = 1.11
"""Where the coefficients that become 1 lie, on average."""
ACTIVITIES = 20
FOLD = 16
"""Larger magnitudes are searched as if a multiple of 4 smaller, which has the same choices."""

_ERROR_PER_BIT = 0.29
_BITS_PER_STAGE = 0.4
_WORTH_KEEPING = 1.15
_RESOLUTION = 16

# The two ways into each state. A branch is 2 * (whether the multiples are odd) + parity.
_WAYS_IN = np.argsort(NEXT_STATE.ravel(), kind="stable")
_SOURCE = _WAYS_IN // 2
_BRANCH = _WAYS_IN % 4


class Choices(NamedTuple):
    """For each branch, by activity and magnitude: the best value, and its cost beside dropping."""

    values: np.ndarray
    costs: np.ndarray


def quantise(blocks: np.ndarray, choices: Choices | None = None) -> np.ndarray:
    """(C, h, w, 64) coefficients, in steps, as int32. The means are left out, as zeros."""
    magnitudes = np.abs(blocks)
    magnitudes[..., 0] = 0
    lengths = STAGE_EDGES[count_stages(magnitudes > _WORTH_KEEPING)].ravel()
    # With the longest first, the blocks that reach any one coefficient are a leading slice.
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths > 1)]
    reach = np.searchsorted(-lengths[order], -np.arange(64))
    kept = magnitudes.reshape(-1, 64)[order].T.copy()
    found = _search(kept, measure_activity(magnitudes, order), reach, choices or _stock_choices())
    values = np.zeros((len(lengths), 64), np.int32)
    values[order] = np.copysign(found.T, blocks.reshape(-1, 64)[order], order="C")
    return values.reshape(blocks.shape)


def dequantise(values: np.ndarray) -> np.ndarray:
    blocks = values.astype(np.float32)
    blocks += (values * (np.abs(values) == 1)) * np.float32(ONE - 1)
    return blocks


def count_stages(is_kept: np.ndarray) -> np.ndarray:
    """How many stages it takes to cover what is true in each of (..., 64) blocks."""
    last = (is_kept * np.arange(64, dtype=np.uint8)).max(axis=-1)
    return np.searchsorted(STAGE_EDGES, last, side="right")


def surroundings(magnitudes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(n, 128): log magnitudes of the blocks at flat `places`, then their 4 neighbours' sum."""
    channels, height, width, _ = magnitudes.shape
    logs = np.zeros((channels, height + 2, width + 2, 64), np.float32)
    logs[:, 1:-1, 1:-1] = rough_log2(np.maximum(magnitudes + np.float32(0.55), 1))
    rows = logs.reshape(-1, 64)
    channel, y, x = np.unravel_index(places, magnitudes.shape[:3])
    at = np.ravel_multi_index((channel, y + 1, x + 1), logs.shape[:3])
    around = rows[at - 1] + rows[at + 1] + rows[at - width - 2] + rows[at + width + 2]
    return np.hstack([rows[at], around])


def measure_activity(magnitudes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(64, n): how large the others make each coefficient likely to be, below `ACTIVITIES`.

    This stands in for the entropy coder's model. Unlike that, it looks ahead as well as back, so
    it also weighs what a value does to the cost of those that follow.
    """
    expected = load_table("trellis")["weights"] @ surroundings(magnitudes, places).T
    activity = rough_log2(expected + np.float32(1e-3)) * np.float32(2.5) + np.float32(13.45)
    return activity.clip(0, ACTIVITIES - 1).astype(np.int32)


def tabulate_choices(bits: np.ndarray) -> Choices:
    """From the bits that an index takes, by activity, even or odd multiples, and index."""
    magnitude = ((np.arange(FOLD * _RESOLUTION) + 0.5) / _RESOLUTION)[:, None]
    values, costs = [], []
    for odd, parity in np.ndindex(2, 2):
        indices = np.arange(parity, bits.shape[-1], 2)
        multiples = np.maximum(2 * indices - odd, 0)
        points = np.where(multiples == 1, ONE, multiples)
        cost = points * (points - 2 * magnitude) + _ERROR_PER_BIT * bits[:, odd, None, parity::2]
        values.append(multiples[cost.argmin(axis=-1)].ravel())
        costs.append(cost.min(axis=-1).ravel())
    return Choices(np.array(values, np.float32), np.array(costs, np.float32))


@cache
def _stock_choices() -> Choices:
    return tabulate_choices(load_table("trellis")["bits"])


def _search(
    magnitudes: np.ndarray, activity: np.ndarray, reach: np.ndarray, choices: Choices
) -> np.ndarray:
    """The best values for (64, n) magnitudes, of which row i matters up to column reach[i]."""
    folded_away = np.maximum(np.floor(magnitudes / 4) * 4 - (FOLD - 4), 0)
    entries = ((magnitudes - folded_away) * _RESOLUTION).astype(np.int32)
    entries += activity * (FOLD * _RESOLUTION)
    decisions, lengths, states = _run_forward(entries, reach, choices.costs)
    values = np.zeros_like(magnitudes)
    for i in range(len(decisions), 0, -1):
        live = np.flatnonzero(lengths > i)
        state = states[live]
        way = 2 * state + decisions[i - 1].take(state * reach[i] + live)
        entry = _BRANCH[way] * choices.values.shape[1] + entries[i].take(live)
        values[i][live] = choices.values.take(entry) + folded_away[i].take(live)
        states[live] = _SOURCE[way]
    return values


def _run_forward(
    entries: np.ndarray, reach: np.ndarray, costs: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """The better way into each state at each coefficient, and where each block's best path ends."""
    count = entries.shape[1]
    totals = np.full((len(NEXT_STATE), count), np.inf, np.float32)
    totals[0] = 0
    least = np.zeros(count, np.float32)
    lengths, states = np.zeros((2, count), np.intp)
    decisions = []
    stage_ends = set(STAGE_EDGES.tolist())
    for i in range(1, np.count_nonzero(reach)):
        n = reach[i]
        ways = totals[_SOURCE, :n]
        ways += costs.take(entries[i, :n], axis=1)[_BRANCH]
        decisions.append(ways[1::2] < ways[::2])
        totals = np.minimum(ways[1::2], ways[::2])
        if i + 1 in stage_ends:
            totals += np.float32(_ERROR_PER_BIT * _BITS_PER_STAGE)
            ending = totals.min(axis=0)
            better = np.flatnonzero(ending < least[:n])
            least[better], lengths[better] = ending[better], i + 1
            states[better] = totals[:, better].argmin(axis=0)
    return decisions, lengths, states
