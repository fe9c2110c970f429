"""`compress` and `decompress`."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from mfcli.api.results import Result
from mfcli.api.sources import Source, check_counts, identify, load_array, load_picture
from mfcli.compression import mfz, quality
from mfcli.compression.encoded import Encoded
from mfcli.compression.targets import Target, choose_target
from mfcli.errors import InputError
from mfcli.media.images import check_writable, read_image, write_image
from mfcli.media.kinds import encoding_of
from mfcli.media.picture import Picture
from mfcli.media.staging import staging
from mfcli.progress import Progress, silent
from mfcli.threads import limited_threads

_LOSSY_SUFFIXES = (".jpg", ".jpeg", ".avif")


@dataclass(frozen=True, kw_only=True)
class CompressResult(Result):
    """The figures are those of the file as written, decoded again."""

    layout: str
    rank: int
    """Singular values kept; for patches, how many of a block's 64 basis vectors are in use."""
    energy: float
    psnr: float
    ssim: float | None
    """None for an image under 7 pixels on a side."""
    stored_fraction: float
    """The numbers stored, over the image's values."""
    input_bytes: int
    output_bytes: int
    bits_per_pixel: float
    width: int
    height: int
    pixels: np.ndarray = field(repr=False)
    """The reconstruction: (H, W) if plain grey, otherwise (H, W, C) with any alpha last."""
    data: bytes | None = field(repr=False)
    """The .mfz file, unless the output is an image."""


@dataclass(frozen=True, kw_only=True)
class DecompressResult(Result):
    width: int
    height: int
    channels: int
    dtype: str
    has_alpha: bool
    input_bytes: int
    output_bytes: int | None
    pixels: np.ndarray = field(repr=False)
    """(H, W) if plain grey, otherwise (H, W, C) with any alpha last."""
    icc: bytes | None = field(repr=False)


def compress(
    source: Source,
    output: str | os.PathLike[str] | None = None,
    *,
    rank: int | None = None,
    energy: float | None = None,
    psnr: float | None = None,
    size: int | None = None,
    layout: str | None = None,
    plot: str | os.PathLike[str] | None = None,
    gray: bool = False,
    width: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> CompressResult:
    """Compress an image to one target, or else to a PSNR of 36 dB.

    `rank` and `energy` truncate the SVD of the whole image; `psnr` and `size`, in bytes, code its
    patches. An `output` that ends in .mfz holds the factors; an image gets the reconstruction.
    """
    check_counts(rank=rank, size=size, width=width)
    target = choose_target(layout, rank=rank, energy=energy, psnr=psnr, size=size)
    source = Path(source) if isinstance(source, str | os.PathLike) else np.asarray(source)
    is_image = output is not None and Path(output).suffix.lower() != ".mfz"
    named = {"image" if is_image else "mfz": output, "plot": plot}
    outputs = {name: Path(path) for name, path in named.items() if path is not None}
    with staging(overwrite=overwrite, inputs=[source]) as group, limited_threads():
        if "plot" in outputs:
            from mfcli.plots.figure import check_figure

            check_figure(outputs["plot"])
        files = {name: group.add(path) for name, path in outputs.items()}
        picture = _read(source, gray, width)
        if is_image:
            check_writable(outputs["image"].suffix, picture)
        encoded = mfz.encode(picture, target, seed, progress)
        result = _store(picture, encoded, files, _size_of(source))
        if "plot" in files:
            title = source.name if isinstance(source, Path) else ""
            _draw(files["plot"], title, picture, encoded, seed)
    warnings = [*picture.warnings, *encoded.warnings, *_remarks(result, target)]
    return replace(result, outputs=outputs, warnings=warnings)


def decompress(
    source: str | os.PathLike[str] | bytes,
    output: str | os.PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> DecompressResult:
    """Decode a .mfz file, or the bytes of one. The suffix of `output` picks the image format."""
    source = source if isinstance(source, bytes) else Path(source)
    with staging(overwrite=overwrite, inputs=[source]) as group, limited_threads():
        destination = None if output is None else group.add(Path(output))
        file = source if isinstance(source, bytes) else mfz.read_file(source)
        picture = mfz.decode(file, progress)
        if destination:
            write_image(destination, picture)
        output_bytes = destination.stat().st_size if destination else None
    height, width, channels = picture.pixels.shape
    return DecompressResult(
        width=width,
        height=height,
        channels=channels,
        dtype=picture.pixels.dtype.name,
        has_alpha=picture.alpha is not None,
        input_bytes=len(file),
        output_bytes=output_bytes,
        pixels=picture.to_array(),
        icc=picture.icc,
        outputs={} if output is None else {"image": Path(output)},
    )


def _read(source: Path | np.ndarray, gray: bool, width: int | None) -> Picture:
    if isinstance(source, np.ndarray) or encoding_of(source) == "NPY":
        if identify(source)[1] == "clip":
            raise InputError("this array is a clip; compress takes images and 2-D arrays")
        return load_picture(load_array(source), gray, width)
    if source.suffix.lower() == ".mfz":
        raise InputError("already compressed; `mf decompress` reads it")
    return load_picture(source, gray, width)


def _size_of(source: Path | np.ndarray) -> int:
    return source.stat().st_size if isinstance(source, Path) else source.nbytes


def _store(
    picture: Picture, encoded: Encoded, files: dict[str, Path], input_bytes: int
) -> CompressResult:
    """Write the .mfz file or the image, if either is wanted, and measure what it holds."""
    header, decoded, data = encoded.header, replace(picture, pixels=encoded.pixels), None
    if "image" in files:
        write_image(files["image"], decoded)
        if files["image"].suffix.lower() in _LOSSY_SUFFIXES:
            decoded = read_image(files["image"], gray=header.channels == 1)
        output_bytes = _size_of(files["image"])
    else:
        data = encoded.to_file()
        output_bytes = len(data)
        if "mfz" in files:
            files["mfz"].write_bytes(data)
    return CompressResult(
        layout=header.layout,
        rank=header.rank,
        energy=header.energy,
        psnr=quality.psnr(picture.pixels, decoded.pixels, header.levels.peak),
        ssim=quality.ssim(picture.pixels, decoded.pixels, header.levels),
        stored_fraction=encoded.stored_fraction,
        input_bytes=input_bytes,
        output_bytes=output_bytes,
        bits_per_pixel=8 * output_bytes / (header.width * header.height),
        width=header.width,
        height=header.height,
        pixels=decoded.to_array(),
        data=data,
    )


def _remarks(result: CompressResult, target: Target) -> list[str]:
    remarks = []
    if result.output_bytes > result.input_bytes:
        if result.data is None:
            reason = "an image holds every pixel; a .mfz file holds only the factors"
        elif result.layout == "whole":
            reason = "--psnr and --size make much smaller files"
        else:
            reason = "the input is compact already; lower the target, or keep the input"
        remarks.append(f"the output is larger than the input: {reason}")
    if target.kind == "psnr" and result.psnr < target.value:
        remarks.append("the image format's own loss takes the PSNR below the target; use .png")
    return remarks


def _draw(path: Path, title: str, picture: Picture, encoded: Encoded, seed: int) -> None:
    from mfcli.compression.comparison import rate_distortion, versions
    from mfcli.plots.compression import draw_compression

    levels = encoded.header.levels
    curves = rate_distortion(picture.pixels, levels, seed)
    draw_compression(path, title, picture.pixels, levels, versions(picture, encoded, seed), curves)
