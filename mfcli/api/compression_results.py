"""What `compress` and `decompress` return."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from mfcli.api.results import Result


@dataclass(frozen=True, kw_only=True)
class CompressResult(Result):
    """The figures are those of the file as written, decoded again."""

    layout: str | None
    """None for an image that is written to a size, by its own format."""
    rank: int | None
    """Singular values kept, in a stack by the busiest block. For patches, how many of a block's 64
    basis vectors are in use."""
    energy: float | None
    psnr: float
    """Outliers neither count toward it nor set its peak."""
    ssim: float | None
    """None for a stack, and for an image under 7 pixels on a side."""
    max_error: float
    """The most that any value is off, in its own units."""
    noise: float | None = None
    """The deviation of what a stack's low-rank blocks took for noise."""
    outliers: int = 0
    """How many outliers, no-data values and NaN were set aside, and so kept exactly."""
    stored_fraction: float | None
    """The numbers stored, over the input's values."""
    input_bytes: int
    output_bytes: int
    bits_per_pixel: float
    width: int
    height: int
    frames: int = 1
    pixels: np.ndarray | None = field(repr=False)
    """The reconstruction: (H, W) if plain grey, otherwise (H, W, C) with any alpha last. That of a
    stack has its frames first, and is None if there is an output."""
    data: bytes | None = field(repr=False)
    """The .mfz file, unless the output is an image or the input is a stack that has an output."""

    def naming(self, outputs: dict[str, Path]) -> Self:
        """With its outputs, and a warning if it has grown."""
        warnings = list(self.warnings)
        if self.output_bytes > self.input_bytes:
            if "image" in outputs:
                reason = "an image holds every pixel; a .mfz file holds only the factors"
            elif self.layout == "whole":
                reason = "--quality, --psnr and --size make much smaller files"
            else:
                reason = "the input is compact already; lower the target, or keep the input"
            warnings.append(f"the output is larger than the input: {reason}")
        return replace(self, outputs=outputs, warnings=warnings)


@dataclass(frozen=True, kw_only=True)
class DecompressResult(Result):
    width: int
    height: int
    channels: int
    """Red, green and blue count as three."""
    frames: int = 1
    dtype: str
    has_alpha: bool
    input_bytes: int
    output_bytes: int | None
    pixels: np.ndarray | None = field(repr=False)
    """As in `CompressResult`."""
    times: np.ndarray | None = field(default=None, repr=False)
    """Of a stack's frames, in seconds."""
    icc: bytes | None = field(repr=False)
