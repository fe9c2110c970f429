"""Placing objects that have run into one blob, by how each looked when it was alone."""

import math
from functools import cache

import numpy as np

from mfcli.separation.tracking.detections import Detections, sizes
from mfcli.separation.tracking.track import Track

_POINTS = 120  # of an object; they place it to a fraction of a pixel
_STEPS = 3  # tried on each side of the predicted place
_OTHER_TONE = 50  # levels, from which a pixel no longer looks like itself
_SHARPNESS = 30  # of the soft maximum: a place that fits 10% better is 20 times likelier
_PRIOR = 0.4  # for each step squared, so that where nothing tells, the prediction stands
_EVIDENT = 0.2  # of an object: what has to show beside the others
_EXPLAINED = 0.6  # of a blob; with less, the objects in it no longer look as they did


class Template:
    """An object's pixels around its centroid."""

    def __init__(self, track: Track) -> None:
        self.look = detections, blobs = track.look
        rows, columns = detections.pixels(blobs)
        self.pixels = np.stack([columns, rows], axis=1) - detections.joined(blobs)[1]
        some = slice(None, None, math.ceil(len(rows) / _POINTS))
        self.points, self.tones = self.pixels[some], detections.luma[rows[some], columns[some]]


def place(
    tracks: list[Track], templates: list[Template], detections: Detections, blobs: list[int]
) -> bool:
    """Move each track to where it best covers what the others leave, if that explains the blobs."""
    shape = detections.shape
    inside, claims = np.zeros(math.prod(shape), bool), np.zeros(math.prod(shape), np.int8)
    inside[blob_places := detections.places(blobs)] = True
    shifts = np.zeros((len(tracks), 2))

    def covered(i: int) -> np.ndarray:
        return _indices(templates[i].pixels + (tracks[i].centre + shifts[i]), shape)

    for i in range(len(tracks)):
        claims[covered(i)] += 1
    evident = []
    for i, (track, template) in enumerate(zip(tracks, templates, strict=True)):
        claims[covered(i)] -= 1
        stride = math.ceil(sizes(track.box) / (10 * _STEPS))
        # The pixels lie on a grid, and so does every place that is tried.
        rounding = np.rint(corner := template.points[0] + track.centre) - corner
        places = _indices(template.points + track.centre + rounding, shape)
        places = places + stride * (_steps() @ (1, shape[1]))[:, None]
        likeness = (
            1 - np.abs(detections.luma.take(places, mode="clip") - template.tones) / _OTHER_TONE
        )
        is_inside = inside.take(places, mode="clip")
        is_own = is_inside & (claims.take(places, mode="clip") == 0)
        fits = (is_inside * (1 + likeness.clip(0)) + is_own).mean(axis=1) / 2
        moves = stride * _steps() + rounding
        scores = _SHARPNESS * fits - _PRIOR * np.square(moves / stride).sum(axis=1)
        odds = np.exp(scores - scores.max())
        shifts[i] = odds @ moves / odds.sum()
        evident.append(is_own[scores.argmax()].mean() > _EVIDENT)
        claims[covered(i)] += 1
    explained = np.count_nonzero(claims[blob_places])
    if explained < _EXPLAINED * detections.areas[blobs].sum():
        return False
    evident[0] = True
    for track, shift, is_evident in zip(tracks, shifts, evident, strict=True):
        track.see_in_group(shift, is_evident)
    return True


def _indices(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    columns, rows = np.rint(points).astype(np.intp).T
    return np.ravel_multi_index((rows, columns), shape, mode="clip")


@cache
def _steps() -> np.ndarray:
    return np.indices((2 * _STEPS + 1,) * 2).reshape(2, -1).T - _STEPS
