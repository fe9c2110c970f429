import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import mfcli

FRAMES = np.random.default_rng(0).integers(100, 110, (8, 32, 40), np.uint8)


def test_every_public_name_resolves_and_none_loads_early():
    assert [getattr(mfcli, name).__name__ for name in mfcli.__all__] == mfcli.__all__
    assert not hasattr(mfcli, "squeeze")
    subprocess.run(
        [sys.executable, "-c", "import mfcli, sys; exit('numpy' in sys.modules)"], check=True
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda: mfcli.decompress(mfcli.compress(FRAMES[0]).data),
        lambda: mfcli.separate(FRAMES),
        lambda: mfcli.inspect(FRAMES),
        lambda: mfcli.fill(FRAMES[0], holes=np.eye(32, 40)),
    ],
    ids=["compress", "separate", "inspect", "fill"],
)
def test_a_call_prints_nothing_writes_nothing_and_restores_threads(
    call, capfd, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with threadpool_limits(2, user_api="blas"):
        before = threadpool_info()
        assert call().outputs == {}
        after = threadpool_info()
    assert all(pool in after for pool in before)
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["compress", "decompress", "separate", "inspect", "fill", "pcp"])
def test_a_missing_file_raises_our_error(name, tmp_path):
    with pytest.raises(mfcli.InputError, match="no such file"):
        getattr(mfcli, name)(tmp_path / "gone")


@pytest.mark.parametrize("factorize", [mfcli.randomized_svd, mfcli.nmf])
@pytest.mark.parametrize(
    ("matrix", "rank", "error"),
    [
        (np.eye(3), 0, mfcli.OptionError),
        (np.ones(3), 1, mfcli.InputError),
        (FRAMES, 1, mfcli.InputError),
        (np.full((3, 3), np.nan), 1, mfcli.InputError),
    ],
)
def test_factorizations_check_their_arguments(factorize, matrix, rank, error):
    with pytest.raises(error):
        factorize(matrix, rank)
