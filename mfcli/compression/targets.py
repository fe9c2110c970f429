"""What is asked of a compression, and the layout that does it."""

import math
from pathlib import Path
from typing import NamedTuple

from mfcli.errors import OptionError

DEFAULT_QUALITY = 80
USUAL_ENERGY = 0.999
METADATA_CHOICES = ("none", "basic", "all")
MOST_PLOTTED_RANKS = 8

_LAYOUT_OF = {
    "rank": "whole",
    "energy": "whole",
    "quality": "patches",
    "psnr": "patches",
    "size": "patches",
    "max_error": "bounded",
    "noise": "bounded",
}
_RANGES = {
    "energy": ("above 0 and at most 1", lambda value: 0 < value <= 1),
    "quality": ("from 0 to 100", lambda value: 0 <= value <= 100),
    "max_error": ("from 0 up", lambda value: 0 <= value < math.inf),
}
_POSITIVE = ("above 0", lambda value: 0 < value < math.inf)


class Target(NamedTuple):
    """An option's name and value. The kind "noise" allows errors under the image's noise."""

    kind: str
    value: float = 0

    @property
    def layout(self) -> str:
        """That of a single image."""
        return _LAYOUT_OF[self.kind]

    @property
    def flag(self) -> str:
        return "--" + self.kind.replace("_", "-")


LOSSLESS = Target("max_error", 0)


def output_name(path: Path) -> str:
    """What an output holds: the factors as "mfz", or the reconstruction as "image"."""
    return "mfz" if path.suffix.lower() == ".mfz" else "image"


def choose_target(layout: str | None, **options: float | None) -> Target | None:
    """The one target among the options, or the layout's default. None leaves it to the input."""
    defaults = {
        "whole": Target("energy", USUAL_ENERGY),
        "patches": Target("quality", DEFAULT_QUALITY),
    }
    if layout not in (None, *defaults):
        raise OptionError(f"--layout is whole or patches, not {layout!r}")
    given = [Target(kind, value) for kind, value in options.items() if value is not None]
    if not given:
        return defaults[layout] if layout else None
    if len(given) > 1:
        raise OptionError(f"give one target, not both {given[0].flag} and {given[1].flag}")
    target = given[0]
    if layout not in (None, target.layout):
        fitting = " or ".join(f"--{name}" for name, each in _LAYOUT_OF.items() if each == layout)
        raise OptionError(f"{target.flag} does not go with --layout {layout}; use {fitting}")
    words, is_allowed = _RANGES.get(target.kind, _POSITIVE)
    if not is_allowed(target.value):
        raise OptionError(f"{target.flag} must be a number {words}, not {target.value}")
    return target
