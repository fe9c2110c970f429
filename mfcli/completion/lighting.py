"""How the light changes over a window of frames, found from a sample of their pixels.

The background of pixel p in frame t is offset[t] + design[t] . x[p]. The first column of `design`
is the frame's gain, which makes x[p][0] the empty scene. Further columns are the courses of
broad changes that are no gain, such as a lamp or the shadow of a cloud.

Arrays here are frames by pixels, in float32, with black at 0 and white at 1.
"""

from typing import NamedTuple

import numpy as np

from mfcli.linalg.gram import singular_pairs
from mfcli.linalg.noise import optimal_threshold
from mfcli.linalg.weighted import solve_rows

_LEAST_NOISE = 0.5 / 255
_LEAST_GAIN = 0.1
_MOST_CHANGES = 4
_LEAST_BREADTH = 0.08  # the share of the picture that a change must cover: more than a passer-by
_REWEIGHTINGS = 5


class Lighting(NamedTuple):
    design: np.ndarray
    offset: np.ndarray
    scene: np.ndarray
    """The sampled pixels at a gain of 1."""
    noise: float
    ridge: np.ndarray
    """For each column of `design`, the noise's variance over that of its coefficients."""
    misfit: np.ndarray
    """Each frame's median distance from the model."""

    def levelled(self, values: np.ndarray, frames: slice) -> np.ndarray:
        """The `values` of those `frames`, as they would be at a gain of 1."""
        return _levelled(values, self.design[frames, 0], self.offset[frames])


def fit_lighting(values: np.ndarray, known: np.ndarray, rank: int | None) -> Lighting:
    """Fit the gain and `rank` - 1 further changes, or as many as are broad and above the noise."""
    scene = known_median(values, known)
    for _ in range(2):
        gain, offset = fit_gains(values, known, scene)
        scene = known_median(_levelled(values, gain, offset), known)
    residual = (values - np.outer(gain, scene) - offset[:, None]) * known
    noise = _deviation(residual, known)
    courses, patterns = _broad_changes(residual, known, noise, rank)
    residual -= courses @ patterns
    noise = _deviation(residual, known)
    ridge = noise**2 / np.maximum(np.mean(patterns**2, axis=1), 1e-12)
    *design, offset = _bridge_gaps([gain, *courses.T, offset], known)
    misfit = known_median(np.abs(residual).T, known.T)
    return Lighting(np.column_stack(design), offset, scene, noise, np.append(1e-9, ridge), misfit)


def fit_gains(
    values: np.ndarray, known: np.ndarray, scene: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each frame the gain and offset that take `scene` to it, whatever moves in front."""
    level = scene.mean()
    basis = np.column_stack([scene - level, np.ones_like(scene)])
    change = values - scene
    residual = change - known_median(change.T, known.T)[:, None]
    weights = known.astype(np.float32)
    for _ in range(_REWEIGHTINGS):
        typical = (weights * np.abs(residual)).sum(axis=1) / (weights.sum(axis=1) + 1e-9)
        weights = known * trust(residual, np.maximum(typical, _LEAST_NOISE)[:, None])
        # On a flat scene the ridge holds the gain at 1, and leaves the change to the offset.
        fit = solve_rows(weights, weights * change, basis, (1e-2, 1e-6))
        residual = change - fit @ basis.T
    return 1 + fit[:, 0], fit[:, 1] - fit[:, 0] * level


def trust(residual: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    """Cauchy's weights: near 1 within the noise, and near 0 for what has moved in."""
    weights = np.square(residual / (2.5 * noise))
    weights += 1
    return np.reciprocal(weights, out=weights)


def known_median(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The median of each column's known values; 0 if it has none."""
    ordered = np.ascontiguousarray(np.where(known, values, np.float32(np.inf)).T)
    ordered.sort(axis=1)
    counts = np.count_nonzero(known, axis=0)
    return np.where(counts > 0, ordered[np.arange(len(ordered)), counts // 2], 0)


def _levelled(values: np.ndarray, gain: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return (values - offset[:, None]) / np.maximum(gain, _LEAST_GAIN)[:, None]


def _deviation(residual: np.ndarray, known: np.ndarray) -> float:
    median = known_median(np.abs(residual).reshape(-1, 1), known.reshape(-1, 1))
    return max(1.48 * float(median[0]), _LEAST_NOISE)


def _broad_changes(
    residual: np.ndarray, known: np.ndarray, noise: float, rank: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Courses (frames, k), of mean square 1, and patterns (k, pixels) within the residual."""
    count = len(residual)
    s, courses = singular_pairs((residual @ residual.T).astype(np.float64))
    courses = (courses[:, : rank - 1 if rank else _MOST_CHANGES] * count**0.5).astype(np.float32)
    patterns = courses.T @ residual / count
    if rank is None:
        squares = patterns.astype(np.float64) ** 2
        breadth = squares.mean(axis=1) ** 2 / np.maximum((squares**2).mean(axis=1), 1e-30)
        is_strong = s[: len(patterns)] > 2 * optimal_threshold(noise, residual.shape)
        chosen = is_strong & (breadth > _LEAST_BREADTH)
        courses, patterns = courses[:, chosen], patterns[chosen]
    if not len(patterns):
        return courses, patterns
    # So far the holes have counted as zeros, and whatever moves as light.
    weights = known.astype(np.float32)
    for _ in range(_REWEIGHTINGS):
        patterns = solve_rows(weights.T, (weights * residual).T, courses, 1e-2).T
        courses = solve_rows(weights, weights * residual, patterns.T, 1e-6)
        left = residual - courses @ patterns
        weights = known * trust(left, 2 * _deviation(left, known))
    scales = np.sqrt(np.mean(courses**2, axis=0)) + np.float32(1e-12)
    return courses / scales, patterns * scales[:, None]


def _bridge_gaps(series: list[np.ndarray], known: np.ndarray) -> list[np.ndarray]:
    """Give frames that are wholly missing the light of their neighbours."""
    seen, times = np.flatnonzero(known.any(axis=1)), np.arange(len(known))
    if not len(seen):
        return series
    return [np.interp(times, seen, each[seen]).astype(np.float32) for each in series]
