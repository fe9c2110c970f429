"""One channel and series of a TIFF file as a sequence of pictures, at their full depth."""

import math
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import tifffile

from mfcli.errors import InputError
from mfcli.media.axes import Axes, Choice
from mfcli.media.images import tiff as tiff_pages
from mfcli.media.images.pillow_files import upright
from mfcli.media.images.reading import decoding
from mfcli.media.limits import check_image_size
from mfcli.media.options import ReadOptions
from mfcli.media.picture import Picture
from mfcli.media.stacks import tiff_layout
from mfcli.media.stacks.ome import ABSENT
from mfcli.media.stacks.sequence import Pictures, PictureSequence, attempt
from mfcli.media.stacks.tiff_layout import Hyperstack
from mfcli.media.stacks.tiff_metadata import read_metadata

Place = dict[int, int]
"""An index along some of a hyperstack's axes."""


class _Roles:
    """What each axis of a hyperstack stands for. Channels and series are never taken for time."""

    def __init__(self, stack: Hyperstack, page: tifffile.TiffPage) -> None:
        self.stack, axes, shape = stack, stack.axes, stack.shape
        if "Y" not in axes or "X" not in axes:
            raise InputError(f"a TIFF array with the axes {axes} has no rows and columns")
        self.rows, self.columns = axes.rindex("Y"), axes.rindex("X")
        # tifffile stores any three last values as RGB, and three planes too, whatever they are.
        is_colour = page.axes[-1] == "S" and tiff_pages.colour_samples(page) > 1
        self.samples = axes.rfind("S") if "S" in axes else None
        if is_colour and axes[-1] in "CQ":
            self.samples = len(axes) - 1
        taken = (self.rows, self.columns, self.samples)
        free = [axis for axis, length in enumerate(shape) if length > 1 and axis not in taken]
        self.frames = next((a for kind in "TIQZ" for a in free if axes[a] == kind), None)
        free = [axis for axis in free if axis != self.frames]
        self.channels = next((a for kind in "CEQ" for a in free[::-1] if axes[a] == kind), None)
        self.others = [axis for axis in free if axis != self.channels]
        # A block is the pages that have to be read together for one picture. Nearly always, one.
        in_page = next(a for a in range(len(shape) + 1) if math.prod(shape[a:]) <= page.size)
        self.split = min(in_page, self.rows, self.columns)
        self.blocks = stack.pages.reshape(*shape[: self.split], -1)

    def present(self, axis: int, place: Place) -> list[int]:
        """The indices along `axis` at which this file has pages."""
        if axis >= self.split:
            return list(range(self.stack.shape[axis]))
        index = tuple(
            slice(place[a], place[a] + 1) if a in place else np.s_[:] for a in range(self.split)
        )
        has_pages = np.moveaxis(self.blocks[index] != ABSENT, axis, 0)
        return np.flatnonzero(has_pages.reshape(len(has_pages), -1).any(axis=1)).tolist()

    def series(self) -> list[tuple[Place, str]]:
        """Each clip that the hyperstack holds, such as the slices of a volume over time."""
        stack, places = self.stack, [Place()]
        for axis in self.others:
            places = [each | {axis: i} for each in places for i in self.present(axis, each)]
        count = 1 if self.frames is None else stack.shape[self.frames]
        size = f"{count} x " * (count > 1) + f"{stack.shape[self.columns]}x{stack.shape[self.rows]}"

        def label(place: Place) -> str:
            indices = (f"{stack.axes[axis]}={index}" for axis, index in place.items())
            return " ".join(filter(None, [stack.name, *indices, size]))

        return [(place, label(place)) for place in places]


class _Reader:
    """Reads pictures from an open file."""

    def __init__(self, file: tifffile.TiffFile, roles: _Roles, samples: list[int] | int) -> None:
        self._file, self._roles, self._samples = file, roles, samples
        self._key = file.pages[roles.stack.key].aspage()
        self._block = lru_cache(maxsize=1)(self._read_block)

    def picture(self, place: Place) -> Picture:
        roles, shape = self._roles, self._roles.stack.shape
        page, block = self._block(tuple(place.get(axis, 0) for axis in range(roles.split)))
        kept = [axis for axis in (roles.rows, roles.columns, roles.samples) if axis is not None]
        inner = range(roles.split, len(shape))
        values = block.reshape(shape[roles.split :])
        values = values[tuple(np.s_[:] if a in kept else place.get(a, 0) for a in inner)]
        values = np.atleast_3d(values.transpose([sorted(kept).index(axis) for axis in kept]))
        if isinstance(self._samples, int):
            plane = values[..., self._samples]
            return Picture.from_array(upright(plane, page.tags.valueof("Orientation", 1)))
        if len(self._samples) < values.shape[2]:
            values = values[..., self._samples]
        return tiff_pages.interpret(page, values)

    def _read_block(self, index: tuple[int, ...]) -> tuple[tifffile.TiffPage, np.ndarray]:
        numbers = self._roles.blocks[index].tolist()
        offset, key = self._roles.stack.offset, self._key
        if offset is not None:
            dtype = np.dtype(key.dtype).newbyteorder(self._file.byteorder)
            start = offset + numbers[0] * key.nbytes
            return key, self._file.filehandle.read_array(dtype, len(numbers) * key.size, start)
        pages = [self._file.pages[number].aspage() for number in numbers]
        if ABSENT in numbers or any(page.shape != key.shape for page in pages):
            raise InputError("a page is missing, or has another size than the metadata gives")
        arrays = [page.asarray(maxworkers=1) for page in pages]
        return pages[0], arrays[0] if len(arrays) == 1 else np.stack(arrays)


def open_tiff(path: Path, options: ReadOptions) -> PictureSequence:
    """The channel and series that the options choose, or else the first."""
    with tiff_layout.opened(path) as file:
        roles, place, series, slices = _choose_series(file, options.series)
        page = file.pages[roles.stack.key].aspage()
        metadata = read_metadata(file, page, roles.stack.ome)
        is_cut_short = tiff_layout.is_cut_short(file)
        has_lut = file.is_imagej and page.photometric == tifffile.PHOTOMETRIC.PALETTE
        file_size = file.filehandle.size
    shape = roles.stack.shape
    check_image_size(shape[roles.columns], shape[roles.rows])
    check_image_size(page.imagewidth, page.imagelength * page.imagedepth)
    channels, place, samples = _choose_channel(roles, page, place, metadata.channel_names, options)
    frame_axis = -1 if roles.frames is None else roles.frames
    listed = 1 if roles.frames is None else shape[frame_axis]
    frames = [0] if roles.frames is None else roles.present(frame_axis, place)
    if roles.stack.offset is not None and frame_axis == 0 < roles.split:
        stored = (
            (file_size - roles.stack.offset)
            * listed
            // (math.prod(shape) * page.nbytes // page.size)
        )
        is_cut_short |= stored < listed
        frames = frames[: stored + 1]
    if has_lut and len(frames) > 1:  # the values were measured, and the table only displays them
        samples = 0
    calibration = metadata.calibration.turned(page.tags.valueof("Orientation", 1))
    is_volume = roles.frames is not None and roles.stack.axes[frame_axis] == "Z"

    def read(indices: range) -> Pictures:
        with decoding("TIFF"), tiff_layout.opened(path) as file:
            reader = decoding("TIFF")(_Reader(file, roles, samples).picture)
            for index in indices:
                found = attempt(partial(reader, place | {frame_axis: frames[index]}))
                yield (
                    replace(found, calibration=calibration) if isinstance(found, Picture) else found
                )

    elsewhere = (
        f"{listed - len(frames)} of its {listed} frames are in other files or were never taken"
    )
    sequence = PictureSequence(
        length=len(frames),
        read=read,
        is_clip=len(frames) > 1 or (listed > 1 and is_cut_short),
        times=_times(metadata.times, frames, calibration.interval) if not is_volume else None,
        axes=Axes(channels, series, "depth" if is_volume else "time", slices),
        is_lossy=page.compression in tiff_pages.JPEG_COMPRESSIONS,
        warnings=[elsewhere] * (len(frames) < listed and not is_cut_short),
        damage="the TIFF file is cut short" if is_cut_short else None,
    )
    is_chosen = len(channels.names) > 1
    return sequence if is_chosen else sequence.with_channel(options.channel)


def _choose_series(
    file: tifffile.TiffFile, number: int | None
) -> tuple[_Roles, Place, Choice, int]:
    """The last value is `Axes.slices`."""
    declared = tiff_layout.declared_stacks(file)
    found = []
    for stack in declared or tiff_layout.stacks_of_like_pages(file):
        if (stack.pages != ABSENT).any():
            roles = _Roles(stack, file.pages[stack.key].aspage())
            found += [(roles, place, label) for place, label in roles.series()]
    # Where no metadata sets pages apart, viewers begin with the first.
    series = Choice([label for *_, label in found], default=None if declared else 0)
    roles, place, _ = found[series.pick("series", number)]
    is_one_stack = all(each is roles for each, *_ in found)
    are_slices = is_one_stack and [roles.stack.axes[axis] for axis in roles.others] == ["Z"]
    return roles, place, series, len(found) if are_slices else 1


def _choose_channel(
    roles: _Roles,
    page: tifffile.TiffPage,
    place: Place,
    names: tuple[str, ...],
    options: ReadOptions,
) -> tuple[Choice, Place, list[int] | int]:
    """The channels, the place of the one chosen, and its sample or those of its colour."""
    count = 1 if roles.samples is None else roles.stack.shape[roles.samples]
    colours, alpha = tiff_pages.colour_samples(page), tiff_pages.alpha_sample(page)
    shown: list[int] | int = [*range(colours), *([alpha] if alpha else [])]
    if roles.samples is None and page.samplesperpixel > 1:  # they are planes of another axis
        shown = 0
    if roles.channels is not None:
        present = roles.present(roles.channels, place)
        channels = Choice([names[i] if i < len(names) else "" for i in present])
        index = present[channels.pick("channel", options.channel)]
        return channels, place | {roles.channels: index}, shown
    if isinstance(shown, int) or len(shown) >= count:
        return Choice(), place, shown
    if colours == 1:
        channels = Choice([""] * count)
        return channels, place, channels.pick("channel", options.channel)
    labels = ["colour" if i < colours else "alpha" if i == alpha else "extra" for i in range(count)]
    channels = Choice(labels, default=0, note="only the colours are used")
    chosen = channels.pick("channel", options.channel)
    return channels, place, shown if options.channel is None else chosen


def _times(
    listed: dict[int, float] | None, frames: list[int], interval: float | None
) -> list[float] | None:
    """When each frame was taken, from the first: by the interval, or else as it is listed."""
    if interval:
        return [(frame - frames[0]) * interval for frame in frames]
    if not listed or not listed.keys() >= set(frames):
        return None
    times = [listed[frame] - listed[frames[0]] for frame in frames]
    return times if times == sorted(times) and times[-1] > 0 else None
