"""Small recordings whose truth is known."""

import numpy as np
from scipy.ndimage import gaussian_filter, shift

NOISE = 20


def cells(rng, frames=200, height=50, width=70):
    """The light of a few flashing cells on an uneven ground."""
    y, x = np.mgrid[:height, :width]
    light = np.tile(600 + 3.0 * x + 40 * np.sin(y / 5), (frames, 1, 1))
    for row, column in rng.uniform(0, (height, width), (6, 2)):
        course = np.convolve(rng.random(frames) < 0.03, 0.85 ** np.arange(30))[:frames]
        light += 150 * course[:, None, None] * np.exp(-((y - row) ** 2 + (x - column) ** 2) / 30)
    return light


def drifting(rng, grain, speed, frames=64, side=48):
    """A texture of this grain that moves so many pixels a frame."""
    texture = gaussian_filter(rng.normal(size=(side + 8, side + 8 + int(speed * frames))), grain)
    texture *= 200 / texture.std()
    moved = (shift(texture, (0, -speed * i), order=1)[4:-4, 4 : 4 + side] for i in range(frames))
    return 2000 + np.array(list(moved))


def recorded(rng, light, dtype=np.uint16):
    return np.rint(rng.normal(light, NOISE)).astype(dtype)


def rms(values):
    return float(np.sqrt(np.mean(np.square(values, dtype=float))))
