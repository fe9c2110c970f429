"""Arrays as pictures, and .npy files: read whole, and written a frame at a time."""

import errno
import mmap
import os
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from mfcli.errors import InputError, LimitError
from mfcli.media.axes import Axes, Choice
from mfcli.media.limits import check_frame_size, check_table_size
from mfcli.media.options import ReadOptions
from mfcli.media.picture import Picture, sample_type
from mfcli.media.stacks.sequence import Pictures, PictureSequence

_MOST_CHANNELS = 16
_RESIDENT_BYTES = 1 << 24


def read_array(path: Path) -> np.ndarray:
    """A 2-D, 3-D or 4-D array of real numbers, mapped read-only. Nothing is unpickled."""
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except Exception as error:  # the header is parsed as Python, which fails in many ways
        if getattr(error, "errno", None) == errno.ENOMEM:
            raise LimitError(
                "the array does not fit the memory limit; save a part of it"
            ) from error
        if "Python objects" in str(error):
            raise InputError("the array holds Python objects, not numbers") from error
        raise InputError("the .npy file is truncated or damaged") from error
    return check_array(np.asarray(array))


def check_array(array: np.ndarray) -> np.ndarray:
    """`array`, if it can be a table or a clip."""
    sample_type(array.dtype)
    if not 2 <= array.ndim <= 4:
        raise InputError(f"the array is {array.ndim}-D; a table is 2-D, and a clip 3-D or 4-D")
    if not array.size:
        raise InputError(f"the array is empty: its shape is {array.shape}")
    if array.ndim == 2:
        check_table_size(*array.shape)
    return array


def open_array(frames: np.ndarray, options: ReadOptions, is_clip: bool) -> PictureSequence:
    """Frames x height x width, with or without a last axis of channels."""
    Choice().pick("series", options.series)
    count, channels = frames.shape[3] if frames.ndim == 4 else 1, Choice()
    if is_clip:
        check_frame_size(frames.shape[2], frames.shape[1])
    if count > _MOST_CHANNELS:
        raise InputError(f"a 4-D clip is frames x height x width x channels, not {frames.shape}")
    # In a clip of another type, nothing says that a fourth channel is alpha, or what is opaque.
    if is_clip and count not in ((1, 3, 4) if frames.dtype == np.uint8 else (1, 3)):
        channels = Choice([""] * count)
        frames = frames[..., channels.pick("channel", options.channel)]
    sequence = PictureSequence(
        length=len(frames),
        read=partial(_read_frames, frames),
        is_clip=is_clip,
        axes=Axes(channels),
    )
    return sequence if len(channels.names) > 1 else sequence.with_channel(options.channel)


def _read_frames(frames: np.ndarray, indices: range) -> Pictures:
    """The pages of a mapped file are let go as they are passed, or memory would seem to grow."""
    owner: Any = frames
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    # A mapping that can be written to may hold changes that are in no file.
    is_mapped = getattr(owner, "mode", None) == "r" and hasattr(mmap, "MADV_DONTNEED")
    period = _RESIDENT_BYTES // frames[0].nbytes + 1
    for index in indices:
        yield Picture.from_array(frames[index])
        if is_mapped and index % period == 0:
            owner.base.madvise(mmap.MADV_DONTNEED)


class ArrayWriter:
    """A context manager that streams frames of one shape and type to a .npy, frames first."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb")
        self._count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def write(self, frame: np.ndarray) -> None:
        """Add a frame."""
        self._count += 1
        descr = np.lib.format.dtype_to_descr(frame.dtype)
        header = {"descr": descr, "fortran_order": False, "shape": (self._count, *frame.shape)}
        # numpy pads the header so that its length stays the same as the first axis grows.
        self._file.seek(0)
        np.lib.format.write_array_header_1_0(self._file, header)
        self._file.seek((self._count - 1) * frame.nbytes, os.SEEK_CUR)
        self._file.write(frame.tobytes())
