"""What every output implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from enum import Flag, auto
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mfcli.background.model import Model
from mfcli.media.source import Clip
from mfcli.separation.separated import Separated
from mfcli.separation.tracking.events import Event, EventFinder, Happening


class Needs(Flag):
    """What has to be computed for a sink. What no sink needs is skipped."""

    MASKS = auto()
    FRAMES = auto()
    """The input at full size."""
    BACKGROUND = auto()
    """Each frame's L at full size."""
    PLATE = auto()
    """The plate at full size. `BACKGROUND` implies it."""
    COEFFICIENTS = auto()
    """Each frame's place in the model. `MASKS` and `FRAMES` imply it."""
    BUSIEST = auto()
    """Each window's frame with the most foreground."""


EVERYTHING = Needs.MASKS | Needs.FRAMES | Needs.BACKGROUND


class FinishedWindow(NamedTuple):
    model: Model
    coefficients: list[np.ndarray]
    """Each frame's."""
    busiest: Separated | None


class Sink:
    """Takes a window's frames in order, then the window, and at last the events.

    It is given what its two `prepare` functions make. They may run in another process.
    """

    needs: Needs
    warnings: Sequence[str] = ()

    @staticmethod
    def prepare(frame: Separated) -> Any:
        """What `take` is to get of a frame. Threads or forks do this for several at once."""

    @staticmethod
    def prepare_window(window: FinishedWindow) -> Any:
        """What `end_window` is to get."""

    def take(self, prepared: Any, time: float) -> None:
        pass

    def follow(self, finder: EventFinder, number: int) -> None:
        """After `take`, if masks are needed: the finder has the objects in the frame `number`."""

    def end_event(self, happening: Happening) -> None:
        pass

    def end_window(self, prepared: Any) -> None:
        pass

    def finish(self, events: Sequence[Event]) -> None:
        pass

    def arrays(self) -> dict[str, np.ndarray]:
        """What it has kept for the Python API, by name, once it is finished."""
        return {}


class FileSink(Sink, ABC):
    """A sink with a file, which it opens within `files`."""

    def __init__(self, path: Path, clip: Clip, files: ExitStack) -> None:
        self._path, self._clip = path, clip
        self._open(files)

    @abstractmethod
    def _open(self, files: ExitStack) -> None: ...
