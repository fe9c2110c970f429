import numpy as np
import pytest

from mfcli.linalg.randomized_svd import randomized_svd

SPECTRA = {
    "fast": 0.6 ** np.arange(120),
    "noisy": np.r_[np.linspace(1, 0.5, 10), np.full(110, 0.05)],
    "heavy": 1 / np.arange(1, 121),
}


def planted(values, shape=(120, 300)):
    rng = np.random.default_rng(0)
    U, V = (np.linalg.qr(rng.standard_normal((side, len(values)))).Q for side in shape)
    return (U * values) @ V.T


@pytest.mark.parametrize("shape", [(120, 300), (300, 120)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("spectrum", SPECTRA)
def test_matches_the_planted_spectrum(spectrum, dtype, shape):
    values = SPECTRA[spectrum]
    matrix = planted(values, shape).astype(dtype)
    factors = randomized_svd(matrix, 10)
    assert {part.dtype for part in factors} == {np.dtype(dtype)}
    np.testing.assert_allclose(factors.s, values[:10], rtol=1e-3)
    np.testing.assert_allclose(factors.U.T @ factors.U, np.eye(10), atol=1e-5)
    assert np.linalg.norm(matrix - factors.product()) < 1.001 * np.linalg.norm(values[10:])


def test_power_iterations_sharpen_a_heavy_tail():
    values = SPECTRA["heavy"]
    rough, sharp = (
        np.abs(randomized_svd(planted(values), 10, power_iterations=n).s - values[:10]).max()
        for n in (0, 3)
    )
    assert sharp < rough / 100


def test_many_power_iterations_on_16_bits_stay_exact():
    image = np.random.default_rng(0).integers(60000, 65536, (512, 512), dtype=np.uint16)
    exact = np.linalg.svd(image.astype(float), compute_uv=False)
    found = randomized_svd(image, 10, power_iterations=80).s
    np.testing.assert_allclose(found, exact[:10], rtol=1e-4)


@pytest.mark.parametrize("scale", [0, 1e-25, 1e25])
def test_extreme_scales_stay_within_float32(scale):
    matrix = (planted(SPECTRA["fast"]) * scale).astype(np.float32)
    np.testing.assert_allclose(randomized_svd(matrix, 5).s, SPECTRA["fast"][:5] * scale, rtol=1e-3)


def test_rank_is_capped():
    matrix = np.arange(48.0).reshape(8, 6)
    factors = randomized_svd(matrix, 50)
    assert factors.rank == 6
    np.testing.assert_allclose(factors.product(), matrix, atol=1e-10)


def test_a_seed_repeats_and_signs_do_not_depend_on_it():
    matrix = planted(SPECTRA["fast"])
    first, again, other = (randomized_svd(matrix, 4, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.U, again.U)
    np.testing.assert_allclose(first.U, other.U, atol=1e-8)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rank", [3, 90])
def test_a_very_wide_or_tall_matrix_is_folded_first_and_loses_nothing(dtype, rank):
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(90, rank)) / np.arange(1, rank + 1) @ rng.normal(size=(rank, 2503))
    exact = np.linalg.svd(wide, compute_uv=False)[:5]
    for matrix in (wide.astype(dtype), wide.T.astype(dtype)):
        U, s, Vt = randomized_svd(matrix, 5, seed=np.int64(1), power_iterations=2)
        np.testing.assert_allclose(s, exact, rtol=1e-3, atol=1e-4 * exact[0])
        np.testing.assert_allclose(U.T @ matrix @ Vt.T, np.diag(s), atol=1e-4 * exact[0])
        np.testing.assert_allclose([U.T @ U, Vt @ Vt.T], [np.eye(5)] * 2, atol=1e-4)
