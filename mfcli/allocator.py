"""Having glibc reuse freed arrays. Fresh pages cost an eighth of a short job, or much more."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_USUAL_THRESHOLD = 128 << 10
_REUSING = {_M_MMAP_THRESHOLD: 32 << 20, _M_TRIM_THRESHOLD: 128 << 20}


def keep_freed_memory() -> None:
    """For good, in a process of our own."""
    _set(_REUSING | {_M_ARENA_MAX: 1})


@contextmanager
def reusing_memory() -> Iterator[None]:
    """For the block, in another's process that was told to give memory back at once.

    Dask's nanny tells its workers so. glibc then maps each array afresh, and no longer adapts.
    """
    if not (threshold := os.environ.get("MALLOC_TRIM_THRESHOLD_", "")).isdecimal():
        yield
        return
    _set(_REUSING)
    try:
        yield
    finally:
        _set({_M_MMAP_THRESHOLD: _USUAL_THRESHOLD, _M_TRIM_THRESHOLD: int(threshold)})


def _set(settings: dict[int, int]) -> None:
    import ctypes

    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for setting in settings.items():
            mallopt(*setting)
