"""`fill`: inferring what is missing from an image, a clip or a table."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np

from mfcli.api.calls import (
    Call,
    PathLike,
    Source,
    as_side_input,
    as_source,
    named_files,
    public,
    run_staged,
)
from mfcli.api.options import FillOptions
from mfcli.api.results import Result
from mfcli.completion.holes import Holes, MaskedClip
from mfcli.errors import InputError, OptionError, OutputError
from mfcli.media.description import Kind
from mfcli.media.identify import Media
from mfcli.media.limits import check_magnitude
from mfcli.media.options import ReadOptions
from mfcli.progress import Progress, silent
from mfcli.staging.group import Staging
from mfcli.threads import limited_threads

_NOTHING_MISSING = "nothing is missing, so the output is a copy; in --holes, white is missing"
_NO_HOLES = "nothing says what is missing: give --holes MASK, white where values are missing"
_LISTED = 5
_LOSSY_SUFFIXES = (".jpg", ".jpeg", ".avif", ".gif")


@dataclass(frozen=True, kw_only=True)
class FillResult(Result):
    """What was filled. A field is None where it does not apply to the kind of input."""

    kind: Kind
    missing: int
    """Pixels of an image or of all frames, or entries of a table."""
    missing_fraction: float
    rank: int | None = None
    frames: int | None = None
    never_seen: int | None = None
    """The missing pixels of a clip that its background could not supply."""
    lossless: bool | None = None
    """Whether the known values of a clip are, in the output, the very samples of the input."""
    regularization: float | None = None
    withheld_error: float | None = None
    """Root mean square, on known entries of a table that the fit did not see."""
    empty_rows: Sequence[int] | None = None
    empty_columns: Sequence[int] | None = None
    filled: np.ndarray | None = field(default=None, repr=False)
    """The values, in the input's shape. A clip that was written to a file is not kept."""


@dataclass(frozen=True)
class _Request:
    media: Media
    holes: Holes | None
    destination: Path | None
    options: FillOptions
    progress: Progress


@public
def fill(
    source: Source,
    output: PathLike | None = None,
    *,
    holes: Source | None = None,
    grow: int = 0,
    rank: int | None = None,
    lossy: bool = False,
    gray: bool = False,
    width: int | None = None,
    start: float | None = None,
    end: float | None = None,
    fps: Fraction | float | None = None,
    channel: int | None = None,
    series: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> FillResult:
    """Infer what is missing from an image, a clip or a table. Known values stay.

    source: A file, a folder of frames or an array. NaN in it is missing. A 2-D array is a table,
        unless it is of unsigned integers and comes with `holes`: that is a grey image.
    output: A file. Without it, the result has the array `filled`.
    holes: An image or a clip that is painted where values are missing, or an array that is not 0.
    grow: Widen the holes by so many pixels.
    rank: That of a table, or of a clip's background. By default it is chosen from the data.
    lossy: Write ordinary H.264 in place of lossless video.
    """
    reading = ReadOptions(gray, width, start, end, fps, channel, series)
    options = FillOptions(
        reading=reading, seed=seed, holes=as_side_input(holes), grow=grow, rank=rank, lossy=lossy
    )
    destination = named_files(output=output).get("output")
    with options.media(as_source(source)) as media:
        return run_fill(media, destination, options, Call.of(overwrite, progress))


def run_fill(media: Media, output: Path | None, options: FillOptions, call: Call) -> FillResult:
    if media.kind == "mfz":
        raise InputError("an .mfz file has to be decoded first, with `mf decompress`")
    mask = options.side_inputs().get("holes")
    holes = Holes(mask, options.grow, options.reading.width) if mask else None
    is_pixels = media.encoding == "array" and media.array.dtype.kind == "u" and holes is not None
    worker = {"image": _fill_image, "clip": _fill_clip, "table": _fill_table}[
        "image" if media.kind == "table" and is_pixels else media.kind
    ]

    def work(group: Staging) -> FillResult:
        result = worker(
            _Request(media, holes, output and group.add(output), options, call.progress)
        )
        warnings = [*result.warnings, *[_NOTHING_MISSING] * (not result.missing)]
        if output and output.suffix.lower() in _LOSSY_SUFFIXES:
            warnings.append(f"{output.suffix} is lossy, so known values change a little too")
        return replace(result, outputs={"filled": output} if output else {}, warnings=warnings)

    return run_staged(media, options, call, work)


def _fill_image(request: _Request) -> FillResult:
    from mfcli.completion.image import fill_image
    from mfcli.media.images.writing import check_writable, write_image

    if request.options.rank is not None:
        raise OptionError("--rank is for clips and tables; in an image, each patch finds its own")
    picture = request.media.picture()
    if request.destination:
        check_writable(request.destination.suffix, picture)
    pixels = picture.pixels
    if request.holes is None and pixels.dtype.kind != "f":
        raise OptionError(_NO_HOLES)
    marked = (
        request.holes.still(pixels.shape) if request.holes else np.zeros(pixels.shape[:2], bool)
    )
    missing = np.count_nonzero(
        marked | np.isnan(pixels).any(axis=2) if pixels.dtype.kind == "f" else marked
    )
    picture = replace(picture, pixels=fill_image(pixels, marked, request.progress))
    if request.destination:
        write_image(request.destination, picture)
    filled = picture.to_array()
    if request.media.encoding == "array" and request.media.array.size == filled.size:
        filled = filled.reshape(request.media.array.shape)
    return FillResult(
        kind="image",
        missing=int(missing),
        missing_fraction=missing / marked.size,
        filled=filled,
        warnings=picture.warnings,
    )


def _fill_table(request: _Request) -> FillResult:
    from mfcli.completion.table import fill_table

    if request.destination and request.destination.suffix.lower() != ".npy":
        raise OutputError(f"cannot write a table as '{request.destination.suffix}'; use .npy")
    table, options = request.media.array, request.options
    missing = np.isnan(table)
    if request.holes is not None:
        missing |= request.holes.still(table.shape)
    count = int(np.count_nonzero(missing))
    result = FillResult(
        kind="table", missing=count, missing_fraction=count / table.size, filled=table
    )
    if count:
        done = fill_table(table, missing, options.rank, options.seed, request.progress)
        warnings = [*_empty("row", done.empty_rows), *_empty("column", done.empty_columns)]
        result = replace(
            result,
            rank=done.rank,
            regularization=done.penalty,
            withheld_error=done.withheld_error,
            empty_rows=done.empty_rows.tolist(),
            empty_columns=done.empty_columns.tolist(),
            filled=done.values,
            warnings=warnings + _capped(options.rank, done.rank),
        )
    if request.destination:
        with request.destination.open("wb") as file:
            np.save(file, np.asarray(result.filled))
    return result


def _fill_clip(request: _Request) -> FillResult:
    from mfcli.completion.clip import ClipFiller
    from mfcli.completion.writing import FilledClip

    options, destination = request.options, request.destination
    clip = request.media.clip(on_black=False)
    if request.holes is None and clip.layout.dtype.kind != "f":
        raise OptionError(_NO_HOLES)
    media, width, height = request.media, *clip.layout.size
    has_channel_axis = media.encoding in ("array", "NPY") and media.array.shape[3:] == (1,)
    output = FilledClip(clip, destination, options.lossy, has_channel_axis)
    check_magnitude(clip.format.black, clip.format.white)
    masked = MaskedClip(clip, request.holes, partial(_count_skipped, media))
    filler = ClipFiller(masked, options.rank, options.seed, request.progress)
    with closing(filler.frames()) as frames, limited_threads():
        filled = output.write(frames)
    warnings = [*clip.warnings, *_capped(options.rank, filler.rank)]
    if filler.lost_frames:
        warnings.append(
            f"the camera cannot be followed in {filler.lost_frames} frames; "
            "their holes are filled from their surroundings"
        )
    return FillResult(
        kind="clip",
        missing=filler.missing,
        missing_fraction=filler.missing / (filler.frame_count * width * height),
        rank=filler.rank or None,
        frames=filler.frame_count,
        never_seen=filler.unseen,
        lossless=output.is_lossless,
        filled=filled,
        warnings=warnings,
        damaged=clip.damaged,
    )


def _count_skipped(media: Media) -> int:
    """The frames before --start. Times would not do: a mask may have another clock, or none."""
    if not media.options.start:
        return 0
    before = replace(media.options, start=None, end=media.options.start, width=16)
    return sum(1 for _ in media.clip(before).frames())


def _empty(noun: str, indices: np.ndarray) -> list[str]:
    if not len(indices):
        return []
    listed = ", ".join(map(str, indices[:_LISTED]))
    more = f" and {len(indices) - _LISTED} more" if len(indices) > _LISTED else ""
    return [f"nothing is known of {noun} {listed}{more}, counting from 0: filled from biases alone"]


def _capped(wanted: int | None, used: int) -> list[str]:
    return [f"--rank {wanted} is capped at {used}"] if wanted and 0 < used < wanted else []
