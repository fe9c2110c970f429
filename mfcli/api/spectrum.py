"""`inspect`: the singular values of an image, a clip or a table."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mfcli.api.calls import Call, PathLike, Source, as_source, named_files, public, run_staged
from mfcli.api.options import InspectOptions
from mfcli.api.results import Result
from mfcli.errors import InputError, OptionError
from mfcli.media.description import Kind
from mfcli.media.identify import Media
from mfcli.media.options import ReadOptions
from mfcli.media.picture import Picture
from mfcli.progress import Progress, silent
from mfcli.spectrum import maps
from mfcli.spectrum.measure import clip_spectrum, table_spectrum
from mfcli.spectrum.spectrum import ENERGY_SHARES, Spectrum
from mfcli.spectrum.views import Views, clip_views, image_views, table_views
from mfcli.staging.group import Staging

if TYPE_CHECKING:
    from mfcli.compression.mfz import MfzDescription

_USUAL_TOP = 10
_USUAL_COMPONENTS, _MOST_COMPONENTS = 8, 32


@dataclass(frozen=True, kw_only=True)
class InspectResult(Result):
    """The spectrum of a matrix. A rank is None if it is above all the values computed."""

    kind: Kind
    shape: tuple[int, int]
    """Of the matrix: for a clip, values in a frame by frames."""
    planes: str | None
    """What a frame's or pixel's values are: "gray", "rgb", or YUV such as "yuv420"."""
    centered: bool
    approximate: bool
    singular_values: np.ndarray
    cumulative_energy: np.ndarray
    rank_for_energy: dict[str, int | None]
    explained_variance: np.ndarray | None
    explained_variance_ratio: np.ndarray | None
    noise_level: float
    suggested_rank: int | None
    map: np.ndarray | None
    """x and y for each frame, or row of a table."""
    stored: MfzDescription | None = None
    """The description of an .mfz file. The spectrum is then that of the decoded image."""
    computed_values: int = field(repr=False)


class _Subject(NamedTuple):
    """An input once it is measured."""

    spectrum: Spectrum
    views: Callable[[np.ndarray], Views]
    planes: str | None = None
    warnings: tuple[str, ...] = ()
    damaged: bool = False
    stored: MfzDescription | None = None


@public
def inspect(
    source: Source,
    *,
    top: int | None = None,
    center: bool = False,
    map: str | None = None,
    plot: PathLike | None = None,
    components: PathLike | None = None,
    gray: bool = False,
    width: int | None = None,
    start: float | None = None,
    end: float | None = None,
    fps: Fraction | float | None = None,
    channel: int | None = None,
    series: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> InspectResult:
    """Find the singular values of an image, a clip, a table or an .mfz file.

    source: A file, a folder of frames or an array.
    top: How many values to give. The default is 10.
    center: Take the mean frame or row away first, which is PCA.
    map: Lay the frames out in two dimensions, by "pca", "isomap" or "tsne".
    plot: A file for a figure of the values.
    components: A file for a figure of the leading singular vectors.
    """
    reading = ReadOptions(gray, width, start, end, fps, channel, series)
    options = InspectOptions(reading=reading, seed=seed, top=top, center=center, map=map)
    outputs = named_files(plot=plot, components=components)
    with options.media(as_source(source)) as media:
        return run_inspect(media, outputs, options, Call.of(overwrite, progress))


def run_inspect(
    media: Media, outputs: dict[str, Path], options: InspectOptions, call: Call
) -> InspectResult:
    """`outputs` may name the figures "plot" and "components"."""
    top, method = options.top, options.map
    if method and media.kind in ("image", "mfz"):
        raise OptionError("--map needs a clip or a table; for a folder of images add --sequence")
    drawn = min(top or _USUAL_COMPONENTS, _MOST_COMPONENTS) if "components" in outputs else 0

    def work(group: Staging) -> InspectResult:
        figures = {name: group.add(_checked_figure(path)) for name, path in outputs.items()}
        subject = _measure(media, options, maps.DIMENSIONS if method else drawn, call.progress)
        spectrum = subject.spectrum
        points = maps.lay_out(spectrum.courses, method, options.seed) if method else None
        if figures:
            layout = (method, points) if method and points is not None else None
            views = subject.views(spectrum.courses[:, :drawn])
            _draw(figures, media.name, spectrum, views, layout, options.center)
        return _result(subject, media.kind, top, options.center, points, outputs)

    return run_staged(media, options, call, work)


def _checked_figure(path: Path) -> Path:
    from mfcli.plots.figure import check_figure

    check_figure(path)
    return path


def _measure(media: Media, options: InspectOptions, courses: int, progress: Progress) -> _Subject:
    center = options.center
    if media.kind == "clip":
        clip = media.clip()
        if not clip.values.is_finite:
            raise InputError("the frames hold NaN or infinite values; `mf fill` can replace NaN")
        spectrum = clip_spectrum(clip, center, courses, options.seed, progress)
        views = partial(clip_views, clip, progress=progress)
        return _Subject(spectrum, views, clip.format.planes, clip.warnings, clip.damaged)
    if media.kind == "table":
        table = media.array
        return _Subject(
            table_spectrum(table, center, courses, progress), partial(table_views, table)
        )
    stored = None
    if media.kind == "mfz":
        stored, picture = _open_mfz(media.path)
        if media.options.channel is not None:
            picture = picture.channel(media.options.channel)
        picture = picture.reduced(gray=media.options.gray, width=media.options.width)
    else:
        picture = media.picture()
    rows = picture.pixels.reshape(len(picture.pixels), -1)
    return _Subject(
        table_spectrum(rows, center, courses, progress),
        partial(image_views, picture),
        planes="rgb" if picture.pixels.shape[2] == 3 else "gray",
        warnings=picture.warnings,
        stored=stored,
    )


def _open_mfz(path: Path) -> tuple[MfzDescription, Picture]:
    from mfcli.compression.mfz import decode, describe, read_file

    file = read_file(path)
    return describe(file), decode(file)


def _draw(
    figures: dict[str, Path],
    title: str,
    spectrum: Spectrum,
    views: Views,
    layout: tuple[str, np.ndarray] | None,
    center: bool,
) -> None:
    from mfcli.plots.spectrum import plot_components, plot_spectrum

    if "plot" in figures:
        plot_spectrum(figures["plot"], title, spectrum, views, layout)
    if "components" in figures:
        plot_components(figures["components"], title, spectrum, views, center)


def _result(
    subject: _Subject,
    kind: Kind,
    top: int | None,
    center: bool,
    points: np.ndarray | None,
    outputs: dict[str, Path],
) -> InspectResult:
    spectrum = subject.spectrum
    samples, features = spectrum.shape
    values = spectrum.values[: top or _USUAL_TOP]
    warnings = list(subject.warnings)
    if top and len(values) < top:
        cause = "the matrix has" if spectrum.is_complete else "a sketch of so large a matrix keeps"
        warnings.append(f"--top {top} is capped: {cause} only {len(values)} singular values")
    return InspectResult(
        outputs=outputs,
        warnings=warnings,
        damaged=subject.damaged,
        kind=kind,
        shape=(features, samples) if kind == "clip" else (samples, features),
        planes=subject.planes,
        centered=center,
        approximate=spectrum.approximate,
        singular_values=values,
        cumulative_energy=spectrum.cumulative_energy[: len(values)],
        rank_for_energy={str(share): spectrum.rank_for_energy(share) for share in ENERGY_SHARES},
        explained_variance=values**2 / max(samples - 1, 1) if center else None,
        explained_variance_ratio=spectrum.energy_shares[: len(values)] if center else None,
        noise_level=spectrum.noise,
        suggested_rank=spectrum.suggested_rank,
        map=points,
        stored=subject.stored,
        computed_values=len(spectrum.values),
    )
