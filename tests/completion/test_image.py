import numpy as np
import pytest
from PIL import Image
from skimage.restoration import inpaint_biharmonic

import mfcli
from mfcli.errors import InputError, OptionError


@pytest.fixture(scope="module")
def photo(sample_media):
    return np.asarray(Image.open(sample_media / "photo.png"))[100:300, 150:420]


def holes_of(kind, shape):
    rng = np.random.default_rng(0)
    rows, columns = np.indices(shape)
    return {
        "half": rng.random(shape) < 0.5,
        "dead pixels": rng.random(shape) < 0.0005,
        "scratches": ((rows + 2 * columns) % 90 < 7) | (rows % 61 < 2),
        "squares": (rows % 70 > 54) & (columns % 70 > 54),
    }[kind]


def decibels(a, b):
    return -10 * np.log10(np.mean((a.astype(float) - b) ** 2))


@pytest.mark.parametrize(
    ("kind", "gain"), [("half", 1), ("dead pixels", 0), ("scratches", 1), ("squares", 0)]
)
def test_beats_biharmonic_inpainting(photo, kind, gain):
    holes = holes_of(kind, photo.shape[:2])
    damaged = photo * ~holes[..., None]
    filled = mfcli.fill(damaged, holes=holes).filled
    peer = (inpaint_biharmonic(damaged, holes, channel_axis=-1) * 255).round()
    assert np.array_equal(filled[~holes], photo[~holes])
    assert decibels(filled, photo) > decibels(peer, photo) + gain


def test_what_a_hole_holds_has_no_effect(photo):
    holes = holes_of("squares", photo.shape[:2])
    black, white = (np.where(holes[..., None], np.uint8(value), photo) for value in (0, 255))
    assert np.array_equal(*(mfcli.fill(each, holes=holes).filled for each in (black, white)))


@pytest.mark.parametrize(
    ("dtype", "low", "unit"), [(np.uint16, 300, 2), (np.float32, 0, 1e-6), (np.float64, 1e12, 1)]
)
def test_any_depth_gives_the_same_picture(photo, dtype, low, unit):
    grey, holes = photo[:80, :80, :1], holes_of("half", (80, 80))
    deep = (low + grey.astype(float) * unit).astype(dtype)
    filled = mfcli.fill(deep, holes=holes).filled
    assert filled.dtype == dtype
    assert np.array_equal(filled[~holes], deep[~holes])
    assert np.abs((filled - low) / unit).clip(0, 255) == pytest.approx(
        mfcli.fill(grey, holes=holes).filled, abs=1
    )


def test_nan_in_one_channel_leaves_the_others(photo):
    pixels = photo[:40, :40].astype(np.float32)
    pixels[20, 20, 1] = np.nan
    result = mfcli.fill(pixels)
    assert result.missing == 1
    assert np.array_equal(result.filled[..., ::2], pixels[..., ::2])
    assert result.filled[20, 20, 1] == pytest.approx(photo[20, 20, 1], abs=15)


@pytest.mark.parametrize("shape", [(1, 2), (2, 1), (3, 200), (70, 90)])
def test_one_known_pixel_fills_any_size(shape):
    holes = np.ones(shape, bool)
    holes[-1, -1] = False
    assert np.all(mfcli.fill(np.where(holes, 0, 77).astype(np.uint8), holes=holes).filled == 77)


def test_a_file_keeps_its_alpha(mf, tmp_path, photo):
    holes = holes_of("scratches", photo.shape[:2])
    rgba = np.dstack([photo * ~holes[..., None], photo[..., 0]])
    Image.fromarray(rgba).save(tmp_path / "old.png")
    Image.fromarray(holes).save(tmp_path / "holes.png")
    report = mf("fill", "old.png", "--holes", "holes.png", "--json").report
    filled = np.asarray(Image.open(tmp_path / "old.filled.png"))
    assert report["missing"] == holes.sum()
    assert np.array_equal(filled[~holes], rgba[~holes])
    assert np.array_equal(filled[..., 3], rgba[..., 3])
    assert np.abs(filled[..., :3] - photo.astype(int))[holes].mean() < 10


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({}, OptionError, "--holes"),
        ({"holes": np.ones((200, 270))}, InputError, "every pixel"),
        ({"holes": np.eye(20)}, InputError, "20x20, and the input 270x200"),
        ({"holes": np.ones((2, 200, 270))}, InputError, "not a clip"),
        ({"holes": "absent.png"}, InputError, "--holes absent.png: no such file"),
        ({"holes": np.eye(200, 270), "rank": 3}, OptionError, "--rank"),
    ],
)
def test_refusals_write_nothing(photo, tmp_path, options, error, words):
    with pytest.raises(error, match=words):
        mfcli.fill(photo, tmp_path / "a.png", **options)
    assert not list(tmp_path.iterdir())
