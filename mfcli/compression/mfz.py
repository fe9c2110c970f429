"""Making and opening .mfz files of one image, in any layout. `stacks/` does the same for many."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mfcli.compression import outliers
from mfcli.compression.container import HEAD_BYTES, Fields, peek, unseal
from mfcli.compression.content import harmless_error, is_labels
from mfcli.compression.encoded import Encoded
from mfcli.compression.header import Header
from mfcli.compression.targets import DEFAULT_QUALITY, LOSSLESS, Target
from mfcli.compression.verbatim import Verbatim
from mfcli.errors import InputError
from mfcli.media.formats import read_head
from mfcli.media.picture import Picture
from mfcli.progress import Progress, silent

_LEAST_LOSSLESS_SHARE = 0.15
"""Of the pixels' bytes. A smaller budget seldom holds them exactly, so that is not tried."""


@dataclass(frozen=True)
class MfzDescription:
    """What a .mfz file says of itself."""

    version: int
    layout: str
    width: int
    height: int
    channels: int
    dtype: str
    has_alpha: bool
    has_icc: bool
    rank: int
    energy: float
    file_bytes: int
    bits_per_pixel: float
    singular_values: list[float]
    """In the image's own units. Only the whole layout stores them."""


def default_target(picture: Picture, is_measurement: bool) -> Target:
    """Labels are kept exactly, data to within its noise, and a photograph as it looks."""
    pixels = picture.pixels
    if picture.indices is not None or _is_labels(pixels):
        return LOSSLESS
    is_data = is_measurement or pixels.dtype != np.uint8
    return Target("noise") if is_data else Target("quality", DEFAULT_QUALITY)


def _is_labels(pixels: np.ndarray) -> bool:
    return is_labels(pixels, few_levels=64 if pixels.itemsize == 1 else 256)


def encode(picture: Picture, target: Target, seed: int = 0, progress: Progress = silent) -> Encoded:
    if target == LOSSLESS and (palette := picture.palette()) is not None:
        from mfcli.compression.bounded.body import encode_indexed

        return encode_indexed(picture, palette[:, :3], Header.of(picture, target.layout))
    original = picture.pixels
    mask = set_aside(original, target)
    pixels = original if mask is None else outliers.filled(original, mask)
    header = Header.of(replace(picture, pixels=pixels), target.layout)
    header = header._replace(verbatim=Verbatim.of(original, mask))
    if target.kind == "noise":
        ignored = None if mask is None else mask.transpose(2, 0, 1)
        planes = pixels.transpose(2, 0, 1)[:, None]
        errors = (
            harmless_error(plane, None if ignored is None else ignored[number][None])
            for number, plane in enumerate(planes)
        )
        target = Target("max_error", min(errors))
    encoded = _encode_finite(pixels, header, target, seed, progress)
    if mask is not None:
        encoded.pixels[mask] = original[mask]
    return encoded._replace(is_verbatim=mask)


def set_aside(pixels: np.ndarray, target: Target) -> np.ndarray | None:
    """Where the values are that would ruin the scale of the others, or that mark missing data."""
    if pixels.dtype == np.uint8:
        return None
    usual = outliers.usual_range(pixels)
    mask = outliers.outside(pixels, outliers.gap_limits(pixels, usual))
    if target.kind == "noise":
        mask |= outliers.outside(pixels, outliers.far_limits(usual))
        for level in outliers.no_data_levels(pixels.transpose(2, 0, 1)):
            mask |= pixels == level
    return mask if mask.any() else None


def _encode_finite(
    pixels: np.ndarray, header: Header, target: Target, seed: int, progress: Progress
) -> Encoded:
    # Loading a layout takes a noticeable share of a run, so only the one in use is loaded.
    if target.layout == "whole":
        from mfcli.compression.whole import encode_whole

        return encode_whole(pixels, header, target, seed)
    if target.layout == "bounded":
        from mfcli.compression.bounded.body import encode_bounded

        progress("encoding", 0, None)
        return encode_bounded(pixels, header, target.value)
    from mfcli.compression.patches import encoder

    if target.kind == "quality":
        return encoder.encode_to_quality(pixels, header, target.value, progress)
    if target.kind == "psnr":
        return encoder.encode_to_psnr(pixels, header, target.value, progress)
    return _encode_to_size(pixels, header, int(target.value), progress)


def _encode_to_size(pixels: np.ndarray, header: Header, size: int, progress: Progress) -> Encoded:
    from mfcli.compression.patches.encoder import encode_to_size

    if size > _LEAST_LOSSLESS_SHARE * pixels.nbytes or _is_labels(pixels):
        exact = _encode_finite(pixels, header._replace(layout="bounded"), LOSSLESS, 0, progress)
        if (used := len(exact.to_file())) <= size:
            return exact.with_warning(
                f"only {used} of {size} bytes are used: the image is stored exactly"
            )
    return encode_to_size(pixels, header, size, progress)


def read_file(path: Path) -> bytes:
    """The bytes of a .mfz file of one image. Any other kind is refused from its first few."""
    _check_is_image(read_head(path, HEAD_BYTES))
    return read_head(path, path.stat().st_size)


def decode(file: bytes, progress: Progress = silent) -> Picture:
    fields, header = open_image(file)
    indices = None
    if header.layout == "whole":
        from mfcli.compression.whole import decode_whole

        pixels = decode_whole(fields, header)
    elif header.layout == "bounded":
        from mfcli.compression.bounded.body import decode_bounded

        pixels, indices = decode_bounded(fields, header)
    else:
        from mfcli.compression.patches.body import decode_patches

        pixels = decode_patches(fields, header, progress)
    header.verbatim.restore(pixels)
    calibration, tags, _ = header.metadata()
    return Picture(pixels, header.alpha(), header.icc(), (), calibration, indices, tags)


def describe(file: bytes) -> MfzDescription:
    """Check a file's checksum and read its header, without decoding the image."""
    from mfcli.compression.whole import read_spectrum

    fields, header = open_image(file)
    values = read_spectrum(fields, header)[1].tolist() if header.layout == "whole" else []
    return MfzDescription(
        version=header.version,
        layout=header.layout,
        width=header.width,
        height=header.height,
        channels=header.channels,
        dtype=header.dtype.name,
        has_alpha=header.deflated_alpha is not None,
        has_icc=header.deflated_icc is not None,
        rank=header.rank,
        energy=header.energy,
        file_bytes=len(file),
        bits_per_pixel=8 * len(file) / (header.width * header.height),
        singular_values=[value * header.levels.peak for value in values],
    )


def open_image(file: bytes) -> tuple[Fields, Header]:
    """The header, and the fields of the body."""
    _check_is_image(file)
    fields = unseal(file)
    return fields, Header.read(fields)


def _check_is_image(head: bytes) -> None:
    if peek(head)[1] == "stack":
        raise InputError("an .mfz stack has to be decoded first, with `mf decompress`")
