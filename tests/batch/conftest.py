import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import imageio_ffmpeg
import numpy as np
import psutil
import pytest
from PIL import Image

LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")


@pytest.fixture
def images(tmp_path):
    """Write a different small image under each name."""

    def write(*names, side=24):
        for seed, name in enumerate(names):
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            pixels = np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8)
            Image.fromarray(pixels).save(path)

    return write


@pytest.fixture
def tree():
    """Every file under a folder, hidden ones included, with its bytes."""

    def read(folder):
        files = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

    return read


def ffmpeg(*arguments):
    subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *arguments], check=True)


@pytest.fixture(scope="session")
def short_clip(tmp_path_factory):
    """A square that crosses a still scene in the second of three seconds."""
    path = tmp_path_factory.mktemp("clips") / "short.mp4"
    scene = "smptebars=160x120:10:d=3[a];color=white:20x20:10:d=3[b];[a][b]overlay=(t-1)*160:40"
    ffmpeg("-filter_complex", scene, path)
    return path


@pytest.fixture(scope="session")
def long_clip(short_clip):
    """A clip that takes long enough for a fault to strike midway."""
    path = short_clip.with_name("long.mp4")
    ffmpeg("-stream_loop", "399", "-i", short_clip, "-c", "copy", path)
    return path


@pytest.fixture
def until():
    """Wait for a function to return something true, and return that."""

    def wait(condition):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            with suppress(psutil.NoSuchProcess, FileNotFoundError):
                if found := condition():
                    return found
            time.sleep(0.01)
        pytest.fail("it never happened")

    return wait


def heed_ctrl_c():
    """A shell starts a background job with SIGINT ignored, and its children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def start(tmp_path):
    """Start a command in `tmp_path`, in a process group of its own, and end it after the test."""
    started = []

    def run(*command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
        started.append(
            psutil.Popen(
                list(map(str, command)),
                cwd=cwd,
                stdout=stdout,
                stderr=stderr,
                text=True,
                start_new_session=True,
                preexec_fn=heed_ctrl_c,
            )
        )
        return started[-1]

    yield run
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()


def usable(*prefix):
    if not shutil.which(prefix[0]) or subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("needs Linux user namespaces")
    return prefix


@pytest.fixture
def in_private_mount():
    """A command prefix under which a folder is an empty disk of a given size, seen by no other."""

    def prefix(folder, size):
        script = f'mount -t tmpfs -o size={size} none "$0" && exec "$@"'
        return usable("unshare", "--map-root-user", "--mount", "sh", "-c", script, folder)

    return prefix


@pytest.fixture
def unprivileged():
    """A command prefix under which permissions bind even root."""
    return usable("unshare", "--user") if os.geteuid() == 0 else ()


@pytest.fixture
def cluster(start, until, tmp_path):
    """Start a scheduler and workers in a folder of their own: their address, and the workers."""
    home = tmp_path / "elsewhere"
    home.mkdir()

    def dask(*arguments, prefix=()):
        with (home / "log").open("a") as log:
            command = (*prefix, "dask", *arguments, *LOOPBACK)
            return start(*command, cwd=home, stdout=subprocess.DEVNULL, stderr=log)

    def launch(count, prefix=(), *more):
        dask("scheduler", "--port", 0, "--scheduler-file", "scheduler.json")
        text = until(lambda: (text := (home / "scheduler.json").read_text()).endswith("}") and text)
        address = json.loads(text)["address"]
        options = ("--nthreads", 1, "--no-nanny", "--local-directory", home)
        workers = [dask("worker", address, *options, *more, prefix=prefix) for _ in range(count)]
        until(lambda: (home / "log").read_text().count("Registered to") == count)
        return address, workers

    return launch
