"""Stacks keep every frame, and all that stands out from their noise."""

import numpy as np
import pytest
from skimage.data import grass

from mfcli import InputError, OptionError, TargetError, compress, decompress
from mfcli.compression.stacks import blocks, directory
from tests.compression.recordings import NOISE, cells, drifting, recorded, rms


def round_trip(stack, **options):
    result = compress(stack, **options)
    decoded = decompress(result.data).pixels
    assert (decoded.shape, decoded.dtype, result.frames) == (stack.shape, stack.dtype, len(stack))
    return result, decoded


@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.float32, np.float64])
def test_the_noise_is_left_out_and_the_report_is_true(rng, dtype):
    light = cells(rng)
    stack = recorded(rng, light, dtype)
    result, decoded = round_trip(stack)
    assert rms(decoded - light) < NOISE / 6
    assert result.output_bytes < stack.size / 100
    errors = decoded.astype(float) - stack
    assert result.max_error == pytest.approx(np.abs(errors).max())
    assert result.psnr == pytest.approx(20 * np.log10(np.ptp(stack) / rms(errors)), abs=1e-3)
    assert result.noise == pytest.approx(NOISE, rel=0.05)
    assert rms(errors.mean(axis=0)) < 0.5 * NOISE / len(stack) ** 0.5


@pytest.mark.parametrize(
    ("frames", "side", "height"),
    [
        (1, 1, 10),
        (1, 3, 12),
        (1, 3, 4),
        (1, 6, 2.5),
        (1, 16, 2),
        (9, 1, 4),
        (3, 2, -4),
        (1, 3, 300),
    ],
)
def test_brief_events_keep_their_height(rng, frames, side, height):
    light = cells(rng, 120) + 500
    corners = rng.integers(0, (3, 50 - side, 70 - side), (9, 3))
    places = [
        np.s_[13 * i + t : 13 * i + t + frames, y : y + side, x : x + side]
        for i, (t, y, x) in enumerate(corners)
    ]
    stack = recorded(rng, light)
    for place in places:
        stack[place] = stack[place] + float(height * NOISE)
    decoded = round_trip(stack)[1]
    kept = [(decoded - light)[place].mean() / (stack - light)[place].mean() for place in places]
    assert np.mean(kept) > 0.85 and min(kept) > 0.6, kept


@pytest.mark.parametrize(("grain", "speed"), [(3, 0.05), (1.5, 0.5), (1, 2), (0, 1), (0, 3)])
def test_a_drifting_sample_holds(rng, grain, speed):
    light = drifting(rng, grain, speed)
    assert rms(round_trip(recorded(rng, light))[1] - light) < 1.25 * NOISE


def test_unrelated_photographs_hold(photo, rng):
    corners = rng.integers(0, (350, 550), (30, 2))
    stack = np.array([photo[y : y + 48, x : x + 48, 1] for y, x in corners])
    assert round_trip(stack)[0].psnr > 38


def test_pages_of_text_and_fine_textures_are_not_taken_for_noise(rng):
    pages = np.where(rng.random((20, 24, 48)) < 0.25, 30.0, 220.0).repeat(2, axis=1)
    pages[..., 1:] = np.minimum(pages[..., 1:], pages[..., :-1] + 95)
    stack = np.rint(rng.normal(pages, 3)).astype(np.uint8)
    assert rms(round_trip(stack)[1] - pages) < 6
    corners = rng.integers(0, 480, (30, 2))
    assert round_trip(np.array([grass()[y : y + 24, x : x + 24] for y, x in corners]))[0].psnr > 38


def test_frames_of_nothing_but_noise_keep_it(rng):
    stack = recorded(rng, np.full((40, 30, 30), 500))
    assert round_trip(stack)[0].max_error <= NOISE / 2


def test_counts_of_a_few_photons_are_denoised(rng):
    light = cells(rng, 100) / 150
    assert (
        rms(round_trip(rng.poisson(light).astype(np.uint8))[1] - light) < 0.3 * light.mean() ** 0.5
    )


def test_cartoons_masks_and_rare_photons_are_exact(rng):
    cartoon = np.full((30, 40, 50, 3), 200, np.uint8)
    for index, frame in enumerate(cartoon):
        frame[10:20, index : index + 9] = 250, 8 * index, 0
    for stack in (cartoon, cartoon[..., 2] == 0, rng.poisson(0.1, (30, 40, 50))):
        stack = stack.astype(np.uint8)
        np.testing.assert_array_equal(round_trip(stack)[1], stack)


def test_stuck_pixels_outliers_and_nan_are_exact(rng):
    light = cells(rng, 60)
    stack = recorded(rng, light, np.float32)
    stack[:, 5, 5], stack[:, :, 60:], stack[:, 30, 30] = 65535, -9999, np.nan
    stack[7, 20, 20], stack[9:12, :4], stack[24:40, 44:], stack[50] = 1e30, np.nan, 0, np.inf
    is_odd = ~(np.abs(stack - light) < 10 * NOISE)
    result, decoded = round_trip(stack)
    assert decoded[is_odd].tobytes() == stack[is_odd].tobytes()
    assert result.outliers == is_odd.sum()
    assert rms((decoded - light)[~is_odd]) < NOISE / 2
    part = decompress(result.data, start=10 / 25, end=30 / 25).pixels
    assert part.tobytes() == decoded[10:30].tobytes()


def test_too_few_frames_to_tell_noise_from_change_keep_the_noise(rng):
    stack = recorded(rng, cells(rng, 5))
    assert 0 < round_trip(stack)[0].max_error <= NOISE / 2


@pytest.mark.parametrize("bound", [0, 15, 70])
def test_a_bound_holds_on_top_of_low_rank(rng, bound):
    stack = recorded(rng, cells(rng, 100, 30, 30))
    result, decoded = round_trip(stack, max_error=bound)
    assert np.abs(decoded.astype(int) - stack).max() == result.max_error <= bound
    assert result.rank or not bound


def test_psnr_and_size_hold_for_all_frames(rng):
    stack = recorded(rng, cells(rng, 40, 30, 40))
    _, decoded = round_trip(stack, psnr=36)
    assert 36 <= 20 * np.log10(np.ptp(stack) / rms(decoded - stack.astype(float))) < 37
    assert 2400 < len(round_trip(stack, size=3000)[0].data) <= 3000
    with pytest.raises(TargetError, match="cannot fit"):
        compress(stack, size=60)


@pytest.mark.parametrize("option", [{"rank": 3}, {"energy": 0.9}, {"plot": "a.png"}])
def test_options_for_one_image_need_a_frame(rng, option, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stack = recorded(rng, cells(rng, 5))
    with pytest.raises(OptionError, match="pick one with --frame"):
        compress(stack, **option)
    np.testing.assert_array_equal(compress(stack, frame=3, max_error=0).pixels, stack[3])
    with pytest.raises(InputError, match="no frame 5"):
        compress(stack, frame=5)


def test_a_part_is_decoded_from_its_own_chunks_alone(rng, monkeypatch):
    monkeypatch.setattr(directory, "MOST_FRAMES", 25)
    result, decoded = round_trip(recorded(rng, cells(rng, 100, 20, 30)))
    altered = bytearray(result.data)
    altered[20] ^= 1
    part = decompress(altered, start=1.2, end=3)
    np.testing.assert_array_equal(part.pixels, decoded[30:75])
    np.testing.assert_allclose(part.times, np.arange(30, 75) / 25)
    np.testing.assert_array_equal(decompress(altered, frame=99).pixels, decoded[99])
    with pytest.raises(InputError, match=r"from 0 s to 0\.96 s were altered"):
        decompress(altered)


def test_tiles_join_up(rng):
    light = cells(rng, 20, 9, 203)
    assert rms(round_trip(recorded(rng, light))[1] - light) < NOISE / 2


def test_no_cosine_is_so_near_a_tie_that_machines_could_round_it_differently():
    for length in range(1, directory.MOST_FRAMES + 1):
        wave = (2 / length) ** 0.5 * np.cos(np.pi * np.arange(length + 1) / (2 * length))
        assert np.abs(wave * 2**22 % 1 - 0.5).min() > 1e-7
    np.testing.assert_allclose(blocks.cosines(30) @ blocks.cosines(30).T, np.eye(30), atol=1e-6)
