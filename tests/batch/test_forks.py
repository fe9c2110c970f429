"""Forks give what threads give, and none outlives the command."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from mfcli.errors import InputError, MfError
from mfcli.forks import forked, forked_map
from mfcli.threads import available_cpus

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks"),
    pytest.mark.filterwarnings("ignore:.*use of fork"),
]
needs_two_cpus = pytest.mark.skipif(available_cpus() < 2, reason="one CPU gets no forks")


def test_results_keep_their_order():
    def slow_first(number):
        time.sleep(0.02 * (number == 0))
        return 2 * number, os.getpid()

    doubled, pids = zip(*forked_map(slow_first, range(7)), strict=True)
    assert doubled == (0, 2, 4, 6, 8, 10, 12)
    assert os.getpid() not in pids
    assert not any(map(psutil.pid_exists, pids))


def test_an_error_comes_after_the_results_before_it():
    def results():
        yield 1
        raise InputError("no more")

    with forked(results()) as received:
        assert next(received) == 1
        with pytest.raises(InputError, match="no more"):
            next(received)


def test_a_fork_that_dies_is_an_error_and_not_an_early_end():
    with pytest.raises(MfError, match="died"):
        list(forked_map(lambda _: os.kill(os.getpid(), signal.SIGKILL), range(3)))


@needs_two_cpus
def test_separate_writes_the_files_of_one_cpu(mf, sample_media, tmp_path):
    def on_one_cpu():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    command = "separate", sample_media / "clip.mp4", "--width", 96, "--outputs", "mask,tracks"
    assert mf(*command, "-o", "many", "--json").report["frames"] >= 100
    mf(*command, "-o", "one", preexec_fn=on_one_cpu)
    for name in ("clip.mask.mkv", "clip.tracks.csv"):
        assert (tmp_path / "many" / name).read_bytes() == (tmp_path / "one" / name).read_bytes()


@needs_two_cpus
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_forks_of_watch_end_with_it(tmp_path, ending):
    for name in "ab":
        os.mkfifo(tmp_path / name)
    with subprocess.Popen(["mf", "watch", "a", "b"], cwd=tmp_path, stdout=subprocess.PIPE) as watch:
        with (tmp_path / "a").open("wb"), (tmp_path / "b").open("wb"):
            assert len(psutil.Process(watch.pid).children()) == 2
            watch.send_signal(ending)
            watch.communicate(timeout=30)  # the forks hold the pipe too
        assert watch.returncode == (0 if ending == signal.SIGTERM else -ending)
