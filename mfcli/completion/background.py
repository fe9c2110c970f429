"""The low-rank background of one plane over a window of frames, with the holes as missing entries.

Each pixel is a robust regression on the window's lighting. What earlier windows saw of the scene
enters as one more observation, so that a hole may stay in place for longer than a window.
"""

from typing import NamedTuple

import numpy as np

from mfcli.completion.lighting import Lighting, fit_lighting, known_median, trust
from mfcli.linalg.weighted import solve_rows
from mfcli.threads import parallel_map

HOLE, BESIDE_HOLE, CLEAR = 0, 1, 32
"""The states of a pixel, in proportion to their weights: a mask often misses a rim or a shadow."""

_SAMPLED_PIXELS = 2000
_BLOCK_VALUES = 150_000
_FRAMES_WITHOUT_HOLES = 8  # enough for pixels that only later windows may need
_MOST_EVIDENCE = 12  # in frames, so that a change of the scene soon outweighs its past
_LEAST_LIKENESS = 0.25  # as the gain that takes this scene to the past one
_MOST_MISFIT = 0.015  # a median, as a share of white


class Scene(NamedTuple):
    """Each pixel of the empty scene, and how many clear frames' worth of evidence it has."""

    values: np.ndarray
    evidence: np.ndarray


class Background(NamedTuple):
    lighting: Lighting
    coefficients: np.ndarray
    """Rank by pixels."""
    evidence: np.ndarray
    fits: np.ndarray
    """Whether each frame shows this background. It does not if the camera moves."""

    @property
    def scene(self) -> Scene:
        """As it is in the window's last frame."""
        last = len(self.fits) - 1
        values = self.lighting.design[last] @ self.coefficients + self.lighting.offset[last]
        return Scene(values, np.minimum(self.evidence, _MOST_EVIDENCE))

    def at(self, frame: int, pixels: np.ndarray) -> np.ndarray:
        design, offset = self.lighting.design[frame], self.lighting.offset[frame]
        return design @ self.coefficients.take(pixels, axis=1) + offset


class PlaneWindow(NamedTuple):
    """Frames by pixels, in the clip's own type, with each one's state."""

    values: np.ndarray
    states: np.ndarray
    black: float
    span: float


def fit_background(
    window: PlaneWindow, past: Scene | None, rank: int | None, seed: int
) -> Background:
    """Fit a window, with the scene as other windows saw it as one more frame, after its own."""
    length, size = window.values.shape
    past = past or Scene(*np.zeros((2, size), np.float32))
    sampled = np.sort(np.random.default_rng(seed).integers(size, size=_SAMPLED_PIXELS))
    values, weights = _observations(window, past, slice(None), sampled)
    lighting = fit_lighting(values, weights > 0, rank)
    # Noise also sets neighbouring pixels apart, but a camera that moves does not.
    beside, their_weights = _observations(window, past, slice(None), np.maximum(sampled - 1, 0))
    grain = known_median(np.abs(values - beside).T, (weights * their_weights > 0).T)
    fits = lighting.misfit < grain + _MOST_MISFIT
    if not fits[-1] or lighting.design[-1, 0] < _LEAST_LIKENESS:  # there was a cut
        past = Scene(past.values, np.zeros_like(past.evidence))
    coefficients = np.zeros((lighting.design.shape[1], size), np.float32)
    evidence = np.zeros(size, np.float32)

    def fit(block: tuple[slice, np.ndarray]) -> None:
        frames, pixels = block
        rows = np.append(np.arange(length)[frames], length)
        observed = _observations(window, past, frames, pixels)
        coefficients[:, pixels], evidence[pixels] = _fit_pixels(*observed, lighting, rows)

    is_needed = window.states.min(axis=0) == HOLE
    few = slice(None, None, -1 - length // _FRAMES_WITHOUT_HOLES)
    parallel_map(fit, [*_blocks(slice(None), is_needed, length), *_blocks(few, ~is_needed, length)])
    return Background(lighting, coefficients, evidence, fits[:-1])


def _blocks(frames: slice, chosen: np.ndarray, length: int) -> list[tuple[slice, np.ndarray]]:
    pixels, step = np.flatnonzero(chosen), _BLOCK_VALUES // len(range(length)[frames])
    return [(frames, pixels[start : start + step]) for start in range(0, len(pixels), step)]


def _observations(
    window: PlaneWindow, past: Scene, frames: slice, pixels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Values from 0 to 1 and their weights, in clear frames, with the past in the last row."""
    stored, states = _gather(window.values, frames, pixels), _gather(window.states, frames, pixels)
    if stored.dtype.kind == "f":
        stored[states == HOLE] = window.black
    values, weights = np.empty((2, len(stored) + 1, len(pixels)), np.float32)
    levelled = np.subtract(stored, window.black, dtype=np.result_type(stored.dtype, np.float32))
    np.divide(levelled, window.span, out=values[:-1])
    np.multiply(states, np.float32(1 / CLEAR), out=weights[:-1])
    values[-1], weights[-1] = past.values[pixels], past.evidence[pixels]
    return values, weights


def _gather(array: np.ndarray, frames: slice, pixels: np.ndarray) -> np.ndarray:
    # `take` would first copy the whole of an array that is not contiguous.
    if frames.step is None:
        return array.take(pixels, axis=1)
    return np.array([row.take(pixels) for row in array[frames]])


def _fit_pixels(
    values: np.ndarray, weights: np.ndarray, lighting: Lighting, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients of some pixels, and their evidence."""
    levelled = lighting.levelled(values, rows)
    clear = weights[:-1] == 1
    clear_counts = np.count_nonzero(clear, axis=0)
    median = known_median(levelled[:-1], clear | (weights[:-1] > 0) & (clear_counts == 0))
    design, targets = lighting.design[rows], values - lighting.offset[rows, None]
    x = np.zeros((design.shape[1], len(median)), np.float32)
    x[0] = np.where(3 * clear_counts >= weights[-1], median, levelled[-1])
    # The start knows nothing of the further changes, so at first they count as noise.
    widest = lighting.noise * np.sqrt(1 + np.sum(1 / lighting.ridge[1:]))
    for noise in np.geomspace(widest, lighting.noise, 2 if len(x) == 1 else 4).tolist():
        trusted = trust(targets - design @ x, noise)
        trusted *= weights
        x = solve_rows(trusted.T, (trusted * targets).T, design, lighting.ridge).T
    return x, trusted.sum(axis=0)
