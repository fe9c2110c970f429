import numpy as np
import pytest

from mfcli.errors import InputError, OptionError
from mfcli.linalg.pcp import bytes_needed, pcp


def planted(shape, rank, share, size=50.0):
    rng = np.random.default_rng(0)
    low_rank = rng.standard_normal((shape[0], rank)) @ rng.standard_normal((rank, shape[1]))
    spikes = (rng.random(shape) < share) * rng.uniform(-size, size, shape)
    return low_rank, spikes


def relative_error(found, true):
    return np.linalg.norm(found - true) / np.linalg.norm(true)


def objective(matrix, low_rank, lam):
    return np.linalg.norm(low_rank, "nuc") + lam * np.abs(matrix - low_rank).sum()


def textbook_pcp(matrix, lam):
    """Plain ADMM with full SVDs and a slowly rising penalty."""
    mu = 1.25 / np.linalg.norm(matrix, 2)
    S, Y = np.zeros_like(matrix), np.zeros_like(matrix)
    for _ in range(120):
        U, s, Vt = np.linalg.svd(matrix - S + Y / mu, full_matrices=False)
        L = U * np.maximum(s - 1 / mu, 0) @ Vt
        T = matrix - L + Y / mu
        S = T - np.clip(T, -lam / mu, lam / mu)
        Y += mu * (matrix - L - S)
        mu *= 1.15
    return L


def noisy_clip(pixels, frames):
    rng = np.random.default_rng(1)
    clip = np.outer(np.linspace(0.8, 1, frames), rng.uniform(40, 220, pixels))
    clip += rng.normal(0, 2, clip.shape)
    clip[rng.random(clip.shape) < 0.05] = 10
    return clip.round().astype(np.uint8).T


@pytest.mark.parametrize(
    ("shape", "rank", "share", "size"),
    [
        ((200, 200), 5, 0.05, 500),
        ((200, 200), 20, 0.1, 10),
        ((150, 150), 5, 0.1, 1e5),
        ((1500, 150), 5, 0.1, 20),
        ((150, 1500), 5, 0.1, 20),
    ],
)
def test_recovers_a_planted_matrix(shape, rank, share, size):
    low_rank, spikes = planted(shape, rank, share, size)
    result = pcp(low_rank + spikes)
    assert relative_error(result.factors.product(), low_rank) < 1e-5
    assert result.converged
    assert result.rank == rank
    assert result.residual < 2e-7
    assert result.sparsity == pytest.approx(share, abs=0.01)


@pytest.mark.parametrize("lam", [None, 0.03, 0.3])
def test_reaches_the_optimum_of_a_noisy_matrix(lam):
    matrix = noisy_clip(300, 30)
    result = pcp(matrix, lam=lam)
    assert result.lam == (lam or 300**-0.5)
    U, _, Vt = result.factors
    assert np.allclose(U.T @ U, Vt @ Vt.T, atol=1e-6)
    assert result.objective == pytest.approx(
        objective(matrix, result.factors.product(), result.lam)
    )
    best = objective(matrix, textbook_pcp(matrix.astype(float), result.lam), result.lam)
    assert result.objective == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("shape", [(30_000, 70), (200, 10_500)])
def test_a_large_clip_in_float32_is_near_the_float64_optimum(shape):
    matrix = noisy_clip(*shape)
    quick, exact = pcp(matrix), pcp(matrix.astype(float))
    assert quick.factors.U.dtype == np.float32
    assert quick.converged
    assert quick.iterations < exact.iterations
    assert quick.objective == pytest.approx(exact.objective, rel=1e-3)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_any_unit_gives_the_same_answer(unit):
    low_rank, spikes = planted((60, 60), 2, 0.05)
    found = pcp((low_rank + spikes) * unit).factors.product() / unit
    assert relative_error(found, low_rank) < 1e-5


@pytest.mark.parametrize("shape", [(1, 1), (50, 1), (1, 50), (40, 20)])
@pytest.mark.parametrize("value", [0, 7])
def test_constant_matrices(shape, value):
    matrix = np.full(shape, value, np.uint8)
    result = pcp(matrix)
    assert result.converged
    assert result.objective == pytest.approx(
        value * min(matrix.size**0.5, result.lam * matrix.size)
    )


def test_refuses_nan_and_a_bad_lambda():
    with pytest.raises(InputError, match="NaN"):
        pcp(np.array([[1, np.nan]]))
    with pytest.raises(OptionError, match="lambda"):
        pcp(np.eye(3), lam=0)


def test_float64_needs_more_memory_than_bytes():
    assert 6e8 < bytes_needed((76800, 795), np.uint8) < 1e9 < bytes_needed((76800, 795), float)
