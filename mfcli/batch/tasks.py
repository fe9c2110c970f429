"""Running a job on one input, so that whatever goes wrong ends as that input's outcome."""

import os
import time
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mfcli.batch.interrupts import raise_if_interrupted
from mfcli.batch.jobs import Job, Outputs
from mfcli.errors import OptionError, as_our_error
from mfcli.media.identify import Media
from mfcli.progress import Progress, silent
from mfcli.staging.destinations import planned_paths
from mfcli.staging.group import Policy
from mfcli.staging.temporaries import clear_leftovers
from mfcli.threads import Spread, Work

Status = Literal["ok", "damaged", "unreliable", "skipped", "failed"]


class Task(NamedTuple):
    """A job, one input and the outputs planned for it."""

    job: Job
    source: Path
    """As it was given."""
    media: Media
    outputs: Outputs
    policy: Policy


class Outcome(NamedTuple):
    """How one input fared, in plain values that are cheap to send between processes."""

    source: Path
    status: Status
    report: dict[str, Any]
    description: str = ""
    error: str | None = None
    seconds: float = 0.0
    wrong_usage: bool = False


def run_task(task: Task, progress: Progress = silent, spread: Spread | None = None) -> Outcome:
    """Run a task. Nothing but an interruption is raised."""
    started = time.perf_counter()
    try:
        from mfcli.api.calls import Call

        result = task.job.run(task.media, task.outputs, Call(task.policy, progress, spread))
        outcome = Outcome(task.source, result.status, result.report(), task.job.describe(result))
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # A panic in a Rust extension is not an Exception.
        raise_if_interrupted()
        outcome = failure(task.source, error)
    return outcome._replace(seconds=time.perf_counter() - started)


def count_parts(task: Task) -> int:
    """As `Job.count_parts`. A bad input is reported when it is run."""
    try:
        return task.job.count_parts(task.media)
    except Exception:
        raise_if_interrupted()
        return 1


def attempt(work: Work, progress: Progress) -> Any:
    """In a worker: the result of some work, or else its error in a form that can be sent back."""
    try:
        return work(progress)
    except Exception as error:
        raise_if_interrupted()
        return type(as_our_error(error))(explain(error))


def failure(source: Path, error: BaseException) -> Outcome:
    """The outcome of an input that met `error`."""
    wrong_usage = isinstance(error, OptionError)
    return Outcome(source, "failed", {}, error=explain(error), wrong_usage=wrong_usage)


def explain(error: BaseException) -> str:
    """Any error as a message for the user."""
    if os.environ.get("MF_DEBUG"):
        import traceback

        traceback.print_exception(error)
    return str(as_our_error(error))


def clear_after(task: Task) -> None:
    """Remove the temporary files of a worker that died on this task."""
    for folder in {path.parent for path in planned_paths(task.outputs)}:
        clear_leftovers(folder)
