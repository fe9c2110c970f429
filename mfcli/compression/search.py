"""Finding a quantiser step whose result just meets a target."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mfcli.progress import Progress

Point = tuple[float, float]
"""The log2 of a step, and the margin that it gave."""

_NARROWEST_BRACKET = 0.004
_GOLDEN_ANGLE = 2.399963


class Goal(NamedTuple):
    """A margin from 0 up to `tolerance`. A negative one misses the target."""

    tolerance: float
    slope: float
    """The usual change of the margin when the step doubles."""
    finest: float
    coarsest: float
    tries: int


def search_step[Outcome](
    attempt: Callable[[float], tuple[float, Outcome]], first: float, goal: Goal, progress: Progress
) -> tuple[float, Outcome]:
    """The smallest margin found that is not negative, with its outcome; else the least miss."""
    points: list[Point] = []
    step: float | None = first
    while step is not None:
        progress("encoding", len(points), None)
        step = float(np.float32(min(max(step, goal.finest), goal.coarsest)))  # as it is stored
        margin, outcome = attempt(step)
        if 0 <= margin <= goal.tolerance:
            return margin, outcome
        del outcome  # a large image has no room for two
        points.append((math.log2(step), margin))
        step = _next_step(points, goal)
    # Of equal margins, the coarser step makes the smaller file.
    best, _ = min(points, key=lambda point: (point[1] < 0, abs(point[1]), -point[0]))
    return attempt(float(np.float32(2**best)))


def _next_step(points: list[Point], goal: Goal) -> float | None:
    met = [point for point in points if point[1] >= 0]
    missed = [point for point in points if point[1] < 0]
    if met and missed:
        return 2 ** _between(met, missed, goal) if len(points) < goal.tries else None
    position = _beyond(points, goal)
    limit = math.log2(goal.finest if position < points[-1][0] else goal.coarsest)
    return None if abs(points[-1][0] - limit) < 1e-6 else 2**position


def _beyond(points: list[Point], goal: Goal) -> float:
    """Head for the goal while all tries lie on one side of it, each time more boldly."""
    position, margin = points[-1]
    slope = goal.slope
    if len(points) > 1 and math.isfinite(margin + points[-2][1]):
        seen = (margin - points[-2][1]) / (position - points[-2][0])
        slope *= min(max(seen / slope, 0.1), 3)
    octaves = (goal.tolerance / 2 - margin) / slope * 2 ** max(len(points) - 2, 0)
    return position + math.copysign(min(abs(octaves), 2 ** len(points)), octaves)


def _between(met: list[Point], missed: list[Point], goal: Goal) -> float:
    """Narrow the closest pair of tries that lie on either side of the goal."""
    (a, margin_a), (b, margin_b) = min(
        ((one, other) for one in met for other in missed),
        key=lambda pair: abs(pair[0][0] - pair[1][0]),
    )
    tries = len(met) + len(missed)
    if abs(a - b) < _NARROWEST_BRACKET:
        # The margin leaps over the goal here. It is jagged in small or plain images, so look about.
        return a + math.sin(tries * _GOLDEN_ANGLE) * tries / goal.tries
    if tries > 4 or math.isinf(margin_a):
        return (a + b) / 2
    share = (margin_a - goal.tolerance / 2) / (margin_a - margin_b)
    return a + (b - a) * min(max(share, 0.05), 0.95)
