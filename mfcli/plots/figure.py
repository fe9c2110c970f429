"""Figures in one style, made without pyplot so that no window or global state is involved."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mfcli.errors import OptionError
from mfcli.media.formats import FIGURE_SUFFIXES

COLOURS = ("#1f5fa8", "#d9730d", "#2e8b57", "#8e44ad", "#6b7280")

_STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
    # A "$" in a file name is not a formula. Log axes need `plain_ticks` in return.
    "text.parse_math": False,
    "text.usetex": False,
}


def check_figure(path: Path) -> None:
    """Refuse, before the work, a name that says no format that we draw."""
    if path.suffix.lower() not in FIGURE_SUFFIXES:
        raise OptionError(f"cannot draw {path.name}: name a .png, .jpg, .svg or .pdf file")


@contextmanager
def drawing(path: Path, size: tuple[float, float], title: str = "") -> Iterator[Figure]:
    """Yield a figure of `size` inches, then save it in the format that the suffix names."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # such as a CJK file name
        figure = Figure(figsize=size, dpi=120, layout="constrained")
        if title:
            figure.suptitle(title.encode(errors="replace").decode(), fontsize=12)
        yield figure
        figure.savefig(path)


def plain_ticks(axes: Axes) -> None:
    """Label log axes with plain numbers, where matplotlib would use formulas."""
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")


def show_pixels(
    axes: Axes, pixels: np.ndarray, title: str = "", levels: tuple[float, float] = (0, 255)
) -> None:
    """Draw (H, W), (H, W, 1) or (H, W, 3) pixels, with `levels` as black and white."""
    axes.imshow(shown(pixels, levels), cmap="gray", vmin=0, vmax=1)
    axes.set_title(title)
    axes.set_axis_off()


def shown(pixels: np.ndarray, levels: tuple[float, float]) -> np.ndarray:
    """Pixels as matplotlib takes them: (H, W) or (H, W, 3), from 0 to 1."""
    black, white = levels
    scaled = (np.atleast_3d(pixels).astype(np.float32) - black) / (white - black or 1)
    return (scaled if scaled.shape[2] == 3 else scaled[..., 0]).clip(0, 1)
