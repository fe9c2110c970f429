"""Standard input and named pipes, which can be read only once."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from mfcli.errors import InputError
from mfcli.staging.temporaries import scratch_file

STDIN = Path("-")


def as_path(name: str | os.PathLike[str]) -> Path:
    """The path of an input. "./-" is a file, though `Path` would make it standard input."""
    path = Path(name)
    if "\0" in str(path):
        raise InputError("no file's name holds a null character")
    return path.absolute() if path == STDIN and os.fspath(name) != "-" else path


def is_pipe(path: Path) -> bool:
    """Whether `path` is "-", or names a pipe."""
    with suppress(OSError, ValueError):
        return path == STDIN or stat.S_ISFIFO(path.stat().st_mode)
    return False


def stem_of(path: Path) -> str:
    """The name from which those of an input's outputs are made."""
    if path == STDIN:
        return "stdin"
    path = Path(os.path.abspath(path))  # noqa: PTH100 - unlike resolve, it keeps a link's name
    return path.name if path.is_dir() else path.stem


def check_is_fed(pipe: Path) -> None:
    if pipe == STDIN and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("nothing is piped to standard input")


@contextmanager
def spooled(pipe: Path) -> Iterator[Path]:
    """A temporary file with all that the pipe held. Most methods read a clip more than once."""
    import shutil
    import tempfile

    check_is_fed(pipe)
    with scratch_file(Path(tempfile.gettempdir()), pipe.suffix) as copy:
        try:
            with (
                nullcontext(sys.stdin.buffer) if pipe == STDIN else pipe.open("rb") as source,
                copy.open("wb") as file,
            ):
                shutil.copyfileobj(source, file)
        except OSError as error:
            raise InputError(
                f"cannot copy the pipe to {copy.parent}: {error.strerror}; TMPDIR picks the folder"
            ) from error
        if not copy.stat().st_size:
            raise InputError("nothing came through the pipe")
        yield copy
