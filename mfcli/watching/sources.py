"""Watching several sources at once: each in a thread, and those shared among forks if possible."""

import os
import queue
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mfcli.errors import InputError, MfError, as_our_error
from mfcli.forks import can_fork, forked
from mfcli.media.addresses import redacted
from mfcli.threads import cpu_budget, limited_threads, share_cpus
from mfcli.watching.files import Files
from mfcli.watching.notices import Notice
from mfcli.watching.watcher import Watcher, WatchSettings

_MOST_UNREAD = 1000  # notices; with more, the sources wait
_POLL = 0.1  # seconds


class WatchedSource(NamedTuple):
    source: str | Path
    open_files: Callable[[Callable[[str], None]], Files]
    """Given what to warn with."""


class _Failure(NamedTuple):
    notice: Notice
    error: MfError


_Report = Notice | _Failure | MfError
"""A bare error ends the whole watch."""


class _ThreadJob(NamedTuple):
    """What a thread does."""

    run: Callable[[], None]
    abandon: Callable[[], bool]
    """As `Watcher.abandon`."""


def watch_all(
    sources: Sequence[WatchedSource], settings: WatchSettings, stopping: threading.Event
) -> Generator[Notice]:
    """If all sources fail, the last one's error is raised in place of its notice."""
    count, left, error = min(cpu_budget(), len(sources)), len(sources), None
    run = partial(_in_forks, count) if can_fork() and count > 1 else _in_threads
    with closing(run(sources, settings, stopping)) as reports:
        for report in reports:
            if isinstance(report, Notice):
                yield report
            elif isinstance(report, MfError):
                error = report
                stopping.set()
            elif left := left - 1:
                yield report.notice
            else:
                error = report.error
    if error:
        raise error


def _in_threads(
    sources: Sequence[WatchedSource], settings: WatchSettings, stopping: threading.Event
) -> Generator[_Report]:
    unread: queue.Queue[_Report] = queue.Queue(_MOST_UNREAD)
    # Many threads at once would starve the busiest of the interpreter.
    turns = threading.Semaphore(cpu_budget())

    def watch(watcher: Watcher, each: WatchedSource) -> None:
        try:
            with np.errstate(all="ignore"):
                watcher.run(each.open_files(watcher.warn))
        except Exception as error:
            if not (stopping.is_set() and isinstance(error, InputError)):
                unread.put(_failure(watcher, error))

    jobs = []
    for each in sources:
        watcher = Watcher(each.source, settings, unread.put, stopping, turns)
        jobs.append(_ThreadJob(partial(watch, watcher, each), watcher.abandon))
    with limited_threads():
        cv2.setNumThreads(1)  # each source has a thread already
        yield from _reports(jobs, unread, stopping)


def _failure(watcher: Watcher, error: Exception) -> _Failure:
    ours = as_our_error(error)
    notice = watcher.notice("failed", message=redacted(str(ours)))
    named = type(ours)(f"{notice.source}: {notice.message}")
    named.__cause__ = error
    return _Failure(notice, named)


def _in_forks(
    count: int, sources: Sequence[WatchedSource], settings: WatchSettings, stopping: threading.Event
) -> Generator[_Report]:
    """The forks stop when a pipe closes, as it also does if this process is killed."""
    unread: queue.Queue[_Report] = queue.Queue(_MOST_UNREAD)

    def await_stop() -> None:
        stop_reader.read()
        stopping.set()

    def in_fork(share: Sequence[WatchedSource]) -> Iterator[_Report]:
        stop_writer.close()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # the parent acts on them
            signal.signal(number, lambda *_: None)
        share_cpus(count)
        threading.Thread(target=await_stop).start()
        yield from _in_threads(share, settings, stopping)

    def pass_on(reports: Iterator[_Report]) -> None:
        try:
            for report in reports:
                unread.put(report)
        except Exception as error:
            unread.put(as_our_error(error))

    def request_stop() -> bool:
        stop_writer.close()
        return False

    with ExitStack() as stack:
        stop_reader, stop_writer = map(stack.enter_context, map(os.fdopen, os.pipe(), "rw"))
        forks = [stack.enter_context(forked(in_fork(sources[n::count]))) for n in range(count)]
        yield from _reports(
            [_ThreadJob(partial(pass_on, f), request_stop) for f in forks], unread, stopping
        )


def _reports(
    jobs: Sequence[_ThreadJob], unread: queue.Queue[_Report], stopping: threading.Event
) -> Generator[_Report]:
    """What the threads put in the queue. However this ends, they finish their files first."""
    threads = [threading.Thread(target=job.run, daemon=True) for job in jobs]

    def is_at_work(job: _ThreadJob, thread: threading.Thread) -> bool:
        return thread.is_alive() and not (stopping.is_set() and job.abandon())

    def rest() -> Iterator[_Report]:
        while sum(map(is_at_work, jobs, threads)) or not unread.empty():
            with suppress(queue.Empty):
                yield unread.get(timeout=_POLL)

    for thread in threads:
        thread.start()
    try:
        yield from rest()
    except KeyboardInterrupt:
        stopping.set()
        yield from rest()
        raise
    finally:
        stopping.set()
        for _ in rest():
            pass
