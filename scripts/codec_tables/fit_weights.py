"""The steps for the eye: a search, one number at a time, for the fewest bytes at equal scores.

It starts from the table as it is.
"""

import numpy as np
from scores import Scorer
from shared import coded_for_the_eye, save_table

from mfcli.compression.tables import load_table

SCORE = 80
EVERY = 4
LEAST_GAIN = 4e-4
LOG_BYTES_PER_POINT, POINTS_PER_OCTAVE = 0.055, 14
STRIDES = {"bands": (0.3, 0.13), "masking": (0.08, 0.7, 0.08, 0.7, 0.3)}
FIXED = {("bands", (0, 0, 0)), ("bands", (0, 0, 1))}
FIXED |= {("masking", (level, group, 4)) for level in range(2) for group in range(2)}
"""The first and the gains for lightness would only trade with the image's step. The slope of
lightness is set by eye: the score prefers a steeper one, which smooths skin."""


def fit(corpus: list[np.ndarray], rng: np.random.Generator) -> None:
    images = [(each, Scorer(each)) for each in corpus[::EVERY] if min(each.shape[:2]) >= 256]
    table, step = load_table("perception"), 0.026

    def measure() -> tuple[float, float]:
        """Log bytes, as if the score were on target, and that score."""
        results = [(coded_for_the_eye(pixels, step), scorer) for pixels, scorer in images]
        score = np.mean([scorer(decoded) for (_, decoded), scorer in results])
        log_bytes = np.mean([np.log(size) for (size, _), _ in results])
        return log_bytes - LOG_BYTES_PER_POINT * (score - SCORE), score

    places = [(name, at) for name in STRIDES for at in np.ndindex(table[name].shape)]
    for number, (name, at) in enumerate(each for each in places if each not in FIXED):
        if number % 6 == 0:
            step *= 2 ** ((measure()[1] - SCORE) / POINTS_PER_OCTAVE)
            best = measure()[0]
        start = table[name][at]
        for stride in (STRIDES[name][at[-1]], -STRIDES[name][at[-1]]):
            table[name][at] += stride
            while (cost := measure()[0]) < best - LEAST_GAIN:
                best = cost
                table[name][at] += stride
            table[name][at] -= stride
            if not np.isclose(table[name][at], start):
                break
    save_table("perception", table)
