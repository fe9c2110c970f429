"""The truncated SVD, by power iterations that stream over all frames."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

import numpy as np

from mfcli.background.textbook.matrix import DEFAULT_RANK, MatrixModel, as_rows
from mfcli.background.window import Window
from mfcli.linalg.gram import singular_pairs
from mfcli.media.frames import Planes
from mfcli.media.limits import check_memory
from mfcli.threads import ordered_map

_OVERSAMPLING = 10
_STRIDES = (3, 1)  # one for each iteration; in a long clip, the first can skip frames
_BLOCK_VALUES = 2_000_000


class SvdModel(MatrixModel):
    def __init__(self, window: Window, rank: int | None, seed: int) -> None:
        rank, values = rank or DEFAULT_RANK, window.pyramid.full.values_per_frame
        width = min(rank + _OVERSAMPLING, len(window.numbers), values)
        check_memory(5 * 4 * width * values, "separating this", "use a lower --rank or --width")
        # Frames are a better start than random vectors: they have had half an iteration.
        spread = np.linspace(window.numbers[0], window.numbers[-1], width).round().astype(int)
        start = as_rows(window.full("start", spread.tolist()))
        # The jitter keeps apart frames that are the same.
        jitter = np.random.default_rng(seed).random(start.shape, np.float32)
        Q = _principal(start + jitter * (1e-3 * np.abs(start).max()))
        # Later singular values lie closer together, and take more iterations to tell apart.
        for step, stride in enumerate(_STRIDES + (1,) * min(3, rank // 3)):
            numbers = window.numbers[:: stride if len(window.numbers) > 30 * width else 1]
            Q = _iterate(Q, window.full(f"power {step}", numbers))
        super().__init__(window, Q[:rank])

    def coefficients(self, numbers: Sequence[int], full: Iterable[Planes]) -> np.ndarray:
        return as_rows(full) @ self.basis.T


def _iterate(Q: np.ndarray, frames: Iterator[Planes]) -> np.ndarray:
    """Better leading singular vectors, as rows, from one pass (the Nystrom approximation)."""

    def multiply(frames: Sequence[Planes]) -> tuple[np.ndarray, np.ndarray]:
        block = as_rows(frames)
        weights = block @ Q.T
        return weights, weights.T @ block

    size = max(1, _BLOCK_VALUES // Q.shape[1])
    Y, gram = np.zeros_like(Q), np.zeros((len(Q), len(Q)))
    for weights, product in ordered_map(multiply, batched(frames, size)):
        Y += product
        gram += weights.T.astype(np.float64) @ weights
    s, vectors = singular_pairs(gram)
    return _principal((vectors / np.maximum(s, 1e-6 * s[0] + 1e-15)).T @ Y)


def _principal(rows: np.ndarray) -> np.ndarray:
    """The right singular vectors of a few long rows, less those of no weight."""
    rows = rows.astype(np.float64, copy=False)
    s, vectors = singular_pairs(rows @ rows.T)
    if not (rank := np.count_nonzero(s > 3e-7 * s[0])):
        return np.eye(1, rows.shape[1], dtype=np.float32)
    return ((vectors[:, :rank] / s[:rank]).T @ rows).astype(np.float32)
