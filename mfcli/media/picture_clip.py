"""A sequence of pictures as a clip, at the pictures' own depth."""

from bisect import bisect_left
from contextlib import closing
from fractions import Fraction
from statistics import median_low

import numpy as np

from mfcli.errors import InputError
from mfcli.media.frames import Frame, FrameFormat, Planes
from mfcli.media.limits import check_frame_size
from mfcli.media.picture import Picture, fit_width, resize
from mfcli.media.sequences import PictureSequence
from mfcli.media.source import DEFAULT_RATE, Clip, ClipOptions, Frames


class PictureClip(Clip):
    """Grey or RGB frames of one size and type. Transparent parts are black."""

    def __init__(self, sequence: PictureSequence, options: ClipOptions, allow_nan: bool) -> None:
        super().__init__(options)
        self._sequence = sequence
        self.rate, self._times = _timing(sequence, options.rate)
        self._indices = self._select(options)
        self.estimated_frames = len(self._indices)
        first = self._first_picture()
        self._stored_shape = first.pixels.shape
        self.format = _format(first, options)
        if sequence.warning:
            self._warnings.add(sequence.warning)
        self._measure_levels(allow_nan)

    def frames(self, size: tuple[int, int] | None = None) -> Frames:
        return self._read(self._indices, size or self.format.size)

    def between(self, start: float, end: float) -> Frames:
        return self._read(self._select(self._narrowed(start, end)), self.format.size)

    def _select(self, options: ClipOptions) -> range:
        first = bisect_left(self._times, True, key=lambda time: not options.is_early(time))
        indices = range(first, bisect_left(self._times, True, key=options.is_late))
        if not indices:
            raise options.nothing_selected()
        return indices

    def _first_picture(self) -> Picture:
        with closing(self._sequence.read(self._indices)) as pictures:
            first = next(pictures)
            if isinstance(first, Picture):
                return first
            if later := next((each for each in pictures if isinstance(each, Picture)), None):
                return later
        raise first

    def _read(self, indices: range, size: tuple[int, int]) -> Frames:
        count, damage = 0, self._sequence.damage
        with closing(self._sequence.read(indices)) as pictures:
            for index, picture in zip(indices, pictures, strict=True):
                if isinstance(picture, InputError):
                    damage = damage or f"{self._sequence.name(index)}: {picture}"
                    continue
                self._check_fit(picture, self._sequence.name(index))
                self._warnings.update(f"among the frames: {each}" for each in picture.warnings)
                count += 1
                yield Frame(self._planes(picture, size), float(self._times[index]))
        if damage:
            self._report_damage(count, damage)

    def _check_fit(self, picture: Picture, name: str) -> None:
        height, width, channels = picture.pixels.shape
        first_height, first_width, first_channels = self._stored_shape
        if (width, height) != (first_width, first_height):
            raise InputError(
                f"frames of mixed sizes: {name} is {width}x{height}, "
                f"and the first is {first_width}x{first_height}"
            )
        if picture.pixels.dtype != self.format.dtype:
            raise InputError(
                f"frames of mixed depths: {name} is {picture.pixels.dtype}, "
                f"and the first is {self.format.dtype}"
            )
        if channels > first_channels and not self.options.gray:
            raise InputError(f"the first frame is grey, but {name} is in colour; use --gray")

    def _planes(self, picture: Picture, size: tuple[int, int]) -> Planes:
        planes = self.format.from_pixels(resize(picture.on_black(), size))
        # A frame of an array is a view of it, and whoever gets a frame may write to it.
        return tuple(np.require(plane, requirements=["OWNDATA", "WRITEABLE"]) for plane in planes)


def _timing(sequence: PictureSequence, rate: Fraction | None) -> tuple[Fraction, np.ndarray]:
    """The nominal rate and each picture's time."""
    if rate or sequence.delays is None:
        rate = rate or DEFAULT_RATE
        return rate, np.arange(sequence.length) * float(rate.denominator) / rate.numerator
    delays = [delay or float(1 / DEFAULT_RATE) for delay in sequence.delays]
    times = np.cumsum([0, *delays[:-1]]).round(9)
    return 1 / Fraction(median_low(delays)).limit_denominator(100_000), times


def _format(first: Picture, options: ClipOptions) -> FrameFormat:
    height, width, channels = first.pixels.shape
    check_frame_size(width, height)
    gray = options.gray or channels == 1
    return FrameFormat(
        *fit_width(width, height, options.width),
        planes="gray" if gray else "rgb",
        dtype=first.pixels.dtype,
        icc=None if gray and channels == 3 else first.icc,
    )
