import numpy as np
import pytest

from mfcli.linalg.weighted import solve_rows


@pytest.mark.parametrize("k", [1, 2, 9])
def test_solves_the_normal_equations(k):
    rng = np.random.default_rng(0)
    weights, values = rng.random((2, 5, 30))
    weights[0] = 0
    basis, ridge = rng.standard_normal((30, k)), rng.random(k)
    expected = [
        np.linalg.solve(basis.T * w @ basis + np.diag(ridge), (w * y) @ basis)
        for w, y in zip(weights, values, strict=True)
    ]
    assert np.allclose(solve_rows(weights, weights * values, basis, ridge), expected)
