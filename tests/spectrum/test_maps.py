import cv2
import numpy as np
import pytest
from sklearn.decomposition import PCA

import mfcli
from mfcli.spectrum import maps


def turning(angles):
    rng = np.random.default_rng(0)
    thing = np.zeros((64, 64), np.float32)
    thing[24:40, 18:54] = cv2.resize(rng.uniform(80, 255, (4, 9)), (36, 16))
    turns = (cv2.getRotationMatrix2D((31.5, 31.5), float(angle), 1) for angle in angles)
    frames = np.array([cv2.warpAffine(thing, turn, (64, 64)) for turn in turns])
    return (frames + rng.uniform(0, 4, frames.shape)).clip(0, 255).astype(np.uint8)


def steps_around(points):
    """The angle from each point to the next, and from the last to the first."""
    z = (points - points.mean(axis=0)) @ [1, 1j]
    return np.angle(np.roll(z, -1) / z)


@pytest.mark.parametrize("frames", [24, 72, 300])
def test_isomap_closes_the_loop_of_a_full_turn(frames):
    steps = steps_around(mfcli.inspect(turning(np.arange(frames) * 360 / frames), map="isomap").map)
    assert abs(steps.sum()) == pytest.approx(2 * np.pi)
    assert len(set(np.sign(steps))) == 1
    assert np.abs(steps).max() < 3 * 2 * np.pi / frames


def test_isomap_places_frames_between_landmarks_and_repeats(monkeypatch):
    monkeypatch.setattr(maps, "_LANDMARKS", 60)
    clip = turning(np.arange(120) * 3).repeat(3, axis=0)
    steps = steps_around(mfcli.inspect(clip, map="isomap").map)
    assert abs(steps.sum()) == pytest.approx(2 * np.pi)
    assert np.abs(steps).max() < 0.3


def test_the_pca_map_is_that_of_scikit_learn():
    clip = turning(range(0, 90, 3))
    expected = PCA(2, svd_solver="full").fit_transform(clip.reshape(30, -1).astype(float))
    assert np.allclose(np.abs(mfcli.inspect(clip, map="pca").map), np.abs(expected), atol=1e-3)


def test_tsne_parts_two_scenes_and_repeats_itself():
    clip = turning([*range(15), *range(90, 105)])
    points = mfcli.inspect(clip, map="tsne").map
    nearest = np.argsort(np.linalg.norm(points[:, None] - points, axis=2))[:, 1]
    assert np.array_equal(nearest < 15, np.arange(30) < 15)
    assert np.array_equal(points, mfcli.inspect(clip, map="tsne").map)
