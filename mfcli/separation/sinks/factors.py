"""The `.factors.npz` file, written a window at a time."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from zipfile import ZipFile, ZipInfo

import numpy as np

from mfcli.background.camera.homography import nearest_affine, shift
from mfcli.background.model import Model, Stored
from mfcli.background.window import Window
from mfcli.media.source import Clip
from mfcli.separation.separated import Separated
from mfcli.separation.sinks.base import Needs, Sink
from mfcli.separation.tracking.events import Event


def header(planes: str, frame_shape: tuple[int, ...], has_pan: bool = False) -> dict[str, Any]:
    """Version 2 differs only in that a window may have no `U`, but `canvas` alone."""
    return {"version": 2 if has_pan else 1, "planes": planes, "frame_shape": frame_shape}


def write_arrays(archive: ZipFile, arrays: Mapping[str, Any]) -> None:
    """As `np.savez` does, but into an open archive, and with no date so that runs are identical."""
    for name, values in arrays.items():
        with archive.open(ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
            np.lib.format.write_array(file, np.asarray(values), allow_pickle=False)


class FactorSink(Sink, ABC):
    """Names each window's arrays. They carry a number, unless there is only one window."""

    needs = Needs.BACKGROUND | Needs.COEFFICIENTS

    def __init__(self) -> None:
        self._coefficients: list[np.ndarray] = []
        self._windows, self._has_pan = 0, False

    @abstractmethod
    def _keep(self, arrays: dict[str, Any]) -> None: ...

    def prepare(self, frame: Separated) -> np.ndarray:
        return frame.estimate.coefficients

    def take(self, prepared: np.ndarray, time: float) -> None:
        self._coefficients.append(prepared)

    def end_window(self, model: Model) -> None:
        window, stored = model.window, model.stored(np.array(self._coefficients))
        self._coefficients.clear()
        arrays = _arrays(window, stored)
        ending = "" if window.is_whole_clip else f"_{self._windows}"
        self._keep({name + ending: each for name, each in arrays.items()})
        self._windows += 1
        self._has_pan |= "U" not in arrays
        self._layout = stored.planes, (*window.pyramid.full.size[::-1], *stored.shape[2:])

    def finish(self, events: Sequence[Event]) -> None:
        self._keep(header(*self._layout, self._has_pan))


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
    arrays = {"s": s, "Vt": Vt, "frames": window.numbers, "times": window.times}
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
