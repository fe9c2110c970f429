"""The patches layout, through the API."""

import io
import re

import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage.metrics import structural_similarity

from mfcli import compress, decompress
from mfcli.errors import OptionError, TargetError


def measured_psnr(original, decoded):
    original = original.astype(float)
    peak = 255 if decoded.dtype == np.uint8 else np.ptp(original)
    return 10 * np.log10(1 / np.mean(np.square((original - decoded) / peak)))


def round_trip(pixels, **options):
    result = compress(pixels, **options)
    decoded = decompress(result.data).pixels
    assert (decoded.shape, decoded.dtype) == (pixels.shape, pixels.dtype)
    np.testing.assert_array_equal(decoded, result.pixels)
    return result, decoded


@pytest.mark.parametrize("target", [22, 30, 36, 45, 58])
def test_psnr_lands_just_above_the_target(crop, target):
    result, decoded = round_trip(crop, psnr=target)
    assert 0 <= measured_psnr(crop, decoded) - target <= 0.2
    assert result.psnr == pytest.approx(measured_psnr(crop, decoded), abs=1e-4)
    assert (result.layout, result.warnings) == ("patches", [])


@pytest.mark.parametrize("size", [300, 2000, 12000])
def test_size_nearly_fills_its_budget(crop, size):
    result, _ = round_trip(crop, size=size)
    assert 0.97 * size <= len(result.data) == result.output_bytes <= size


def test_a_budget_that_is_too_small_names_one_that_works(crop):
    with pytest.raises(TargetError, match="the least is --size") as refusal:
        compress(crop, size=20)
    least = int(re.search(r"--size (\d+)", str(refusal.value))[1])
    assert compress(crop, size=least).output_bytes <= least


def test_a_budget_beyond_need_gives_the_exact_image_and_says_so(crop):
    result, decoded = round_trip(crop, size=10**6)
    np.testing.assert_array_equal(decoded, crop)
    assert "stored exactly" in result.warnings[0]


def test_a_psnr_out_of_reach_names_one_that_works(crop):
    pixels = crop[:32, :32] / 7
    with pytest.raises(TargetError, match="the most is --psnr") as refusal:
        compress(pixels, psnr=200)
    most = float(str(refusal.value).split()[-1])
    assert compress(pixels, psnr=most).psnr >= most > 110


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("uint16", 0, 65535),
        ("uint16", 300, 700),
        ("uint16", 65000, 65535),
        ("int8", -128, 127),
        ("int16", -32768, 32767),
        ("int32", -(2**31), 2**31 - 1),
        ("uint32", 2**32 - 90000, 2**32 - 1),
        ("int64", -(2**40), 2**40),
        ("float32", -1e-20, 1e-20),
        ("float32", -3e38, 3e38),
        ("float64", 1e9, 1e9 + 20000),
    ],
)
@pytest.mark.parametrize("options", [{"psnr": 36}, {"rank": 40}])
def test_the_picture_survives_at_any_depth_and_span(crop, dtype, low, high, options):
    grey = crop[..., 1].astype(float)
    pixels = (low + (high - low) * ((grey - grey.min()) / np.ptp(grey))).astype(dtype)
    result, decoded = round_trip(pixels, **options)
    assert measured_psnr(pixels, decoded) == pytest.approx(result.psnr, abs=1e-3)
    assert 36 <= result.psnr <= (50 if "rank" in options else 36.2)
    assert 0.9 < result.ssim <= 1


def test_patches_take_an_offset_that_the_whole_layout_refuses(crop):
    pixels = 1e12 + crop
    assert 36 <= round_trip(pixels, psnr=36)[0].psnr <= 36.2
    with pytest.raises(TargetError, match="use --psnr"):
        compress(pixels, rank=9)


@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (1, 40), (33, 2, 3), (16, 16), (17, 17, 3)])
def test_any_size_works(photo, shape):
    pixels = photo[200 : 200 + shape[0], 300 : 300 + shape[1], slice(3) if shape[2:] else 0]
    result, _ = round_trip(pixels, psnr=36)
    assert result.psnr >= 36


@pytest.mark.parametrize(
    "value", [np.uint8([250, 3, 77]), np.uint16([0, 0, 0]), np.float32([0.1] * 3)]
)
def test_a_flat_image_is_exact_and_tiny(value):
    pixels = np.tile(value, (200, 300, 1))
    result, decoded = round_trip(pixels, psnr=36)
    np.testing.assert_array_equal(decoded, pixels)
    assert (result.rank, result.energy, result.warnings) == (1, 1, [])
    assert result.output_bytes < 200


def test_tiles_and_three_levels_join_up(photo):
    pixels = np.tile(photo[200:240, :, 1], (1, 4))
    result, decoded = round_trip(pixels, psnr=36)
    errors = np.square(decoded - pixels.astype(float)).mean(axis=0)
    assert 36 <= result.psnr <= 36.2
    assert errors[1020:1028].mean() < 1.5 * errors[420:428].mean()


@pytest.mark.parametrize("options", [{}, {"rank": 5}])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_alpha_is_exact(crop, rng, dtype, options):
    pixels = np.dstack([crop, rng.integers(256, size=crop.shape[:2])]).astype(dtype)
    _, decoded = round_trip(pixels, **options)
    np.testing.assert_array_equal(decoded[..., 3], pixels[..., 3])


def jpeg_bytes_at(pixels, psnr):
    points = []
    for quality in (20, 40, 60, 80, 90, 97):
        Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=quality, optimize=True)
        points.append((measured_psnr(pixels, np.array(Image.open(file))), len(file.getvalue())))
    decibels, sizes = np.array(points).T
    return np.exp(np.interp(psnr, decibels, np.log(sizes)))


def test_a_photograph_takes_under_half_the_bytes_of_jpeg(photo):
    result = compress(photo, psnr=32)
    assert result.output_bytes < 0.46 * jpeg_bytes_at(photo, result.psnr)


def test_a_screenshot_takes_under_half_the_bytes_of_jpeg():
    screen = Image.new("L", (320, 160), 245)
    draw = ImageDraw.Draw(screen)
    draw.rectangle((10, 10, 300, 60), fill=40)
    for line in range(10):
        draw.text((14, 12 + 14 * line), f"{line}: the quick brown fox {line**5}", 200 * (line < 3))
    result, _ = round_trip(np.array(screen), psnr=36)
    assert 36 <= result.psnr <= 36.2
    assert result.output_bytes < 0.55 * jpeg_bytes_at(np.array(screen), result.psnr)


@pytest.mark.parametrize(("dtype", "scale", "offset"), [("uint8", 1, 0), ("uint16", 2, 300)])
def test_ssim_is_that_of_scikit_image(photo, dtype, scale, offset):
    pixels = photo.astype(dtype) * scale + offset
    result = compress(pixels, rank=20)
    lumas = (image @ [0.299, 0.587, 0.114] for image in (pixels, result.pixels))
    expected = structural_similarity(*lumas, data_range=255 * scale)
    assert result.ssim == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"rank": 3, "psnr": 30},
        {"rank": 3, "layout": "patches"},
        {"size": 900, "layout": "whole"},
        {"layout": "tiles"},
        {"energy": 1.5},
        {"psnr": float("nan")},
        {"rank": 0},
        {"quality": 101},
        {"max_error": -1},
        {"max_error": 1, "layout": "patches"},
        {"metadata": "some"},
        {"plot_ranks": [3]},
    ],
)
def test_options_that_make_no_sense_are_refused(crop, options):
    with pytest.raises(OptionError):
        compress(crop, **options)
