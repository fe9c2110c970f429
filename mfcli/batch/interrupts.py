"""Turning the signals that ask us to stop into `KeyboardInterrupt`, so that cleanup runs."""

import signal
import time

TYPE_CHECKING = False  # not typing's, which is slow to load
if TYPE_CHECKING:
    from collections.abc import Callable

CLEANUP_SECONDS = 3.0

_interrupted_at: float | None = None


def catch_signals(handler: Callable[..., None] | None = None) -> None:
    """Handle Ctrl-C, SIGTERM and a closed terminal, unless the caller (nohup) ignores them."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler or interrupt)


def interrupt(*_: object) -> None:
    """The signal handler. A quick second signal is dropped, lest it cut the cleanup short."""
    global _interrupted_at
    if _interrupted_at is None or time.monotonic() - _interrupted_at > CLEANUP_SECONDS:
        _interrupted_at = time.monotonic()
        raise KeyboardInterrupt


def raise_if_interrupted() -> None:
    """Raise again an interruption that a library swallowed or turned into another error."""
    if _interrupted_at is not None:
        raise KeyboardInterrupt
