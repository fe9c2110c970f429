"""The command, through real ffmpeg: every file is opened again."""

import csv

import numpy as np
import pytest
import tifffile
from PIL import Image

from mfcli import separate
from mfcli.separation.choices import ENDINGS
from tests.media.making import H264, encode, first_planes, read, times, yuv
from tests.separation.scenes import crossing, f_measure, filmed, in_colour, place, still, texture


def rows(path):
    with path.open(newline="") as file:
        return [
            {key: float(value) for key, value in row.items() if key != "box"}
            for row in csv.DictReader(file)
        ]


@pytest.fixture(scope="module")
def two_visits(tmp_path_factory):
    """At 10 frames a second, a figure is there from 1 to 3 s and from 6 to 7.5 s."""
    frames = still(90)
    truth = place(frames, crossing(50, 10, 30) + crossing(40, 10, 25))
    folder = tmp_path_factory.mktemp("visits")
    return encode(folder / "yard.mp4", frames=in_colour(filmed(frames))), truth


def test_every_output(mf, tmp_path, two_visits):
    clip, truth = two_visits
    options = ("--outputs", ",".join(ENDINGS), "--plot", "plot.png", "--json")
    report = mf("separate", clip, *options).report
    assert [(each["start"], each["end"]) for each in report["events"]] == [(1, 3), (6, 7.5)]
    assert list(report["events"][0]) == ["start", "end", "box", "objects", "score", "peak"]
    assert (report["frames"], report["width"], report["height"]) == (90, 96, 72)
    assert set(report["outputs"]) == {*ENDINGS, "plot"}
    path = {name: tmp_path / f"yard{ending}" for name, ending in ENDINGS.items()}

    def pixels(file):
        video, frames = read(file)
        return np.stack([video.format.to_pixels(frame.planes) for frame in frames]).astype(int)

    mask = first_planes(read(path["mask"], gray=True)[1])
    assert set(np.unique(mask)) == {0, 255}
    assert f_measure(mask > 0, truth) > 0.9
    assert report["foreground_fraction"] == pytest.approx((mask > 0).mean())
    scene, original = in_colour(texture()), pixels(clip)
    assert np.abs(np.asarray(Image.open(path["plate"]), int) - scene).mean() < 2
    assert np.abs(pixels(path["background"]) - scene).mean() < 3
    assert np.abs(pixels(path["foreground"]) - original * (mask > 0)[..., None]).mean() < 1
    assert np.abs(pixels(path["preview"])[:, :, :96] - original).mean() < 3
    assert [row["duration"] for row in rows(path["events"])] == [2, 1.5]
    assert np.abs(pixels(tmp_path / "yard.event002.mp4") - original[40:]).mean() < 3
    box = rows(path["boxes"])[0]
    assert list(box.values()) == pytest.approx([10, 1, 0, 24, 10, 24], abs=1)
    factors = np.load(path["factors"])
    low_rank = (factors["U"] * factors["s"] @ factors["Vt"]).T.reshape(-1, *factors["frame_shape"])
    rebuilt = (low_rank + tifffile.imread(path["residual"])).clip(0, 255)
    assert np.abs(rebuilt - original).max() < 0.6
    assert factors["version"] == 1
    # Y, U and then blue are each rounded: (1.16 + 2.02 + 1) / 2.
    assert np.abs(tifffile.imread(path["lowrank"]) - low_rank.clip(0, 255)).max() < 2.1
    assert np.abs(pixels(path["clean"]) - scene).mean() < 3
    assert len(list(path["cutout-frames"].glob("frame*.png"))) == len(read(path["cutout"])[1]) == 90
    assert Image.open(tmp_path / "plot.png").width > 1000


def test_start_and_end_keep_the_clock_and_stale_clips_go(mf, tmp_path, two_visits):
    command = ("separate", two_visits[0], "--outputs", "clips", "--json")
    assert len(mf(*command).report["outputs"]["clips"]) == 2
    report = mf(*command, "--start", 4, "--end", 8.5, "--overwrite").report
    assert (report["frames"], [each["start"] for each in report["events"]]) == (45, [6])
    assert len(read(tmp_path / "yard.event001.mp4")[1]) == pytest.approx(45, abs=2)
    assert [file.name for file in tmp_path.iterdir()] == ["yard.event001.mp4"]


def test_width_gray_and_fps(two_visits):
    result = separate(two_visits[0], outputs="plate,events", width=48, gray=True, fps=20)
    assert result.arrays["plate"].shape == (36, 48)
    assert result.events == [(0.5, 1.5), (3, 3.75)]


def test_times_are_those_of_a_clip_whose_rate_varies(tmp_path):
    frames = still(80)
    place(frames, crossing(80, 70))
    timing = yuv(r"settb=1/30,setpts=if(lt(N\,60)\,N\,6*N-300),")
    options = f"{H264} -bf 0 {timing} -fps_mode passthrough"
    clip = encode(tmp_path / "a.mp4", options, in_colour(filmed(frames)), rate=30)
    result = separate(clip, tmp_path)
    assert (result.frames, result.events) == (80, [(4, 6)])
    for name in ("mask", "background", "foreground"):
        assert times(read(result.outputs[name])[1]) == pytest.approx(times(read(clip)[1]), abs=1e-3)


def test_odd_sizes_and_names_are_kept(mf, tmp_path):
    frames = in_colour(filmed(still(5, texture(shape=(75, 101)))))
    encode(tmp_path / "动画 é 100%d.mkv", f"-c:v ffv1 {yuv()}", frames)
    mf("separate", "动画 é 100%d.mkv", "--outputs", "mask,foreground,preview,plate,residual")
    assert read(tmp_path / "动画 é 100%d.mask.mkv")[0].format.size == (101, 75)
    assert read(tmp_path / "动画 é 100%d.foreground.mp4")[0].format.size == (102, 76)
    assert Image.open(tmp_path / "动画 é 100%d.plate.png").size == (101, 75)


def test_a_bright_dot_in_a_noisy_night_sky_makes_one_event(tmp_path):
    frames = np.random.default_rng(0).integers(7, 22, (40, 720, 1280), np.uint8)
    for index in range(10, 30):
        frames[index, 200 + 7 * index :, 31 * index :][:3, :3] = 220
    result = separate(frames, outputs="mask", fps=10)
    assert result.events == [(1, 3)]
    assert all(result.arrays["mask"][i, 201 + 7 * i, 31 * i + 1] for i in range(10, 30))
    assert result.foreground_fraction < 1e-4


def test_noise_and_keyframe_flicker_make_no_event(tmp_path):
    frames = in_colour(filmed(still(1200), noise=4))
    clip = encode(
        tmp_path / "a.mp4", f"-c:v libx264 -preset veryfast -crf 32 -g 50 {yuv()}", frames
    )
    assert separate(clip, outputs="events").events == []


def test_clips_in_one_call_do_not_affect_each_other(mf, tmp_path):
    for seed in (0, 1):
        encode(tmp_path / f"{seed}.mp4", frames=in_colour(filmed(still(20, texture(seed)))))
    reports = mf("separate", "0.mp4", "1.mp4", "-o", "both", "-j", 2, "--json").reports
    assert [report["events"] for report in reports] == [[], []]
    mf("separate", "1.mp4", "-o", "alone")
    for file in (tmp_path / "alone").iterdir():
        assert file.read_bytes() == (tmp_path / "both" / file.name).read_bytes()


@pytest.mark.parametrize("dtype, plate", [(np.uint16, "s.plate.png"), (np.float32, "s.plate.tif")])
def test_a_stack_keeps_its_depth(mf, tmp_path, dtype, plate):
    scene = texture(mean=30000, spread=9)
    frames = still(30, scene)
    place(frames, crossing(30), level=30300)
    tifffile.imwrite(tmp_path / "s.tif", frames.round().astype(dtype))
    mf("separate", "s.tif", "--outputs", "plate,residual,lowrank,background,foreground")
    low_rank = tifffile.imread(tmp_path / "s.lowrank.tif")
    assert (low_rank.dtype, low_rank.shape) == (dtype, frames.shape)
    assert np.abs(low_rank - scene).max() < 1.5
    found = np.asarray(Image.open(tmp_path / plate))
    assert found.dtype == dtype
    assert np.abs(found - scene).max() < 1.5
    assert np.abs(tifffile.imread(tmp_path / "s.residual.tif") - (frames - scene)).max() < 2


def test_a_damaged_clip_is_separated_as_far_as_it_goes(mf, tmp_path):
    data = encode(tmp_path / "a.mkv", frames=in_colour(filmed(still(60), 9))).read_bytes()
    (tmp_path / "a.mkv").write_bytes(data[: len(data) // 2])
    report = mf("separate", "a.mkv", "--json", status=3).report
    assert report["status"] == "damaged"
    assert 10 < report["frames"] == len(read(tmp_path / "a.mask.mkv")[1]) < 50


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ("--region square.png", 1, "not the shape"),
        ("--region black.png", 1, "has no white"),
        ("--background text.png", 1, "--background text.png"),
        ("--background black.png --method svd", 2, "goes with --method rpca"),
        ("--region 200,0,9,9", 1, "outside the 96x72 frame"),
        ("--ignore 0,0,96,72", 1, "leaves nothing"),
        ("--ignore 1,2,3", 2, "x,y,width,height"),
        ("--ignore none.png", 2, "no file, and no zone"),
        ("--lambda 1", 2, "goes with --method pcp"),
        ("--method pcp --rank 2", 2, "its own rank"),
        ("-o black.png/out", 1, "not a folder"),
    ],
)
def test_bad_options_get_one_line(mf, tmp_path, two_visits, arguments, status, words):
    Image.new("L", (50, 50), 255).save(tmp_path / "square.png")
    Image.new("L", (96, 72)).save(tmp_path / "black.png")
    (tmp_path / "text.png").write_text("not an image")
    assert words in mf("separate", two_visits[0], *arguments.split(), status=status).stderr
    assert len(list(tmp_path.iterdir())) == 3
