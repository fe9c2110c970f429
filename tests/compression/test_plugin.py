"""Pillow and imageio open .mfz files once the plugin is imported."""

import io

import imageio.v3 as iio
import numpy as np
import pytest
from PIL import Image, ImageSequence

import mfcli.plugin
from tests.compression.recordings import cells, recorded


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.mfz"


@pytest.mark.parametrize(
    ("dtype", "samples", "mode"),
    [
        ("uint8", 0, "L"),
        ("uint8", [0, 1], "LA"),
        ("uint8", [0, 1, 2], "RGB"),
        ("uint8", [0, 1, 2, 0], "RGBA"),
        ("uint16", 0, "I;16"),
        ("int16", 0, "I"),
        ("float32", 0, "F"),
    ],
)
def test_both_give_the_pixels_of_an_image(crop, path, dtype, samples, mode):
    pixels = mfcli.compress(crop[:30, :40, samples].astype(dtype), path).pixels
    with Image.open(path) as image:
        assert (image.format, image.mode, image.size) == ("MFZ", mode, (40, 30))
        np.testing.assert_array_equal(image, pixels)
        assert image.crop((0, 0, 9, 5)).size == (9, 5)
    np.testing.assert_array_equal(iio.imread(path), pixels, strict=True)


def test_a_stack_comes_whole_or_frame_by_frame(rng, path):
    stack = recorded(rng, cells(rng, 20, 9, 12))
    mfcli.compress(np.stack([stack, 2 * stack], axis=-1), path)
    pixels = mfcli.decompress(path).pixels
    for source in (path, path.read_bytes(), io.BytesIO(path.read_bytes())):
        np.testing.assert_array_equal(iio.imread(source), pixels, strict=True)
    np.testing.assert_array_equal(iio.imread(path, index=7), pixels[7])
    np.testing.assert_array_equal(list(iio.imiter(path)), pixels)
    assert iio.improps(path).shape == pixels.shape
    with Image.open(path) as image:
        pages = [np.array(page) for page in ImageSequence.Iterator(image)]
        image.seek(3)
        np.testing.assert_array_equal(image, pixels[1, ..., 1])
    np.testing.assert_array_equal(pages, np.moveaxis(pixels, 3, 1).reshape(-1, 9, 12))


def test_what_pillow_cannot_hold_is_refused_and_imageio_reads_it(crop, path):
    pixels = mfcli.compress(crop / 7, path).pixels
    with pytest.raises(OSError, match="use imageio"):
        Image.open(path)
    np.testing.assert_array_equal(iio.imread(path), pixels, strict=True)


def test_a_damaged_file_is_an_os_error_and_other_formats_still_open(crop, path):
    path.write_bytes(mfcli.compress(crop).data[:-9])
    for read in (Image.open, iio.imread):
        with pytest.raises(OSError, match="damaged"):
            read(path)
    png = iio.imwrite("<bytes>", crop, extension=".png")
    for source in (png, io.BytesIO(png)):
        np.testing.assert_array_equal(iio.imread(source), crop)
