"""`mf compress` and `mf decompress`, on real files."""

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms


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


def test_orientation_and_profile_survive_and_position_does_not(mf, tmp_path, crop):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8825)[0x12] = "SECRET PLACE"
    Image.fromarray(crop[:20, :40]).save(tmp_path / "a.jpg", exif=exif, icc_profile=profile)
    assert b"SECRET" in (tmp_path / "a.jpg").read_bytes()
    mf("compress", "a.jpg")
    mf("decompress", "a.mfz")
    decoded = Image.open(tmp_path / "a.decoded.png")
    assert (decoded.size, decoded.info["icc_profile"], dict(decoded.getexif())) == (
        (20, 40),
        profile,
        {},
    )
    assert psnr_of(tmp_path / "a.decoded.png", np.rot90(Image.open(tmp_path / "a.jpg"), -1)) >= 36
    assert b"SECRET" not in (tmp_path / "a.mfz").read_bytes()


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


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (("compress", "small.png", "--rank", 3, "--size", "9kB"), 2, "one target"),
        (("compress", "small.png", "--size", 10), 1, "the least is"),
        (("compress", "small.png", "-o", "small.png", "--overwrite"), 1, "input"),
        (("decompress", "small.png"), 1, "not a .mfz file"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(mf, tmp_path, small, arguments, status, cause):
    (line,) = mf(*arguments, status=status).stderr.splitlines()
    assert cause in line
    assert [path.name for path in tmp_path.iterdir()] == [small]
