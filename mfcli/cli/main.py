"""The entry point. It loads next to nothing until Ctrl-C is taken care of."""

import io
import os
import sys

_INTERRUPTED = 130


def main() -> None:
    try:
        from mfcli.batch.interrupts import catch_signals

        catch_signals()
        _guard_streams()
        from mfcli.batch.process import collect_seldom, leave

        collect_seldom()
        from mfcli.cli.group import run

        leave(run())
    except BaseException as error:
        # An extension module that is being loaded wraps it in an ImportError.
        if not isinstance(error.__cause__ or error, KeyboardInterrupt):
            raise
        os.write(2, b"mf: interrupted\n")
        os._exit(_INTERRUPTED)


def _guard_streams() -> None:
    # If a standard stream is closed, an output would get its number and receive stray prints.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
