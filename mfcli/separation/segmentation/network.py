"""The trained segmenter. scripts/segmenter/ defines and trains it."""

import os
from functools import cache
from pathlib import Path

import numpy as np

from mfcli.background.filters import dilated
from mfcli.background.samples import Comparison
from mfcli.separation.segmentation.attention import LARGEST_SPECK, changes, doubled, places_around
from mfcli.separation.segmentation.patches import Patches

WEIGHTS = Path(__file__).with_name("segmenter.onnx")
INPUTS = "frame", "background", "previous", "statistics"
OBJECT, GHOST, DISTURBED = slice(0, 4), 4, 5
"""The planes of logits: an object at each pixel of a block; an object in the *model*, where the
frame shows the place empty; and an object, its shadow or its reflection."""
NOTHING = np.float32(-10)
SURE, _CERTAIN = 1, 4  # logits, for odds of about 3 and 50 to 1


class Segmenter:
    """Threads may call it at the same time."""

    def __init__(self, weights: Path = WEIGHTS) -> None:
        # Otherwise onnxruntime reports to its makers, and keeps an identifier in the user's home.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # for a program that had loaded it already
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # threads take whole frames
        options.log_severity_level = 3
        providers = ["CPUExecutionProvider"]
        self._session = onnxruntime.InferenceSession(weights.read_bytes(), options, providers)

    def __call__(self, comparison: Comparison, statistics: np.ndarray) -> np.ndarray | None:
        """(6, h, w) logits, or None if the frame matches its background.

        The network sees only the rows and columns in which something has changed, side by side.
        It sees those with specks again, enlarged.
        """
        anything, specks, distinct = changes(comparison, statistics)
        if not anything.any():
            return None
        inputs = [*comparison[:2], comparison.previous[None], statistics]
        logits = np.full(comparison.frame.shape, NOTHING)
        places = places_around(anything)
        for plane, found in zip(logits, self._run(_taken(inputs, places)), strict=True):
            plane.put(places, found)
        if specks.any():
            places = places_around(specks)
            pixels = self._run(doubled(_taken(inputs, places)))[OBJECT].max(axis=0)
            is_near = dilated(specks.view(np.uint8), 1).take(places) > 0
            for number, plane in enumerate(logits[OBJECT]):
                found = np.maximum(pixels[number // 2 :: 2, number % 2 :: 2], plane.take(places))
                plane.put(places[is_near], found[is_near])
        _drop_doubtful(logits, distinct)
        return logits

    def _run(self, inputs: list[np.ndarray]) -> np.ndarray:
        feed = {name: planes[None] for name, planes in zip(INPUTS, inputs, strict=True)}
        return self._session.run(None, feed)[0][0]


def _drop_doubtful(logits: np.ndarray, distinct: np.ndarray) -> None:
    """Hysteresis. A small patch that is lost in the noise has to be all but certain."""
    peaks = logits[OBJECT].max(axis=0)
    patches = Patches(peaks > 0)
    has_sure, is_certain, stands_out = (
        patches.sums(mask) > 0 for mask in (peaks > SURE, peaks > _CERTAIN, distinct)
    )
    is_kept = is_certain | has_sure & (stands_out | (patches.areas > LARGEST_SPECK))
    if not is_kept.all():
        np.minimum(logits[OBJECT], -1e-3, out=logits[OBJECT], where=patches.mask_of(~is_kept))


def _taken(inputs: list[np.ndarray], places: np.ndarray) -> list[np.ndarray]:
    return [planes.reshape(len(planes), -1).take(places, axis=1) for planes in inputs]


def probability(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


@cache
def shipped_segmenter() -> Segmenter:
    return Segmenter()
