"""One TIFF page as a picture, and one picture as a TIFF file."""

from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from mfcli.errors import InputError
from mfcli.media.calibration import Calibration
from mfcli.media.icc import lab_to_srgb
from mfcli.media.images.pillow_files import decode, upright
from mfcli.media.images.tags import tiff_entries
from mfcli.media.picture import Picture, as_samples, cast, full_scale

RESOLUTION_UNITS = {"inch": tifffile.RESUNIT.INCH, "cm": tifffile.RESUNIT.CENTIMETER}

JPEG_COMPRESSIONS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)  # their decoders give RGB
_SHOWN_AS_STORED = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
_COLOUR_SAMPLES: dict[int, int] = {
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}


def write_tiff(file: BinaryIO, picture: Picture) -> None:
    """One picture of any type, exactly."""
    values, calibration = picture.to_array(), picture.calibration
    tags, palette = page_tags(picture), picture.palette()
    if palette is not None and picture.alpha is None:
        colormap = np.pad(palette, ((0, 256 - len(palette)), (0, 0))).T * np.uint16(257)
        values = np.asarray(picture.indices, np.uint8)
        tags |= {"photometric": "palette", "colormap": colormap}
    is_described = calibration.interval or calibration.unit not in ("", *RESOLUTION_UNITS)
    with tifffile.TiffWriter(file, bigtiff=values.nbytes > 2**31) as writer:
        writer.write(
            values,
            description=imagej_description(calibration, 1) if is_described else None,
            compression="zlib",
            compressionargs={"level": 1},
            maxworkers=1,
            extratags=tiff_entries(picture.tags),
            **tags,
        )


def page_tags(picture: Picture) -> dict[str, Any]:
    """tifffile's arguments for what a page's samples mean, and for the size of its pixels."""
    pixel_size, unit = picture.calibration[:2]
    return {
        "photometric": "rgb" if picture.pixels.shape[2] == 3 else "minisblack",
        "planarconfig": "contig",
        "extrasamples": None if picture.alpha is None else ["unassalpha"],
        "iccprofile": picture.icc,
        "resolution": pixel_size and (1 / pixel_size[0], 1 / pixel_size[1]),
        "resolutionunit": RESOLUTION_UNITS.get(unit, tifffile.RESUNIT.NONE),
        "metadata": None,
    }


def imagej_description(calibration: Calibration, count: int, is_volume: bool = False) -> str:
    """What TIFF has no tags for, in the form that ImageJ, Bio-Formats and tifffile read."""
    fields = {
        "ImageJ": "1.11a",
        "images": count,
        "slices" if is_volume else "frames": count,
        "unit": imagej_text(calibration.unit),
        "spacing": calibration.spacing,
        "finterval": calibration.interval,
    }
    return "".join(f"{name}={value}\n" for name, value in fields.items() if value)


def imagej_text(text: str) -> str:
    """With ImageJ's escapes for all but printable ASCII."""
    return "".join(c if " " <= c <= "~" else f"\\u{ord(c):04X}" for c in text)


def colour_samples(page: tifffile.TiffPage) -> int:
    """How many of a pixel's samples make its colour."""
    return min(_COLOUR_SAMPLES.get(page.photometric, 1), page.samplesperpixel)


def alpha_sample(page: tifffile.TiffPage) -> int | None:
    """Which of a pixel's samples is declared to be its alpha."""
    first = page.samplesperpixel - len(page.extrasamples)
    kinds = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
    return next((first + i for i, kind in enumerate(page.extrasamples) if kind in kinds), None)


def interpret(page: tifffile.TiffPage, values: np.ndarray) -> Picture:
    """(H, W, colour samples and any alpha) as upright grey or RGB, with straight alpha."""
    values = upright(values, page.tags.valueof("Orientation", 1))
    if page.photometric == PHOTOMETRIC.PALETTE:
        indices = values[..., 0].astype(np.intp)
        alpha = values[..., 1].copy() if values.shape[2] > 1 and values.dtype == np.uint8 else None
        return Picture(_palette(page)[indices], alpha, page.iccprofile, indices=indices)
    values = as_samples(values)
    if 1 < page.bitspersample < 8:
        values = cast(values * np.float32(255 / (2**page.bitspersample - 1)), np.uint8)
    if page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB):
        return _from_print_colours(page, values)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        values = values.copy()
        values[..., 0] = _white(page, values.dtype) - values[..., 0]
    elif page.photometric == PHOTOMETRIC.YCBCR and page.compression not in JPEG_COMPRESSIONS:
        values = np.asarray(_as_image("YCbCr", values).convert("RGB"))
    elif page.photometric not in _SHOWN_AS_STORED:
        raise InputError("the TIFF holds raw sensor data or an unusual colour space; export as RGB")
    picture = Picture.from_array(values, page.iccprofile)
    return picture.unpremultiplied() if EXTRASAMPLE.ASSOCALPHA in page.extrasamples else picture


def _white(page: tifffile.TiffPage, dtype: np.dtype) -> float:
    return (
        full_scale(dtype) if dtype == np.uint8 or dtype.kind == "f" else 2**page.bitspersample - 1
    )


def _palette(page: tifffile.TiffPage) -> np.ndarray:
    """8-bit colours by index. The standard asks for 16-bit entries, but some writers store 8."""
    colours = np.asarray(page.colormap).T
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)


def _from_print_colours(page: tifffile.TiffPage, values: np.ndarray) -> Picture:
    """CMYK or L*a*b* as sRGB, of 8 bits or else of 16."""
    mode, count = ("LAB", 3) if page.photometric == PHOTOMETRIC.CIELAB else ("CMYK", 4)
    if values.dtype != np.uint8:
        values = cast(values * np.float32(65535 / full_scale(values.dtype)), np.uint16)
    alpha = values[..., count].copy() if values.shape[2] > count else None
    if values.dtype == np.uint16:
        return Picture(_deep_srgb(values[..., :count], page.iccprofile), alpha, is_converted=True)
    image = _as_image(mode, values[..., :count])
    image.info["icc_profile"] = page.iccprofile
    return replace(decode(image), alpha=alpha)


def _deep_srgb(values: np.ndarray, icc: bytes | None) -> np.ndarray:
    """Pillow converts only 8 bits."""
    if values.shape[2] == 3:  # a* and b* have a sign
        lab = np.dstack([values[..., 0] / 655.35, values[..., 1:].view(np.int16) / 256])
        return cast(65535 * lab_to_srgb(lab), np.uint16)
    if icc is None:
        light = 1 - values / np.float32(65535)
        return cast(65535 * light[..., :3] * light[..., 3:], np.uint16)
    from imagecodecs import cms_profile, cms_transform

    inks = np.ascontiguousarray(values)
    return cms_transform(inks, icc, cms_profile("srgb"), colorspace="cmyk", outcolorspace="rgb")


def _as_image(mode: str, values: np.ndarray) -> Image.Image:
    return Image.frombytes(mode, (values.shape[1], values.shape[0]), values.tobytes())
