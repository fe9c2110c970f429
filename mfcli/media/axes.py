"""The channels and series of a file, and choosing among them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from mfcli.errors import InputError
from mfcli.media.options import ReadOptions

_LISTED = 8


class Choice(NamedTuple):
    """The channels, or the series, of a file, of which one is read at a time."""

    names: Sequence[str] = ("",)
    default: int | None = None
    """The one that viewers show, if the others are only extras."""
    note: str = ""
    """What is read when none is chosen, if that is more than the `default`."""

    def pick(self, option: str, number: int | None) -> int:
        """The index of the one chosen with --channel or --series, or else of the default."""
        if number is not None and number >= len(self.names):
            raise InputError(f"there is no {option} {number}; it has {self._listing(option)}")
        return self.default or 0 if number is None else number

    def settle(self, option: str, number: int | None) -> list[str]:
        """Refuse to guess among equals. Returns a warning if extras are left out."""
        if number is not None or len(self.names) == 1:
            return []
        if self.default is None:
            raise InputError(f"it has {self._listing(option)}; choose one with --{option}")
        used = self.note or f"number {self.default} is used"
        return [f"it has {self._listing(option)}; {used}, and --{option} picks another"]

    def _listing(self, option: str) -> str:
        count = len(self.names)
        numbered = [f"{i} ({name})" if name else str(i) for i, name in enumerate(self.names)]
        shown = numbered if count <= _LISTED else [*numbered[: _LISTED - 1], "...", numbered[-1]]
        noun = option if count == 1 or option == "series" else f"{option}s"
        return f"{count} {noun}: {', '.join(shown)}"


class Axes(NamedTuple):
    """What a file holds besides rows and columns."""

    channels: Choice = Choice()
    series: Choice = Choice()
    frames: Literal["time", "depth"] = "time"
    """What runs from one frame to the next."""
    slices: int = 1
    """How many series there are, if they are the slices of one volume over time."""

    def settle(self, options: ReadOptions) -> list[str]:
        """Check that the options say what to read, and return any warnings."""
        series = self.series.settle("series", options.series)
        return series + self.channels.settle("channel", options.channel)
