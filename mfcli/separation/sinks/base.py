"""What every output implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from enum import Flag, auto
from pathlib import Path
from typing import Any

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
    """The model at full size."""
    COEFFICIENTS = auto()
    """Each frame's place in the model, which masks and frames bring with them."""


EVERYTHING = Needs.MASKS | Needs.FRAMES | Needs.BACKGROUND


class Sink:
    """Takes a window's frames in order, then its model, and at last the events."""

    needs: Needs
    warnings: Sequence[str] = ()

    def prepare(self, frame: Separated) -> Any:
        """What `take` is to get of a frame. Threads do this for several frames at once."""

    def take(self, prepared: Any, time: float) -> None:
        pass

    def follow(self, finder: EventFinder) -> None:
        """After `take`, if masks are needed: the finder has the objects in that frame."""

    def end_event(self, happening: Happening) -> None:
        pass

    def end_window(self, model: Model) -> None:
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
