"""The figures of a stack, added up as its parts are encoded."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Tally:
    values: int = 0
    error_norm: float = 0
    """The root of the sum of squared errors. The sum itself could overflow."""
    largest_error: float = 0
    stored: int = 0
    rank: int = 0
    """The highest of any block."""
    noise: float = 0
    """The mean deviation of what was taken for noise."""
    verbatim: int = 0
    cells: int = 0
    """Those of the sparse part."""

    def __add__(self, other: Tally) -> Tally:
        values = self.values + other.values
        return Tally(
            values,
            math.hypot(self.error_norm, other.error_norm),
            max(self.largest_error, other.largest_error),
            self.stored + other.stored,
            max(self.rank, other.rank),
            self.noise + (other.noise - self.noise) * (other.values / max(values, 1)),
            self.verbatim + other.verbatim,
            self.cells + other.cells,
        )

    def psnr(self, peak: float) -> float:
        """Over the values that are not verbatim."""
        if not self.error_norm:
            return math.inf
        count = max(self.values - self.verbatim, 1)
        return 10 * math.log10(count) + 20 * math.log10(peak / self.error_norm)
