"""How the light changes over a window of frames, found from a sample of their pixels.

The background of pixel p in frame t is offset[t] + design[t] . x[p]. The first column of `design`
is the frame's gain, which makes x[p][0] the empty scene. Further columns are the courses of
broad changes that are no gain, such as a lamp or the shadow of a cloud.

Arrays here are frames by pixels, in float32, with black at 0 and white at 1.
"""

from typing import NamedTuple

import numpy as np

from mfcli.linalg.gram import singular_pairs
from mfcli.linalg.weighted import solve_rows

_LEAST_NOISE = 0.5 / 255
_LEAST_GAIN = 0.1
_MOST_CHOSEN_RANK, _MOST_RANK = 5, 16
_LEAST_IMPROVEMENT = 0.2  # of a robust loss, for which one more change is fitted
_REWEIGHTINGS = 5


class Lighting(NamedTuple):
    design: np.ndarray
    offset: np.ndarray
    noise: float
    ridge: np.ndarray
    """For each column of `design`, the noise's variance over that of its coefficients."""
    misfit: np.ndarray
    """Each frame's median distance from the model."""

    def levelled(self, values: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """The `values` of those `frames`, as they would be at a gain of 1."""
        return _levelled(values, self.design[frames, 0], self.offset[frames])


def fit_lighting(values: np.ndarray, known: np.ndarray, rank: int | None) -> Lighting:
    """Fit the gain and `rank` - 1 further changes, or as many as clearly help."""
    scene = known_median(values, known)
    for _ in range(2):
        gain, offset = _fit_gains(values, known, scene)
        scene = known_median(_levelled(values, gain, offset), known)
    residual = (values - np.outer(gain, scene) - offset[:, None]) * known
    courses, patterns = _further_changes(residual, known, rank)
    residual -= courses @ patterns
    noise = _deviation(residual, known)
    ridge = noise**2 / np.maximum(np.mean(patterns**2, axis=1), 1e-12)
    *design, offset = _bridge_gaps([gain, *courses.T, offset], known)
    misfit = known_median(np.abs(residual).T, known.T)
    return Lighting(np.column_stack(design), offset, noise, np.append(1e-9, ridge), misfit)


def _fit_gains(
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


def _further_changes(
    residual: np.ndarray, known: np.ndarray, rank: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Courses (frames, k), of mean square 1, and patterns (k, pixels) within the residual."""
    courses, patterns = residual[:, :0], residual[:0]
    left = residual
    for _ in range(min(rank or _MOST_CHOSEN_RANK, _MOST_RANK, len(residual)) - 1):
        leading = singular_pairs((left @ left.T).astype(np.float64))[1][:, :1] * len(left) ** 0.5
        wider = _refit(residual, known, np.hstack([courses, leading], dtype=np.float32))
        wider_left = (residual - wider[0] @ wider[1]) * known
        # A change of light fits its pixels to within the noise. Passers-by never do.
        noise = _deviation(wider_left, known)
        before, after = (-np.log(trust(each, noise)).mean() for each in (left, wider_left))
        if rank is None and after >= before * (1 - _LEAST_IMPROVEMENT) - 0.01:
            break
        (courses, patterns), left = wider, wider_left
    return courses, patterns


def _refit(
    residual: np.ndarray, known: np.ndarray, courses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Alternate between patterns and courses, trusting ever less what neither explains."""
    weights = known.astype(np.float32)
    for _ in range(_REWEIGHTINGS):
        weighted = weights * residual
        patterns = solve_rows(weights.T, weighted.T, courses, 1e-2).T
        courses = solve_rows(weights, weighted, patterns.T, 1e-6)
        scales = np.sqrt(np.mean(courses**2, axis=0)) + np.float32(1e-12)
        courses, patterns = courses / scales, patterns * scales[:, None]
        left = residual - courses @ patterns
        typical = float(np.vdot(weights, np.abs(left)) / (weights.sum() + 1e-9))
        weights = known * trust(left, max(typical, _LEAST_NOISE))
    return courses, patterns


def _bridge_gaps(series: list[np.ndarray], known: np.ndarray) -> list[np.ndarray]:
    """Give frames that are wholly missing the light of their neighbours."""
    seen, times = np.flatnonzero(known.any(axis=1)), np.arange(len(known))
    if not len(seen):
        return series
    return [np.interp(times, seen, each[seen]).astype(np.float32) for each in series]
