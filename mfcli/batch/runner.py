"""Choosing where a plan runs: in this process, in local workers or on a cluster."""

from collections.abc import Generator
from contextlib import AbstractContextManager

from mfcli.batch.interrupts import raise_if_interrupted
from mfcli.batch.ordering import Start, in_order
from mfcli.batch.plan import Plan
from mfcli.batch.tasks import Outcome, Task, run_task
from mfcli.errors import MfError
from mfcli.progress import Progress


def run_plan(
    plan: Plan, jobs: int | None, scheduler: str | None, progress: Progress
) -> Generator[Outcome, None, None]:
    """Each input's outcome, in order. Closing the generator stops the work."""
    if len(plan.inputs) == 1 and not scheduler:
        for step in plan:
            yield run_task(step, progress) if isinstance(step, Task) else step
        return
    with _cluster(scheduler) if scheduler else _pool(plan, jobs) as start:
        for outcome in in_order(plan, start):
            raise_if_interrupted()
            yield outcome


def _pool(plan: Plan, jobs: int | None) -> AbstractContextManager[Start]:
    from mfcli.batch.pool import local_pool
    from mfcli.batch.sizing import default_jobs

    return local_pool(min(jobs or default_jobs(plan), len(plan.inputs)))


def _cluster(address: str) -> AbstractContextManager[Start]:
    try:
        from mfcli.batch.cluster import cluster
    except ModuleNotFoundError as error:
        raise MfError("--scheduler needs Dask: install mf with its `cluster` extra") from error
    return cluster(address)
