"""Pictures that can be read in order. A still image is a sequence of one."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mfcli.errors import InputError, LimitError
from mfcli.media.axes import Axes
from mfcli.media.description import Description, rate_of
from mfcli.media.icc import video_colour
from mfcli.media.picture import Picture

Pictures = Generator[Picture | InputError]


@dataclass(eq=False, repr=False)
class PictureSequence:
    """`read(indices)` gives each picture, or the error that stands in its place."""

    length: int
    read: Callable[[range], Pictures]
    is_clip: bool
    name: Callable[[int], str] = lambda index: f"frame {index}"
    times: Sequence[float] | None = None
    """When each picture is shown, from 0, if the file says."""
    axes: Axes = field(default=Axes())
    is_lossy: bool = False
    warnings: Sequence[str] = ()
    damage: str | None = None

    @cached_property
    def first(self) -> Picture:
        """The first picture that can be read."""
        with closing(self.read(range(self.length))) as pictures:
            first = next(pictures)
            if isinstance(first, Picture):
                return first
            if later := next((each for each in pictures if isinstance(each, Picture)), None):
                return later
        raise first

    @cached_property
    def description(self) -> Description:
        from mfcli.media.frames import FrameFormat  # a still has no use for it

        first = self.first
        format = FrameFormat(
            *first.size,
            planes="gray" if first.pixels.shape[2] == 1 else "rgb",
            dtype=first.pixels.dtype,
            icc=first.icc,
            calibration=first.calibration,
        )
        format = replace(format, colour=video_colour(first.icc) or format.colour)
        steps = sorted(step for step in np.diff(self.times or []).tolist() if step > 0)
        interval = steps[(len(steps) - 1) // 2] if steps else first.calibration.interval
        rate = rate_of(interval)
        duration = self.times[-1] if self.times else interval and interval * self.length
        return Description(
            format, self.axes, first.alpha is not None, rate, duration, self.is_lossy
        )

    def with_channel(self, number: int | None) -> PictureSequence:
        """Only red, green or blue, if --channel asks for that."""
        if number is None:
            return self

        def read(indices: range) -> Pictures:
            with closing(self.read(indices)) as pictures:
                for each in pictures:
                    yield each.channel(number) if isinstance(each, Picture) else each

        return replace(self, read=read)


def attempt(read: Callable[[], Picture]) -> Picture | InputError:
    """The picture, or why it cannot be read. One bad frame does not end a clip."""
    try:
        return read()
    except LimitError:
        raise
    except InputError as error:
        return error
