"""--quality, the default for photographs, and --size."""

import numpy as np
import pytest
from matplotlib.colors import hsv_to_rgb
from scipy.ndimage import gaussian_filter

from mfcli import compress, decompress
from mfcli.compression.content import is_gradient
from mfcli.compression.patches import encoder
from mfcli.compression.patches.inspection import seen_distortion
from mfcli.compression.patches.visibility import distortion_at
from tests.compression.recordings import rms


def round_trip(pixels, **options):
    result = compress(pixels, **options)
    decoded = decompress(result.data).pixels
    np.testing.assert_array_equal(decoded, result.pixels, strict=True)
    assert result.max_error == np.abs(decoded - pixels.astype(float)).max()
    return result, decoded - pixels.astype(float)


def test_the_default_is_quality_80_and_more_quality_is_closer(crop):
    results = [round_trip(crop, quality=quality)[0] for quality in (0, 50, 80, 95, 100)]
    assert compress(crop).data == results[2].data
    assert (np.diff([(each.output_bytes, each.psnr) for each in results], axis=0) > 0).all()
    assert results[2].ssim > 0.96 and results[-1].max_error <= 1


def test_a_plain_background_does_not_pay_for_a_ruined_subject(photo, crop):
    scene = gaussian_filter(photo, (12, 12, 0)).repeat(2, axis=0).repeat(2, axis=1)
    scene = gaussian_filter(scene, (1, 1, 0))
    scene[300:375, 500:601] = crop
    errors = round_trip(scene)[1][300:375, 500:601]
    assert rms(errors) < 1.5 * rms(round_trip(crop)[1])
    assert rms(errors) < 0.5 * rms(round_trip(scene, psnr=36)[1][300:375, 500:601])


@pytest.mark.parametrize("shape", [(32, 32), (64, 64), (100, 256), (300, 400)])
def test_a_gradient_is_off_by_6_at_most(rng, shape):
    y, x = np.indices(shape) / np.reshape(shape, (2, 1, 1))
    waves = 0.5 + 0.5 * np.sin(np.dstack([6 * x, 9 * y, 5 * (x + y)]))
    ramps, hues = np.dstack([x, y, 1 - x]), hsv_to_rgb(np.dstack([x, y**0, 1 - y / 2]))
    dithered = (ramps + rng.uniform(-1, 1, ramps.shape) / 255).clip(0, 1)
    for colours in (ramps, waves, hues, dithered):
        result, _ = round_trip(np.uint8(255 * colours))
        assert result.max_error <= 6
        assert result.output_bytes < 700 + x.size / 8


def test_a_dark_scene_keeps_its_detail(crop):
    dark = crop // 5
    assert rms(round_trip(dark)[1]) < 0.6 * rms(round_trip(crop)[1])


def test_a_blurred_photograph_is_not_held_to_the_bound_of_a_gradient(photo):
    assert not is_gradient(gaussian_filter(photo, (4, 4, 0)), 255)


def test_coloured_lights_on_black_get_the_finer_step_that_the_forecast_misses(rng, monkeypatch):
    sky = np.zeros((160, 160, 3))
    sky[tuple(rng.integers(160, size=(2, 150)))] = rng.uniform(100, 1500, (150, 3))
    sky = np.uint8(
        (gaussian_filter(sky, (0.8, 0.8, 0)) + rng.uniform(0, 2, sky.shape)).clip(0, 255)
    )
    checked = seen_distortion(sky, compress(sky, quality=80).pixels)
    monkeypatch.setattr(encoder, "_MOST_TRIES", 1)
    unchecked = seen_distortion(sky, compress(sky, quality=80).pixels)
    assert checked < distortion_at(78) and unchecked > distortion_at(77)


def test_a_banded_sky_is_not_taken_for_labels(photo):
    sky = gaussian_filter(photo[:120, :200, 1].astype(float), 40).repeat(3, 0).repeat(3, 1)
    sky = np.uint8(gaussian_filter(sky, 3))
    sky[:20, :20] = photo[200:220, 300:320, 1]
    assert compress(sky).layout == "patches"


def test_size_spends_its_bytes_as_quality_does(photo):
    result = compress(photo)
    sized = compress(photo, size=round(1.015 * result.output_bytes))
    assert (sized.psnr, sized.ssim) == pytest.approx((result.psnr, result.ssim), rel=0.005)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (33, 2, 3), (17, 17, 3), (20, 1100)])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float64])
def test_any_size_and_type_works(photo, shape, dtype):
    wide = np.tile(photo, (1, 2, 1))
    pixels = wide[200 : 200 + shape[0], 100 : 100 + shape[1], slice(3) if shape[2:] else 0]
    assert rms(round_trip(pixels.astype(dtype), quality=80)[1]) < 7
