"""What every command does once its options are read."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import click

from mfcli.batch.jobs import Job
from mfcli.batch.process import prepare_for_work
from mfcli.errors import OptionError


def execute(
    job_type: type[Job],
    /,
    *,
    inputs: Sequence[str],
    output: str | None,
    overwrite: bool,
    skip_existing: bool,
    recursive: bool,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    quiet: bool,
    **options: Any,
) -> None:
    """Take the `batch_options`, run a job made of all other options, report, and exit."""
    # Imported here because `mf --help` loads this module, and has to be instant.
    from mfcli.batch.plan import Plan
    from mfcli.batch.runner import run_plan
    from mfcli.batch.tasks import Existing
    from mfcli.cli.reports import Reporter

    if overwrite and skip_existing:
        raise OptionError("--overwrite and --skip-existing do not go together")
    if "" in inputs:
        raise OptionError("an input's name is empty")
    prepare_for_work()
    existing: Existing = "replace" if overwrite else "keep" if skip_existing else "refuse"
    plan = Plan(job_type(**options), inputs, output, recursive, existing)
    with (
        closing(Reporter(plan, as_json, quiet)) as reporter,
        closing(run_plan(plan, jobs, scheduler, reporter.bar)) as outcomes,
    ):
        for outcome in outcomes:
            reporter.add(outcome)
    reporter.summarise()
    click.get_current_context().exit(reporter.exit_status())
