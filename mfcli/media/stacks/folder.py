"""A folder of images as one clip."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from mfcli.errors import InputError
from mfcli.media.folders import list_folder, suffix_of
from mfcli.media.formats import IMAGE_SUFFIXES, STACK_SUFFIXES, VIDEO_SUFFIXES, encoding_of
from mfcli.media.options import ReadOptions
from mfcli.media.picture import Picture
from mfcli.media.stacks.arrays import read_array
from mfcli.media.stacks.files import open_file
from mfcli.media.stacks.sequence import Pictures, PictureSequence, attempt
from mfcli.staging.destinations import is_among
from mfcli.threads import parallel_map

_FILES_AT_ONCE = 8
_JPEG_SUFFIXES = ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"
_LOSSY_SUFFIXES = *_JPEG_SUFFIXES, ".webp", ".avif", ".heic", ".heif", ".hif"


def is_stack(path: Path) -> bool:
    """Whether a file that is named as an image or an array is a clip of its own."""
    if path.suffix.lower() not in STACK_SUFFIXES:
        return False
    try:
        if (encoding := encoding_of(path)) == "NPY":
            return read_array(path).ndim > 2
        return _open(path, encoding, ReadOptions()).is_clip
    except InputError:  # it is named when it is read
        return False


def frame_files(folder: Path, masks: Sequence[Path]) -> list[Path]:
    """The stills in `folder`, in natural order, less `masks`, hidden files and our own outputs."""
    try:
        names = list_folder(folder).files
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    images = [folder / name for name in names if suffix_of(name) in IMAGE_SUFFIXES]
    images = [path for path in images if path.is_file() and not is_among(path, masks)]
    if stills := [path for path in images if not is_stack(path)]:
        return stills
    if images:
        raise InputError(f"each file in the folder is a clip of its own, such as {images[0].name}")
    raise InputError("the folder holds no images")


def open_folder(paths: Sequence[Path], options: ReadOptions) -> PictureSequence:
    """One picture from each file."""

    def read_one(path: Path) -> Picture:
        still = _open(path, encoding_of(path), options)
        return still.first.with_warnings(*still.axes.settle(options), *still.warnings)

    def read(indices: range) -> Pictures:
        # The first comes alone, since often no more is wanted.
        for start in (0, *range(1, len(indices), _FILES_AT_ONCE)):
            batch = indices[start : start + (_FILES_AT_ONCE if start else 1)]
            yield from parallel_map(attempt, (partial(read_one, paths[i]) for i in batch))

    is_lossy = any(path.suffix.lower() in _LOSSY_SUFFIXES for path in paths)
    return PictureSequence(
        len(paths),
        read,
        True,
        lambda i: paths[i].name,
        is_lossy=is_lossy,
        warnings=_left_out(paths),
    )


def _left_out(frames: Sequence[Path]) -> list[str]:
    names = {path.name for path in frames}
    clips = [
        name
        for name in list_folder(frames[0].parent).files
        if name not in names
        and (suffix_of(name) in VIDEO_SUFFIXES or is_stack(frames[0].parent / name))
    ]
    more = f" and {len(clips) - 1} more" * (len(clips) > 1)
    return [f"not among the frames, being a clip: {name}{more}" for name in clips[:1]]


def _open(path: Path, encoding: str, options: ReadOptions) -> PictureSequence:
    if encoding in ("video", "NPY", "MFZ"):
        raise InputError("not an image in a known format")
    return open_file(path, encoding, options)
