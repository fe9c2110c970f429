"""An image beside its compressed versions, over the curves of quality against size."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from mfcli.compression.comparison import Curves, Version
from mfcli.compression.quality import Levels
from mfcli.media.picture import resize
from mfcli.plots.figure import drawing, plain_ticks, show_pixels

_PANEL_INCHES = 3.1
_PANEL_PIXELS = 800


def draw_compression(
    path: Path,
    title: str,
    original: np.ndarray,
    levels: Levels,
    versions: list[Version],
    curves: Curves,
) -> None:
    """The last of `versions` is the one that was asked for."""
    height, width, _ = original.shape
    black = 0 if original.dtype == np.uint8 else levels.low
    shrink = max(1, max(height, width) / _PANEL_PIXELS)
    size = max(1, round(width / shrink)), max(1, round(height / shrink))
    panels = [(f"original\n{width}x{height}", original)]
    panels += [(_caption(version), version.pixels) for version in versions]
    row_inches = 0.7 + _PANEL_INCHES * min(height / width, 1.5)
    with drawing(path, (_PANEL_INCHES * max(len(panels), 3), row_inches + 4.2), title) as figure:
        grid = figure.add_gridspec(2, len(panels), height_ratios=(row_inches, 3.8))
        for column, (caption, pixels) in enumerate(panels):
            axes = figure.add_subplot(grid[0, column])
            show_pixels(axes, resize(pixels, size), caption, (black, black + levels.peak))
        _draw_curves(figure.add_subplot(grid[1, :]), curves, versions[-1])


def _caption(version: Version) -> str:
    ssim = "" if version.ssim is None else f", SSIM {version.ssim:.3f}"
    rank = f", rank {version.rank}" if version.rank else ""
    return (
        f"{version.layout}{rank}, energy {version.energy:.4f}\n"
        f"{version.size / 1000:.1f} kB, {version.psnr:.1f} dB{ssim}"
    )


def _draw_curves(axes: Axes, curves: Curves, chosen: Version) -> None:
    for name, points in curves.points.items():
        axes.plot(*zip(*sorted(points), strict=True), marker=".", label=name)
    if curves.part:
        axes.set_title("measured on the middle {}x{} pixels".format(*curves.part))
    else:
        height, width, _ = chosen.pixels.shape
        axes.plot(8 * chosen.size / (width * height), chosen.psnr, "k*", ms=11, label="this result")
    axes.set(xscale="log", xlabel="bits per pixel", ylabel="PSNR (dB)")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    plain_ticks(axes)
    axes.legend()
