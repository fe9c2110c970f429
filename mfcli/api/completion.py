"""`fill`: inferring what is missing from an image, a clip or a table."""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np

from mfcli.api.results import Result
from mfcli.api.sources import Source, check_counts, identify, load_array, load_picture
from mfcli.completion.holes import Holes, MaskedClip
from mfcli.errors import InputError, OptionError, OutputError
from mfcli.media.clips import Clip, ClipOptions, open_clip
from mfcli.media.kinds import Kind, encoding_of
from mfcli.media.staging import staging
from mfcli.progress import Progress, silent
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
    regularization: float | None = None
    withheld_error: float | None = None
    """Root mean square, on known entries of a table that the fit did not see."""
    empty_rows: Sequence[int] | None = None
    empty_columns: Sequence[int] | None = None
    filled: np.ndarray | None = field(default=None, repr=False)
    """The values, in the input's shape. A clip that was written to a file is not kept."""


@dataclass(frozen=True)
class _Request:
    source: Path | np.ndarray
    holes: Holes | None
    destination: Path | None
    rank: int | None
    lossy: bool
    options: ClipOptions
    seed: int
    progress: Progress


def fill(
    source: Source,
    output: str | os.PathLike[str] | None = None,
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
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> FillResult:
    """Fill what is white in `holes` (in an array: not zero), and any NaN. Known values stay.

    A 2-D array is a table, unless it is of unsigned integers and comes with `holes`: that is a
    grey image. `grow` widens the holes by so many pixels. `lossy` writes ordinary H.264 in place
    of lossless video.
    """
    check_counts(grow=grow or None, rank=rank, width=width)
    options = ClipOptions(gray, width, start, end, fps)
    source, kind = identify(source)
    if kind == "mfz":
        raise InputError("an .mfz file has to be decoded first, with `mf decompress`")
    mask = Path(holes) if isinstance(holes, str | os.PathLike) else holes
    is_pixels = isinstance(source, np.ndarray) and source.dtype.kind == "u" and mask is not None
    worker = {"image": _fill_image, "clip": _fill_clip, "table": _fill_table}[
        "image" if kind == "table" and is_pixels else kind
    ]
    with staging(overwrite=overwrite, inputs=[source, mask]) as group, limited_threads():
        destination = None if output is None else group.add(Path(output))
        marked = None if mask is None else Holes(mask, grow, width)
        result = worker(_Request(source, marked, destination, rank, lossy, options, seed, progress))
    warnings = [*result.warnings, *[_NOTHING_MISSING] * (not result.missing)]
    if destination and destination.suffix.lower() in _LOSSY_SUFFIXES:
        warnings.append(f"{destination.suffix} is lossy, so known values change a little too")
    outputs = {} if output is None else {"filled": Path(output)}
    return replace(result, outputs=outputs, warnings=warnings)


def _fill_image(request: _Request) -> FillResult:
    from mfcli.completion.image import fill_image
    from mfcli.media.images import check_writable, write_image

    if request.rank is not None:
        raise OptionError("--rank is for clips and tables; in an image, each patch finds its own")
    picture = load_picture(request.source, request.options.gray, request.options.width)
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
    if isinstance(request.source, np.ndarray) and request.source.size == filled.size:
        filled = filled.reshape(request.source.shape)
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
    table = load_array(request.source)
    missing = np.isnan(table)
    if request.holes is not None:
        missing |= request.holes.still(table.shape)
    count = int(np.count_nonzero(missing))
    result = FillResult(
        kind="table", missing=count, missing_fraction=count / table.size, filled=table
    )
    if count:
        done = fill_table(table, missing, request.rank, request.seed, request.progress)
        warnings = [*_empty("row", done.empty_rows), *_empty("column", done.empty_columns)]
        result = replace(
            result,
            rank=done.rank,
            regularization=done.penalty,
            withheld_error=done.withheld_error,
            empty_rows=done.empty_rows.tolist(),
            empty_columns=done.empty_columns.tolist(),
            filled=done.values,
            warnings=warnings + _capped(request.rank, done.rank),
        )
    if request.destination:
        with request.destination.open("wb") as file:
            np.save(file, np.asarray(result.filled))
    return result


def _fill_clip(request: _Request) -> FillResult:
    from mfcli.completion.clip import ClipFiller
    from mfcli.completion.writing import check_clip_writable, write_clip

    clip = open_clip(request.source, request.options, allow_nan=True)
    if request.holes is None and clip.format.dtype.kind != "f":
        raise OptionError(_NO_HOLES)
    shape = _frame_shape(request.source, clip)
    if request.destination:
        check_clip_writable(request.destination.suffix, clip, request.lossy)
    masked = MaskedClip(clip, request.holes, partial(_count_skipped, request))
    filler = ClipFiller(masked, request.rank, request.seed, request.progress)
    filled = None
    with closing(filler.frames()) as frames, limited_threads():
        if request.destination:
            write_clip(request.destination, frames, clip, request.lossy, shape)
        else:
            filled = np.stack(
                [clip.format.to_pixels(planes).reshape(shape) for planes, _ in frames]
            )
    warnings = [*clip.warnings, *_capped(request.rank, filler.rank)]
    if filler.misfit_frames:
        warnings.append(
            f"{filler.misfit_frames} frames show no steady background, as when the camera moves; "
            "their holes are filled from their surroundings"
        )
    return FillResult(
        kind="clip",
        missing=filler.missing,
        missing_fraction=filler.missing / (filler.frame_count * shape[0] * shape[1]),
        rank=filler.rank or None,
        frames=filler.frame_count,
        never_seen=filler.unseen,
        filled=filled,
        warnings=warnings,
        damaged=clip.damaged,
    )


def _frame_shape(source: Path | np.ndarray, clip: Clip) -> tuple[int, ...]:
    """A frame's shape in an array, with a last axis of 1 only if the input has one."""
    is_array = isinstance(source, np.ndarray) or (source.is_file() and encoding_of(source) == "NPY")
    channels = load_array(source).shape[3:] if is_array else ()
    if channels == (4,):
        raise InputError("a clip's alpha cannot be kept; save the three colour channels alone")
    if clip.format.planes != "gray":
        channels = (3,)
    return clip.format.height, clip.format.width, *(() if clip.options.gray else channels)


def _count_skipped(request: _Request) -> int:
    """The frames before --start. Times would not do: a mask may have another clock, or none."""
    if not request.options.start:
        return 0
    before = replace(request.options, start=None, end=request.options.start, width=16)
    return sum(1 for _ in open_clip(request.source, before, allow_nan=True).frames())


def _empty(noun: str, indices: np.ndarray) -> list[str]:
    if not len(indices):
        return []
    listed = ", ".join(map(str, indices[:_LISTED]))
    more = f" and {len(indices) - _LISTED} more" if len(indices) > _LISTED else ""
    return [f"nothing is known of {noun} {listed}{more}, counting from 0: filled from biases alone"]


def _capped(wanted: int | None, used: int) -> list[str]:
    return [f"--rank {wanted} is capped at {used}"] if wanted and 0 < used < wanted else []
