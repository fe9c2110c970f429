import numpy as np
import pytest

import mfcli
from mfcli.spectrum import measure, reduction


def wandering_spot(frames, height, width):
    rng = np.random.default_rng(0)
    y, x = np.ogrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    t = np.linspace(0, 1, frames)[:, None, None]
    spot = np.exp(-((x - t) ** 2 + (y - 0.5 - 0.4 * np.sin(23 * t)) ** 2) / 0.01)
    scene = rng.uniform(60, 90, (height, width)) * (1 + 0.2 * t)
    return (scene + 120 * spot + rng.normal(0, 1, spot.shape)).astype(np.uint8)


def exact_then_sketched(monkeypatch, source, **options):
    exact = mfcli.inspect(source, **options)
    monkeypatch.setattr(measure, "_HELD_BYTES", 1)
    monkeypatch.setattr(measure, "_EXACT_SIDE_OF_TABLE", 0)
    sketched = mfcli.inspect(source, **options)
    assert sketched.approximate
    assert not exact.approximate
    assert sketched.shape == exact.shape
    return exact, sketched


@pytest.mark.parametrize("center", [False, True])
def test_a_long_clip_keeps_its_leading_values_and_map(monkeypatch, center):
    clip = wandering_spot(900, 30, 40)
    exact, sketched = exact_then_sketched(monkeypatch, clip, top=50, center=center, map="pca")
    assert sketched.singular_values == pytest.approx(exact.singular_values, rel=1e-3)
    assert sketched.cumulative_energy == pytest.approx(exact.cumulative_energy, rel=1e-4)
    assert sketched.noise_level == pytest.approx(exact.noise_level, rel=0.1)
    assert np.abs(sketched.map - exact.map).max() < 1e-3 * np.abs(exact.map).max()


@pytest.mark.parametrize("center", [False, True])
def test_a_clip_read_in_slabs_is_exact(monkeypatch, center):
    clip = wandering_spot(40, 31, 41)
    whole = mfcli.inspect(clip, center=center, map="pca")
    monkeypatch.setattr(measure, "_HELD_BYTES", clip.nbytes // 2.5)
    slabs = mfcli.inspect(clip, center=center, map="pca")
    assert not slabs.approximate
    assert slabs.singular_values == pytest.approx(whole.singular_values)
    assert np.allclose(slabs.map, whole.map, atol=1e-3)


def test_large_frames_are_reduced_with_little_error(monkeypatch):
    monkeypatch.setattr(reduction, "_MAX_LENGTH", 8000)
    exact, sketched = exact_then_sketched(monkeypatch, wandering_spot(40, 151, 202), top=20)
    assert sketched.singular_values == pytest.approx(exact.singular_values, rel=5e-3)


def test_ranks_beyond_the_sketch_are_unknown(monkeypatch):
    table = np.random.default_rng(0).standard_normal((500, 400))
    exact, sketched = exact_then_sketched(monkeypatch, table, top=300)
    assert exact.rank_for_energy["0.99"] > len(sketched.singular_values) == 256
    assert sketched.rank_for_energy["0.99"] is None
    assert "capped" in sketched.warnings[0]


@pytest.mark.parametrize("value", [0, 9])
@pytest.mark.parametrize("frames", [1, 5])
def test_a_blank_clip(monkeypatch, value, frames):
    exact, sketched = exact_then_sketched(
        monkeypatch, np.full((frames, 8, 8), value, np.uint8), map="tsne"
    )
    assert sketched.singular_values == pytest.approx(exact.singular_values)
    assert sketched.rank_for_energy == exact.rank_for_energy
    assert np.allclose(sketched.map, np.zeros((frames, 2)))
