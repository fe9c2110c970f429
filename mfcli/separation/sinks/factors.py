"""The `.factors.npz` file, written a window at a time."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile, ZipInfo

import numpy as np

from mfcli.background.camera.homography import nearest_affine, shift
from mfcli.background.model import Stored
from mfcli.background.window import Window
from mfcli.media.source import Clip
from mfcli.separation.sinks.base import FinishedWindow, Needs, Sink
from mfcli.separation.tracking.events import Event


def header(planes: str, frame_shape: tuple[int, ...], has_pan: bool = False) -> dict[str, Any]:
    """Version 2 differs only in that a window may have no `U`, but `canvas` alone."""
    return {"version": 2 if has_pan else 1, "planes": planes, "frame_shape": frame_shape}


def write_arrays(archive: ZipFile, arrays: Mapping[str, Any]) -> None:
    """As `np.savez` does, but into an open archive, and with no date so that runs are identical."""
    for name, values in arrays.items():
        with archive.open(ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
            np.lib.format.write_array(file, np.asarray(values), allow_pickle=False)


class _WindowFactors(NamedTuple):
    arrays: dict[str, Any]
    is_whole_clip: bool
    planes: str
    frame_shape: tuple[int, ...]


class FactorSink(Sink, ABC):
    """Names each window's arrays. They carry a number, unless there is only one window."""

    needs = Needs.PLATE | Needs.COEFFICIENTS

    def __init__(self) -> None:
        self._windows, self._frames, self._has_pan = 0, 0, False

    @abstractmethod
    def _keep(self, arrays: dict[str, Any]) -> None: ...

    @staticmethod
    def prepare_window(window: FinishedWindow) -> _WindowFactors:
        own, stored = window.model.window, window.model.stored(np.array(window.coefficients))
        shape = *own.pyramid.full.size[::-1], *stored.shape[2:]
        return _WindowFactors(_arrays(own, stored), own.is_whole_clip, stored.planes, shape)

    def end_window(self, prepared: _WindowFactors) -> None:
        arrays, is_whole_clip, self._planes, self._shape = prepared
        arrays["frames"] = range(self._frames, self._frames + len(arrays["times"]))
        ending = "" if is_whole_clip else f"_{self._windows}"
        self._keep({name + ending: each for name, each in arrays.items()})
        self._windows, self._frames = self._windows + 1, arrays["frames"].stop
        self._has_pan |= "U" not in arrays

    def finish(self, events: Sequence[Event]) -> None:
        self._keep(header(self._planes, self._shape, self._has_pan))


class FactorFile(FactorSink):
    def __init__(self, path: Path, clip: Clip, files: ExitStack) -> None:
        super().__init__()
        self._archive = files.enter_context(ZipFile(path, "w"))

    def _keep(self, arrays: dict[str, Any]) -> None:
        write_arrays(self._archive, arrays)


class FactorArrays(FactorSink):
    def __init__(self) -> None:
        super().__init__()
        self._arrays: dict[str, np.ndarray] = {}

    def _keep(self, arrays: dict[str, Any]) -> None:
        self._arrays |= {name: np.asarray(values) for name, values in arrays.items()}

    def arrays(self) -> dict[str, np.ndarray]:
        return self._arrays


def _arrays(window: Window, stored: Stored) -> dict[str, Any]:
    (U, s, Vt), canvas = stored.factors, window.canvas
    arrays = {"s": s, "Vt": Vt, "times": window.times}
    if canvas is None:
        return {"U": U, **arrays}
    size, (width, height) = (stored.shape[1], stored.shape[0]), window.pyramid.full.size
    poses = [canvas.between(canvas.poses[n], size, (width, height)) for n in window.numbers]
    whole = U.reshape(*stored.shape, -1)
    arrays |= {"canvas": whole, "homographies": poses}
    if canvas.is_shake:
        left, top = canvas.usual_view(size, (width, height))
        arrays["U"] = whole[top : top + height, left : left + width].reshape(-1, len(s))
        affine = (nearest_affine(pose @ shift(left, top), (width, height)) for pose in poses)
        arrays["poses"] = np.array(list(affine), np.float32)
    return arrays
