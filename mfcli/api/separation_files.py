"""Which outputs `separate` makes, under what names, and with which sinks."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

from mfcli.api.calls import PathLike, named_files
from mfcli.errors import InputError, OptionError
from mfcli.media.identify import Media
from mfcli.media.pipes import stem_of
from mfcli.media.source import Clip
from mfcli.progress import Progress
from mfcli.separation.choices import DEFAULT_OUTPUTS, ENDINGS, TABLE_ENDINGS, parse_outputs
from mfcli.separation.settings import Settings
from mfcli.separation.sinks import cutouts, memory, tables, tracks, videos
from mfcli.separation.sinks.base import Needs, Sink
from mfcli.separation.sinks.digest import Digest
from mfcli.separation.sinks.factors import FactorArrays, FactorFile
from mfcli.separation.sinks.plate import Plate
from mfcli.separation.tracking.events import Margins
from mfcli.staging.destinations import Series, planned_paths

Destinations = Mapping[str, PathLike]
Wanted = Mapping[str, Path | Series | None]
"""Each output with its destination, or with None if it is to stay in memory."""

_FILE_SINKS: dict[str, Callable[[Path, Clip, ExitStack], Sink]] = {
    "background": videos.BackgroundVideo,
    "foreground": videos.ForegroundVideo,
    "mask": videos.MaskVideo,
    "preview": videos.Preview,
    "residual": videos.Residual,
    "lowrank": videos.LowRank,
    "clean": videos.CleanVideo,
    "cutout": cutouts.CutoutVideo,
    "events": tables.EventTable,
    "tracks": tracks.TrackTable,
    "boxes": tables.BoxTable,
    "factors": FactorFile,
}
_FILES_ONLY = ("preview", "clips", "review", "digest", "boxes", "cutout-frames")


class _EventsOnly(Sink):
    needs = Needs.MASKS


def _choose_outputs(media: Media, outputs: str | Iterable[str] | None) -> tuple[str, ...]:
    if media.kind == "mfz" or (media.kind == "image" and media.encoding != "array"):
        if media.kind == "image":
            media.pictures.axes.settle(media.options)
        raise InputError("this is a single image; give a video, or a folder of frames")
    if outputs is None:
        return tuple(TABLE_ENDINGS) if media.kind == "table" else DEFAULT_OUTPUTS
    names = parse_outputs(outputs)
    if media.kind == "table" and not set(names) <= set(TABLE_ENDINGS):
        raise OptionError("a 2-D matrix has only the outputs factors and residual")
    return names


def name_files(
    media: Media, stem: Path, outputs: str | Iterable[str] | None
) -> dict[str, Path | Series]:
    """The files for an input. This looks at no more than its header and first picture."""
    names = _choose_outputs(media, outputs)
    endings = TABLE_ENDINGS if media.kind == "table" else ENDINGS
    paths = {name: Path(f"{stem}{endings[name]}") for name in names}
    if "plate" in paths and media.encoding != "video":
        from mfcli.media.images.writing import lossless_suffix

        paths["plate"] = paths["plate"].with_suffix(lossless_suffix(media.description.format.dtype))
    return _with_series(paths)


def name_outputs(
    media: Media, output: PathLike | Destinations | None, outputs: str | Iterable[str] | None
) -> dict[str, Path | Series | None]:
    """What the `output` and `outputs` of the Python API ask for."""
    if isinstance(output, Mapping):
        if outputs is not None or None in output.values():
            raise OptionError("a mapping as `output` needs a path for each name, and no `outputs`")
        paths = named_files(**{name: output[name] for name in _choose_outputs(media, output)})
        return {**_with_series(paths)}
    if folder := named_files(output=output).get("output"):
        stem = stem_of(media.source) if isinstance(media.source, Path) else "clip"
        return {**name_files(media, folder / stem, outputs)}
    names = _choose_outputs(media, outputs)
    if unfit := [name for name in names if name in _FILES_ONLY]:
        raise OptionError(f"the output '{unfit[0]}' is a file: give a folder as `output`")
    return dict.fromkeys(names)


def _with_series(paths: Mapping[str, Path]) -> dict[str, Path | Series]:
    """The path of `clips` is what comes before each number, and that of the frames a folder."""
    outputs: dict[str, Path | Series] = {**paths}
    if "clips" in paths:
        prefix = Path(str(paths["clips"]).removesuffix(".mp4"))
        outputs["clips"] = Series(prefix, ".mp4", listed_in=paths.get("events"))
    if "cutout-frames" in paths:
        outputs["cutout-frames"] = Series(paths["cutout-frames"] / "frame", ".png", digits=6)
    return outputs


@dataclass(frozen=True)
class Request:
    settings: Settings
    margins: Margins
    wanted: Wanted
    paths: Mapping[str, Path]
    """Where to write those of the wanted outputs that are single files."""
    next_frame: Callable[[], Path]
    """Where to write the next of the cut-out frames."""
    title: str
    progress: Progress

    @property
    def folder(self) -> Path | None:
        """One that outputs go to."""
        return next((path.parent for path in planned_paths(self.wanted)), None)


def open_sinks(request: Request, clip: Clip, files: ExitStack) -> list[Sink]:
    """A sink for each output."""
    paths, wanted = request.paths, request.wanted

    def open_sink(name: str) -> Sink:
        if name in paths and name in _FILE_SINKS:
            return _FILE_SINKS[name](paths[name], clip, files)
        if name in memory.STACKABLE:
            return memory.Stack(name, clip.format)
        match name:
            case "cutout-frames":
                return cutouts.CutoutFrames(request.next_frame)
            case "plate":
                return Plate(paths.get(name))
            case "factors":
                return FactorArrays()
            case "tracks":
                return tracks.TrackArrays(files)
            case "digest":
                return Digest(paths[name], clip, files, request.margins)
            case "review":
                from mfcli.separation.sinks.review import Review

                page, clips = cast(Path, wanted[name]), cast(Series | None, wanted.get("clips"))
                return Review(
                    paths[name], page, request.title, clip, clips.member if clips else None
                )
            case "plot":
                from mfcli.plots.separation import plot_frame

                return memory.BusiestFrame(partial(plot_frame, paths[name], request.title))
        return _EventsOnly()

    return list(map(open_sink, wanted))
