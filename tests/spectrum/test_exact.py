import numpy as np
import pytest
from sklearn.decomposition import PCA

from mfcli.linalg.noise import noise_level, optimal_threshold
from mfcli.progress import silent
from mfcli.spectrum import exact
from mfcli.spectrum.exact import exact_spectrum


@pytest.fixture(params=["lapack", "gram"])
def method(request, monkeypatch):
    monkeypatch.setattr(exact, "_DIRECT_COST", np.inf if request.param == "lapack" else 0)


def decaying(shape, dtype, level, spread):
    rng = np.random.default_rng(0)
    left, right = rng.standard_normal((shape[0], 20)), rng.standard_normal((20, shape[1]))
    values = level + spread * (left * 0.7 ** np.arange(20) @ right + rng.normal(0, 0.02, shape))
    return (values.clip(0, 255) if dtype == np.uint8 else values).astype(dtype)


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("shape", [(60, 5000), (5000, 60)])
@pytest.mark.parametrize(
    ("dtype", "level", "spread"),
    [(np.uint8, 128, 20), (np.uint8, 128, 200), (np.uint16, 60_000, 300), (float, 0, 1e200)],
)
def test_agrees_with_lapack_and_pca(shape, center, dtype, level, spread):
    samples = decaying(shape, dtype, level, spread)
    spectrum = exact_spectrum(samples, center, 3, silent)
    plain = samples / spread
    if center:
        pca = PCA(svd_solver="full")
        courses, values = pca.fit_transform(plain), pca.singular_values_
    else:
        U, values, _ = np.linalg.svd(plain, full_matrices=False)
        courses = U * values
    assert spectrum.values[:50] / spread == pytest.approx(values[:50], rel=1e-4)
    assert np.allclose(np.abs(spectrum.courses) / spread, np.abs(courses[:, :3]), atol=1e-3)


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize(("center", "rank"), [(False, 1), (True, 0)])
def test_identical_samples_have_no_further_values(center, rank):
    samples = np.tile(np.random.default_rng(0).integers(256, size=300, dtype=np.uint8), (20, 1))
    spectrum = exact_spectrum(samples, center, 2, silent)
    assert np.count_nonzero(spectrum.values) == spectrum.suggested_rank == rank
    assert spectrum.rank_for_energy(0.999) == rank
    assert spectrum.cumulative_energy.tolist() == [1] * 20


@pytest.mark.parametrize("shape", [(200, 200), (600, 100), (50, 2000)])
def test_finds_planted_noise_and_rank(shape):
    rng = np.random.default_rng(0)
    signal = rng.standard_normal((shape[0], 4)) @ rng.standard_normal((4, shape[1]))
    spectrum = exact_spectrum(signal + rng.normal(0, 0.5, shape), False, 0, silent)
    assert spectrum.noise == pytest.approx(0.5, rel=0.04)
    assert spectrum.suggested_rank == 4


def test_threshold_of_a_square_matrix_is_the_published_one():
    assert optimal_threshold(1, (100, 100)) == pytest.approx(4 / 3**0.5 * 10)
    by_median = optimal_threshold(noise_level(np.ones(100), (100, 100)), (100, 100))
    assert by_median == pytest.approx(2.858, abs=1e-3)
