"""Old files open for good, and bad files get one clear line."""

import hashlib
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest

from mfcli.compression import mfz
from mfcli.compression.container import seal, unseal
from mfcli.compression.header import Header
from mfcli.compression.tables import table_path
from mfcli.errors import InputError
from tests.compression import reference_decoder

GOLDEN = {path.stem: path for path in sorted(Path(__file__).with_name("golden").glob("*.mfz"))}
SAMPLES = ["whole-uint8", "patches-uint8"]
FROZEN_TABLES = {
    "bases": "e6329702403539bb",
    "contexts": "bf12b70e21acf231",
    "restoration": "e25e3b4b55915f45",
}


def decode_with_mf(file):
    picture = mfz.decode(file)
    return picture.pixels, picture.alpha, picture.icc


def resealed(content):
    return bytes(content) + zlib.crc32(content).to_bytes(4, "little")


def with_header(name, **changes):
    """A golden file with another header and a valid checksum."""
    file = GOLDEN[name].read_bytes()
    header = Header.read(unseal(file))
    return seal([header._replace(**changes).pack(), file[5 + len(header.pack()) : -4]])


def test_there_is_a_golden_file_of_each_layout_and_type():
    found = (mfz.describe(path.read_bytes()) for path in GOLDEN.values())
    assert len({(each.layout, each.dtype) for each in found}) == 2 * 10


@pytest.mark.parametrize("decode", [decode_with_mf, reference_decoder.decode])
@pytest.mark.parametrize("name", GOLDEN)
def test_golden_files_decode_as_they_did(name, decode):
    pixels, alpha, icc = decode(GOLDEN[name].read_bytes())
    with np.load(GOLDEN[name].with_suffix(".npz")) as stored:
        expected = dict(stored)
    assert pixels.dtype == expected["pixels"].dtype
    tolerance = 3e-6 * np.ptp(pixels) if pixels.dtype.kind == "f" else 1
    np.testing.assert_allclose(pixels.astype(float), expected["pixels"], rtol=0, atol=tolerance)
    assert pixels.dtype.kind == "f" or np.mean(pixels != expected["pixels"]) < 0.02
    np.testing.assert_array_equal(alpha, expected.get("alpha"))
    assert icc == (expected["icc"].tobytes() if "icc" in expected else None)


@pytest.mark.parametrize("name", FROZEN_TABLES)
def test_the_tables_of_version_1_never_change(name):
    assert hashlib.sha256(table_path(name).read_bytes()).hexdigest()[:16] == FROZEN_TABLES[name]


@pytest.mark.parametrize("name", SAMPLES)
def test_every_truncation_and_every_altered_byte_is_refused(name):
    file = GOLDEN[name].read_bytes()
    for position in range(len(file)):
        altered = file[:position] + bytes([file[position] ^ 16]) + file[position + 1 :]
        for bad in (file[:position], altered):
            with pytest.raises(InputError, match=r"damaged|not a \.mfz|newer"):
                mfz.decode(bad)


def test_a_newer_version_asks_for_an_upgrade():
    with pytest.raises(InputError, match=r"version 2.*upgrade"):
        mfz.decode(b"\x89MFZ\x02 and who knows what")


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    "changes",
    [
        {"width": 2**31, "height": 2**31},
        {"width": 20000, "height": 20000},
        {"width": 4 * 10**8, "height": 1, "rank": 1},
        {"width": 0},
        {"extremes": np.float32([0, np.nan])},
        {"deflated_alpha": zlib.compress(bytes(2 * 10**7))},
    ],
)
def test_an_absurd_header_is_refused_in_little_memory(name, changes):
    file = with_header(name, **changes)
    tracemalloc.start()
    try:
        with pytest.raises(InputError):
            mfz.decode(file)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", [*SAMPLES, "whole-float32", "patches-alpha-icc"])
def test_fuzzed_files_with_valid_checksums_decode_or_are_refused(name, rng):
    content, refusals = GOLDEN[name].read_bytes()[:-4], 0
    for _ in range(60):
        fuzzed = bytearray(content)
        for _ in range(rng.integers(1, 4)):
            fuzzed[rng.integers(5, rng.choice([40, len(content)]))] = rng.integers(256)
        try:
            picture = mfz.decode(resealed(fuzzed))
        except InputError as error:
            refusals += 1
            assert "\n" not in str(error)
        else:
            described = mfz.describe(resealed(fuzzed))
            assert picture.pixels.shape == (described.height, described.width, described.channels)
    assert refusals > 20
