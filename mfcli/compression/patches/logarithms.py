"""Logarithms for the encoder's estimates, which take millions of them."""

import numpy as np


def rough_log2(values: np.ndarray) -> np.ndarray:
    """Of float32 values, from their bit patterns: up to 0.09 too low, and ten times as fast."""
    logs = values.view(np.int32).astype(np.float32)
    logs *= np.float32(2**-23)
    logs -= 127
    return logs


def summed_log2(values: np.ndarray) -> np.ndarray:
    """The sum of `rough_log2` along each row."""
    width = values.shape[-1]
    return (
        values.view(np.int32).astype(np.float32) @ np.full(width, np.float32(2**-23)) - 127 * width
    )
