"""Finding the objects in looks, on the coarse grid."""

from typing import NamedTuple

import numpy as np

from mfcli.separation.filters import above, grow, shrink
from mfcli.separation.masks.blobs import SEED_Z, objects_among, plain_objects
from mfcli.separation.masks.comparison import Comparison, Difference
from mfcli.separation.masks.evidence import vote
from mfcli.separation.masks.noise import Noise
from mfcli.separation.masks.strip import LOOKS_PER_STRIP, Cutout, joined
from mfcli.threads import parallel_map

_FITTING_BIAS = 1.1  # in a fit, a missed object does more harm than a false one
_FAINT_Z = 2.5


class Detection(NamedTuple):
    """The planes are strips of `cutout`, the part of the looks in which anything has changed."""

    cutout: Cutout
    objects: np.ndarray
    votes: np.ndarray
    comparison: Comparison


class Detector:
    def __init__(self, noise: Noise) -> None:
        sigma = joined(np.broadcast_to(noise.sigma, (LOOKS_PER_STRIP, *noise.sigma.shape)))
        self._noise = noise._replace(sigma=sigma, inverse=1 / sigma)

    def detect(self, looks: np.ndarray, expected: np.ndarray, bias: float = 0) -> Detection | None:
        """The objects in up to `LOOKS_PER_STRIP` looks, if there are any."""
        strip, noise = joined(looks), self._noise
        rows = np.s_[:, : strip.shape[1]]
        noise = noise._replace(sigma=noise.sigma[rows], inverse=noise.inverse[rows])
        difference = Difference(strip, joined(expected), noise)
        sure = above(difference.z, SEED_Z)
        if not sure.any():
            return None
        cutout = Cutout.around(sure | shrink(above(difference.z, _FAINT_Z)), len(looks))
        difference.keep(cutout.of)
        comparison = Comparison(difference)
        votes = vote(comparison)
        objects = objects_among(cutout.without_guards(above(votes, -bias)), comparison)
        plain = plain_objects(cutout.without_guards(cutout.of(sure)), objects, comparison)
        if plain is not None:
            objects |= plain
            np.maximum(votes, 0, out=votes, where=plain.view(bool))
        return Detection(cutout, objects, votes, comparison) if objects.any() else None


def find_outliers(
    looks: np.ndarray, expected: np.ndarray, noise: Noise, sensitivity: float
) -> tuple[np.ndarray, np.ndarray]:
    """Two generous (n, h, w) masks: all that is not background, and the solid part of it.

    A gust in a tree is in the first alone. It stays out of the model but counts as noise, or
    else a place that flickers would look quiet.
    """
    detector = Detector(noise.scaled(1 / max(sensitivity, 1)))
    outliers, solid = np.zeros((2, len(looks), *looks.shape[2:]), bool)

    def find(start: int) -> None:
        some = slice(start, start + LOOKS_PER_STRIP)
        if found := detector.detect(looks[some], expected[some], _FITTING_BIAS):
            near, box = grow(found.objects, 5), (some, *found.cutout.box)
            outliers[box] = found.cutout.parts(near)
            solid[box] = found.cutout.parts(near & grow(found.comparison.solid().view(np.uint8), 7))

    parallel_map(find, range(0, len(looks), LOOKS_PER_STRIP))
    return outliers, solid
