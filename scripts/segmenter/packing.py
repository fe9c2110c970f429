"""Examples as the trainer reads them: the network's features and the labels, as bytes."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch

from mfcli.background.bands import COARSE, LUMA
from mfcli.background.filters import dilated
from mfcli.background.samples import Comparison
from mfcli.separation.segmentation.attention import MARGIN, changes, doubled
from mfcli.separation.segmentation.mosaic import Mosaic
from mfcli.separation.segmentation.network import DISTURBED, GHOST, OBJECT
from mfcli.separation.segmentation.statistics import Plane
from scripts.segmenter.network import features

CROP = 80
"""No example has a shorter side."""
ANCHORS = 16
STEPS_PER_UNIT = torch.tensor([127] * 20 + [28] * 12)
_LEAST_TRACE, _TRACE_REACH = 2, 8  # levels above the noise; pixels of the bands


class Example(NamedTuple):
    """The network's four inputs, and what it should make of them. Each is (n, h, w)."""

    frame: np.ndarray
    background: np.ndarray
    previous: np.ndarray
    statistics: np.ndarray
    labels: np.ndarray


class Packed(NamedTuple):
    features: np.ndarray
    labels: np.ndarray
    """These two have a row for each pixel, example after example."""
    shapes: np.ndarray
    anchors: np.ndarray
    """For each example, some pixels of its objects or ghosts."""


def with_mosaics(examples: list[Example]) -> Iterator[Example]:
    """One fit's examples. Then their changes and their specks, as the segmenter packs those."""
    yield from (examples := [each._replace(labels=_evident(each)) for each in examples])
    found = [changes(Comparison(*each[:2], each.previous[0]), each.statistics) for each in examples]
    nothing = np.zeros(examples[0].frame.shape[1:], bool)
    stacked = [np.concatenate(each, axis=1) for each in zip(*examples, strict=True)]
    anything = np.vstack([each.anything if each else nothing for each in found])
    if 0 < anything.mean() < 1 / 4:
        yield Example(*map(Mosaic(anything, MARGIN, CROP).of, stacked))
    specks = np.vstack([each.specks if each else nothing for each in found])
    if specks.sum() > CROP // 2:
        mosaic = Mosaic(specks, 2 * MARGIN, CROP // 2)
        *inputs, labels = (mosaic.of(each)[:, :CROP, :CROP] for each in stacked)
        yield Example(*doubled(inputs), _doubled_labels(labels))


def packed(examples: list[Example], rng: np.random.Generator) -> Packed:
    rows, labels, anchors = [], [], []
    for example in examples:
        room = [(0, 0), *((0, max(0, CROP - side)) for side in example.frame.shape[1:])]
        *inputs, truth = (np.pad(each, room, "wrap") for each in example)
        x = features(*(torch.from_numpy(each)[None] for each in inputs))[0].flatten(1).T
        rows.append((x * STEPS_PER_UNIT).round().clamp(-127, 127).to(torch.int8).numpy())
        labels.append(truth)
        anchors.append(_anchors(truth, rng))
    return Packed(
        np.ascontiguousarray(np.vstack(rows)),
        np.ascontiguousarray(np.hstack([each.reshape(len(each), -1) for each in labels]).T),
        np.array([each.shape[1:] for each in labels]),
        np.array(anchors),
    )


def _anchors(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Half are on ghosts, if there are any."""
    objects = labels[0] if labels[0].any() else np.ones_like(labels[0])
    ghosts = labels[GHOST] if labels[GHOST].any() else objects
    return np.vstack([rng.choice(np.argwhere(each), ANCHORS // 2) for each in (objects, ghosts)])


def _doubled_labels(labels: np.ndarray) -> np.ndarray:
    larger = labels.repeat(2, axis=1).repeat(2, axis=2)
    for plane, (row, column) in enumerate(np.ndindex(2, 2)):
        larger[OBJECT, row::2, column::2] = labels[plane]
    return larger


def _evident(example: Example) -> np.ndarray:
    """The labels, less objects that the background has taken in without a trace.

    To be asked for those teaches the network to see things in frames that match their background.
    """
    residual = example.frame[COARSE] - example.background[COARSE]
    noise = np.exp(example.statistics[Plane.NOISE])
    size = np.linalg.norm(cv2.blur(cv2.merge(residual), (3, 3)), axis=2)
    covered = (example.labels[DISTURBED] > 0).view(np.uint8)
    specks = covered - cv2.morphologyEx(covered, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    traces = covered * (size > _LEAST_TRACE + 1.5 * noise)
    traces |= specks * (np.abs(residual[LUMA]) > _LEAST_TRACE + 2.5 * noise)  # the blur hides them
    labels = example.labels * dilated(traces, _TRACE_REACH)
    labels[GHOST] = example.labels[GHOST]
    return labels
