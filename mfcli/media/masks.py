"""What the author of a mask marked: in white, in colour, in alpha or with object numbers."""

from collections.abc import Generator
from contextlib import closing
from itertools import islice, repeat
from typing import Literal

import numpy as np

from mfcli.errors import InputError
from mfcli.media.identify import Media
from mfcli.media.options import ReadOptions
from mfcli.media.picture import Picture, full_scale, span

Purpose = Literal["holes", "region"]

_DARK = 0.25  # of white: JPEG's ringing stays below it, and the darkest usual paint above
_FEW_LEVELS = 16
_VIDEO_BLACK = 16
_MOSTLY = 0.75
_FLAT_ENOUGH = 0.5


def read_mask(media: Media, purpose: Purpose = "holes") -> np.ndarray:
    """Where an image is marked, or a plain array is not zero."""
    if media.kind == "table":
        return media.array != 0
    return marked(media.picture(), purpose, media.description.is_lossy)


def read_masks(media: Media, skipped: int = 0) -> Generator[np.ndarray]:
    """The holes in each frame of a clip of masks, after the first `skipped`."""
    stored = media.description
    clip = media.clip(ReadOptions(), on_black=False)
    layout = clip.layout
    with closing(clip.frames()) as frames, closing(clip.alphas()) as alphas:
        pairs = zip(frames, alphas if stored.has_alpha else repeat(None), strict=False)
        for (planes, _), alpha in islice(pairs, skipped, None):
            if layout.is_yuv and max(np.ptp(planes[1]), np.ptp(planes[2])) == 0:  # grey
                gain = full_scale(layout.dtype) / (layout.white - layout.black)
                luma = (planes[0].clip(layout.black, layout.white) - layout.black) * gain
                pixels = luma.astype(layout.dtype)[..., None]
            else:
                pixels = layout.to_pixels(planes)
            alpha = alpha if alpha is None else alpha << layout.spare_bits
            yield marked(Picture(pixels, alpha), "holes", stored.is_lossy)


def marked(picture: Picture, purpose: Purpose, is_lossy: bool) -> np.ndarray:
    """(H, W) booleans. A lossy codec leaves faint marks that nobody painted."""
    if picture.alpha is not None:
        opaque = picture.alpha > full_scale(picture.alpha.dtype) * _DARK
        if not opaque.any():  # a layer of low opacity, or an empty one
            opaque = picture.alpha > picture.alpha.max() / 2
        if not opaque.all():
            return _marked_by_alpha(picture, opaque, purpose)
    if picture.indices is not None and _holds_object_numbers(picture.indices, picture.pixels):
        return picture.indices != 0
    return _marked_by_colour(picture.pixels, is_lossy)


def _marked_by_alpha(picture: Picture, opaque: np.ndarray, purpose: Purpose) -> np.ndarray:
    """Strokes on a transparent layer are marked. So is a hole erased from an opaque one."""
    if not opaque.any():
        return opaque
    shown = picture.pixels[opaque] / full_scale(picture.pixels.dtype)
    is_black, is_white = shown.max(axis=1) < _DARK, shown.min(axis=1) > 1 - _DARK
    if is_black.any() and is_white.any() and np.mean(is_black | is_white) > 0.95:
        painted = opaque.copy()
        painted[opaque] = shown.max(axis=1) > 0.5
        return painted
    if purpose == "region" and not is_black.all():
        return opaque
    # Both readings fit a plain layer, and holes are the lesser part of a picture.
    is_layer = opaque.mean() <= (_MOSTLY if is_white.all() else 0.5)
    return opaque if is_layer else ~opaque


def _holds_object_numbers(indices: np.ndarray, pixels: np.ndarray) -> bool:
    """Whether entry 0 is a background, so that the colours of the others do not matter."""
    counts = np.bincount(indices.ravel())
    if counts.argmax() != 0 or np.count_nonzero(counts) < 2:
        return False
    ground = pixels[indices == 0][0]
    colours = pixels[indices != 0]
    if (colours == ground).all(axis=1).any():
        return True
    # A palette of greys is that of a plain mask which was made smaller.
    return bool(np.ptp(colours, axis=1).any() and ground.min() < 255 * (1 - _DARK))


def _marked_by_colour(pixels: np.ndarray, is_lossy: bool) -> np.ndarray:
    values = (
        pixels[..., 0] if pixels.shape[2] == 1 else np.maximum.reduce(pixels.transpose(2, 0, 1))
    )
    if values.dtype.kind != "u":
        values = np.abs(np.nan_to_num(values.astype(np.float64), nan=1))
    low, high = span(values)
    # Masks saved from arrays often hold 0 and 255 in a wider type.
    white = 255 if high <= 255 and values.dtype.kind != "f" else full_scale(pixels.dtype)
    if low == high and (pixels == pixels[0, 0]).all():
        is_number = not is_lossy and 0 < high < _VIDEO_BLACK and high == round(high)
        return np.full(values.shape, is_number or high > white / 2)
    if not is_lossy and not np.any((values > low) & (values < high)) and low < _DARK * high:
        return values > low
    if pixels.shape[2] == 3 and _is_photograph(pixels, white):
        raise InputError("it looks like a photograph; paint the mask on black, or on its own layer")
    if (
        low > _DARK * white
        and pixels.shape[2] == 3
        and np.ptp(pixels, axis=2).max() > _DARK * white
    ):
        ground = np.median(pixels[::2, ::2], axis=(0, 1))  # paint on paper that is not black
        return np.abs(pixels - ground).max(axis=2) > white * (_DARK if is_lossy else _DARK / 4)
    return values > _threshold(values, low, high, white, is_lossy)


def _threshold(values: np.ndarray, low: float, high: float, white: float, is_lossy: bool) -> float:
    """Halfway from the ground to the dimmest paint. Soft edges and ringing are no paint."""
    if is_lossy and high < _DARK * white:
        return high
    between = (values > (max(low, _DARK * white) if is_lossy else low)) & (values < high)
    levels = np.unique(values[between])
    if is_lossy or len(levels) > _FEW_LEVELS:
        flat = between & _is_flat(values)
        is_paint = flat.sum() > _FLAT_ENOUGH * between.sum()
        if not is_lossy and not is_paint and white == 1 and high <= 1:  # probabilities
            return 0.5
        levels = values[flat & (is_paint | (values > _DARK * white))]
    dimmest = float(levels.min(initial=high))
    return (low + dimmest) / 2


def _is_flat(values: np.ndarray) -> np.ndarray:
    """Where a pixel equals its neighbours on all four sides."""
    flat = np.zeros(values.shape, bool)
    middle = values[1:-1, 1:-1]
    flat[1:-1, 1:-1] = (middle == values[:-2, 1:-1]) & (middle == values[2:, 1:-1])
    flat[1:-1, 1:-1] &= (middle == values[1:-1, :-2]) & (middle == values[1:-1, 2:])
    return flat


def _is_photograph(pixels: np.ndarray, white: float) -> bool:
    """Whether most of it is in middle tones that vary from pixel to pixel."""
    green = pixels[..., 1]
    is_middle = (green > white * _DARK / 2) & (green < white * (1 - _DARK / 4))
    varies = green[:, 1:] != green[:, :-1]
    return min(green.shape) > 8 and bool(np.mean(is_middle[:, 1:] & varies) > 1 / 3)
