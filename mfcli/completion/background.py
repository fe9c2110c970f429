"""The low-rank background of one plane over a window of frames, with the holes as missing entries.

Each pixel is a robust regression on the window's lighting. What earlier windows saw of the scene
enters as one more observation, so that a hole may stay in place for longer than a window.
"""

from typing import NamedTuple

import numpy as np

from mfcli.completion.lighting import Lighting, fit_gains, fit_lighting, known_median, trust
from mfcli.linalg.weighted import solve_rows
from mfcli.threads import parallel_map

HOLE, BESIDE_HOLE, CLEAR = 0, 1, 32
"""The states of a pixel, in proportion to their weights: a mask often misses a rim or a shadow."""

_SAMPLED_PIXELS = 2000
_BLOCK_VALUES = 150_000
_FRAMES_WITHOUT_HOLES = 8  # enough for pixels that only later windows may need
_MOST_EVIDENCE = 12  # in frames, so that a change of the scene soon outweighs its past
_REWEIGHTINGS = 2
_ANOTHER_SCENE = 0.04  # a median difference, as a share of white
_MOST_MISFIT = 0.015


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
        return Scene(self.coefficients[0], self.evidence)

    def at(self, frame: int, pixels: np.ndarray) -> np.ndarray:
        design, offset = self.lighting.design[frame], self.lighting.offset[frame]
        return design @ self.coefficients.take(pixels, axis=1) + offset


class PlaneWindow(NamedTuple):
    """Frames by pixels, in the clip's own type, with each one's state."""

    values: np.ndarray
    states: np.ndarray
    black: float
    span: float

    def read(self, frames: slice, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values from 0 to 1, which are 0 in holes, and their states."""
        values, states = (each[frames].take(pixels, axis=1) for each in (self.values, self.states))
        if values.dtype.kind == "f":
            values[states == HOLE] = self.black
        scaled = np.subtract(values, self.black, dtype=np.result_type(values.dtype, np.float32))
        scaled /= self.span
        return scaled.astype(np.float32, copy=False), states


def fit_background(
    window: PlaneWindow, past: Scene | None, rank: int | None, seed: int
) -> Background:
    """Fit a window, given the scene as the `past` ones saw it."""
    length, size = window.values.shape
    sampled = np.sort(np.random.default_rng(seed).integers(size, size=_SAMPLED_PIXELS))
    values, states = window.read(slice(None), sampled)
    known = states != HOLE
    lighting = fit_lighting(values, known, rank)
    prior = _in_this_light(past, lighting, sampled, known.any(axis=0), size)
    coefficients = np.zeros((lighting.design.shape[1], size), np.float32)
    evidence = np.zeros(size, np.float32)

    def fit(block: tuple[slice, np.ndarray]) -> None:
        frames, pixels = block
        own_prior = Scene(prior.values[pixels], prior.evidence[pixels])
        fitted = _fit_pixels(*window.read(frames, pixels), lighting, frames, own_prior)
        coefficients[:, pixels], evidence[pixels] = fitted

    is_needed = window.states.min(axis=0) == HOLE
    few = slice(None, None, 1 + length // _FRAMES_WITHOUT_HOLES)
    parallel_map(fit, [*_blocks(slice(None), is_needed, length), *_blocks(few, ~is_needed, length)])
    # Noise also sets neighbouring pixels apart, but a camera that moves does not.
    beside, states_beside = window.read(slice(None), np.maximum(sampled - 1, 0))
    grain = known_median(np.abs(values - beside).T, (known & (states_beside != HOLE)).T)
    return Background(lighting, coefficients, evidence, lighting.misfit < grain + _MOST_MISFIT)


def _blocks(frames: slice, chosen: np.ndarray, length: int) -> list[tuple[slice, np.ndarray]]:
    pixels, step = np.flatnonzero(chosen), _BLOCK_VALUES // len(range(length)[frames])
    return [(frames, pixels[start : start + step]) for start in range(0, len(pixels), step)]


def _in_this_light(
    past: Scene | None, lighting: Lighting, sampled: np.ndarray, is_seen: np.ndarray, size: int
) -> Scene:
    """The past scene at this window's gain of 1; nothing, after a cut."""
    if past is not None:
        before, now = past.values[sampled], lighting.scene[None]
        shared = (is_seen & (past.evidence[sampled] > 0))[None]
        gain, offset = fit_gains(now, shared, before)
        if known_median(np.abs(now - gain * before - offset).T, shared.T)[0] < _ANOTHER_SCENE:
            return Scene(gain * past.values + offset, np.minimum(past.evidence, _MOST_EVIDENCE))
    return Scene(*np.zeros((2, size), np.float32))


def _fit_pixels(
    values: np.ndarray, states: np.ndarray, lighting: Lighting, frames: slice, prior: Scene
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients of some pixels, and their evidence."""
    clear = states == CLEAR
    clear_counts = np.count_nonzero(clear, axis=0)
    median = known_median(
        lighting.levelled(values, frames), clear | (states > 0) & (clear_counts == 0)
    )
    # The prior is one more frame, with a gain of 1 and no other change.
    design = np.vstack([lighting.design[frames], np.eye(1, len(lighting.ridge), dtype=np.float32)])
    targets = np.vstack([values - lighting.offset[frames, None], prior.values])
    weights = np.vstack([states * np.float32(1 / CLEAR), prior.evidence])
    x = np.zeros((len(lighting.ridge), len(median)), np.float32)
    x[0] = np.where(3 * clear_counts >= prior.evidence, median, prior.values)
    for _ in range(_REWEIGHTINGS + (len(x) > 1)):
        trusted = trust(targets - design @ x, lighting.noise)
        trusted *= weights
        x = solve_rows(trusted.T, (trusted * targets).T, design, lighting.ridge).T
    return x, trusted.sum(axis=0)
