"""Cameras that shake, pan, zoom, turn and travel."""

import cv2
import numpy as np
import pytest

from mfcli import fill, separate
from tests.separation.scenes import f_measure, filmed, recorded, still, texture, walk

SIZE = 240, 180


def landscape(width, height=220):
    return texture(1, (height, width), 1.5, 140, 12) + texture(2, (height, width), 7, 0, 22)


def through(matrices, *clips, size=SIZE):
    """Each clip as a camera sees it, whose pixel p in each frame shows matrix(p)."""
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return [
        np.stack(
            [
                cv2.warpPerspective(f.astype("f4"), m, size, flags=flags)
                for f, m in zip(c, matrices, strict=True)
            ]
        )
        for c in clips
    ]


def aimed(x, y=20, degrees=0, zoom=1, size=SIZE):
    matrix = np.vstack([cv2.getRotationMatrix2D(np.divide(size, 2), degrees, 1 / zoom), (0, 0, 1)])
    matrix[:2, 2] += x, y
    return matrix


def shaken(count, reach, size=SIZE):
    moves = reach * np.sin(np.outer(range(count), [1, 2, 3]))
    return [aimed(20 + x, 20 + y, 0.1 * turn, size=size) for x, y, turn in moves]


CAMERAS = {
    "shake": shaken(60, 3),
    "pan": [aimed(20 + 5 * number) for number in range(60)],
    "there and back": [aimed(170 - 150 * np.cos(number / 9)) for number in range(60)],
    "zoom": [aimed(20, zoom=1 + number / 80) for number in range(60)],
}


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_walker_is_found_and_the_factors_rebuild_each_frame(camera):
    world, matrices = still(60, landscape(600)), CAMERAS[camera]
    places = [(matrix @ (60 + 2 * n, 0, 1))[0] for n, matrix in enumerate(matrices)]
    if camera == "there and back":
        places = np.linspace(60, 520, 60)
    truth = walk(world, places, 80, feet=150)
    frames, truth = through(matrices, world, truth)
    frames *= np.linspace(1, 0.8, 60)[:, None, None]  # a phone changes its exposure as it turns
    result = separate(filmed(frames), outputs="mask,factors,background")
    arrays = result.arrays
    assert (result.steadied, result.unreliable, result.cuts, result.warnings) == (True, [], [], [])
    assert f_measure(arrays["mask"], truth > 0.5) > 0.92
    assert arrays["version"] == (1 if camera in ("shake", "zoom") else 2)
    rebuilt = []
    for ending in [name.removeprefix("canvas") for name in arrays if name.startswith("canvas")]:
        canvas, s, Vt, poses = (
            arrays[name + ending] for name in ("canvas", "s", "Vt", "homographies")
        )
        rebuilt += [
            cv2.warpPerspective(canvas @ (s * v), pose, SIZE)
            for v, pose in zip(Vt.T, poses, strict=True)
        ]
    assert np.abs(rebuilt - arrays["background"])[:, 1:-1, 1:-1].max() < 1


def test_an_empty_scene_that_is_panned_has_no_foreground(tmp_path):
    size = 640, 360
    matrices = [aimed(20 + 128 * number / 50, size=size) for number in range(50)]
    (frames,) = through(matrices, still(50, landscape(800, 400)), size=size)
    result = separate(recorded(tmp_path / "a.mp4", frames), outputs="events")
    assert (result.steadied, result.foreground_fraction) == (True, 0)


def test_the_plate_of_a_pan_is_its_panorama():
    scene = landscape(700)
    world = still(90, scene)
    walk(world, np.linspace(100, 600, 90), 80, feet=150)
    (frames,) = through([aimed(20 + 4 * number) for number in range(90)], world)
    plate = separate(
        filmed(frames * np.linspace(1.1, 0.9, 90)[:, None, None]), outputs="plate"
    ).arrays["plate"]
    assert plate.shape == pytest.approx((180, 596), abs=8)
    inner = plate[8:-8, 8:-8].astype(np.float32)
    assert cv2.matchTemplate(scene, inner, cv2.TM_CCOEFF_NORMED).max() > 0.97


def test_a_camera_that_turns_right_round_gives_a_strip_of_bounded_size():
    band, focal = landscape(1320), 200
    y, x = np.indices(SIZE[::-1], np.float32) - np.array([90, 120], np.float32)[:, None, None]
    pan, tilt = focal * np.arctan(x / focal) + 130, focal * np.arctan(y / np.hypot(x, focal)) + 110
    frames = np.stack([cv2.remap(band, pan + 8 * n, tilt, cv2.INTER_CUBIC) for n in range(130)])
    result = separate(filmed(frames), outputs="plate,events")
    assert (result.events, result.unreliable) == ([], [])
    assert result.arrays["plate"].shape == pytest.approx((170, 1250), rel=0.15)


def test_a_subject_that_is_followed_may_fill_much_of_the_frame():
    (frames,) = through(CAMERAS["pan"], still(60, landscape(600)))
    truth = np.zeros(frames.shape, bool)
    truth[:, 25:, 60:175] = True
    frames[truth] = np.broadcast_to(texture(3, frames.shape[1:], 2, 50, 15), frames.shape)[truth]
    result = separate(filmed(frames), outputs="mask")
    assert f_measure(result.arrays["mask"], truth) > 0.85


@pytest.mark.parametrize("reach", [1, 4])
def test_under_shake_the_plate_is_sharp_and_version_1_of_the_factors_holds(reach):
    scene = landscape(280)
    frames = filmed(through(shaken(40, reach), still(40, scene))[0])
    result = separate(frames, outputs="events,plate,factors")
    arrays = result.arrays
    assert (result.steadied, result.events, result.warnings) == (True, [], [])
    assert arrays["plate"].shape == frames.shape[1:]
    assert np.diff(arrays["plate"].astype(float)).std() > 0.9 * np.diff(scene).std()
    steady = (arrays["U"] * arrays["s"] @ arrays["Vt"][:, 7]).reshape(arrays["frame_shape"])
    laid = cv2.warpAffine(steady, arrays["poses"][7], SIZE)
    assert np.abs(laid - frames[7])[8:-8, 8:-8].mean() < 2


def test_fill_does_nearly_as_well_under_shake_as_from_a_tripod():
    size, decibels = (480, 270), []
    empty = still(40, cv2.resize(landscape(260, 155), None, None, 2, 2, cv2.INTER_CUBIC))
    world = empty.copy()
    truth = walk(world, np.linspace(60, 460, 40), 130)
    for reach in (0, 4.8):
        frames, behind, covered = through(shaken(40, reach, size), world, empty, truth, size=size)
        frames = filmed(frames, 2)
        holes = separate(frames, outputs="mask").arrays["mask"]
        filled = fill(frames, holes=holes, grow=3).filled
        decibels.append(10 * np.log10(255**2 / np.mean((filled - behind)[covered > 0.5] ** 2)))
    assert decibels[1] > 45


def test_near_things_that_slip_slowly_are_not_masked():
    (frames,) = through([aimed(20 + number) for number in range(100)], still(100, landscape(400)))
    near = texture(4, (70, 400), 2, 90, 25)
    for number, frame in enumerate(frames):
        moved = cv2.warpAffine(near, np.array([[1, 0, -1.2 * number], [0, 1, 0]]), (SIZE[0], 70))
        frame[-50:], frame[-70:, 100 - number : 115 - number] = (
            moved[-50:],
            moved[:, 100 - number : 115 - number],
        )
    result = separate(filmed(frames), outputs="events")
    assert result.unreliable == []
    assert result.foreground_fraction < 0.002


def test_a_camera_that_travels_past_near_things_is_unreliable(mf, tmp_path):
    layers = [texture(seed, (180, 900), 2, 60 + 50 * seed) for seed in range(3)]
    frames = np.empty((60, *SIZE[::-1]), np.float32)
    for number, frame in enumerate(frames):
        for i, speed in enumerate((1, 4, 8)):
            frame[60 * i :] = layers[i][60 * i :, speed * number :][:, : SIZE[0]]
    recorded(tmp_path / "a.mp4", frames)
    report = mf("separate", "a.mp4", "--outputs", "mask", "--json", status=3).report
    assert (report["status"], report["unreliable"]) == ("unreliable", [{"start": 0, "end": 2.4}])
    assert (report["events"], report["foreground_fraction"]) == ([], 0)


def test_a_textbook_method_says_that_it_does_not_follow_the_camera():
    (frames,) = through(CAMERAS["pan"][:20], still(20, landscape(400)))
    (warning,) = separate(filmed(frames), outputs="factors", method="svd").warnings
    assert "camera moves" in warning


def empty_views(lefts):
    return through([aimed(left) for left in lefts], still(len(lefts), landscape(600)))[0]


@pytest.mark.parametrize("bar, has_caption", [(24, True), (80, False)])
def test_black_bars_and_captions_are_no_part_of_the_scene(bar, has_caption):
    frames = filmed(empty_views(range(20, 180, 4)))
    frames[:, :, :bar] = frames[:, :, -bar:] = 0
    for frame in frames if has_caption else ():
        frame[150:170, 92:148] = 30
        cv2.putText(frame, "12:30", (95, 166), cv2.FONT_HERSHEY_SIMPLEX, 0.55, 250, 2)
    result = separate(frames, outputs="events,background")
    assert (result.steadied, result.unreliable, result.events) == (True, [], [])
    assert np.abs(result.arrays["background"].astype(int) - frames)[:, :140].mean() < 2


@pytest.mark.parametrize("spoil", [lambda frame: 250, lambda frame: cv2.blur(frame, (41, 41))])
def test_frames_that_cannot_be_registered_are_reported_and_the_pan_goes_on(spoil):
    frames = empty_views(range(20, 180, 4))
    frames[20], frames[21] = spoil(frames[20]), spoil(frames[21])
    result = separate(filmed(frames), outputs="events,plate")
    assert (result.unreliable, result.events, result.cuts) == ([(0.8, 0.88)], [], [])
    assert result.arrays["plate"].shape[1] == pytest.approx(396, abs=8)


def test_a_camera_that_turns_away_for_a_moment_is_followed():
    lefts = [20] * 20 + [*range(20, 80, 3), *range(80, 20, -3)] + [20] * 100
    result = separate(filmed(empty_views(lefts)), outputs="events")
    assert (result.steadied, result.events) == (True, [])


@pytest.mark.parametrize("ground", [0, 200])
def test_a_patterned_ball_on_a_plain_ground_is_no_moving_camera(ground):
    frames, truth = np.full((20, 100, 100), ground, np.float32), np.zeros((20, 100, 100), bool)
    disc, pattern = np.hypot(*(np.indices((37, 37)) - 18)) <= 18, texture(3, (37, 37), 2, 110, 35)
    for frame, mask, top in zip(frames, truth, 3 + 55 * np.linspace(-1, 1, 20) ** 2, strict=True):
        mask[int(top) : int(top) + 37, 31:68] = disc
        frame[mask] = pattern[disc]
    result = separate(filmed(frames, noise=0), outputs="events")
    assert (result.status, result.steadied, len(result.events)) == ("ok", False, 1)
