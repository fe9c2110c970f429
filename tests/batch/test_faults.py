"""Each fault is caused for real. None may leave a partial output or a stray process."""

import os
import resource
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from mfcli.api.options import Options
from mfcli.batch.jobs import Job
from mfcli.batch.tasks import Task, run_task
from mfcli.media.identify import Media
from mfcli.staging.group import Policy


def is_writing(folder):
    return any(path.stat().st_size for path in folder.glob(".mf-*"))


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("inputs", [1, 3])
@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_an_interruption_leaves_nothing(start, until, long_clip, tmp_path, inputs, send, number):
    names = [shutil.copy(long_clip, tmp_path / f"{index}.mp4") for index in range(inputs)]
    process = start("mf", "separate", *names, "-o", "out", "-j", 2)
    until(lambda: is_writing(tmp_path / "out"))
    children = process.children(recursive=True)
    send(process.pid, number)
    assert "".join(process.communicate(timeout=30)).strip() == "mf: interrupted"
    assert process.returncode == 130
    assert children
    assert all(map(is_gone, children))
    assert not os.listdir(tmp_path / "out")
    assert all(name.read_bytes() == long_clip.read_bytes() for name in names)


@pytest.mark.parametrize("inputs", [1, 2])
def test_the_next_run_clears_up_after_sigkill(mf, start, until, long_clip, tmp_path, inputs):
    names = [shutil.copy(long_clip, tmp_path / f"{index}.mp4") for index in range(inputs)]
    process = start("mf", "separate", *names, "-o", "out")
    until(lambda: is_writing(tmp_path / "out"))
    children = process.children(recursive=True)
    process.kill()
    until(lambda: all(map(is_gone, children)))
    assert all(name.startswith(".") for name in os.listdir(tmp_path / "out"))
    mf("separate", names[0], "--end", 1, "--outputs", "plate", "-o", "out")
    assert os.listdir(tmp_path / "out") == ["0.plate.png"]


def test_a_worker_that_dies_fails_only_its_own_input(start, until, long_clip, short_clip, tmp_path):
    process = start("mf", "separate", long_clip, short_clip, "--outputs", "mask", "-j", 1)
    until(lambda: is_writing(tmp_path))
    (worker,) = process.children()
    orphans = worker.children()
    worker.kill()
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 1
    assert "long.mp4: its worker process died" in errors
    assert os.listdir(tmp_path) == ["short.mask.mkv"]
    until(lambda: all(map(is_gone, orphans)))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("marker", ["long.mp4", ".mf-"], ids=["decoder", "encoder"])
def test_an_ffmpeg_that_dies_fails_the_input(start, until, long_clip, tmp_path, marker, number):
    process = start("mf", "separate", long_clip, "-j", 1)
    until(lambda: is_writing(tmp_path))

    def strike():
        victims = [child for child in process.children() if marker in " ".join(child.cmdline())]
        for victim in victims:
            victim.send_signal(number)
        return victims

    until(strike)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 1
    assert len(errors.splitlines()) == 1
    assert "ffmpeg" in errors
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(
    "arguments",
    [
        "compress a.png -o disk",
        "compress a.png --rank 5 -o disk/a.png",
        "separate short.mp4 -o disk",
        "separate short.mp4 --outputs residual,factors -o disk",
    ],
)
def test_a_full_disk_is_named_and_left_as_it_was(
    start, in_private_mount, images, short_clip, tmp_path, arguments
):
    images("a.png", side=100)
    shutil.copy(short_clip, tmp_path)
    (tmp_path / "disk").mkdir()
    script = f"mf {arguments}; echo $? $(ls -A disk)"
    process = start(*in_private_mount(tmp_path / "disk", "4k"), "sh", "-c", script)
    listing, errors = process.communicate(timeout=60)
    assert listing == "1\n"
    assert len(errors.splitlines()) == 1
    assert "No space left on device" in errors


def test_a_write_that_fails_midway_spares_the_earlier_output(mf, images, tree, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    images("a.png", side=100)
    mf("compress", "a.png")
    before = tree(tmp_path)
    run = mf("compress", "a.png", "--overwrite", status=1, preexec_fn=limit_file_size)
    assert "cannot write a.mfz: File too large" in run.stderr
    assert tree(tmp_path) == before


def test_a_read_only_folder_is_refused_before_the_input_is_read(start, unprivileged, tmp_path):
    (tmp_path / "a.png").write_text("not even an image")
    (tmp_path / "locked").mkdir(mode=0o555)
    process = start(*unprivileged, "mf", "compress", "a.png", "-o", "locked/new")
    assert "the folder is read-only" in process.communicate(timeout=60)[1]
    assert process.returncode == 1


def test_a_reader_that_leaves_stops_the_batch(start, images, tmp_path):
    images(*(f"in/{number}.png" for number in range(4)))
    reading, writing = os.pipe()
    os.close(reading)
    process = start("mf", "compress", "in", "-o", "out", "--json", stdout=writing)
    os.close(writing)
    _, errors = process.communicate(timeout=60)
    assert errors == "mf: stopped, because stdout cannot be written: Broken pipe\n"
    assert process.returncode == 1
    assert not list((tmp_path / "out").glob(".*"))


def test_work_is_done_with_every_stream_closed(mf, start, images, tree, tmp_path):
    images("in/a.png", "in/b.png")
    assert start("sh", "-c", "mf compress in -o closed <&- >&- 2>&-").wait(60) == 0
    mf("compress", "in", "-o", "open")
    assert tree(tmp_path / "closed") == tree(tmp_path / "open")


@pytest.mark.parametrize(("options", "winners"), [((), 1), (("--overwrite",), 2)])
def test_two_runs_at_one_output_leave_one_whole(
    mf, start, images, tree, tmp_path, options, winners
):
    images("a.png", "b.png", side=300)
    runs = [
        start("mf", "compress", name, "-o", "out/x.mfz", *options) for name in ("a.png", "b.png")
    ]
    assert [process.wait(60) for process in runs].count(0) == winners
    mf("compress", "a.png", "b.png", "-o", "alone")
    assert tree(tmp_path / "out") in [{"x.mfz": data} for data in tree(tmp_path / "alone").values()]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_running_out_of_memory_fails_one_input(mf, images, tmp_path):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    images("small.png")
    with (tmp_path / "huge.pgm").open("wb") as file:
        file.write(b"P5 20000 20000 255\n")
        file.truncate(file.tell() + 20000**2)
    arguments = ("compress", "huge.pgm", "small.png", "--rank", 5, "--json", "-j", 1)
    huge, small = mf(*arguments, status=1, preexec_fn=limit_memory).reports
    assert "memory" in huge["error"]
    assert small["status"] == "ok"


def test_an_unforeseen_error_is_one_line():
    class Buggy(Job):
        result_type = outputs = describe = None

        def run(self, *_):
            raise ZeroDivisionError("first\nsecond")

    outcome = run_task(Task(Buggy(Options()), Path("a"), Media(Path("a")), {}, Policy()))
    assert outcome.status == "failed"
    assert outcome.error.startswith("unexpected ZeroDivisionError: first second")
