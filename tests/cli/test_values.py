from fractions import Fraction

import click
import pytest

from mfcli.cli.values import POSITIVE, byte_count, frame_rate, seconds


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (seconds, "90", 90),
        (seconds, "2.5s", 2.5),
        (seconds, "1:30", 90),
        (seconds, "1:02:03.5", 3723.5),
        (byte_count, "20000", 20_000),
        (byte_count, "50kB", 50_000),
        (byte_count, "1.5 MB", 1_500_000),
        (byte_count, "64KiB", 65_536),
        (frame_rate, "12.5", Fraction(25, 2)),
        (frame_rate, "30000/1001", Fraction(30000, 1001)),
    ],
)
def test_values_as_people_write_them(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize("parse", [seconds, byte_count, frame_rate, POSITIVE])
@pytest.mark.parametrize("text", ["", "-1", "nan", "inf", "1:75", "1/0", "5 potatoes"])
def test_nonsense_is_refused(parse, text):
    with pytest.raises(click.BadParameter):
        parse(text)
