"""The kinds of evidence that a pixel belongs to an object.

Each gives a plane of values of about 0 to 1, and votes by how far these are from what it shows
at a doubtful pixel. So any one can be left out without tilting the rest.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from mfcli.separation.filters import average, close, saturate, weighted_average
from mfcli.separation.masks.comparison import Comparison

_TEXTURE_SIDE = 9
_STANDING_LENGTH = 9


def significance(c: Comparison) -> np.ndarray:
    """The pixel is far outside its noise, or lies in a crack between pixels that are."""
    return cv2.addWeighted(close(c.significance), 0.75, c.significance, 0.25, 0)


def strength(c: Comparison) -> np.ndarray:
    """The change is as large as objects make in this scene, or is enclosed by such a change."""
    return close(saturate(c.size, 0.5 * c.pixels.contrast), 5)


def darkness(c: Comparison) -> np.ndarray:
    """Shadows and reflections take some of the light away. Dark objects take most of it."""
    return (-c.pixels.ratio).clip(0, 1)


def new_texture(c: Comparison) -> np.ndarray:
    """Edges around the pixel are not those of the background."""
    return average(c.texture, _TEXTURE_SIDE)


def own_texture(c: Comparison) -> np.ndarray:
    """The same, but over the changed pixels alone, which is fair to a small object."""
    return weighted_average(c.texture, c.significance**2, _TEXTURE_SIDE, prior=0.02)


def kept_texture(c: Comparison) -> np.ndarray:
    """The background's pattern shows through the change, as it does through light and shade."""
    faint = (0.3 * c.pixels.sigma) ** 2
    energy = (average(c.edges, 5) + faint) * (average(c.old_edges, 5) + faint)
    return c.significance * average(c.shared_edges, 5) / np.sqrt(energy)


def standing(c: Comparison) -> np.ndarray:
    """Objects stand up, whereas shadows, waves and wakes lie flat."""
    upright = cv2.blur(c.significance, (1, _STANDING_LENGTH))
    return upright - cv2.blur(c.significance, (_STANDING_LENGTH, 1))


class Evidence(NamedTuple):
    measure: Callable[[Comparison], np.ndarray]
    weight: float
    doubtful: float


EVIDENCE = [
    Evidence(significance, 4, 0.65),
    Evidence(strength, 2, 0.45),
    Evidence(darkness, 4, 0.2),
    Evidence(new_texture, 3, 0.5),
    Evidence(own_texture, 3, 0.55),
    Evidence(kept_texture, -2, 0.1),
    Evidence(standing, 4, 0),
]


def vote(comparison: Comparison) -> np.ndarray:
    """The sum of all votes: above 0, an object is likelier than not."""
    total = np.full_like(comparison.size, -sum(each.weight * each.doubtful for each in EVIDENCE))
    for each in EVIDENCE:
        cv2.scaleAdd(each.measure(comparison), each.weight, total, dst=total)
    return total
