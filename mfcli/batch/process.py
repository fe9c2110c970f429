"""Setting up and ending a process that exists only to run our jobs."""

import gc
import os
import sys
import warnings
from contextlib import suppress
from typing import NoReturn

from mfcli.allocator import keep_freed_memory
from mfcli.threads import pin_threads


def collect_seldom() -> None:
    """Imports make many objects and no garbage; by default they set off a hundred collections."""
    gc.set_threshold(50_000)


def prepare_for_work() -> None:
    """Tune the process. Call this before numpy is imported."""
    import logging
    import signal

    if hasattr(signal, "SIGCHLD"):  # if a launcher left it ignored, exit statuses would be lost
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    pin_threads()
    keep_freed_memory()
    if not os.environ.get("MF_DEBUG"):  # What a user should know is in the result's warnings.
        warnings.simplefilter("ignore")
        logging.disable()


def leave(status: int) -> NoReturn:
    """Exit without dismantling the interpreter, which with numpy loaded outlasts a small job."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    os._exit(status)
