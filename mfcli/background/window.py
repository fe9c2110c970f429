"""A run of frames that gets one background, with the samples that it is fitted to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from mfcli.background.camera.canvas import Canvas
from mfcli.background.camera.homography import Box, Size, size_of
from mfcli.background.camera.keyframe import Keyframe, high_pass
from mfcli.background.patching import enlarged_part, part_of
from mfcli.background.pyramid import Pyramid
from mfcli.background.samples import Observations, Sample, View, observe
from mfcli.background.store import FrameStore
from mfcli.media.frames import Planes


@dataclass(frozen=True)
class Framing:
    """How a frame lies on the plane on which it is modelled."""

    pyramid: Pyramid
    canvas: Canvas | None

    def as_framed(
        self, number: int, plane: np.ndarray, size: Size, box: Box | None = None
    ) -> np.ndarray:
        """What a frame of `size` shows of a plane of the canvas: all, or the part in `box`."""
        if self.canvas:
            pose = self.canvas.between(self.canvas.poses[number], size_of(plane), size)
            return part_of(plane, np.linalg.inv(pose), box or np.s_[0 : size[1], 0 : size[0]])
        if size_of(plane) == size:
            return plane[box] if box else plane
        return enlarged_part(plane, size, box) if box else cv2.resize(plane, size)

    def camera_step(self, number: int) -> np.ndarray | None:
        """The homography to a frame from the one before it, if the camera moves."""
        if self.canvas is None:
            return None
        pose = self.canvas.poses[number]
        return pose @ np.linalg.inv(self.canvas.poses.get(number - 1, pose))


@dataclass(frozen=True)
class Window(Framing):
    """A run of frames of one scene. They can be read until the next window is asked for."""

    numbers: range
    times: list[float]
    continues: bool
    """Whether the window before this one shows the same scene."""
    is_whole_clip: bool
    kind: Literal["scene", "transition", "lost"]
    """The last two have no one background: scenes dissolve, or the camera cannot be followed."""
    samples: list[Sample]
    """Evenly spread. Some may be from elsewhere in the scene."""
    _store: FrameStore
    ignores_camera: bool = False
    """Whether the camera moves, in a window for a textbook method, which has no canvas."""
    joints: tuple[int, ...] = ()
    """Its first or last frame, if the scene goes on in another stretch there. They are samples."""
    has_parallax: bool = False
    """Whether near parts of the scene slip slowly over the canvas."""

    @property
    def own_samples(self) -> list[int]:
        """The numbers of the samples that lie in the window."""
        numbers = (sample.number for sample in self.samples)
        return [number for number in numbers if number is not None and number in self.numbers]

    def unreliable(self) -> Iterator[range]:
        """The frames in which the camera could not be followed."""
        if self.kind == "lost":
            yield self.numbers
        elif self.canvas:
            yield from (range(n, n + 1) for n in self.numbers if n in self.canvas.guessed)

    def view(self, number: int) -> View:
        planes, canvas = self._store.buffer[number], self.canvas
        return (
            View(planes, canvas.poses[number], number not in canvas.guessed)
            if canvas
            else View(planes)
        )

    def sample(self, number: int) -> Sample:
        return Sample(number, self.view(number), self.view(self._before(number)))

    def with_samples(self, numbers: Iterable[int]) -> Window:
        """The window with more of its own frames among the samples."""
        samples = [*self.samples, *map(self.sample, numbers)]
        return replace(
            self, samples=sorted(samples, key=lambda s: -1 if s.number is None else s.number)
        )

    def observe_samples(self) -> Observations:
        views, previous = [s.view for s in self.samples], [s.previous for s in self.samples]
        return observe(views, previous, self.pyramid, self.canvas)

    def observe(self, numbers: range) -> Observations:
        before = list(map(self._before, numbers))
        known = {number: self.view(number) for number in {*numbers, *before}}
        views, previous = ([known[number] for number in each] for each in (numbers, before))
        return observe(views, previous, self.pyramid, self.canvas)

    def full(self, purpose: str, numbers: Iterable[int] | None = None) -> Iterator[Planes]:
        """All or some frames at full size, in order. Each `purpose` gets one pass over the clip."""
        return self._store.full(purpose, self.numbers if numbers is None else numbers)

    def located(self, view: View) -> View | None:
        """A view from outside the window with its pose here, unless it cannot be placed."""
        if self.canvas is None:
            return view if view.pose is None else None
        keyframe, pose = self._keyframe
        match = keyframe.locate(high_pass(self.pyramid.luma(view.planes)))
        return match and View(view.planes, match.pose @ pose)

    @cached_property
    def _keyframe(self) -> tuple[Keyframe, np.ndarray]:
        planes, pose, _ = self.view(self.numbers[len(self.numbers) // 2])
        assert pose is not None
        return Keyframe(high_pass(self.pyramid.luma(planes))), pose

    def _before(self, number: int) -> int:
        known = self.canvas.poses if self.canvas else self.numbers
        return next(each for each in (number - 1, number + 1, number) if each in known)
