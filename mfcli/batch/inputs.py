"""From the paths on a command line to the inputs they mean."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mfcli.batch.jobs import Job
from mfcli.media.kinds import IMAGE_SUFFIXES, OWN_OUTPUT, VIDEO_SUFFIXES, natural_key

# Thumbnail stores that NAS boxes and Windows keep beside media, with no dot to hide them.
_SYSTEM_FOLDERS = {"@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "__MACOSX"}


class Input(NamedTuple):
    """A file, or a folder that is one clip. Plain strings keep a large batch small."""

    path: str
    subfolder: str = ""
    """Its place in the tree that is mirrored under `-o`."""
    is_folder: bool = False
    problem: str | None = None
    """Why it cannot be worked on, if that is already known."""


def find_inputs(arguments: Sequence[str], job: Job, recursive: bool) -> list[Input]:
    """The inputs, in the order given and within a folder in natural order, each once."""
    found: dict[str, Input] = {}
    for argument in arguments:
        for each in _expand(argument, job, recursive):
            found.setdefault(os.path.normpath(each.path), each)
    return list(found.values())


def _expand(argument: str, job: Job, recursive: bool) -> list[Input]:
    if not os.path.isdir(argument):
        return [Input(argument)]
    if inputs := list(_walk(Path(argument), "", job, recursive)):
        return inputs
    remedy = "" if recursive else "; -r looks in subfolders too"
    if recursive and job.takes_sequences(recursive=False) and not job.takes_sequences(recursive):
        remedy = "; --sequence takes each folder of images as a clip"
    problem = f"the folder holds nothing for this command, leaving aside mf's own outputs{remedy}"
    return [Input(argument, problem=problem)]


def _walk(folder: Path, subfolder: str, job: Job, recursive: bool) -> Iterator[Input]:
    try:
        files, folders = _list(folder)
    except OSError as error:
        yield Input(str(folder), problem=f"cannot list the folder: {error.strerror}")
        return
    suffixes = {_suffix(name) for name in files}
    holds_frames = suffixes & IMAGE_SUFFIXES and not suffixes & VIDEO_SUFFIXES
    if holds_frames and job.takes_sequences(recursive):
        yield Input(str(folder), os.path.dirname(subfolder), is_folder=True)
    else:
        paths = (folder / name for name in files if _suffix(name) in job.suffixes)
        yield from (Input(str(path), subfolder) for path in paths if _is_wanted(path, job))
    if recursive:
        for name in folders:
            yield from _walk(folder / name, os.path.join(subfolder, name), job, recursive)


def _list(folder: Path) -> tuple[list[str], list[str]]:
    """The names of a folder's files and subfolders. Links to folders, which can loop, are left."""
    files, folders = [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.name)
            elif not OWN_OUTPUT.search(entry.name):
                files.append(entry.name)
    return sorted(files, key=natural_key), sorted(folders, key=natural_key)


def _is_wanted(path: Path, job: Job) -> bool:
    try:
        return not any(map(path.samefile, job.side_inputs())) and job.accepts(path)
    except Exception:  # A file that cannot be told is taken, so that it fails by name.
        return True


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()
