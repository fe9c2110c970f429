"""The outputs that stay in memory: arrays for the Python API, and the plot's frame."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from mfcli.media.frames import FrameFormat
from mfcli.media.limits import check_clip_memory
from mfcli.media.source import Clip
from mfcli.separation.matting import cutout
from mfcli.separation.removal import clean
from mfcli.separation.separated import Separated, Snapshot
from mfcli.separation.sinks.base import EVERYTHING, FinishedWindow, Needs, Sink
from mfcli.separation.tracking.events import Event

_PARTS: dict[str, tuple[Needs, Callable[[Separated, FrameFormat], np.ndarray]]] = {
    "background": (
        Needs.BACKGROUND | Needs.COEFFICIENTS,
        lambda frame, format: format.to_pixels(frame.background()),
    ),
    "foreground": (
        Needs.MASKS | Needs.FRAMES,
        lambda frame, format: format.to_pixels(frame.foreground()),
    ),
    "mask": (Needs.MASKS | Needs.FRAMES, lambda frame, format: frame.mask() > 0),
    "residual": (Needs.FRAMES | Needs.BACKGROUND, lambda frame, format: frame.residual()),
    "clean": (EVERYTHING, lambda frame, format: format.to_pixels(clean(frame))),
    "cutout": (EVERYTHING, lambda frame, format: np.moveaxis(cutout(frame), 0, 2)),
}
_PARTS["lowrank"] = _PARTS["background"]
STACKABLE = tuple(_PARTS)


def check_room(clip: Clip, names: Collection[str]) -> None:
    """Refuse, before anything is decoded, outputs that would not fit in memory."""
    layout = clip.layout
    pixels = layout.width * layout.height
    values = pixels * len(layout.plane_shapes)
    sizes = dict.fromkeys(STACKABLE, values * layout.dtype.itemsize)
    sizes |= {"mask": pixels, "residual": 4 * values, "cutout": 4 * pixels * layout.dtype.itemsize}
    # Joining the frames into one array copies them.
    check_clip_memory(clip, 2 * sum(sizes.get(name, 0) for name in names))


def without_single_channel(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., 0] if pixels.ndim == 3 and pixels.shape[2] == 1 else pixels


class Stack(Sink):
    """One part of every frame, as an array with the frames first."""

    def __init__(self, name: str, format: FrameFormat) -> None:
        self.needs, self._part = _PARTS[name]
        self._name, self._format = name, format
        self._frames: list[np.ndarray] = []

    def prepare(self, frame: Separated) -> np.ndarray:  # type: ignore[override]
        return without_single_channel(self._part(frame, self._format))

    def take(self, prepared: np.ndarray, time: float) -> None:
        self._frames.append(prepared)

    def arrays(self) -> dict[str, np.ndarray]:
        return {self._name: np.stack(self._frames)}


class BusiestFrame(Sink):
    """Hands the frame with the most foreground to `show`."""

    needs = EVERYTHING | Needs.BUSIEST

    def __init__(self, show: Callable[[Snapshot], None]) -> None:
        self._show = show
        self._best: list[Snapshot] = []

    @staticmethod
    def prepare_window(window: FinishedWindow) -> Snapshot:
        assert window.busiest is not None
        return window.busiest.snapshot()

    def end_window(self, prepared: Snapshot) -> None:
        self._best = [max([*self._best, prepared], key=lambda frame: frame.coverage)]

    def finish(self, events: Sequence[Event]) -> None:
        self._show(self._best[0])
