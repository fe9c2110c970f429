"""The kinds of evidence that a pixel belongs to an object.

Each gives a plane of values of about 0 to 1, and votes by how far these are from what it shows
at a doubtful pixel. So any one can be left out without tilting the rest.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from mfcli.separation.filters import average, close, grow, saturate, shrink, weighted_average
from mfcli.separation.masks.comparison import Comparison

_TEXTURE_SIDE = 9
_STANDING_LENGTH = 13
_SUPPORT_LENGTH = 13
_SHADOW_LENGTH = 31
_SHADOW_REACH = np.ones((15, 101), np.uint8)
_LIGHTEST_SHADOW, _DARKEST_SHADOW = 0.08, 0.75


def significance(c: Comparison) -> np.ndarray:
    """The pixel is far outside its noise, or lies in a crack between pixels that are."""
    return cv2.addWeighted(close(c.significance), 0.75, c.significance, 0.25, 0)


def strength(c: Comparison) -> np.ndarray:
    """The change is as large as objects make in this scene, or is enclosed by such a change."""
    return close(saturate(c.pixels.size, 0.5 * c.pixels.contrast), 5)


def darkness(c: Comparison) -> np.ndarray:
    """Shadows and reflections take some of the light away. Dark objects take most of it."""
    return (-c.pixels.ratio).clip(0, 1)


def brightness(c: Comparison) -> np.ndarray:
    """No shadow makes a pixel brighter."""
    return (c.pixels.error * (1 / c.pixels.contrast)).clip(0, 1)


def speck(c: Comparison) -> np.ndarray:
    """The pixel stands far out all alone. Something so small has no shape or texture to show."""
    excess = np.maximum(c.pixels.z - 3, 0)
    return saturate(np.maximum(excess - 8 * average(excess, 9), 0), 5)


def new_texture(c: Comparison) -> np.ndarray:
    """Edges around the pixel are not those of the background."""
    return average(c.texture, _TEXTURE_SIDE)


def own_texture(c: Comparison) -> np.ndarray:
    """The same, but over the changed pixels alone, which is fair to a small object."""
    return weighted_average(c.texture, c.significance**2, _TEXTURE_SIDE, prior=0.02)


def standing(c: Comparison) -> np.ndarray:
    """Objects stand up, whereas shadows, waves and wakes lie flat."""
    upright = cv2.blur(c.significance, (1, _STANDING_LENGTH))
    return upright - cv2.blur(c.significance, (_STANDING_LENGTH, 1))


def support(c: Comparison) -> np.ndarray:
    """There is more change below the pixel. Shadows and reflections have none under them."""
    return cv2.blur(c.significance, (3, _SUPPORT_LENGTH), anchor=(1, 0))


def new_hue(c: Comparison) -> np.ndarray:
    """The colour is another, and not only lighter or darker."""
    return np.zeros_like(c.lit) if c.pixels.hue is None else saturate(c.pixels.hue, 4)


def cast_shadow(c: Comparison) -> np.ndarray:
    """An even darkening that is wider than tall, beside something that can cast it."""
    d = c.pixels
    darker = (d.ratio < -_LIGHTEST_SHADOW) & (d.ratio > -_DARKEST_SHADOW)
    even = c.new_edges < 0.5 * d.sigma - 0.08 * d.error
    shade = darker & even
    if d.hue is not None:
        shade &= d.hue < 0.35 * d.z + 1
    solid = shrink(((d.z > 6) & ~shade).view(np.uint8))
    near_caster = cv2.dilate(solid, _SHADOW_REACH) & shade
    wide, tall = (
        cv2.boxFilter(shade.view(np.uint8), -1, size, normalize=False)
        for size in ((_SHADOW_LENGTH, 1), (1, _SHADOW_LENGTH))
    )
    lying = grow(cv2.subtract(wide, tall) * near_caster) * (d.ratio < 0)
    return lying * np.float32(1 / _SHADOW_LENGTH)


class Evidence(NamedTuple):
    measure: Callable[[Comparison], np.ndarray]
    weight: float
    doubtful: float


EVIDENCE = [
    Evidence(significance, 4, 0.7),
    Evidence(strength, 2, 0.45),
    Evidence(darkness, 4, 0.2),
    Evidence(brightness, 0.8, 0.1),
    Evidence(speck, 4, 0),
    Evidence(new_texture, 3, 0.5),
    Evidence(own_texture, 3, 0.55),
    Evidence(standing, 3, 0),
    Evidence(support, 1.5, 0.5),
    Evidence(new_hue, 1, 0.2),
    Evidence(cast_shadow, -8, 0),
]


def vote(comparison: Comparison) -> np.ndarray:
    """The sum of all votes: above 0, an object is likelier than not."""
    total = np.full_like(comparison.lit, -sum(each.weight * each.doubtful for each in EVIDENCE))
    for each in EVIDENCE:
        cv2.scaleAdd(each.measure(comparison), each.weight, total, dst=total)
    return total
