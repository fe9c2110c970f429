"""Lines for the terminal, and exit statuses."""

from contextlib import suppress
from enum import IntEnum

import click

from mfcli.errors import MfError
from mfcli.media.addresses import redacted

_CONTROL_CHARACTERS = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}


class ExitStatus(IntEnum):
    """What `mf` tells its caller."""

    OK = 0
    FAILED = 1
    USAGE = 2
    PARTIAL = 3
    INTERRUPTED = 130


def one_line(text: object) -> str:
    """Text with its line breaks and terminal escapes, which a file name may hold, spelled out.

    Any password in an address is left out.
    """
    return redacted(str(text)).translate(_CONTROL_CHARACTERS)


def complain(message: str) -> None:
    """Print one line on stderr, if anyone is listening."""
    with suppress(OSError):
        click.echo(f"mf: {one_line(message)}", err=True)


def format_bytes(count: float) -> str:
    """A size as people write it, with 1 kB = 1000 bytes."""
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count:.0f} bytes"


def say(text: str) -> None:
    """Print a result on stdout."""
    try:
        click.echo(text)
    except OSError as error:
        raise MfError(f"stopped, because stdout cannot be written: {error.strerror}") from error
