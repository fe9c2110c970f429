"""Printing outcomes: results on stdout, and everything else on stderr."""

import time
from collections import Counter
from textwrap import indent
from typing import Any

from mfcli.batch.plan import Plan
from mfcli.batch.tasks import Outcome
from mfcli.cli.console import ExitStatus, complain, one_line, say
from mfcli.cli.progress_bar import ProgressBar
from mfcli.media.addresses import redacted
from mfcli.wording import counted

# One input that is done sooner gets no bar, and is spared importing tqdm.
BAR_DELAY_SECONDS = 0.3


class Reporter:
    """Reports each outcome as it arrives, and keeps count."""

    def __init__(self, plan: Plan, as_json: bool, quiet: bool) -> None:
        self.bar = ProgressBar(not quiet, 0 if plan.batch else BAR_DELAY_SECONDS)
        self._plan = plan
        self._as_json = as_json
        self._quiet = quiet
        self._counts: Counter[str] = Counter()
        self._only_wrong_usage = True
        self._started = time.perf_counter()
        self._advance()

    def add(self, outcome: Outcome) -> None:
        """Print one input's report, warnings and error."""
        self._counts[outcome.status] += 1
        self._only_wrong_usage &= outcome.wrong_usage
        if self._plan.index and outcome.status == "failed":
            self._plan.index.add_failure(outcome.source.name, outcome.error or "")
        elif self._plan.index:
            self._plan.index.add(outcome.report["outputs"])
        with self.bar.hidden():
            if self._as_json:
                say(self._json(outcome))
            elif not self._quiet and outcome.status != "failed":
                say(_text(outcome))
            for warning in outcome.report.get("warnings", ()):
                complain(f"{outcome.source}: warning: {warning}")
            if outcome.error:
                complain(f"{outcome.source}: {outcome.error}")
        self._advance()

    def close(self) -> None:
        """Remove the progress bar."""
        self.bar.close()

    def write_index(self) -> None:
        if not (index := self._plan.index):
            return
        if warning := index.warning():
            complain(f"warning: {warning}")
        elif index.write() and not self._quiet:
            complain(f"wrote {index.path}")

    def summarise(self) -> None:
        """End a batch, or any run that leaves something in a folder out, with a line of totals."""
        passed_over = self._plan.passed_over
        if (self._plan.batch or passed_over) and not self._quiet:
            statuses = ("ok", "damaged", "unreliable", "skipped", "failed")
            counts = ", ".join(f"{self._counts[s]:,} {s}" for s in statuses if self._counts[s])
            if passed_over:
                counts += f"; passed over {passed_over:,} more in the folders"
            seconds = time.perf_counter() - self._started
            complain(f"{counted(self._counts.total(), 'input')} in {seconds:.1f} s: {counts}")

    def exit_status(self) -> ExitStatus:
        """The status for what has been reported. Options that suit no input are wrong usage."""
        if self._counts["failed"]:
            return ExitStatus.USAGE if self._only_wrong_usage else ExitStatus.FAILED
        is_partial = self._counts["damaged"] or self._counts["unreliable"]
        return ExitStatus.PARTIAL if is_partial else ExitStatus.OK

    def _advance(self) -> None:
        if self._plan.batch:
            self.bar("inputs", self._counts.total(), len(self._plan.inputs))

    def _json(self, outcome: Outcome) -> str:
        import json

        record: dict[str, Any] = {
            "input": redacted(str(outcome.source)),
            "status": outcome.status,
            "outputs": {},
            "kept": [],
            "warnings": [],
            "error": outcome.error,
            "seconds": round(outcome.seconds, 3),
        }
        if outcome.status in ("failed", "skipped"):
            record = record | dict.fromkeys(self._plan.job.result_type().report_keys()) | record
        record |= outcome.report
        del record["damaged"]  # The status says it.
        return json.dumps(record, allow_nan=False)


def _text(outcome: Outcome) -> str:
    name = one_line(outcome.source)
    if outcome.status == "skipped":
        return f"{name}: skipped, its outputs exist"
    lines = outcome.description.splitlines()
    kept = outcome.report["kept"]
    for files in outcome.report["outputs"].values():
        paths = [
            path for path in ([files] if isinstance(files, str) else files) if path not in kept
        ]
        shown = paths if len(paths) < 3 else [f"{paths[0]} to {paths[-1]}"]
        lines += [f"wrote {one_line(path)}" for path in shown]
    lines += [f"kept {one_line(path)}" for path in kept]
    heading = f"{name} (damaged: read only in part)" if outcome.status == "damaged" else name
    return heading + "\n" + indent("\n".join(lines), "  ")
