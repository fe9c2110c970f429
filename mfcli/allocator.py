"""Having glibc reuse freed arrays. Fresh pages cost an eighth of a short job, or much more."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_USUAL_THRESHOLD = 128 << 10
_BLOCK_BYTES = 30 << 20
_REUSING = {_M_MMAP_THRESHOLD: 32 << 20, _M_TRIM_THRESHOLD: 128 << 20}


def keep_freed_memory() -> None:
    """For good, in a process of our own."""
    _set(_REUSING | {_M_ARENA_MAX: 1})
    _start_on_huge_pages()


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


def _start_on_huge_pages() -> None:
    """Ask for huge pages where the heap will grow first. A short job then has few page faults."""
    import ctypes
    import mmap

    if sys.platform != "linux" or not hasattr(mmap, "MADV_HUGEPAGE"):
        return
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    blocks = [libc.malloc(_BLOCK_BYTES) for _ in range(2)]
    for block in filter(None, blocks):
        start = ctypes.c_void_p(block - block % mmap.PAGESIZE)
        libc.madvise(start, ctypes.c_size_t(_BLOCK_BYTES), mmap.MADV_HUGEPAGE)
        libc.free(ctypes.c_void_p(block))


def _set(settings: dict[int, int]) -> None:
    import ctypes

    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for setting in settings.items():
            mallopt(*setting)
