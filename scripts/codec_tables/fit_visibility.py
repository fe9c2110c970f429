"""From the measures of a step's errors to its score, and each score's coarsest step."""

import numpy as np
from scipy.optimize import nnls
from scores import Scorer
from shared import coded_for_the_eye, random_step, save_table, visual_space

from mfcli.compression.patches.visibility import Visibility, distortion_at
from mfcli.compression.tables import load_table

STEPS = ((0.008, 0.022), (0.022, 0.045), (0.045, 0.16))
USUAL_MISS = 0.15
SHARE_UNLIMITED = 0.7
"""Of the images, those that are busy enough to need a finer step than the coarsest."""


def fit(corpus: list[np.ndarray], rng: np.random.Generator) -> None:
    measures, distortions, steps = [], [], []
    for pixels in (_exposed(each, rng) for each in corpus if min(each.shape[:2]) >= 256):
        scorer, visibility = Scorer(pixels), Visibility(pixels, visual_space(pixels))
        for limits in STEPS:
            steps.append(step := random_step(rng, limits))
            measures.append(visibility.measures(step))
            distortions.append(distortion_at(scorer(coded_for_the_eye(pixels, step)[1])))
    relative, trust = np.array(measures) / np.array(distortions)[:, None], np.ones(len(steps))
    for _ in range(10):
        weights, _ = nnls(relative * trust[:, None], trust)
        trust = 1 / np.hypot(1, (relative @ weights - 1) / USUAL_MISS) ** 0.5
    print(f"distortions are foretold within {np.log(relative @ weights).std():.1%}")
    x, y = (np.log(each).reshape(-1, len(STEPS)) for each in (distortions, steps))
    power = np.ptp(y, axis=1).sum() / np.ptp(x, axis=1).sum()
    factor = np.exp(np.quantile((y - power * x)[:, 1], SHARE_UNLIMITED))
    fitted = {"visibility": weights, "coarsest": np.array([factor, power])}
    save_table("perception", load_table("perception") | fitted)


def _exposed(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """At times darker or grainy, as few wallpapers are."""
    values = pixels * rng.choice([1, 0.3], p=[0.8, 0.2])
    grain = rng.choice([0, 2, 5], p=[0.7, 0.2, 0.1]) * rng.normal(size=(*pixels.shape[:2], 1))
    return np.ascontiguousarray((values + grain).round().clip(0, 255), np.uint8)
