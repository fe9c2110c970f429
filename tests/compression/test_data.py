"""With no options, what was measured is kept; and --max-error is never exceeded."""

from fractions import Fraction

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter, label
from skimage.segmentation import felzenszwalb, watershed

from mfcli import InputError, OptionError, compress, decompress
from mfcli.compression.container import PIXEL_TYPES
from tests.compression.recordings import rms


def round_trip(values, **options):
    result = compress(values, **options)
    decoded = decompress(result.data).pixels
    assert (decoded.shape, decoded.dtype) == (values.shape, values.dtype)
    assert decoded.tobytes() == result.pixels.tobytes()
    return result, decoded


@pytest.fixture
def measured(crop, rng):
    """From 100 to 2,100, with noise of 10."""
    smooth = gaussian_filter(crop[..., 1].astype(float), 2)
    return rng.normal(150 + 1900 * (smooth - smooth.min()) / np.ptp(smooth), 10)


def hot_pixels(values):
    values = values.astype(np.uint16)
    values[[3, 40, 41], [7, 50, 99]] = 65535
    return values, values == 65535


def no_data_border(values, blank=-32768):
    inside = values.astype(np.float32)
    values = np.pad(inside, 40, constant_values=blank)
    return values, values == blank


def sun(values):
    values = np.dstack([values / 2000] * 3).astype(np.float32)
    values[30:33, 30:33] = 5e4 + 1e3 * np.arange(27).reshape(3, 3, 3)
    return values, values > 10


def not_finite(values):
    values[10:30, 20:70], values[50, 3], values[60, 4] = np.nan, np.inf, -np.inf
    return values, ~np.isfinite(values)


def lowest_float(values):
    values[:, :9] = np.finfo(float).min
    return values, values < 0


ODD_VALUES = [hot_pixels, no_data_border, sun, not_finite, lowest_float]


@pytest.mark.parametrize("make", [*ODD_VALUES, lambda values: no_data_border(values, 0)])
def test_outliers_are_exact_and_the_rest_is_within_its_noise(measured, make):
    values, is_odd = make(measured)
    result, decoded = round_trip(values)
    assert decoded[is_odd].tobytes() == values[is_odd].tobytes()
    errors = decoded[~is_odd].astype(float) - values[~is_odd]
    peak = np.ptp(values[~is_odd])
    assert result.max_error == pytest.approx(np.abs(errors).max())
    assert 0 < result.max_error < peak / 350  # half of the noise
    assert result.psnr == pytest.approx(20 * np.log10(peak / rms(errors)), abs=0.01)
    assert result.outliers == is_odd.sum()
    assert result.output_bytes < np.count_nonzero(~is_odd)


@pytest.mark.parametrize("make", ODD_VALUES)
@pytest.mark.parametrize("target", [{"psnr": 36}, {"rank": 20}, {"size": 2500}, {"quality": 80}])
def test_no_target_lets_outliers_ruin_the_picture_or_flatter_it(measured, make, target):
    values, is_odd = make(measured)
    result, decoded = round_trip(values, **target)
    assert decoded[is_odd].tobytes() == values[is_odd].tobytes()
    errors = decoded[~is_odd].astype(float) - values[~is_odd]
    assert result.psnr == pytest.approx(20 * np.log10(np.ptp(values[~is_odd]) / rms(errors)), 1e-4)
    assert result.psnr > 30


def test_faint_detail_survives_beside_bright_noise(rng):
    light = np.geomspace(0.01, 100, 128) * np.ones((64, 1))
    values = (light * rng.normal(1, 0.02, light.shape)).astype(np.float32)
    assert np.abs(round_trip(values)[1] / values - 1).max() < 0.03


def test_the_error_is_small_beside_the_range_however_large_the_noise(rng):
    values = rng.integers(100, 2100, (60, 60), dtype=np.uint16)
    assert 0 < round_trip(values)[0].max_error <= 2000 / 256


def test_an_image_of_nothing_but_nan_comes_back():
    assert np.isnan(round_trip(np.full((9, 9), np.nan, np.float32))[1]).all()


def regions(rng, count):
    y, x = np.mgrid[:90, :120]
    rows, columns = rng.uniform(0, (90, 120), (count, 2)).T
    return np.hypot(y[..., None] - rows, x[..., None] - columns).argmin(axis=2)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32, np.float32])
def test_masks_and_labels_are_exact(rng, dtype):
    points = np.zeros((90, 120), int)
    points.flat[rng.choice(points.size, 200)] = np.arange(1, 201)
    for labels in (rng.random((90, 120)) < 0.3, regions(rng, 3) == 1, regions(rng, 200), points):
        result, decoded = round_trip(labels.astype(dtype))
        np.testing.assert_array_equal(decoded, labels)
        assert (result.max_error, result.output_bytes < labels.size / 3) == (0, True)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_ragged_thin_and_speckled_labels_are_exact(photo, rng, dtype):
    scene = photo[100:260, 200:400]
    speckled = np.where(rng.random((90, 120)) < 0.02, 250, regions(rng, 150))
    for labels in (
        felzenszwalb(scene, 30, min_size=20),
        watershed(scene[..., 1], 150, watershed_line=True),
        label(rng.random((60, 60)) < 0.4)[0],
        speckled,
        rng.integers(50, size=(40, 40)),
    ):
        labels = (labels % 256 * (1 if dtype == np.uint8 else 200)).astype(dtype)
        np.testing.assert_array_equal(round_trip(labels)[1], labels)


@pytest.mark.parametrize(("suffix", "clear"), [(".png", None), (".png", 3), (".tif", None)])
def test_labels_in_a_palette_keep_their_numbers(rng, tmp_path, suffix, clear):
    labels = np.uint8(2 * regions(rng, 100) + 1)
    image = Image.fromarray(labels)
    image.putpalette(np.tile(rng.integers(256, size=3 * 64), 4).tolist())  # colours repeat
    image.save(source := tmp_path / f"a{suffix}", transparency=clear)
    decompress(compress(source, width=1000).data, output := tmp_path / f"b{suffix}")
    with Image.open(source) as before, Image.open(output) as after:
        np.testing.assert_array_equal(after, labels)
        np.testing.assert_array_equal(after.convert("RGBA"), before.convert("RGBA"))


def test_a_photograph_on_a_blank_ground_is_not_taken_for_labels(crop):
    for subject in (crop, crop[..., :1]):
        pixels = np.pad(subject, ((90, 90), (90, 90), (0, 0)), constant_values=255)
        assert compress(pixels).layout == "patches"


def test_labels_in_colour_are_exact(rng):
    labels = rng.integers(256, size=(150, 3), dtype=np.uint8)[regions(rng, 150)]
    np.testing.assert_array_equal(round_trip(labels)[1], labels)


def test_eight_bits_from_an_instrument_are_exact(crop, tmp_path):
    tifffile.imwrite(tmp_path / "grey.tif", crop[..., 0])
    tifffile.imwrite(tmp_path / "slide.tif", crop, imagej=True, metadata={"unit": "um"})
    np.save(tmp_path / "array.npy", crop[..., 0])
    Image.fromarray(crop[..., 0]).save(tmp_path / "photograph.png")
    errors = {path.stem: compress(path).max_error > 0 for path in tmp_path.iterdir()}
    assert errors == {"grey": False, "slide": False, "array": False, "photograph": True}


def random_values(rng, dtype, shape):
    """Smooth, noisy or wild, and anywhere in the type's range. Also the size of their changes."""
    info = np.finfo(np.float32) if dtype.kind == "f" else np.iinfo(dtype)
    low, high = Fraction(float(info.min)) if dtype.kind == "f" else info.min, float(info.max)
    width = (high - float(low)) * rng.choice([1, 0.3, 2.0 ** -rng.integers(8 * dtype.itemsize)])
    field = gaussian_filter(rng.random(shape), rng.choice([0, 2])) + rng.normal(0, 0.002, shape)
    field = (field - field.min()) / (np.ptp(field) or 1)
    start = rng.choice([float(low), high - width, max(-width / 2, float(low))])
    values = (start + width * field).clip(float(low), np.nextafter(high, 0)).astype(dtype)
    if dtype.kind == "f":
        values *= dtype.type(10.0 ** -rng.choice([0, 38, 60]) if dtype.itemsize == 8 else 1)
        values.flat[rng.choice(values.size, 3)] = rng.choice([np.nan, np.inf, -0.0, 1e-44], 3)
    else:
        values ^= rng.integers(2, size=shape).astype(dtype)  # bits that no float holds
    finite = values[np.isfinite(values)].astype(float)
    return values, np.ptp(finite) if len(finite) else 0


@pytest.mark.parametrize("dtype", list(map(np.dtype, PIXEL_TYPES)))
@pytest.mark.parametrize("shape", [(1, 1), (2, 37), (45, 33, 3), (3, 9, 30), (18, 26, 5)])
def test_max_error_is_never_exceeded(dtype, shape):
    rng = np.random.default_rng([PIXEL_TYPES.index(dtype.name), *shape])
    for share in (0, 10 ** rng.uniform(-9, -3), 10 ** rng.uniform(-3, 0.3)):
        values, width = random_values(rng, dtype, shape)
        result, decoded = round_trip(values, max_error=(bound := share * width))
        is_finite = np.isfinite(values)
        assert decoded[~is_finite].tobytes() == values[~is_finite].tobytes()
        pairs = zip(values[is_finite].tolist(), decoded[is_finite].tolist(), strict=True)
        largest = max((abs(one - other) for one, other in pairs), default=0)
        assert largest <= bound
        assert result.max_error == pytest.approx(largest)
        assert share or decoded.tobytes() == values.tobytes()


def test_tiles_join_up(photo):
    wide = np.tile(photo[:20], (1, 2, 1))
    assert np.abs(round_trip(wide, max_error=3)[1].astype(int) - wide).max() == 3


def test_lossless_is_smaller_than_png_even_if_levels_were_scaled_up(photo, sample_media):
    size = compress(photo, max_error=0).output_bytes
    assert size < 0.85 * (sample_media / "photo.png").stat().st_size
    assert compress(photo * np.uint16(257), max_error=0).output_bytes < 1.02 * size


def test_a_format_with_its_own_errors_is_refused_for_a_bound(crop, tmp_path):
    with pytest.raises(OptionError, match=r"needs \.png"):
        compress(crop, tmp_path / "a.jpg", max_error=2)


def test_a_bound_is_refused_for_colours_that_are_converted(crop, tmp_path):
    Image.fromarray(crop).convert("CMYK").save(tmp_path / "a.tif")
    with pytest.raises(InputError, match="CMYK"):
        compress(tmp_path / "a.tif", max_error=0)
