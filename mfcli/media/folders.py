"""What a folder holds. Light enough to import without numpy."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from mfcli.media.formats import MEDIA_SUFFIXES, STACK_SUFFIXES, VIDEO_SUFFIXES
from mfcli.staging.records import read_record

# Thumbnail stores that NAS boxes and Windows keep beside media, with no dot to hide them.
_SYSTEM_FOLDERS = {"@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "__MACOSX"}
_OUTPUT_NAME = re.compile(
    r"""(?P<stem>.+) \.
        (?: (?P<of_any> (decoded|filled|plot|components) \.(png|tif|npy) )
          | (plate|residual|lowrank) \.(png|tif|npy)
          | (background|foreground|preview|digest|clean|filled|event\d{3,}) \.mp4
          | event\d{3,}\.jpg | mask\.mkv | cutout\.mov )""",
    re.VERBOSE | re.DOTALL,
)
_CLIP_SUFFIXES = VIDEO_SUFFIXES | STACK_SUFFIXES - {".png"}


class Listing(NamedTuple):
    """Names in natural order, less those that are hidden."""

    files: list[str]
    folders: list[str]
    """Links to folders, which can loop, are not among them."""
    own_outputs: list[str]
    """What earlier runs wrote. It is not among `files`, so that a run can be repeated in place."""


def list_folder(folder: Path) -> Listing:
    files: list[str] = []
    folders: list[str] = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS:
                (folders if entry.is_dir(follow_symlinks=False) else files).append(entry.name)
    own = _own_outputs(folder, files, folders)
    others = (name for name in files if name not in own)
    cutouts = {f"{stem}.cutout" for stem in (*_stems(files, _CLIP_SUFFIXES), *folders)}
    own |= {name for name in folders if name in cutouts}
    folders = [name for name in folders if name not in cutouts]
    return Listing(*(sorted(names, key=natural_key) for names in (others, folders, own)))


def output_stem(name: str) -> str | None:
    """The stem of the input, if this is named like one of our outputs."""
    match = _OUTPUT_NAME.fullmatch(name)
    return match and match["stem"]


def _own_outputs(folder: Path, files: list[str], folders: list[str]) -> set[str]:
    """Files named like outputs that we are known to have written, or that lie beside a source."""
    matches = [match for name in files if (match := _OUTPUT_NAME.fullmatch(name))]
    if not matches:
        return set()
    clips = {*folders, folder.resolve().name} | _stems(files, _CLIP_SUFFIXES)
    sources = clips | _stems(files, MEDIA_SUFFIXES | {".mfz"})
    return {
        match[0]
        for match in matches
        if match["stem"] in (sources if match["of_any"] else clips)
        or read_record(folder / match[0])
    }


def _stems(names: list[str], suffixes: frozenset[str]) -> set[str]:
    """With and without the suffix, which inputs that share a stem keep."""
    chosen = [name for name in names if suffix_of(name) in suffixes]
    return {*chosen, *(name.rpartition(".")[0] for name in chosen)}


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()  # noqa: PTH122 - a Path for each name is slow


def natural_key(name: str) -> tuple[list[str | int], str]:
    """A sort key under which runs of digits compare as numbers: 2.png before 10.png."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
