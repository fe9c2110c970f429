"""Pipes that carry frames."""

import sys
from contextlib import suppress
from io import BufferedIOBase

_PIPE_BYTES = 1 << 20


def enlarge(pipe: BufferedIOBase) -> None:
    """Let whole frames wait in the pipe, so that neither side is woken every 64 kB."""
    if sys.platform == "linux":
        import fcntl

        with suppress(PermissionError):  # each user has a quota of pipe memory
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
