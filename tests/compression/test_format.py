"""Old files open for good, and bad files get one clear line."""

import hashlib
import io
import os
import subprocess
import sys
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest

from mfcli import InputError, compress, decompress
from mfcli.compression import mfz
from mfcli.compression.container import HEAD_BYTES, PIXEL_TYPES, checksum, peek, seal, unseal
from mfcli.compression.header import Header
from mfcli.compression.metadata import Metadata
from mfcli.compression.stacks.directory import Chunk, Directory
from mfcli.compression.tables import table_path
from mfcli.compression.verbatim import Verbatim
from mfcli.media.calibration import Calibration
from tests.compression import contents, recordings, reference_decoder

FOLDER = Path(__file__).with_name("golden")
GOLDEN = {path.stem: path.read_bytes() for path in sorted(FOLDER.glob("*.mfz"))}
SAMPLES = ["whole-uint8", "patches-uint8", "bounded-uint8"]
FROZEN_TABLES = {
    "bases": "e6329702403539bb",
    "contexts": "bf12b70e21acf231",
    "restoration": "e25e3b4b55915f45",
}


def with_header(name, **changes):
    """A golden file with another header and a valid checksum."""
    file = GOLDEN[name]
    header = Header.read(unseal(file))
    return seal([header._replace(**changes).pack(), file[5 + len(header.pack()) : -4]])


def test_there_is_a_golden_file_of_each_layout_and_type():
    kinds = {(file[4], *peek(file)) for file in GOLDEN.values()}
    layouts = {"whole": 1, "patches": 1, "bounded": 2}
    assert kinds > {(v, dtype, name) for name, v in layouts.items() for dtype in PIXEL_TYPES}


@pytest.mark.parametrize("decode", [contents.decode, reference_decoder.decode])
@pytest.mark.parametrize("name", GOLDEN)
def test_golden_files_decode_as_they_did(name, decode):
    found = contents.as_arrays(decode(GOLDEN[name]))
    with np.load(FOLDER / f"{name}.npz") as stored:
        expected = dict(stored)
    assert found.keys() == expected.keys()
    if peek(GOLDEN[name])[1] in ("whole", "patches"):
        pixels, wanted = found.pop("pixels"), expected["pixels"]
        assert pixels.dtype == wanted.dtype
        peak = Header.read(unseal(GOLDEN[name])).levels.peak
        tolerance = 3e-6 * peak if pixels.dtype.kind == "f" else 1
        np.testing.assert_allclose(pixels.astype(float), wanted, rtol=0, atol=tolerance)
        assert pixels.dtype.kind == "f" or np.mean(pixels != wanted) < 0.02
    for key, array in found.items():
        np.testing.assert_array_equal(array, expected[key], key, strict=True)


def test_another_blas_kernel_gives_what_the_format_promises(crop, rng, tmp_path):
    deep = crop * np.uint32(2**24) + rng.integers(2**24, size=crop.shape, dtype=np.uint32)
    stack = recordings.recorded(rng, recordings.cells(rng, 40)) / 3
    results = [
        compress(deep, psnr=50),
        compress(deep),
        compress(stack),
        compress(stack, max_error=9),
    ]
    for number, result in enumerate(results):
        (tmp_path / f"{number}.mfz").write_bytes(result.data)
    script = "import mfcli\nfor n in range(4): mfcli.decompress(f'{n}.mfz', f'{n}.npy')"
    environment = os.environ | {"OPENBLAS_CORETYPE": "Nehalem"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    for number, result in enumerate(results):
        difference = np.abs(np.load(tmp_path / f"{number}.npy") - result.pixels.astype(float))
        assert difference.max() <= (0 if number else 1e-5 * np.ptp(deep))


@pytest.mark.parametrize("name", FROZEN_TABLES)
def test_the_tables_of_version_1_never_change(name):
    assert hashlib.sha256(table_path(name).read_bytes()).hexdigest()[:16] == FROZEN_TABLES[name]


@pytest.mark.parametrize("name", [*SAMPLES, "stack-alpha-times"])
def test_every_truncation_and_every_altered_byte_is_refused(name):
    file = GOLDEN[name]
    for position in range(len(file)):
        altered = file[:position] + bytes([file[position] ^ 16]) + file[position + 1 :]
        for bad in (file[:position], altered):
            with pytest.raises(InputError, match=r"damaged|not a \.mfz|newer"):
                contents.decode(bad)


def test_a_newer_version_asks_for_an_upgrade():
    with pytest.raises(InputError, match=r"version 3.*upgrade"):
        mfz.decode(b"\x89MFZ\x03 and who knows what")


def assert_refused_in_little_memory(file):
    tracemalloc.start()
    try:
        with pytest.raises(InputError):
            contents.decode(file)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


BOMB = zlib.compress(bytes(2 * 10**7))


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    "changes",
    [
        {"width": 2**31, "height": 2**31},
        {"width": 20000, "height": 20000},
        {"width": 4 * 10**8, "height": 1, "rank": 1},
        {"width": 0},
        {"extremes": np.float32([0, np.nan])},
        {"deflated_alpha": BOMB},
        {"verbatim": Verbatim(BOMB, BOMB)},
        {"deflated_metadata": Metadata(Calibration(interval=np.nan)).pack()},
    ],
)
def test_an_absurd_header_is_refused_in_little_memory(name, changes):
    assert_refused_in_little_memory(with_header(name, **changes))


@pytest.mark.parametrize("name", ["stack-uint16", "stack-alpha-times"])
@pytest.mark.parametrize(
    ("side", "frames"), [(11000, 1), (2000, 2), (2000, 1000), (24, 0), (1, 2000)]
)
def test_an_absurd_stack_is_refused_in_little_memory(name, side, frames):
    stack, (chunk,), _ = Directory.read(io.BytesIO(GOLDEN[name]))
    stack = stack._replace(format=stack.format.resized(side, side))
    directory = Directory(stack, [chunk._replace(frames=frames)], stack.even_times(frames))
    end = directory.pack(np.zeros(2, stack.format.dtype), 0)
    assert_refused_in_little_memory(GOLDEN[name][: HEAD_BYTES + chunk.length] + end)


def fuzzed(content, start, rng):
    content = bytearray(content)
    for _ in range(rng.integers(1, 4)):
        end = min(rng.choice([start + 35, len(content)]), len(content))
        content[rng.integers(start, end)] = rng.choice([0, 1, 255, rng.integers(256)])
    return bytes(content)


def fuzzed_image(file, rng):
    header = Header.read(unseal(file))
    if header.deflated_metadata and rng.random() < 0.7:
        inside = zlib.compress(fuzzed(zlib.decompress(header.deflated_metadata), 0, rng))
        rest = file[5 + len(header.pack()) : -4]
        return seal([header._replace(deflated_metadata=inside).pack(), rest])
    content = fuzzed(file[:-4], 5, rng)
    return content + checksum(content)


def fuzzed_stack(file, rng):
    stack, chunks, times = Directory.read(io.BytesIO(file))
    end = HEAD_BYTES + sum(chunk.length for chunk in chunks)
    if rng.random() < 0.4:
        directory = fuzzed(file[end:-8], HEAD_BYTES, rng)
        return file[:end] + directory + checksum(directory) + file[-4:]
    frames, length, _ = chunks[0]
    data = fuzzed(file[HEAD_BYTES : HEAD_BYTES + length], 0, rng)
    directory = Directory(stack, [Chunk(frames, length, checksum(data)), *chunks[1:]], times)
    rest = file[HEAD_BYTES + length : end] + directory.pack(np.zeros(2, stack.format.dtype), 0)
    return file[:HEAD_BYTES] + data + rest


@pytest.mark.parametrize(
    "name",
    [
        *SAMPLES,
        *("whole-float32", "patches-alpha-icc", "weighted-one-level", "bounded-uint64"),
        *("bounded-ranked", "bounded-verbatim", "bounded-metadata", "stack-bound", "stack-video"),
        *("bounded-indexed", "stack-verbatim-two-chunks", "stack-alpha-times"),
    ],
)
def test_fuzzed_files_with_valid_checksums_decode_or_are_refused(name, rng):
    """MF_FUZZ_ROUNDS sets how long it goes on."""
    rounds, refusals = int(os.environ.get("MF_FUZZ_ROUNDS", 30)), 0
    for _ in range(rounds):
        file = (fuzzed_stack if name.startswith("stack") else fuzzed_image)(GOLDEN[name], rng)
        try:
            result = decompress(file)
        except InputError as error:
            refusals += 1
            assert "\n" not in str(error)
        else:
            samples = result.channels + result.has_alpha
            assert result.pixels.size == result.frames * result.height * result.width * samples
    assert refusals > rounds / 4
