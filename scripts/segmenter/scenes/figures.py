"""The shapes of things that move, as polygons in units of the thing's size.

A point is (x, y, z): its place in the picture, with the feet at the origin and y downwards, and
its height above the ground, from which shadows and reflections follow.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from scripts.segmenter.scenes.dice import Dice

Part = tuple[np.ndarray, np.ndarray]
Palette = Callable[[], np.ndarray]

TEXTURE_CORNER, TEXTURE_SPAN = np.array([-0.65, -1.1]), 1.3
"""The square that a figure's texture is stretched over."""
_TURN = np.linspace(0, math.tau, 14, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])


class Figure(NamedTuple):
    parts: Callable[[float], list[Part]]
    """Points and a colour for each part, from back to front, at a phase of the gait."""
    is_upright: bool = True
    """Otherwise it is seen from above, and turns to where it goes."""
    is_rigid: bool = False
    can_mirror: bool = True


def _oval(x: float, y: float, width: float, height: float) -> np.ndarray:
    return _CIRCLE * (width, height) + (x, y)


def _limb(start, end, start_width: float, end_width: float) -> np.ndarray:
    ends = np.vstack([_CIRCLE * start_width + start, _CIRCLE * end_width + end])
    return cv2.convexHull(ends.astype(np.float32))[:, 0]


def _standing(outlines: list[tuple[np.ndarray, np.ndarray]]) -> list[Part]:
    return [(np.column_stack([points, -points[:, 1]]), colour) for points, colour in outlines]


def _lying(outlines: list[tuple[np.ndarray, np.ndarray]]) -> list[Part]:
    return [(np.column_stack([p, np.full(len(p), 0.15)]), colour) for p, colour in outlines]


def _towards(start, angle: float, length: float) -> np.ndarray:
    """From `start`, at an angle from straight down."""
    return np.add(start, (length * math.sin(angle), length * math.cos(angle)))


def person(dice: Dice, palette: Palette) -> Figure:
    """Walking, seen from any side; some ride a bicycle, stand on a board or carry a bag."""
    shirt, trousers, extra = palette(), palette(), palette()
    trousers = shirt if dice.chance(0.25) else trousers
    skin = np.array([1, 0.76, 0.62]) * dice.uniform(60, 230) if dice.chance(0.8) else palette()
    hair, sleeves = dice.colour(dice.log_uniform(10, 120)), skin if dice.chance(0.3) else shirt
    shins = skin if dice.chance(0.15) else trousers
    profile, bulk = dice.uniform(0.1, 1), dice.uniform(0.8, 1.45)
    stride, lean = dice.uniform(0.2, 0.55) * profile, dice.gauss(0, 0.03 + 0.2 * dice.chance(0.15))
    gesture, head = dice.uniform(0, 2.2) * dice.chance(0.3), dice.uniform(0.055, 0.08)
    gear = dice.pick({None: 10, "bag": 3, "coat": 2, "print": 3, "bicycle": 1.5, "board": 1})
    spread = bulk * (0.085 - 0.06 * profile)

    def parts(phase: float) -> list[Part]:
        hips, neck = np.array([0, -0.5]), _towards((0, -0.5), math.pi - lean, 0.31)
        drawn = []
        if gear == "bicycle":
            for x in (-0.3 * profile, 0.3 * profile):
                rim = _oval(x, -0.18, 0.18 * profile, 0.18)
                drawn += [(_limb(rim[i - 1], rim[i], 0.014, 0.014), hair) for i in range(len(rim))]
                drawn.append((_limb((x, -0.18), (x / 2, -0.5), 0.015, 0.015), extra))
        if gear == "board":
            drawn.append((_oval(0, 0, 0.55, 0.06), extra))
        arms = []
        for side in (-1, 1):
            swing, shade = side * stride * math.sin(phase), 1 + 0.1 * side
            hip, shoulder = hips + (0.55 * side * spread, 0), neck + (1.3 * side * spread, 0.03)
            knee = _towards(hip, swing + 0.04 * side, 0.25)
            ankle = _towards(knee, swing - stride * max(0, side * math.cos(phase)), 0.23)
            elbow = _towards(shoulder, side * (0.12 + gesture / 3) - swing, 0.17)
            hand = _towards(elbow, 0.2 * profile + gesture - swing, 0.16)
            drawn += [
                (_limb(hip, knee, 0.052 * bulk, 0.04 * bulk), trousers * shade),
                (_limb(knee, ankle, 0.04 * bulk, 0.027 * bulk), shins * shade),
                (_oval(*(ankle + (0.02 * profile, 0)), 0.03 + 0.025 * profile, 0.022), hair),
            ]
            arms += [
                (_limb(shoulder, elbow, 0.036 * bulk, 0.03 * bulk), shirt * shade),
                (_limb(elbow, hand, 0.028 * bulk, 0.02), sleeves * shade),
                (_oval(*hand, 0.022, 0.028), skin),
            ]
        chest, face = 0.055 * bulk + 0.7 * spread, neck + (0.01, -0.04 - head)
        hem = hips + (0, 0.12 if gear == "coat" else -0.04)
        drawn += [*arms[:3], (_limb(neck, face, 0.03, 0.03), skin * 0.8)]
        drawn.append((_limb(neck + (0, 0.075), hem, chest, 0.92 * chest), shirt))
        if gear in ("bag", "print"):
            middle = neck + (-0.11 * (gear == "bag"), 0.16)
            drawn.append((_oval(*middle, 0.035 + 0.03 * (gear == "bag"), 0.11), extra))
        drawn += [*arms[3:], (_oval(*face, 0.8 * head, head), skin)]
        drawn.append((_oval(*(face - (0.012, 0.35 * head)), 0.82 * head, 0.72 * head), hair))
        return _standing(drawn)

    return Figure(parts)


def vehicle(dice: Dice, palette: Palette, heading: float) -> Figure:
    """A car, van, lorry or boat, built of boxes and seen from above at an angle."""
    paint, glass, tyre = palette(), dice.colour(dice.log_uniform(12, 150), 0.1), dice.colour(15)
    pitch, width = dice.uniform(0.05, 1.1), dice.uniform(0.17, 0.24)
    yaw = math.atan2(math.sin(heading) / max(math.sin(pitch), 0.3), math.cos(heading))
    turn = np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]])
    light = dice.direction()

    def projected(points: np.ndarray) -> np.ndarray:
        ground, height = points[:, :2] @ turn, points[:, 2] * math.cos(pitch)
        return np.column_stack([ground[:, 0], ground[:, 1] * math.sin(pitch) - height, height])

    def box(back, front, low, high, colour, taper=0.0, inset=None) -> list[Part]:
        corners = np.array([(back, -width), (front, -width), (front, width), (back, width)])
        roof = corners + (corners.mean(axis=0) - corners) * (taper, taper / 2)
        lower, upper = (np.column_stack([p, [z] * 4]) for p, z in ((corners, low), (roof, high)))
        faces = []
        for i, normal in enumerate(np.array([(-1, 0), (0, -1), (1, 0), (0, 1)]) @ turn):
            face = np.array([lower[i - 1], lower[i], upper[i], upper[i - 1]])
            if normal[1] > -taper:
                faces.append((face, colour * (0.72 + 0.25 * normal @ light)))
                if inset is not None:
                    faces.append((face + (face.mean(axis=0) - face) * 0.2, inset))
        return [(projected(face), tone) for face, tone in [*faces, (upper, colour)]]

    belt, is_lorry = dice.uniform(0.17, 0.24), dice.chance(0.25)
    drawn = box(-0.5, 0.5, 0.04, 0.1, dice.choice([paint, paint * 0.6, tyre * 3]))
    drawn += box(-0.5, 0.5, 0.1, belt, paint, 0.05)
    side = width * math.copysign(1, turn[1, 1])
    end, lamp = 0.5 * math.copysign(1, turn[0, 1]), dice.colour(dice.uniform(150, 255), 0.3)
    for sign in (-1, 1):
        wheel = _oval(0.3 * sign, 0.075, 0.075, 0.075)
        drawn.append((projected(np.insert(wheel, 1, side, axis=1)), tyre))
        beam = _oval(0.7 * sign * width, 0.75 * belt, 0.04, 0.022)
        drawn.append((projected(np.insert(beam, 0, end, axis=1)), lamp))
    if is_lorry:
        cargo = box(-0.5, 0.22, belt, dice.uniform(0.3, 0.55), palette())
        cab = box(0.24, 0.46, belt, 0.36, paint, 0.2, glass)
        drawn += cargo + cab if end > 0 else cab + cargo
    else:
        back, front = dice.uniform(-0.48, -0.25), dice.uniform(0.15, 0.35)
        drawn += box(back, front, belt, belt + dice.uniform(0.1, 0.2), paint, 0.3, glass)
    return Figure(lambda phase: drawn, is_rigid=True, can_mirror=False)


def beast(dice: Dice, palette: Palette) -> Figure:
    """A four-legged animal from the side."""
    coat, patch = palette(), palette()
    legs, girth, neck = dice.uniform(0.1, 0.42), dice.uniform(0.1, 0.2), dice.uniform(1.3, 2.7)

    def parts(phase: float) -> list[Part]:
        back = -legs - girth / 2
        drawn = []
        for i, x in enumerate((-0.27, -0.22, 0.17, 0.22)):
            foot = _towards((x, back), 0.4 * math.sin(phase + 2.2 * i), -back)
            drawn.append((_limb((x, back), foot, girth / 2.5, 0.02), coat * 0.8))
        head = _towards((0.25, back), neck, 0.25)
        tail = _towards((-0.33, back), -1.2 + 0.4 * math.sin(phase), 0.28)
        drawn += [
            (_limb((-0.3, back), tail, 0.025, 0.012), coat),
            (_limb((0.22, back), head, girth * 0.7, 0.06), coat),
            (_limb((-0.2, back), (0.15, back), girth, girth), coat),
            (_limb(head, head + (0.11, 0.04), 0.07, 0.035), patch),
        ]
        return _standing(drawn)

    return Figure(parts)


def crawler(dice: Dice, palette: Palette) -> Figure:
    """A mouse, fish, worm, spider or bird from above."""
    coat, girth = palette(), dice.log_uniform(0.04, 0.26)
    tail, bend = dice.uniform(0.2, 0.9) * dice.chance(0.6), dice.uniform(0.02, 0.15)
    legs, wings = dice.pick({0: 4, 3: 1, 4: 1}), dice.chance(0.15)

    def parts(phase: float) -> list[Part]:
        along = np.array([0.42, 0.2, -0.1, -0.35, -0.35 - tail / 2, -0.36 - tail])
        spine = np.column_stack([along, bend * np.sin(5 * along + phase) * (0.6 - along)])
        widths = girth * np.array([0.4, 0.85, 1, 0.35, 0.12, 0.06])
        drawn = [(_limb(*spine[i : i + 2], *widths[i : i + 2]), coat) for i in range(5)]
        for side in (-1, 1):
            for i in range(legs):
                angle = 1.6 * i / legs - 0.6 + 0.3 * math.sin(phase + 3 * i)
                drawn.append((_limb((0, 0), side * _towards((0, 0), angle, 0.5), 0.02, 0.01), coat))
            if wings:
                tip = (-0.1, side * (0.5 + 0.3 * math.sin(phase)))
                drawn.append((_limb((0.1, 0), tip, 0.15, 0.02), coat * 0.85))
        return _lying(drawn)

    return Figure(parts, is_upright=False)


def thing(dice: Dice, palette: Palette) -> Figure:
    """A bag, box, ball, bottle or anything else: a heap of rigid parts."""
    drawn, aspect = [], dice.log_uniform(0.3, 1)
    proportions = (aspect, 1) if dice.chance(0.5) else (1, aspect)
    for i in range(dice.pick({1: 4, 2: 2, 4: 2, 8: 1})):
        square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
        irregular = cv2.convexHull(dice.arrays.uniform(-0.6, 0.6, (7, 2)).astype("f4"))[:, 0]
        outline = dice.choice([square, square, _CIRCLE / 2, irregular])
        if i:
            outline = outline * dice.arrays.uniform(0.15, 0.8, 2) + dice.arrays.normal(0, 0.2, 2)
        drawn.append((outline * proportions, palette()))
    is_upright = dice.chance(0.6)
    lift = (0, proportions[1] / 2)
    parts = _standing([(p - lift, colour) for p, colour in drawn]) if is_upright else _lying(drawn)
    return Figure(lambda phase: parts, is_upright, is_rigid=True)


def silhouette(outline: np.ndarray, colour: np.ndarray) -> Figure:
    parts = _standing([(outline, colour)])
    return Figure(lambda phase: parts, is_rigid=True, can_mirror=False)


def slab(colour: np.ndarray) -> Figure:
    return silhouette(np.array([(-0.5, -1), (0.5, -1), (0.5, 0), (-0.5, 0)]), colour)


def speck(dice: Dice, palette: Palette) -> Figure:
    """A fly, a bead or a meteor."""
    parts = _lying([(_oval(0, 0, 0.5, dice.uniform(0.22, 0.5)), palette())])
    return Figure(lambda phase: parts, is_upright=False, is_rigid=True)
