"""Kinds of option value."""

import math
import re
from pathlib import Path
from typing import Any

import click

_NUMBER = r"(?:\d+\.?\d*|\.\d+)"


class Number(click.FloatRange):
    """`FloatRange`, less the NaN and infinity that it lets through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def seconds(text: str) -> float:
    """A time given as seconds, m:ss or h:mm:ss."""
    if not re.fullmatch(rf"{_NUMBER}s?|\d+(:[0-5]?\d){{1,2}}(\.\d*)?", text):
        raise click.BadParameter(f"{text!r} is not a time, such as 90, 1:30 or 0:01:30.5.")
    parts = reversed(text.removesuffix("s").split(":"))
    return sum(float(part) * 60**place for place, part in enumerate(parts))


def byte_count(text: str) -> int:
    """A size such as 50000, 50kB, 1.5MB or 64KiB."""
    match = re.fullmatch(rf"({_NUMBER}) ?(?:([kmg])(i?))?b?", text.lower())
    if match:
        number, prefix, binary = match.groups()
        unit = (1024 if binary else 1000) ** " kmg".index(prefix or " ")
        if 1 <= float(number) * unit < math.inf:
            return round(float(number) * unit)
    raise click.BadParameter(f"{text!r} is not a size, such as 50kB, 1.5MB or 20000.")


def frame_rate(text: str) -> Any:
    """Frames a second, such as 25, 29.97 or 30000/1001, as a `Fraction`."""
    from fractions import Fraction

    if re.fullmatch(rf"{_NUMBER}|\d+/0*[1-9]\d*", text) and Fraction(text) > 0:
        return Fraction(text)
    raise click.BadParameter(f"{text!r} is not a frame rate, such as 25, 29.97 or 30000/1001.")


COUNT = click.IntRange(min=1)
POSITIVE = Number(min=0, min_open=True)
FILE_TO_READ = click.Path(exists=True, path_type=Path)
FILE_TO_WRITE = click.Path(readable=False, path_type=Path)
