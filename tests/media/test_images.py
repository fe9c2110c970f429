"""Reading and writing still images."""

import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from mfcli.errors import InputError, LimitError, OutputError
from mfcli.media.identify import read_image
from mfcli.media.images.writing import round_trip, write_image
from mfcli.media.picture import Picture, cast
from tests.media.making import chart, kind_of

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
CHART = chart(1)[0]
RAMP = np.arange(65536, dtype=np.uint16).reshape(256, 256)


def random_values(dtype, channels):
    top = 1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max
    return (np.random.default_rng(0).random((7, 5, channels)) * top).astype(dtype)


def png_file(path, size, depth, rows=b"", **chunks):
    """A grey PNG put together by hand."""
    header = struct.pack(">IIBBBBB", *size, depth, 0, 0, 0, 0)
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(rows), "IEND": b""}
    data = b"\x89PNG\r\n\x1a\n"
    for kind, content in parts.items():
        body = kind.encode() + content
        data += len(content).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("suffix", "dtype"),
    [
        (".png", "u1"),
        (".PNG", "u2"),
        (".tif", "u1"),
        (".tif", "u2"),
        (".tif", "i2"),
        (".tiff", "f4"),
        (".tif", "f8"),
    ],
)
def test_lossless_formats_keep_depth_alpha_and_profile(tmp_path, suffix, dtype, channels):
    picture = Picture.from_array(random_values(dtype, channels), PROFILE)
    write_image(tmp_path / f"a{suffix}", picture)
    again = read_image(tmp_path / f"a{suffix}")
    assert np.array_equal(again.to_array(), picture.to_array())
    assert (again.pixels.dtype, again.icc, again.warnings) == (dtype, PROFILE, ())


@pytest.mark.parametrize(
    ("suffix", "error"), [(".webp", 0), (".bmp", 0), (".jpg", 2), (".avif", 2)]
)
def test_other_formats_keep_their_colours(tmp_path, suffix, error):
    write_image(tmp_path / f"a{suffix}", Picture(CHART, icc=PROFILE))
    again = read_image(tmp_path / f"a{suffix}")
    assert np.abs(again.pixels - CHART.astype(int)).mean() <= error
    assert again.icc == (None if suffix == ".bmp" else PROFILE)


@pytest.mark.parametrize(
    ("name", "dtype", "channels", "cause"),
    [
        ("a.jpg", "u1", 4, "transparency; use .png"),
        ("a.webp", "u2", 3, "uint16 pixels; use .png"),
        ("a.png", "f4", 1, "float32 pixels; use .tif"),
        ("a.xyz", "u1", 3, "use one of"),
    ],
)
def test_a_format_that_would_lose_data_is_refused(tmp_path, name, dtype, channels, cause):
    with pytest.raises(OutputError, match=cause):
        write_image(tmp_path / name, Picture.from_array(random_values(dtype, channels)))
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("suffix", "mode"), [(".jpg", "RGB"), (".png", "P"), (".tif", "L"), (".webp", "RGB")]
)
def test_orientation_is_applied(tmp_path, suffix, mode, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(CHART).convert(mode).save(tmp_path / f"a{suffix}", exif=exif)
    with (tmp_path / f"a{suffix}").open("rb") as file:
        expected = ImageOps.exif_transpose(Image.open(file)).convert("L" if mode == "L" else "RGB")
    assert expected.size == ((48, 64) if orientation > 4 else (64, 48))
    assert np.array_equal(read_image(tmp_path / f"a{suffix}").to_array(), expected)


@pytest.mark.parametrize(
    "options", [{"byteorder": ">"}, {"compression": "lzw", "predictor": True}, {"tile": (64, 64)}]
)
def test_a_sixteen_bit_ramp_survives_any_tiff_layout(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", RAMP, **options)
    assert np.array_equal(read_image(tmp_path / "a.tif").to_array(), RAMP)


@pytest.mark.parametrize(
    ("stored", "options", "shown"),
    [
        (np.moveaxis(CHART, 2, 0), {"photometric": "rgb", "planarconfig": "separate"}, CHART),
        (65535 - RAMP, {"photometric": "miniswhite"}, RAMP),
        (RAMP % 3 == 0, {"photometric": "miniswhite"}, 255 * (RAMP % 3 != 0)),
        (
            np.uint8([[0, 1]]),
            {"colormap": np.tile(np.uint16([[65535], [0], [257]]), 256)},
            [[[255, 0, 1]] * 2],
        ),
        (
            np.uint8([[[50, 20, 0, 51]]]),
            {"photometric": "rgb", "extrasamples": ["assocalpha"]},
            [[[250, 100, 0, 51]]],
        ),
        (np.uint8([[[255, 0, 0, 0]]]), {"photometric": "separated"}, [[[0, 255, 255]]]),
        (np.uint16([[[1, 0, 35, 0]]]), {"photometric": "separated"}, [[[65534, 65535, 65500]]]),
    ],
)
def test_tiff_samples_become_grey_or_rgb(tmp_path, stored, options, shown):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert np.array_equal(read_image(tmp_path / "a.tif").to_array(), shown)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "CMYK", {"quality": 95}),
        ("a.tif", "YCbCr", {}),
        ("a.tif", "YCbCr", {"compression": "jpeg", "quality": 95}),
        ("a.tif", "LAB", {}),
    ],
)
def test_other_colour_spaces_become_rgb(tmp_path, name, mode, options):
    Image.fromarray(CHART).convert(mode).save(tmp_path / name, **options)
    picture = read_image(tmp_path / name)
    assert np.abs(picture.to_array() - CHART.astype(int)).mean() < 3


def test_deep_lab_keeps_its_depth(tmp_path):
    """By CSS Color 4, lab(54.29 80.8 69.89) is sRGB's red and lab(50 0 0) a grey of 0.4663."""
    stored = np.array([[[54.29 * 655.35, 80.8 * 256, 69.89 * 256], [50 * 655.35, 0, 0]]])
    tifffile.imwrite(tmp_path / "a.tif", stored.round().astype(np.uint16), photometric="cielab")
    shown = read_image(tmp_path / "a.tif").pixels[0] / 65535
    assert shown.ravel() == pytest.approx([1, 0, 0, 0.4663, 0.4663, 0.4663], abs=0.004)


@pytest.mark.parametrize(("kind", "channels"), [(b"P5", 1), (b"P6", 3)])
def test_netpbm_keeps_its_stored_values(tmp_path, kind, channels):
    values = random_values("u2", channels) >> 4
    (tmp_path / "a.pnm").write_bytes(
        kind + b"\n# camera\n5 7\n4095\n" + values.astype(">u2").tobytes()
    )
    assert np.array_equal(read_image(tmp_path / "a.pnm").pixels, values)


@pytest.mark.parametrize(
    ("depth", "row", "key", "shown"),
    [
        (4, b"\x3f", 3, [[51, 0], [255, 255]]),
        (16, b"\x01\x00\xff\xff", 65535, [[256, 65535], [65535, 0]]),
    ],
)
def test_a_grey_colour_key_becomes_alpha(tmp_path, depth, row, key, shown):
    path = png_file(tmp_path / "a.png", (2, 1), depth, b"\0" + row, tRNS=key.to_bytes(2))
    assert read_image(path).to_array().tolist() == [shown]


@pytest.mark.parametrize("name", ["a.png", "a.gif"])
def test_palette_transparency_becomes_alpha(tmp_path, name):
    image = Image.fromarray(CHART).quantize()
    image.save(tmp_path / name, transparency=image.getpixel((0, 0)))
    assert np.array_equal(read_image(tmp_path / name).alpha == 0, CHART[..., 0] == 255)


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp", ".tif"])
def test_several_frames_make_a_clip_and_a_warning(tmp_path, suffix):
    first, *rest = map(Image.fromarray, chart(3))
    first.save(tmp_path / f"one{suffix}")
    first.save(tmp_path / f"many{suffix}", save_all=True, append_images=rest)
    assert [kind_of(tmp_path / f"{stem}{suffix}") for stem in ("one", "many")] == ["image", "clip"]
    assert "only the first" in read_image(tmp_path / f"many{suffix}").warnings[0]


def test_previews_are_not_frames(tmp_path):
    image = Image.fromarray(CHART)
    image.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[image.reduce(2)])
    tifffile.imwrite(tmp_path / "a.tif", CHART[::2, ::2], subfiletype=1)
    tifffile.imwrite(tmp_path / "a.tif", CHART, append=True)
    for path in tmp_path.iterdir():
        picture = read_image(path)
        assert (kind_of(path), picture.pixels.shape, picture.warnings) == ("image", CHART.shape, ())


@pytest.mark.parametrize(
    "suffix", [".jpg", ".png", ".tif", ".webp", ".bmp", ".gif", ".avif", ".ppm"]
)
def test_a_truncated_image_is_refused(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    Image.effect_noise((64, 64), 50).convert("RGB").save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="damaged"):
        read_image(path)


def test_refusals_name_their_cause(tmp_path):
    from imagecodecs import jpeg8_encode

    (tmp_path / "empty.png").touch()
    (tmp_path / "script.png").write_text("%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n")
    (tmp_path / "deep.jpg").write_bytes(jpeg8_encode(RAMP >> 4, bitspersample=12))
    causes = {
        "empty.png": "empty",
        "script.png": "not an image",
        "deep.jpg": "12-bit",
        "/dev/null": "not a regular file",
        "none.png": "no such file",
        ".": "a folder",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_image(tmp_path / name)


def test_the_limit_on_pixels_is_ours_and_comes_from_the_header(tmp_path):
    with pytest.raises(LimitError, match=r"30000x20000.*500 megapixels"):
        read_image(png_file(tmp_path / "a.png", (30_000, 20_000), 8))
    assert kind_of(png_file(tmp_path / "b.png", (20_000, 15_000), 8)) == "image"


def test_gray_and_width_reduce_pixels_and_alpha(tmp_path):
    write_image(tmp_path / "a.png", Picture(CHART, CHART[..., 0], PROFILE))
    picture = read_image(tmp_path / "a.png", gray=True, width=32)
    expected = Image.fromarray(CHART).convert("L").reduce(2)
    assert np.abs(picture.pixels[..., 0].astype(int) - expected).max() <= 1
    assert (picture.alpha.shape, picture.icc) == ((24, 32), None)


@pytest.mark.parametrize("encoding", ["JPEG", "WEBP"])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_round_trip_trades_bytes_for_error(sample_media, encoding, channels):
    pixels = read_image(sample_media / "photo.png").pixels[:96, :96, :channels]
    (few, rough), (many, fine) = (round_trip(pixels, encoding, quality) for quality in (20, 90))
    assert few < many
    assert np.std(rough - pixels.astype(int)) > np.std(fine - pixels.astype(int))


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4"])
def test_cast_clips_and_never_wraps(dtype):
    limits = np.iinfo(dtype)
    assert cast(np.float32([-1e12, 1.6, 1e12]), dtype).tolist() == [limits.min, 2, limits.max]


def test_a_plain_png_needs_no_heavy_import(sample_media):
    script = (
        "import sys, pathlib; from mfcli.media.identify import read_image;"
        "read_image(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, sample_media / "photo.png"]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert not loaded & {"cv2", "tifffile", "imagecodecs", "imageio_ffmpeg", "PIL.TiffImagePlugin"}


def test_a_broken_profile_does_not_stop_a_bmp(tmp_path):
    write_image(tmp_path / "a.bmp", Picture(CHART, icc=b"junk"))
    assert np.array_equal(read_image(tmp_path / "a.bmp").pixels, CHART)
