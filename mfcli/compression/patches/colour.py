"""Pixels to planes along the image's own colour axes, and back."""

from typing import NamedTuple

import numpy as np

from mfcli.compression.quality import Levels, working_type
from mfcli.linalg.randomized_svd import randomized_svd
from mfcli.media.picture import cast

_AXIS_SCALE = 127
_LUMA_STEP = 0.9
"""Of chroma's. The eye and SSIM gain more from finer luma than PSNR loses."""
_SAMPLES_ALONG_A_SIDE = 128
_OPPONENTS = np.array([[0.265, 0.657, 0.078], [0.49, -0.49, 0], [-0.022, -0.452, 0.474]])
"""Lightness, red against green and blue against yellow: the slopes of XYB at grey."""
_MOST_LEANING = 1.7


class ColourSpace(NamedTuple):
    """A pixel is `centre + peak * axes @ planes / 127`, held within `levels`."""

    centre: np.ndarray
    """(C,), in the pixels' own type."""
    axes: np.ndarray
    """(C, C) int8, an axis in each column. The first is close to luma."""
    levels: Levels

    def to_planes(self, pixels: np.ndarray) -> np.ndarray:
        """(H, W, C) pixels as (C, H, W) float32, in units of the peak."""
        planes = pixels.transpose(2, 0, 1).astype(working_type(pixels.dtype), order="C")
        planes -= self.centre[:, None, None]
        planes /= self.levels.peak
        return _mix(np.linalg.inv(self.axes / _AXIS_SCALE), planes.astype(np.float32, copy=False))

    def to_pixels(self, planes: np.ndarray) -> np.ndarray:
        dtype = self.centre.dtype
        values = _mix(self.axes / _AXIS_SCALE, planes).astype(working_type(dtype), copy=False)
        values *= self.levels.peak
        values += self.centre[:, None, None]
        values.clip(self.levels.low, self.levels.high, out=values)
        return np.stack(list(cast(values, dtype)), axis=-1)


def fit_colour_space(pixels: np.ndarray, levels: Levels) -> ColourSpace:
    """Take the axes from the SVD of differences between near pixels, since detail costs most."""
    height, width, channels = pixels.shape
    down, across = (max(1, side // _SAMPLES_ALONG_A_SIDE) for side in (height, width))
    sample = pixels[::down, ::across].astype(np.float64)
    rows, columns = sample.shape[:2]
    moved = np.ix_(
        np.minimum(np.arange(rows) * down + 2, height - 1),
        np.minimum(np.arange(columns) * across + 1, width - 1),
    )
    differences = (pixels[moved] - sample).reshape(-1, channels) / levels.peak
    axes = randomized_svd(differences.T @ differences, channels).U
    axes[:, 0] *= _LUMA_STEP
    centre = sample[0, 0] + (sample - sample[0, 0]).mean(axis=(0, 1))  # exact if the image is flat
    return ColourSpace(
        cast(centre, pixels.dtype), np.rint(axes * _AXIS_SCALE).astype(np.int8), levels
    )


def fit_visual_space(pixels: np.ndarray, levels: Levels) -> ColourSpace:
    """Axes for the eye: the first carries all of the lightness, and the others only colour."""
    channels = pixels.shape[2]
    centre = cast(
        np.full(channels, levels.peak / 2 + levels.low * (pixels.dtype != np.uint8)), pixels.dtype
    )
    axes = np.linalg.inv(_OPPONENTS) * [1, 1, 0.8] if channels == 3 else np.ones((1, 1))
    if channels == 3:
        # Shading keeps a surface's hue, so leaning toward the image's own axis saves on colour.
        own = fit_colour_space(pixels, levels).axes[:, 0]
        if np.abs(own).max() < _MOST_LEANING * abs(lightness := _OPPONENTS[0] @ own):
            axes[:, 0] = (axes[:, 0] + own / lightness) / 2
    return ColourSpace(centre, np.rint(axes * (_AXIS_SCALE / 3**0.5)).astype(np.int8), levels)


def _mix(matrix: np.ndarray, planes: np.ndarray) -> np.ndarray:
    return (matrix.astype(np.float32) @ planes.reshape(len(planes), -1)).reshape(planes.shape)
