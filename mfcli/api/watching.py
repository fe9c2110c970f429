"""`watch`: events from live sources, as they happen."""

import os
import re
import threading
from collections.abc import Generator, Iterable, Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path

from mfcli.api.calls import PathLike, Source, as_side_input, named_files, public
from mfcli.api.separation_options import SeparateOptions
from mfcli.api.separation_settings import Zones, as_zones, finder_for, settings_for
from mfcli.errors import OptionError
from mfcli.media.addresses import credentials, is_address, stem_of_address
from mfcli.media.options import ReadOptions
from mfcli.media.pipes import as_path, stem_of
from mfcli.separation.choices import BEFORE_AND_AFTER, parse_live_outputs
from mfcli.separation.tracking.events import Margins
from mfcli.watching.files import Files
from mfcli.watching.notices import Notice
from mfcli.watching.sources import WatchedSource, watch_all
from mfcli.watching.watcher import WatchSettings

__all__ = ["Notice", "run_watch", "watch"]

_SCHEMES = "rtsp", "rtsps", "http", "https"


@public
def watch(
    sources: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    outputs: str | Iterable[str] | None = None,
    rank: int | None = None,
    sensitivity: float = 1,
    region: Zones = None,
    ignore: Zones = None,
    background: Source | None = None,
    min_size: float = 0,
    min_gap: float = 1,
    min_event: float = 0,
    before: float = BEFORE_AND_AFTER,
    after: float = BEFORE_AND_AFTER,
    gray: bool = False,
    width: int | None = None,
    fps: Fraction | float | None = None,
    channel: int | None = None,
    series: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Generator[Notice]:
    """Yield a `Notice` as each thing happens in live video, until all sources have ended.

    Closing the iterator stops the watch, and finishes the files of open events.

    sources: One or several of "-", a pipe, a file, a camera, and an RTSP or HTTP address.
    output: A folder for the outputs. Without it, nothing is written.
    outputs: Any of "clips", which is the default, "events" and "mask".
    rank: The background's. By default it is chosen from the frames.
    """
    options = SeparateOptions(
        reading=ReadOptions(gray, width, fps=fps, channel=channel, series=series),
        seed=seed,
        rank=rank,
        sensitivity=sensitivity,
        region=as_zones(region),
        ignore=as_zones(ignore),
        background=as_side_input(background),
        min_size=min_size,
        min_gap=min_gap,
        min_event=min_event,
        before=before,
        after=after,
    )
    folder, names = named_files(output=output).get("output"), parse_live_outputs(outputs)
    if folder is None and outputs is not None:
        raise OptionError("the outputs of watch are files: give a folder as `output`")
    listed = [sources] if isinstance(sources, str | os.PathLike) else sources
    return run_watch(listed, folder or Path(), names if folder else (), options, overwrite)


def run_watch(
    sources: Iterable[PathLike],
    folder: Path,
    names: Sequence[str],
    options: SeparateOptions,
    overwrite: bool,
    stopping: threading.Event | None = None,
) -> Generator[Notice]:
    """Once `stopping` is set, the notices that are left come, and then no more."""
    places = list(dict.fromkeys(map(_place, sources)))
    if not places:
        raise OptionError("there is no source to watch")
    margins = Margins(options.before, options.after)
    settings = WatchSettings(
        options.reading, margins, partial(settings_for, options), partial(finder_for, options)
    )
    inputs = [*(each for each in places if isinstance(each, Path)), *options.side_files()]
    files = [partial(Files, folder / stem, names, overwrite, inputs) for stem in _stems(places)]
    return watch_all(
        list(map(WatchedSource, places, files)), settings, stopping or threading.Event()
    )


def _place(source: PathLike) -> str | Path:
    """An address stays text. Only text is ever taken for one."""
    if not isinstance(source, str | os.PathLike):
        raise OptionError(f"a source is a path or an address, not {type(source).__name__}")
    if not (isinstance(source, str) and is_address(source)):
        return as_path(source)
    if (scheme := source.split(":")[0].lower()) not in _SCHEMES:
        raise OptionError(f"watch opens rtsp:// and http:// addresses, not {scheme}://")
    if re.match(r"\d+[/?]", credentials(source)[2]):  # a port and a path, or a password?
        raise OptionError(
            "an address can be read in two ways: write @ in its path as %40, and / in its password"
            " as %2F"
        )
    return source


def _stems(places: Sequence[str | Path]) -> list[str]:
    """Those that would be the same get a number from the second on."""
    stems: list[str] = []
    for place in places:
        stem = stem_of_address(place) if isinstance(place, str) else stem_of(place)
        numbered = (f"{stem}-{number}" for number in range(2, len(places) + 2))
        stems.append(next(each for each in (stem, *numbered) if each not in stems))
    return stems
