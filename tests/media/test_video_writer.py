"""Writing videos, masks and event clips."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from mfcli import threads
from mfcli.errors import OutputError
from mfcli.media.colour import HLG, Colour
from mfcli.media.frames import Frame, FrameFormat
from mfcli.media.identify import open_clip
from mfcli.media.options import ReadOptions
from mfcli.media.video.cutting import Cut, cut_clips
from mfcli.media.video.sound import sound_of
from mfcli.media.video.writing import MaskWriter, VideoWriter
from tests.media.making import (
    H264,
    chart,
    colour_error,
    encode,
    ffmpeg,
    first_planes,
    noisy,
    read,
    times,
    yuv,
)


def write(path, clip, frames, format=None, writer=VideoWriter, **options):
    with writer(path, format or clip.format, clip, **options) as output:
        for frame in frames:
            output.write(frame)
    return read(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.MOV", "a.mkv", "a.webm", "a.gif", "-c1:%d 動.mp4"])
def test_rgb_keeps_its_colours_in_every_container(tmp_path, name):
    clip, frames = write(tmp_path / name, *read(chart()))
    assert times(frames) == pytest.approx(np.arange(20) / 25)
    assert colour_error(clip, frames[5]) <= 4


@pytest.mark.parametrize(
    "colour", [Colour("smpte170m", True), Colour("bt2020nc", False, "bt2020", HLG)]
)
def test_tags_pixel_aspect_and_rate_are_carried(tmp_path, colour):
    clip = open_clip(chart(), ReadOptions(fps=Fraction(24000, 1001)))
    format = replace(clip.format, planes="yuv420", colour=colour, pixel_aspect=Fraction(160, 117))
    frames = [
        Frame(format.from_pixels(pixels), float(i / clip.rate)) for i, pixels in enumerate(chart())
    ]
    again, frames = write(tmp_path / "a.mp4", clip, frames, format)
    assert (again.format.colour, again.format.pixel_aspect) == (colour, format.pixel_aspect)
    assert again.rate == clip.rate
    assert colour_error(again, frames[0]) <= 3


@pytest.mark.parametrize(("name", "writer"), [("a.mp4", VideoWriter), ("a.mkv", MaskWriter)])
def test_uneven_times_are_kept_from_the_first_frame_on(tmp_path, name, writer):
    clip, frames = read(chart(6), gray=True)
    uneven = np.array([0, 0.04, 0.5, 0.517, 3, 4000])
    frames = [Frame(frame.planes, 7 + time) for frame, time in zip(frames, uneven, strict=True)]
    _, again = write(tmp_path / name, clip, frames, writer=writer)
    assert times(again) == pytest.approx(uneven, abs=1e-4)


@pytest.mark.parametrize(("name", "writer"), [("a.mp4", VideoWriter), ("a.mkv", MaskWriter)])
def test_frames_that_share_a_time_are_all_written(tmp_path, name, writer):
    clip, frames = read(chart(6), gray=True)
    _, again = write(tmp_path / name, clip, [Frame(f.planes, 0) for f in frames], writer=writer)
    assert len(again) == 6


@pytest.mark.parametrize("shape", [(3, 75, 101), (1, 1, 1), (2, 16, 64)])
def test_masks_are_exact_in_size_and_value(tmp_path, shape):
    masks = np.random.default_rng(0).random(shape) < 0.5
    _, frames = write(tmp_path / "a.mkv", *read(masks), writer=MaskWriter)
    assert np.array_equal(first_planes(frames), 255 * masks)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.webm"])
@pytest.mark.parametrize(
    ("planes", "size"), [("gray", (41, 33)), ("rgb", (41, 33)), ("yuv420", (40, 32))]
)
def test_lossless_video_is_exact(tmp_path, name, planes, size):
    format = FrameFormat(*size, planes)
    values = np.random.default_rng(0).integers(0, 256, (3, format.values_per_frame), np.uint8)
    frames = [Frame(format.split(row), index) for index, row in enumerate(values)]
    _, again = write(tmp_path / name, open_clip(chart()), frames, format, lossless=True)
    for written, frame in zip(frames, again, strict=True):
        assert all(map(np.array_equal, written.planes, frame.planes))


@pytest.mark.parametrize("name", ["b.mp4", "b.webm"])
def test_a_whole_clip_can_keep_its_sound(tmp_path, name):
    clip, frames = read(encode(tmp_path / "a.mp4", f"-f lavfi -i sine=d=2:r=8000 {H264} {yuv()}"))
    path = tmp_path / name
    write(path, clip, frames, sound=sound_of(clip, 0, None, path.suffix))
    assert len(ffmpeg("-i", path, "-f u8 -")) == pytest.approx(16000, rel=0.05)


@pytest.mark.parametrize("size", [(101, 75), (1, 1)])
def test_odd_sides_are_padded_not_scaled(tmp_path, size):
    source = encode(tmp_path / "a.mkv", f"-c:v ffv1 {yuv()}", chart(2, *size))
    clip, frames = read(source)
    again, padded = write(tmp_path / "a.mp4", clip, frames)
    assert again.format.size == (size[0] + 1, size[1] + 1)
    assert np.abs(first_planes(padded)[:, :-1, :-1] - first_planes(frames).astype(int)).max() <= 8


@pytest.mark.parametrize("levels", [np.uint16([300, 500, 700]), np.float32([0, 0.5, 1])])
def test_deep_frames_share_one_scale(tmp_path, levels):
    _, frames = write(tmp_path / "a.mp4", *read(np.tile(levels[:, None, None], (1, 16, 16))))
    assert first_planes(frames)[:, 8, 8].tolist() == pytest.approx([16, 126, 235], abs=1)


def test_overshoot_is_clipped_not_wrapped(tmp_path):
    frames = [
        Frame((np.full((48, 64), level, np.float32),), i) for i, level in enumerate((-9, 270))
    ]
    _, again = write(tmp_path / "a.mkv", open_clip(chart()[..., 0]), frames, lossless=True)
    assert first_planes(again)[:, 0, 0].tolist() == [0, 255]


@pytest.mark.parametrize(("name", "writer"), [("a.mp4", VideoWriter), ("a.mkv", MaskWriter)])
def test_the_bytes_do_not_depend_on_the_cpus(tmp_path, monkeypatch, name, writer):
    written = set()
    for cpus in (1, 8):
        monkeypatch.setattr(threads, "available_cpus", lambda cpus=cpus: cpus)
        write(tmp_path / name, *read(noisy(), gray=True), writer=writer)
        written.add((tmp_path / name).read_bytes())
    assert len(written) == 1


@pytest.mark.parametrize(("name", "cause"), [("no/a.mp4", "No such file"), ("a.xyz", "use one of")])
def test_a_failure_on_a_short_clip_is_an_error(tmp_path, name, cause):
    with pytest.raises(OutputError, match=cause):
        write(tmp_path / name, *read(chart(2)))


def assert_holds(cut, frames):
    """A copy may end with the two frames that its last B-frames are predicted from."""
    held = first_planes(read(cut)[1])
    assert len(frames) <= len(held) <= len(frames) + 2
    assert np.abs(held[: len(frames)] - first_planes(frames).astype(int)).max() < 30


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv"])
def test_a_cut_holds_its_frames_and_their_sound(tmp_path, name):
    beep = r"-f lavfi -i aevalsrc=sin(3000*t)*between(t\,4.5\,4.7):d=7:s=16000"
    video = encode(tmp_path / "silent.mp4", frames=chart(60))
    ffmpeg("-itsoffset 0.5 -i", video, beep, "-c:v copy -c:a aac", tmp_path / name)
    clip, frames = read(tmp_path / name)
    cut_clips(clip, [Cut(3.5, 4.7, tmp_path / "cut.mp4")])

    assert_holds(tmp_path / "cut.mp4", frames[35:47])
    sound = np.frombuffer(ffmpeg("-i", tmp_path / "cut.mp4", "-f f32le -"), np.float32)
    loud = np.flatnonzero(np.abs(sound) > 0.5) / 16000
    assert [loud[0], loud[-1], len(sound) / 16000] == pytest.approx([0.5, 0.7, 1.2], abs=0.07)


def test_a_recording_that_begins_long_before_its_first_keyframe_can_be_cut(tmp_path):
    whole = encode(tmp_path / "whole.ts", f"{H264} -g 200 -sc_threshold 0 {yuv()}", chart(230))
    ffmpeg("-i", whole, "-ss 1 -c copy -copyinkf", late := tmp_path / "late.ts")
    clip, frames = read(late)
    cut_clips(clip, [Cut(1, 2, tmp_path / "cut.mp4")])
    assert_holds(tmp_path / "cut.mp4", frames[10:20])


def test_a_cut_after_the_sound_has_ended_is_silent(tmp_path):
    path = encode(tmp_path / "a.mp4", f"-f lavfi -i sine=d=0.5 {H264} {yuv()}", chart(60))
    cut_clips(open_clip(path), [Cut(4, 5, tmp_path / "cut.mp4")])
    assert_holds(tmp_path / "cut.mp4", read(path)[1][40:50])


def test_a_cut_of_an_array_stays_inside_the_clips_range(tmp_path):
    cut_clips(open_clip(chart(), ReadOptions(fps=10, end=1.5)), [Cut(1, 9, tmp_path / "cut.mp4")])
    assert times(read(tmp_path / "cut.mp4")[1]) == pytest.approx(np.arange(5) / 10)


@pytest.mark.parametrize("name", ["a.mp4", "a.h264"])
def test_many_cuts_may_overlap_whether_or_not_the_clip_can_seek(tmp_path, name):
    clip, frames = read(encode(tmp_path / name, frames=chart(30)))
    ranges = [(20, 26), (2, 9), (7, 12)]
    cut_clips(clip, [Cut(a / 10, b / 10, tmp_path / f"{a}.mp4") for a, b in ranges])
    for a, b in ranges:
        assert_holds(tmp_path / f"{a}.mp4", frames[a:b])
