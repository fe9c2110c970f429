"""The noise at each pixel of a block, told apart from motion."""

import math
from functools import lru_cache

import numpy as np

from mfcli.compression.stacks.neighbourhoods import smoothed

_SEGMENT = 32
_CUBE_FRAMES, _CUBES = 16, 3
_MEAN_STEP = 2 / np.sqrt(np.pi)
"""The mean size of the difference between two normal values."""
_LOW_SHARE = 0.25
_WHITE_ENOUGH = 0.85
_LEAST_SIDE = 4
_QUARTILE_STEP = 0.4506
"""The lower quartile of the size of the difference between two normal values."""
_NORMAL_ENOUGH = 0.5
_FLAT_ENOUGH = 0.8


def pixel_noise(values: np.ndarray) -> np.ndarray:
    """(pixels,) deviations of (frames, height, width) float32 values, of 16 frames or more."""
    frames = len(values)
    rows = values.reshape(frames, -1)
    steps = np.subtract(rows[1:], rows[:-1])
    np.abs(steps, out=steps)
    length = min(_SEGMENT, len(steps))
    segments = steps[: len(steps) // length * length].reshape(-1, length, rows.shape[1])
    means = np.full(length, 1 / (length * _MEAN_STEP), np.float32) @ segments
    # Whatever passes through a pixel now and then raises its mean, and not its median.
    noise = np.minimum(means.mean(axis=0), 1.25 * np.sort(means, axis=0)[len(means) // 2])
    # Few frames give a rough estimate, so take the neighbours' where that is within its error.
    around = smoothed(noise.reshape(values.shape[1:])).ravel().astype(np.float32)
    noise = np.where(np.abs(noise - around) < 3 * around / frames**0.5, around, noise)
    if min(values.shape[1:]) < _LEAST_SIDE:
        return noise
    white, fall, changing = _white_noise(values)
    if white >= _WHITE_ENOUGH * changing:
        return noise
    if (share := _calm_share(steps, noise)) < _NORMAL_ENOUGH:
        noise *= share / 2
    # A spectrum that is still falling at its end is that of texture. The noise lies below it.
    return np.minimum(noise, white / _WHITE_ENOUGH * min(fall / _FLAT_ENOUGH, 1))


def _calm_share(steps: np.ndarray, noise: np.ndarray) -> float:
    """The noise that the smaller steps suggest, over that which their mean does.

    Sharp things that change in every frame, such as the text of unrelated pages, raise the mean
    as noise would. But they leave many small steps between them, and noise does not.
    """
    sample = (steps[:: len(steps) // _SEGMENT + 1] / np.maximum(noise, 1e-30)).ravel()
    sample = sample[sample > 0]  # a step of 0 may be clipped or rounded noise
    place = len(sample) // 4
    return float(np.partition(sample, place)[place]) / _QUARTILE_STEP if len(sample) else 1


def _white_noise(values: np.ndarray) -> tuple[float, float, float]:
    """The floor of the spectrum over space and time, the share of that floor's power which the
    finest detail has, and the level that changes in time suggest.

    A drifting texture changes from frame to frame as noise does, but it fills only one plane of
    that spectrum. Noise fills all of it.
    """
    starts = np.linspace(0, len(values) - _CUBE_FRAMES, _CUBES + 2)[1:-1].astype(int)
    cubes = values[starts[:, None] + np.arange(_CUBE_FRAMES)]
    cubes -= cubes.mean(axis=1, keepdims=True)
    window = _window(cubes.shape[1:])
    spectrum = np.fft.rfftn(cubes * window, axes=(1, 2, 3))[:, 2:-1]
    powers = spectrum.real**2 + spectrum.imag**2
    top, left = (3 * side // 8 for side in values.shape[1:])
    white, finest = _floor(powers), _floor(powers[:, :, top : 1 - top or None, left:]).mean()
    weights = window[1:] * window[:-1]
    changing = (np.diff(cubes, axis=1) ** 2 * weights).sum(axis=(1, 2, 3)) / (2 * weights.sum())
    middle = np.argsort(white / np.maximum(changing, 1e-30))[_CUBES // 2]
    fall = finest / max(white.mean(), 1e-30)
    return math.sqrt(white[middle]), float(fall), math.sqrt(changing[middle])


def _floor(powers: np.ndarray) -> np.ndarray:
    """That of each cube. The power of white noise is exponentially distributed."""
    ordered = np.sort(powers.reshape(len(powers), -1))
    return ordered[:, int(_LOW_SHARE * ordered.shape[1])] / -np.log(1 - _LOW_SHARE)


@lru_cache(maxsize=4)
def _window(shape: tuple[int, ...]) -> np.ndarray:
    time, rows, columns = (np.sin(np.pi * (np.arange(side) + 0.5) / side) for side in shape)
    window = time[:, None, None] * rows[:, None] * columns
    return (window / np.linalg.norm(window)).astype(np.float32)
