"""What the camera does: shake is taken out, and a pan is reported."""

import cv2
import numpy as np

from mfcli.separation.filters import level, moved, quantile
from mfcli.separation.scales import Scales
from mfcli.separation.windows import Window

_LEAST_SIDE = 24
_LEAST_SHAKE = 0.35  # coarse pixels; the model's own terms follow less than this
_LEAST_PAN = 0.1  # of the picture's width, over a window
_PAN_PROBES = 6


class Steadier:
    """Measures how far each frame lies from a reference."""

    def __init__(self, reference: np.ndarray) -> None:
        self._taper = cv2.createHanningWindow(reference.shape[::-1], cv2.CV_32F)
        self._reference = self._tapered(reference)

    def shift(self, luma: np.ndarray) -> np.ndarray:
        """(x, y) in coarse pixels, by phase correlation."""
        return np.array(cv2.phaseCorrelate(self._reference, self._tapered(luma))[0], np.float32)

    def steadied(self, look: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The look moved back onto the reference, and the shift that it had."""
        shift = self.shift(look[0])
        return np.stack([moved(plane, -shift) for plane in look]), shift

    def _tapered(self, luma: np.ndarray) -> np.ndarray:
        return (luma - luma.mean()) * self._taper


def find_shake(looks: np.ndarray) -> Steadier | None:
    """A steadier, if the camera shakes."""
    lumas = looks[:: max(1, len(looks) // 16), 0]
    if min(lumas.shape[1:]) < _LEAST_SIDE or len(lumas) < 3:
        return None
    steadier = Steadier(quantile(lumas))
    shifts = np.array([steadier.shift(luma) for luma in lumas])
    if level(np.hypot(*(shifts - quantile(shifts)).T), 0.75) < _LEAST_SHAKE:
        return None
    for _ in range(2):  # the median of shaken frames is blurred
        aligned = np.stack([moved(luma, -steadier.shift(luma)) for luma in lumas])
        steadier = Steadier(quantile(aligned))
    before, after = (quantile(np.abs(stack - quantile(stack))) for stack in (lumas, aligned))
    return steadier if _helps_everywhere(before, after, 0.9) else None


def is_panning(window: Window, scales: Scales) -> bool:
    """Whether the whole picture keeps moving one way, slowly or fast."""
    count = len(window.numbers)
    if min(scales.coarse_size) < _LEAST_SIDE or count < 5:
        return False
    for step in {max(1, count // 16), min(3, count // 4)}:
        starts = np.linspace(0, count - 1 - 2 * step, _PAN_PROBES).astype(int)
        triples = (window.numbers[start : start + 2 * step + 1 : step] for start in starts)
        speeds = [_glide(*(scales.look(window.fine(n))[0] for n in each)) for each in triples]
        travel = np.mean(speeds) / step * count
        if np.count_nonzero(speeds) > 1 and travel > _LEAST_PAN * scales.coarse_size[0]:
            return True
    return False


def _glide(first: np.ndarray, middle: np.ndarray, last: np.ndarray) -> float:
    """The pixels by which the picture moves at each of two like steps; otherwise 0."""
    steadier = Steadier(middle)
    onward = steadier.shift(last)
    distance = float(np.hypot(*onward))
    if distance < 0.5 or np.hypot(*(onward + steadier.shift(first))) > 0.4 * distance:
        return 0
    before, after = np.abs(last - middle), np.abs(moved(last, -onward) - middle)
    return distance if _helps_everywhere(before, after, 0.6) else 0


def _helps_everywhere(before: np.ndarray, after: np.ndarray, share: float) -> bool:
    """Water and large objects also yield a shift, but following it spoils the rest."""
    before, after = (cv2.resize(e, (8, 6), interpolation=cv2.INTER_AREA) for e in (before, after))
    spoiled = after > 1.05 * before + 0.01
    return bool(spoiled.mean() < 0.2 and after.mean() < share * before.mean())
