"""`separate`: a clip as a low-rank background plus a sparse foreground."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, Literal
from zipfile import ZipFile

import numpy as np

from mfcli.api.calls import (
    Call,
    PathLike,
    Source,
    as_side_input,
    as_source,
    named_files,
    public,
    run_staged,
)
from mfcli.api.results import Result
from mfcli.api.separation_files import Destinations, Request, Wanted, name_outputs, open_sinks
from mfcli.api.separation_options import SeparateOptions
from mfcli.api.separation_settings import Zones, as_zones, finder_for, settings_for
from mfcli.background.survey import Survey
from mfcli.errors import OptionError
from mfcli.media.identify import Media
from mfcli.media.limits import MAX_MODELLED_VALUE, check_magnitude
from mfcli.media.options import ReadOptions
from mfcli.media.source import Clip
from mfcli.media.video.cutting import Cut, cut_clips
from mfcli.progress import Progress, silent
from mfcli.separation.choices import BEFORE_AND_AFTER
from mfcli.separation.methods import most_stretches
from mfcli.separation.pipeline import Pipeline
from mfcli.separation.sinks import factors as factor_files
from mfcli.separation.sinks import memory
from mfcli.separation.spreading import Stretches
from mfcli.separation.table import separate_table
from mfcli.separation.tracking.events import Event, EventFinder, Margins, Span
from mfcli.staging.destinations import Series
from mfcli.staging.group import Staging
from mfcli.threads import Spread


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
    """Whether the camera moves, and was followed."""
    unreliable: Sequence[Span] | None = None
    """The stretches in which it could not be followed. They have empty masks and no events."""
    sparsity: float | None = None
    iterations: int | None = None
    residual: float | None = None
    objective: float | None = None
    converged: bool | None = None
    """These five describe the solution of `pcp`."""
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)
    """The outputs by name, if they were not written to files. `factors` gives U, s, Vt and more."""

    @property
    def status(self) -> Literal["ok", "damaged", "unreliable"]:
        return "unreliable" if self.unreliable and not self.damaged else super().status


@public
def separate(
    source: Source,
    output: PathLike | Destinations | None = None,
    *,
    outputs: str | Iterable[str] | None = None,
    method: str = "rpca",
    rank: int | None = None,
    sensitivity: float = 1,
    lam: float | None = None,
    region: Zones = None,
    ignore: Zones = None,
    background: Source | None = None,
    min_size: float = 0,
    min_gap: float = 1,
    min_event: float = 0,
    before: float = BEFORE_AND_AFTER,
    after: float = BEFORE_AND_AFTER,
    plot: PathLike | None = None,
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
) -> SeparateResult:
    """Split a clip into a low-rank background and a sparse foreground.

    source: A video, a folder of frames, a stack, an array with frames first, or a 2-D matrix.
    output: A folder for the outputs, or a mapping from each output's name to its file. Without it,
        they come back in the result's `arrays`.
    outputs: Their names, as `mf separate --help` lists them. The default is background,
        foreground, mask and plate.
    method: "rpca", which gives the best masks, or the textbook "pcp", "svd" or "nmf".
    rank: The background's. By default rpca chooses it, and svd and nmf use 2.
    lam: The weight of the sparse part in pcp. The default is 1 / sqrt(the longer side).
    plot: A file for a figure of the frame with the most foreground.
    """
    options = SeparateOptions(
        reading=ReadOptions(gray, width, start, end, fps, channel, series),
        seed=seed,
        method=method,
        rank=rank,
        sensitivity=sensitivity,
        lam=lam,
        region=as_zones(region),
        ignore=as_zones(ignore),
        background=as_side_input(background),
        min_gap=min_gap,
        min_event=min_event,
        min_size=min_size,
        before=before,
        after=after,
    )
    with options.media(as_source(source)) as media:
        wanted = name_outputs(media, output, outputs) | named_files(plot=plot)
        return run_separate(media, wanted, options, Call.of(overwrite, progress))


def run_separate(
    media: Media, wanted: Wanted, options: SeparateOptions, call: Call
) -> SeparateResult:
    """`wanted` may name a "plot" as well."""
    if isinstance(plot := wanted.get("plot"), Path):
        from mfcli.plots.figure import check_figure

        check_figure(plot)
    margins = Margins(options.before, options.after)

    def work(group: Staging) -> SeparateResult:
        paths = {name: group.add(each) for name, each in wanted.items() if isinstance(each, Path)}
        written: dict[str, Any] = {name: each for name, each in wanted.items() if each}
        series = {name: each for name, each in wanted.items() if isinstance(each, Series)}
        written |= {name: [] for name in series}

        def next_member(name: str) -> Path:
            written[name].append(series[name].member(len(written[name]) + 1))
            return group.add(written[name][-1])

        next_frame = partial(next_member, "cutout-frames")
        request = Request(
            settings_for(options), margins, wanted, paths, next_frame, media.name, call.progress
        )
        if media.kind == "table":
            if (
                options.side_inputs()
                or options.region
                or options.ignore
                or options.reading != ReadOptions()
            ):
                raise OptionError("a 2-D matrix takes none of the options for clips")
            return replace(_separate_table(media.array, request), outputs=written)
        clip = media.clip(mend_outliers=True)
        memory.check_room(clip, [name for name, each in wanted.items() if each is None])
        check_magnitude(clip.format.black, clip.format.white, MAX_MODELLED_VALUE)
        for each in series.values():
            group.expect(each)
        request = replace(request, settings=settings_for(options, clip))
        result = _separate_clip(media, clip, request, finder_for(options, clip, media), call.spread)
        if "clips" in series:
            cut_clips(
                clip,
                [Cut(*each, next_member("clips")) for each in margins.around(result.events or [])],
            )
        return replace(result, outputs=written)

    result = run_staged(media, options, call, work)
    warnings = list(result.warnings)
    if options.rank is not None and result.rank < options.rank:
        warnings.append(f"rank {options.rank} is more than the data has; used {result.rank}")
    if result.converged is False:
        warnings.append(f"pcp did not converge in {result.iterations} iterations")
    return replace(result, warnings=warnings)


def count_parts(media: Media, options: SeparateOptions) -> int:
    """Among how many processes the work can be divided."""
    if media.is_pipe or media.kind != "clip":
        return 1
    return most_stretches(media.clip(), options.method)


def _separate_clip(
    media: Media, clip: Clip, request: Request, finder: EventFinder, spread: Spread | None
) -> SeparateResult:
    settings, progress = request.settings, request.progress
    with ExitStack() as files:
        sinks = open_sinks(request, clip, files)
        pipeline = Pipeline(clip, sinks, finder, progress)
        survey = Survey(clip, files, request.folder)
        stretches = Stretches(clip, pipeline.analysis(settings, survey), sinks, files)
        summary = pipeline.run(
            stretches.elsewhere(media, spread) if spread else stretches.here(progress)
        )
    format = clip.format
    arrays = {name: array for sink in sinks for name, array in sink.arrays().items()}
    warnings = [*clip.warnings, *sorted(summary.warnings), *(w for s in sinks for w in s.warnings)]
    if summary.unreliable:
        seconds = sum(end - start for start, end in summary.unreliable)
        warnings.append(
            f"the camera cannot be followed for {seconds:.1f} s, as when it travels past near "
            "things; those stretches have empty masks and no events"
        )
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
        unreliable=summary.unreliable,
        arrays=arrays,
        warnings=warnings,
        damaged=clip.damaged,
        **summary.figures,
    )


def _separate_table(table: np.ndarray, request: Request) -> SeparateResult:
    factors, pursuit, warnings = separate_table(table, request.settings, request.progress)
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
    method, figures = ("pcp", pursuit.figures()) if pursuit else (request.settings.method, {})
    return SeparateResult(
        method=method, rank=factors.rank, arrays=arrays, warnings=warnings, **figures
    )
