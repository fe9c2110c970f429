import json
import os
import pty
import subprocess
import sys
import termios
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

import mfcli
from mfcli.api.results import Result
from mfcli.cli import progress_bar
from mfcli.cli.group import COMMANDS

HEAVY = {"numpy", "PIL", "scipy", "sklearn", "cv2", "matplotlib", "tqdm", "distributed", "psutil"}


def imported_packages(mf, *arguments):
    log = mf(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    return {line.split("|")[-1].strip().split(".")[0] for line in log.splitlines()}


def test_help_loads_nothing_heavy(mf):
    packages = imported_packages(mf, "--help")
    assert "click" in packages
    assert not packages & HEAVY


def test_compressing_a_photograph_loads_only_what_it_needs(mf, tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 16 16 255\n" + bytes(range(256)))
    assert imported_packages(mf, "compress", "a.pgm") & HEAVY == {"numpy", "PIL"}


def test_the_module_runs_as_the_command_does(mf):
    printed = subprocess.check_output([sys.executable, "-m", "mfcli", "--version"], text=True)
    assert printed == mf("--version").stdout == f"mf {mfcli.__version__}\n"


@pytest.mark.parametrize(
    "module", ["mfcli.errors", "mfcli.batch.interrupts", "click", "mfcli.cli.compress", "numpy"]
)
def test_ctrl_c_while_modules_load_is_one_line(tmp_path, sample_media, module):
    script = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
class Interrupter:
    def find_spec(self, name, *_):
        if name == {module!r}:
            signal.raise_signal(signal.SIGINT)
sys.meta_path.insert(0, Interrupter())
from mfcli.cli.main import main
main()
"""
    command = [sys.executable, "-c", script, "compress", sample_media / "photo.png"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (130, "mf: interrupted")


def test_the_shell_completes_options(mf):
    asking = {"_MF_COMPLETE": "bash_complete", "COMP_WORDS": "mf separate --sk", "COMP_CWORD": "2"}
    assert mf(env=os.environ | asking).stdout == "plain,--skip-existing\n"


@pytest.mark.parametrize(
    "arguments",
    [
        "squeeze a.png",
        "compress",
        "compress a.png --rank 0",
        "compress a.png -o -",
        "compress a.png --rank 5 --psnr 30",
        "compress a.png --overwrite --skip-existing",
        "compress a.png b.png -o both.mfz",
        "compress a.png b.png --plot both.png",
        "separate a.mp4 -o out.mp4",
        "separate a.mp4 --start soon",
        "separate a.mp4 --outputs masque",
    ],
)
def test_wrong_usage_is_one_line_and_status_2(mf, arguments):
    run = mf(*arguments.split(), status=2)
    assert (run.stdout, len(run.stderr.splitlines())) == ("", 1)


@pytest.mark.parametrize("command", [each for each in COMMANDS if each != "watch"])
def test_each_wrong_input_gets_one_line(mf, tmp_path, command):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("not media\n" * 99)
    (tmp_path / "bare").mkdir()
    names = ["gone.png", "empty.mp4", "notes.txt", "bare", "-"]
    run = mf(command, *names, "--quiet", "--json", "-j", 1, status=1, input="")
    assert run.stderr.splitlines() == [f"mf: {r['input']}: {r['error']}" for r in run.reports]
    assert [report["input"] for report in run.reports] == names
    assert "unexpected" not in run.stderr
    assert len(os.listdir(tmp_path)) == 3


def test_a_report_is_strict_json_without_the_bulky_fields():
    @dataclass(frozen=True, kw_only=True)
    class Example(Result):
        values: np.ndarray
        psnr: float
        pixels: np.ndarray = field(repr=False)

    values = np.array([1, np.nan], np.float32)
    result = Example(outputs={"a": [Path("x")]}, values=values, psnr=np.inf, pixels=values)
    assert json.loads(json.dumps(result.report(), allow_nan=False)) == {
        "outputs": {"a": ["x"]},
        "kept": [],
        "warnings": [],
        "damaged": False,
        "values": [1, None],
        "psnr": None,
    }


def test_progress_is_drawn_on_a_terminal_and_nowhere_else(monkeypatch, capsys):
    def draw():
        bar = progress_bar.ProgressBar(wanted=True, delay=0)
        bar("masking", 5, 10)
        bar.close()

    draw()
    assert capsys.readouterr().err == ""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    with os.fdopen(terminal, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        draw()
        assert b"masking:  50%" in os.read(screen, 1000)
    os.close(screen)
