"""Fixtures for the whole suite."""

import json
import os
import subprocess
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import pytest

from mfcli.threads import available_cpus

# Tests run side by side, so idle BLAS threads would only get in each other's way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# The `mf` under test is the one installed beside this Python.
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])


def pytest_xdist_auto_num_workers():
    """One more than the CPUs, since some tests mostly wait."""
    return available_cpus() + 1


@dataclass
class Run:
    """What one call of `mf` printed and returned."""

    status: int
    stdout: str
    stderr: str

    @property
    def reports(self):
        """The lines that `--json` printed, which have to be strict JSON."""
        return [json.loads(line, parse_constant=pytest.fail) for line in self.stdout.splitlines()]

    @property
    def report(self):
        """The only line that `--json` printed."""
        (report,) = self.reports
        return report


@pytest.fixture
def mf(tmp_path):
    """Run the installed `mf` in `tmp_path`, expecting an exit status (None: any), no traceback."""

    def run(*arguments, status=0, cwd=tmp_path, **popen):
        done = subprocess.run(
            ["mf", *map(str, arguments)],
            cwd=cwd,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            **popen,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), done.stderr
        return Run(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(scope="session")
def sample_media():
    """The folder of samples that ships with the project."""
    return Path(__file__).parent.parent / "sample_media"
