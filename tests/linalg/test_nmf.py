import numpy as np
import pytest

from mfcli.errors import InputError
from mfcli.linalg.nmf import nmf


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_recovers_planted_parts_and_fits_further_columns(unit):
    rng = np.random.default_rng(0)
    parts = rng.random((300, 3)) * (rng.random((300, 3)) < 0.5) * unit
    matrix, further = parts @ rng.random((3, 40)) ** 2, parts @ rng.random((3, 5))
    factors = nmf(matrix, 3)
    coefficients = factors.coefficients(np.column_stack([further, -further[:, 0]]))
    assert min(factors.W.min(), factors.H.min(), coefficients.min()) >= 0
    assert np.linalg.norm(factors.product() - matrix) < 0.01 * np.linalg.norm(matrix)
    assert np.linalg.norm(factors.W @ coefficients[:, :5] - further) < 0.01 * np.linalg.norm(
        further
    )
    assert not coefficients[:, 5].any()


@pytest.mark.parametrize("value", [0, 9])
def test_caps_the_rank_of_a_constant_matrix(value):
    matrix = np.full((20, 2), value, np.uint8)
    factors = nmf(matrix, 5)
    assert factors.rank == 2
    assert np.allclose(factors.W @ factors.coefficients(matrix), matrix, atol=1e-3)


def test_refuses_negative_values():
    with pytest.raises(InputError, match="0 or more"):
        nmf(-np.eye(3), 1)
