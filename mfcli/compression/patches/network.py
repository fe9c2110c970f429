"""The small integer networks that turn a context into a choice of probability table."""

from functools import cache

import numpy as np

from mfcli.compression.tables import load_table

SHIFTS = (6, 7, 10)
LARGEST_ACTIVATION = 1023


def predict(name: str, features: np.ndarray) -> np.ndarray:
    """(outputs, n) integers from (n, inputs) uint8.

    Each layer is (W x + b) >> shift. It runs in float32 for speed, and is still exact on any BLAS:
    in whatever order that adds, every partial sum is an integer under 2**24, times 2**-shift.
    `largest_sum` gives the bound.
    """
    values = features.astype(np.float32).T
    for number, (weights, biases) in enumerate(_layers(name)):
        if number:
            values.clip(0, LARGEST_ACTIVATION, out=values)
        values = weights @ values
        values += biases
        np.floor(values, out=values)
    return values.astype(np.intp)


def largest_sum(name: str) -> float:
    """The most that any partial sum can reach in the network, on any input."""
    limits = 255, LARGEST_ACTIVATION, LARGEST_ACTIVATION
    return max(
        2**shift * float((limit * np.abs(weights).sum(1, float) + np.abs(biases[:, 0])).max())
        for shift, limit, (weights, biases) in zip(SHIFTS, limits, _layers(name), strict=True)
    )


@cache
def _layers(name: str) -> list[tuple[np.ndarray, np.ndarray]]:
    table = load_table("contexts")
    return [
        (
            table[f"{name}.{number}.weights"].astype(np.float32) / 2**shift,
            table[f"{name}.{number}.biases"].astype(np.float32)[:, None] / 2**shift,
        )
        for number, shift in enumerate(SHIFTS)
    ]
