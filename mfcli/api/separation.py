"""`separate`: a clip as a low-rank background plus a sparse foreground."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from mfcli.api.results import Result
from mfcli.api.separation_files import Destinations, name_outputs, open_sinks
from mfcli.api.sources import Source, check_counts, identify, load_array
from mfcli.errors import InputError, OptionError
from mfcli.linalg.pcp import Pursuit
from mfcli.media.clips import Clip, ClipOptions, open_clip
from mfcli.media.cutting import Cut, cut_clips
from mfcli.media.staging import Series, Staging, staging
from mfcli.progress import Progress, silent
from mfcli.separation.choices import MOST_SENSITIVITY, check_method
from mfcli.separation.events import Event, EventFinder
from mfcli.separation.pipeline import Pipeline
from mfcli.separation.settings import Settings
from mfcli.separation.sinks import factors as factor_files
from mfcli.separation.sinks import memory
from mfcli.separation.table import separate_table
from mfcli.threads import limited_threads

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class SeparateResult(Result):
    """What was found. A field is None where it does not apply or was not computed."""

    method: str
    rank: int
    """The highest of any window."""
    frames: int | None = None
    width: int | None = None
    height: int | None = None
    planes: str | None = None
    foreground_fraction: float | None = None
    events: Sequence[Event] | None = None
    cuts: Sequence[float] | None = None
    """The times at which a new scene begins."""
    steadied: bool | None = None
    """Whether a shake of the camera was taken out."""
    sparsity: float | None = None
    iterations: int | None = None
    residual: float | None = None
    objective: float | None = None
    converged: bool | None = None
    """These five describe the solution of `pcp`."""
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)
    """The outputs by name, if they were not written to files. `factors` gives U, s, Vt and more."""


@dataclass(frozen=True)
class _Request:
    settings: Settings
    wanted: Collection[str]
    paths: Mapping[str, Path]
    """Where to write those of the wanted outputs that are single files."""
    title: str
    progress: Progress


def separate(
    source: Source,
    output: PathLike | Destinations | None = None,
    *,
    outputs: str | Iterable[str] | None = None,
    method: str = "rpca",
    rank: int | None = None,
    sensitivity: float = 1,
    lam: float | None = None,
    region: Source | None = None,
    background: Source | None = None,
    min_gap: float = 1,
    min_event: float = 0.2,
    plot: PathLike | None = None,
    gray: bool = False,
    width: int | None = None,
    start: float | None = None,
    end: float | None = None,
    fps: Fraction | float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> SeparateResult:
    """Separate a video, a folder of frames, a stack, an array with frames first, or a 2-D matrix.

    `output` is a folder for the `outputs`, or maps each output's name to its file. Without it,
    they come back in `arrays`. `region` is white, or true, where the clip is watched.
    """
    check_method(method, rank, lam, background is not None)
    check_counts(rank=rank, width=width)
    if not 0 < sensitivity <= MOST_SENSITIVITY:
        raise OptionError(
            f"--sensitivity must be above 0 and at most {MOST_SENSITIVITY}, not {sensitivity}"
        )
    if not (min_gap >= 0 and min_event >= 0):
        raise OptionError("--min-gap and --min-event must be times from 0 on")
    options = ClipOptions(gray, width, start, end, fps)
    settings = Settings(method, rank, sensitivity, lam, seed=seed)
    source, kind = identify(source)
    if kind == "mfz" or (kind == "image" and isinstance(source, Path)):
        raise InputError("this is a single image; give a video, or a folder of frames")
    clip = None if kind == "table" else open_clip(source, options)
    wanted = name_outputs(source, output, outputs, clip is None)
    if plot is not None:
        from mfcli.plots.figure import check_figure

        check_figure(Path(plot))
        wanted["plot"] = Path(plot)

    inputs = [source, region, background]
    with staging(overwrite=overwrite, inputs=inputs) as group, limited_threads():
        paths = {name: group.add(each) for name, each in wanted.items() if isinstance(each, Path)}
        title = source.name if isinstance(source, Path) else ""
        request = _Request(settings, wanted, paths, title, progress)
        if clip is None:
            if region is not None or background is not None or options != ClipOptions():
                raise OptionError("a 2-D matrix takes none of the options for clips")
            result = _separate_table(load_array(source), request)
        else:
            request = replace(request, settings=_with_pictures(settings, clip, region, background))
            if series := wanted.get("clips"):
                group.expect(series)
            events = EventFinder(min_gap, min_event, float(1 / clip.rate))
            result = _separate_clip(clip, request, events)
            if series:
                wanted["clips"] = _cut_events(clip, result.events or [], series, group)
    warnings = list(result.warnings)
    if rank is not None and result.rank < rank:
        warnings.append(f"rank {rank} is more than the data has; used {result.rank}")
    if result.converged is False:
        warnings.append(f"pcp did not converge in {result.iterations} iterations")
    written = {name: each for name, each in wanted.items() if each is not None}
    return replace(result, outputs=written, warnings=warnings)


def _with_pictures(
    settings: Settings, clip: Clip, region: Source | None, background: Source | None
) -> Settings:
    if region is None and background is None:
        return settings
    from mfcli.separation.side_pictures import load_background, load_region

    if region is not None:
        settings = replace(settings, region=load_region(_located(region), clip.format))
    if background is not None:
        settings = replace(settings, background=load_background(_located(background), clip.format))
    return settings


def _located(source: Source) -> Path | np.ndarray:
    return source if isinstance(source, np.ndarray) else Path(source)


def _separate_clip(clip: Clip, request: _Request, events: EventFinder) -> SeparateResult:
    settings, paths = request.settings, request.paths
    with ExitStack() as files:
        sinks = open_sinks(request.wanted, paths, clip, files)
        summary = Pipeline(clip, settings, list(sinks.values()), request.progress).run(events)
    format, warnings = clip.format, [*clip.warnings, *sorted(summary.warnings)]
    arrays: dict[str, np.ndarray] = {}
    for name, sink in sinks.items():
        match sink:
            case memory.Stack():
                arrays[name] = sink.array()
            case memory.FactorArrays():
                arrays |= sink.arrays
            case memory.Plate():
                plate = format.to_picture(sink.planes)
                warnings += plate.warnings
                if name in paths:
                    from mfcli.media.images import write_image

                    write_image(paths[name], plate)
                else:
                    arrays[name] = memory.without_single_channel(plate.pixels)
            case memory.BusiestFrame(frame=frame) if frame:
                from mfcli.plots.separation import plot_frame

                plot_frame(paths[name], frame, format, summary.rank, request.title)
    return SeparateResult(
        method=settings.method,
        rank=summary.rank,
        frames=summary.frames,
        width=format.width,
        height=format.height,
        planes=format.planes,
        foreground_fraction=summary.foreground_fraction,
        events=summary.events,
        cuts=summary.cuts,
        steadied=summary.steadied,
        arrays=arrays,
        warnings=warnings,
        damaged=clip.damaged,
        **_describe(summary.pursuit),
    )


def _cut_events(clip: Clip, events: Sequence[Event], series: Series, group: Staging) -> list[Path]:
    members = [series.member(number + 1) for number in range(len(events))]
    cut_clips(clip, [Cut(*each, group.add(to)) for each, to in zip(events, members, strict=True)])
    return members


def _separate_table(table: np.ndarray, request: _Request) -> SeparateResult:
    factors, pursuit = separate_table(table, request.settings, request.progress)
    paths, arrays = request.paths, {}
    if "factors" in paths:
        with ZipFile(paths["factors"], "w") as archive:
            header = factor_files.header("matrix", table.shape[:1])
            factor_files.write_arrays(archive, header | factors._asdict())
    elif "factors" in request.wanted:
        arrays = factors._asdict()
    if "residual" in paths:
        np.save(paths["residual"], table - factors.product())
    elif "residual" in request.wanted:
        arrays["residual"] = table - factors.product()
    if "plot" in paths:
        from mfcli.plots.separation import plot_table

        plot_table(paths["plot"], table, factors, request.title)
    method = "pcp" if pursuit else request.settings.method
    return SeparateResult(method=method, rank=factors.rank, arrays=arrays, **_describe(pursuit))


def _describe(pursuit: Pursuit | None) -> dict[str, Any]:
    names = ("sparsity", "iterations", "residual", "objective", "converged")
    return {name: getattr(pursuit, name) for name in names} if pursuit else {}
