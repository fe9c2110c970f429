"""A mask means what its author painted."""

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFilter

import mfcli
from mfcli.media.identify import Media
from mfcli.media.masks import read_mask, read_masks
from tests.media.making import H264, encode, yuv

LABELS = np.zeros((48, 64), np.uint8)
LABELS[8:16, 8:24], LABELS[32:40, 16:32], LABELS[16:32, 48:56] = 1, 2, 3
MARKED = LABELS > 0
PHOTO = np.random.default_rng(0).integers(40, 220, (48, 64, 3), np.uint8)
BLACK, WHITE, RED, NAVY, CLEAR = (0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 0, 128), (0, 0, 0, 0)


def painted(*colours):
    return np.uint8(colours)[LABELS]


def mask_in(path, purpose="holes"):
    return read_mask(Media(path), purpose)


@pytest.mark.parametrize(
    "values",
    [
        painted(BLACK, WHITE, RED, NAVY),
        painted(WHITE, RED, RED, NAVY),
        painted((68, 1, 84), (49, 104, 142), (53, 183, 121), (253, 231, 37)),
        painted(0, 1, 2, 3),
        painted(0, 1, 100, 255),
        painted(16, 235, 235, 235),
        painted(CLEAR, (*BLACK, 255), (*BLACK, 255), (*BLACK, 255)),
        painted(CLEAR, (*WHITE, 255), (*RED, 128), (*BLACK, 255)),
        painted((*BLACK, 255), CLEAR, CLEAR, CLEAR),
        painted((*WHITE, 255), CLEAR, CLEAR, CLEAR),
        painted((*BLACK, 255), (*WHITE, 255), (*RED, 255), (*WHITE, 255)),
        np.dstack([PHOTO, painted(255, 0, 0, 0)]),
        np.dstack([PHOTO, painted(0, 255, 255, 255)]),
    ],
)
def test_white_colour_object_numbers_and_alpha_all_mark(tmp_path, values):
    Image.fromarray(values).save(tmp_path / "a.png")
    assert np.array_equal(mask_in(tmp_path / "a.png"), MARKED)


@pytest.mark.parametrize(
    "palette",
    [
        [BLACK, (128, 0, 0), (0, 128, 0), NAVY],
        [BLACK, (1, 1, 1), (2, 2, 2), (3, 3, 3)],
        [(90, 90, 200), BLACK, RED, WHITE],
        [BLACK] * 4,
    ],
)
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_palette_mask_marks_every_object(tmp_path, palette, name):
    image = Image.fromarray(LABELS)
    image.putpalette(np.uint8(palette).tobytes())
    image.save(tmp_path / name)
    assert np.array_equal(mask_in(tmp_path / name), MARKED)


@pytest.mark.parametrize(
    ("dtype", "levels"),
    [
        ("u2", (255,) * 3),
        ("u2", (1, 2, 900)),
        ("i4", (-1, 5, 7)),
        ("f4", (1,) * 3),
        ("f4", (255,) * 3),
    ],
)
def test_a_mask_may_be_saved_in_any_type(tmp_path, dtype, levels):
    tifffile.imwrite(tmp_path / "a.tif", np.array([0, *levels], dtype)[LABELS])
    assert np.array_equal(mask_in(tmp_path / "a.tif"), MARKED)


@pytest.mark.parametrize("level", [0, 1, 255])
def test_a_plain_mask_marks_all_or_nothing(tmp_path, level):
    Image.new("RGB", (9, 9), (level,) * 3).save(tmp_path / "a.png")
    assert (mask_in(tmp_path / "a.png") == bool(level)).all()


def test_a_map_of_probabilities_marks_what_is_likely(tmp_path):
    doubt = np.random.default_rng(0).uniform(0, 0.3, MARKED.shape).astype(np.float32)
    for marked in (MARKED, np.zeros_like(MARKED)):
        tifffile.imwrite(tmp_path / "a.tif", np.abs(marked - doubt))
        assert np.array_equal(mask_in(tmp_path / "a.tif"), marked)


def test_ringing_and_soft_edges_are_no_paint(tmp_path):
    sharp = Image.fromarray(np.roll(painted(0, 255, 255, 255), 3, (0, 1)))
    sharp.save(tmp_path / "a.jpg", quality=60)
    Image.open(tmp_path / "a.jpg").save(tmp_path / "resaved.png")
    sharp.filter(ImageFilter.GaussianBlur(1.2)).save(tmp_path / "soft.png")
    for name in ("a.jpg", "resaved.png", "soft.png"):
        assert np.count_nonzero(mask_in(tmp_path / name) != np.roll(MARKED, 3, (0, 1))) <= 12
    Image.fromarray(painted(BLACK, WHITE, RED, (0, 0, 255))).save(tmp_path / "b.jpg")
    found = mask_in(tmp_path / "b.jpg")
    assert found[MARKED].all()
    assert found.sum() < 1.4 * MARKED.sum()


def test_a_region_that_is_mostly_opaque_is_watched_there(tmp_path):
    Image.fromarray(painted((*WHITE, 255), CLEAR, CLEAR, CLEAR)).save(tmp_path / "a.png")
    assert np.array_equal(mask_in(tmp_path / "a.png", "region"), ~MARKED)


def test_strokes_on_a_photograph_are_refused(tmp_path):
    Image.fromarray(np.where(MARKED[..., None], np.uint8(RED), PHOTO)).save(tmp_path / "a.png")
    with pytest.raises(mfcli.InputError, match=r"--holes .*a.png: it looks like a photograph"):
        mfcli.fill(PHOTO, holes=tmp_path / "a.png")


def test_fill_fills_all_that_is_marked(tmp_path):
    Image.fromarray(painted(BLACK, WHITE, RED, RED)).save(tmp_path / "a.png")
    result = mfcli.fill(np.where(MARKED, 255, 90).astype(np.uint8), holes=tmp_path / "a.png")
    assert result.missing == MARKED.sum()
    assert (result.filled == 90).all()


@pytest.mark.parametrize("how", ["alpha", "labels", "colour", "array"])
def test_a_clip_of_masks_is_read_in_the_same_way(tmp_path, how):
    source = tmp_path / "a.mkv"
    if how == "alpha":
        first = Image.fromarray(painted(CLEAR, (*BLACK, 255), (*BLACK, 255), (*RED, 255)))
        for index in range(3):
            first.save((source := tmp_path) / f"{index}.png")
    elif how == "colour":
        encode(source, f"{H264} {yuv()}", np.array([painted(BLACK, WHITE, RED, RED)] * 3))
    elif how == "labels":
        encode(source, "-c:v ffv1", np.array([LABELS] * 3))
    else:
        source = np.array([LABELS] * 3)
    masks = np.array(list(read_masks(Media(source))))
    assert len(masks) == 3
    assert masks[:, MARKED].all()
    assert masks.sum() <= 3 * MARKED.sum() * (1.3 if how == "colour" else 1)


def test_object_numbers_in_a_lossless_webp_are_not_taken_for_noise(tmp_path):
    Image.fromarray(LABELS).save(tmp_path / "a.webp", lossless=True)
    assert np.array_equal(mask_in(tmp_path / "a.webp"), MARKED)
