"""Which outputs `separate` makes, under what names, and with which sinks."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from mfcli.api.sources import identify
from mfcli.errors import OptionError
from mfcli.media.clips import Clip
from mfcli.media.kinds import encoding_of
from mfcli.media.picture import Picture
from mfcli.media.staging import Series
from mfcli.separation.choices import DEFAULT_OUTPUTS, ENDINGS, TABLE_ENDINGS, parse_outputs
from mfcli.separation.sinks import memory, tables, videos
from mfcli.separation.sinks.base import Needs, Sink
from mfcli.separation.sinks.factors import FactorFile

Destinations = Mapping[str, Path | Series]

_FILE_SINKS: dict[str, Callable[[Path, Clip, ExitStack], Sink]] = {
    "background": videos.BackgroundVideo,
    "foreground": videos.ForegroundVideo,
    "mask": videos.MaskVideo,
    "preview": videos.Preview,
    "residual": videos.Residual,
    "events": tables.EventTable,
    "boxes": tables.BoxTable,
    "factors": FactorFile,
}
_FILES_ONLY = ("preview", "clips", "boxes")


class _EventsOnly(Sink):
    needs = Needs.MASKS


def choose_outputs(outputs: str | Iterable[str] | None, is_table: bool) -> tuple[str, ...]:
    if outputs is None:
        return tuple(TABLE_ENDINGS) if is_table else DEFAULT_OUTPUTS
    names = parse_outputs(outputs)
    if is_table and not set(names) <= set(TABLE_ENDINGS):
        raise OptionError("a 2-D matrix has only the outputs factors and residual")
    return names


def name_files(
    source: Path | np.ndarray, stem: Path, outputs: str | Iterable[str] | None
) -> dict[str, Path | Series]:
    """The files for an input. This looks at no more than its header and first picture."""
    is_table = identify(source)[1] == "table"
    endings = TABLE_ENDINGS if is_table else ENDINGS
    paths = {name: Path(f"{stem}{endings[name]}") for name in choose_outputs(outputs, is_table)}
    if "plate" in paths and (
        isinstance(source, np.ndarray) or source.is_dir() or encoding_of(source)
    ):
        paths["plate"] = paths["plate"].with_suffix(_plate_suffix(source))
    if "clips" in paths:
        return {**paths, "clips": Series(paths["clips"], ".mp4", listed_in=paths.get("events"))}
    return {**paths}


def _plate_suffix(source: Path | np.ndarray) -> str:
    from mfcli.media.images import lossless_suffix
    from mfcli.media.sequences import open_sequence

    sequence = open_sequence(source)
    readable = (each for each in sequence.read(range(sequence.length)) if isinstance(each, Picture))
    return next((lossless_suffix(picture.pixels.dtype) for picture in readable), ".png")


def name_outputs(
    source: Path | np.ndarray,
    output: str | os.PathLike[str] | Destinations | None,
    outputs: str | Iterable[str] | None,
    is_table: bool,
) -> dict[str, Any]:
    """Each wanted output with its destination, or with None if it is to stay in memory."""
    if isinstance(output, Mapping):
        files = {name: output[name] for name in choose_outputs(output, is_table)}
        return {name: to if isinstance(to, Series) else Path(to) for name, to in files.items()}
    if output is not None:
        path = source.absolute() if isinstance(source, Path) else Path("clip")
        return name_files(source, Path(output, path.name if path.is_dir() else path.stem), outputs)
    names = choose_outputs(outputs, is_table)
    if unfit := [name for name in names if name in _FILES_ONLY]:
        raise OptionError(f"the output '{unfit[0]}' is a file: give a folder as `output`")
    return dict.fromkeys(names)


def open_sinks(
    names: Iterable[str], paths: Mapping[str, Path], clip: Clip, files: ExitStack
) -> dict[str, Sink]:
    """A sink for each output. Those in `paths` are written there."""

    def open_sink(name: str) -> Sink:
        if name in paths and name in _FILE_SINKS:
            return _FILE_SINKS[name](paths[name], clip, files)
        if name in memory.STACKABLE:
            return memory.Stack(name, clip.format)
        others = {
            "plate": memory.Plate,
            "plot": memory.BusiestFrame,
            "factors": memory.FactorArrays,
        }
        return others.get(name, _EventsOnly)()

    return {name: open_sink(name) for name in names}
