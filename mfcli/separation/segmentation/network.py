"""The trained segmenter. scripts/segmenter/ defines and trains it."""

import os
from functools import cache
from pathlib import Path

import numpy as np

from mfcli.background.bands import blocks_of
from mfcli.background.filters import dilated
from mfcli.background.samples import Comparison
from mfcli.separation.segmentation.attention import (
    LARGEST_SPECK,
    MARGIN,
    WIDE_MARGIN,
    changes,
    doubled,
)
from mfcli.separation.segmentation.mosaic import Mosaic
from mfcli.separation.segmentation.patches import Patches

WEIGHTS = Path(__file__).with_name("segmenter.onnx")
INPUTS = "frame", "background", "previous", "statistics"
OBJECT, GHOST, DISTURBED = slice(0, 4), 4, 5
"""The planes of logits: an object at each pixel of a block; an object in the *model*, where the
frame shows the place empty; and an object, its shadow or its reflection."""
NOTHING = np.float32(-10)
_CHEAP = 600  # pixels of the bands; with fewer changed, more context costs next to nothing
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

    def __call__(
        self, comparison: Comparison, statistics: np.ndarray, is_thorough: bool = False
    ) -> np.ndarray | None:
        """(6, h, w) logits, or None if the frame matches its background.

        The network sees only the parts in which something has changed, side by side. It sees those
        with specks again, enlarged.
        """
        if (changed := changes(comparison, statistics)) is None:
            return None
        inputs = [*comparison[:2], comparison.previous[None], statistics]
        logits = np.full(comparison.frame.shape, NOTHING)
        is_wide = is_thorough or np.count_nonzero(changed.anything) < _CHEAP
        mosaic = Mosaic(changed.anything, WIDE_MARGIN if is_wide else MARGIN)
        mosaic.put(self._run(list(map(mosaic.of, inputs))), logits)
        if changed.specks.any():
            self._add_specks(inputs, changed.specks, logits[OBJECT])
        _drop_doubtful(logits, changed.distinct)
        return logits

    def _add_specks(
        self, inputs: list[np.ndarray], specks: np.ndarray, objects: np.ndarray
    ) -> None:
        mosaic = Mosaic(specks, 2 * MARGIN)  # they lack the halo of other changes
        pixels = self._run(doubled(list(map(mosaic.of, inputs))))[OBJECT].mean(axis=0)
        is_near = mosaic.of(dilated(specks.view(np.uint8), 1)[None]) > 0
        found = mosaic.of(objects)
        mosaic.put(np.maximum(found, blocks_of(pixels), out=found, where=is_near), objects)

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


def probability(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


@cache
def shipped_segmenter() -> Segmenter:
    return Segmenter()
