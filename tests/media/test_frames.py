"""Planes to pixels and back."""

import numpy as np
import pytest

from mfcli.media.colour import HLG, PQ, Colour
from mfcli.media.frames import FrameFormat
from mfcli.media.picture import Picture

ROWS, COLUMNS = np.mgrid[:21, :31]
SMOOTH = np.dstack([60 + 4 * ROWS, 180 - 2 * COLUMNS, 90 + ROWS + COLUMNS]).astype(np.uint8)


def video_format(colour):
    return FrameFormat(31, 21, "yuv420", colour=colour)


@pytest.mark.parametrize(
    ("colour", "red"),
    [
        (Colour("bt709", False), [63, 102, 240]),
        (Colour("smpte170m", False), [81, 90, 240]),
        (Colour("bt470bg", True), [76, 85, 255]),
    ],
)
def test_red_has_its_standard_values_and_pixels_survive_a_round_trip(colour, red):
    format = video_format(colour)
    assert [plane.item() for plane in format.from_pixels(np.uint8([[[255, 0, 0]]]))] == red
    planes = format.from_pixels(SMOOTH)
    assert tuple(plane.shape for plane in planes) == format.plane_shapes
    assert np.abs(format.to_pixels(planes) - SMOOTH.astype(int)).max() <= 4


def test_float_planes_are_not_clipped():
    format = video_format(Colour(full_range=False))
    pixels = format.to_pixels(format.from_pixels(np.full((21, 31, 3), 300, np.float32)))
    assert pixels == pytest.approx(300, abs=1e-3)


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_hdr_stills_show_a_grey_card_as_grey_and_can_be_read_back(transfer):
    """ITU-R BT.2408 puts an 18% card at 38% of the signal; sRGB shows it near level 110."""
    format = video_format(Colour("bt2020nc", False, "bt2020", transfer))
    card = format.to_picture(format.from_pixels(np.full((21, 31, 3), 255 * 0.38)))
    assert card.pixels.astype(float) == pytest.approx(110, abs=10)
    assert "tone-mapped" in card.warnings[0]

    planes = format.from_pixels(SMOOTH // 8 + 100)
    for plane, again in zip(planes, format.from_picture(format.to_picture(planes)), strict=True):
        assert np.abs(plane - again.astype(int)).max() <= 2


def test_a_still_of_another_depth_takes_the_clips_levels():
    deep = FrameFormat(2, 1, dtype=np.dtype(np.uint16), black=300, white=700)
    assert deep.from_picture(Picture(np.uint8([[[0], [255]]])))[0].tolist() == [[300, 700]]
    assert FrameFormat(2, 1).from_picture(Picture(np.uint16([[[0], [65535]]])))[0].tolist() == [
        [0, 255]
    ]
