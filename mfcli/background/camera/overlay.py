"""What is laid over the picture and does not move with it: black bars, captions and logos."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from mfcli.background.camera.homography import Box, shift
from mfcli.background.camera.keyframe import PATCH
from mfcli.background.filters import dilated, interpolated

_CONSTANT = 8  # levels; what a codec does to something that does not change
_STRAIGHT = 0.25  # of a side, in the mean of the frames
_SHARP = 2 * _CONSTANT  # levels per pixel; such an edge of the scene changes more when it moves


@dataclass(frozen=True)
class Overlay:
    picture: Box
    """What lies within the bars."""
    covered: np.ndarray
    """Bars and captions, at the working size."""

    @classmethod
    def bars_in(cls, lumas: np.ndarray) -> Self:
        """The black rows and columns at the borders of all these frames.

        A picture meets its bars along a straight edge. An object on a black ground does not.
        """
        lit, covered = lumas > _CONSTANT, np.ones(lumas.shape[1:], bool)
        rows, columns = (_between_bars(lit.mean(axis=(0, axis))) for axis in (2, 1))
        picture = rows, columns
        covered[picture] = False
        return cls(picture, covered)

    def with_captions(self, lumas: np.ndarray) -> Self:
        """And the sharp patterns that stay in place in these frames, although the camera moves."""
        is_constant, mean = np.ptp(lumas, axis=0) < _SHARP, lumas.mean(axis=0)
        # Edges of both directions, since a horizon stays in place under a pan.
        across, down = (
            dilated((is_constant & (np.abs(slope) > _SHARP)).view(np.uint8), PATCH // 4)
            for slope in (cv2.Sobel(mean, -1, 1, 0) / 8, cv2.Sobel(mean, -1, 0, 1) / 8)
        )
        captions = cv2.morphologyEx(across & down, cv2.MORPH_OPEN, np.ones((PATCH // 2,) * 2, "u1"))
        box = dilated(captions, PATCH // 2) & is_constant  # behind the letters
        count, found = cv2.connectedComponents(dilated(captions | box, 1))
        labels = found.astype(np.intp)
        # What keeps to the middle of the picture is the subject.
        height, width = labels.shape
        is_caption = np.arange(count) > 0
        is_caption[labels[height // 3 : -height // 3, width // 4 : -width // 4]] = False
        return replace(self, covered=self.covered | is_caption[labels])

    @property
    def to_frame(self) -> np.ndarray:
        """From the pixels of what `removed` gives."""
        return shift(self.picture[1].start, self.picture[0].start)

    def draw_bars(self, plane: np.ndarray, black: float) -> None:
        """On a plane of any size."""
        for axis, (side, length) in enumerate(zip(self.picture, self.covered.shape, strict=True)):
            lines, zoom = plane.swapaxes(0, axis), plane.shape[axis] / length
            lines[: round(side.start * zoom)] = lines[round(side.stop * zoom) :] = black

    def removed(self, luma: np.ndarray) -> np.ndarray:
        """The picture within the bars, with its captions smoothed over."""
        shown = ~self.covered[self.picture]
        return interpolated(luma[self.picture], shown.astype(np.float32))


def _between_bars(shares: np.ndarray) -> slice:
    """`shares` say how much of each row, or of each column, is lit."""
    lit = np.flatnonzero(shares).tolist()
    if shares[[*lit[:3], *lit[-3:]]].max(initial=0) < _STRAIGHT:  # a codec blurs the edge
        return slice(0, len(shares))
    return slice(lit[0], lit[-1] + 1)
