"""Foretelling a step's PSNR and bytes from a histogram of coefficients, so that few are tried."""

from collections.abc import Iterable

import numpy as np

from mfcli.compression.patches.analysis import PatchSample
from mfcli.compression.patches.coded import COARSEST_STEP, FINEST_STEP
from mfcli.compression.tables import load_table

KNOTS = np.arange(-2, 5.5, 0.5)
"""The log2 magnitudes, in steps, at which the fitted curves are given."""

_DROPPED_BITS = 20  # of a float32, which leaves its exponent and eight bins to an octave
_BIN_NUMBERS = np.arange(90 << 3, 142 << 3)
_BIN_CENTRES = ((2 * _BIN_NUMBERS + 1) << _DROPPED_BITS - 1).astype(np.uint32).view(np.float32)
_STEPS = np.geomspace(FINEST_STEP, COARSEST_STEP, 125)


class Forecast:
    """Each coefficient adds error and bits that depend on its magnitude in steps."""

    def __init__(self, samples: Iterable[PatchSample]) -> None:
        self._counts = np.zeros(len(_BIN_NUMBERS))
        for coefficients, _, weight in samples:
            bins = np.abs(coefficients).view(np.int32).ravel() >> _DROPPED_BITS
            self._counts += weight * np.bincount(bins, minlength=1 << 11)[_BIN_NUMBERS]

    def counts_at_knots(self, step: float) -> np.ndarray:
        """How many coefficients each knot stands for."""
        return np.array([self._totals(curve, np.array([step]))[0] for curve in np.eye(len(KNOTS))])

    def step_for_error(self, error: float) -> float:
        """The step that leaves this sum of squared errors, in peaks."""
        errors = self._totals(load_table("forecast")["error"], _STEPS) * _STEPS**2
        return _solve(error, np.maximum.accumulate(errors), _STEPS)

    def step_for_bytes(self, size: float) -> float:
        sizes = self._totals(load_table("forecast")["bytes"], _STEPS)
        return _solve(size, np.maximum.accumulate(sizes[::-1]), _STEPS[::-1])

    def _totals(self, curve: np.ndarray, steps: np.ndarray) -> np.ndarray:
        octaves = np.log2(_BIN_CENTRES) - np.log2(steps)[:, None]
        # Below the first knot a coefficient is dropped, and counts by its square.
        fading = 4 ** np.minimum(octaves - KNOTS[0], 0)
        return (np.interp(octaves, KNOTS, curve) * fading) @ self._counts


def _solve(wanted: float, rising: np.ndarray, steps: np.ndarray) -> float:
    tiny = 1e-30
    return float(np.exp(np.interp(np.log(wanted + tiny), np.log(rising + tiny), np.log(steps))))
