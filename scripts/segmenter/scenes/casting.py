"""Who is in a scene, and what they do."""

import math

import cv2
import numpy as np

from scripts.segmenter.scenes import cutouts, figures, paths
from scripts.segmenter.scenes.actors import Actor
from scripts.segmenter.scenes.dice import Dice
from scripts.segmenter.scenes.fields import Field, grid
from scripts.segmenter.scenes.photographs import crop

_TEXTURE_SHAPE = 96, 96
_MOST_ACTORS = 50
_TROUPES = {
    "people": {"person": 12, "thing": 1, "beast": 1},
    "traffic": {"vehicle": 10, "person": 1},
    "mixed": {"person": 3, "vehicle": 3, "thing": 3, "beast": 2, "crawler": 1},
    "things": {"thing": 1},
    "wildlife": {"beast": 1},
    "animals": {"crawler": 4, "thing": 1},
    "specks": {"speck": 4, "crawler": 1},
}
_SIZES = {"people": (11, 150), "traffic": (8, 170), "specks": (1, 5), "animals": (7, 70)}


class Casting:
    """Makes the actors of one scene, who share a scale, a pace and often a road."""

    def __init__(
        self,
        dice: Dice,
        photographs: list[np.ndarray],
        cut_out: dict[str, list[np.ndarray]],
        ground: np.ndarray,
        times: np.ndarray,
        troupe: str,
        is_thermal: bool,
        is_near: bool,
        is_followed: bool,
    ) -> None:
        self._dice, self._photographs, self._ground, self._times = dice, photographs, ground, times
        self._troupe, self._is_thermal, self._is_followed = troupe, is_thermal, is_followed
        self._cutouts, self._cutout_share = cut_out, dice.choice([0, 0.4, 0.9])
        self._shape, self._duration = ground.shape[1:], float(times.max())
        self._size = dice.log_uniform(*_SIZES.get(troupe, (8, 110)))
        if is_near and troupe != "specks":  # so that a shadow reaches far from what casts it
            self._size = dice.uniform(70, 170)
        elif troupe in ("people", "things", "wildlife") and dice.chance(0.18):  # close to the lens
            self._size = self._shape[0] * dice.uniform(0.7, 2.4 if troupe == "people" else 1.6)
        self._pace = dice.log_uniform(*(0.05, 6) if troupe == "specks" else (0.005, 0.16))
        self._is_slow = self._duration < 300 and troupe != "specks" and dice.chance(0.35)
        has_road = troupe == "traffic" or dice.chance(0.3)
        self._road = (self._anywhere(0), dice.direction()) if has_road else None
        self._camouflage = dice.pick({0: 5, 0.3: 3, 0.8: 1})
        is_uniform = troupe in ("specks", "animals") or dice.chance(
            0.3 if troupe == "things" else 0.05
        )
        self._uniform = self._contrasting() if is_uniform else None

    def movers(self) -> list[Actor]:
        dice = self._dice
        if self._troupe == "animals" and dice.chance(0.5):
            return self._shoal()
        most = max(0.6, min(14, 0.6 * math.prod(self._shape) / self._size**2))
        crowd = dice.log_uniform(0.15, most) if dice.chance(0.7) else most * dice.uniform(0.5, 1)
        if self._troupe == "specks" and dice.chance(0.6):
            crowd = dice.uniform(10, 30)
        lingering = dice.pick({0: 4, 0.25: 2.5, 1: 3.5})
        if self._is_slow:
            lingering, crowd = 0, max(crowd, min(most, 3))
        if self._is_followed:
            return [self._followed() for _ in range(dice.pick({1: 3, 2: 2, 4: 1}))]
        if lingering == 1:
            crowd = max(crowd, min(most, dice.uniform(1, 6)))
        actors, present = [], 0.0
        while present < crowd and len(actors) < _MOST_ACTORS:
            actors.append(self._mover(dice.chance(lingering)))
            present += actors[-1].path.covers(self._times).mean()
        return actors

    def _shoal(self) -> list[Actor]:
        """Some roam, and others keep to one place, which is then seldom empty."""
        dice, haunt, actors = self._dice, self._anywhere(0), []
        size, pace = min(self._size, dice.uniform(15, 45)), dice.log_uniform(0.02, 0.2)
        for _ in range(dice.randint(5, 16)):
            is_home = dice.chance(0.45)
            place = haunt if is_home else self._anywhere(0)
            reach = (size * dice.uniform(0.3, 1) if is_home else 60) * dice.arrays.uniform(
                0.4, 1, 2
            )
            path = paths.wandering(dice, place, reach, size * pace, self._duration)
            actors.append(self._actor(path, size, place, dice.direction()))
        return actors

    def _followed(self) -> Actor:
        """The camera keeps it near one place, as it does a surfer or a boat."""
        dice = self._dice
        size = self._size * dice.log_uniform(0.6, 1.25)
        place, direction = self._anywhere(size), np.array([dice.sign(), 0.0])
        reach = np.minimum(3 + size * dice.log_uniform(0.15, 1.5), 60) * dice.arrays.uniform(
            0.3, 1, 2
        )
        speed = reach.max() / self._duration * dice.log_uniform(2, 15)
        path = paths.wandering(dice, place, reach, speed, self._duration)
        return self._actor(path, size, place, direction)

    def luggage(self) -> Actor:
        """A small thing that is put down, or taken away, and lies for much of the clip."""
        dice, duration = self._dice, self._duration
        size, rest = dice.log_uniform(9, 45), duration * dice.uniform(0.5, 0.93)
        place = self._anywhere(size)
        path = paths.lying(place, *dice.choice([(-9, rest), (duration - rest, duration + 9)]))
        actor = self._actor(path, size, place, dice.direction(), "things")
        actor.keep_still()
        return actor

    def wall(self) -> Actor:
        """A lorry's side or a coat, which hides most of the picture for a moment."""
        dice, (height, width) = self._dice, self._shape
        size, start = height * dice.uniform(0.9, 1.8), dice.choice(self._times)
        place = np.array([dice.uniform(0, width), (height + size) / 2])
        ends = [place, place + dice.direction() * dice.uniform(0, 40) * dice.chance(0.6)]
        path = paths.Path([start - 1, start + self._duration * dice.uniform(0.05, 0.3)], ends)
        figure = figures.slab(dice.colour(dice.uniform(20, 220)))
        return Actor(dice, figure, path, size, self._texture("thing"))

    def fixtures(self, count: int, duration: float) -> list[Actor]:
        """Parked cars and the like, which never move."""
        actors = []
        for _ in range(count):
            size = min(self._size, 70) * self._dice.log_uniform(0.6, 1.4)
            place, direction = self._anywhere(size), self._dice.direction()
            actors.append(self._actor(paths.lying(place, -1, duration + 1), size, place, direction))
            actors[-1].keep_still()
        return actors

    def _mover(self, lingers: bool) -> Actor:
        dice, duration = self._dice, self._duration
        size = self._size * dice.log_uniform(*(0.15, 2.5) if dice.chance(0.12) else (0.8, 1.25))
        size = min(max(size, 0.8), 2.5 * self._shape[0])
        place, direction = self._anywhere(size), dice.direction()
        if self._road and dice.chance(0.85):
            middle, direction = self._road[0], self._road[1] * dice.sign()
            across = direction[::-1] * (1, -1) * dice.choice([0.4, 1.2]) * min(size, 50)
            place = middle + across + direction * dice.gauss(0, 40)
        elif size > 60 or dice.chance(0.5):
            direction = np.array([dice.sign(), dice.gauss(0, 0.15)])
        # Over the clip it moves by a fair part of its size, or nobody could call it a mover.
        speed = max(size * self._pace * dice.log_uniform(0.6, 1.6), (2 + 0.2 * size) / duration)
        if self._is_slow:  # it hardly clears its own place
            speed = max(size * dice.uniform(0.25, 1.3), 2.5) / duration
        speed = min(speed, 30)
        habits = {"rests": 5, "lies": 4, "loiters": 30 if self._troupe == "specks" else 3}
        habit = dice.pick(habits) if lingers else "passes"
        start, rest = dice.choice(self._times), 0.0
        if habit in ("rests", "lies"):
            rest = duration * dice.choice([dice.uniform(0.15, 0.6), dice.uniform(0.5, 0.95)])
            start = dice.choice([-9, dice.uniform(0, duration - rest), duration - rest + 9])
            rest += 9 * (start < 0)
        if habit == "lies":
            path = paths.lying(place, start, start + rest)
        elif habit == "loiters":
            reach = (dice.uniform(1.5, 6) + size * dice.log_uniform(0.06, 1.5)) * np.array(
                [1, dice.uniform(0.1, 1)]
            )
            path = paths.wandering(dice, place, np.minimum(reach, 60), speed, duration)
        else:
            if habit == "rests":
                speed = max(speed, 2 * size / (duration - rest + 10))
            path = paths.passing(place, direction * speed, start, rest, self._shape, size)
        actor = self._actor(path, size, place, direction)
        if habit == "lies":
            actor.keep_still()
        return actor

    def _anywhere(self, size: float) -> np.ndarray:
        """A place for the feet, from which most of the figure is in view."""
        height, width = self._shape
        lowest = max(height, 0.95 * size + 0.2 * height)
        return np.array([self._dice.uniform(0, width), self._dice.uniform(0.75 * size, lowest)])

    def _contrasting(self) -> np.ndarray:
        level = float(self._ground.mean())
        farthest = -level if level > 110 else 255 - level
        return self._dice.colour(
            level + farthest * self._dice.uniform(0.35, 1) ** (1 if self._size < 8 else 2), 0.05
        )

    def _actor(
        self, path: paths.Path, size: float, place: np.ndarray, direction, troupe: str = ""
    ) -> Actor:
        dice = self._dice
        x, y = np.clip(place - (0, size / 3), 0, np.subtract(self._shape[::-1], 1)).astype(int)
        behind = self._ground[:, max(y - 4, 0) : y + 5, max(x - 4, 0) : x + 5].mean(axis=(1, 2))

        def palette() -> np.ndarray:
            if self._is_thermal:
                return dice.colour(min(255, behind.mean() + dice.uniform(-25, 150)), 0)
            if self._uniform is not None and dice.chance(0.85):
                return self._uniform * dice.uniform(0.9, 1.1)
            if dice.chance(self._camouflage):
                tone = behind * math.exp(dice.gauss(0, 0.25)) + dice.arrays.normal(0, 4, 3)
                return tone.clip(0, 255)
            return dice.colour()

        kind = dice.pick(_TROUPES[troupe or self._troupe])
        share = self._cutout_share * (0.4 if kind == "vehicle" else 1) * (size > 12)
        if kind in self._cutouts and dice.chance(share):
            cutout = dice.choice(self._cutouts[kind])
            figure, texture = cutouts.dressed(dice, cutout, size, palette())
            return Actor(dice, figure, path, size, texture, is_tailored=True)
        if kind == "vehicle":
            figure = figures.vehicle(dice, palette, math.atan2(direction[1], direction[0]))
        else:
            figure = getattr(figures, kind)(dice, palette)
        is_plain = size < 10 or dice.chance(0.45 if kind == "thing" else 0.1)
        return Actor(dice, figure, path, size, None if is_plain else self._texture(kind))

    def _texture(self, kind: str) -> np.ndarray:
        """Shading and folds, and on some a check or a print."""
        dice = self._dice
        folds = Field(dice, _TEXTURE_SHAPE, dice.log_uniform(4, 25), dice.randint(1, 2))()
        tones = np.exp(dice.log_uniform(0.03, 0.45) * folds)[None].repeat(3, axis=0)
        if dice.chance(0.15):
            x, y = grid(_TEXTURE_SHAPE)
            pitch = dice.log_uniform(0.4, 2)
            tones *= 1 + dice.uniform(0.1, 0.3) * (np.sin(x / pitch) + np.sin(y / pitch))
        elif dice.chance(0.5 if kind == "thing" else 0.25):
            print_ = crop(dice, self._photographs, _TEXTURE_SHAPE) + 15
            tones *= (print_ / print_.mean()) ** dice.uniform(0.4, 1)
        planes = (128 * tones).clip(0, 255).astype(np.uint8)
        return cv2.merge([*planes, np.full(_TEXTURE_SHAPE, 128, np.uint8)])
