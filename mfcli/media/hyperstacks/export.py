"""Writing a stack with all its axes: as a TIFF file, an array or a video."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from mfcli.errors import OutputError
from mfcli.media.axes import Axes
from mfcli.media.description import Description, rate_of
from mfcli.media.formats import WRITABLE_VIDEO_SUFFIXES
from mfcli.media.frames import Frame, Frames
from mfcli.media.hyperstacks.source import StackFormat
from mfcli.media.options import ReadOptions
from mfcli.media.picture import Picture, widened
from mfcli.media.source import FrameSource
from mfcli.media.stacks.arrays import ArrayWriter

ARRAY_LIKE = (".tif", ".tiff", ".npy")
"""The suffixes of files that hold any stack exactly."""

_IMAGEJ_TYPES = ("uint8", "uint16", "int16", "float32")
_OME_UNITS = {"um": "\N{MICRO SIGN}m", "micron": "\N{MICRO SIGN}m", "inch": "in"}
_CLASSIC_BYTES = 2**32 - 2**27


def check_exportable(suffix: str, stack: StackFormat) -> None:
    if suffix in ARRAY_LIKE:
        return
    if stack.slices * stack.channels > 1:
        raise OutputError(f"{suffix} cannot hold channels or slices; use .tif")
    if suffix not in WRITABLE_VIDEO_SUFFIXES:
        raise OutputError(f"{suffix} cannot hold a stack; use .tif, or pick one image with --frame")
    from mfcli.media.video.writing import holds_exactly

    is_deep = stack.format.dtype != np.uint8 and not stack.format.is_yuv
    is_exact = suffix == ".mkv" and holds_exactly(suffix, stack.format, stack.has_alpha)
    if (is_deep or stack.has_alpha) and not is_exact:
        lost = "transparency" if stack.has_alpha else f"{stack.format.dtype} frames"
        raise OutputError(f"{suffix} cannot hold {lost}; use .tif")


def export_stack(
    path: Path, stack: StackFormat, times: np.ndarray, frames: Iterable[Sequence[np.ndarray]]
) -> None:
    """A .mkv is lossless, as TIFF and .npy files are. Other videos are for viewing."""
    suffix = path.suffix.lower()
    check_exportable(suffix, stack)
    try:
        if suffix == ".npy":
            with ArrayWriter(path) as writer:
                for planes in frames:
                    writer.write(frame_array(stack, planes))
        elif suffix in ARRAY_LIKE:
            _write_tiff(path, stack, times, frames)
        else:
            _write_video(path, _Decoded(stack, times, frames))
    except OSError as error:
        raise OutputError(f"cannot write the stack: {error.strerror or error}") from error


def frame_shape(stack: StackFormat) -> tuple[int, ...]:
    """(slices, channels, height, width, samples), less the axes that the stack lacks."""
    format, samples = stack.format, len(stack.format.plane_shapes) + stack.has_alpha
    pictures = [length for length in (stack.slices, stack.channels) if length > 1]
    page = (format.height, format.width, *[samples] * (samples > 1))
    return (*page, *pictures) if stack.has_channels_last else (*pictures, *page)


def frame_array(stack: StackFormat, planes: Sequence[np.ndarray]) -> np.ndarray:
    pages = np.stack(list(_pages(stack, planes)), axis=-1 if stack.has_channels_last else 0)
    return pages.reshape(frame_shape(stack))


def _pages(stack: StackFormat, planes: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    format, count = stack.format, len(stack.format.plane_shapes)
    for own in stack.pictures(planes):
        alpha = own[count] if stack.has_alpha else None
        if alpha is not None and format.is_yuv and format.spare_bits:  # as its colours are
            alpha = widened(alpha, format.bits)
        yield Picture(format.to_pixels(own[:count]), alpha).to_array()


def _write_tiff(
    path: Path, stack: StackFormat, times: np.ndarray, frames: Iterable[Sequence[np.ndarray]]
) -> None:
    """In ImageJ's own form where that holds the type and the times, and otherwise as OME-TIFF."""
    import tifffile

    from mfcli.media.images.tags import tiff_entries
    from mfcli.media.images.tiff import page_tags

    format = stack.format
    samples = len(format.plane_shapes) + stack.has_alpha
    lengths = {
        "Z" if stack.is_volume else "T": len(times),
        **({"Z": stack.slices} if stack.slices > 1 else {}),
        **({"C": stack.channels} if stack.channels > 1 else {}),
        "Y": format.height,
        "X": format.width,
        **({"S": samples} if samples > 1 else {}),
    }
    # Containers round times to the millisecond.
    slack = min(1e-3, stack.even_times(2)[1] / 20)
    is_even = np.abs(times - stack.even_times(len(times))).max() <= slack
    is_plain = format.dtype in _IMAGEJ_TYPES if samples == 1 else format.dtype == np.uint8
    is_imagej = bool(is_even) and is_plain and not stack.has_alpha
    is_ome = not is_imagej and format.dtype not in (np.int64, np.uint64)
    metadata = _ome_fields(stack, None if is_even else times) if is_ome else _imagej_fields(stack)
    if is_imagej and stack.channel_names:
        metadata["Labels"] = list(stack.channel_names) * stack.slices * len(times)
    blank = np.zeros((1, 1, len(format.plane_shapes)))
    model = Picture(
        blank, blank if stack.has_alpha else None, format.profile, (), format.calibration
    )
    tags = page_tags(model)
    tags["metadata"] = {"axes": "".join(lengths), **metadata}
    tags["planarconfig"] = "contig" if samples > 1 else None
    size = np.prod(list(lengths.values()), dtype=float) * format.dtype.itemsize
    is_big = not is_imagej and size > _CLASSIC_BYTES
    with tifffile.TiffWriter(path, bigtiff=is_big, imagej=is_imagej, ome=is_ome) as writer:
        writer.write(
            (page for planes in frames for page in _pages(stack, planes)),
            shape=tuple(lengths.values()),
            dtype=format.dtype,
            truncate=is_imagej and size > _CLASSIC_BYTES,  # as ImageJ itself writes over 4 GB
            extratags=tiff_entries(stack.tags),
            **tags,
        )


def _imagej_fields(stack: StackFormat) -> dict[str, Any]:
    from mfcli.media.images.tiff import imagej_text

    _, unit, interval, spacing = stack.format.calibration
    fields = {"unit": imagej_text(unit), "finterval": interval, "spacing": spacing}
    return {name: value for name, value in fields.items() if value}


def _ome_fields(stack: StackFormat, times: np.ndarray | None) -> dict[str, Any]:
    size, unit, interval, spacing = stack.format.calibration
    fields: dict[str, Any] = {}
    unit = _OME_UNITS.get(unit, unit)
    if unit in (*_OME_UNITS.values(), "nm", "mm", "cm", "m"):
        for axis, length in zip("XYZ", (*(size or (0, 0)), spacing), strict=True):
            if length:
                fields |= {f"PhysicalSize{axis}": length, f"PhysicalSize{axis}Unit": unit}
    if times is not None:
        fields["Plane"] = {"DeltaT": times.repeat(stack.slices * stack.channels).tolist()}
    elif interval:
        fields["TimeIncrement"] = interval
    if len(stack.channel_names) == stack.channels:
        names = ["".join(filter(str.isprintable, name)) for name in stack.channel_names]
        fields["Channel"] = {"Name": names}
    return fields


class _Decoded(FrameSource):
    def __init__(
        self, stack: StackFormat, times: np.ndarray, frames: Iterable[Sequence[np.ndarray]]
    ) -> None:
        rate = rate_of(stack.format.calibration.interval)
        super().__init__(Description(stack.format, Axes(), stack.has_alpha, rate), ReadOptions())
        self._frames = zip(frames, times.tolist(), strict=True)

    def frames(self, size: tuple[int, int] | None = None) -> Frames:
        """Any alpha is one more plane."""
        return (Frame(tuple(planes), time) for planes, time in self._frames)


def _write_video(path: Path, source: FrameSource) -> None:
    from mfcli.media.video.writing import VideoWriter

    format, has_alpha = source.format, source.description.has_alpha
    is_exact = path.suffix.lower() == ".mkv"
    with (
        VideoWriter(path, format, source, is_exact, has_alpha=has_alpha) as writer,
        closing(source.frames()) as frames,
    ):
        for planes, time in frames:
            colours = planes[: len(format.plane_shapes)]
            writer.write(Frame(colours, time), planes[-1] if has_alpha else None)
