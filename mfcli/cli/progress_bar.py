"""A progress bar on stderr, for terminals only."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_WITH_TOTAL = "{l_bar}{bar}| {n_fmt}/{total_fmt}, {remaining} left"
_OPEN_ENDED = "{desc}: {n_fmt} in {elapsed}"


class ProgressBar:
    """A `Progress` that shows the latest stage, once `delay` seconds have passed."""

    def __init__(self, wanted: bool, delay: float) -> None:
        self._enabled = wanted and sys.stderr is not None and sys.stderr.isatty()
        self._due = time.monotonic() + delay
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        if not self._enabled or time.monotonic() < self._due:
            return
        if self._bar is None or self._bar.desc != stage:
            from tqdm import tqdm

            self.close()
            tqdm.set_lock(threading.RLock())  # Its own lock can start a helper process.
            self._bar = tqdm(
                desc=stage,
                initial=done,
                total=total,
                bar_format=_WITH_TOTAL if total else _OPEN_ENDED,
                leave=False,
                dynamic_ncols=True,
            )
        self._bar.total = total and max(total, done)
        self._bar.update(done - self._bar.n)

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Take the bar off the screen while lines are printed."""
        if self._bar is not None:
            self._bar.clear()
        yield
        if self._bar is not None:
            self._bar.refresh()

    def close(self) -> None:
        """Remove the bar."""
        if self._bar is not None:
            self._bar.close()
            self._bar = None
