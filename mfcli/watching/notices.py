"""What a watcher has to tell."""

from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

Kind = Literal["start", "end", "lost", "back", "warning", "failed"]


@dataclass(frozen=True)
class Notice:
    """Something that has just happened. A field is None where it does not apply."""

    source: str
    """As it was given, less any password."""
    type: Kind
    """An event's `start` or `end`, or a stream that is `lost` or `back`. After a `warning`
    watching goes on, and a source that has `failed` is given up."""
    time: float
    """In seconds from the stream's start."""
    clock: str
    """The same moment in ISO 8601, by this machine's clock."""
    box: tuple[int, int, int, int] | None = None
    objects: int | None = None
    score: float | None = None
    duration: float | None = None
    clip: Path | None = None
    thumbnail: Path | None = None
    message: str | None = None
    """Why a stream is lost, or what is wrong."""

    def report(self) -> dict[str, Any]:
        """The notice as JSON values."""
        return {k: str(v) if isinstance(v, Path) else v for k, v in asdict(self).items()}


def iso_clock(seconds: float) -> str:
    """Seconds since 1970 in local time, with its offset."""
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="milliseconds")
