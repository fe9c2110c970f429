"""Timing whole processes, and printing tables of the results."""

import compileall
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import mfcli

MF = Path(sysconfig.get_path("scripts")) / "mf"


class Cost(NamedTuple):
    """Wall and CPU seconds, and the peak resident size of the largest process."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def compile_package():
    """Give mfcli the bytecode that pip would have, and that its peers have."""
    compileall.compile_dir(Path(mfcli.__file__).parent, quiet=1)


def measure(command, folder=None, environment=None, cpus=None):
    """Run a command to its end, in an empty folder unless given one, and on `cpus` if given."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder or scratch,
            env=os.environ | (environment or {}),
            stdout=subprocess.DEVNULL,
            stderr=errors,
            preexec_fn=cpus and (lambda: os.sched_setaffinity(0, cpus)),
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            errors.seek(0)
            sys.exit(f"{' '.join(process.args)} failed:\n{errors.read().decode()[-2000:]}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6)


def print_row(*cells):
    """A row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells):
    """The head of a Markdown table."""
    print_row(*cells)
    print("|" + "---|" * len(cells))


def verdict(met):
    """A table cell that says whether a target was met."""
    return "met" if met else "MISSED"
