"""What each output was made from, so that a later run knows what it may replace or remove.

A record is a few checksums, and holds no names. It is an extended attribute of its file; where the
file system has none, it is a file of the same name in a hidden folder beside it.
"""

import os
import sys
import zlib
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from mfcli.staging.temporaries import remove

_ATTRIBUTE, _FOLDER = "user.mf.record", ".mf"
_BLOCK_BYTES = 1 << 20
_END_BYTES = 1 << 16


class Origin(NamedTuple):
    """What a group of outputs is made from."""

    source: Path | None = None
    """None for an array or a pipe, which cannot be met again."""
    state: str = ""
    """Changes when an input or an option does."""


class Record(NamedTuple):
    name: str
    """Of the output, since a person's copy of it may keep its attributes."""
    content: str
    source: str
    state: str
    is_whole: str
    run: str

    @classmethod
    def of(cls, path: Path, written: Path, origin: Origin, is_whole: bool, run: str) -> Record:
        """The record for `path`, whose bytes are at `written` for now."""
        source = _source_key(origin, path)
        return cls(
            checksum(path.name), _content(written), source, origin.state, "01"[is_whole], run
        )

    def describes(self, path: Path) -> bool:
        """Whether the file is as we wrote it."""
        with suppress(OSError):
            return not path.is_symlink() and _content(path) == self.content
        return False


class Standing(Enum):
    """What a file that is in an output's place is, to a run that resumes."""

    UNKNOWN = auto()
    CURRENT = auto()
    OUTDATED = auto()
    """Its input or options have changed, or the input was read only in part."""
    EDITED = auto()
    """Outdated, but changed since we wrote it."""
    OF_ANOTHER_INPUT = auto()


def standing(path: Path, origin: Origin) -> Standing:
    record = read_record(path)
    if record is None or not path.is_file():
        return Standing.UNKNOWN
    if not path.stat().st_size:  # a power cut came before it reached the device
        return Standing.OUTDATED
    if record.state == origin.state and record.is_whole == "1":
        return Standing.CURRENT
    if record.state != origin.state and record.source != _source_key(origin, path):
        return Standing.OF_ANOTHER_INPUT
    return Standing.OUTDATED if record.describes(path) else Standing.EDITED


def read_record(path: Path) -> Record | None:
    """The record of a file, if we wrote it under this name."""
    with suppress(OSError, ValueError, TypeError):
        record = Record(*(_read_attribute(path) or _sidecar(path).read_bytes()).decode().split(" "))
        return record if record.name == checksum(path.name) else None
    return None


def attach(record: Record, file: Path) -> bool:
    """Put the record on the file itself, if its file system can hold that."""
    with suppress(OSError):
        if sys.platform == "linux":
            os.setxattr(file, _ATTRIBUTE, " ".join(record).encode())
            return True
    return False


def write_beside(record: Record, path: Path) -> None:
    """Without a record an output is never replaced unasked, so a failure here is harmless."""
    with suppress(OSError):
        _sidecar(path).parent.mkdir(exist_ok=True)
        remove(_sidecar(path))
        with _sidecar(path).open("x") as file:
            file.write(" ".join(record))


def remove_with_record(path: Path) -> None:
    path.unlink(missing_ok=True)
    remove(_sidecar(path))


def file_state(paths: Iterable[Path], by_time: bool = True) -> str:
    """Changes when one of the files does. Of the last, both ends are read: times can be coarse."""
    facts: list[object] = []
    for path in paths:
        status = path.stat()
        facts.append((status.st_size, status.st_mtime_ns * by_time))
    with path.open("rb") as file:
        facts.append(zlib.crc32(file.read(_END_BYTES)))
        file.seek(max(0, status.st_size - _END_BYTES))
        facts.append(zlib.crc32(file.read(_END_BYTES)))
    return checksum(repr(facts))


def checksum(text: str) -> str:
    return f"{zlib.crc32(os.fsencode(text)):08x}"


def _source_key(origin: Origin, path: Path) -> str:
    """The way from the output to its input, which stays the same when a whole tree is moved."""
    if origin.source is None:
        return origin.state
    try:
        return checksum(os.path.relpath(origin.source.resolve(), path.parent.resolve()))
    except ValueError:  # they are on different drives
        return checksum(str(origin.source.resolve()))


def _content(path: Path) -> str:
    total = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            total = zlib.crc32(block, total)
        return f"{file.tell()}:{total:08x}"


def _read_attribute(path: Path) -> bytes:
    with suppress(OSError):
        if sys.platform == "linux":
            return os.getxattr(path, _ATTRIBUTE)
    return b""


def _sidecar(path: Path) -> Path:
    return path.parent / _FOLDER / path.name
