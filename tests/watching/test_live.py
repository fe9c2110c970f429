"""The causal path, through the Python API."""

import threading
import time

import numpy as np
import pytest

import mfcli
from mfcli.background import online
from mfcli.media.addresses import redacted, stem_of_address
from mfcli.media.frames import Frame
from mfcli.media.live.backlog import Backlog
from mfcli.watching import announcer
from tests.media.making import encode, first_planes, read
from tests.separation.scenes import car, filmed, in_colour, photograph, spans, still, texture, walk


def watched(folder, frames, **options):
    """The events and the masks."""
    clip = encode(
        folder / "a.mp4", frames=frames if frames.ndim == 4 else in_colour(filmed(frames))
    )
    times = [notice.time for notice in mfcli.watch(clip, folder, outputs="mask", **options)]
    return list(zip(times[::2], times[1::2], strict=True)), first_planes(
        read(folder / "a.mask.mkv")[1]
    ) > 0


def yard(count, *visits):
    frames = still(count, photograph((192, 144)))
    for first in visits:
        walk(frames[first : first + 20], np.linspace(10, 182, 20), 60)
    return frames


def test_dusk_and_infrared_make_no_event(tmp_path):
    frames = yard(400, 240) * np.linspace(1, 0.02, 400, dtype=np.float32).clip(0.3)[:, None, None]
    night = still(100, texture(4, (144, 192), 5, 120, 30))
    walk(night[60:80], np.linspace(10, 182, 20), 60, level=230)
    colour = in_colour(filmed(frames))
    colour[300:] = filmed(night)[..., None]
    assert watched(tmp_path, colour)[0] == spans((24, 26), (36, 38))


def test_a_lamp_that_stays_on_becomes_background(tmp_path):
    frames = yard(260, 220)
    frames[50:, :, 60:] = 255 - 0.5 * frames[50:, :, 60:]
    events, masks = watched(tmp_path, frames)
    assert events[-1] == pytest.approx((22, 24), abs=0.3)
    assert not masks[140:220].any()


def test_a_car_that_was_there_from_the_start_leaves_no_ghost(tmp_path):
    frames = yard(260)
    car(frames, [140] * 150 + [*np.linspace(140, -40, 20)] + [None] * 90, top=10)
    events, masks = watched(tmp_path, frames)
    assert events == spans((15, 17), within=0.7)
    assert not masks[200:].any()


def test_a_car_that_parks_is_taken_into_the_background_in_silence(tmp_path, monkeypatch):
    monkeypatch.setattr(online, "_WIDEST_SPACING", 4)
    frames = yard(400)
    car(
        frames,
        [None] * 30
        + [*np.linspace(-40, 90, 20)]
        + [90] * 310
        + [*np.linspace(90, 190, 20)]
        + [None] * 20,
    )
    events, masks = watched(tmp_path, frames)
    assert events == spans((3, 5), (36, 38), within=0.7)
    assert masks[100].any()
    assert not masks[300:360].any()


def test_a_long_event_is_divided(tmp_path, monkeypatch):
    monkeypatch.setattr(announcer, "LONGEST_EVENT", 3)
    assert watched(tmp_path, yard(90, 20, 40))[0] == spans((2, 5), (5, 6))


def test_closing_the_iterator_finishes_the_files_and_the_threads(tmp_path, visit):
    threads = threading.active_count()
    notices = mfcli.watch([visit[0]], tmp_path)
    assert next(notices).type == "start"
    notices.close()
    assert sorted(each.suffix for each in tmp_path.iterdir()) == [".jpg", ".mp4"]
    assert threading.active_count() == threads
    with pytest.raises(mfcli.InputError, match="no such file"):
        list(mfcli.watch(tmp_path / "none.mp4"))


@pytest.mark.parametrize("frame_length, is_skipping", [(1e-6, True), (1, False)])
def test_only_frames_that_are_late_are_skipped(frame_length, is_skipping):
    frames = (Frame((), number * frame_length) for number in range(1000))
    backlog = Backlog(frames, tuple, 0, is_live=True)
    time.sleep(1.5)
    arrivals = list(backlog.arrivals(threading.Event(), may_stall=False))
    assert len(arrivals) + backlog.skipped == 1000
    assert (len(arrivals) < 1000) == is_skipping


@pytest.mark.parametrize(
    "address, shown, stem",
    [
        ("rtsp://a:b@c/d:e@cam:554/h264/1", "rtsp://a:***@cam:554/h264/1", "cam-554-h264-1"),
        ("rtsp://cam/user=a&password=b&ch=1", "rtsp://cam/user=a&password=***&ch=1", "cam"),
        ("rtsp://cam/user=a_password=b_ch=1.sdp", "rtsp://cam/user=a_password=***", "cam"),
        ("http://cam:88/v.cgi?usr=a&pwd=b", "http://cam:88/v.cgi?usr=a&pwd=***", "cam-88-v.cgi"),
    ],
)  # fmt: skip
def test_secrets_are_left_out(address, shown, stem):
    assert (redacted(address), stem_of_address(address)) == (shown, stem)


def test_a_password_is_hidden_when_the_scheme_is_forgotten(mf):
    run = mf("watch", "viewer:S3cret@127.0.0.1:554/gate", status=1)
    assert "S3cret" not in run.stderr
    assert "begins with rtsp://" in run.stderr
