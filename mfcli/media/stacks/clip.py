"""A sequence of pictures as a clip, at the pictures' own depth."""

from collections.abc import Generator
from contextlib import closing

import numpy as np

from mfcli.errors import InputError
from mfcli.media.frames import Frame, Frames
from mfcli.media.limits import check_frame_size
from mfcli.media.options import ReadOptions
from mfcli.media.picture import Picture, full_scale, resize
from mfcli.media.source import Alphas, Clip
from mfcli.media.stacks.sequence import PictureSequence


class PictureClip(Clip):
    """Grey or RGB frames of one size and type. With `on_black`, transparent parts are black."""

    def __init__(self, sequence: PictureSequence, options: ReadOptions, on_black: bool) -> None:
        super().__init__(sequence.description, options)
        check_frame_size(*self.description.format.size)
        self._sequence, self._on_black = sequence, on_black
        if options.rate or sequence.times is None:
            ticks = np.arange(sequence.length) * float(self.rate.denominator)
            self._times = ticks / self.rate.numerator
        else:
            self._times = np.array(sequence.times)
        self.estimated_frames = self.count_frames()
        self._warnings.update(sequence.warnings)

    def count_frames(self) -> int:
        return len(self.options.select(self._times))

    def time_at(self, share: float) -> float:
        indices = self.options.select(self._times)
        return float(self._times[indices[round(share * (len(indices) - 1))]])

    def alphas(self) -> Alphas:
        layout = self.layout
        with closing(self._pictures(self.options)) as pictures:
            for picture, _ in pictures:
                if picture.alpha is None:
                    yield np.full(layout.plane_shapes[0], full_scale(layout.dtype), layout.dtype)
                else:
                    yield resize(picture.alpha, layout.size)

    def _read(self, options: ReadOptions, size: tuple[int, int]) -> Frames:
        with closing(self._pictures(options)) as pictures:
            for picture, time in pictures:
                pixels = picture.on_black() if self._on_black else picture.pixels
                planes = self.layout.from_pixels(resize(pixels, size))
                # A frame of an array is a view of it, and whoever gets a frame may write to it.
                owned = (np.require(each, requirements=["OWNDATA", "WRITEABLE"]) for each in planes)
                yield Frame(tuple(owned), time)

    def _pictures(self, options: ReadOptions) -> Generator[tuple[Picture, float]]:
        count, damage, indices = 0, self._sequence.damage, options.select(self._times)
        with closing(self._sequence.read(indices)) as pictures:
            for index, picture in zip(indices, pictures, strict=True):
                if isinstance(picture, InputError):
                    damage = damage or f"{self._sequence.name(index)}: {picture}"
                    continue
                self._check_fit(picture, self._sequence.name(index))
                self._warnings.update(f"among the frames: {each}" for each in picture.warnings)
                count += 1
                yield picture, float(self._times[index])
        if damage and not count:
            raise InputError(damage)
        if damage:
            self._report_damage(count, damage)

    def _check_fit(self, picture: Picture, name: str) -> None:
        first = self.description.format
        if picture.size != first.size:
            sizes = "{} is {}x{}, and the first is {}x{}".format(name, *picture.size, *first.size)
            raise InputError(f"frames of mixed sizes: {sizes}")
        if picture.pixels.dtype != first.dtype:
            raise InputError(
                f"frames of mixed depths: {name} is {picture.pixels.dtype}, "
                f"and the first is {first.dtype}"
            )
        if picture.pixels.shape[2] > len(first.plane_shapes) and not self.options.gray:
            raise InputError(f"the first frame is grey, but {name} is in colour; use --gray")
