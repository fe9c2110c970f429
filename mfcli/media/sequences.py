"""Pictures that can be read in order: folders, TIFF stacks, animations and arrays."""

from collections.abc import Callable, Generator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from mfcli.errors import InputError, LimitError
from mfcli.media import pillow_files
from mfcli.media.arrays import check_array, read_array
from mfcli.media.images import decoding, has_many_frames, read_image
from mfcli.media.kinds import encoding_of, frame_files
from mfcli.media.limits import check_frame_size
from mfcli.media.picture import Picture
from mfcli.threads import parallel_map

_FILES_AT_ONCE = 8

Key = TypeVar("Key")

Pictures = Generator[Picture | InputError, None, None]


class PictureSequence(NamedTuple):
    """`read(indices)` gives each picture, or the error that stands in its place."""

    length: int
    read: Callable[[range], Pictures]
    name: Callable[[int], str] = lambda index: f"frame {index}"
    delays: Sequence[float] | None = None
    """Seconds for which each picture is shown, if the file says."""
    warning: str | None = None
    damage: str | None = None


def open_sequence(source: Path | np.ndarray) -> PictureSequence:
    """The pictures in an array, a folder, or an image or .npy file."""
    if isinstance(source, np.ndarray):
        return _from_array(check_array(source))
    path = source.absolute()
    if path.is_dir():
        return _from_folder(path)
    encoding = encoding_of(path)
    if encoding == "NPY":
        return _from_array(read_array(path))
    if encoding == "TIFF":
        return _from_tiff(path)
    if encoding and has_many_frames(path):
        return _from_animation(path, encoding)
    return _from_files([path])


def _from_folder(folder: Path) -> PictureSequence:
    """The images of a folder, in natural order."""
    if not (paths := frame_files(folder)):
        raise InputError("the folder holds no images")
    return _from_files(paths)


def _from_files(paths: Sequence[Path]) -> PictureSequence:
    """One picture from each file."""

    def read(indices: range) -> Pictures:
        for start in range(0, len(indices), _FILES_AT_ONCE):
            batch = (paths[index] for index in indices[start : start + _FILES_AT_ONCE])
            yield from parallel_map(partial(_attempt, read_image), batch)

    return PictureSequence(len(paths), read, lambda index: paths[index].name)


def _from_array(array: np.ndarray) -> PictureSequence:
    """Frames x height x width, with or without a last axis of channels."""
    if array.ndim == 2:
        raise InputError("a 2-D array is a table, not a clip")
    # In other types, nothing says that a fourth channel is alpha, or which value is opaque.
    channels = (1, 3, 4) if array.dtype == np.uint8 else (1, 3)
    if array.ndim == 4 and array.shape[3] not in channels:
        raise InputError(f"a 4-D clip is frames x height x width x 1 or 3, not {array.shape}")
    check_frame_size(array.shape[2], array.shape[1])
    return PictureSequence(
        len(array), lambda indices: (Picture.from_array(array[i]) for i in indices)
    )


def _from_tiff(path: Path) -> PictureSequence:
    """The pages of a TIFF file that are like its first."""
    from mfcli.media.tiff import open_tiff

    with decoding("TIFF"), open_tiff(path) as tiff:
        if len(axes := tiff.interleaved_axes()) > 1:
            raise InputError(
                f"the pages of this hyperstack mix {' and '.join(axes)}; save one series as a stack"
            )
        check_frame_size(tiff.first.imagewidth, tiff.first.imagelength)
        places, others = tiff.stack()
        damage = "the TIFF file is cut short" if tiff.is_cut_short() else None

    def read(indices: range) -> Pictures:
        with decoding("TIFF"), open_tiff(path) as tiff:
            for index in indices:
                yield _attempt(decoding("TIFF")(tiff.read), places[index])

    warning = f"pages of another size or type than the first are left out: {others}"
    return PictureSequence(len(places), read, warning=warning if others else None, damage=damage)


def _from_animation(path: Path, encoding: str) -> PictureSequence:
    """The frames of a GIF, APNG, WebP or AVIF animation, each laid over those before it."""
    delays: list[float] = []
    damage = None
    try:
        with decoding(encoding), path.open("rb") as file:
            image = pillow_files.open_image(file, encoding)
            check_frame_size(*image.size)
            first = int(image.info.get("default_image", 0))  # an APNG's poster is no frame
            for index in range(first, getattr(image, "n_frames", 1)):
                image.seek(index)
                image.load()  # WebP and AVIF give a frame's delay only then
                delays.append(image.info.get("duration", 0) / 1000)
    except InputError as error:
        if not delays:
            raise
        damage = str(error)

    def read(indices: range) -> Pictures:
        with decoding(encoding), path.open("rb") as file:
            image = pillow_files.open_image(file, encoding)
            for index in indices:
                image.seek(first + index)
                yield pillow_files.decode(image)

    return PictureSequence(len(delays), read, delays=delays, damage=damage)


def _attempt(read: Callable[[Key], Picture], key: Key) -> Picture | InputError:
    try:
        return read(key)
    except LimitError:
        raise
    except InputError as error:
        return error
