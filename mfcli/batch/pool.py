"""Worker processes on this machine.

The standard pools fail every waiting task when one worker dies, and their workers outlive a
killed parent. Here each worker has a pipe of its own, and stops when that pipe closes.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from queue import LifoQueue
from typing import IO, Any, cast

from mfcli.batch.interrupts import CLEANUP_SECONDS
from mfcli.batch.ordering import Start, parts_in_order
from mfcli.batch.tasks import Outcome, Task, clear_after, failure, run_task
from mfcli.errors import MfError
from mfcli.threads import Work


class _WorkerDiedError(MfError):
    pass


class Worker:
    """One process, started when it is first needed and again after it dies."""

    def __init__(self, jobs: int) -> None:
        self._command = [sys.executable, "-P", "-m", "mfcli.batch.worker", str(jobs)]
        self._process: subprocess.Popen[bytes] | None = None
        self._dismissed = False

    def run(self, work: Work) -> Any:
        """Have it do some work, and wait for the result."""
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )
        tasks, outcomes = (cast(IO[bytes], p) for p in (self._process.stdin, self._process.stdout))
        if self._dismissed:  # Checked after the start, which `dismiss` may just have missed.
            tasks.close()
        with suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):
            pickle.dump(work, tasks)
            tasks.flush()
            return pickle.load(outcomes)
        raise _WorkerDiedError(_cause_of_death(self.wait()))

    def dismiss(self) -> None:
        """Tell it to drop what it is doing and exit."""
        self._dismissed = True
        if self._process and self._process.stdin:
            with suppress(OSError):
                self._process.stdin.close()

    def wait(self) -> int:
        """Wait for it to exit, by force if it takes too long, and return its exit status."""
        if self._process is None:
            return 0
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(CLEANUP_SECONDS)
        self._process.kill()
        return self._process.wait()


@contextmanager
def local_pool(jobs: int) -> Iterator[Start]:
    """Run up to `jobs` tasks at once."""
    with _workers(jobs) as submit:
        yield lambda task: submit(partial(_run_task, task))


def spread_locally(jobs: int, works: Iterable[Work]) -> Generator[Any]:
    """A `Spread`, once it has its `jobs`."""
    with _workers(jobs) as submit:
        yield from parts_in_order(works, lambda work: submit(partial(_run_part, work)), jobs)


def _run_task(task: Task, worker: Worker) -> Outcome:
    try:
        return worker.run(partial(run_task, task))
    except (_WorkerDiedError, OSError) as error:  # The system may have no room for a process.
        clear_after(task)
        return failure(task.source, error)


def _run_part(work: Work, worker: Worker) -> Any:
    """The other parts are not to be lost with one process, so it gets a second try."""
    with suppress(_WorkerDiedError):
        return worker.run(work)
    return worker.run(work)


@contextmanager
def _workers(jobs: int) -> Iterator[Callable[[Callable[[Worker], Any]], Callable[[], Any]]]:
    """Gives a function that sets a use of a worker going. No process outlives the block."""
    workers = [Worker(jobs) for _ in range(jobs)]
    idle: LifoQueue[Worker] = LifoQueue()
    for worker in workers:
        idle.put(worker)

    def run(use: Callable[[Worker], Any]) -> Any:
        worker = idle.get()
        try:
            return use(worker)
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(jobs) as threads:
        try:
            yield lambda use: threads.submit(run, use).result
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            for worker in workers:
                worker.dismiss()
            for worker in workers:
                worker.wait()


def _cause_of_death(status: int) -> str:
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return f"its worker process died ({cause}); if memory ran out, try fewer --jobs"
