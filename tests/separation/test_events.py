"""An event is a track that moves."""

import cv2
import numpy as np
import pytest
from PIL import Image

from mfcli import OptionError, separate
from tests.separation.scenes import (
    car,
    crossing,
    filmed,
    photograph,
    place,
    recorded,
    spans,
    still,
    walk,
)

SIZE = 192, 144


def yard(count):
    return still(count, photograph(SIZE))


def walks(frames, first, last):
    places = [None] * first + [*np.linspace(0, SIZE[0], last - first)]
    return walk(frames, places + [None] * (len(frames) - last), 60)


def test_a_car_that_parks_ends_its_event(tmp_path):
    frames = yard(460)
    car(frames, [None] * 50 + [*np.linspace(-40, 90, 30)] + [90] * 380)
    walks(frames, 400, 430)
    result = separate(recorded(tmp_path / "a.mp4", frames, rate=10), outputs="tracks")
    assert result.events == spans((5, 8), (40, 43))
    assert set(result.arrays["tracks"]["id"]) == {1, 2}
    assert (result.arrays["tracks"]["id"] == 1).sum() > 400


def test_a_car_that_leaves_makes_one_event_and_no_ghost():
    frames = yard(1250)
    car(frames, [90] * 1200 + [*np.linspace(90, 190, 8)] + [None] * 42)
    result = separate(filmed(frames), outputs="mask", fps=2)
    assert result.events == spans((600, 604), within=0.6)
    assert not result.arrays["mask"][1210:].any()


def test_a_rest_divides_an_event_unless_the_gap_is_bridged():
    frames = yard(170)
    car(
        frames,
        [None] * 20
        + [*np.linspace(-40, 70, 20)]
        + [70] * 50
        + [*np.linspace(70, 190, 20)]
        + [None] * 60,
    )
    found = [
        separate(filmed(frames), outputs="events", fps=10, **options).events
        for options in ({}, {"min_gap": 6}, {"min_event": 3})
    ]
    assert found == [spans((2, 4), (9, 11)), spans((2, 11)), []]


def test_rain_a_flash_a_clock_and_a_leaf_make_none(tmp_path):
    frames, rng = yard(350), np.random.default_rng(0)
    for number, frame in enumerate(frames):
        if rng.random() < 1.5 / 25:
            x, y = rng.integers(SIZE).tolist()
            cv2.line(frame, (x, y), (x + 8, y + 40), 250, 2)
        digits = np.zeros(frame.shape, np.uint8)
        cv2.putText(digits, f"0:{number // 25:02d}", (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
        frame[digits > 0] = 255
        cv2.circle(frame, (150 + round(4 * np.sin(number / 2) * (40 < number < 90)), 30), 4, 10, -1)
    frames[120:122, 40:, :120] += 90
    walks(frames, 200, 275)
    assert separate(recorded(tmp_path / "a.mp4", frames), outputs="events").events == spans((8, 11))


@pytest.mark.parametrize("lefts", [(70, 70, 70), (10, 130, 60)])
def test_a_visitor_in_three_stills_counts(tmp_path, lefts):
    frames = yard(60)
    place(frames, [None] * 30 + [*lefts] + [None] * 27, top=50, size=(60, 45))
    for number, frame in enumerate(filmed(frames)):
        Image.fromarray(frame).save(tmp_path / f"{number}.png")
    assert separate(tmp_path, outputs="events").events == [(1.2, 1.32)]
    assert separate(filmed(frames), outputs="events", fps=1 / 60).events == [(1800, 1980)]


def test_a_ball_in_slow_motion_counts():
    frames = yard(240)
    for step, frame in enumerate(frames[100:140]):
        cv2.circle(frame, (5 * step, 40 + step), 4, 255, -1)
    (event,) = separate(filmed(frames), outputs="events", fps=240).events
    assert event == pytest.approx((100 / 240, 140 / 240), abs=0.02)
    x, y = 5 * (step := round(event.peak * 240) - 100), 40 + step
    assert event.box == pytest.approx((x - 4, y - 4, 9, 9), abs=2)
    assert event.objects == 1
    assert 0.5 < event.score <= 1


@pytest.mark.parametrize("zoom", [1, 3])
def test_tracks_keep_their_numbers_through_a_crossing(zoom):
    share = np.linspace(0, 1, 70)[:, None]
    ends = np.array([[(30, 40), (290, 150)], [(290, 45), (30, 145)], [(40, 210), (280, 200)]])
    ways = zoom * (ends[:, :1] + share * (ends[:, 1:] - ends[:, :1]))
    frames = np.full((70, 240 * zoom, 320 * zoom), 200, np.uint8)
    for frame, places in zip(frames, ways.swapaxes(0, 1), strict=True):
        for centre, angle in zip(
            np.rint(16 * places).astype(int).tolist(), (23, -21, 0), strict=True
        ):
            cv2.ellipse(
                frame, centre, (200 * zoom, 100 * zoom), angle, 0, 360, 40, -1, cv2.LINE_AA, 4
            )
    tracks = separate(filmed(frames), outputs="tracks").arrays["tracks"]
    assert set(tracks["id"]) == {1, 2, 3}
    for number in (1, 2, 3):
        rows = tracks[tracks["id"] == number]
        assert list(rows["frame"]) == list(range(70))
        errors = np.linalg.norm(np.column_stack([rows["x"], rows["y"]]) - ways, axis=2)
        own = errors[errors[:, 0].argmin()]
        assert own[np.abs(rows["frame"] - 34.5) > 4].max() < 0.7
        assert own.max() < zoom  # a working pixel: while they overlap, places come from that size
        assert np.median(rows["area"]) == pytest.approx((frames[0] < 120).sum() / 3, rel=0.2)


def test_a_slow_walker_in_a_short_clip_is_an_event():
    frames = yard(30)
    place(frames, np.linspace(60, 72, 30), top=40, size=(30, 5))
    assert len(separate(filmed(frames), outputs="events").events) == 1


def test_a_track_goes_on_behind_a_pillar_and_has_no_second_one_for_a_tail():
    frames = still(90, np.full((120, 240), 190, np.float32))
    for number, frame in enumerate(frames):
        x = round(2.6 * number) + 5
        cv2.ellipse(frame, (x, 60), (14, 8), 0, 0, 360, 40, -1)
        cv2.line(frame, (x - 22, 60), (x - 34, 60 + round(6 * np.sin(number / 3))), 40, 2)
    frames[:, :, 100:150] = 120
    tracks = separate(filmed(frames), outputs="tracks").arrays["tracks"]
    assert set(tracks["id"]) == {1}
    assert (tracks["frame"][0], tracks["frame"][-1]) == (0, 89)


@pytest.fixture(scope="module")
def two_lanes():
    """A large figure crosses at the top from 1 to 3 s, and a small one below from 5 to 7 s."""
    frames = yard(90)
    place(frames, crossing(90, 10, 30, (0, 170)), top=10, size=(40, 16))
    place(frames, crossing(90, 50, 70, (0, 170)), top=100, size=(16, 10))
    return filmed(frames)


@pytest.mark.parametrize(
    "options, events",
    [
        ({}, [(1, 3), (5, 7)]),
        ({"min_size": 25}, [(1, 3)]),
        ({"min_size": 25, "width": 128}, [(1, 3)]),
        ({"region": "0,72,192,72", "width": 128}, [(5, 7)]),
        ({"ignore": (0, 0, 192, 0, 192, 60, 0, 70)}, [(5, 7)]),
        ({"ignore": [(0, 0), (192, 0), (192, 60), (0, 70)]}, [(5, 7)]),
        ({"region": [(0, 0, 94, 72), "0,72,192,72"], "ignore": "0,72,90,72"}, [(1, 2.1), (6, 7)]),
    ],
)
def test_sizes_and_zones(two_lanes, options, events):
    result = separate(two_lanes, outputs="events", fps=10, **options)
    assert result.events == spans(*events, within=0.15)


def test_a_rectangle_holds_exactly_its_pixels(two_lanes):
    masks = separate(two_lanes, outputs="mask", region=(30, 20, 100, 15)).arrays["mask"]
    assert cv2.boundingRect(masks.any(axis=0).view(np.uint8)) == (30, 20, 100, 15)


@pytest.mark.parametrize("zone", ["1,2,3", "5,5,0,9", "0,0,5,5,9,9", (1, 2, np.nan, 4)])
def test_a_zone_that_is_none_is_refused(two_lanes, zone):
    with pytest.raises(OptionError, match="the zone"):
        separate(two_lanes, outputs="events", ignore=zone)


def test_a_zone_in_shares_of_the_frame_is_refused(mf):
    run = mf("separate", "a.mp4", "--region", "0.1,0.1,0.5,0.5", status=2)
    assert "has to be in pixels" in run.stderr
