"""The plate: the empty scene, or under a pan its panorama."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mfcli.background.camera.homography import size_of
from mfcli.background.camera.panorama import Panorama
from mfcli.background.model import Model
from mfcli.background.patching import plane_boxes
from mfcli.media.picture import Picture
from mfcli.separation.sinks.base import Needs, Sink
from mfcli.separation.sinks.memory import without_single_channel
from mfcli.separation.tracking.events import Event


class _Scene:
    """The windows of one scene, for as long as the camera is followed."""

    def __init__(self, first: Model) -> None:
        window = first.window
        self.length, self.is_lost = 0, window.kind == "lost"
        self._format, self._planes = window.pyramid.full, first.plate()
        self._panorama: Panorama | None = None
        if window.canvas:
            width, height = self._format.size
            left, top = window.canvas.usual_view(size_of(self._planes[0]), (width, height))
            boxes = plane_boxes(np.s_[top : top + height, left : left + width], self._format)
            self._planes = tuple(p[box] for p, box in zip(self._planes, boxes, strict=True))

    def add(self, model: Model) -> None:
        window = model.window
        self.length += len(window.numbers)
        if window.canvas and not window.canvas.is_shake:
            self._panorama = self._panorama or Panorama(self._format, window.pyramid.origin)
            self._panorama.add(model.plate(), model.reached, model.seen, window.canvas)

    def picture(self) -> Picture:
        planes, format = self._panorama.planes() if self._panorama else (self._planes, self._format)
        return format.to_picture(planes)


class Plate(Sink):
    """That of the longest scene. It is written to `path`, or else kept."""

    needs = Needs.BACKGROUND

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._scenes: list[_Scene] = []
        """The best so far, and the present one."""

    def end_window(self, model: Model) -> None:
        window = model.window
        if not window.continues or (window.kind == "lost") != self._scenes[-1].is_lost:
            self._scenes = [*self._best(), _Scene(model)]
        self._scenes[-1].add(model)

    def _best(self) -> list[_Scene]:
        return sorted(self._scenes, key=lambda scene: (scene.is_lost, -scene.length))[:1]

    def finish(self, events: Sequence[Event]) -> None:
        self._picture = self._best()[0].picture()
        self.warnings = self._picture.warnings
        if self._path:
            from mfcli.media.images.writing import write_image

            write_image(self._path, self._picture)

    def arrays(self) -> dict[str, np.ndarray]:
        return {} if self._path else {"plate": without_single_channel(self._picture.pixels)}
