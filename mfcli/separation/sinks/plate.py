"""The plate: the empty scene, or under a pan its panorama."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mfcli.background.camera.homography import size_of
from mfcli.background.camera.panorama import Panorama
from mfcli.background.patching import plane_boxes
from mfcli.background.window import Framing
from mfcli.media.frames import Planes
from mfcli.media.picture import Picture
from mfcli.separation.sinks.base import FinishedWindow, Needs, Sink
from mfcli.separation.sinks.memory import without_single_channel
from mfcli.separation.tracking.events import Event


class _WindowPlate(NamedTuple):
    framing: Framing
    length: int
    continues: bool
    is_lost: bool
    planes: Planes
    coverage: tuple[np.ndarray, ...]
    """Under a pan, the model's `reached` and `seen`."""


class _Scene:
    """The windows of one scene, for as long as the camera is followed."""

    def __init__(self, first: _WindowPlate) -> None:
        self.length, self.is_lost = 0, first.is_lost
        self._format, self._planes = first.framing.pyramid.full, first.planes
        self._panorama: Panorama | None = None
        if canvas := first.framing.canvas:
            width, height = self._format.size
            left, top = canvas.usual_view(size_of(self._planes[0]), (width, height))
            boxes = plane_boxes(np.s_[top : top + height, left : left + width], self._format)
            self._planes = tuple(p[box] for p, box in zip(self._planes, boxes, strict=True))

    def add(self, plate: _WindowPlate) -> None:
        self.length += plate.length
        if plate.coverage and (canvas := plate.framing.canvas):
            reached, seen = plate.coverage
            self._panorama = self._panorama or Panorama(self._format, plate.framing.pyramid.origin)
            self._panorama.add(plate.planes, reached, seen, canvas)

    def picture(self) -> Picture:
        planes, format = self._panorama.planes() if self._panorama else (self._planes, self._format)
        return format.to_picture(planes)


class Plate(Sink):
    """That of the longest scene. It is written to `path`, or else kept."""

    needs = Needs.PLATE

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._scenes: list[_Scene] = []
        """The best so far, and the present one."""

    @staticmethod
    def prepare_window(window: FinishedWindow) -> _WindowPlate:
        model, own = window.model, window.model.window
        coverage = (model.reached, model.seen) if own.canvas and not own.canvas.is_shake else ()
        framing, is_lost = Framing(own.pyramid, own.canvas), own.kind == "lost"
        return _WindowPlate(
            framing, len(own.numbers), own.continues, is_lost, model.plate(), coverage
        )

    def end_window(self, prepared: _WindowPlate) -> None:
        if (
            not (prepared.continues and self._scenes)
            or prepared.is_lost != self._scenes[-1].is_lost
        ):
            self._scenes = [*self._best(), _Scene(prepared)]
        self._scenes[-1].add(prepared)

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
