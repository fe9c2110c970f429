"""Events, --start and clips share one clock, whatever a recording's timestamps do."""

import numpy as np
import pytest

from mfcli import separate
from mfcli.media.video.clock import Clock
from mfcli.media.video.cutting import Cut, cut_clips
from tests.media.making import chart, encode, ffmpeg, first_planes, read, times, yuv
from tests.separation.scenes import crossing, filmed, in_colour, place, still

X264 = "-c:v libx264 -preset ultrafast -crf 12 -g 10 -fps_mode passthrough"


def with_gap(frame, seconds):
    return yuv(rf"setpts=PTS+gte(N\,{frame})*{seconds}/TB,")


def visit(count, first, last):
    frames = still(count)
    place(frames, crossing(count, first, last))
    return in_colour(filmed(frames))


def joined(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def assert_one_clock(path, frames, first, start):
    """A visit of 20 frames begins with frame `first`, which is at `start` seconds."""
    whole = separate(path, path.parent / "whole", outputs="clips", before=0, after=0)
    assert (whole.events, whole.damaged) == ([(start, start + 2)], False)
    clip, cut = read(whole.outputs["clips"][0])
    shown = np.array([clip.format.to_pixels(frame.planes) for frame in cut[:20]], int)
    assert np.abs(shown - frames[first : first + 20]).mean(axis=(1, 2, 3)).max() < 3.3
    assert separate(path, outputs="events", start=start - 2).events == whole.events


@pytest.mark.parametrize("b_frames", [0, 2])
def test_a_jump_in_a_transport_stream_stays_a_gap(tmp_path, b_frames):
    frames = visit(90, 50, 70)
    path = encode(tmp_path / "a.ts", f"{X264} -bf {b_frames} {with_gap(10, 15)}", frames)
    assert_one_clock(path, frames, 50, 20)


@pytest.mark.parametrize(("b_frames", "first_start"), [(0, 0), (2, 0), (2, 5000)])
def test_joined_transport_streams_run_on(tmp_path, b_frames, first_start):
    frames, options = visit(100, 70, 90), f"{X264} -bf {b_frames} {yuv()}"
    first = encode(tmp_path / "1.ts", f"{options} -output_ts_offset {first_start}", frames[:40])
    path = joined(tmp_path / "a.ts", first, encode(tmp_path / "2.ts", options, frames[40:]))
    assert_one_clock(path, frames, 70, 7)


@pytest.mark.parametrize("suffix", [".mkv", ".avi", ".mpg", ".mp4", ".flv", ".asf"])
def test_other_joined_files_run_on_or_are_damaged(tmp_path, suffix):
    part = encode(tmp_path / f"1{suffix}", f"{X264} {yuv()}", chart(30))
    clip, frames = read(path := joined(tmp_path / f"a{suffix}", part, part))
    if suffix in (".mp4", ".flv", ".asf"):
        assert clip.damaged
        assert "another file is joined" in clip.warnings[0]
    else:
        assert times(frames) == pytest.approx(np.arange(60) / 10)
        assert times(read(path, start=4.5)[1]) == pytest.approx(np.arange(45, 60) / 10)


@pytest.mark.parametrize("name", ["a.ts", "a.mpg"])
def test_a_clock_that_wraps_around_runs_on(tmp_path, name):
    options = f"{X264} {yuv()} -output_ts_offset {2**33 / 90_000 - 4}"
    path = encode(tmp_path / name, options, chart(60))
    assert times(read(path)[1]) == pytest.approx(np.arange(60) / 10)
    assert times(read(path, start=5)[1]) == pytest.approx(np.arange(50, 60) / 10)


def test_the_sound_of_a_clip_comes_from_its_own_part_of_a_joined_file(tmp_path):
    def part(name, beep):
        sound = rf"-f lavfi -i aevalsrc=sin(3000*t)*between(t\,{beep}\,{beep + 0.2}):d=4:s=16000"
        return encode(tmp_path / name, f"{sound} {X264} {yuv()} -c:a aac", chart(40))

    path = joined(tmp_path / "a.ts", part("1.ts", 2.1), part("2.ts", 2.8), part("3.ts", 2.5))
    clip, _ = read(path)
    cut_clips(clip, [Cut(10, 11.2, tmp_path / "cut.mp4")])
    sound = np.frombuffer(ffmpeg("-i", tmp_path / "cut.mp4", "-f f32le -"), np.float32)
    loud = np.flatnonzero(np.abs(sound) > 0.5) / 16000
    assert [loud[0], loud[-1]] == pytest.approx([0.5, 0.7], abs=0.1)


@pytest.mark.parametrize(("name", "gap"), [("a.mkv", 3600), ("a.ts", 3600), ("a.mkv", 86_400)])
def test_an_event_does_not_last_through_a_gap(tmp_path, name, gap):
    path = encode(tmp_path / name, f"{X264} {with_gap(40, gap)}", visit(60, 28, 40))
    result = separate(path, tmp_path, outputs="events,background,mask")
    assert result.events == [(2.8, 4)]
    assert times(read(result.outputs["background"])[1])[39:41] == pytest.approx([3.9, 4 + gap])


def test_what_is_there_on_both_sides_of_a_gap_makes_two_events(tmp_path):
    path = encode(tmp_path / "a.mkv", f"{X264} {with_gap(40, 100)}", visit(60, 28, 52))
    assert separate(path, outputs="events").events == [(2.8, 4), (104, 105.2)]


@pytest.mark.parametrize(
    ("options", "rate"),
    [(rf"{X264} -bf 0 -bsf:v setts=ts=if(eq(N\,9)\,PREV_OUTPTS\,TS)", 10), (X264, 2000)],
)
def test_timestamps_that_repeat_are_no_damage(tmp_path, options, rate):
    path = encode(tmp_path / "a.mkv", f"{options} {yuv()}", chart(30), rate)
    result = separate(path, tmp_path)
    assert (result.frames, result.damaged, result.warnings) == (30, False, [])
    assert len(first_planes(read(result.outputs["mask"])[1])) == 30


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        ([7, 8, 9000, 10, 11], [0, 1, 2, 3, 4]),
        ([7, 8, -9000, 10, 11], [0, 1, 2, 3, 4]),
        ([7, 8, 107, 108, 1, 2], [0, 1, 100, 101, 102, 103]),
        ([7, 9, 8, 10], [0, 2, 2, 3]),
    ],
)
def test_gaps_stay_and_resets_and_stray_timestamps_go(stamps, expected):
    assert [time for _, time in Clock(1).times(enumerate(stamps))] == expected
