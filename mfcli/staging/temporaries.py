"""Hidden files for unfinished work, and clearing those that a killed run left behind.

They are named `.mf-HOST-PID-RANDOM.N.SUFFIX`. Beside them, a `.lock` stays locked while the writer
lives. Locks on a network share may bind only one host, so each host clears only its own files.
"""

import os
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import IO

_TEMPORARY = re.compile(r"(\.mf-([0-9a-f]{8})-(\d+)-[0-9a-f]{12})\.")


class Temporaries:
    """Names for files that are removed when `cleanup` closes."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._token = f".mf-{_host()}-{os.getpid()}-{os.urandom(6).hex()}"
        self._folders: set[Path] = set()
        self._count = 0

    def name_in(self, folder: Path, suffix: str) -> Path:
        """A new name. The folder is made if need be."""
        if folder not in self._folders:
            self._claim(folder)
        temporary = folder / f"{self._token}.{self._count}{suffix}"
        self._count += 1
        self._cleanup.callback(remove, temporary)
        return temporary

    def _claim(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        clear_leftovers_once(folder)
        lock = folder / f"{self._token}.lock"
        self._cleanup.callback(remove, lock)
        file = self._cleanup.enter_context(lock.open("wb"))
        with suppress(OSError):  # Where locks do not work, nobody can lock it to clear it either.
            _lock(file)
        self._folders.add(folder)


@contextmanager
def scratch_file(folder: Path, suffix: str = "", mode: int = 0o600) -> Iterator[Path]:
    """An empty hidden file, with a name never used before, that exists during the block."""
    with ExitStack() as cleanup:
        path = Temporaries(cleanup).name_in(folder, suffix)
        path.touch(mode, exist_ok=False)
        yield path


@contextmanager
def scratch_stem(folder: Path) -> Iterator[Path]:
    """A hidden name, to which other processes may add. All their files go when the block ends."""
    with ExitStack() as cleanup:
        stem = Temporaries(cleanup).name_in(folder.absolute(), "")
        try:
            yield stem
        finally:
            for name in list(names_in(folder)):
                if name.startswith(f"{stem.name}."):
                    remove(folder / name)


def clear_leftovers(folder: Path) -> None:
    """Remove the temporary files of this host's runs that were killed."""
    runs = defaultdict(list)
    for name in names_in(folder):
        if (match := _TEMPORARY.match(name)) and match[2] == _host():
            runs[match[1], int(match[3])].append(folder / name)
    for (token, process), files in runs.items():
        if _is_running(process):
            continue
        with suppress(OSError):  # It is locked: the run is alive, on a clone of this host.
            with suppress(FileNotFoundError), (folder / f"{token}.lock").open("r+b") as file:
                _lock(file)
            for path in files:
                remove(path)


# Listing the folder anew for each of its outputs would make a batch quadratic.
clear_leftovers_once = lru_cache(maxsize=256)(clear_leftovers)


def names_in(folder: Path) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        yield from (entry.name for entry in entries)


def remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


@cache
def _host() -> str:
    """Differs between any two machines or containers whose process numbers are unrelated."""
    name = os.environ.get("COMPUTERNAME", "") if sys.platform == "win32" else os.uname().nodename
    identity = os.fsencode(name)
    with suppress(OSError):
        identity += str(Path("/proc/self/ns/pid").stat().st_ino).encode()
        identity += Path("/etc/machine-id").read_bytes()
    return f"{zlib.crc32(identity):08x}"


def _is_running(process: int) -> bool:
    import psutil

    with suppress(psutil.Error, OverflowError):
        return psutil.Process(process).status() != psutil.STATUS_ZOMBIE
    return False


def _lock(file: IO[bytes]) -> None:
    """Take a lock that ends when the file is closed or the process dies, or raise `OSError`."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
