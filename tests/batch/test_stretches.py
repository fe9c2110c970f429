"""One long clip, divided among processes. Its files are to be those of a run in one."""

import csv
import json

import numpy as np
import pytest

from mfcli.media.identify import open_clip
from mfcli.separation.methods import stretches_of
from mfcli.separation.settings import Settings
from tests.media.making import ffmpeg, read
from tests.separation.scenes import crossing, f_measure, place, recorded, still, texture

FRAMES, RATE, JOINT = 3040, 25, 1520
OUTPUTS = ("--outputs", "mask,clean,plate,events,tracks,boxes,factors,review", "--json")


@pytest.fixture(scope="module")
def long_day(tmp_path_factory):
    """A figure crosses just where the two stretches meet. The clip has sound."""
    folder = tmp_path_factory.mktemp("day")
    frames = still(FRAMES, texture(shape=(40, 64)))
    lefts = crossing(FRAMES, JOINT - 20, JOINT + 20, span=(0, 56))
    truth = place(frames, lefts, top=12, size=(16, 8))
    silent = recorded(folder / "silent.mp4", frames, noise=1, rate=RATE)
    tone = f"-f lavfi -i sine=r=8000:d={FRAMES / RATE} -c:v copy"
    ffmpeg("-i", silent, tone, folder / "day.mp4")
    return folder / "day.mp4", truth


def test_workers_give_the_files_of_one_process_and_no_seam(
    mf, cluster, start, until, tree, long_day, tmp_path
):
    path, truth = long_day
    command = ("separate", path, *OUTPUTS, "-o", "out")
    local = mf(*command, "-j", 1).report | {"seconds": 0}
    alone = (tmp_path / "out").rename(tmp_path / "alone")
    assert [(each["start"], each["end"]) for each in local["events"]] == [(60, 61.6)]
    masks = read(alone / "day.mask.mkv")[1]
    assert [frame.time for frame in masks] == pytest.approx(np.arange(FRAMES) / RATE)
    assert f_measure(np.array([frame.planes[0] > 0 for frame in masks]), truth) > 0.9
    with (alone / "day.tracks.csv").open() as file:
        rows = [(int(row["id"]), int(row["frame"])) for row in csv.DictReader(file)]
    assert rows == [(1, number) for number in range(JOINT - 20, JOINT + 20)]
    assert np.load(alone / "day.factors.npz")["frames_1"].tolist() == list(range(JOINT, FRAMES))
    sound = ffmpeg("-i", alone / "day.clean.mp4", "-f u8 -")
    assert len(sound) == pytest.approx(8000 * FRAMES / RATE, abs=2000)

    address, workers = cluster(2)
    for where in (("-j", 2), ("--scheduler", address)):
        process = start("mf", *command, *where)
        helpers = (lambda: workers) if "--scheduler" in where else process.children
        busy = until(lambda: [h for h in helpers() if ".results" in str(h.open_files())])  # noqa: B023
        busy[0].kill()
        printed, errors = process.communicate(timeout=120)
        assert process.returncode == 0, errors
        assert json.loads(printed) | {"seconds": 0} == local
        assert tree((tmp_path / "out").rename(tmp_path / where[0])) == tree(alone)


def test_damage_that_a_worker_finds_is_reported(mf, long_day, tmp_path):
    ffmpeg("-i", long_day[0], "-an -c copy", whole := tmp_path / "whole.mkv")
    (tmp_path / "cut.mkv").write_bytes(whole.read_bytes()[: whole.stat().st_size * 2 // 3])
    report = mf("separate", "cut.mkv", "--outputs", "plate", "-j", 2, "--json", status=3).report
    assert JOINT < report["frames"] < FRAMES
    assert report["warnings"][0].startswith(f"damaged, {report['frames']} frames could be read")


def test_a_clip_with_one_keyframe_is_not_decoded_again_for_each_stretch(monkeypatch, tmp_path):
    monkeypatch.setattr("mfcli.separation.methods.WINDOW_FRAMES", 20)
    for interval, stretches in ((5, 4), (999, 1)):
        clip = open_clip(
            recorded(tmp_path / f"{interval}.mp4", still(90), options=f"-g {interval}")
        )
        assert len(list(stretches_of(clip, Settings()))) == stretches
