"""The curves from which the encoder guesses its first step."""

import numpy as np
from scipy.optimize import nnls
from shared import analysed, save_table

from mfcli.compression.patches.body import pack_body
from mfcli.compression.patches.encoder import quantise_image
from mfcli.compression.patches.forecast import KNOTS, Forecast
from mfcli.compression.patches.rendering import Renderer
from mfcli.compression.quality import squared_error

VARIANTS = 3
SMOOTHNESS = 0.1
USUAL_MISS = 0.03


def fit(corpus: list[np.ndarray], rng: np.random.Generator) -> None:
    counts, errors, sizes = [], [], []
    for pixels, analysis, step in analysed(corpus * VARIANTS, rng, (7 / 255, 50 / 255)):
        coded = quantise_image(analysis, step)
        decoded, _ = Renderer(coded).render_like(pixels)
        rounding = pixels.size / 12 / 255**2
        counts.append(Forecast(level.sample for level in analysis.levels).counts_at_knots(step))
        errors.append((squared_error(pixels, decoded, 255) - rounding) / step**2)
        sizes.append(len(pack_body(coded)))
    curves = {"error": _fit_curve(counts, errors), "bytes": _fit_curve(counts, sizes)}
    save_table("forecast", curves)


def _fit_curve(counts: list[np.ndarray], totals: list[float]) -> np.ndarray:
    """A smooth curve, nowhere negative, with the least relative error in the totals."""
    bends = SMOOTHNESS * np.diff(np.eye(len(KNOTS)), 2, axis=0)
    relative = np.array(counts) / np.array(totals)[:, None]
    wanted = np.r_[np.ones(len(totals)), np.zeros(len(bends))]
    system, trust = np.r_[relative, bends], np.ones(len(wanted))
    for _ in range(10):  # Drawings, whose error clipping takes away, must not pull it off.
        curve, _ = nnls(system * trust[:, None], wanted * trust)
        trust[: len(totals)] = 1 / np.hypot(1, (relative @ curve - 1) / USUAL_MISS)
    return curve
