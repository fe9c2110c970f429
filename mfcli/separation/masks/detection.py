"""Finding objects on the coarse grid, then placing their edges on the fine one."""

from typing import NamedTuple

import cv2
import numpy as np

from mfcli.separation.filters import above, grow
from mfcli.separation.masks.blobs import SEED_Z, objects_among, plain_objects
from mfcli.separation.masks.comparison import Comparison, Difference
from mfcli.separation.masks.evidence import vote
from mfcli.separation.masks.noise import Noise
from mfcli.threads import parallel_map

_FITTING_BIAS = 1.1  # in a fit, a missed object does more harm than a false one
_EDGE_LEVEL = 0.3  # of the peak change nearby
_EDGE_WEIGHT = 6
_OUT_OF_REACH = 1.8
_MOST_VOTES = 1.5  # so that even a sure pixel of the coarse grid can be split
_CLOSING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
_SMALL_CLOSING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))


class Detection(NamedTuple):
    objects: np.ndarray
    votes: np.ndarray
    comparison: Comparison


def detect(
    look: np.ndarray, expected: np.ndarray, noise: Noise, bias: float = 0
) -> Detection | None:
    """The objects in a look, if there are any."""
    difference = Difference(look, expected, noise)
    if difference.z.max() <= SEED_Z:
        return None
    comparison = Comparison(difference)
    votes = vote(comparison)
    objects = objects_among(above(votes, -bias), comparison)
    if (plain := plain_objects(comparison, objects)) is not None:
        objects |= plain
        np.maximum(votes, 0, out=votes, where=plain.view(bool))
    return Detection(objects, votes, comparison) if objects.any() else None


def find_outliers(
    looks: np.ndarray, expected: np.ndarray, noise: Noise, sensitivity: float
) -> tuple[np.ndarray, np.ndarray]:
    """Two generous (n, h, w) masks: all that is not background, and the solid part of it.

    A gust in a tree is in the first alone. It stays out of the model but counts as noise, or
    else a place that flickers would look quiet.
    """
    noise = noise.scaled(1 / max(sensitivity, 1))
    outliers, solid = np.zeros((2, len(looks), *looks.shape[2:]), bool)

    def find(index: int) -> None:
        if found := detect(looks[index], expected[index], noise, _FITTING_BIAS):
            outliers[index] = grow(found.objects, 5)
            solid[index] = outliers[index] & grow(found.comparison.solid().view(np.uint8), 7)

    parallel_map(find, range(len(looks)))
    return outliers, solid


def place_edges(found: Detection, luma: np.ndarray, black: float) -> np.ndarray:
    """The mask on the fine grid, 0 or 255. `luma` is the frame's, less the background's detail.

    The more votes a pixel has, the smaller the share of the nearby peak that it must reach.
    """
    d, size, votes = found.comparison.pixels, luma.shape[::-1], found.votes
    share = _EDGE_LEVEL - np.minimum(votes, _MOST_VOTES) / _EDGE_WEIGHT
    np.putmask(share, (share > 2 * _EDGE_LEVEL) | (grow(found.objects) == 0), _OUT_OF_REACH)
    needed = share * cv2.scaleAdd(d.sigma, 2, grow(d.size, 5))
    if d.hue is not None:  # luma need only reach what chroma leaves
        left = needed**2 - (d.hue * d.sigma) ** 2
        needed = np.copysign(np.sqrt(np.abs(left)), left)
    # A speck would be lost between its neighbours, which are all out of reach.
    specks = found.objects & (cv2.boxFilter(found.objects, -1, (3, 3), normalize=False) <= 2)
    if cv2.countNonZero(specks):
        np.negative(d.size, out=needed, where=specks.view(bool))
    change = cv2.GaussianBlur(luma - cv2.resize(found.comparison.lit + black, size), (3, 3), 0)
    mask = cv2.compare(np.abs(change, out=change), cv2.resize(needed, size), cv2.CMP_GT)
    is_finer = size[0] > 1.2 * votes.shape[1]
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _CLOSING if is_finer else _SMALL_CLOSING)
