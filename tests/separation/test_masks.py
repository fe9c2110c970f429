"""The default method on scenes of each kind that troubles background subtraction."""

import cv2
import numpy as np
import pytest

from mfcli import separate
from tests.media.making import first_planes, read
from tests.separation.scenes import (
    HEIGHT,
    WIDTH,
    crossing,
    f_measure,
    filmed,
    in_colour,
    place,
    still,
    texture,
    walk,
)


def masks(frames, **options):
    return separate(frames, outputs="mask", **options).arrays["mask"]


def plate_error(result):
    return np.abs(result.arrays["plate"] - texture()).max()


def test_the_sample_clip(sample_media):
    truth = first_planes(read(sample_media / "clip.truth.mkv", gray=True)[1]) > 127
    assert f_measure(masks(sample_media / "clip.mp4"), truth) > 0.9


def test_a_square_is_found_at_every_depth():
    frames = still(100, texture(shape=(64, 64), mean=90, spread=15))
    truth = place(frames, crossing(100, span=(0, 56)), size=(8, 8), level=230, spread=0)
    eight = filmed(frames)
    for stored in (eight, eight.astype(np.uint16) * 257, eight / 255):
        assert f_measure(masks(stored), truth) > 0.9


@pytest.mark.parametrize("offset, scale", [(1000, 0.5), (-130, 1), (0, 1e-9), (0, 1e9)])
def test_deep_data_needs_no_particular_range(offset, scale):
    frames = still(40)
    truth = place(frames, crossing(40))
    assert f_measure(masks((filmed(frames) + np.float32(offset)) * scale), truth) > 0.9


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("light", ["fading", "switched", "cloud"])
def test_only_the_mover_is_masked_when_the_light_changes(light, colour):
    frames = still(100)
    truth = place(frames, crossing(100))
    time, across = np.linspace(0, 1, 100)[:, None, None], np.linspace(0, 1, WIDTH)
    frames *= {
        "fading": 1 - 0.4 * time,
        "switched": np.where(time < 0.4, 1, 0.35),
        "cloud": 1 - 0.35 * np.exp(-(((across + 2 * time - 1.5) / 0.3) ** 2)),
    }[light]
    frames = filmed(frames)
    assert f_measure(masks(in_colour(frames) if colour else frames), truth) > 0.93


def test_a_darker_and_a_brighter_mover_are_both_found():
    frames = still(60)
    dark = place(frames, crossing(60), top=4)
    bright = place(frames, crossing(60)[::-1], top=44, level=235)
    found = masks(filmed(frames))
    assert found[dark].mean() > 0.93
    assert found[bright].mean() > 0.93
    assert f_measure(found, dark | bright) > 0.93


@pytest.mark.parametrize("stays", [0.1, 0.6])
def test_what_is_in_the_first_frame_leaves_no_ghost(stays):
    frames, count = still(100), round(100 * stays)
    truth = place(frames, [40] * count + [None] * (100 - count))
    result = separate(filmed(frames), outputs="mask,plate")
    assert not result.arrays["mask"][count:].any()
    assert f_measure(result.arrays["mask"], truth) > 0.93
    assert plate_error(result) < 6


def test_a_bag_that_lies_for_most_of_the_clip_stays_foreground():
    frames = still(300)
    truth = place(frames, [None] * 25 + [40] * 275)
    result = separate(filmed(frames), outputs="mask,plate")
    assert f_measure(result.arrays["mask"], truth) > 0.93
    assert plate_error(result) < 6


def test_a_slow_object_that_never_clears_its_place_is_found():
    frames = still(30, texture(grain=8, spread=12))
    truth = place(frames, crossing(30, span=(40, 46)))
    assert f_measure(masks(filmed(frames)), truth) > 0.75


def test_a_large_object_is_found_whole():
    frames = still(100)
    truth = place(frames, crossing(100, 30, 70, (0, 36)), top=6, size=(60, 60), spread=15)
    assert f_measure(masks(filmed(frames)), truth) > 0.97


def test_a_wide_plain_object_is_not_taken_for_a_shadow():
    frames = still(100, np.full((HEIGHT, WIDTH), 160, np.float32))
    truth = place(frames, crossing(100, 30, 70, (0, 60)), size=(10, 36), level=80, spread=0)
    assert f_measure(masks(filmed(frames)), truth) > 0.9


@pytest.mark.parametrize("light", [0.55, 0.35])
def test_a_cast_shadow_is_mostly_left_out(light):
    frames = still(100, texture(shape=(120, 160), spread=10, mean=170))
    places = [None] * 20 + [*np.linspace(15, 100, 60)] + [None] * 20
    figure = walk(frames.copy(), places, 60, feet=100)
    slant = np.array([[1, -0.9, 90], [0, 0.2, 80]])
    shadow = np.array([cv2.warpAffine(each.astype("f4"), slant, (160, 120)) for each in figure])
    frames *= 1 - (1 - light) * shadow
    walk(frames, places, 60, feet=100)
    found = masks(filmed(frames))
    assert found[figure].mean() > 0.9
    assert found[(shadow > 0.5) & ~figure].mean() < 0.25


def test_a_straight_edged_shadow_is_mostly_left_out():
    frames = still(100, texture(spread=10, mean=170))
    lefts = crossing(100, 20, 80, (0, 50))
    shadow = place(frames.copy(), [x and x + 10 for x in lefts], top=40, size=(8, 34))
    frames[shadow] *= 0.55
    truth = place(frames, lefts)
    found = masks(filmed(frames))
    assert found[truth].mean() > 0.9
    assert found[shadow].mean() < 0.3


def test_a_faint_object_in_fog_is_found():
    frames = still(100)
    truth = place(frames, crossing(100), level=60)
    assert f_measure(masks(filmed(190 + 0.08 * frames, noise=0.6)), truth) > 0.85


def test_gusts_in_dark_leaves_are_background():
    leaves = np.where(texture(3, grain=1.2) > 130, 230, 50).astype(np.float32)
    leaves = cv2.GaussianBlur(leaves, (0, 0), 0.6)
    y, x = np.indices(leaves.shape, np.float32)
    frames = still(200)
    for index, frame in enumerate(frames):
        sway = texture(index, grain=6, mean=0, spread=1.2) * (index % 50 > 38)
        frame[:30] = cv2.remap(leaves, x + sway, y + sway[::-1], 1, borderMode=2)[:30]
    truth = place(frames, crossing(200), top=40)
    assert f_measure(masks(filmed(frames)), truth) > 0.9


def test_water_is_background():
    frames = still(100)
    for index, frame in enumerate(frames):
        frame[20:] = texture(index, grain=1, mean=150, spread=18)[20:]
    truth = place(frames, crossing(100), top=34)
    assert f_measure(masks(filmed(frames)), truth) > 0.85


@pytest.mark.parametrize("method", ["rpca", "svd", "nmf", "pcp"])
@pytest.mark.parametrize("scene", [texture(), np.zeros((HEIGHT, WIDTH))])
def test_identical_frames_give_empty_masks(scene, method):
    frames = filmed(still(20, scene), noise=0)
    result = separate(frames, outputs="mask,residual,plate,factors", method=method)
    assert not result.arrays["mask"].any()
    assert result.events == []
    assert np.abs(result.arrays["residual"]).max() < 0.1
    assert np.array_equal(result.arrays["plate"], frames[0])
    assert all(np.isfinite(result.arrays[name]).all() for name in ("U", "s", "Vt"))


@pytest.mark.parametrize("method", ["rpca", "svd", "nmf", "pcp"])
@pytest.mark.parametrize("shape", [(1, 9, 9), (2, 30, 30), (3, 30, 30), (12, 1, 40), (12, 1, 1, 3)])
def test_the_smallest_clips_work(shape, method):
    frames = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    rank = None if method == "pcp" else 50
    result = separate(frames, method=method, rank=rank, outputs="mask,background,plate,factors")
    assert result.arrays["mask"].shape == shape[:3]
    assert result.rank <= shape[0]
    assert rank is None or f"used {result.rank}" in result.warnings[-1]


def test_a_known_background_reveals_a_subject_that_never_moves():
    frames = still(100)
    truth = place(frames, [40] * 100)
    assert not masks(filmed(frames)).any()
    plate = np.rint(0.9 * texture()).astype(np.uint8)
    result = separate(filmed(frames), outputs="mask,plate", background=plate)
    assert f_measure(result.arrays["mask"], truth) > 0.93
    assert plate_error(result) < 8


def test_only_the_region_is_watched():
    frames = still(100)
    truth = place(frames, crossing(100))
    region = np.zeros((HEIGHT, WIDTH), bool)
    region[:, 60:] = True
    result = separate(filmed(frames), outputs="mask", region=region)
    assert not result.arrays["mask"][:, ~region].any()
    assert f_measure(result.arrays["mask"], truth & region) > 0.9
    assert result.events[0].start == pytest.approx(truth[:, region].any(axis=1).argmax() / 25, 0.05)


def test_sensitivity_decides_about_a_faint_object():
    frames = still(100, texture(spread=3))
    truth = place(frames, crossing(100), level=142, spread=1)
    low, high = (masks(filmed(frames, 3), sensitivity=each)[truth].mean() for each in (0.3, 2))
    assert low < 0.05
    assert high > 0.7


@pytest.mark.parametrize("ground, level", [(0, 255), (255, 0), (128, 110), (128, 140)])
@pytest.mark.parametrize("noise", [0, 1])
def test_a_plain_square_on_a_plain_ground_is_found_and_is_no_pan(ground, level, noise):
    frames = np.full((40, 120, 200), ground, np.float32)
    truth = place(frames, range(5, 165, 4), size=(30, 30), level=level, spread=0)
    result = separate(filmed(frames, noise), outputs="mask,plate")
    assert f_measure(result.arrays["mask"], truth) > 0.9
    assert np.abs(result.arrays["plate"].astype(int) - ground).max() <= 2
    assert not result.warnings
    assert not result.steadied


def test_an_empty_scene_that_fades_in_has_no_event():
    frames = still(100) * np.linspace(0, 2, 100).clip(0, 1)[:, None, None]
    assert separate(filmed(frames, 0.5), outputs="events").events == []


def test_a_background_of_another_scene_is_not_used():
    frames = still(60)
    truth = place(frames, crossing(60))
    result = separate(filmed(frames), outputs="mask", background=filmed(texture(9)))
    assert f_measure(result.arrays["mask"], truth) > 0.93
    assert "--background is not used" in result.warnings[0]
