"""ffmpeg never outlives us, and its death is never taken for the end of a clip."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from mfcli.errors import MfError, OutputError
from mfcli.media.identify import open_clip
from mfcli.media.stacks.tiff_writer import TiffStackWriter
from mfcli.media.video.writing import MaskWriter, VideoWriter
from tests.media.making import chart, ffmpeg, read

HOLD_BOTH_PIPES = """
import sys
from pathlib import Path
from mfcli.media.identify import open_clip
from mfcli.media.video.writing import VideoWriter
clip = open_clip(Path(sys.argv[1]))
frames = clip.frames()
with VideoWriter(Path(sys.argv[2]), clip.format, clip) as writer:
    writer.write(next(frames))
    print(flush=True)
    input()
"""
needs_a_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full")


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    """Far more than pipes and queues hold, so that ffmpeg is still at work after one frame."""
    path = tmp_path_factory.mktemp("ffmpeg") / "long.mp4"
    ffmpeg("-f lavfi -i color=s=320x240:d=12 -preset ultrafast", path)
    return path


def children(parent=None):
    return [child for child in psutil.Process(parent).children() if "ffmpeg" in child.name()]


def test_a_reading_closed_early_leaves_no_child(long_video):
    frames = open_clip(long_video).frames()
    next(frames)
    assert len(children()) == 1
    frames.close()
    assert not children()


def test_an_interrupted_writer_leaves_no_child(tmp_path):
    clip, frames = read(chart())
    with (
        pytest.raises(KeyboardInterrupt),
        VideoWriter(tmp_path / "a.mp4", clip.format, clip) as out,
    ):
        out.write(frames[0])
        raise KeyboardInterrupt
    assert not children()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_decoder_that_dies_is_an_error(long_video, how):
    frames = open_clip(long_video).frames()
    next(frames)
    children()[0].send_signal(how)
    with pytest.raises(MfError, match="signal"):
        list(frames)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_an_encoder_that_dies_is_an_error(long_video, tmp_path, how):
    clip, frames = read(long_video, end=2)
    with (
        pytest.raises(OutputError, match="signal"),
        VideoWriter(tmp_path / "a.mp4", clip.format, clip) as out,
    ):
        for frame in frames:
            out.write(frame)
        children()[0].send_signal(how)


def test_children_end_when_we_are_killed(long_video, tmp_path):
    command = [sys.executable, "-c", HOLD_BOTH_PIPES, long_video, tmp_path / "a.mp4"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        started = children(parent.pid)
        parent.kill()
    assert len(started) == 2
    deadline = time.monotonic() + 20
    while any(map(is_at_work, started)):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_at_work(process):
    """An orphan stays a zombie in a container whose first process reaps nothing."""
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@needs_a_full_device
@pytest.mark.parametrize(("name", "writer"), [("a.mp4", VideoWriter), ("a.mkv", MaskWriter)])
def test_a_full_disk_is_named(tmp_path, name, writer):
    (tmp_path / name).symlink_to("/dev/full")
    clip, frames = read(chart(2), gray=True)
    with (
        pytest.raises(OutputError, match="No space left"),
        writer(tmp_path / name, clip.format, clip) as out,
    ):
        out.write(frames[0])


@needs_a_full_device
def test_a_full_disk_is_named_for_a_stack(tmp_path):
    (tmp_path / "a.tif").symlink_to("/dev/full")
    with (
        pytest.raises(OutputError, match="No space left"),
        TiffStackWriter(tmp_path / "a.tif", open_clip(chart())) as out,
    ):
        out.write(np.zeros((200, 200), np.float32))
