"""A figure on a path, and drawing it with its shadow and its reflection."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from scripts.segmenter.scenes.dice import Dice
from scripts.segmenter.scenes.fields import Shape, Wave
from scripts.segmenter.scenes.figures import TEXTURE_CORNER, TEXTURE_SPAN, Figure
from scripts.segmenter.scenes.paths import Path

_PHASES = 10
_SUBPIXEL_BITS = 4
_SMALL = 24  # pixels; below it, OpenCV's smooth edges would fatten a shape too much
_SUPERSAMPLING = 4


class Pose(NamedTuple):
    """An actor's parts in the picture: all their points in a row, and where each part ends."""

    points: np.ndarray
    ends: list[int]
    colours: list[tuple[float, ...]]
    place: np.ndarray
    size: float
    velocity: np.ndarray

    def outlines(self, xy: np.ndarray) -> Iterator[np.ndarray]:
        """Each part of `xy`, which stands for the points, as OpenCV draws it."""
        fixed = np.rint(xy * 2**_SUBPIXEL_BITS).astype(np.int32)
        return (fixed[start:end] for start, end in zip([0, *self.ends], self.ends, strict=False))

    def draw(self, canvas: np.ndarray, xy: np.ndarray, line_type: int = cv2.LINE_AA) -> None:
        for outline, colour in zip(self.outlines(xy), self.colours, strict=True):
            cv2.fillPoly(canvas, [outline], colour, line_type, _SUBPIXEL_BITS)

    def cast_shadow(self, mask: np.ndarray, sun: np.ndarray, is_upright: bool) -> None:
        """`sun` is the shadow of a unit of height."""
        xy = self.points[:, :2] + self.points[:, 2:] * (sun + (0, is_upright))
        for depth in (-0.02, 0.04):  # a flat figure would cast none when the sun is at its side
            for outline in self.outlines(xy + (0, depth * self.size)):
                cv2.fillPoly(mask, [outline], 255, cv2.LINE_8, _SUBPIXEL_BITS)

    def reflect(self, canvas: np.ndarray) -> None:
        self.draw(canvas, self.points[:, :2] + self.points[:, 2:] * (0, 2), cv2.LINE_8)


class Actor:
    def __init__(
        self,
        dice: Dice,
        figure: Figure,
        path: Path,
        size: float,
        texture: np.ndarray | None,
        is_tailored: bool = False,
    ) -> None:
        """`texture` is a square RGBA factor on the colours of the figure, in 128ths.

        Unless it `is_tailored` to the figure, a large figure repeats it.
        """
        self.figure, self.path, self._size, self._texture = figure, path, size, texture
        self.is_crisp = False
        """Whether its edges are whole pixels, as in an animation or a simulation."""
        self._phase, self._poses = dice.uniform(0, _PHASES), {}
        self._coarsest_weave = math.inf if is_tailored else dice.log_uniform(0.4, 4)
        self._fidget = Wave(dice, dice.log_uniform(30, 300))
        self._restlessness = 0 if figure.is_rigid else dice.log_uniform(0.1, 2) * dice.chance(0.7)

    def keep_still(self) -> None:
        self._restlessness = 0

    def pose(self, time: float, perspective: float, horizon: float) -> Pose:
        """`perspective` is how much larger things are for each row below `horizon`."""
        step, fidget = self.path.at(time), self._restlessness * self._fidget(time)
        size = self._size * float(np.clip(1 + perspective * (step.place[1] - horizon), 0.3, 2))
        phase = int(self._phase + fidget / 2 + step.travelled / size * _PHASES) % _PHASES
        points, ends, colours = self._parts(0 if self.figure.is_rigid else phase)
        x, y = step.heading / np.hypot(*step.heading)
        if self.figure.is_upright:
            facing = -1 if x < 0 and self.figure.can_mirror else 1
            turn = [[facing, 0, 0], [0.012 * fidget, 1, 0], [0, 0, 1]]
        else:
            turn = [[x, y, 0], [-y, x, 0], [0, 0, 1]]
        points = points @ (size * np.array(turn)) + (*step.place, 0)
        return Pose(points, ends, colours, step.place, size, step.velocity)

    def _parts(self, phase: int) -> tuple[np.ndarray, list[int], list[tuple[float, ...]]]:
        if phase not in self._poses:
            outlines, colours = zip(*self.figure.parts(phase / _PHASES * math.tau), strict=True)
            ends = np.cumsum([len(each) for each in outlines]).tolist()
            rgba = [(*each.tolist(), 255) for each in colours]
            self._poses[phase] = np.vstack(outlines), ends, rgba
        return self._poses[phase]

    def paint(self, pose: Pose, picture: np.ndarray, cover: np.ndarray, shutter: float) -> None:
        """Draw on `picture`, and add to `cover` the share of each pixel that the actor hides."""
        smear = np.clip(pose.velocity * shutter, -12, 12)
        box = _box(pose.points[:, :2], 2 + np.abs(smear) / 2, cover.shape)
        if box is None:
            return
        corner = np.array([box[1].start, box[0].start])
        sprite = self._sprite(pose, corner, cover[box].shape)
        if np.abs(smear).max() > 1:
            sprite = cv2.filter2D(sprite, -1, streak(smear), borderType=cv2.BORDER_REPLICATE)
        planes = np.array(cv2.split(sprite), np.float32)
        alpha = planes[3] * (1 / 255)
        part = picture[:, *box]
        part *= 1 - alpha
        part += planes[:3]
        if pose.size < _SMALL / 3:  # a speck counts even where it covers no pixel by half
            alpha /= max(float(alpha.max()), 0.12)
        np.maximum(cover[box], alpha, out=cover[box])

    def _sprite(self, pose: Pose, corner: np.ndarray, shape: Shape) -> np.ndarray:
        xy = pose.points[:, :2] - corner
        zoom = _SUPERSAMPLING if pose.size < _SMALL and not self.is_crisp else 1
        sprite = np.zeros((shape[0] * zoom, shape[1] * zoom, 4), np.uint8)
        pose.draw(
            sprite,
            (xy + 0.5) * zoom - 0.5,
            cv2.LINE_8 if zoom > 1 or self.is_crisp else cv2.LINE_AA,
        )
        sprite = cv2.resize(sprite, shape[::-1], interpolation=cv2.INTER_AREA)
        if self._texture is None:
            return sprite
        scale = min(pose.size * TEXTURE_SPAN / len(self._texture), self._coarsest_weave)
        x, y = pose.place - corner + TEXTURE_CORNER * pose.size
        placing = np.array([[scale, 0, x], [0, scale, y]])
        texture = cv2.warpAffine(self._texture, placing, shape[::-1], None, 1, cv2.BORDER_REFLECT)
        return cv2.multiply(sprite, texture, scale=1 / 128)


def streak(smear: np.ndarray) -> np.ndarray:
    """The kernel of a motion blur."""
    reach = int(np.abs(smear).max() / 2) + 1
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    x, y = np.rint(reach + np.linspace(-0.5, 0.5, 25)[:, None] * smear).astype(int).T
    np.add.at(kernel, (y, x), 1 / 25)
    return kernel


def _box(xy: np.ndarray, margin: np.ndarray, shape: Shape) -> tuple[slice, slice] | None:
    left, top = np.maximum(xy.min(axis=0) - margin, 0).astype(int).tolist()
    right, bottom = np.minimum(xy.max(axis=0) + margin + 1, shape[::-1]).astype(int).tolist()
    return np.s_[top:bottom, left:right] if left < right and top < bottom else None
