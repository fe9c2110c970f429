"""A real scheduler and real workers, on the loopback interface only."""

import json
import os
import shutil
import socket

from PIL import Image

import mfcli


def test_a_run_that_loses_a_worker_gives_the_files_of_a_local_run(
    mf, cluster, start, until, tree, short_clip, long_clip, tmp_path
):
    address, workers = cluster(2)
    (tmp_path / "in/sub").mkdir(parents=True)
    for name, clip in (("a", long_clip), ("b", long_clip), ("sub/c", short_clip)):
        shutil.copy(clip, tmp_path / f"in/{name}.mp4")
    Image.new("L", (160, 120), 255).save(tmp_path / "region.png")
    command = ("separate", "in", "-r", "--end", 30, "--region", "region.png", "-o", "out", "--json")

    process = start("mf", *command, "--scheduler", address)
    victim = until(lambda: [each for each in workers if ".mf-" in str(each.open_files())])[0]
    assert not [each for each in process.net_connections() if each.status == "LISTEN"]
    victim.kill()
    printed, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    remote = (tmp_path / "out").rename(tmp_path / "remote")

    local = mf(*command)
    assert tree(remote) == tree(tmp_path / "out")
    for line, report in zip(printed.splitlines(), local.reports, strict=True):
        assert json.loads(line) | {"seconds": 0} == report | {"seconds": 0}

    process = start("mf", "separate", long_clip, "-o", "stopped", "--scheduler", address)
    until(lambda: list((tmp_path / "stopped").glob(".mf-*.results")))
    process.terminate()
    assert process.wait(30) == 130
    until(lambda: not os.listdir(tmp_path / "stopped"))


def test_of_two_runs_at_one_output_only_the_writer_reports_it(mf, cluster, start, images, tmp_path):
    images("a.png", "b.png", side=500)
    address, _ = cluster(1)
    options = ("-o", "x.mfz", "--json", "--scheduler", address)
    runs = [start("mf", "compress", name, *options) for name in ("a.png", "b.png")]
    reports = [json.loads(process.communicate(timeout=60)[0]) for process in runs]
    winner, loser = sorted(reports, key=lambda report: report["status"] != "ok")
    assert (loser["status"], loser["outputs"]) == ("failed", {})
    assert "already exists" in loser["error"]
    assert (tmp_path / "x.mfz").read_bytes() == mfcli.compress(tmp_path / winner["input"]).data


def test_a_worker_with_another_python_is_named(mf, cluster, images, tmp_path):
    images("a.png")
    (tmp_path / "other_python.py").write_text(
        "from distributed import versions\n"
        "versions.get_system_info = lambda: {'python': '3.99.0.final.0'}\n"
    )
    address, _ = cluster(1, (), "--preload", tmp_path / "other_python.py")
    (line,) = mf("compress", "a.png", "--scheduler", address, status=1).stderr.splitlines()
    assert "runs Python 3.99, and this is 3." in line


def test_paths_that_a_worker_cannot_see_are_refused(
    mf, cluster, in_private_mount, images, tmp_path
):
    images("shared.png", "local/a.png")
    address, _ = cluster(1, prefix=in_private_mount(tmp_path / "local", "1m"))
    for arguments in (["local/a.png"], ["shared.png", "-o", "local"]):
        run = mf("compress", *arguments, "--scheduler", address, status=1)
        assert f"cannot see {tmp_path / 'local'}" in run.stderr
    assert os.listdir(tmp_path / "local") == ["a.png"]


def test_an_unreachable_scheduler_is_one_line(mf, images):
    images("a.png")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        run = mf("compress", "a.png", "--scheduler", address, status=1)
    assert run.stderr == f"mf: cannot reach a Dask scheduler at {address}\n"
