"""Other ways to store the same image, measured for `--plot`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mfcli.compression import quality
from mfcli.compression.encoded import Encoded
from mfcli.compression.mfz import encode
from mfcli.compression.targets import Target
from mfcli.media.images.writing import round_trip
from mfcli.media.picture import Picture, to_eight_bits

_LONGEST_SIDE = 1536
_PSNRS = (26, 30, 34, 38, 42)
_RANKS = (4, 8, 16, 32, 64, 128)
_QUALITIES = (5, 15, 30, 50, 70, 85, 95)


class Version(NamedTuple):
    """An image as one .mfz file gives it back."""

    layout: str
    rank: int
    energy: float
    pixels: np.ndarray
    size: int
    psnr: float
    ssim: float | None


class Curves(NamedTuple):
    points: dict[str, list[tuple[float, float]]]
    """For each codec, bits per pixel and PSNR."""
    part: tuple[int, int] | None
    """The width and height of the middle that was measured, if the image is too large."""


def versions(
    picture: Picture, chosen: Encoded, seed: int, wanted: Sequence[int] | None = None
) -> list[Version]:
    """Truncated SVDs of the whole image, at three ranks or those wanted, then the chosen result."""
    header = chosen.header
    is_whole = header.layout == "whole"
    usual = [-(-header.rank // share) for share in (10, 4, 2)] if is_whole else (5, 20, 50)
    ranks = {min(rank, header.height, header.width * header.channels) for rank in wanted or usual}
    ranks -= {header.rank} if is_whole else set()
    others = (encode(picture, Target("rank", rank), seed) for rank in sorted(ranks))
    return [_measure(picture.pixels, encoded) for encoded in (*others, chosen)]


def rate_distortion(pixels: np.ndarray, levels: quality.Levels, seed: int) -> Curves:
    """Both layouts beside JPEG and WebP, which take an 8-bit copy of a deeper image."""
    top, left = (max(side - _LONGEST_SIDE, 0) // 2 for side in pixels.shape[:2])
    part = pixels[top : top + _LONGEST_SIDE, left : left + _LONGEST_SIDE]
    height, width, _ = part.shape
    low = levels.low
    eight_bits = part if part.dtype == np.uint8 else to_eight_bits(part, low, low + levels.peak)

    def point(
        size: int, original: np.ndarray, decoded: np.ndarray, peak: float
    ) -> tuple[float, float]:
        return 8 * size / (width * height), quality.psnr(original, decoded, peak)

    def ours(kind: str, values: tuple[int, ...]) -> list[tuple[float, float]]:
        results = (encode(Picture(part), Target(kind, value), seed) for value in values)
        return [point(len(each.to_file()), part, each.pixels, levels.peak) for each in results]

    def theirs(encoding: str) -> list[tuple[float, float]]:
        results = (round_trip(eight_bits, encoding, setting) for setting in _QUALITIES)
        return [point(size, eight_bits, decoded, 255) for size, decoded in results]

    points = {
        "mf, patches": ours("psnr", _PSNRS),
        "WebP": theirs("WEBP"),
        "JPEG": theirs("JPEG"),
        "mf, whole": ours("rank", _RANKS),
    }
    return Curves(points, None if part.shape == pixels.shape else (width, height))


def _measure(original: np.ndarray, encoded: Encoded) -> Version:
    header, pixels = encoded.header, encoded.pixels
    psnr = quality.psnr(original, pixels, header.levels.peak)
    ssim = quality.ssim(original, pixels, header.levels)
    size = len(encoded.to_file())
    return Version(header.layout, header.rank, header.energy, pixels, size, psnr, ssim)
