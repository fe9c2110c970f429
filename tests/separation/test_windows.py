"""Clips that need several models. Windows are made short, so that the clips can be."""

import numpy as np
import pytest

from mfcli import separate
from mfcli.separation import methods
from tests.separation.scenes import crossing, f_measure, filmed, in_colour, place, still, texture


@pytest.fixture
def short_windows(monkeypatch):
    monkeypatch.setattr(methods, "WINDOW_FRAMES", 100)


def test_dusk_is_followed_without_a_seam_and_the_factors_hold_every_window(short_windows):
    frames = still(420)
    truth = place(frames, np.resize(crossing(70), 420))
    frames *= np.linspace(1, 0.4, 420)[:, None, None]
    result = separate(filmed(frames), outputs="mask,background,factors")
    arrays = result.arrays
    assert f_measure(arrays["mask"], truth) > 0.93
    assert result.cuts == []
    assert np.abs(np.diff(arrays["background"].astype(int), axis=0)).max() <= 3
    assert np.concatenate([arrays[f"frames_{i}"] for i in range(4)]).tolist() == list(range(420))
    low_rank = np.hstack(
        [arrays[f"U_{i}"] * arrays[f"s_{i}"] @ arrays[f"Vt_{i}"] for i in range(4)]
    )
    assert np.abs(low_rank.T.reshape(frames.shape) - arrays["background"]).max() < 0.51


def test_a_car_that_parks_for_good_fades_into_the_background(short_windows):
    frames = still(520)
    truth = place(frames, [None] * 80 + [40] * 440)
    arrays = separate(filmed(frames), outputs="mask,background,plate").arrays
    assert f_measure(arrays["mask"][:200], truth[:200]) > 0.93
    assert not arrays["mask"][200:].any()
    assert np.abs(arrays["background"][-1] - frames[-1].clip(0)).max() < 6
    level = arrays["background"][:, truth[-1]].mean(axis=1)
    assert np.abs(np.diff(level)).max() < 3
    assert np.abs(arrays["plate"] - texture()).max() < 6


@pytest.mark.parametrize("cut", [1, 40, 170, 199])
def test_the_model_starts_afresh_at_a_cut(short_windows, cut):
    frames = np.concatenate([still(cut), still(200 - cut, texture(5))])
    result = separate(filmed(frames), outputs="mask,plate")
    assert result.cuts == [cut / 25]
    assert not result.arrays["mask"].any()
    assert np.abs(result.arrays["plate"] - texture(0 if cut > 100 else 5)).max() < 6


def test_a_switch_to_infrared_is_a_cut():
    frames = in_colour(filmed(still(60)))
    frames[30:] = frames[30:, ..., 1:2]
    result = separate(frames, outputs="events")
    assert (result.cuts, result.events) == ([1.2], [])


def test_a_flash_is_no_cut():
    frames = still(60)
    frames[30:32] = 255
    assert separate(filmed(frames), outputs="plate").cuts == []


def test_large_frames_are_read_again_in_step_across_windows(short_windows):
    frames = still(210, texture(shape=(330, 410), grain=1))
    truth = place(frames, np.resize(np.arange(0, 350, 5), 210), size=(90, 40))
    frames = filmed(frames, noise=0)
    arrays = separate(frames, outputs="mask,foreground,plate").arrays
    assert f_measure(arrays["mask"], truth) > 0.95
    assert np.array_equal(arrays["foreground"], frames * arrays["mask"])
    assert np.abs(arrays["plate"] - texture(shape=(330, 410), grain=1).clip(0, 255)).max() < 3
