"""`mf compress` and `mf decompress`, on real files."""

import re

import numpy as np
import pytest
import tifffile
from PIL import Image

from mfcli import compress


@pytest.fixture
def small(crop, tmp_path):
    Image.fromarray(crop).save(tmp_path / "small.png")
    return "small.png"


def psnr_of(path, original):
    return 10 * np.log10(255**2 / np.mean((np.array(Image.open(path), float) - original) ** 2))


def test_the_report_is_true_of_the_files(mf, tmp_path, small, crop):
    report = mf("compress", small, "--json").report
    size = (tmp_path / "small.mfz").stat().st_size
    assert report["outputs"] == {"mfz": "small.mfz"}
    assert (report["input_bytes"], report["output_bytes"]) == (
        (tmp_path / small).stat().st_size,
        size,
    )
    assert report["bits_per_pixel"] == pytest.approx(8 * size / (75 * 101))
    mf("decompress", "small.mfz")
    assert psnr_of(tmp_path / "small.decoded.png", crop) == pytest.approx(report["psnr"], abs=1e-3)


def test_an_image_output_is_measured_as_written(mf, tmp_path, small, crop):
    report = mf("compress", small, "--psnr", 50, "-o", "out.jpg", "--json").report
    assert psnr_of(tmp_path / "out.jpg", crop) == pytest.approx(report["psnr"], abs=1e-3)
    assert "below the target" in report["warnings"][-1]


def test_a_photograph_comes_back_upright(mf, tmp_path, crop):
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(crop[:20, :40]).save(tmp_path / "a.jpg", exif=exif)
    mf("compress", "a.jpg", "--psnr", 36)
    mf("decompress", "a.mfz")
    assert psnr_of(tmp_path / "a.decoded.png", np.rot90(Image.open(tmp_path / "a.jpg"), -1)) >= 36


@pytest.mark.parametrize(
    ("name", "size"),
    [("a.jpg", 30_000), ("a.webp", 3000), ("a.avif", 1500), ("a.png", 9000), ("a.tif", 9000)],
)
def test_size_binds_the_file_that_is_named(photo, crop, tmp_path, name, size):
    pixels = photo if name == "a.jpg" else crop
    result = compress(pixels, tmp_path / name, size=size)
    assert 0.8 * size < (tmp_path / name).stat().st_size == result.output_bytes <= size
    assert psnr_of(tmp_path / name, pixels) == pytest.approx(result.psnr, abs=1e-3)
    assert result.psnr > 25


def test_a_batch_is_decoded_to_the_format_that_is_asked_for(mf, tmp_path, crop):
    for name in ("a", "b"):
        compress(crop, tmp_path / "in" / f"{name}.mfz")
    mf("decompress", "in", "-o", "out", "--format", "JPG", "-j", 1)
    found = {path.name: Image.open(path).format for path in (tmp_path / "out").glob("[ab]*")}
    assert found == {"a.decoded.jpg": "JPEG", "b.decoded.jpg": "JPEG"}


def test_depth_survives_and_picks_the_format(mf, tmp_path):
    ramp = np.linspace(0, 65535, 64 * 64).reshape(64, 64)
    Image.fromarray(ramp.astype(np.uint16)).save(tmp_path / "png.png")
    for name, values in {"big": ramp.astype(">u2"), "signed": (ramp - 32768).astype("i2")}.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", values, byteorder=">")
    mf("compress", ".", "-o", "packed", "--psnr", 70, "-j", 1)
    mf("decompress", "packed", "-j", 1)
    for name in ("png", "big"):
        np.testing.assert_allclose(Image.open(tmp_path / f"{name}.decoded.png"), ramp, atol=400)
    signed = tifffile.imread(tmp_path / "signed.decoded.tif")
    assert signed.dtype == np.int16
    np.testing.assert_allclose(signed, ramp - 32768, atol=400)


def test_an_output_larger_than_its_input_is_written_and_remarked_on(mf, tmp_path, crop):
    Image.fromarray(crop).save(tmp_path / "a.jpg", quality=10)
    assert "larger than the input" in mf("compress", "a.jpg", "--psnr", 55).stderr
    assert (tmp_path / "a.mfz").exists()


def test_the_plot_is_drawn(mf, tmp_path, small):
    mf("compress", small, "--rank", 12, "--plot", "plot.svg")
    drawing = (tmp_path / "plot.svg").read_text()
    assert all(text in drawing for text in ("rank 3,", "rank 12,", "JPEG", "WebP", "mf, patches"))


def test_the_plot_shows_the_ranks_that_are_named(mf, tmp_path, crop):
    values = crop[:40, :40, 0].astype(np.float32)
    values[0] = np.nan
    np.save(tmp_path / "a.npy", values)
    mf("compress", "a.npy", "--plot", "plot.svg", "--plot-ranks", "2,7")
    assert re.findall(r"rank (\d+),", (tmp_path / "plot.svg").read_text()) == ["2", "7"]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (("compress", "small.png", "--rank", 3, "--size", "9kB"), 2, "one target"),
        (("compress", "small.png", "--size", 10), 1, "the least is"),
        (("compress", "small.png", "-o", "small.png", "--overwrite"), 1, "input"),
        (("compress", "small.png", "--size", 900, "-o", "a.bmp"), 1, "the least is"),
        (("compress", "small.png", "--frame", 1), 1, "no frame 1"),
        (("decompress", "small.png"), 1, "not a .mfz file"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(mf, tmp_path, small, arguments, status, cause):
    (line,) = mf(*arguments, status=status).stderr.splitlines()
    assert cause in line
    assert [path.name for path in tmp_path.iterdir()] == [small]
