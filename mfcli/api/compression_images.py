"""`compress`, for one image."""

import math
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mfcli.api.compression_results import CompressResult
from mfcli.api.options import CompressOptions
from mfcli.compression import mfz, quality
from mfcli.compression.encoded import Encoded
from mfcli.compression.targets import Target
from mfcli.errors import InputError, OptionError
from mfcli.media.identify import Media, read_image
from mfcli.media.images.writing import LOSSY_SUFFIXES, check_writable, write_image
from mfcli.media.picture import Picture
from mfcli.progress import Progress
from mfcli.threads import together


def compress_image(
    media: Media, files: dict[str, Path], options: CompressOptions, progress: Progress
) -> CompressResult:
    picture, damaged = _read(media, options.frame)
    if options.max_error is not None:
        _check_bound_can_hold(picture, files.get("image"))
    target = options.target() or mfz.default_target(picture, _is_measurement(media, picture))
    picture = _with_metadata(picture, media, options.metadata, target)
    image, data, encoded = files.get("image"), None, None
    if image:
        check_writable(image.suffix, picture)
    if image and target.kind == "size":
        decoded = _write_to_size(image, picture, int(target.value), files)
        mask = mfz.set_aside(picture.pixels, target)
        figures = _measure(picture.pixels, decoded.pixels, mask, None)
    else:
        encoded = mfz.encode(picture, target, options.seed, progress)
        decoded = replace(picture, pixels=encoded.pixels)
        is_lossy = image and image.suffix.lower() in LOSSY_SUFFIXES
        if image and is_lossy:
            write_image(image, decoded)
            decoded = _read_back(image, picture)
        measure = partial(_measure, picture.pixels, decoded.pixels, encoded.is_verbatim, encoded)
        if not image:
            data, figures = together(encoded.to_file, measure)
        elif is_lossy:
            figures = measure()
        else:
            _, figures = together(partial(write_image, image, decoded), measure)
    if data and "mfz" in files:
        files["mfz"].write_bytes(data)
    size, (width, height) = image.stat().st_size if image else len(data or b""), picture.size
    warnings = [*picture.warnings, *(encoded.warnings if encoded else ())]
    if target.kind == "psnr" and figures["psnr"] < target.value:
        warnings.append("the image format's own loss takes the PSNR below the target; use .png")
    if encoded and "plot" in files:
        _draw(files["plot"], media.name, picture, encoded, options)
    return CompressResult(
        **figures,
        input_bytes=media.count_bytes(),
        output_bytes=size,
        bits_per_pixel=8 * size / (width * height),
        width=width,
        height=height,
        pixels=decoded.to_array(),
        data=data,
        warnings=warnings,
        damaged=damaged,
    )


def _read(media: Media, frame: int | None) -> tuple[Picture, bool]:
    """The picture, and whether the clip that it comes from is damaged."""
    if media.kind != "clip":
        if not frame:
            return media.picture(), False
        raise InputError(f"there is no frame {frame}; this is one image")
    clip = media.clip(on_black=False)
    with closing(clip.frames()) as frames, closing(clip.alphas()) as alphas:
        if not (found := next(islice(frames, frame, None), None)):
            raise InputError(f"there is no frame {frame}; they count from 0")
        alpha = next(islice(alphas, frame, None)) if clip.description.has_alpha else None
    picture = clip.layout.to_picture(found.planes)
    return replace(picture, alpha=alpha).with_warnings(*clip.warnings), clip.damaged


def _is_measurement(media: Media, picture: Picture) -> bool:
    """Whether 8-bit values come from an instrument, by the form that they are kept in."""
    is_grey_tiff = media.encoding == "TIFF" and picture.pixels.shape[2] == 1
    is_calibrated = picture.calibration.unit not in ("", "inch", "cm")
    return media.encoding == "NPY" or is_grey_tiff or is_calibrated


def _with_metadata(picture: Picture, media: Media, metadata: str, target: Target) -> Picture:
    if metadata != "none":
        return replace(picture, tags=media.tags(keep_all=metadata == "all"))
    pixels = picture.pixels
    if picture.icc and pixels.dtype == np.uint8 and target.layout != "bounded":
        from mfcli.media.images.pillow_files import pixels_in_srgb

        pixels = pixels_in_srgb(pixels, picture.icc)[..., : pixels.shape[2]]
    return Picture(pixels, picture.alpha, warnings=picture.warnings, indices=picture.indices)


def _check_bound_can_hold(picture: Picture, image: Path | None) -> None:
    if picture.is_converted:
        raise InputError(
            "CMYK and L*a*b* are stored as RGB, so --max-error cannot hold; convert the image first"
        )
    if image and image.suffix.lower() in LOSSY_SUFFIXES:
        raise OptionError(
            f"{image.suffix} has errors of its own, so --max-error needs .png or .tif"
        )


def _write_to_size(path: Path, picture: Picture, size: int, files: dict[str, Path]) -> Picture:
    from mfcli.media.images.budget import fit_image

    if "plot" in files:
        raise OptionError("with --size, --plot needs an .mfz output")
    path.write_bytes(fit_image(path.suffix, picture, size))
    return _read_back(path, picture)


def _read_back(path: Path, original: Picture) -> Picture:
    return read_image(path, gray=original.pixels.shape[2] == 1)


def _measure(
    original: np.ndarray, decoded: np.ndarray, mask: np.ndarray | None, encoded: Encoded | None
) -> dict[str, Any]:
    """Values that are set aside would flatter each figure, so none counts them."""
    count, outliers, largest = original.size, 0, 0.0
    if mask is None:
        extremes = (
            encoded.header.extremes if encoded else np.array([original.min(), original.max()])
        )
    else:
        is_finite = mask & np.isfinite(original)
        if is_finite.any():  # an image's format may have altered them
            largest = quality.largest_error(original[is_finite, None], decoded[is_finite, None])
        rest = original[~mask]
        outliers, count = count - rest.size, max(rest.size, 1)
        extremes = np.array([rest.min(), rest.max()]) if rest.size else np.zeros(2, original.dtype)
        original, decoded = (np.where(mask, extremes[0], each) for each in (original, decoded))
    levels = quality.Levels.of(extremes)
    psnr = quality.decibels(quality.squared_error(original, decoded, levels.peak), count)
    header = encoded and encoded.header
    return {
        "layout": header and header.layout,
        "rank": header and (header.rank or None),
        "energy": header and header.energy,
        "stored_fraction": encoded and encoded.stored_fraction,
        "psnr": psnr,
        "ssim": quality.ssim(original, decoded, levels, mask),
        "max_error": max(
            largest, 0 if psnr == math.inf else quality.largest_error(original, decoded)
        ),
        "outliers": 0 if largest else outliers,
    }


def _draw(
    path: Path, title: str, picture: Picture, encoded: Encoded, options: CompressOptions
) -> None:
    from mfcli.compression.comparison import rate_distortion, versions
    from mfcli.plots.compression import draw_compression

    levels, pixels = encoded.header.levels, picture.pixels
    if encoded.is_verbatim is not None:
        from mfcli.compression.outliers import filled

        pixels = filled(pixels, encoded.is_verbatim)
        encoded = encoded._replace(pixels=np.where(encoded.is_verbatim, pixels, encoded.pixels))
    shown = versions(replace(picture, pixels=pixels), encoded, options.seed, options.plot_ranks)
    draw_compression(
        path, title, pixels, levels, shown, rate_distortion(pixels, levels, options.seed)
    )
