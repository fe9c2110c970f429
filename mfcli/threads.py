"""How many CPUs a job may use, and using them without changing its result.

BLAS rounds differently with different thread counts, so it always runs on one thread. Work is
spread with `parallel_map` over blocks whose bounds do not depend on the number of CPUs.
"""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from mfcli.allocator import reusing_memory
from mfcli.cgroups import read_limits
from mfcli.progress import Progress

Work = Callable[[Progress], Any]
"""Something to do, which can be pickled for another process."""
Spread = Callable[[Iterable[Work]], Generator[Any]]
"""Has other processes do some work, and yields the results in order. Closing it stops them."""

_BLAS_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_MOST_STREAM_THREADS = 4  # each holds frames, and more would only wait for the interpreter

_jobs = 1
_pinned = False
_guard = threading.Lock()
_limits = ExitStack()
_holders = 0


@cache
def available_cpus() -> int:
    """The CPUs that this process may use, given its affinity and any container's quota."""
    cpus = os.process_cpu_count() or 1
    quotas = read_limits("cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    return min([cpus, *(math.ceil(quota / period) for quota, period in quotas)])


def cpu_budget() -> int:
    """This job's share of the CPUs. It may steer speed, never a result."""
    return max(1, available_cpus() // _jobs)


def share_cpus(jobs: int) -> None:
    """Declare that `jobs` jobs like this one run on the machine at once."""
    global _jobs
    _jobs = jobs


def pin_threads() -> None:
    """Apply `limited_threads` for good, in a process of our own that has yet to load numpy.

    The libraries then start no idle threads, and there is nothing to look up or restore.
    """
    global _pinned
    os.environ.update(dict.fromkeys(_BLAS_VARIABLES, "1"))
    os.environ["OPENCV_FOR_THREADS_NUM"] = str(cpu_budget())
    _pinned = True


def is_own_process() -> bool:
    """Whether this process exists only to run our jobs."""
    return _pinned


@contextmanager
def limited_threads() -> Iterator[None]:
    """Hold BLAS to one thread and OpenCV to the budget, then restore the caller's settings.

    Freed memory is reused meanwhile.
    Only loaded libraries are reached: enter again after a late import of scipy or cv2.
    """
    global _holders
    if _pinned:
        yield
        return
    from threadpoolctl import threadpool_limits

    # The settings belong to the process, so of overlapping calls the last one out restores them.
    with _control():
        _limits.enter_context(threadpool_limits(1, user_api="blas"))
        if cv2 := sys.modules.get("cv2"):
            _limits.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(cpu_budget())
        if not _holders:
            _limits.enter_context(reusing_memory())
        _holders += 1
    try:
        yield
    finally:
        with _control():
            _holders -= 1
            if not _holders:
                _limits.close()


@contextmanager
def _control() -> Iterator[None]:
    """Let this thread set OpenBLAS. threadpoolctl heeds only the first thread that did."""
    from threadpoolctl import OpenBLASController

    with _guard:
        OpenBLASController.clear_controlling_thread(force=True)
        try:
            yield
        finally:
            OpenBLASController.clear_controlling_thread()


def parallel_map[Item, Value](
    function: Callable[[Item], Value], items: Iterable[Item]
) -> list[Value]:
    """`function` of each item, in order, on as many threads as the budget allows."""
    items = list(items)
    threads = min(cpu_budget(), len(items))
    if threads < 2:
        return [function(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as executor:
        return list(executor.map(function, items))


def together[Item, Value](
    longer: Callable[[], Item], shorter: Callable[[], Value]
) -> tuple[Item, Value]:
    """The results of both, at once if the budget allows. Ctrl-C has to wait only for `shorter`."""
    if cpu_budget() < 2:
        return longer(), shorter()
    from concurrent.futures import ThreadPoolExecutor
    from contextvars import copy_context

    with ThreadPoolExecutor(1) as executor:
        other = executor.submit(copy_context().run, shorter)
        return longer(), other.result()


def ordered_map[Item, Value](
    function: Callable[[Item], Value], items: Iterable[Item]
) -> Generator[Value]:
    """`parallel_map` for a stream: only a few items are under way at a time."""
    from concurrent.futures import Future, ThreadPoolExecutor

    threads = min(cpu_budget(), _MOST_STREAM_THREADS)
    pending: deque[Future[Value]] = deque()
    with ThreadPoolExecutor(threads) as executor:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
