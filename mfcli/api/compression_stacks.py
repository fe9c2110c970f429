"""`compress`, for a stack or a clip."""

import io
import math
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mfcli.api.compression_results import CompressResult
from mfcli.api.options import CompressOptions
from mfcli.compression.stacks.decoder import StackFile
from mfcli.compression.stacks.encoder import encode_stack
from mfcli.compression.targets import Target
from mfcli.errors import OptionError, OutputError
from mfcli.media.calibration import Calibration
from mfcli.media.hyperstacks.export import ARRAY_LIKE, export_stack, frame_array, frame_shape
from mfcli.media.hyperstacks.source import StackFormat, StackSource
from mfcli.media.identify import Media
from mfcli.media.limits import check_memory
from mfcli.progress import Progress


def compress_stack(
    media: Media, files: dict[str, Path], options: CompressOptions, progress: Progress
) -> CompressResult:
    target, image = options.target() or Target("noise"), files.get("image")
    source = StackSource(media, options.frame)
    _check(source.stack, target, files)
    if not files:
        check_held(source.stack, source.count_frames())
    source.stack = stack = _with_metadata(source.stack, media, options.metadata)
    with closing(_open_destination(files)) as file:
        frames, tally, psnr = encode_stack(source, file, target, progress)
        size, data, pixels = file.tell(), None, None
        if image:
            stored = StackFile(file)
            export_stack(image, stored.stack, stored.times, stored.frames(range(frames), progress))
            size = image.stat().st_size
        elif isinstance(file, io.BytesIO):
            data, pixels = file.getvalue(), stack_array(StackFile(file), range(frames), progress)
    width, height = stack.format.size
    return CompressResult(
        layout="stack",
        rank=tally.rank if tally.noise else None,
        energy=None,
        psnr=psnr,
        ssim=None,
        max_error=tally.largest_error,
        noise=tally.noise or None,
        outliers=tally.verbatim,
        stored_fraction=tally.stored / tally.values,
        input_bytes=media.count_bytes(),
        output_bytes=size,
        bits_per_pixel=8 * size / (width * height * frames * stack.slices * stack.channels),
        width=width,
        height=height,
        frames=frames,
        pixels=pixels,
        data=data,
        warnings=[*source.warnings, *["the sound is not kept"] * media.has_sound()],
        damaged=source.damaged,
    )


def check_held(stack: StackFormat, frames: int) -> None:
    """Refuse to return more frames than fit in memory."""
    samples = math.prod(frame_shape(stack))
    remedy = "give an `output`, so that frames are written as they come"
    check_memory(frames * samples * stack.format.dtype.itemsize, "holding the result", remedy)


def stack_array(stored: StackFile, wanted: range, progress: Progress) -> np.ndarray:
    result = np.empty((len(wanted), *frame_shape(stored.stack)), stored.stack.format.dtype)
    for index, planes in enumerate(stored.frames(wanted, progress)):
        result[index] = frame_array(stored.stack, planes)
    return result


def _check(stack: StackFormat, target: Target, files: dict[str, Path]) -> None:
    remedy = "--frame" if stack.slices * stack.channels == 1 else "--frame, --channel or --series"
    if target.kind in ("rank", "energy", "quality") or "plot" in files:
        option = "--plot" if "plot" in files else target.flag
        raise OptionError(f"{option} is for one image, and this is a stack; pick one with {remedy}")
    if image := files.get("image"):
        if image.suffix.lower() not in ARRAY_LIKE:
            raise OutputError(
                f"'{image.suffix}' cannot hold a stack; use .mfz, .tif or .npy, "
                f"or pick one image with {remedy}"
            )
        if target.kind == "size":
            raise OptionError(f"a stack in {image.suffix} has a fixed size, so --size needs .mfz")


def _with_metadata(stack: StackFormat, media: Media, metadata: str) -> StackFormat:
    if metadata != "none":
        return stack._replace(tags=media.tags(keep_all=metadata == "all"))
    timing = Calibration(interval=stack.format.calibration.interval)
    format = replace(stack.format, icc=None, calibration=timing)
    return stack._replace(format=format, channel_names=())


def _open_destination(files: dict[str, Path]) -> BinaryIO:
    if "mfz" in files:
        return files["mfz"].open("wb")
    # A TIFF's header needs the number of frames, which is known only once all have been read.
    return tempfile.TemporaryFile(dir=files["image"].parent) if files else io.BytesIO()
