"""The sizes at which a frame is seen, and the way between them.

A clip is analysed at its *working* size, which is its own up to about 400x300 and less above that,
in the form of bands. Only the outputs and the edges of masks have its *full* size.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Self

import cv2
import numpy as np

from mfcli.background import bands
from mfcli.background.filters import median, percentile, ratio, workable
from mfcli.errors import InputError
from mfcli.media.frames import FrameFormat, Planes
from mfcli.media.picture import resize

STORED, LIVE = (72_000, 120_000), (57_600, 80_000)
"""The least and the most pixels of a reduced frame. The segmenter is trained at such sizes."""
# Deep data is scaled until it looks like ordinary video: the scene spans most of the levels, unless
# that would make the noise larger than a camera's at night.
_SCENE_LEVELS, _MOST_NOISE = 200, 8
_MOST_OFFSET = 70_000  # times the span; float32 would keep too few of its levels


@dataclass(frozen=True)
class Pyramid:
    """Converts the frames of one clip. Bands are `gain` x (luma, U and V - `origin`)."""

    full: FrameFormat
    working: FrameFormat
    origin: np.ndarray
    gain: np.ndarray
    scene: Planes = ()
    """A working frame of the empty scene, if one is known. Its texture fills gaps."""

    @classmethod
    def of(cls, full: FrameFormat, pixels: tuple[int, int] = STORED) -> Self:
        working = full.resized(*_working_size(full.size, *pixels))
        if full.is_yuv:
            black, white, chroma = full.colour.levels(full.bits)
            gain = 255 / np.array([white - black, chroma, chroma], np.float32)
            return cls(full, working, full.rgb_to_yuv()[1], gain)
        span = full.white - full.black
        if abs(full.black) > _MOST_OFFSET * span:
            raise InputError(
                f"the values vary too little beside their size; subtract {full.black:g}"
            )
        # Zero stays zero, so that a change of light remains a factor.
        return cls(full, working, np.zeros(3, np.float32), np.full(3, 255 / span, np.float32))

    def exposed_for(self, pairs: Sequence[tuple[Planes, Planes]]) -> Self:
        """With deep data scaled by its scene and its noise, which no bright object changes.

        Each pair is two working frames in a row.
        """
        if not self._is_deep:
            return self
        first, second = (np.stack([self.luma(pair[i]) for pair in pairs]) for i in (0, 1))
        scene, noise = median(first), percentile(np.abs(first - second), 50)
        span = percentile(scene, 99) - percentile(scene, 1)
        shrinkage = math.hypot(span / _SCENE_LEVELS, noise / _MOST_NOISE)
        return replace(self, gain=self.gain / np.float32(shrinkage or 1))

    @property
    def is_reduced(self) -> bool:
        return self.working.size != self.full.size

    @property
    def _is_deep(self) -> bool:
        return not self.full.is_yuv and self.full.dtype != np.uint8

    def yuv(self, planes: Sequence[np.ndarray]) -> Planes:
        """Luma and any chroma of a frame of any size, without gaps, in the clip's levels."""
        planes = list(map(_without_gaps, map(workable, planes), self.scene or repeat(None)))
        if self.full.planes != "rgb":
            return tuple(planes)
        rgb = np.array(planes, np.float32).reshape(3, -1)
        return tuple((self._rgb_to_yuv @ rgb).reshape(3, *planes[0].shape))

    @property
    def _rgb_to_yuv(self) -> np.ndarray:
        return self.full.rgb_to_yuv()[0]

    def luma(self, planes: Sequence[np.ndarray]) -> np.ndarray:
        """A frame's luma in the levels of bands, with what is missing at the mean."""
        luma = self.yuv(planes if self.full.planes == "rgb" else planes[:1])[0]
        levelled = (luma - self.origin[0]) * self.gain[0]
        if luma.dtype != np.uint8 and (missing := np.isnan(luma)).any():
            levelled[missing] = 0 if missing.all() else levelled[~missing].mean()
        return levelled

    def to_bands(self, yuv: Sequence[np.ndarray], out: np.ndarray) -> None:
        """Write the bands of planes from `yuv`, which have the working scale."""
        luma, *chroma = map(_with_even_sides, yuv[:1])
        half = out.shape[:0:-1]
        for plane in yuv[1:]:
            chroma.append(plane if plane.shape == out.shape[1:] else _averaged(plane, half))
        bands.to_bands([luma, *chroma], self.origin, self.gain, out)

    def from_bands(self, values: np.ndarray, size: tuple[int, int], format: FrameFormat) -> Planes:
        """Float planes of `format`, in the clip's levels, from the bands of a frame of `size`."""
        luma, *chroma = bands.from_bands(values, self.origin, self.gain)
        planes = [luma[: size[1], : size[0]], *chroma]
        if format.planes == "rgb":
            yuv = np.array([_enlarged(plane, size[::-1]) for plane in planes])
            planes = list(np.tensordot(np.linalg.inv(self._rgb_to_yuv), yuv, 1))
        return tuple(map(_enlarged, planes, format.plane_shapes))

    def detail(self, planes: Planes, size: tuple[int, int], format: FrameFormat) -> Planes:
        """What the bands of float planes in `format` leave out, if taken at a working `size`."""
        smooth = self.from_bands(self.reduced(planes, size), size, format)
        return tuple(map(np.subtract, planes, smooth))

    def shrunk(self, planes: Planes) -> Planes:
        """A full frame at the working size."""
        return tuple(map(_shrunk, planes, self.working.plane_shapes))

    def reduced(self, planes: Planes, size: tuple[int, int]) -> np.ndarray:
        """The bands of a frame of any size, at a working `size`."""
        luma, *chroma = self.yuv(planes)
        values = np.empty(bands.shape_for(size), np.float32)
        self.to_bands(
            [luma if luma.shape == size[::-1] else _averaged(luma, size), *chroma], values
        )
        return values

    def stored(self, planes: Sequence[np.ndarray]) -> Planes:
        """Float planes in the clip's own type."""
        if self.full.dtype == np.uint8:  # rounds and clips in one pass
            return tuple(cv2.addWeighted(p, 1, p, 0, 0, dtype=cv2.CV_8U) for p in planes)
        return tuple(map(self.full.stored, planes))


def _without_gaps(plane: np.ndarray, scene: np.ndarray | None) -> np.ndarray:
    """Scattered NaN, filled from beside them. Otherwise each would void its block of the bands."""
    if plane.dtype == np.uint8 or not (missing := np.isnan(plane)).any():
        return plane
    holes = cv2.morphologyEx(missing.view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    known, expected = (~missing).astype(np.float32), np.zeros_like(plane)
    if scene is not None and not missing.all():
        centred = scene - scene[~missing].mean()
        expected = centred * (
            centred[~missing] @ plane[~missing] / (np.square(centred[~missing]).sum() or 1)
        )
    total, share = (
        cv2.GaussianBlur(p, (5, 5), 0) for p in (np.where(missing, known, plane - expected), known)
    )
    return np.where(missing & (holes == 0), expected + ratio(total, share), plane)


def _with_even_sides(plane: np.ndarray) -> np.ndarray:
    margins = [(0, side % 2) for side in plane.shape]
    return np.pad(plane, margins, "edge") if any(map(any, margins)) else plane


def _averaged(plane: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(plane.astype(np.float32, copy=False), size, interpolation=cv2.INTER_AREA)


def _shrunk(plane: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Much as `resize`, which is quick only where it halves."""
    size = shape[::-1]
    if plane.dtype != np.uint8 or plane.shape[0] < 1.5 * shape[0]:
        return resize(plane, size)
    if plane.shape[0] > 3.5 * shape[0]:
        return _shrunk(cv2.resize(plane, None, None, 0.5, 0.5, cv2.INTER_AREA), shape)
    return resize(cv2.resize(plane, (2 * size[0], 2 * size[1])), size)


def _enlarged(plane: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return plane if plane.shape == shape else cv2.resize(plane, shape[::-1])


def _working_size(size: tuple[int, int], least: int, most: int) -> tuple[int, int]:
    pixels = size[0] * size[1]
    factor: float = math.ceil(math.sqrt(pixels / most))  # a whole one is cheapest
    if factor == 1:
        return size
    factor = min(factor, math.sqrt(pixels / least))
    width, height = (4 * max(1, round(side / factor / 4)) for side in size)
    return width, height
