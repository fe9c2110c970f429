"""Running tasks on a Dask cluster whose workers share our file system."""

import os
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker, get_worker
from distributed.versions import VersionMismatchWarning

from mfcli import __version__
from mfcli.batch.ordering import parts_in_order
from mfcli.batch.tasks import Outcome, Task, attempt, failure, run_task
from mfcli.errors import InputError, MfError
from mfcli.progress import Progress
from mfcli.staging.destinations import Series, planned_paths
from mfcli.staging.temporaries import clear_leftovers, scratch_file
from mfcli.threads import Work, available_cpus, share_cpus

CONNECT_SECONDS = 5
# How long a cluster may be left with no worker, while one restarts, before we give up.
PATIENCE_SECONDS = 60
SHARE_ADVICE = "inputs and outputs have to be on a shared file system, at the same paths"


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    """Run tasks through the scheduler at `address`. We only connect, and open no port."""
    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MfError(f"cannot reach a Dask scheduler at {address}") from error
    cluster = Cluster(client)
    with client:
        _check_workers(client)
        try:
            yield cluster
        finally:
            cluster.clear_up()


class Cluster:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._paths_checked = False
        self._folders: set[Path] = set()

    def slots(self) -> int:
        """How much it can do at once."""
        return sum(self._client.nthreads().values())

    def start(self, task: Task) -> Callable[[], Outcome]:
        """A `Start`."""
        future = self._submit(partial(_run_whole, self._prepared(task)))
        return partial(self._collect, task, future)

    def run_divided(self, task: Task, progress: Progress) -> Outcome:
        """Run a task here, with its parts on the workers."""
        return _as_given(run_task(self._prepared(task), progress, self._spread), task)

    def _spread(self, works: Iterable[Work]) -> Generator[Any]:
        futures: list[Future] = []

        def start(work: Work) -> Callable[[], Any]:
            # Earlier parts first, since they are joined in order.
            futures.append(self._submit(work, priority=-len(futures)))
            return partial(self._result, futures[-1])

        try:
            yield from parts_in_order(works, start, self.slots())
        finally:
            with suppress(OSError, CancelledError):
                self._client.cancel(futures)

    def _prepared(self, task: Task) -> Task:
        remote = _for_elsewhere(task)
        if not self._paths_checked:
            self._check_paths(remote)
        self._folders.update(path.parent for path in planned_paths(remote.outputs))
        return remote

    def _submit(self, work: Work, priority: int = 0) -> Future:
        return self._client.submit(partial(_on_worker, work), pure=False, priority=priority)

    def clear_up(self) -> None:
        """Remove what lost workers left. Only a process on the same host can tell that it may."""
        _clear(self._folders)
        with suppress(OSError, CancelledError):
            if self._client.status == "running":
                self._client.run(_clear, self._folders, callback_timeout=CONNECT_SECONDS)

    def _check_paths(self, task: Task) -> None:
        for path in (task.source, *(each.path for each in task.job.options.side_inputs().values())):
            self._check_visible(path, path)
        # A worker may have a folder of the same name on a disk of its own: a new file tells.
        for folder in {path.parent for path in planned_paths(task.outputs)}:
            with scratch_file(folder) as marker:
                self._check_visible(marker, folder)
        self._paths_checked = True

    def _check_visible(self, path: Path, shown: Path) -> None:
        for worker, visible in self._client.run(os.path.exists, path).items():
            if not visible:
                raise MfError(f"the worker at {worker} cannot see {shown}; {SHARE_ADVICE}")

    def _collect(self, task: Task, future: Future) -> Outcome:
        result = self._result(future)
        return (
            failure(task.source, result) if isinstance(result, MfError) else _as_given(result, task)
        )

    def _result(self, future: Future) -> Any:
        """As that of `attempt`. Once taken, it is not computed again if its worker is lost."""
        try:
            result = self._wait(future)
            future.release()
            return result
        except KilledWorker:
            return MfError("every worker that took it died; out of memory?")
        except (CancelledError, OSError) as error:
            raise MfError("lost the Dask scheduler; resume with --skip-existing") from error

    def _wait(self, future: Future) -> Any:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(TimeoutError):
                return future.result(timeout=CONNECT_SECONDS)
            if self._client.nthreads():
                deadline = time.monotonic() + PATIENCE_SECONDS
        raise MfError("the cluster has no workers left; resume with --skip-existing")


def _check_workers(client: Client) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        _check_pythons(client.get_versions())
        versions = client.run(_version)
    except TimeoutError as error:
        raise MfError("the cluster has no workers; start some with `dask worker`") from error
    except ImportError as error:
        raise MfError("a worker cannot import mfcli; install it on every machine") from error
    for worker, version in versions.items():
        if version != __version__:
            raise MfError(f"the worker at {worker} has mf {version}, and this is {__version__}")


def _check_pythons(versions: Any) -> None:
    """Dask sends code between its processes, which only the same release of Python can load."""

    def release(process: Any) -> str:
        return ".".join(process["host"]["python"].split(".")[:2])

    workers = {f"the worker at {address}": each for address, each in versions["workers"].items()}
    for name, process in (workers | {"the scheduler": versions["scheduler"]}).items():
        if release(process) != (own := release(versions["client"])):
            raise MfError(
                f"{name} runs Python {release(process)}, and this is {own}; use one everywhere"
            )


def _clear(folders: set[Path]) -> None:
    for folder in folders:
        clear_leftovers(folder)


def _version() -> str:
    return __version__


def _for_elsewhere(task: Task) -> Task:
    """The task for a worker that runs in another folder, and that may be the second to try."""
    job = replace(task.job, options=task.job.options.with_absolute_paths())
    outputs = {name: _absolute(output) for name, output in task.outputs.items()}
    spared = [path.absolute() for path in task.policy.spared]
    policy = task.policy._replace(spared=spared, run=os.urandom(8).hex())
    source = task.source.absolute()
    return Task(job, source, job.options.media(source), outputs, policy)


def _absolute(value: Any) -> Any:
    if isinstance(value, Series):
        return Series(*map(_absolute, value))
    return value.absolute() if isinstance(value, Path) else value


def _as_given(outcome: Outcome, task: Task) -> Outcome:
    """The outcome with paths as a local run would report them."""
    folders = {path.parent.absolute(): path.parent for path in planned_paths(task.outputs)}

    def local(written: Any) -> Any:
        if isinstance(written, list):
            return [local(each) for each in written]
        path = Path(written)
        return str(folders.get(path.parent, path.parent) / path.name)

    outputs = {name: local(each) for name, each in outcome.report.get("outputs", {}).items()}
    paths = {"outputs": outputs, "kept": local(outcome.report.get("kept", []))}
    return outcome._replace(source=task.source, report=outcome.report | paths)


def _run_whole(task: Task, progress: Progress) -> Outcome:
    if not os.path.exists(task.source):
        raise InputError(f"{get_worker().address} cannot see it; {SHARE_ADVICE}")
    return run_task(task, progress)


def _on_worker(work: Work) -> Any:
    worker = get_worker()
    state = worker.state.tasks[worker.get_current_task()]

    def stop_if_cancelled(*_: object) -> None:
        if state.state == "cancelled":  # Dask cannot stop a thread, so the job has to ask.
            raise MfError("cancelled")

    share_cpus(available_cpus())  # Dask runs a task on each CPU.
    return attempt(work, stop_if_cancelled)
