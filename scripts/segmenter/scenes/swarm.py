"""Hundreds of particles under a microscope, too many to draw one by one."""

import cv2
import numpy as np

from scripts.segmenter.scenes.dice import Dice
from scripts.segmenter.scenes.fields import Shape, blurred, ramp

_FOCAL_PLANES = 4


class Swarm:
    """They drift and diffuse, also in and out of focus. Only those that are sharp are objects."""

    def __init__(self, dice: Dice, shape: Shape, level: float) -> None:
        """`level` is that of the ground."""
        self._rng, self._shape, self._time = dice.arrays, shape, 0.0
        is_suspension = dice.chance(0.5)  # a deep one, whose particles are many, small and faint
        self._radius = dice.log_uniform(0.55, 1.5 if is_suspension else 2.2)
        density = dice.log_uniform(*(0.012, 0.05) if is_suspension else (0.002, 0.03))
        count = int(density * np.prod(shape) / (1 + self._radius**2))
        self._places = self._rng.uniform(0, 1, (count, 3)) * (*shape, 2)
        self._strengths = np.exp(self._rng.normal(0, dice.uniform(0, 0.25), count))
        self._depth = dice.uniform(1, _FOCAL_PLANES - 1) * (is_suspension or dice.chance(0.5))
        self._diffusion = dice.log_uniform(0.15, 1.2) * np.array([1, 1, 0.05])
        self._drift = np.append(dice.direction() * dice.log_uniform(0.01, 0.6), 0)
        room = -level if level > 60 and dice.chance(0.75) else 255 - level
        strong = max(18, abs(room) * dice.log_uniform(0.12, 1))
        self._contrast = np.sign(room) * (dice.log_uniform(16, 50) if is_suspension else strong)
        self._tint = dice.colour(100, dice.uniform(0, 0.25))[:, None, None] / 100
        self._speckle = dice.log_uniform(2, 12) * dice.chance(0.7)  # of false colour
        self._halo = dice.uniform(0, 0.5) * dice.chance(0.4)

    def __call__(self, picture: np.ndarray, cover: np.ndarray, time: float) -> None:
        lapse, self._time = abs(time - self._time), time
        steps = self._rng.standard_normal(self._places.shape) * self._diffusion * lapse**0.5
        self._places = (self._places + steps + self._drift * lapse) % (*self._shape, 2)
        defocus = self._depth * np.abs(self._places[:, 2] - 1)
        spots, sharp = np.zeros((2, *self._shape), np.float32)
        for plane in range(_FOCAL_PLANES):
            radius = self._radius * (1 + 0.45 * plane)
            shares = np.maximum(1 - np.abs(defocus - plane), 0) * self._strengths
            layer = blurred(self._points(shares), radius) * (2 * np.pi * self._radius**2)
            spots += layer - self._halo * blurred(layer, 1.5 * radius)
            sharp += layer * (plane < 2)
        picture += self._tint * self._contrast * np.minimum(spots, 1.3)
        speckle = blurred(self._rng.standard_normal(picture.shape, np.float32), 1)
        picture += self._speckle * (speckle - speckle.mean(axis=0))
        peaks = cv2.dilate(sharp, np.ones((2 * int(1.5 * self._radius + 1) + 1,) * 2))
        np.maximum(cover, ramp(sharp / (peaks + 1e-6) - 0.4, 0.3) * (peaks > 0.3), out=cover)

    def _points(self, weights: np.ndarray) -> np.ndarray:
        """A picture with each weight shared among the four pixels around its particle."""
        corners, parts = np.divmod(self._places[:, :2], 1)
        picture = np.zeros(self._shape, np.float32)
        for corner in np.ndindex(2, 2):
            rows, columns = ((corners + corner) % self._shape).astype(int).T
            np.add.at(picture, (rows, columns), weights * np.abs(1 - parts - corner).prod(axis=1))
        return picture
