"""What a file is, worked out once."""

from fractions import Fraction
from typing import TYPE_CHECKING, Literal, NamedTuple

from mfcli.media.axes import Axes

if TYPE_CHECKING:
    from mfcli.media.frames import FrameFormat

Kind = Literal["image", "clip", "table", "mfz"]


class Description(NamedTuple):
    """An image or a clip as it is stored, upright: of several, the channel and series chosen."""

    format: FrameFormat
    """Size, depth, colour and calibration."""
    axes: Axes
    has_alpha: bool
    rate: Fraction | None
    """Nominal frames per second, if the file says."""
    duration: float | None = None
    """Seconds, if the file says. Sound can make it longer than the frames last."""
    is_lossy: bool = False
    """Whether the codec leaves noise on flat areas."""
    is_converted: bool = False
    """Whether frames are read as other samples than the file's own, as when deinterlaced."""


def rate_of(interval: float | None) -> Fraction | None:
    """Frames a second, unless they are too close for a clock of microseconds."""
    return 1 / Fraction(interval).limit_denominator(10**7) if interval and interval > 1e-6 else None
