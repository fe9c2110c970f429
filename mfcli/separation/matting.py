"""The foreground's own colours, and how much of each pixel it covers.

A pixel is I = alpha F + (1 - alpha) B. The background B is known, and F is much like the colours
just inside the mask, so alpha is how far I lies along the way from B to F.
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from mfcli.background.camera.homography import size_of
from mfcli.background.filters import dilated, interpolated, ratio
from mfcli.background.patching import boxes_around, enlarged_part, membrane, plane_boxes
from mfcli.media.frames import FrameFormat
from mfcli.media.picture import cast, full_scale
from mfcli.separation.separated import Separated

_INSIDE, _OUTSIDE = 2, 4  # working pixels on each side of the mask's edge, where alpha is unknown
_PURE = 0.97  # the alpha from which a pixel shows F well enough
_DOUBT = 4  # times the squared error: the squared contrast at which the mask counts for half


def cutout_type(format: FrameFormat) -> np.dtype:
    return np.dtype(np.uint8 if format.dtype == np.uint8 else np.uint16)


def cutout(frame: Separated) -> np.ndarray:
    """(4, H, W): red, green, blue and straight alpha, over the whole range of `cutout_type`.

    Where alpha is 0, so are the others.
    """
    format, dtype = frame.format, cutout_type(frame.format)
    result = np.zeros((4, format.height, format.width), dtype)
    black, white = (0, full_scale(format.dtype)) if format.is_yuv else (format.black, format.white)
    if frame.found is None or not frame.coverage:
        return result
    size = frame.found.objects.shape[::-1]
    share = cv2.resize(frame.mask(), size, interpolation=cv2.INTER_AREA) / np.float32(255)
    near = dilated((share > 0).view(np.uint8), _OUTSIDE)
    trimap = np.dstack([_surely_inside(share), near, share]).astype(np.float32)
    for box in boxes_around(near, _OUTSIDE, format.size):
        planes = (
            p[part].astype(np.float32)
            for p, part in zip(frame.planes, plane_boxes(box, format), strict=True)
        )
        pixels, background = (
            format.to_pixels(tuple(each))
            for each in (planes, frame.model.part(frame.estimate, box))
        )
        colours, alpha = matte(pixels, background, enlarged_part(trimap, format.size, box))
        if frame.region is not None:
            alpha *= frame.region[box]
        opacity = cast(alpha * full_scale(dtype), dtype)
        colours = (np.moveaxis(colours, 2, 0) - black) * (full_scale(dtype) / (white - black))
        result[:3, *box], result[3][box] = cast(colours, dtype) * (opacity > 0), opacity
    return result


def _surely_inside(share: np.ndarray) -> np.ndarray:
    """The mask's core. Its ridges count too, or nothing would in a thin or a small object.

    Those of stray pixels beside an object do not: they are hair or blur.
    """
    is_speck = (share > 0) & (share >= dilated(share, 2 * _OUTSIDE))
    depth = cv2.distanceTransform(((share > _PURE) | is_speck).view(np.uint8), cv2.DIST_L2, 3)
    core = depth > _INSIDE
    is_ridge = (depth > 0) & (depth >= dilated(depth, _INSIDE))
    return core | is_ridge & (dilated(core.view(np.uint8), 2 * _OUTSIDE) == 0)


def matte(
    pixels: np.ndarray, background: np.ndarray, trimap: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """F and alpha. `trimap` has three planes: surely inside, possibly inside, and the mask."""
    sure, outside, prior = trimap[..., 0] > 0.5, trimap[..., 1] < 0.5, trimap[..., 2]
    # A shadow that goes on outside the band is part of the background within it.
    background = background + _each(
        partial(membrane, size=size_of(sure)), pixels - background, outside
    )
    difference = pixels - background
    squares = _dot(difference, difference)
    # Local, since leaves and fine patterns are never matched as well as a wall is.
    noise = membrane(squares, outside, size_of(sure)) + np.finfo(np.float32).eps * squares.max()
    pure = sure
    for _ in range(2):
        colours = _each(interpolated, pixels, pure.astype(np.float32))
        way = colours - background
        contrast, along = _dot(way, way), _dot(difference, way)
        # Where no mixture of the two colours explains a pixel, the mask decides.
        astray = np.maximum(squares - ratio(along * along, contrast), 0)
        doubt = _DOUBT * (noise + astray)
        alpha = ratio(along + doubt * prior, contrast + doubt)
        pure = sure | ((alpha > _PURE) & (prior > 0.5))
    margin = np.minimum(np.sqrt(ratio(noise, contrast)), 0.5)  # within the noise of 0 or of 1
    alpha = np.where(alpha < margin, 0, np.where(alpha > 1 - margin, 1, alpha))
    alpha = np.where(sure, np.float32(1), np.where(outside, np.float32(0), alpha))
    # Unmixing divides by alpha, so where that is small the guess at F is kept.
    unexplained = difference - alpha[..., None] * way
    gain = np.minimum(4 * alpha, ratio(np.ones_like(alpha), alpha))
    return colours + unexplained * gain[..., None], alpha


def _each(
    function: Callable[..., np.ndarray], pixels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    return np.dstack([function(plane, weights) for plane in cv2.split(pixels)])


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("hwc,hwc->hw", first, second)
