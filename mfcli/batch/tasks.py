"""Running a job on one input, so that whatever goes wrong ends as that input's outcome."""

import os
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mfcli.batch.interrupts import raise_if_interrupted
from mfcli.batch.jobs import Job, Outputs
from mfcli.errors import MfError, OptionError
from mfcli.media.staging import Series, clear_leftovers, keeping_existing
from mfcli.progress import Progress, silent

Status = Literal["ok", "damaged", "skipped", "failed"]
Existing = Literal["refuse", "replace", "keep"]
"""What becomes of outputs that are already there."""


class Task(NamedTuple):
    """A job, one input and the outputs planned for it."""

    job: Job
    source: Path
    outputs: Outputs
    existing: Existing


class Outcome(NamedTuple):
    """How one input fared, in plain values that are cheap to send between processes."""

    source: Path
    status: Status
    report: dict[str, Any]
    description: str = ""
    error: str | None = None
    seconds: float = 0.0
    wrong_usage: bool = False


def run_task(task: Task, progress: Progress = silent) -> Outcome:
    """Run a task. Nothing but an interruption is raised."""
    started = time.perf_counter()
    try:
        with keeping_existing() if task.existing == "keep" else nullcontext():
            result = task.job.run(task.source, task.outputs, task.existing != "refuse", progress)
        status: Status = "damaged" if result.damaged else "ok"
        outcome = Outcome(task.source, status, result.report(), task.job.describe(result))
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in a Rust extension is not an Exception.
        raise_if_interrupted()
        outcome = failure(task.source, error)
    return outcome._replace(seconds=time.perf_counter() - started)


def failure(source: Path, error: BaseException) -> Outcome:
    """The outcome of an input that met `error`."""
    wrong_usage = isinstance(error, OptionError)
    return Outcome(source, "failed", {}, error=explain(error), wrong_usage=wrong_usage)


def explain(error: BaseException) -> str:
    """Any error as a message for the user."""
    if os.environ.get("MF_DEBUG"):
        import traceback

        traceback.print_exception(error)
    if isinstance(error, MfError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory; try a smaller --width or fewer --jobs"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    cause = " ".join(str(error).split())
    return f"unexpected {type(error).__name__}: {cause} (MF_DEBUG=1 shows where)"


def planned_paths(outputs: Outputs) -> list[Path]:
    """The path of each output, with its first member standing for a series."""
    return [each.member(1) if isinstance(each, Series) else each for each in outputs.values()]


def clear_after(task: Task) -> None:
    """Remove the temporary files of a worker that died on this task."""
    for folder in {path.parent for path in planned_paths(task.outputs)}:
        clear_leftovers(folder)
