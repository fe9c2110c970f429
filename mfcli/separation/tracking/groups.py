"""Placing objects that have run into one blob, by how each looked when it was alone."""

import math
from functools import cache

import numpy as np

from mfcli.separation.segmentation.patches import sizes
from mfcli.separation.tracking.detections import Detections
from mfcli.separation.tracking.track import Track

_POINTS = 120  # of an object; they place it to a fraction of a pixel
_STEPS = 3  # tried on each side of the predicted place
_OTHER_TONE = 50  # levels, from which a pixel no longer looks like itself
_SHARPNESS = 30  # of the soft maximum: a place that fits 10% better is 20 times likelier
_PRIOR = 0.4  # for each step squared, so that where nothing tells, the prediction stands
_EVIDENT = 0.2  # of an object: what has to show beside the others
_EXPLAINED = 0.6  # of a blob; with less, the objects in it no longer look as they did


class Template:
    """An object's pixels, as flat indices into the frame in which it was last alone."""

    def __init__(self, track: Track) -> None:
        detections, blobs = track.appearance
        self.centre, self.pixels = detections.joined(blobs)[1], detections.places(blobs)
        self.points = self.pixels[:: math.ceil(len(self.pixels) / _POINTS)]
        self.tones = detections.luma.take(self.points)


def place(
    tracks: list[Track], templates: list[Template], detections: Detections, blobs: list[int]
) -> bool:
    """Move each track to where it best covers what the others leave, if that explains the blobs."""
    width, count = detections.shape[1], math.prod(detections.shape)
    inside, claims = np.zeros(count, bool), np.zeros(count, np.int8)
    inside[blob_places := detections.places(blobs)] = True

    def offset(way: np.ndarray) -> int:
        across, down = way.tolist()
        return round(down) * width + round(across)

    def covered(template: Template, way: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(template.pixels + offset(way), 0), count - 1)

    ways = [track.centre - each.centre for track, each in zip(tracks, templates, strict=True)]
    predicted = list(map(covered, templates, ways))
    for pixels in predicted:
        claims[pixels] += 1
    shifts, evident = [], []
    for track, template, way, pixels in zip(tracks, templates, ways, predicted, strict=True):
        claims[pixels] -= 1
        stride = math.ceil(sizes(track.box) / (10 * _STEPS))
        places = template.points + (offset(way) + stride * (_steps() @ (1, width)))[:, None]
        likeness = (
            1 - np.abs(detections.luma.take(places, mode="clip") - template.tones) / _OTHER_TONE
        )
        is_inside = inside.take(places, mode="clip")
        is_own = is_inside & (claims.take(places, mode="clip") == 0)
        fits = (is_inside * (1 + np.maximum(likeness, 0)) + is_own).sum(axis=1)
        # The pixels lie on a grid, and so does every place that is tried.
        moves = stride * _steps() + (np.rint(way) - way)
        scores = _SHARPNESS / (2 * len(template.points)) * fits
        scores -= _PRIOR * np.square(moves / stride).sum(axis=1)
        odds = np.exp(scores - scores[best := scores.argmax()])
        shifts.append(odds @ moves / odds.sum())
        evident.append(int(np.count_nonzero(is_own[best])) > _EVIDENT * len(template.points))
        claims[covered(template, way + shifts[-1])] += 1
    if np.count_nonzero(claims[blob_places]) < _EXPLAINED * len(blob_places):
        return False
    evident[0] = True
    for track, shift, is_evident in zip(tracks, shifts, evident, strict=True):
        track.see_in_group(shift, is_evident)
    return True


@cache
def _steps() -> np.ndarray:
    return np.indices((2 * _STEPS + 1,) * 2).reshape(2, -1).T - _STEPS
