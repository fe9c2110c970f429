"""How visible the errors of a decoded image are, from a sample of its patches.

The forecast in `visibility` takes colours as linear. The eye does not, so it can be far out for
lights on black and for saturated colours. This measures the real errors in XYB, the colour space of
JPEG XL and SSIMULACRA 2, at three scales. The weights are fitted to that score.
"""

import numpy as np

from mfcli.compression.patches.analysis import sample_patches
from mfcli.compression.patches.masking import cell_means
from mfcli.compression.patches.visibility import sample_size
from mfcli.compression.tables import load_table

_SIGNALS = np.arange(256) / 255
_LIGHT = np.where(_SIGNALS <= 0.04045, _SIGNALS / 12.92, ((_SIGNALS + 0.055) / 1.055) ** 2.4)
_TO_CONES = np.array([[0.3, 0.622, 0.078], [0.23, 0.692, 0.078], [0.2434, 0.2048, 0.5518]], "f4")
_DARK = np.float32(0.0037931)
_TO_XYB = np.array([[7, -7, 0], [0.5, 0.5, 0], [-0.5, -0.5, 1]], "f4")
_FLOOR = np.float32(0.03**2)


def seen_distortion(original: np.ndarray, decoded: np.ndarray) -> float:
    """Of 8-bit (H, W, C) pixels, on the scale of `distortion_at`."""
    return float(load_table("perception")["inspection"] @ seen_measures(original, decoded))


def seen_measures(original: np.ndarray, decoded: np.ndarray) -> np.ndarray:
    (fine, cells, patches), decoded_scales = _scales(original), _scales(decoded)
    fine_error, cell_error, patch_error = map(np.subtract, decoded_scales, (fine, cells, patches))
    power, shift = cell_means(np.square(fine_error)), cell_means(fine_error)
    variance = cell_means(np.square(fine)) - np.square(cell_means(fine))
    maps = [(power - shift**2) / (2 * variance + _FLOOR), np.sqrt(power)]
    maps += [*(cell_error.var(axis=-1) / (2 * cells.var(axis=-1) + _FLOOR))]
    maps += [*cell_error.std(axis=-1), *np.abs(patch_error), *np.square(patch_error)]
    found = [(each.mean(), np.square(np.square(each)).mean() ** 0.25) for each in maps]
    return np.r_[np.ravel(found), 1]


def _scales(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lightness at each pixel, and XYB of each cell and each patch, whose light is averaged."""
    picked = np.moveaxis(sample_patches(pixels, sample_size(pixels)), -1, 0)
    light = np.broadcast_to(_LIGHT.astype(np.float32).take(picked), (3, *picked.shape[1:]))
    lightness = np.cbrt(np.tensordot(_TO_CONES[:2].mean(axis=0), light, 1) + _DARK)
    cones = np.tensordot(_TO_CONES, cell_means(light), 1) + _DARK
    cells, patches = (np.tensordot(_TO_XYB, np.cbrt(each), 1) for each in (cones, cones.mean(-1)))
    return lightness, cells, patches
