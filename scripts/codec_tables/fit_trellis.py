"""The quantiser's quick model of bits: its measure of activity, and each index's cost."""

import numpy as np
from scipy.optimize import nnls
from shared import analysed, save_table

from mfcli.compression.patches import trellis

INDICES = trellis.FOLD // 2 + 3
ROUNDS = 5
PRIOR = 0.01


def fit(corpus: list[np.ndarray], rng: np.random.Generator) -> None:
    tiles = [
        analysis.levels[0].blocks(analysis.levels[0].tiles[0]) / np.float32(step)
        for _, analysis, step in analysed(corpus, rng)
    ]
    for blocks in tiles:
        blocks[..., 0] = 0
    weights = _fit_weights(tiles)
    bits = _laplace_bits()
    save_table("trellis", {"weights": weights, "bits": bits})
    for _ in range(ROUNDS):
        choices = trellis.tabulate_choices(bits)
        counts = sum(_count_indices(blocks, choices) for blocks in tiles)
        # Without a prior, an index that is dear is never chosen, and so grows dearer for ever.
        counts += (20 + PRIOR * counts.sum(axis=-1, keepdims=True)) * 2 ** -_laplace_bits()
        shares = counts / counts.sum(axis=-1, keepdims=True)
        bits = _with_signs(-np.log2(shares))
        # Larger magnitudes are folded onto these indices, so their costs must rise gently.
        bits[..., 5:] = bits[..., 4:5] + 0.25 * np.arange(1, INDICES - 4)
    save_table("trellis", {"weights": weights, "bits": bits.astype(np.float32)})


def _fit_weights(tiles: list[np.ndarray]) -> np.ndarray:
    """Predict each coefficient's log magnitude from all the others around it."""
    gram = 1e-3 * np.eye(128)
    for blocks in tiles:
        busy = np.flatnonzero(np.abs(blocks).max(axis=-1) > 0.9)
        rows = trellis.surroundings(np.abs(blocks), busy).astype(float)
        rows /= np.sqrt(0.05 + rows[:, :64].mean(axis=1, keepdims=True))
        gram += rows.T @ rows
    weights = np.zeros((64, 128), np.float32)
    for target in range(1, 64):
        others = np.arange(128) != target
        root = np.linalg.cholesky(gram[others][:, others])
        weights[target, others], _ = nnls(root.T, np.linalg.solve(root, gram[others, target]))
    return weights


def _laplace_bits() -> np.ndarray:
    mean = 0.15 + 2 ** ((np.arange(trellis.ACTIVITIES) - 14) / 2.5)[:, None, None]
    return _with_signs(
        np.log2(1 + 1 / mean) * np.arange(INDICES) + np.log2(1 + mean) * np.ones((2, 1))
    )


def _with_signs(bits: np.ndarray) -> np.ndarray:
    return bits + (np.arange(INDICES) > 0)


def _count_indices(blocks: np.ndarray, choices: trellis.Choices) -> np.ndarray:
    indices = (np.abs(trellis.quantise(blocks, choices)).reshape(-1, 64) + 1) // 2
    lengths = trellis.STAGE_EDGES[trellis.count_stages(indices > 0)]
    places = np.flatnonzero(lengths > 1)
    activity = trellis.measure_activity(np.abs(blocks), places)
    counts = np.zeros((trellis.ACTIVITIES, 2, INDICES))
    states = np.zeros(len(places), int)
    for i in range(1, 64):
        index, live = indices[places, i], lengths[places] > i
        np.add.at(
            counts, (activity[i, live], states[live] % 2, index[live].clip(max=INDICES - 1)), 1
        )
        states = trellis.NEXT_STATE[states, index % 2]
    return counts
