"""Background that moves. Each function makes a layer, which paints itself on a picture in place."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from scripts.segmenter.scenes.dice import Dice
from scripts.segmenter.scenes.fields import (
    Field,
    Shape,
    Wave,
    blend,
    blurred,
    grid,
    ramp,
    rectangle,
    region,
    warped,
)

Layer = Callable[[np.ndarray, float], np.ndarray | None]
"""One that can hide an actor returns its opacity."""
_LEAF_HUES = (0.8, 1.15, 0.6), (1.25, 1.1, 0.55), (1.35, 0.85, 0.6), (1, 1, 1)


class Wind:
    """Where each pixel is read from: boughs sway, leaves flutter, and both come in gusts."""

    def __init__(self, dice: Dice, shape: Shape, reach: float, where: np.ndarray | float = 1):
        self._x, self._y = grid(shape)
        self._reach, self._where = reach, where
        self._gusts, self._gustiness = Wave(dice, dice.uniform(60, 400)), dice.uniform(0.1, 1.5)
        self._squalls = Field(dice, shape, dice.uniform(40, 200), change=0.01)
        size, rate = dice.log_uniform(25, 150), dice.log_uniform(0.01, 0.08)
        self._sway = [Field(dice, shape, size, change=rate) for _ in range(2)]
        self._flutter = Field(dice, shape, dice.uniform(10, 16), change=dice.log_uniform(0.05, 0.4))
        self._flutter_share, self._lift = dice.uniform(0.1, 0.6), dice.uniform(0.2, 0.9)

    def __call__(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        strength = np.exp(
            self._gustiness * (0.7 * self._gusts(time) + 0.7 * self._squalls(time) - 0.6)
        )
        reach = self._reach * np.minimum(strength, 4)
        flutter = np.minimum(1.3, self._flutter_share * reach) * self._flutter(time)
        across = reach * self._sway[0](time) + flutter
        down = reach * self._lift * self._sway[1](time) + flutter[::-1]
        return self._x + self._where * across, self._y + self._where * down


def sway(dice: Dice, shape: Shape) -> Layer:
    """The ground itself stirs, as a hedge or hot air makes it."""
    wind = Wind(dice, shape, dice.log_uniform(0.2, 4), region(dice, shape))

    def paint(picture: np.ndarray, time: float) -> None:
        picture[:] = warped(picture, *wind(time))

    return paint


def _crown(dice: Dice, shape: Shape, where: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """Twigs and leaves, as premultiplied RGBA."""
    canvas = np.zeros((*shape, 4), np.uint8)
    clumps = Field(dice, shape, dice.uniform(8, 35), 1)()
    density = where * ramp(clumps + dice.uniform(-0.7, 1), 1.5)
    for _ in range(dice.randint(0, 25)):
        start = np.array([dice.randrange(shape[1]), dice.randrange(shape[0])])
        if where[start[1], start[0]] > 0.5:
            twig = start + np.cumsum(dice.direction() * 9 + dice.arrays.normal(0, 4, (6, 2)), 0)
            bark = (*(0.4 * colour).tolist(), 255)
            cv2.polylines(canvas, [twig.astype(np.int32)], False, bark, dice.randint(1, 2), 16)
    leaf, variety = dice.log_uniform(0.8, 5), dice.uniform(0.15, 0.7)
    count = min(5000, int(density.size / leaf**2 * dice.uniform(0.15, 0.9)))
    rng = dice.arrays
    xs, ys = rng.integers(0, shape[1], count), rng.integers(0, shape[0], count)
    kept = rng.random(count) < density[ys, xs]
    tones = variety * (rng.standard_normal(count) + 0.6 * clumps[ys, xs])
    colours = (colour * np.exp(tones[:, None] + rng.normal(0, 0.08, (count, 3)))).clip(0, 255)
    for x, y, rgb in zip(*(each[kept].tolist() for each in (xs, ys, colours)), strict=True):
        axes = int(4 * leaf * dice.uniform(0.6, 1.5)), int(4 * leaf * dice.uniform(0.3, 0.8))
        cv2.ellipse(
            canvas, (4 * x, 4 * y), axes, dice.uniform(0, 180), 0, 360, (*rgb, 255), -1, 16, 2
        )
    return canvas


def foliage(dice: Dice, shape: Shape) -> Layer:
    """A tree in the wind, often against a bright sky."""
    where = region(dice, shape, 0.15)
    colour = np.array(dice.choice(_LEAF_HUES)) * dice.log_uniform(25, 190)
    crown, wind = _crown(dice, shape, where, colour), Wind(dice, shape, dice.log_uniform(0.5, 9))
    sky = dice.colour(dice.uniform(190, 280), 0.08) if dice.chance(0.5) else None
    if sky is None and dice.chance(0.5):  # the inside of a bush
        sky = dice.colour(dice.uniform(5, 45), 0.1)
    gaps = where * ramp(Field(dice, shape, 50, 2)() + dice.uniform(-0.5, 1.5), 0.2)
    shimmer, glitter = Field(dice, shape, 5, change=0.3), dice.log_uniform(0.01, 0.25)

    def paint(picture: np.ndarray, time: float) -> np.ndarray:
        if sky is not None:
            blend(picture, sky, gaps)
        moved = cv2.remap(crown, *wind(time), cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        leaves = np.array(cv2.split(moved), np.float32)
        alpha = leaves[3] * (1 / 255)
        picture *= 1 - alpha
        picture += leaves[:3] * (1 + glitter * shimmer(time))
        return alpha if sky is None else np.maximum(alpha, gaps)

    return paint


def boughs(dice: Dice, shape: Shape) -> Layer:
    """A young tree against the sky. Its few tufts of leaves swing far in the rare strong gusts."""
    colour = np.array(dice.choice(_LEAF_HUES)) * dice.log_uniform(20, 120)
    leaf, tuft = dice.log_uniform(1.2, 4.5), dice.uniform(3, 11)
    gusts, stiffness = Wave(dice, dice.uniform(80, 400)), dice.log_uniform(0.02, 0.12)
    sky, horizon = dice.colour(dice.uniform(170, 270), 0.06), dice.uniform(0.2, 1) * shape[0]
    is_sky = ramp(horizon + 12 * Field(dice, shape, 30, 2)() - grid(shape)[1]) * dice.chance(0.75)
    trunk, branches = np.array([dice.uniform(0, shape[1]), dice.uniform(0.2, 0.8) * shape[0]]), []
    for _ in range(dice.randint(4, 18)):
        way = (dice.direction() - (0, 0.5)) * dice.uniform(6, 20)
        twig = np.cumsum(np.vstack([(0, 0), way + dice.arrays.normal(0, 4, (5, 2))]), axis=0)
        tufts = twig[dice.arrays.integers(2, 6, dice.randint(1, 4))].repeat(dice.randint(5, 25), 0)
        leaves = tufts + dice.arrays.normal(0, tuft, tufts.shape)
        tones = np.exp(dice.arrays.normal(0, 0.35, len(leaves)))[:, None] * colour
        foot = trunk + dice.arrays.normal(0, (15, 30))
        branches.append((foot, twig, leaves, tones.tolist(), Wave(dice, dice.uniform(12, 60))))

    def paint(picture: np.ndarray, time: float) -> np.ndarray:
        canvas, strength = np.zeros((*shape, 4), np.uint8), stiffness * math.exp(gusts(time) - 0.5)
        for foot, twig, leaves, tones, swing in branches:
            angle = strength * (1 + swing(time))
            turn = np.array(
                [[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]]
            )
            points = (4 * (foot + twig @ turn)).astype(np.int32)
            cv2.polylines(canvas, [points], False, (*(0.5 * colour).tolist(), 255), 1, 16, 2)
            places = foot + leaves @ turn + dice.arrays.normal(0, 8 * strength, leaves.shape)
            for place, tone in zip((4 * places).astype(int).tolist(), tones, strict=True):
                cv2.circle(canvas, place, int(3 * leaf), (*tone, 255), -1, 16, 2)
        tree = np.array(cv2.split(canvas), np.float32)
        blend(picture, sky, is_sky)
        picture *= 1 - tree[3] / 255
        picture += tree[:3]
        return np.maximum(tree[3] / 255, is_sky)

    return paint


def water(dice: Dice, shape: Shape) -> Layer:
    """Ripples and swell in perspective, with glints, surf or the shore's reflection."""
    x, y = grid(shape)
    shore = shape[0] * (dice.uniform(0.1, 0.7) if dice.chance(0.55) else -0.3)
    below = y - shore + dice.gauss(0, 0.12) * (x - shape[1] / 2)
    where = ramp(below, 2)
    nearness = 0.3 + dice.uniform(0.3, 1.2) * np.maximum(below, 0) / shape[0]
    plane = (x - shape[1] / 2) / nearness, shape[0] * np.log(nearness) + dice.gauss(0, 0.25) * x

    def waves(size: float, roughness: int, speed: float) -> Field:
        flow, stretch = tuple(dice.direction() * dice.log_uniform(0.1, 2)), dice.uniform(1.5, 5)
        change = speed * dice.log_uniform(0.3, 2)
        return Field(dice, shape, size, roughness, flow, change, stretch, plane)

    ripples = waves(dice.log_uniform(2, 14), dice.randint(1, 3), 0.1)
    swell = waves(dice.log_uniform(15, 70), dice.randint(0, 1), 0.01)
    roughness, height = dice.log_uniform(0.02, 0.35), dice.log_uniform(0.01, 0.25)
    colour = dice.colour(dice.uniform(45, 180), 0.12)[:, None, None]
    mirror = dice.uniform(0.3, 1) if dice.chance(0.25) else 0
    glints = dice.uniform(1.3, 3) if dice.chance(0.3) else None
    surf = dice.uniform(0.5, 2) if dice.chance(0.55) else None
    foam, softness = dice.colour(dice.uniform(190, 255), 0.02), dice.log_uniform(0.25, 1.2)
    skew, fray = dice.uniform(-0.3, 0.2), dice.uniform(0.12, 0.6)

    def paint(picture: np.ndarray, time: float) -> None:
        small, large = ripples(time), swell(time)
        sea = colour * (1 + roughness * (small + skew * small * small) + height * large)
        if mirror:
            blend(sea, warped(picture, x + 3 * large, y + 15 * roughness * small), mirror)
        if glints:
            blend(sea, foam, ramp(small + 0.4 * large - glints, 0.5))
        if surf:
            sea *= 1 - 0.3 * ramp(np.roll(large, 5, 0) - surf, 1.5)  # the wave's dark face
            blend(sea, foam, ramp(large + fray * small - surf, softness))
        blend(picture, sea, where)

    return paint


def smoke(dice: Dice, shape: Shape) -> Layer:
    """Smoke, steam, dust or clouds."""
    flow = tuple(dice.direction() * dice.log_uniform(0.1, 2))
    billows = Field(dice, shape, dice.log_uniform(25, 110), dice.randint(1, 2), flow, 0.006)
    tones = Field(dice, shape, dice.log_uniform(12, 50), 1, flow, 0.02)
    source = 3 * blurred(region(dice, shape), 20) - dice.uniform(0.3, 3.3)
    colour = dice.colour(dice.uniform(150, 250) if dice.chance(0.8) else 60, 0.03)[:, None, None]
    opacity, softness = min(1, dice.uniform(0.4, 1.7)), dice.log_uniform(0.25, 4)
    growth, relief = Wave(dice, dice.uniform(100, 600)), dice.uniform(0.02, 0.14)

    def paint(picture: np.ndarray, time: float) -> np.ndarray:
        detail = tones(time)
        density = ramp(billows(time) + 0.25 * detail + source + growth(time), softness)
        blend(picture, colour * (1 + relief * detail), opacity * density)
        return (opacity * density) ** 3

    return paint


def fountain(dice: Dice, shape: Shape) -> Layer:
    """Falling water, or flames."""
    where = np.zeros(shape, np.float32)
    where[rectangle(dice, shape, 0.15, 0.9)] = dice.uniform(0.4, 1)
    where, stretch = blurred(where, dice.uniform(2, 10)), dice.log_uniform(0.1, 0.6)
    jets = Field(dice, shape, 30, 1, stretch=0.12)() * dice.uniform(0, 1.2)
    drops = Field(dice, shape, dice.log_uniform(5, 25), 2, (0, 3), 0.1, stretch)
    surge, colour = Wave(dice, 50), dice.colour(235, 0.03 if dice.chance(0.85) else 0.5)
    return lambda picture, time: blend(
        picture, colour, where * ramp(jets + drops(time) + 0.3 * surge(time) - 0.4, 2.5)
    )


def blinds(dice: Dice, shape: Shape) -> Layer:
    """Slats or a curtain that hangs from the top and swings in a draught."""
    x, y = grid(shape)
    left = dice.uniform(-0.2, 0.6) * shape[1]
    right, hem = left + dice.uniform(0.3, 1) * shape[1], dice.uniform(0.5, 1.2) * shape[0]
    pitch, opening = dice.log_uniform(0.8, 5), dice.uniform(0.2, 1.5)
    swing = Field(dice, shape, 400, change=dice.log_uniform(0.01, 0.06), stretch=0.15)
    hang = dice.log_uniform(1, 14) * (0.2 + y / shape[0])
    gusts, folds = Wave(dice, 200), dice.uniform(0.05, 0.4)
    colour = dice.colour(dice.uniform(70, 230))[:, None, None]

    def paint(picture: np.ndarray, time: float) -> None:
        push = swing(time) * math.exp(0.6 * gusts(time) - 0.3)
        across = x + hang * push
        slats = np.sin(across / pitch)
        cloth = ramp(across - left) * ramp(right - across) * ramp(hem - y + 2 * push)
        cloth *= ramp(slats + opening + 0.2 * push, 0.5)
        blend(picture, colour * (1 + folds * (slats + 0.3 * push)), cloth)

    return paint


def machine(dice: Dice, shape: Shape) -> Layer:
    """An escalator, a flickering screen, a blinking light or a clock: busy, but always there."""
    kind = dice.choice(["escalator", "screen", "light", "clock", "clock"])
    sides = {"escalator": (0.15, 0.6), "screen": (0.08, 0.3), "light": (0.015, 0.06)}
    box = rectangle(dice, shape, *sides.get(kind, (0.3, 0.4)))
    colour, speed = dice.colour(dice.uniform(120, 255)), dice.log_uniform(0.05, 1.5)
    pitch, depth, size = dice.uniform(0.7, 4), dice.uniform(0.1, 0.8), dice.uniform(0.25, 0.5)

    def paint(picture: np.ndarray, time: float) -> None:
        part = picture[:, *box]
        rows = np.arange(part.shape[1], dtype=np.float32)[:, None]
        if kind == "clock":
            text, count = np.zeros(part.shape[1:], np.uint8), int(time * speed)
            cv2.putText(text, f"12:{count // 60 % 60:02}:{count % 60:02}", (0, 12), 0, size, 255)
            blend(part, colour, text / np.float32(255))
        elif kind == "light":
            blend(part, colour, np.float32(math.sin(time * speed) > 0))
        else:
            phase = rows / (pitch * (4 if kind == "screen" else 1)) + time * speed
            part[:] = colour[:, None, None] * (1 - depth * ramp(np.sin(phase), 1.2))

    return paint


def rain(dice: Dice, shape: Shape) -> Layer:
    """Streaks of rain, or snowflakes, all over the picture."""
    is_snow = dice.chance(0.45)
    count, opacity = int(dice.log_uniform(40, 500)), dice.uniform(0.1, 0.8 if is_snow else 0.5)
    fall = np.array([dice.gauss(0, 0.25), 1]) * dice.uniform(*(0.5, 4) if is_snow else (5, 25))
    white = dice.colour(240, 0.02)

    def paint(picture: np.ndarray, time: float) -> None:
        mask = np.zeros(shape, np.uint8)
        starts = dice.arrays.uniform(0, shape[::-1], (count, 1, 2))
        streaks = np.hstack([starts, starts + fall * dice.arrays.uniform(0.3, 1, (count, 1, 1))])
        streaks = streaks.astype(np.int32)
        cv2.polylines(mask, streaks[count // 12 :], False, 130, 1, cv2.LINE_AA)
        cv2.polylines(mask, streaks[: count // 12], False, 255, 1 + is_snow, cv2.LINE_AA)
        blend(picture, white, blurred(mask * np.float32(opacity / 255), 0.7))

    return paint


def dapple(dice: Dice, shape: Shape) -> Layer:
    """The swaying shadow of a tree."""
    leaves = Field(dice, shape, dice.log_uniform(6, 40), 2, stretch=dice.uniform(1, 4))()
    shadow = ramp(leaves, dice.uniform(0.4, 2)) * region(dice, shape)
    light, wind = 1 - dice.uniform(0.2, 0.7) * shadow, Wind(dice, shape, dice.log_uniform(0.5, 5))

    def paint(picture: np.ndarray, time: float) -> None:
        picture *= warped(light[None], *wind(time))

    return paint
