"""Calibration, timing and channel names in a TIFF file's tags and its ImageJ or OME metadata."""

import math
import re
from contextlib import suppress
from typing import Any, NamedTuple

import tifffile

from mfcli.media.calibration import Calibration
from mfcli.media.images.tiff import RESOLUTION_UNITS
from mfcli.media.stacks.ome import OmeImage

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400}
_SPELLINGS = {
    **dict.fromkeys(("usec", "microsecond"), "us"),
    **dict.fromkeys(("msec", "millisecond"), "ms"),
    **dict.fromkeys(("minute", "m"), "min"),
    **dict.fromkeys(("hr", "hour"), "h"),
    "day": "d",
}
_MICRONS = {"pm": 1e-6, "nm": 1e-3, "um": 1, "mm": 1e3, "cm": 1e4, "m": 1e6, "in": 25_400}


class TiffMetadata(NamedTuple):
    calibration: Calibration
    channel_names: tuple[str, ...] = ()
    times: dict[int, float] | None = None
    """By time point, if the file lists them."""


def read_metadata(
    file: tifffile.TiffFile, page: tifffile.TiffPage, ome: OmeImage | None
) -> TiffMetadata:
    """What is known of the series that `page` belongs to."""
    calibration = _from_tags(page)
    if file.is_imagej or page.is_shaped:
        fields = file.imagej_metadata or (file.shaped_metadata or [{}])[0]
        calibration = _with_imagej(calibration, page, fields)
    return _with_ome(calibration, ome) if ome else TiffMetadata(calibration)


def _from_tags(page: tifffile.TiffPage) -> Calibration:
    unit = next(
        (name for name, code in RESOLUTION_UNITS.items() if code == page.resolutionunit), ""
    )
    size = _pixel_size(page)
    return Calibration(size, unit) if size and (unit or size != (1, 1)) else Calibration()


def _pixel_size(page: tifffile.TiffPage) -> tuple[float, float] | None:
    across, down = (page.tags.valueof(f"{axis}Resolution", (0, 0)) for axis in "XY")
    if not all(isinstance(each, tuple) and len(each) == 2 and all(each) for each in (across, down)):
        return None
    return across[1] / across[0], down[1] / down[0]


def _with_imagej(
    calibration: Calibration, page: tifffile.TiffPage, fields: dict[str, Any]
) -> Calibration:
    if unit := _unit(fields.get("unit", "")):
        calibration = Calibration(_pixel_size(page) or (1, 1), unit)
    interval = _seconds(fields.get("finterval"), fields.get("tunit"))
    if not interval and (rate := _positive(fields.get("fps"))):
        interval = 1 / rate
    return calibration._replace(interval=interval, spacing=_positive(fields.get("spacing")))


def _with_ome(calibration: Calibration, image: OmeImage) -> TiffMetadata:
    pixels = image.pixels
    if width := _positive(pixels.get("PhysicalSizeX")):
        unit = _unit(pixels.get("PhysicalSizeXUnit", "um"))

        def length(axis: str) -> float | None:
            own = _unit(pixels.get(f"PhysicalSize{axis}Unit", "um"))
            factor = _MICRONS[own] / _MICRONS[unit] if _MICRONS.keys() >= {own, unit} else 1
            return (value := _positive(pixels.get(f"PhysicalSize{axis}"))) and value * factor

        size, spacing = (width, length("Y") or width), length("Z")
        calibration = calibration._replace(pixel_size=size, unit=unit, spacing=spacing)
    interval = _seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit"))
    names = tuple(channel.get("Name", "") for channel in pixels.findall("{*}Channel"))
    times: dict[int, float] = {}
    for plane in pixels.findall("{*}Plane[@DeltaT][@TheT]"):
        time = _seconds(plane.get("DeltaT"), plane.get("DeltaTUnit")) or 0
        times.setdefault(int(plane.attrib["TheT"]), time)
    calibration = calibration._replace(interval=interval or calibration.interval)
    return TiffMetadata(calibration, names, None if interval else times)


def _unit(text: object) -> str:
    """ImageJ escapes what is not ASCII, and takes "um" for micrometres."""
    name = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda match: chr(int(match[1], 16)), str(text))
    name = re.sub("[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}]", "u", name)
    return "" if name in ("pixel", "pixels") else name


def _seconds(value: object, unit: object) -> float | None:
    name = _unit(unit or "s").lower()
    name = name if name in _SECONDS else name.removesuffix("s")
    number = _positive(value)
    return number and number * _SECONDS.get(_SPELLINGS.get(name, name), 1)


def _positive(value: Any) -> float | None:
    with suppress(TypeError, ValueError):
        return float(value) if 0 < float(value) < math.inf else None
    return None
