"""One random scene, and filming it."""

from typing import NamedTuple

import cv2
import numpy as np

from scripts.segmenter.scenes import clutter, grounds, lighting
from scripts.segmenter.scenes.actors import Actor, Pose
from scripts.segmenter.scenes.camera import Misalignment, Sensor, compressed
from scripts.segmenter.scenes.casting import Casting
from scripts.segmenter.scenes.dice import Dice
from scripts.segmenter.scenes.fields import Field, blend, blurred, grid, ramp, rectangle, warped
from scripts.segmenter.scenes.swarm import Swarm

_SHAPES = {(192, 256): 3, (160, 208): 6, (240, 320): 0.6}
_SETTINGS = {"indoors": 26, "street": 40, "trees": 46, "water": 24, "smoke": 11, "laboratory": 24}
_OUTDOOR_GROUNDS = {grounds.street: 5, grounds.photograph: 4, grounds.rough: 1}
_GROUNDS = {
    "indoors": {grounds.street: 4, grounds.collage: 3, grounds.photograph: 3},
    "laboratory": {grounds.arena: 3, grounds.rough: 2},
}
_OUTDOOR_TROUPES = {"people": 4, "traffic": 4, "mixed": 2.5, "wildlife": 1, "specks": 0.3}
_TROUPES = {
    "indoors": {"people": 7, "things": 2.5, "mixed": 1},
    "water": {"people": 4, "things": 2, "mixed": 3, "traffic": 1},
    "laboratory": {"specks": 10, "animals": 3, "things": 5},
}
# The chance of each layer, by setting.
_CLUTTER = {
    "indoors": {clutter.blinds: 0.2, clutter.machine: 0.15, clutter.fountain: 0.04},
    "street": {
        clutter.sway: 0.2,
        clutter.dapple: 0.2,
        clutter.fountain: 0.1,
        clutter.machine: 0.08,
    },
    "trees": {clutter.sway: 0.5, clutter.dapple: 0.25, clutter.foliage: 0.85, clutter.boughs: 0.6},
    "water": {clutter.foliage: 0.12, clutter.water: 1, clutter.fountain: 0.08},
    "smoke": {clutter.sway: 0.3, clutter.smoke: 1},
    "laboratory": {clutter.sway: 0.08},
}
_CLUTTER_IN_FRONT = {
    "street": {clutter.rain: 0.12},
    "trees": {clutter.foliage: 0.4, clutter.rain: 0.06},
    "smoke": {clutter.smoke: 0.3},
}
_LIGHTING = {
    lighting.clouds: 0.14,
    lighting.sun: 0.25,
    lighting.headlights: 0.06,
    lighting.fog: 0.13,
    lighting.exposure: 0.5,
    lighting.fade: 0.025,
}


class Footage(NamedTuple):
    """Frames as `Sensor` gives them, and for each the share of a pixel under objects or shadows."""

    frames: np.ndarray
    objects: np.ndarray
    shadows: np.ndarray


class Scene:
    """`times` are those of the frames that will be filmed, so that actors can be there then.

    If the scene will also be filmed empty, `is_known`, then some may stay put throughout.
    """

    def __init__(
        self,
        dice: Dice,
        photographs: list[np.ndarray],
        cutouts: dict[str, list[np.ndarray]],
        times: np.ndarray,
        is_known: bool,
    ) -> None:
        self._dice, self.shape = dice, dice.pick(_SHAPES)
        shape, duration, setting = self.shape, float(times.max()), dice.pick(_SETTINGS)
        self._ground = dice.pick(_GROUNDS.get(setting, _OUTDOOR_GROUNDS))(dice, photographs, shape)
        self._behind, self._in_front = (
            [layer(dice, shape) for layer, chance in layers.items() if dice.chance(chance)]
            for layers in (_CLUTTER[setting], _CLUTTER_IN_FRONT.get(setting, {}))
        )
        self._in_front += [
            layer(dice, shape, duration)
            for layer, share in _LIGHTING.items()
            if dice.chance(share * (0.4 if setting == "laboratory" else 1))
        ]
        self._tempo = dice.log_uniform(0.3, 3)
        is_thermal = dice.chance(0.08)
        self._choose_shadows(setting, is_thermal)
        self._perspective = dice.uniform(0, 1.5) / shape[0] * (setting != "laboratory")
        self._shutter = dice.uniform(0, 1) * dice.chance(0.5)

        troupe = dice.pick(_TROUPES.get(setting, _OUTDOOR_TROUPES))
        is_near = setting == "street" and dice.chance(0.4)
        is_followed = duration < 300 and dice.chance({"water": 0.4, "smoke": 0.3}.get(setting, 0))
        casting = Casting(
            dice,
            photographs,
            cutouts,
            self._empty(0),
            times,
            troupe,
            is_thermal,
            is_near,
            is_followed,
        )
        self._beams = 0.0  # parked cars have none
        self._ground = self._staged(
            self._ground, casting.fixtures(dice.pick({0: 5, 1: 2, 3: 2, 7: 1}), duration), 0
        )[0]
        self._actors = casting.movers() if dice.chance(0.93) else []
        self._swarm = None
        if setting == "laboratory" and dice.chance(0.4):
            level = dice.uniform(10, 190)
            self._ground = grounds.surface(dice, shape, dice.colour(level, 0.02), 0.02)
            self._swarm, self._behind = Swarm(dice, shape, level), []
            self._actors = self._actors[: dice.randint(0, 1)]
        if dice.chance(0.07):
            self._actors.append(casting.wall())
        if setting in ("indoors", "street"):
            self._actors += [casting.luggage() for _ in range(dice.pick({0: 6, 1: 2, 3: 2}))]
        if is_known:
            self._actors += casting.fixtures(dice.randint(0, 2), duration)
        self._railings = grounds.railings(dice, shape) if dice.chance(0.15) else None
        self._railing_paint = grounds.surface(dice, shape, dice.colour())
        self._misalignment = Misalignment(dice, shape, duration) if dice.chance(0.27) else None
        is_often_grey = setting in ("water", "laboratory") and not self._swarm
        is_grey = is_thermal or dice.chance(0.6 if is_often_grey else 0.25)
        is_clean = dice.chance(0.65 if troupe == "specks" or self._swarm else 0.22)
        is_night = dice.chance(0.16) and not self._swarm
        self._sensor = Sensor(dice, duration, is_grey, is_night, is_clean)
        if self._sensor.is_clean and dice.chance(0.4):
            self._shutter = 0
            for actor in self._actors:
                actor.is_crisp = True
        has_beams = (
            troupe == "traffic" and not is_thermal and dice.chance(0.6 if is_night else 0.03)
        )
        self._beams = dice.log_uniform(0.3, 3) * has_beams

    def _choose_shadows(self, setting: str, is_thermal: bool) -> None:
        dice, shape = self._dice, self.shape
        self._sun = np.array([dice.gauss(0, 1), dice.gauss(0.05, 0.25)]) * dice.log_uniform(
            0.6, 2.5
        )
        is_sunny = dice.chance({"water": 0.1, "street": 0.85}.get(setting, 0.6)) and not is_thermal
        is_soft = dice.chance(0.75 if setting == "indoors" else 0.2)
        self._penumbra = dice.log_uniform(2, 9) if is_soft else dice.uniform(0.5, 1.6)
        depth = dice.uniform(0.08, 0.45) if is_soft else dice.uniform(0.4, 0.9)
        skylight = dice.colour(100, 0.05) / 100 * (1 + dice.uniform(0, 0.2) * np.array([-1, 0, 1]))
        self._shadow = is_sunny * (1 - (1 - depth) * skylight.astype(np.float32))[:, None, None]
        self._on_wall = dice.chance(0.4 if setting == "indoors" else 0.12)
        self._ambient = dice.log_uniform(0.05, 0.5) * dice.chance(0.5) * (not is_thermal)
        self._ambient_reach = dice.log_uniform(3, 18)
        self._gloss = dice.uniform(0.08, 0.7) * dice.chance(0.55 if setting == "water" else 0.2)
        self._gloss_blur, self._sheen = dice.log_uniform(0.8, 5), dice.uniform(0.2, 1)
        self._pane, self._pane_offset = np.zeros(shape, np.float32), dice.direction() * (60, 15)
        if setting in ("indoors", "street") and dice.chance(0.12):
            for _ in range(dice.randint(1, 4)):
                self._pane[rectangle(dice, shape, 0.1, 0.7)] = dice.uniform(0.1, 0.5)
        self._ripples = Field(dice, shape, 5, 1, change=0.15, stretch=4)
        self._froth = Field(dice, shape, dice.uniform(3, 9), 2, change=0.04, stretch=2)
        self._is_afloat, self._churn = setting == "water", dice.uniform(2, 6) * dice.chance(0.55)
        self._sunlit = np.ones(shape, np.float32)
        if is_sunny and not is_soft and dice.chance(0.5):  # no shadow falls within another
            self._sunlit -= grounds.shade(dice, shape)
            self._ground = self._ground * (1 - self._shadow * (1 - self._sunlit))

    def film(self, times: np.ndarray, with_actors: np.ndarray) -> Footage:
        frames, objects, shadows = zip(*map(self._shot, times.tolist(), with_actors), strict=True)
        frames = np.stack(frames)
        if not self._sensor.is_clean:
            frames = compressed(self._dice, frames, self.shape, self._sensor.is_night)
        return Footage(frames, np.stack(objects), np.stack(shadows))

    def _empty(self, time: float) -> np.ndarray:
        picture = self._ground.astype(np.float32)
        for layer in self._behind:
            layer(picture, time * self._tempo)
        return picture

    def _shot(self, time: float, with_actors: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        actors = [each for each in self._actors if with_actors and each.path.covers(time)]
        picture, cover, shadow = self._staged(self._empty(time), actors, time)
        if self._swarm and with_actors:
            self._swarm(picture, cover, time)
        if self._railings is not None:
            blend(picture, self._railing_paint, self._railings)
            _hide(cover, self._railings)
        for layer in self._in_front:
            if (opacity := layer(picture, time)) is not None:
                _hide(cover, opacity)
        if self._misalignment:
            planes = self._misalignment(np.concatenate([picture, [cover, shadow]]), time)
            picture, cover, shadow = planes[:3], planes[3], planes[4]
        return self._sensor(picture, time), *(
            cv2.convertScaleAbs(p, None, 255) for p in (cover, shadow)
        )

    def _staged(
        self, picture: np.ndarray, actors: list[Actor], time: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The picture with the actors in it, what they cover, and where they shade or mirror."""
        cover, shadow = np.zeros((2, *self.shape), np.float32)
        if not actors:
            return picture, cover, shadow
        poses = [actor.pose(time, self._perspective, 0.6 * self.shape[0]) for actor in actors]
        empty, picture = picture, picture.astype(np.float32)
        self._shade(picture, actors, poses)
        self._light(picture, poses)
        self._mirror(picture, poses, time)
        shadow = ramp(np.abs(picture[1] - empty[1]) - 5, 6)
        for i in sorted(range(len(actors)), key=lambda i: poses[i].place[1]):
            actors[i].paint(poses[i], picture, cover, self._shutter)
        return picture, cover, shadow

    def _shade(self, picture: np.ndarray, actors: list[Actor], poses: list[Pose]) -> None:
        if self._shadow.any():
            mask = np.zeros(self.shape, np.uint8)
            for actor, pose in zip(actors, poses, strict=True):
                if self._on_wall:
                    pose.cast_shadow(mask, self._sun / 3, is_upright=False)
                else:
                    pose.cast_shadow(mask, self._sun, actor.figure.is_upright)
            shadow = blurred(mask * np.float32(1 / 255), self._penumbra) * self._sunlit
            picture *= 1 - self._shadow * shadow
        if self._ambient:
            mask = np.zeros(self.shape, np.uint8)
            for pose in poses:
                pose.cast_shadow(mask, np.array([0, 0.5]), is_upright=False)
            picture *= 1 - blurred(mask * np.float32(self._ambient / 255), self._ambient_reach)

    def _light(self, picture: np.ndarray, poses: list[Pose]) -> None:
        """Headlights on the road ahead."""
        if self._beams:
            pools = np.zeros(self.shape, np.float32)
            for pose in poses:
                ahead = pose.size * pose.velocity / (np.hypot(*pose.velocity) + 1e-6)
                ends = ((pose.place + far * ahead).astype(int).tolist() for far in (0.6, 1.4))
                cv2.line(pools, *ends, self._beams, 2 + int(pose.size / 3))
            picture *= 1 + blurred(pools, 2 + poses[0].size / 8)

    def _mirror(self, picture: np.ndarray, poses: list[Pose], time: float) -> None:
        if self._is_afloat and self._churn:
            trail = np.zeros(self.shape, np.float32)
            for pose in poses:
                end = pose.place - self._churn / 2 * pose.size * np.tanh(20 * pose.velocity)
                ends = (each.astype(int).tolist() for each in (pose.place, end))
                cv2.line(trail, *ends, 1, 2 + int(pose.size / 4))
            trail = blurred(trail, 4)
            foam = ramp(self._churn * trail + self._froth(time) - 2, 2) * ramp(trail - 0.1, 0.2)
            blend(picture, np.full(3, 245, np.float32), foam)
        if self._pane.any():  # a window, or a polished wall
            canvas = np.zeros((*self.shape, 4), np.uint8)
            for pose in poses:
                pose.draw(canvas, pose.points[:, :2] + self._pane_offset)
            image = blurred(np.array(cv2.split(canvas), np.float32), self._gloss_blur)
            picture += self._pane * (self._sheen * image[:3] - picture * (image[3] / 255))
        if self._gloss:
            canvas = np.zeros((*self.shape, 4), np.uint8)
            for pose in poses:
                pose.reflect(canvas)
            image = blurred(np.array(cv2.split(canvas), np.float32), self._gloss_blur)
            if self._is_afloat:
                x, y = grid(self.shape)
                image = warped(image, x + 3 * self._ripples(time), y)
            picture += self._gloss * (self._sheen * image[:3] - picture * (image[3] / 255))


def _hide(cover: np.ndarray, opacity: np.ndarray) -> None:
    """An object's mask goes on behind a thin bar or a twig, but not behind a wall."""
    cover *= 1 - ramp(blurred(opacity, 2) - 0.65, 0.2)
