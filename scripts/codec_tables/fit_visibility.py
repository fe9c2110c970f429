"""From the measures of a step's errors to its score, and each score's coarsest step."""

import numpy as np
from scipy.optimize import nnls
from scores import Scorer
from shared import coded_for_the_eye, random_step, save_table, visual_space

from mfcli.compression.patches.inspection import seen_measures
from mfcli.compression.patches.visibility import Visibility, distortion_at
from mfcli.compression.tables import load_table

STEPS = ((0.008, 0.022), (0.022, 0.045), (0.045, 0.16))
USUAL_MISS = 0.15
SHARE_UNLIMITED = 0.7
"""Of the images, those that are busy enough to need a finer step than the coarsest."""


def fit(corpus: list[np.ndarray], rng: np.random.Generator) -> None:
    images = [each for each in corpus if min(each.shape[:2]) >= 256]
    steps, distortions, foretold, seen = _trials([_exposed(each, rng) for each in images], rng)
    x, y = (np.log(each).reshape(-1, len(STEPS)) for each in (distortions, steps))
    power = np.ptp(y, axis=1).sum() / np.ptp(x, axis=1).sum()
    factor = np.exp(np.quantile((y - power * x)[:, 1], SHARE_UNLIMITED))
    fitted = {"visibility": _weights(foretold, distortions), "coarsest": np.array([factor, power])}
    _, harder, _, also_seen = _trials([_extreme(each[:800, :800], rng) for each in images], rng)
    fitted["inspection"] = _weights(np.r_[seen, also_seen], np.r_[distortions, harder])
    save_table("perception", load_table("perception") | fitted)


def _trials(images: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """Steps, the distortions that they cause, and the measures before and after coding."""
    rows = []
    for pixels in images:
        scorer, visibility = Scorer(pixels), Visibility(pixels, visual_space(pixels))
        for step in (random_step(rng, limits) for limits in STEPS):
            decoded = coded_for_the_eye(pixels, step)[1]
            measures = visibility.measures(step), seen_measures(pixels, decoded)
            rows.append((step, distortion_at(scorer(decoded)), *measures))
    return list(map(np.array, zip(*rows, strict=True)))


def _weights(measures: np.ndarray, distortions: np.ndarray) -> np.ndarray:
    relative, trust = measures / distortions[:, None], np.ones(len(distortions))
    for _ in range(10):
        weights, _ = nnls(relative * trust[:, None], trust)
        trust = 1 / np.hypot(1, (relative @ weights - 1) / USUAL_MISS) ** 0.5
    print(f"distortions are told within {np.log(relative @ weights).std():.1%}")
    return weights


def _exposed(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """At times darker or grainy, as few wallpapers are."""
    values = pixels * rng.choice([1, 0.3], p=[0.8, 0.2])
    grain = rng.choice([0, 2, 5], p=[0.7, 0.2, 0.1]) * rng.normal(size=(*pixels.shape[:2], 1))
    return _as_pixels(values + grain)


def _extreme(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In a low key, and at times with stronger colours, colour noise or coloured lights."""
    grey = pixels.mean(axis=2, keepdims=True)
    values = (grey + rng.choice([1, 2.2]) * (pixels - grey)).clip(0, 255)
    values = 255 * (values / 255) ** rng.uniform(1, 4)
    if rng.random() < 0.25:
        values *= 0.1
        for y, x in rng.integers(0, pixels.shape[:2], (values.size // 3000, 2)):
            side = rng.integers(1, 5)
            values[y : y + side, x : x + side] += rng.uniform(80, 255, pixels.shape[2])
    return _as_pixels(values + rng.choice([0, 6], p=[0.75, 0.25]) * rng.normal(size=pixels.shape))


def _as_pixels(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values.round().clip(0, 255), np.uint8)
