"""Outputs that appear whole or not at all.

Each is written as a hidden sibling, `.mf-TOKEN.N.SUFFIX`, and takes its name on success. Beside
it, `.mf-TOKEN.lock` stays locked while the writer lives, which is how a later run tells what a
killed one left behind from the work of one that is still running.
"""

import os
import re
import stat
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

from mfcli.errors import OutputError

_TEMPORARY = re.compile(r"(\.mf-[0-9a-f]{16})\.")
_keep_existing = ContextVar("keep_existing", default=False)


class Series(NamedTuple):
    """Outputs whose number is known only after the work: PREFIX001.SUFFIX and so on."""

    prefix: Path
    suffix: str
    listed_in: Path | None = None
    """Another output, if there is one, that holds a heading and then a line for each member."""

    def member(self, number: int) -> Path:
        """The path of the member with this number, counted from 1."""
        return Path(f"{self.prefix}{number:03d}{self.suffix}")

    def existing(self) -> list[Path]:
        """The members on disk, in order."""
        pattern = re.compile(rf"{re.escape(self.prefix.name)}(\d{{3,}}){re.escape(self.suffix)}")
        matches = (pattern.fullmatch(name) for name in _names_in(self.prefix.parent))
        members = map(self.member, sorted({int(match[1]) for match in matches if match}))
        return [member for member in members if os.path.lexists(member)]


class Staging:
    """A group of outputs that are published together. `staging` makes one."""

    def __init__(self, overwrite: bool, inputs: Iterable[object], cleanup: ExitStack) -> None:
        self._keep = _keep_existing.get()
        self._overwrite = overwrite
        self._inputs = tuple(inputs)
        self._cleanup = cleanup
        self._token = f".mf-{os.urandom(8).hex()}"
        self._folders: set[Path] = set()
        self._superseded: list[Path] = []
        self.temporaries: dict[Path, Path] = {}

    def add(self, path: Path) -> Path:
        """Check that `path` can be written, and return the temporary name to write it under."""
        if path in self.temporaries:
            raise OutputError(f"two outputs would be named {path}")
        check_destination(path, overwrite=self._overwrite, inputs=self._inputs)
        temporary = path.with_name(f"{self._token}.{len(self.temporaries)}{path.suffix}")
        self.temporaries[path] = temporary
        if path.parent not in self._folders:
            self._claim(path.parent)
        self._cleanup.callback(_remove, temporary)
        return temporary

    def expect(self, series: Series) -> None:
        """Before the work, announce a series whose members `add` will get as they turn up.

        Members from an earlier run are refused, or with `overwrite` removed on success.
        """
        earlier = series.existing()
        for path in (series.member(1), *earlier):
            check_destination(path, overwrite=self._overwrite, inputs=self._inputs)
        self._superseded += earlier

    def publish(self) -> None:
        """Give each output its name, the first one last: if that is there, all are."""
        with ExitStack() as rollback:
            for path, temporary in reversed(self.temporaries.items()):
                if self._overwrite and not self._keep:
                    temporary.replace(path)
                elif _rename_unless_taken(temporary, path):
                    rollback.callback(_remove, path)
                elif not self._keep:
                    raise _already_exists(path)
            rollback.pop_all()
        if not self._keep:
            for path in set(self._superseded) - set(self.temporaries):
                path.unlink(missing_ok=True)

    def _claim(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        clear_leftovers_once(folder)
        lock = folder / f"{self._token}.lock"
        self._cleanup.callback(_remove, lock)
        file = self._cleanup.enter_context(lock.open("wb"))
        with suppress(OSError):  # Where locks do not work, nobody can lock it to clear it either.
            _lock(file)
        self._folders.add(folder)


@contextmanager
def staging(*, overwrite: bool = False, inputs: Iterable[object] = ()) -> Iterator[Staging]:
    """Collect outputs, and publish all of them if the block succeeds and none if it fails.

    No output may replace one of `inputs`, of which those that are not paths are ignored.
    """
    with ExitStack() as cleanup:
        group = Staging(overwrite, inputs, cleanup)
        try:
            yield group
            group.publish()
        except OSError as error:
            if not group.temporaries:
                raise
            raise _unwritable(error, group.temporaries) from error
        except OutputError as error:
            for path, temporary in group.temporaries.items():
                error.args = (str(error).replace(temporary.name, path.name),)
            raise


@contextmanager
def keeping_existing() -> Iterator[None]:
    """Within this block, outputs that exist stay as they are and only missing ones appear."""
    previous = _keep_existing.set(True)
    try:
        yield
    finally:
        _keep_existing.reset(previous)


@contextmanager
def marker_in(folder: Path) -> Iterator[Path]:
    """An empty hidden file, with a name never used before, that exists during the block."""
    with ExitStack() as cleanup:
        marker = Staging(True, (), cleanup).add(folder / "marker")
        marker.touch()
        yield marker


def check_destination(
    path: Path, *, overwrite: bool = False, inputs: Iterable[object] = ()
) -> None:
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
    if any(_same_file(path, source) for source in inputs):
        raise OutputError(f"{path} is an input, and an input is never replaced; choose another")
    if not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)) or path.is_dir():
        raise OutputError(f"cannot write {path}: it exists and is not a regular file")
    if not overwrite:
        raise _already_exists(path)


def clear_leftovers(folder: Path) -> None:
    """Remove the temporary files of runs that were killed."""
    runs = defaultdict(list)
    for name in _names_in(folder):
        if match := _TEMPORARY.match(name):
            runs[match[1]].append(folder / name)
    for token, files in runs.items():
        lock = folder / f"{token}.lock"
        with suppress(OSError):  # It is locked: that run is alive.
            with suppress(FileNotFoundError), lock.open("r+b") as file:
                _lock(file)
            for path in files:
                _remove(path)


# Listing the folder anew for each of its outputs would make a batch quadratic.
clear_leftovers_once = lru_cache(maxsize=256)(clear_leftovers)


def _lock(file: IO[bytes]) -> None:
    """Take a lock that ends when the file is closed or the process dies, or raise `OSError`."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _rename_unless_taken(temporary: Path, path: Path) -> bool:
    try:
        os.link(temporary, path)  # Unlike a rename, this fails if another run got there first.
    except OSError:  # So it does on memory cards and network shares that have no hard links.
        if os.path.lexists(path):
            return False
        temporary.rename(path)
    return True


def _names_in(folder: Path) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        yield from (entry.name for entry in entries)


def _same_file(path: Path, source: object) -> bool:
    with suppress(OSError):
        return isinstance(source, str | os.PathLike) and path.samefile(source)
    return False


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _already_exists(path: Path) -> OutputError:
    return OutputError(f"{path} already exists; use --overwrite to replace it")


def _unwritable(error: OSError, temporaries: dict[Path, Path]) -> OutputError:
    named = [path for path, temporary in temporaries.items() if temporary.name in str(error)]
    first, *others = named or temporaries
    what = f"the outputs in {first.absolute().parent}" if others else first
    culprit = f" ({error.filename})" if error.filename and not named else ""
    return OutputError(f"cannot write {what}: {error.strerror or error}{culprit}")
