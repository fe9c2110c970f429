"""What every command does once its options are read."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import fields
from typing import Any

import click

from mfcli.batch.jobs import Job
from mfcli.batch.process import prepare_for_work
from mfcli.media.options import ReadOptions


def typed[Typed](kind: type[Typed], given: Mapping[str, Any], **others: Any) -> Typed:
    """A dataclass, from those of Click's values that are its fields."""
    names = {each.name for each in fields(kind)}  # type: ignore[arg-type]
    if "reading" in names:
        others["reading"] = typed(ReadOptions, given)
    return kind(**{name: given[name] for name in names & given.keys()} | others)


def execute(job: Job, given: Mapping[str, Any]) -> None:
    """Run a job as the `batch_options` among Click's values say, report, and exit."""
    # Imported here because `mf --help` loads this module, and has to be instant.
    from mfcli.batch.plan import BatchOptions, Plan
    from mfcli.batch.runner import run_plan
    from mfcli.cli.reports import Reporter

    batch = typed(BatchOptions, given)
    prepare_for_work()
    with (
        closing(Plan(job, batch)) as plan,
        closing(Reporter(plan, given["as_json"], given["quiet"])) as reporter,
        closing(run_plan(plan, batch.jobs, batch.scheduler, reporter.bar)) as outcomes,
    ):
        for outcome in outcomes:
            reporter.add(outcome)
    reporter.write_index()
    reporter.summarise()
    click.get_current_context().exit(reporter.exit_status())
