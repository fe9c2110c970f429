import inspect
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import mfcli
from mfcli import memory
from mfcli.media.stacks.clip import PictureClip
from mfcli.media.video.clip import VideoClip
from tests.media.making import ffmpeg

FRAMES = np.random.default_rng(0).integers(100, 110, (8, 32, 40), np.uint8)


def test_every_public_name_resolves_and_none_loads_early():
    assert [getattr(mfcli, name).__name__ for name in mfcli.__all__] == mfcli.__all__
    assert not hasattr(mfcli, "squeeze")
    subprocess.run(
        [sys.executable, "-c", "import mfcli, sys; exit('numpy' in sys.modules)"], check=True
    )


@pytest.mark.parametrize("name", [name for name in mfcli.__all__ if name.islower()])
def test_a_docstring_explains_every_parameter(name):
    function = getattr(mfcli, name)
    parameters = inspect.signature(function).parameters
    assert [each for each in parameters if f"\n{each}: " not in function.__doc__] == []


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


def test_two_calls_at_once_give_blas_its_threads_back():
    """The first to begin is the first to end, and its thread lives on."""

    def begin(threads):
        inside, may_end = threading.Event(), threading.Event()
        call = threads.submit(
            mfcli.compress, FRAMES[0], progress=lambda *_: (inside.set(), may_end.wait(60))
        )
        assert inside.wait(60)
        return call, may_end

    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, user_api="blas"), ThreadPoolExecutor(2) as threads:
        for call, may_end in [begin(threads), begin(threads)]:
            assert blas_threads() == {1}
            may_end.set()
            call.result()
        assert blas_threads() == {2}


def test_bytes_of_any_type_and_lists_are_taken():
    stored = mfcli.compress(FRAMES[0].tolist(), psnr=60)
    for data in (bytearray(stored.data), memoryview(stored.data)):
        assert np.array_equal(mfcli.decompress(data).pixels, stored.pixels)
    assert mfcli.fill(FRAMES[0], holes=np.eye(32, 40, dtype=bool).tolist()).missing == 32
    assert mfcli.separate(FRAMES, region=[[0, 1, 1, 1, 1]] * 4).frames == 8
    assert mfcli.fill(np.ma.masked_equal(FRAMES[0], 105)).missing == (FRAMES[0] == 105).sum()


@pytest.mark.parametrize(
    "call",
    [
        lambda: mfcli.compress(None),
        lambda: mfcli.compress([[1, 2], [3]]),
        lambda: mfcli.compress(FRAMES[0], psnr="40"),
        lambda: mfcli.compress(FRAMES[0], 7),
        lambda: mfcli.compress(FRAMES[0], seed=-1),
        lambda: mfcli.compress("a\0b.png"),
        lambda: mfcli.decompress(FRAMES),
        lambda: mfcli.separate(FRAMES, outputs=3),
        lambda: mfcli.separate(FRAMES, start="0:01"),
        lambda: mfcli.separate(FRAMES, sensitivity=None),
        lambda: mfcli.separate(FRAMES, progress="yes"),
        lambda: mfcli.inspect(np.array([["a"]])),
        lambda: mfcli.fill(FRAMES[0], holes={}),
        lambda: mfcli.fill(FRAMES[0], holes=FRAMES[0], grow=-1),
        lambda: mfcli.pcp(FRAMES[0], lam=-1),
        lambda: mfcli.randomized_svd(FRAMES[0], None),
    ],
)
def test_a_wrong_argument_is_named_in_our_error(call):
    with pytest.raises(mfcli.MfError) as caught:
        call()
    assert "unexpected" not in str(caught.value)


HUGE = np.random.default_rng(0).uniform(0.5, 1.7, (8, 16, 20)) * 1e308


@pytest.mark.parametrize(
    "values", [HUGE, HUGE[0], HUGE * np.resize([1, -1], 20), HUGE[0] * np.resize([1, -1], 20)]
)
@pytest.mark.parametrize(
    "name", ["compress", "separate", "inspect", "fill", "pcp", "nmf", "randomized_svd"]
)
@pytest.mark.filterwarnings("error")
def test_values_near_the_largest_float_give_a_finite_result_or_a_named_cause(name, values):
    options = {"fill": {"holes": np.eye(16, 20)}, "nmf": {"rank": 2}, "randomized_svd": {"rank": 2}}
    try:
        result = getattr(mfcli, name)(values, **options.get(name, {}))
    except mfcli.MfError as error:
        assert "unexpected" not in str(error)
        return
    result = getattr(result, "factors", result)
    found = [getattr(result, key, 0) for key in ("pixels", "filled", "singular_values", "s", "H")]
    assert all(
        np.isfinite(each).all() for each in [*found, *getattr(result, "arrays", {}).values()]
    )


def test_what_a_callers_progress_raises_reaches_the_caller():
    def cancel(*_):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        mfcli.separate(FRAMES, progress=cancel)


@pytest.mark.parametrize("name", ["a.mkv", "a.h264", "array"])
@pytest.mark.parametrize("verb", [mfcli.separate, partial(mfcli.fill, holes=np.eye(720, 1280))])
def test_a_result_too_large_for_memory_is_refused_before_decoding(
    tmp_path, monkeypatch, name, verb
):
    source = np.broadcast_to(np.uint16(1), (60, 720, 1280))
    if name != "array":
        ffmpeg("-f lavfi -i color=s=1280x720:d=1.6 -preset ultrafast", source := tmp_path / name)
    monkeypatch.setattr(memory, "available_memory", lambda: 10**8)
    for kind in (VideoClip, PictureClip):
        monkeypatch.setattr(kind, "_read", lambda *_: pytest.fail("it was decoded"))
    with pytest.raises(mfcli.LimitError, match="give an `output`"):
        verb(source)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt"])
@pytest.mark.parametrize("verb", [mfcli.inspect, mfcli.fill, mfcli.separate, mfcli.pcp])
def test_a_table_in_text_is_told_how_to_become_an_array(tmp_path, name, verb):
    (tmp_path / name).write_text("age,income\n31,5200.5\n45,\n")
    with pytest.raises(mfcli.InputError, match=r'numpy.save\("table.npy", numpy.genfromtxt'):
        verb(tmp_path / name)


def test_nmf_says_whether_it_has_converged():
    random = np.random.default_rng(0)
    hard = random.random((60, 12)) @ random.random((12, 50))
    assert not mfcli.nmf(hard, 12).converged
    assert "nmf did not converge" in mfcli.separate(hard, method="nmf", rank=12).warnings[0]
    for easy in (np.outer(hard[0], hard[1]), hard):
        assert mfcli.nmf(easy, 1).converged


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
