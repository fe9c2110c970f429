"""The whole layout, against the exact SVD."""

import numpy as np
import pytest

from mfcli import compress, decompress
from mfcli.compression.mfz import describe


def test_rank_40_is_as_good_as_the_exact_svd(photo):
    U, s, Vt = np.linalg.svd(photo.reshape(400, -1).astype(float), full_matrices=False)
    exact = ((U[:, :40] * s[:40]) @ Vt[:40]).round().clip(0, 255).reshape(photo.shape)
    result = compress(photo, rank=40)
    assert result.psnr == pytest.approx(
        10 * np.log10(255**2 / np.mean((exact - photo) ** 2)), abs=0.1
    )
    assert result.energy == pytest.approx((s[:40] ** 2).sum() / (s**2).sum(), abs=1e-4)
    np.testing.assert_array_equal(decompress(result.data).pixels, result.pixels)
    np.testing.assert_allclose(describe(result.data).singular_values[:20], s[:20], rtol=1e-3)


def test_rank_10_of_512_squared(photo):
    result = compress(np.pad(photo[:, :512, 1], ((0, 112), (0, 0)), "reflect"), rank=10)
    assert result.stored_fraction == 10 * 1025 / 512**2
    assert result.output_bytes < 25_000


@pytest.mark.parametrize("energy", [0.9, 0.99, 0.999, None])
def test_energy_picks_the_least_rank(photo, energy):
    squares = np.linalg.svd(photo.reshape(400, -1).astype(float), compute_uv=False) ** 2
    result = compress(photo, energy=energy, layout="whole")
    assert result.rank == 1 + np.searchsorted(squares.cumsum() / squares.sum(), energy or 0.999)
    assert any("0.999" in warning for warning in result.warnings) == (energy == 0.9)


def test_energy_is_a_share_of_the_whole_matrix():
    assert compress(np.diag([4.0, 3, 2, 1]), rank=2).energy == pytest.approx(25 / 30)


@pytest.mark.parametrize(("shape", "rank", "capped"), [((10, 10), 50, 10), ((8, 6), 6, 6)])
def test_full_rank_is_exact_and_a_higher_one_is_capped(rng, shape, rank, capped):
    pixels = rng.integers(256, size=shape, dtype=np.uint8)
    result = compress(pixels, rank=rank)
    assert (result.rank, result.energy) == (capped, 1)
    assert any("capped at" in warning for warning in result.warnings) == (rank > capped)
    np.testing.assert_array_equal(decompress(result.data).pixels, pixels)


def test_overshoot_is_clipped_and_never_wraps():
    y, x = np.mgrid[-32:32, -32:32]
    disc = np.uint8(255) * (np.hypot(y, x) < 20)
    decoded = decompress(compress(disc, rank=3).data).pixels
    assert decoded[np.hypot(y, x) < 14].min() > 200
    assert decoded[np.hypot(y, x) > 26].max() < 55


@pytest.mark.parametrize("value", [0, 200])
@pytest.mark.parametrize("options", [{"rank": 7}, {"energy": 1}])
def test_a_flat_image_is_exact(value, options):
    pixels = np.full((90, 120, 3), value, np.uint8)
    result = compress(pixels, **options)
    assert result.energy == pytest.approx(1)
    np.testing.assert_array_equal(decompress(result.data).pixels, pixels)
