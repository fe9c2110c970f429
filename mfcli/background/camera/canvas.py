"""The canvases on which the frames of a moving camera are laid, one for each stretch of a clip."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from mfcli.background.camera.homography import (
    Size,
    corners,
    reach,
    scaling,
    shift,
    size_of,
    transformed,
)
from mfcli.background.camera.overlay import Overlay
from mfcli.background.camera.tracking import LONGEST_GAP

_MOST_AREA = 2  # in frames: what bounds memory, and the stretching of a turned view
_MOST_ZOOM = 1.4  # within a stretch; beyond it, frames differ too much in sharpness
_MOST_SHAKE = 0.15  # of the frame's width; a camera that strays farther pans
_GRID = 8  # pixels; the canvas begins and ends on it, so that halved planes stay aligned


@dataclass(frozen=True)
class Canvas:
    """A plane that holds a stretch's frames. Sizes and matrices are at the working scale.

    A frame's *pose* is the homography from the canvas to it.
    """

    size: Size
    frame_size: Size
    to_first: np.ndarray
    """The pose of the frame that tracking began with."""
    poses: dict[int, np.ndarray]
    """By frame number, with those around the stretch that show a good part of the canvas."""
    corner: tuple[int, int]
    """That of the frame in whose plane the canvas lies, which is the camera's usual view."""
    is_shake: bool
    """Whether the camera stays near that view."""
    overlay: Overlay
    """Where the frames show nothing of the canvas."""
    guessed: Collection[int] = ()
    """The frames that could not be registered, and have poses between their neighbours'."""

    def between(self, pose: np.ndarray, size: Size, frame_size: Size) -> np.ndarray:
        """A pose for planes of the canvas and of the frame that have other sizes."""
        return scaling(self.frame_size, frame_size) @ pose @ scaling(size, self.size)

    def usual_view(self, size: Size, frame_size: Size) -> tuple[int, int]:
        """`corner` for a canvas and frames of other sizes, where chroma has a sample too."""
        corner = np.rint(np.multiply(self.corner, size) / self.size / 4).astype(int) * 4
        left, top = np.clip(corner, 0, np.subtract(size, frame_size) // 4 * 4).tolist()
        return left, top

    def scaled(self, frame_size: Size) -> Size:
        """The size of the canvas for frames of another size."""
        width, height = np.multiply(self.size, frame_size) / self.frame_size
        return 2 * round(width / 2), 2 * round(height / 2)


class CanvasRun(NamedTuple):
    numbers: range
    canvas: Canvas | None
    """None where the camera was lost."""


def canvases(
    poses: Sequence[np.ndarray | None], first: int, overlay: Overlay
) -> Iterator[CanvasRun]:
    """Divide tracked frames, whose numbers begin with `first`."""
    size = size_of(overlay.covered)
    guessed = {number for number, pose in enumerate(poses, first) if pose is None}
    for is_lost, group in groupby(enumerate(_bridged(poses), first), lambda each: each[1] is None):
        found = {number: pose for number, pose in group if pose is not None or is_lost}
        numbers = range(min(found), max(found) + 1)
        if is_lost:
            yield CanvasRun(numbers, None)
            continue
        run: dict[int, np.ndarray] = found  # type: ignore[assignment]
        while numbers:
            ahead = count = 1
            while count == ahead < len(numbers):  # not all at once, which would be quadratic
                ahead *= 8
                count = _fitting_count([run[number] for number in numbers[:ahead]], size)
            if count < len(numbers) < 2 * count:  # two halves are better than a stub
                count = (len(numbers) + 1) // 2
            yield CanvasRun(numbers[:count], _canvas(run, numbers[:count], overlay, guessed))
            numbers = numbers[count:]


def _bridged(poses: Sequence[np.ndarray | None]) -> list[np.ndarray | None]:
    bridged, last = list(poses), 0
    for number, pose in enumerate(poses):
        if pose is not None:
            before, gap = poses[last], number - last
            if before is not None and gap <= LONGEST_GAP + 1:
                bridged[last:number] = [before + (pose - before) * i / gap for i in range(gap)]
            last = number
    return bridged


def _outline(pose: np.ndarray, reference: np.ndarray, size: Size) -> np.ndarray:
    """A frame's corners in the pixels of the frame whose pose is `reference`."""
    return transformed(corners(size), reference @ np.linalg.inv(pose))


def _fitting_count(poses: Sequence[np.ndarray], size: Size) -> int:
    """How many frames from the first fit on one canvas."""
    outlines = np.array([_outline(pose, poses[0], size) for pose in poses])
    low, high = np.minimum.accumulate(outlines.min(1)), np.maximum.accumulate(outlines.max(1))
    diagonals = np.linalg.norm(outlines[:, 2] - outlines[:, 0], axis=1)
    zooms = np.maximum.accumulate(diagonals) / np.minimum.accumulate(diagonals)
    fits = ((high - low).prod(axis=1) <= _MOST_AREA * np.prod(size)) & (zooms <= _MOST_ZOOM)
    return int(fits.sum())


def _canvas(
    run: dict[int, np.ndarray], numbers: range, overlay: Overlay, guessed: set[int]
) -> Canvas:
    """A canvas in the plane of the frame that lies most in the middle of the others."""
    size = size_of(overlay.covered)
    outlines = np.array([_outline(run[number], run[numbers[0]], size) for number in numbers])
    reference = run[numbers[np.abs(outlines - outlines.mean(axis=0)).sum(axis=(1, 2)).argmin()]]
    outlines = np.array([_outline(run[number], reference, size) for number in numbers])
    x, y = (_GRID * np.ceil(-outlines.min(axis=(0, 1)) / _GRID - 1e-6)).astype(int).tolist()
    width, height = (np.ceil((outlines.max(axis=(0, 1)) + (x, y) + 1) / _GRID) * _GRID).tolist()
    to_first = np.linalg.inv(reference) @ shift(-x, -y)
    poses = {number: run[number] @ to_first for number in numbers}
    is_shake = all(
        reach(pose @ shift(x, y), size) < _MOST_SHAKE * size[0] for pose in poses.values()
    )
    for number, step in ((numbers[0] - 1, -1), (numbers[-1] + 1, 1)):
        while number in run:
            outline = np.add(_outline(run[number], reference, size), (x, y))
            zoom = np.linalg.norm(outline[2] - outline[0]) / np.hypot(*size)
            overlap = np.ptp(outline.clip(0, (width, height)), axis=0).prod() / np.prod(size)
            if not (overlap > 1 / 4 and 1 / _MOST_ZOOM < zoom < _MOST_ZOOM):
                break
            poses[number], number = run[number] @ to_first, number + step
    return Canvas(
        (int(width), int(height)), size, to_first, poses, (x, y), is_shake, overlay, guessed
    )
