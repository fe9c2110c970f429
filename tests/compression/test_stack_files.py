"""Stacks of every kind of file come back with their type, axes, timing and calibration."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from mfcli import InputError, OutputError, compress, decompress
from mfcli.media.identify import Media, open_clip
from tests.compression.recordings import NOISE, cells, recorded, rms
from tests.media.making import ffmpeg


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def restored(source, output="back.tif", **options):
    compress(source, "packed.mfz", **options)
    decompress("packed.mfz", output)
    return Path(output)


def frames_of(path):
    return list(open_clip(Path(path)).frames())


def test_the_commands_keep_all_frames_and_denoise(mf, rng):
    light = cells(rng, 60)
    fields = {"axes": "TYX", "finterval": 0.05, "unit": "um"}
    tifffile.imwrite("a.tif", recorded(rng, light), imagej=True, resolution=(2, 4), metadata=fields)
    assert "60 frames" in mf("compress", "a.tif").stdout
    assert mf("decompress", "a.mfz", "--start", 1, "--end", 2, "--json").report["frames"] == 20
    mf("compress", "a.tif", "-o", "clean.tif")
    clean = tifffile.imread("clean.tif")
    assert rms(clean - light) < NOISE / 3
    with tifffile.TiffFile("a.decoded.tif") as file:
        np.testing.assert_array_equal(file.asarray(), clean[20:40])
        assert (file.is_bigtiff, file.series[0].axes) == (False, "TYX")
        assert (file.imagej_metadata["finterval"], file.imagej_metadata["unit"]) == (0.05, "um")
        assert file.pages.first.get_resolution() == (2, 4)


@pytest.mark.parametrize("axes", ["TCYX", "TZCYX", "ZCYX", "CYX", "ZYX", "TYXS"])
@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_axes_come_back(rng, axes, kind):
    shape = [{"T": 5, "Z": 4, "C": 2, "Y": 10, "X": 12, "S": 3}[axis] for axis in axes]
    dtype = np.uint8 if "S" in axes else np.uint16 if kind == "imagej" else np.float64
    values = rng.integers(256, size=shape).astype(dtype)
    photometric = "rgb" if "S" in axes else "minisblack"
    tifffile.imwrite("a.tif", values, photometric=photometric, metadata={"axes": axes}, **{kind: 1})
    with tifffile.TiffFile(restored("a.tif", max_error=0)) as file:
        assert (file.series[0].axes, file.is_imagej or file.is_ome) == (axes, True)
        np.testing.assert_array_equal(file.asarray(), values, strict=True)


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64"])
def test_types_that_imagej_lacks_keep_their_calibration(rng, dtype):
    values = rng.integers(100, size=(5, 10, 12)).astype(dtype)
    fields = {"axes": "TYX", "finterval": 2, "unit": "um"}
    tifffile.imwrite("a.tif", values, resolution=(2, 4), metadata=fields)
    back = restored("a.tif", max_error=0)
    assert Media(back).description.format.calibration == ((0.5, 0.25), "um", 2, None)
    np.testing.assert_array_equal(tifffile.imread(back), values, strict=True)


def test_a_stack_with_a_lookup_table_keeps_its_values(rng):
    values = rng.integers(256, size=(5, 10, 12), dtype=np.uint8)
    table = rng.integers(65536, size=(3, 256), dtype=np.uint16)
    tifffile.imwrite("a.tif", values, imagej=True, colormap=table, metadata={"axes": "TYX"})
    np.testing.assert_array_equal(tifffile.imread(restored("a.tif", max_error=0)), values)


def test_each_channel_is_judged_by_its_own_noise_and_keeps_its_name(rng):
    light = cells(rng, 40, 24, 30)
    values = np.stack([recorded(rng, light), 30 * recorded(rng, light)], axis=1).astype(np.uint32)
    fields = {"axes": "TCYX", "Channel": {"Name": ["GFP <é>", "=red"]}}
    tifffile.imwrite("a.tif", values, ome=True, metadata=fields)
    back = restored("a.tif")
    for channel, gain in enumerate((1, 30)):
        assert rms(tifffile.imread(back)[:, channel] / gain - light) < NOISE / 2
    assert Media(back).pictures.axes.channels.names == ["GFP <é>", "=red"]


def test_series_are_never_dropped_in_silence():
    with tifffile.TiffWriter("a.tif") as writer:
        for side in (8, 8, 20):
            writer.write(np.ones((side, side), np.uint8), metadata=None)
    with pytest.raises(InputError, match="choose one with --series"):
        compress("a.tif")
    assert compress("a.tif", series=0).frames == 2


@pytest.mark.parametrize("shape", [(6, 10, 12), (6, 10, 12, 2), (6, 10, 12, 3), (6, 10, 12, 5)])
def test_an_array_comes_back_in_its_shape(rng, shape):
    np.save("a.npy", values := rng.normal(size=shape).astype(np.float32))
    np.testing.assert_array_equal(np.load(restored("a.npy", "b.npy", max_error=0)), values)


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp"])
def test_an_animation_keeps_its_frames_delays_and_transparency(suffix):
    frames = np.zeros((4, 20, 30, 4), np.uint8)
    for index, frame in enumerate(frames):
        frame[5:15, 4 * index : 4 * index + 9] = 255, 60 * index, 0, 255
    first, *others = map(Image.fromarray, frames)
    options = {
        "duration": [100, 100, 500, 100],
        "lossless": True,
        "disposal": 1 + (suffix == ".gif"),
    }
    first.save(f"a{suffix}", save_all=True, append_images=others, **options)
    back = restored(f"a{suffix}")
    assert [frame.time for frame in frames_of(back)] == pytest.approx([0, 0.1, 0.2, 0.7])
    shown = tifffile.imread(back)
    np.testing.assert_array_equal(shown * (shown[..., 3:] > 0), frames)


def test_a_folder_is_one_stack_only_when_asked(mf, rng):
    Path("frames").mkdir()
    values = rng.integers(999, size=(12, 8, 9), dtype=np.uint16)
    for index, frame in enumerate(values):
        Image.fromarray(frame).save(f"frames/{index}.png")
    mf("compress", "frames", "--sequence", "--max-error", 0)
    np.testing.assert_array_equal(decompress("frames.mfz").pixels, values)


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv422p10le", "gray16le"])
def test_a_video_is_lossless_in_its_own_samples(pixels):
    ffmpeg(
        f"-f lavfi -i testsrc=s=34x26:r=30000/1001:d=0.6 -pix_fmt {pixels} -c:v ffv1", Path("a.mkv")
    )
    back = restored("a.mkv", "b.mkv", max_error=0)
    for before, after in zip(frames_of("a.mkv"), frames_of(back), strict=True):
        assert after.time == pytest.approx(before.time, abs=1e-3)
        assert all(map(np.array_equal, before.planes, after.planes))
    assert decompress("packed.mfz", "c.tif").frames == len(tifffile.imread("c.tif")) == 18
    assert decompress("packed.mfz", "c.png", frame=4).width == Image.open("c.png").width == 34


def test_a_stack_is_never_cut_down_to_one_image(rng):
    stack = recorded(rng, cells(rng, 5))
    with pytest.raises(OutputError, match="cannot hold a stack"):
        compress(stack, "a.png")
    for name in ("a.png", "a.mp4"):
        with pytest.raises(OutputError, match="cannot hold"):
            decompress(compress(stack).data, name)
    assert not list(Path().iterdir())


def test_a_stack_that_is_cut_short_is_reported_as_damaged(rng):
    tifffile.imwrite("a.tif", recorded(rng, cells(rng, 30)), imagej=True, metadata={"axes": "TYX"})
    Path("a.tif").write_bytes(Path("a.tif").read_bytes()[:150_000])
    result = compress("a.tif")
    assert (result.status, result.frames) == ("damaged", 21)


def test_an_opaque_clip_of_twelve_bits_stays_opaque():
    prores = "-frames:v 3 -c:v prores_ks -profile:v 4 -pix_fmt yuva444p10le"
    ffmpeg("-f lavfi -i testsrc=s=32x32", prores, Path("a.mov"))
    assert (tifffile.imread(restored("a.mov"))[..., 3] == 65535).all()
    decompress("packed.mfz", "still.png", frame=0)
    assert (Media(Path("still.png")).picture().alpha == 65535).all()
