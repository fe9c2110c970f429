"""A still image in memory, and the pixel arithmetic that images and frames share."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from mfcli.errors import InputError
from mfcli.media.axes import Choice
from mfcli.media.calibration import Calibration
from mfcli.media.icc import gray_profile
from mfcli.media.limits import check_image_size


class Tags(NamedTuple):
    """Metadata for a file that is written. Reading a picture does not fill it in."""

    exif: bytes = b""
    """From its TIFF header on."""
    xmp: bytes = b""


@dataclass(frozen=True, eq=False)
class Picture:
    """Upright pixels, (H, W, 1) grey or (H, W, 3) RGB, in the file's own type.

    `alpha` is (H, W), of the same type and not premultiplied.
    """

    pixels: np.ndarray
    alpha: np.ndarray | None = None
    icc: bytes | None = None
    warnings: tuple[str, ...] = ()
    calibration: Calibration = field(default=Calibration())
    indices: np.ndarray | None = None
    """Each pixel's place in the file's palette, if it has one."""
    tags: Tags = field(default=Tags())
    is_converted: bool = False
    """Whether the file's own samples are CMYK or L*a*b*, which RGB cannot give back."""

    @classmethod
    def from_array(cls, array: np.ndarray, icc: bytes | None = None) -> Picture:
        """Split (H, W) or (H, W, C) values, where C is 2 or 4 if the last channel is alpha."""
        array = as_samples(array[..., None] if array.ndim == 2 else array)
        if array.ndim != 3 or not 1 <= array.shape[2] <= 4:
            raise InputError(f"an image is height x width x 1 to 4 channels, not {array.shape}")
        check_image_size(array.shape[1], array.shape[0])
        if array.shape[2] % 2:
            return cls(np.ascontiguousarray(array), None, icc)
        return cls(array[..., :-1].copy(), array[..., -1].copy(), icc)

    def to_array(self) -> np.ndarray:
        """The inverse of `from_array`; plain grey comes as (H, W)."""
        if self.alpha is not None:
            return np.dstack([self.pixels, self.alpha])
        return self.pixels[..., 0] if self.pixels.shape[2] == 1 else self.pixels

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    def palette(self) -> np.ndarray | None:
        """The RGB or RGBA colour of each index, if at most 256 such colours give the picture."""
        if self.indices is None or self.pixels.shape[2] != 3 or self.pixels.dtype != np.uint8:
            return None
        values = self.to_array()
        palette = np.zeros((int(self.indices.max()) + 1, values.shape[2]), np.uint8)
        palette[self.indices] = values
        fits = len(palette) <= 256 and np.array_equal(palette[self.indices], values)
        return palette if fits else None

    def with_warnings(self, *warnings: str) -> Picture:
        """The same picture with more warnings."""
        return replace(self, warnings=(*self.warnings, *warnings))

    def channel(self, number: int) -> Picture:
        """Red, green or blue as a grey picture."""
        check_channel(number, self.pixels.shape[2])
        if self.pixels.shape[2] == 1:
            return self
        return replace(self, pixels=self.pixels[..., number : number + 1].copy(), icc=None)

    def unpremultiplied(self) -> Picture:
        """The picture whose colours, times its alpha, are those of this one."""
        if self.alpha is None:
            return self
        opacity = self.alpha[..., None] / np.float32(full_scale(self.alpha.dtype))
        pixels = self.pixels / np.where(opacity > 0, opacity, 1)
        return replace(self, pixels=cast(pixels, self.pixels.dtype))

    def reduced(self, *, gray: bool = False, width: int | None = None) -> Picture:
        """The picture as `--gray` and `--width` ask for it."""
        pixels, alpha, icc = self.pixels, self.alpha, self.icc
        if gray and pixels.shape[2] == 3:
            pixels, icc = to_gray(pixels), gray_profile(icc)
        size = fit_width(*self.size, width)
        if size == self.size and pixels is self.pixels:
            return self
        alpha = None if alpha is None else resize(alpha, size)
        calibration = self.calibration.resized(self.size, size)
        return Picture(
            resize(pixels, size),
            alpha,
            icc,
            self.warnings,
            calibration,
            is_converted=self.is_converted,
        )

    def on_black(self) -> np.ndarray:
        """The pixels as they look over black, for uses that have no alpha."""
        if self.alpha is None:
            return self.pixels
        opacity = self.alpha[..., None] / np.float32(full_scale(self.alpha.dtype))
        return cast(self.pixels * opacity, self.pixels.dtype)


def check_channel(number: int, count: int) -> None:
    """Refuse a --channel that a picture of `count` colours lacks."""
    Choice(("red", "green", "blue") if count == 3 else ("grey",)).pick("channel", number)


def sample_type(dtype: np.dtype) -> np.dtype:
    """The type in which values stored as `dtype` are handed on: native, and no bool or half."""
    if dtype.kind not in "buif":
        raise InputError(f"values of type {dtype} are not real numbers")
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    if dtype.kind == "f":
        return np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return dtype.newbyteorder("=")


def as_samples(array: np.ndarray) -> np.ndarray:
    """`array` in its `sample_type`, with true as 255."""
    if array.dtype.kind == "b":
        return array.astype(np.uint8) * np.uint8(255)
    return array.astype(sample_type(array.dtype), copy=False)


def full_scale(dtype: DTypeLike) -> float:
    """The value that stands for white, or opaque, in an image file."""
    dtype = np.dtype(dtype)
    return 1.0 if dtype.kind == "f" else float(np.iinfo(dtype.name).max)


def cast(values: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """`values` as `dtype`: rounded and clipped for integers, so that overshoot never wraps."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f" or values.dtype == dtype:
        return values.astype(dtype, copy=False)
    limits = np.iinfo(dtype.name)
    # The top of a wide integer type is no float32, and would round up past the range.
    rounded = np.rint(values, dtype=np.float64 if dtype.itemsize > 2 else np.float32)
    top = limits.max if dtype.itemsize < 8 else np.nextafter(float(limits.max), 0)
    return rounded.clip(limits.min, top, out=rounded).astype(dtype)


def widened(values: np.ndarray, bits: int) -> np.ndarray:
    """Samples of 9 to 16 bits over the range of 16. A shift to the right gives them back."""
    return values if bits == 16 else values << (16 - bits) | values >> (2 * bits - 16)


def span(values: np.ndarray) -> tuple[float, float]:
    """The lowest and highest finite values; (inf, -inf) if there are none."""
    if values.dtype.kind != "f":
        return float(values.min()), float(values.max())
    finite = np.isfinite(values)
    low, high = values.min(where=finite, initial=np.inf), values.max(where=finite, initial=-np.inf)
    return float(low), float(high)


def to_eight_bits(values: np.ndarray, black: float, white: float) -> np.ndarray:
    """`values` with `black` at 0 and `white` at 255."""
    return cast(np.nan_to_num((values - black) * (255 / (white - black))), np.uint8)


def to_gray(pixels: np.ndarray) -> np.ndarray:
    """BT.601 luma of (H, W, C) pixels as (H, W, 1), in their own type."""
    if pixels.shape[2] == 1:
        return pixels
    luma = pixels[..., 0:1] * np.float32(0.299)
    luma += pixels[..., 1:2] * np.float32(0.587)
    luma += pixels[..., 2:3] * np.float32(0.114)
    return cast(luma, pixels.dtype)


def fit_width(width: int, height: int, wanted: int | None) -> tuple[int, int]:
    """The size at the `wanted` width, in proportion. Nothing is enlarged."""
    if wanted is None or wanted >= width:
        return width, height
    return wanted, max(1, round(height * wanted / width))


def resize(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(H, W) or (H, W, C) values at `size` = (width, height): averaged down, interpolated up."""
    if values.shape[1::-1] == size:
        return values
    import cv2

    resizable = values.dtype in (np.uint8, np.uint16, np.int16, np.float32, np.float64)
    method = cv2.INTER_AREA if size[0] <= values.shape[1] else cv2.INTER_LINEAR
    source = values if resizable else values.astype(np.float64)
    resized = cast(cv2.resize(source, size, interpolation=method), values.dtype)
    return resized.reshape(size[1], size[0], *values.shape[2:])
