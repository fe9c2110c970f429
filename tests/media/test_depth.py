"""Video keeps its own samples, and means what its tags say."""

import os

import numpy as np
import pillow_heif
import pytest
from imagecodecs import apng_encode, avif_decode, avif_encode, png_decode
from imageio_ffmpeg import get_ffmpeg_exe
from PIL import Image

import mfcli
from mfcli.media.identify import open_clip, read_image
from tests.media.making import (
    CORNERS,
    H264,
    HEIGHT,
    WIDTH,
    chart,
    colour_error,
    encode,
    ffmpeg,
    read,
    yuv,
)

HOLES = np.zeros((4, HEIGHT, WIDTH), bool)
HOLES[2, :4, :8] = True


def samples(path, layout):
    """What ffmpeg decodes, a frame to a row."""
    raw = ffmpeg("-i", path, f"-fps_mode passthrough -pix_fmt {layout} -f rawvideo -")
    return np.frombuffer(raw, "<u2" if layout.endswith("le") else "u1").reshape(len(HOLES), -1)


def grainy(path, layout, size=f"{WIDTH}x{HEIGHT}", codec="ffv1"):
    source = (
        f"testsrc2={size}:10:d=0.4,format=gbrap16le,geq=r='random(1)*6e4':g=Y*999:b=X*999:a=X*900"
    )
    ffmpeg(f"-f lavfi -i {source} -vf scale={size} -pix_fmt {layout} -c:v {codec}", path)
    return path


@pytest.mark.parametrize(
    ("layout", "suffix"),
    [
        *((layout, ".mp4") for layout in ("yuv422p10le", "yuv422p", "yuv444p", "yuv420p12le")),
        *((layout, ".mp4") for layout in ("yuv411p", "gray12le", "gbrp10le", "yuva444p10le")),
        ("yuv422p10le", ".mkv"),
        ("yuv420p10le", ".webm"),
        ("bgra", ".mov"),
    ],
)
def test_fill_keeps_the_files_own_samples(tmp_path, layout, suffix):
    source, output = grainy(tmp_path / "in.mkv", layout), tmp_path / f"out{suffix}"
    assert mfcli.fill(source, output, holes=HOLES).lossless
    assert open_clip(output).layout.planes == open_clip(source).layout.planes
    before, after = samples(source, layout), samples(output, layout)
    assert np.array_equal(before[[0, 1, 3]], after[[0, 1, 3]])
    assert 0 < np.count_nonzero(before[2] != after[2]) <= 3 * HOLES.sum()


def test_lossless_video_keeps_an_odd_size(tmp_path):
    source = grainy(tmp_path / "in.mkv", "yuv420p", "63x47")
    mfcli.fill(source, tmp_path / "out.mp4", holes=np.zeros((47, 63), bool))
    assert np.array_equal(samples(source, "yuv420p"), samples(tmp_path / "out.mp4", "yuv420p"))


@pytest.mark.parametrize("options", [{"gray": True}, {"width": 32}, {"lossy": True}])
def test_what_is_converted_is_not_called_lossless(tmp_path, options):
    source = grainy(tmp_path / "in.mkv", "yuv422p10le")
    assert mfcli.fill(source, tmp_path / "out.mp4", holes=HOLES, **options).lossless is False


@pytest.mark.parametrize("layout", ["yuv422p10le", "yuv420p12le", "gray10le", "yuv411p"])
def test_every_output_of_separate_is_made_and_the_plate_has_the_depth(tmp_path, layout):
    ramp = np.tile(np.linspace(20_000, 30_000, 258).astype(np.uint16), (6, 16, 1))
    path = encode(tmp_path / "a.mkv", f"-c:v ffv1 {yuv(layout=layout)}", ramp)
    outputs = "plate,background,foreground,preview,residual,factors"
    result = mfcli.separate(path, tmp_path, outputs=outputs, plot=tmp_path / "plot.png")
    plate = read_image(result.outputs["plate"]).pixels[8, :, -1]
    if layout == "yuv411p":
        assert np.abs(plate - ramp[0, 0] / 257).max() < 2
    else:
        assert np.abs(plate - ramp[0, 0].astype(int)).max() < 200
        assert len(np.unique(plate)) > 100  # 8 bits would leave 39


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_deep_animation_keeps_its_depth(tmp_path, channels):
    values = np.random.default_rng(0).integers(0, 65536, (4, HEIGHT, WIDTH, channels), np.uint16)
    (tmp_path / "a.png").write_bytes(apng_encode(values.squeeze()))
    filled = mfcli.fill(tmp_path / "a.png", holes=HOLES).filled
    assert np.array_equal(filled[~HOLES], values.squeeze()[~HOLES])
    mfcli.fill(tmp_path / "a.png", tmp_path / "a.mp4", holes=HOLES)
    layout = {1: "gray16le", 3: "rgb48le", 4: "rgba64le"}[channels]
    assert np.array_equal(samples(tmp_path / "a.mp4", layout)[0], values[0].ravel())


def test_a_deep_animation_is_laid_over_its_earlier_frames(tmp_path):
    values = np.full((4, HEIGHT, WIDTH), 1234, np.uint16)
    for index, frame in enumerate(values):
        frame[9:14, 5 * index :][:, :3] = 54321
    encode(tmp_path / "a.apng", "-pix_fmt rgba64be", values)
    clip, frames = read(tmp_path / "a.apng")
    assert np.array_equal([frame.planes[1] for frame in frames], values)
    assert clip.rate == 10


@pytest.mark.parametrize(("bits", "shape"), [(10, (9, 7, 3)), (12, (9, 7, 4)), (10, (9, 7))])
def test_a_deep_avif_keeps_its_depth(tmp_path, bits, shape):
    values = np.random.default_rng(0).integers(0, 2**bits, shape, np.uint16)
    (tmp_path / "a.avif").write_bytes(data := avif_encode(values, bitspersample=bits, speed=10))
    mfcli.fill(tmp_path / "a.avif", tmp_path / "a.png", holes=np.zeros(shape[:2], bool))
    written = png_decode((tmp_path / "a.png").read_bytes())
    assert np.array_equal(written >> (16 - bits), avif_decode(data))


def test_a_deep_avif_animation_keeps_its_depth(tmp_path):
    values = np.random.default_rng(0).integers(0, 1024, (3, 16, 16, 3), np.uint16)
    (tmp_path / "a.avif").write_bytes(data := avif_encode(values, bitspersample=10, speed=10))
    clip, frames = read(tmp_path / "a.avif")
    pixels = np.array([clip.format.to_pixels(frame.planes) for frame in frames])
    assert np.array_equal(pixels >> 6, avif_decode(data))


@pytest.mark.parametrize("layout", ["uyvy422", "nv12", "yuyv422", "yuv420p"])
@pytest.mark.parametrize(("size", "matrix"), [((1280, 720), "bt709"), ((64, 48), "smpte170m")])
def test_untagged_video_has_the_same_colours_in_any_layout(tmp_path, layout, size, matrix):
    options = f"-c:v rawvideo {yuv(matrix=matrix, layout=layout)},setparams=colorspace=unknown"
    clip, frames = read(encode(tmp_path / "a.avi", options, chart(1, *size)))
    assert colour_error(clip, frames[0]) <= 3


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "huffyuv"), ("a.mov", "mjpeg -q:v 1")])
@pytest.mark.parametrize("order", ["tt", "bb"])
def test_interlacing_that_only_the_container_declares_is_undone(tmp_path, name, codec, order):
    bar = np.zeros((16, HEIGHT, WIDTH, 3), np.uint8)
    for index, frame in enumerate(bar):
        frame[:, 4 * index : 4 * index + 4] = 255
    field = {"tt": "top", "bb": "bottom"}[order]
    weave = yuv(f"tinterlace=interleave_{field},setfield=prog,", levels="pc", layout="yuv422p")
    woven = encode(tmp_path / f"woven{name}", f"-c:v {codec} {weave}", bar, 50)
    ffmpeg("-i", woven, f"-c copy -field_order {order}", tmp_path / name)

    def combing(path):
        return np.abs(np.diff(read(path)[1][4].planes[0][8:-8].astype(int), axis=0)).max()

    assert combing(tmp_path / name) < 20 < combing(woven)
    assert not mfcli.fill(tmp_path / name, tmp_path / "b.mp4", holes=HOLES[0]).lossless


@pytest.mark.parametrize("layout", ["yuv420p", "yuv422p10le"])
@pytest.mark.parametrize("tag", ["color_trc=log100", "color_trc=log316", "color_primaries=film"])
def test_rare_colour_tags_are_carried_and_stop_nothing(tmp_path, layout, tag):
    path = encode(tmp_path / "a.mp4", f"{H264} {yuv(layout=layout)},setparams={tag}", chart(4))
    for gray in (False, True):
        result = mfcli.separate(path, tmp_path / str(gray), gray=gray, width=32)
        colour = open_clip(result.outputs["background"]).format.colour
        assert tag.split("=")[1] in (colour.transfer, colour.primaries)
    mfcli.fill(path, tmp_path / "a.gif", holes=HOLES)


def test_a_channel_of_video_is_red_green_or_blue(tmp_path):
    _, frames = read(encode(tmp_path / "a.mp4"), channel=2)
    assert frames[0].planes[0][36, 16] == pytest.approx(CORNERS[2, 2], abs=4)


@pytest.mark.parametrize(("channels", "suffix"), [(10, ".mp4"), (9, ".mov"), (16, ".webm")])
def test_sound_of_any_layout_and_every_track_is_kept(tmp_path, channels, suffix):
    many = f"-f lavfi -i aevalsrc={'|'.join(['sin(900*t)'] * channels)}:d=0.4"
    tracks = f"{many} -f lavfi -i sine=d=0.4 -map 0 -map 1 -map 2 -c:a pcm_s16le {H264} {yuv()}"
    path = encode(tmp_path / "a.mkv", tracks, chart(4))
    mfcli.fill(path, output := tmp_path / f"b{suffix}", holes=HOLES)
    for track, count in enumerate((channels, 1)):
        sound = ffmpeg("-i", output, f"-map a:{track} -ar 8000 -f u8 -")
        assert len(sound) == pytest.approx(3200 * count, rel=0.1)


def test_event_clips_can_have_ten_channels_of_sound(tmp_path):
    frames = np.full((30, HEIGHT, WIDTH, 3), 60, np.uint8)
    for index in range(10, 20):
        frames[index, 10:30, 5 * index - 50 :][:, :10] = 220
    sound = f"-f lavfi -i aevalsrc={'|'.join(['sin(900*t)'] * 10)}:d=3 -c:a pcm_s16le"
    path = encode(tmp_path / "a.mkv", f"{sound} {H264} {yuv()}", frames)
    (clip,) = mfcli.separate(path, tmp_path, outputs="events,clips", before=0, after=0).outputs[
        "clips"
    ]
    assert len(ffmpeg("-i", clip, "-ar 8000 -f u8 -")) == pytest.approx(80_000, rel=0.1)


@pytest.mark.parametrize("name", ["a.heic", "a.mp4"])
def test_an_old_ffmpeg_is_named_in_one_line(mf, tmp_path, name):
    """The real program runs, with the banner of release 7.0 in place of its own."""
    banner = r"s/version [^ ]*/version 7.0.2/; s/\(libavformat *\)[0-9]*/\161/"
    old = tmp_path / "ffmpeg"
    old.write_text(
        f"#!/bin/sh\n{{ '{get_ffmpeg_exe()}' \"$@\" 2>&1 >&3 | sed '{banner}' >&2; }} 3>&1"
    )
    old.chmod(0o755)
    encode(tmp_path / "a.mp4")
    pillow_heif.from_pillow(Image.new("RGB", (64, 64))).save(tmp_path / "a.heic")
    run = mf("inspect", name, status=1, env=os.environ | {"IMAGEIO_FFMPEG_EXE": str(old)})
    assert len(run.stderr.splitlines()) == 1
    assert "ffmpeg 7.0.2, and mf needs 9 or later; unset IMAGEIO_FFMPEG_EXE" in run.stderr
