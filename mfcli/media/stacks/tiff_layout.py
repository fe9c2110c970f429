"""Which axes run through the pages of a TIFF file, and where each page is.

Only the file's own pages count: OME and Micro-Manager metadata can name other files.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile

from mfcli.errors import InputError
from mfcli.media.stacks.ome import ABSENT, OmeImage, ome_images

_DECLARES_AXES = ("shaped", "imagej", "lsm", "fluoview", "stk", "sis", "nih")

# What tifffile logs about odd files, we report ourselves.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class Hyperstack(NamedTuple):
    """An array of any number of axes, in tifffile's letters, that is stored as like pages."""

    axes: str
    shape: tuple[int, ...]
    key: int
    """The number of a page whose tags hold for all."""
    pages: np.ndarray
    """In the array's order, each page's number in the file, or `ABSENT`."""
    offset: int | None = None
    """Where the pages lie one after another, if they have no entries of their own."""
    name: str = ""
    ome: OmeImage | None = None


@contextmanager
def opened(path: Path) -> Iterator[tifffile.TiffFile]:
    with (
        path.open("rb") as handle,
        tifffile.TiffFile(
            handle, is_scanimage=False, is_mmstack=False, is_ndtiff=False, _multifile=False
        ) as file,
    ):
        yield file


def is_cut_short(file: tifffile.TiffFile) -> bool:
    """Whether the last page points to another that is not there."""
    file.filehandle.seek(file.pages.next_page_offset or 0)
    return file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize)


def declared_stacks(file: tifffile.TiffFile) -> list[Hyperstack]:
    """The arrays that the metadata describes. There are none if it says no more than the pages."""
    if file.is_ome:
        images = ome_images(file.ome_metadata or "", file.filename, len(file.pages))
        if stacks := [_from_ome(file, image) for image in images]:
            return stacks
    if not any(getattr(file, f"is_{kind}") for kind in _DECLARES_AXES):
        return []
    if file.is_imagej and (packed := _packed_imagej(file)):
        return [packed]
    series = [
        each
        for each in file.series
        if each.kind in _DECLARES_AXES and _is_picture(each.keyframe) and each.keyframe.size
    ]
    # A loop that writes a frame at a time leaves a series for each.
    if all(each.kind == "shaped" and each.axes == each.keyframe.axes for each in series):
        return []
    return [_from_series(file, each) for each in series]


def stacks_of_like_pages(file: tifffile.TiffFile) -> list[Hyperstack]:
    """The pages, less thumbnails and masks, in one stack for each size and type."""
    groups = defaultdict(list)
    for number, page in _pages(file):
        if _is_picture(page):
            groups[page.axes, page.shape, page.dtype].append(number)
    if not groups:
        first = file.pages.first
        if first.subifds:
            raise InputError("a camera raw file, of which only the preview can be read; develop it")
        groups[first.axes, first.shape, first.dtype].append(0)
    return [
        Hyperstack("I" + axes, (len(numbers), *shape), numbers[0], np.array(numbers))
        for (axes, shape, _), numbers in groups.items()
    ]


def _pages(file: tifffile.TiffFile) -> Iterator[tuple[int, tifffile.TiffPage]]:
    return ((number, page.aspage()) for number, page in enumerate(file.pages))


def _is_picture(page: tifffile.TiffPage) -> bool:
    return not (page.is_reduced or page.is_mask)


def _from_ome(file: tifffile.TiffFile, image: OmeImage) -> Hyperstack:
    pages = image.pages.ravel()
    key = file.pages[int(pages[pages != ABSENT][0])].aspage()
    axes, shape = image.axes + key.axes, (*image.pages.shape, *key.shape)
    return Hyperstack(axes, shape, key.index, pages, name=image.name, ome=image)


def _from_series(file: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> Hyperstack:
    key = series.keyframe
    count = math.prod(series.shape) // key.size
    stack = Hyperstack(series.axes, series.shape, key.index, np.arange(count), name=series.name)
    if series.is_truncated or _is_contiguous(series, count):
        return stack._replace(offset=key.dataoffsets[0])
    if series.kind == "shaped":  # its pages follow one another, and the last may be lost
        pages = key.index + stack.pages
        return stack._replace(pages=np.where(pages < len(file.pages), pages, ABSENT))
    pages = np.full(count, ABSENT)
    pages[: len(series)] = [ABSENT if page is None else page.index for page in series][:count]
    return stack._replace(pages=pages)


def _is_contiguous(series: tifffile.TiffPageSeries, count: int) -> bool:
    """Then no page's own entry has to be parsed, which takes longer than reading its pixels."""
    if series.kind != "imagej":
        return series.kind == "shaped" and bool(series.dataoffset)
    key, last = series.keyframe, series[len(series) - 1]
    if not key.is_final or last is None or len(series) != count:
        return False
    return last.dataoffsets[0] == key.dataoffsets[0] + (count - 1) * key.nbytes


def _packed_imagej(file: tifffile.TiffFile) -> Hyperstack | None:
    """ImageJ puts all entries but the first at the end, and over 4 GB it writes none."""
    fields, first = file.imagej_metadata or {}, file.pages.first
    count = int(fields.get("images", 1))
    if count <= len(file.pages) or not first.is_contiguous:
        return None
    sizes = tuple(int(fields.get(name, 1)) for name in ("frames", "slices", "channels"))
    axes, sizes = ("TZC", sizes) if math.prod(sizes) == count else ("I", (count,))
    if count > file.filehandle.size:
        raise InputError("the TIFF file is damaged: it lists more frames than it has bytes")
    shape = (*sizes, *first.shape)
    return Hyperstack(axes + first.axes, shape, 0, np.arange(count), first.dataoffsets[0])
