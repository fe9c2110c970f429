"""One frame, taken apart. Each part at full size is worked out when a sink first asks for it."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from mfcli.background.model import Estimate, Model
from mfcli.media.frames import FrameFormat, Planes
from mfcli.separation.segmentation.edges import full_mask
from mfcli.separation.segmentation.masks import Segmentation
from mfcli.separation.tracking.detections import Detections


class Snapshot(NamedTuple):
    """A frame's parts at full size, which last when its model has gone."""

    time: float
    format: FrameFormat
    rank: int
    coverage: float
    planes: Planes
    low_rank: Planes
    residual: np.ndarray
    mask: np.ndarray


@dataclass
class Separated:
    time: float
    planes: Planes
    """The frame at full size. It may be empty, unless some sink `needs` it."""
    estimate: Estimate
    found: Segmentation | None
    detections: Detections
    model: Model
    region: np.ndarray | None
    _mask: np.ndarray | None = None
    _low_rank: Planes = ()

    @property
    def number(self) -> int:
        return self.estimate.number

    @property
    def format(self) -> FrameFormat:
        return self.model.window.pyramid.full

    @property
    def coverage(self) -> float:
        """The share of the frame that is foreground."""
        return self.found.coverage if self.found else 0

    def mask(self) -> np.ndarray:
        """(H, W), 0 or 255."""
        if self._mask is None:
            window = self.model.window
            self._mask = full_mask(self.found, self.planes, self.number, window, self.region)
        return self._mask

    def low_rank(self) -> Planes:
        """L, as floats."""
        self._low_rank = self._low_rank or self.model.planes(self.estimate)
        return self._low_rank

    def background(self) -> Planes:
        """L in the clip's own type."""
        return self.model.window.pyramid.stored(self.low_rank())

    def foreground(self) -> Planes:
        """What moves, on black."""
        format, (down, across) = self.format, self.format.chroma_steps
        blacks = format.rgb_to_yuv()[1] if format.is_yuv else [format.black] * 3
        shown = tuple(map(np.full_like, self.planes, blacks))
        if self.coverage:
            mask = self.mask()
            masks = mask, *[np.ascontiguousarray(mask[::down, ::across])] * 2
            for canvas, plane, where in zip(shown, self.planes, masks, strict=False):
                if plane.dtype == np.uint8:  # ten times as fast
                    cv2.copyTo(plane, where, canvas)
                else:
                    np.copyto(canvas, plane, where=where > 0)
        return shown

    def residual(self) -> np.ndarray:
        """S = M - L as (H, W, C) grey or RGB floats."""
        frame = self.format.to_pixels([plane.astype(np.float32) for plane in self.planes])
        return frame - self.format.to_pixels(self.low_rank())

    def snapshot(self) -> Snapshot:
        parts = self.planes, self.low_rank(), self.residual(), self.mask()
        return Snapshot(self.time, self.format, self.model.rank, self.coverage, *parts)
