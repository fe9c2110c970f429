"""Reading TIFF images and stacks at their full depth.

Only the file's own pages are read. tifffile's series would follow OME and Micro-Manager
metadata into other files.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from mfcli.errors import InputError
from mfcli.media.limits import check_image_size
from mfcli.media.picture import Picture, as_samples, cast, full_scale
from mfcli.media.pillow_files import decode, upright

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)  # their decoders give RGB
_SHOWN_AS_STORED = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)

# What tifffile logs about odd files, we report ourselves.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class Tiff:
    """The pages of an open TIFF file, by their place in it."""

    def __init__(self, file: tifffile.TiffFile) -> None:
        self._file = file
        self.first_place, self.first = next(self._pictures(), (0, file.pages.first))
        if self.first.is_reduced and self.first.subifds:
            raise InputError("a camera raw file, of which only the preview can be read; develop it")

    def has_many_pages(self) -> bool:
        """Whether a second full picture follows the first."""
        return self._packed_count() > 1 or len(list(islice(self._pictures(), 2))) > 1

    def stack(self) -> tuple[list[int], int]:
        """The places of the pages that are like the first, and the number that are not."""
        if count := self._packed_count():
            return list(range(count)), 0
        layout = self.first.shape, self.first.dtype
        alike = {place: (page.shape, page.dtype) == layout for place, page in self._pictures()}
        places = [place for place, same in alike.items() if same]
        return places or [self.first_place], len(alike) - len(places)

    def is_cut_short(self) -> bool:
        """Whether the last page points to another that is not there."""
        handle = self._file.filehandle
        handle.seek(self._file.pages.next_page_offset or 0)
        return handle.read(self._file.tiff.offsetsize) != bytes(self._file.tiff.offsetsize)

    def interleaved_axes(self) -> list[str]:
        """Which of time, depth and channel run through the pages, by ImageJ or OME metadata."""
        text = self.first.description
        names = {"time": "frames|SizeT", "depth": "slices|SizeZ", "channel": "channels|SizeC"}
        axes = []
        for axis, keys in names.items():
            match = re.search(rf'\b(?:{keys})="?(\d+)', text)
            within_page = self.first.samplesperpixel if axis == "channel" else 1
            if match and int(match[1]) > within_page:
                axes.append(axis)
        return axes

    def read(self, place: int) -> Picture:
        """One page, upright."""
        if self._packed_count():
            offset = self.first.dataoffsets[0] + place * self.first.nbytes
            dtype = np.dtype(self.first.dtype).newbyteorder(self._file.byteorder)
            values = self._file.filehandle.read_array(dtype, self.first.size, offset)
            return _interpret(self.first, values.reshape(self.first.shape))
        page = self._file.pages[place].aspage()
        check_image_size(page.imagewidth, page.imagelength * page.imagedepth)
        if page.samplesperpixel > 5 or page.imagedepth > 1:
            raise InputError(f"a TIFF page of shape {page.shape} is neither grey nor colour")
        return _interpret(page, page.asarray(maxworkers=1))

    def _pictures(self) -> Iterator[tuple[int, tifffile.TiffPage]]:
        """Pages that are no thumbnail, pyramid level or transparency mask."""
        for place, page in enumerate(self._file.pages):
            page = page.aspage()
            if not (page.is_reduced or page.is_mask):
                yield place, page

    def _packed_count(self) -> int:
        """The frames behind the one page with which ImageJ describes a stack of over 4 GB."""
        count = re.search(r"^images=(\d+)", self.first.imagej_description or "", re.MULTILINE)
        if not count or self._file.pages.is_multipage or not self.first.is_contiguous:
            return 0
        check_image_size(self.first.imagewidth, self.first.imagelength)
        stored = (self._file.filehandle.size - self.first.dataoffsets[0]) // self.first.nbytes
        return min(int(count[1]), stored + 1)  # a frame past the end is reported when it is read


@contextmanager
def open_tiff(path: Path) -> Iterator[Tiff]:
    """The TIFF file at `path`."""
    with path.open("rb") as file, tifffile.TiffFile(file, is_scanimage=False) as tiff:
        yield Tiff(tiff)


def _interpret(page: tifffile.TiffPage, values: np.ndarray) -> Picture:
    """Stored samples as grey or RGB, with straight alpha."""
    values = np.moveaxis(values, 0, -1) if page.axes[0] == "S" else np.atleast_3d(values)
    values = upright(values, page.tags.valueof("Orientation", 1))
    if page.photometric == PHOTOMETRIC.PALETTE:
        return Picture.from_array(_palette(page)[values[..., 0].astype(np.intp)], page.iccprofile)
    values = as_samples(values)
    if 1 < page.bitspersample < 8:
        values = cast(values * np.float32(255 / (2**page.bitspersample - 1)), np.uint8)
    if page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB):
        return _from_print_colours(page, values)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        values = values.copy()
        values[..., 0] = _white(page, values.dtype) - values[..., 0]
    elif page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG:
        values = np.asarray(_as_image("YCbCr", values).convert("RGB"))
    elif page.photometric not in _SHOWN_AS_STORED:
        raise InputError("the TIFF holds raw sensor data or an unusual colour space; export as RGB")
    picture = Picture.from_array(values, page.iccprofile)
    return _unpremultiplied(picture) if EXTRASAMPLE.ASSOCALPHA in page.extrasamples else picture


def _white(page: tifffile.TiffPage, dtype: np.dtype) -> float:
    return (
        full_scale(dtype) if dtype == np.uint8 or dtype.kind == "f" else 2**page.bitspersample - 1
    )


def _palette(page: tifffile.TiffPage) -> np.ndarray:
    """8-bit colours by index. The standard asks for 16-bit entries, but some writers store 8."""
    colours = np.asarray(page.colormap).T
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)


def _from_print_colours(page: tifffile.TiffPage, values: np.ndarray) -> Picture:
    """CMYK or L*a*b* as 8-bit sRGB."""
    mode, count = ("LAB", 3) if page.photometric == PHOTOMETRIC.CIELAB else ("CMYK", 4)
    samples = cast(values * np.float32(255 / full_scale(values.dtype)), np.uint8)
    image = _as_image(mode, samples[..., :count])
    image.info["icc_profile"] = page.iccprofile
    alpha = samples[..., count].copy() if samples.shape[2] > count else None
    picture = replace(decode(image), alpha=alpha)
    if values.dtype != np.uint8:
        return picture.with_warning(f"{mode} is converted to RGB at 8 bits")
    return picture


def _as_image(mode: str, values: np.ndarray) -> Image.Image:
    return Image.frombytes(mode, (values.shape[1], values.shape[0]), values.tobytes())


def _unpremultiplied(picture: Picture) -> Picture:
    if picture.alpha is None:
        return picture
    opacity = picture.alpha[..., None] / np.float32(full_scale(picture.alpha.dtype))
    pixels = picture.pixels / np.where(opacity > 0, opacity, 1)
    return replace(picture, pixels=cast(pixels, picture.pixels.dtype))
