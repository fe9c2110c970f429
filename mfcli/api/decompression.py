"""`decompress`."""

import io
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mfcli.api.calls import Call, PathLike, as_source, named_files, public, run_staged
from mfcli.api.compression_results import DecompressResult
from mfcli.api.options import DecompressOptions
from mfcli.compression import mfz
from mfcli.compression.container import HEAD_BYTES, peek
from mfcli.errors import InputError
from mfcli.media.formats import WRITABLE_IMAGE_SUFFIXES, read_head
from mfcli.media.identify import Media
from mfcli.media.images.writing import write_image
from mfcli.media.options import ReadOptions
from mfcli.media.picture import Picture
from mfcli.progress import Progress, silent
from mfcli.staging.group import Staging


@public
def decompress(
    source: PathLike | bytes | bytearray | memoryview,
    output: PathLike | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
    frame: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> DecompressResult:
    """Decode an image, or all or some frames of a stack.

    source: An .mfz file, or the bytes of one.
    output: A file, whose suffix picks the format. Without it, the result has the `pixels`.
    frame: Decode only this frame, counting from 0.
    """
    destination, call = named_files(output=output).get("output"), Call.of(overwrite, progress)
    options = DecompressOptions(reading=ReadOptions(start=start, end=end), frame=frame)
    if isinstance(source, bytes | bytearray | memoryview):
        return run_decompress(bytes(source), destination, options, call)
    if not isinstance(path := as_source(source), Path):
        raise InputError("expected the path of an .mfz file, or its bytes")
    with Media(path) as media:
        return run_decompress(media, destination, options, call)


def run_decompress(
    source: Media | bytes, output: Path | None, options: DecompressOptions, call: Call
) -> DecompressResult:
    media = source if isinstance(source, Media) else None

    def work(group: Staging) -> DecompressResult:
        destination = output and group.add(output)
        head = source if isinstance(source, bytes) else read_head(source.path, HEAD_BYTES)
        decode = _decode_stack if peek(head)[1] == "stack" else _decode_image
        with io.BytesIO(source) if isinstance(source, bytes) else source.path.open("rb") as file:
            result = decode(file, destination, options, call.progress)
            return replace(
                result,
                input_bytes=file.seek(0, io.SEEK_END),
                output_bytes=destination.stat().st_size if destination else None,
                outputs={} if output is None else {"image": output},
            )

    return run_staged(media, options, call, work)


def _decode_image(
    file: BinaryIO, destination: Path | None, options: DecompressOptions, progress: Progress
) -> DecompressResult:
    _select(np.zeros(1), options)
    return _deliver(mfz.decode(file.read(), progress), destination)


def _deliver(picture: Picture, destination: Path | None) -> DecompressResult:
    if destination and destination.suffix.lower() == ".npy":
        with destination.open("wb") as file:
            np.save(file, picture.to_array())
    elif destination:
        write_image(destination, picture)
    height, width, channels = picture.pixels.shape
    return DecompressResult(
        width=width,
        height=height,
        channels=channels,
        dtype=picture.pixels.dtype.name,
        has_alpha=picture.alpha is not None,
        input_bytes=0,
        output_bytes=None,
        pixels=picture.to_array(),
        icc=picture.icc,
    )


def _decode_stack(
    file: BinaryIO, destination: Path | None, options: DecompressOptions, progress: Progress
) -> DecompressResult:
    from mfcli.api.compression_stacks import check_held, stack_array
    from mfcli.compression.stacks.decoder import StackFile
    from mfcli.media.hyperstacks.export import export_stack

    stored = StackFile(file)
    stack, format, wanted = stored.stack, stored.stack.format, _select(stored.times, options)
    is_image = destination is None or destination.suffix.lower() in WRITABLE_IMAGE_SUFFIXES
    if is_image and options.frame is not None and stack.slices * stack.channels == 1:
        return _deliver(stack.to_picture(next(stored.frames(wanted, progress))), destination)
    times, pixels = stored.times[wanted.start : wanted.stop], None
    if destination:
        export_stack(destination, stack, times - times[0], stored.frames(wanted, progress))
    else:
        check_held(stack, len(wanted))
        pixels = stack_array(stored, wanted, progress)
    return DecompressResult(
        width=format.width,
        height=format.height,
        channels=stack.channels * len(format.plane_shapes),
        frames=len(wanted),
        dtype=format.dtype.name,
        has_alpha=stack.has_alpha,
        input_bytes=0,
        output_bytes=None,
        pixels=pixels,
        times=times,
        icc=format.profile,
    )


def _select(times: np.ndarray, options: DecompressOptions) -> range:
    wanted = options.reading.select(times)
    if options.frame is None:
        return wanted
    if options.frame >= len(wanted):
        raise InputError(f"there is no frame {options.frame}; the last is {len(wanted) - 1}")
    return wanted[options.frame : options.frame + 1]
