"""The input beside its low-rank and sparse parts."""

from pathlib import Path

import numpy as np

from mfcli.linalg.factors import Factors
from mfcli.plots.figure import drawing, show_pixels
from mfcli.separation.separated import Snapshot

_MOST_CELLS = 600


def plot_frame(path: Path, title: str, frame: Snapshot) -> None:
    """One frame as input, L, the size of S, and what the mask keeps."""
    format, rank = frame.format, frame.rank
    stills = [format.to_picture(each).pixels for each in (frame.planes, frame.low_rank)]
    levels = format.still_levels
    sparse = np.abs(frame.residual).max(axis=2)
    shape = format.height / format.width / float(format.pixel_aspect)
    with drawing(path, (12, 0.8 + 3 * min(shape, 2)), title) as figure:
        axes = figure.subplots(1, 4)
        show_pixels(axes[0], stills[0], f"input at {frame.time:.2f} s", levels)
        show_pixels(axes[1], stills[1], f"low rank L (rank {rank})", levels)
        show_pixels(axes[2], sparse, "sparse |S|", (0, float(np.percentile(sparse, 99.9))))
        show_pixels(axes[3], frame.mask, f"mask ({100 * frame.coverage:.2g}%)")
        for each in axes:
            each.set_aspect(1 / float(format.pixel_aspect))


def plot_table(path: Path, table: np.ndarray, factors: Factors, title: str) -> None:
    """A matrix, L and S on one colour scale. Of a large one, every nth row and column."""
    rows, columns = (slice(None, None, -(-side // _MOST_CELLS)) for side in table.shape)
    shown = table[rows, columns].astype(np.float64)
    low_rank = Factors(factors.U[rows], factors.s, factors.Vt[:, columns]).product()
    panels = {"input": shown, f"low rank L (rank {factors.rank})": low_rank}
    limit = float(np.percentile(np.abs(shown), 99)) or 1
    with drawing(path, (12, 4), title) as figure:
        all_axes = figure.subplots(1, 3)
        for axes, (name, values) in zip(
            all_axes, (panels | {"sparse S": shown - low_rank}).items(), strict=True
        ):
            image = axes.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
            axes.set_title(name)
            axes.set_axis_off()
        figure.colorbar(image, ax=all_axes)
