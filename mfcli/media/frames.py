"""A clip's frames as planes, and what the numbers in those planes mean."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from mfcli.media.colour import Colour
from mfcli.media.picture import Picture, cast, full_scale, resize, to_gray

Planes = tuple[np.ndarray, ...]


class Frame(NamedTuple):
    """2-D planes, and their time in seconds since the first frame of the original file."""

    planes: Planes
    time: float


@dataclass(frozen=True)
class FrameFormat:
    """The layout of every frame of a clip.

    `black` and `white` are the nominal levels of luma, or of R, G and B: 16 and 235 for most
    video, 0 and 255 for other 8-bit data, and otherwise the data's own span.
    """

    width: int
    height: int
    planes: Literal["gray", "yuv420", "rgb"] = "gray"
    dtype: np.dtype = field(default=np.dtype(np.uint8))
    black: float = 0
    white: float = 255
    colour: Colour = field(default=Colour())
    pixel_aspect: Fraction = Fraction(1)
    icc: bytes | None = field(default=None, repr=False)

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def plane_shapes(self) -> tuple[tuple[int, int], ...]:
        """Rows and columns of each plane."""
        full = (self.height, self.width)
        if self.planes == "yuv420":
            half = ((self.height + 1) // 2, (self.width + 1) // 2)
            return full, half, half
        return (full,) * (3 if self.planes == "rgb" else 1)

    @property
    def values_per_frame(self) -> int:
        return sum(rows * columns for rows, columns in self.plane_shapes)

    def resized(self, width: int, height: int) -> "FrameFormat":
        """The format of the same frames at another size."""
        return replace(self, width=width, height=height)

    def split(self, values: np.ndarray) -> Planes:
        """The planes that lie one after another in a flat array, as views of it."""
        planes, start = [], 0
        for rows, columns in self.plane_shapes:
            planes.append(values[start : start + rows * columns].reshape(rows, columns))
            start += rows * columns
        return tuple(planes)

    def to_pixels(self, planes: Sequence[np.ndarray]) -> np.ndarray:
        """(H, W, C) grey or RGB pixels. Float planes give unclipped floats."""
        if self.planes != "yuv420":
            return np.stack(planes, axis=-1)
        luma, *chroma = (plane.astype(np.float32) for plane in planes)
        height, width = luma.shape
        even = (width + width % 2, height + height % 2)
        yuv = np.dstack([luma, resize(np.dstack(chroma), even)[:height, :width]])
        matrix, offset = self.colour.rgb_to_yuv()
        rgb = (yuv - offset) @ np.linalg.inv(matrix).T
        return rgb if planes[0].dtype.kind == "f" else cast(rgb, self.dtype)

    def from_pixels(self, pixels: np.ndarray) -> Planes:
        """The planes of (H, W, C) grey or RGB pixels. Float pixels give unclipped floats."""
        if self.planes == "gray":
            return (np.ascontiguousarray(to_gray(pixels)[..., 0]),)
        height, width = pixels.shape[:2]
        pixels = np.broadcast_to(pixels, (height, width, 3))
        if self.planes == "rgb":
            return tuple(np.moveaxis(pixels, 2, 0).copy())
        matrix, offset = self.colour.rgb_to_yuv()
        yuv = pixels.astype(np.float32) @ matrix.T + offset
        even = np.pad(yuv[..., 1:], ((0, height % 2), (0, width % 2), (0, 0)), "edge")
        chroma = resize(even, (even.shape[1] // 2, even.shape[0] // 2))
        dtype = np.dtype(np.float32) if pixels.dtype.kind == "f" else self.dtype
        planes = (yuv[..., 0], chroma[..., 0], chroma[..., 1])
        return tuple(np.ascontiguousarray(cast(plane, dtype)) for plane in planes)

    def to_picture(self, planes: Sequence[np.ndarray]) -> Picture:
        """A still to save or show: in the clip's own type and profile, and tone-mapped if HDR."""
        if not self.colour.is_hdr:
            return Picture(cast(self.to_pixels(planes), self.dtype), icc=self.icc)
        pixels = self.to_pixels([plane.astype(np.float32) for plane in planes])
        warning = "the clip is HDR: stills are tone-mapped for an ordinary display"
        return Picture(cast(self.colour.tone_map(pixels), self.dtype), warnings=(warning,))

    def from_picture(self, picture: Picture) -> Planes:
        """The inverse of `to_picture`: a still as planes of this format's size, type and levels."""
        pixels = resize(picture.pixels, self.size)
        if pixels.dtype != np.uint8 and self.dtype == np.uint8:
            pixels = pixels * np.float32(255 / full_scale(pixels.dtype))
        elif pixels.dtype == np.uint8 and self.dtype != np.uint8:
            pixels = self.black + pixels * ((self.white - self.black) / 255)
        if self.colour.is_hdr:
            pixels = self.colour.undo_tone_map(pixels)
        return tuple(cast(plane, self.dtype) for plane in self.from_pixels(pixels))
