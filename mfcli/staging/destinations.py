"""Where outputs go, and whether they may."""

import os
import re
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mfcli.errors import OutputError
from mfcli.staging.temporaries import names_in


class Series(NamedTuple):
    """Outputs whose number is known only after the work: PREFIX001.SUFFIX and so on."""

    prefix: Path
    suffix: str
    listed_in: Path | None = None
    """Another output, if there is one, that holds a heading and then a line for each member."""
    digits: int = 3

    def member(self, number: int) -> Path:
        """The path of the member with this number, counted from 1."""
        return Path(f"{self.prefix}{number:0{self.digits}d}{self.suffix}")

    def existing(self) -> list[Path]:
        """The members on disk, in order."""
        return [each for each in map(self.member, sorted(self._numbers())) if os.path.lexists(each)]

    def last_number(self) -> int:
        return max(self._numbers(), default=0)

    def _numbers(self) -> set[int]:
        pattern = re.compile(rf"{re.escape(self.prefix.name)}(\d{{3,}}){re.escape(self.suffix)}")
        matches = (pattern.fullmatch(name) for name in names_in(self.prefix.parent))
        return {int(match[1]) for match in matches if match}


def check_destination(path: Path, *, overwrite: bool = False, inputs: Iterable[Path] = ()) -> None:
    """Raise `OutputError` unless `path` may be written. Creates nothing."""
    try:
        folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
        if not folder.is_dir():
            raise OutputError(f"cannot write {path}: {folder.name} is a file, not a folder")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise OutputError(f"cannot write {path}: the folder is read-only; choose another")
        mode = path.lstat().st_mode
    except FileNotFoundError:
        return
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
    if is_among(path, inputs):
        raise OutputError(f"{path} is an input, and an input is never replaced; choose another")
    if not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)) or path.is_dir():
        raise OutputError(f"cannot write {path}: it exists and is not a regular file")
    if not overwrite:
        raise already_exists(path)


def is_among(path: Path, files: Iterable[Path]) -> bool:
    """Whether `path` is one of the files, under any name."""
    own = identity(path)
    return own is not None and any(identity(each) == own for each in files)


def identity(path: str | Path) -> int | None:
    """A number that every name of one file shares, and None if there is no such file."""
    with suppress(OSError, ValueError):
        status = os.stat(path)  # noqa: PTH116 - a large batch keeps its paths as strings
        return status.st_ino << 64 | status.st_dev
    return None


def already_exists(path: Path) -> OutputError:
    return OutputError(f"{path} already exists; use --overwrite to replace it")


def planned_paths(outputs: Mapping[str, Path | Series | None]) -> list[Path]:
    """The path of each output that has one, with its first member standing for a series."""
    return [e.member(1) if isinstance(e, Series) else e for e in outputs.values() if e is not None]
