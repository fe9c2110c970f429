"""A clip's frames as planes, and what the numbers in those planes mean."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mfcli.media.calibration import Calibration
from mfcli.media.colour import Colour
from mfcli.media.icc import profile_of_video
from mfcli.media.picture import Picture, cast, full_scale, resize, to_gray, widened

Planes = tuple[np.ndarray, ...]

CHROMA_STEPS = {
    "yuv420": (2, 2),
    "yuv422": (1, 2),
    "yuv444": (1, 1),
    "yuv440": (2, 1),
    "yuv411": (1, 4),
    "yuv410": (4, 4),
}
"""For each layout, the rows and columns of luma that share one chroma sample."""


class Frame(NamedTuple):
    """2-D planes, and their time in seconds since the first frame of the original file."""

    planes: Planes
    time: float


Frames = Generator[Frame]


@dataclass(frozen=True)
class FrameFormat:
    """The layout of every frame of a clip. Planes hold the file's own samples.

    `black` and `white` are the levels of luma, or of R, G and B: the nominal ones for colour video
    and 8-bit data, such as 16 and 235, and otherwise the range of the data less its outliers.
    """

    width: int
    height: int
    planes: str = "gray"
    """One of "gray" and "rgb", or a key of `CHROMA_STEPS`."""
    dtype: np.dtype = field(default=np.dtype(np.uint8))
    black: float = 0
    white: float = 255
    colour: Colour = field(default=Colour())
    pixel_aspect: Fraction = Fraction(1)
    icc: bytes | None = field(default=None, repr=False)
    spare_bits: int = 0
    """The high bits of `dtype` that are not in use: 6 in 10-bit video."""
    calibration: Calibration = field(default=Calibration())

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def bits(self) -> int:
        return 8 * self.dtype.itemsize - self.spare_bits

    @property
    def is_yuv(self) -> bool:
        return self.planes in CHROMA_STEPS

    @property
    def chroma_steps(self) -> tuple[int, int]:
        """The rows and columns of the first plane to each sample of the others."""
        return CHROMA_STEPS.get(self.planes, (1, 1))

    @property
    def plane_shapes(self) -> tuple[tuple[int, int], ...]:
        """Rows and columns of each plane."""
        down, across = self.chroma_steps
        other = (-(-self.height // down), -(-self.width // across))
        return ((self.height, self.width), other, other)[: 1 if self.planes == "gray" else 3]

    @property
    def values_per_frame(self) -> int:
        return sum(rows * columns for rows, columns in self.plane_shapes)

    @property
    def profile(self) -> bytes | None:
        """The ICC profile under which `to_pixels` shows the clip's colours."""
        return self.icc or profile_of_video(self.colour, self.planes == "gray")

    @property
    def still_levels(self) -> tuple[float, float]:
        """Black and white in what `to_picture` gives."""
        if self.is_yuv or self.dtype == np.uint8 or self._is_tone_mapped:
            return 0, full_scale(self.dtype)
        return self.black * 2**self.spare_bits, self.white * 2**self.spare_bits

    def resized(self, width: int, height: int) -> FrameFormat:
        """The format of the same frames at another size."""
        calibration = self.calibration.resized(self.size, (width, height))
        return replace(self, width=width, height=height, calibration=calibration)

    def split(self, values: np.ndarray) -> Planes:
        """The planes that lie one after another in a flat array, as views of it."""
        planes, start = [], 0
        for rows, columns in self.plane_shapes:
            planes.append(values[start : start + rows * columns].reshape(rows, columns))
            start += rows * columns
        return tuple(planes)

    def rgb_to_yuv(self) -> tuple[np.ndarray, np.ndarray]:
        """`matrix` and `offset` such that yuv = matrix @ rgb + offset, with rgb as in `to_pixels`.

        For YUV planes that is in their own levels, so `offset` is black. Otherwise it is 0.
        """
        matrix = self.colour.rgb_to_yuv()
        if not self.is_yuv:
            return matrix.astype(np.float32), np.zeros(3, np.float32)
        black, white, chroma = self.colour.levels(self.bits)
        spans = np.array([[white - black], [chroma], [chroma]]) / full_scale(self.dtype)
        neutral = 2 ** (self.bits - 1)
        return (matrix * spans).astype(np.float32), np.array([black, neutral, neutral], np.float32)

    def to_pixels(self, planes: Sequence[np.ndarray]) -> np.ndarray:
        """(H, W, C) grey or RGB pixels. Float planes give unclipped floats.

        YUV becomes RGB over the whole range of `dtype`. Other planes keep their levels.
        """
        if not self.is_yuv:
            return np.stack(planes, axis=-1)
        luma, *chroma = (plane.astype(np.float32) for plane in planes)
        (height, width), (rows, columns) = luma.shape, chroma[0].shape
        down, across = self.chroma_steps
        enlarged = resize(np.dstack(chroma), (columns * across, rows * down))
        matrix, offset = self.rgb_to_yuv()
        rgb = (np.dstack([luma, enlarged[:height, :width]]) - offset) @ np.linalg.inv(matrix).T
        return rgb if planes[0].dtype.kind == "f" else cast(rgb, self.dtype)

    def from_pixels(self, pixels: np.ndarray) -> Planes:
        """The planes of (H, W, C) grey or RGB pixels. Float pixels give unclipped floats."""
        if self.planes == "gray":
            return (np.ascontiguousarray(to_gray(pixels)[..., 0]),)
        height, width = pixels.shape[:2]
        pixels = np.broadcast_to(pixels, (height, width, 3))
        if self.planes == "rgb":
            return tuple(np.moveaxis(pixels, 2, 0).copy())
        matrix, offset = self.rgb_to_yuv()
        yuv = pixels.astype(np.float32) @ matrix.T + offset
        down, across = self.chroma_steps
        whole = np.pad(yuv[..., 1:], ((0, -height % down), (0, -width % across), (0, 0)), "edge")
        chroma = resize(whole, (whole.shape[1] // across, whole.shape[0] // down))
        planes = (yuv[..., 0], chroma[..., 0], chroma[..., 1])
        if pixels.dtype.kind == "f":
            return tuple(map(np.ascontiguousarray, planes))
        return tuple(map(self.stored, planes))

    def stored(self, values: np.ndarray) -> np.ndarray:
        """Values as samples of this format: rounded, and clipped to its bits."""
        samples = cast(values, self.dtype)
        return np.minimum(samples, 2**self.bits - 1) if self.spare_bits else samples

    def as_gray(self) -> FrameFormat:
        """One plane over the whole range."""
        colour = replace(self.colour, full_range=True)
        return replace(self, planes="gray", colour=colour, black=0, white=2**self.bits - 1)

    def fitted(self, planes: Sequence[np.ndarray]) -> Planes:
        """Planes of any size at this format's."""
        return tuple(map(resize, planes, (shape[::-1] for shape in self.plane_shapes)))

    def to_picture(self, planes: Sequence[np.ndarray]) -> Picture:
        """A still to save or show: in the clip's own type and colours, and tone-mapped if HDR."""
        pixels = self.to_pixels(planes)
        pixels = cast(pixels, self.dtype) if self.is_yuv else self.stored(pixels)
        if self.spare_bits and not self.is_yuv:
            pixels = widened(pixels, self.bits)
        if not self._is_tone_mapped:
            return Picture(pixels, icc=self.profile, calibration=self.calibration)
        white = np.float32(full_scale(self.dtype))
        warning = "the clip is HDR: stills are tone-mapped for an ordinary display"
        shown = cast(white * self.colour.tone_map(pixels / white), self.dtype)
        return Picture(shown, warnings=(warning,), calibration=self.calibration)

    def from_picture(self, picture: Picture) -> Planes:
        """The inverse of `to_picture`: a still as planes of this format's size, type and levels."""
        pixels = resize(picture.pixels, self.size)
        is_video_colour = self.is_yuv or self.dtype == np.uint8
        if pixels.dtype != self.dtype and (is_video_colour or pixels.dtype == np.uint8):
            black, white = self.still_levels
            pixels = black + pixels * np.float32((white - black) / full_scale(pixels.dtype))
        top = np.float32(full_scale(self.dtype))
        if self._is_tone_mapped:
            pixels = top * self.colour.undo_tone_map(pixels / top)
        if self.spare_bits and not self.is_yuv:
            pixels = pixels * ((2**self.bits - 1) / top)
        return tuple(map(self.stored, self.from_pixels(pixels)))

    @property
    def _is_tone_mapped(self) -> bool:
        """HDR stills have a profile that says how to show them, and HDR video has none."""
        return self.colour.is_hdr and not self.icc
