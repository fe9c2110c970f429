"""Every command reads "-" and named pipes."""

import os
import subprocess
import threading

import numpy as np
import pytest

from tests.media.making import chart, encode, ffmpeg
from tests.separation.scenes import crossing, filmed, in_colour, place, still


@pytest.fixture
def piped(mf, tmp_path):
    """Run `mf` with a file's bytes on a pipe to its standard input. It leaves no copy behind."""
    (scratch := tmp_path / "scratch").mkdir()

    def run(file, *arguments, **options):
        with subprocess.Popen(["cat", tmp_path / file], stdout=subprocess.PIPE) as cat:
            env = os.environ | {"TMPDIR": str(scratch)}
            done = mf(*arguments, stdin=cat.stdout, env=env, **options)
        assert not os.listdir(scratch)
        return done

    return run


def test_a_piped_transport_stream_gives_the_masks_of_its_file(mf, piped, tmp_path):
    frames = still(30)
    place(frames, crossing(30, 10, 20))
    video = encode(tmp_path / "a.mp4", frames=in_colour(filmed(frames)))
    (tmp_path / "stream").write_bytes(ffmpeg("-i", video, "-c copy -f mpegts -"))
    options = ("--outputs", "mask,clips", "--json")
    report = piped("stream", "separate", "-", *options).report
    assert report["input"] == "-"
    assert [(each["start"], each["end"]) for each in report["events"]] == [(1, 2)]
    mf("separate", "a.mp4", *options)
    assert (tmp_path / "stdin.mask.mkv").read_bytes() == (tmp_path / "a.mask.mkv").read_bytes()
    ours, theirs = (
        ffmpeg("-i", tmp_path / f"{stem}.event001.mp4", "-f rawvideo -") for stem in ("stdin", "a")
    )
    assert ours == theirs


def test_images_arrays_and_mfz_files_can_be_piped(piped, sample_media, tmp_path):
    piped(sample_media / "photo.png", "compress", "-", "--width", 64)
    assert piped("stdin.mfz", "inspect", "-", "--json").report["kind"] == "mfz"
    assert piped("stdin.mfz", "decompress", "/dev/stdin", "--json").report["width"] == 64
    np.save(tmp_path / "a.npy", [[1, 2], [np.nan, 4]])
    piped("a.npy", "fill", "-")
    assert np.isfinite(np.load(tmp_path / "stdin.filled.npy")).all()


@pytest.mark.parametrize("codec", ["mjpeg", "png", "ppm"])
def test_a_stream_of_images_is_a_clip(piped, tmp_path, codec):
    encode(tmp_path / "stream", f"-c:v {codec} -f image2pipe", chart(5))
    assert piped("stream", "inspect", "-", "--json").report["shape"][1] == 5


def test_a_named_pipe_in_a_batch_is_read_once_and_one_in_a_folder_is_left(mf, tmp_path):
    data = encode(tmp_path / "a.mkv").read_bytes()
    os.mkfifo(tmp_path / "live.mkv")
    threading.Thread(target=(tmp_path / "live.mkv").write_bytes, args=[data], daemon=True).start()
    live, stored = mf("inspect", "live.mkv", "a.mkv", "--json", "-j", 1).reports
    assert (live["input"], live["singular_values"]) == ("live.mkv", stored["singular_values"])
    assert mf("inspect", ".", "--json").report["input"] == "a.mkv"


def test_a_file_may_be_called_dash(mf, tmp_path):
    encode(tmp_path / "a.mkv").rename(tmp_path / "-")
    assert mf("inspect", "./-", "--json", input="").report["shape"][1] == 20
