"""The figures of `inspect`: the spectrum with a clip's matrix and map, and the components."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.offsetbox import AnnotationBbox, OffsetImage

from mfcli.plots.figure import COLOURS, drawing, plain_ticks, show_pixels, shown
from mfcli.spectrum.spectrum import ENERGY_SHARES, Spectrum
from mfcli.spectrum.views import Views

_MAP_NAMES = {"pca": "PCA", "isomap": "Isomap", "tsne": "t-SNE"}
_THUMBNAIL_POINTS = 44
_COMPONENTS_PER_ROW = 4


def plot_spectrum(
    path: Path,
    title: str,
    spectrum: Spectrum,
    views: Views,
    layout: tuple[str, np.ndarray] | None,
) -> None:
    """Values and energy, then a clip's matrix and the `layout`, a method with its coordinates."""
    below = ["matrix"] * (views.matrix is not None) + ["map"] * (layout is not None)
    mosaic: list = [["values", "energy"]]
    if below:
        mosaic.append([below[0], below[-1]])
    heights = [3.8, 5][: len(mosaic)]
    with drawing(path, (11, sum(heights)), title) as figure:
        panels = figure.subplot_mosaic(mosaic, height_ratios=heights)
        _draw_values(panels["values"], spectrum)
        _draw_energy(panels["energy"], spectrum)
        panels["values"].set_xlim(panels["energy"].get_xlim())
        if views.matrix is not None:
            _draw_matrix(panels["matrix"], views.matrix, views.levels, spectrum.shape[0])
        if layout is not None:
            _draw_map(panels["map"], *layout, views)


def plot_components(
    path: Path, title: str, spectrum: Spectrum, views: Views, centered: bool
) -> None:
    """Each component as a picture, over its course. A centred clip's mean comes first."""
    mean = views.mean if centered else None
    count = len(views.components) + (mean is not None)
    rows = math.ceil(count / _COMPONENTS_PER_ROW)
    columns = math.ceil(count / rows)
    first = views.components[0]
    height = 3 * np.clip(first.shape[0] / first.shape[1], 0.3, 1.3) if first.ndim == 3 else 1.5
    with drawing(path, (max(5, 3.2 * columns), rows * (height + 1.7) + 0.3), title) as figure:
        grid = figure.add_gridspec(2 * rows, columns, height_ratios=[height, 1] * rows)
        cells = [(2 * (place // columns), place % columns) for place in range(count)]
        if mean is not None:
            show_pixels(figure.add_subplot(grid[cells.pop(0)]), mean, "mean", views.levels)
        reach = 0.55 * np.ptp(spectrum.courses[:, : len(cells)], axis=0).max()
        for index, (row, column) in enumerate(cells):
            share = spectrum.energy_shares[index]
            name = f"{index + 1}: {100 * share:.3g}% of the {'variance' if centered else 'energy'}"
            _draw_component(figure.add_subplot(grid[row, column]), views.components[index], name)
            axes = figure.add_subplot(grid[row + 1, column])
            _draw_course(axes, spectrum.courses[:, index], reach, views)


def _draw_values(axes: Axes, spectrum: Spectrum) -> None:
    values = spectrum.values[spectrum.values > 0]
    axes.semilogx(np.arange(1, len(values) + 1), values, marker="." if len(values) <= 60 else "")
    axes.set(title="Singular values", xlabel="rank")
    if len(values):
        axes.set_yscale("log")
        plain_ticks(axes)
    if spectrum.threshold and spectrum.suggested_rank is not None:
        label = f"noise threshold: rank {spectrum.suggested_rank} stands above it"
        axes.axhline(spectrum.threshold, color=COLOURS[1], linestyle="--", label=label)
        axes.legend(loc="upper right")


def _draw_energy(axes: Axes, spectrum: Spectrum) -> None:
    energy = 100 * spectrum.cumulative_energy
    axes.semilogx(np.arange(1, len(energy) + 1), energy, marker="." if len(energy) <= 60 else "")
    axes.set(title="Cumulative energy", xlabel="rank", ylabel="%")
    axes.ticklabel_format(axis="y", useOffset=False)
    plain_ticks(axes)
    for share, colour in zip(ENERGY_SHARES, COLOURS[1:], strict=False):
        if rank := spectrum.rank_for_energy(share):
            label = f"{100 * share:g}% at rank {rank}"
            axes.plot(rank, energy[rank - 1], "o", color=colour, label=label)
            axes.legend(loc="lower right")


def _draw_matrix(axes: Axes, matrix: np.ndarray, levels: tuple[float, float], frames: int) -> None:
    axes.imshow(
        shown(matrix, levels), "gray", vmin=0, vmax=1, aspect="auto", extent=(0, frames, 1, 0)
    )
    axes.set(title="The matrix: what stays still makes level lines", xlabel="frame", yticks=[])
    axes.set_ylabel("pixels, row by row")
    axes.grid(False)


def _draw_map(axes: Axes, method: str, points: np.ndarray, views: Views) -> None:
    x, y = points.T
    is_clip = views.times is not None
    order = np.arange(len(points)) if views.times is None else views.times
    if is_clip:
        axes.plot(x, y, color="#d1d5db", linewidth=0.6, zorder=1)
    dots = axes.scatter(x, y, c=order, s=12, cmap="viridis", zorder=2, rasterized=True)
    axes.figure.colorbar(dots, ax=axes, label="time, s" if is_clip else "row")
    axes.set_title(f"{_MAP_NAMES[method]} map")
    axes.set_axis_off()
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.25)
    centre, reach = points.mean(axis=0), np.ptp(points, axis=0).max() or 1
    taken: list[np.ndarray] = []
    for index, pixels in views.thumbnails.items():
        outward = points[index] - centre
        place = points[index] + 0.13 * reach * outward / (np.linalg.norm(outward) or 1)
        if all(np.abs(place - other).max() > 0.22 * reach for other in taken):
            taken.append(place)
            _add_thumbnail(axes, shown(pixels, views.levels), points[index], place)


def _add_thumbnail(axes: Axes, pixels: np.ndarray, point: np.ndarray, place: np.ndarray) -> None:
    image = OffsetImage(
        pixels, zoom=_THUMBNAIL_POINTS / max(pixels.shape[:2]), cmap="gray", norm=Normalize(0, 1)
    )
    line = {"arrowstyle": "-", "color": COLOURS[4]}
    axes.add_artist(AnnotationBbox(image, tuple(point), tuple(place), pad=0.1, arrowprops=line))


def _draw_component(axes: Axes, component: np.ndarray, name: str) -> None:
    if component.ndim == 1:
        axes.plot(component / (np.linalg.norm(component) or 1), color=COLOURS[1], linewidth=0.8)
        axes.set(title=name, xlabel="column")
        return
    low, high = np.quantile(component, (0.002, 0.998))
    # Signed pictures have zero at mid-grey. The first is usually the scene, all of one sign.
    reach = max(-low, high) or np.abs(component).max() or 1
    show_pixels(axes, component, name, (0 if low > -reach / 20 else -reach, reach))


def _draw_course(axes: Axes, course: np.ndarray, reach: float, views: Views) -> None:
    """All have one scale, each around its own middle."""
    axes.plot(np.arange(len(course)) if views.times is None else views.times, course, linewidth=0.8)
    if reach:
        axes.set_ylim((course.min() + course.max()) / 2 + np.array([-reach, reach]))
    axes.set_xlabel("row" if views.times is None else "time, s")
    axes.ticklabel_format(axis="y", useOffset=False)
