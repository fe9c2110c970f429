"""Choosing where a plan runs: in this process, in local workers or on a cluster."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial

from mfcli.batch.interrupts import raise_if_interrupted
from mfcli.batch.ordering import Start, in_order
from mfcli.batch.plan import Plan
from mfcli.batch.tasks import Outcome, Task, count_parts, run_task
from mfcli.errors import MfError
from mfcli.progress import Progress, silent

# This process tracks the objects of any divided input, and keeps up with about so many workers.
_MOST_DIVIDED = 8


def run_plan(
    plan: Plan, jobs: int | None, scheduler: str | None, progress: Progress
) -> Generator[Outcome]:
    """Each input's outcome, in order. Closing the generator stops the work."""
    with _remote(plan, scheduler, progress) if scheduler else _local(plan, jobs, progress) as start:
        for outcome in in_order(plan, start):
            if len(plan.inputs) > 1 or scheduler:
                raise_if_interrupted()
            yield outcome


@contextmanager
def _local(plan: Plan, jobs: int | None, progress: Progress) -> Iterator[Start]:
    if len(plan.inputs) == 1:
        yield lambda task: partial(_run_alone, task, plan, jobs, progress)
        return
    from mfcli.batch.pool import local_pool
    from mfcli.batch.sizing import default_jobs

    with local_pool(min(jobs or default_jobs(plan), len(plan.inputs))) as start:
        yield start


def _run_alone(task: Task, plan: Plan, jobs: int | None, progress: Progress) -> Outcome:
    if jobs != 1 and (parts := count_parts(task)) > 1:
        from mfcli.batch.pool import spread_locally
        from mfcli.batch.sizing import default_jobs

        if (jobs := min(jobs or default_jobs(plan), parts)) > 1:
            return run_task(task, progress, partial(spread_locally, jobs))
    return run_task(task, progress)


@contextmanager
def _remote(plan: Plan, address: str, progress: Progress) -> Iterator[Start]:
    try:
        from mfcli.batch.cluster import connected
    except ModuleNotFoundError as error:
        raise MfError("--scheduler needs Dask: install mf with its `cluster` extra") from error
    count = len(plan.inputs)

    def start(task: Task) -> Callable[[], Outcome]:
        is_few = count == 1 or (count < _MOST_DIVIDED and count < cluster.slots())
        if is_few and count_parts(task) > count:
            return partial(cluster.run_divided, task, progress if count == 1 else silent)
        return cluster.start(task)

    with connected(address) as cluster:
        yield start
