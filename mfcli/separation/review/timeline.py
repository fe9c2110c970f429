"""How much foreground there is over a clip, as a picture of bounded size."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mfcli.separation.tracking.events import Span
from mfcli.wording import clock_time

_COLUMNS, _HEIGHT, _BAND = 1000, 50, 8  # the band, at the bottom, shows the events


class Timeline:
    def __init__(self, frame_length: float) -> None:
        self._frame_length = self._bin_length = frame_length
        self._peaks = np.zeros(_COLUMNS)
        self.start, self.length = math.nan, 0.0

    def add(self, time: float, coverage: float) -> None:
        if not self.length:
            self.start = time
        self.length = time - self.start + self._frame_length
        while (index := round((time - self.start) / self._bin_length)) >= _COLUMNS:
            self._peaks = np.append(self._peaks.reshape(-1, 2).max(axis=1), np.zeros(_COLUMNS // 2))
            self._bin_length *= 2
        self._peaks[index] = max(self._peaks[index], coverage)

    def html(self, events: Sequence[Span], unreliable: Sequence[Span]) -> str:
        # By the root, so that a cat still shows beside a lorry.
        heights = (_HEIGHT - _BAND - 2) * np.sqrt(self._peaks / (self._peaks.max() or 1))
        width = _COLUMNS * self._bin_length / self.length
        bars = (_bar(i * width, width + 0.1, heights[i], _BAND) for i in np.flatnonzero(heights))
        layers = {
            "unreliable": self._marks(unreliable, _HEIGHT),
            "activity": bars,
            "events": self._marks(events, _BAND),
        }
        paths = (f'<path class="{name}" d="{"".join(each)}"/>' for name, each in layers.items())
        digits = -3 if self.length >= 20 else -1
        ticks = (clock_time(self.start + self.length * each / 4)[:digits] for each in range(5))
        return (
            f'<svg viewBox="0 0 {_COLUMNS} {_HEIGHT}" preserveAspectRatio="none" role="img" '
            f'aria-label="Timeline" data-start="{self.start}" data-length="{self.length}">'
            f"{''.join(paths)}</svg>"
            f'<div class="axis"><span>{"</span><span>".join(ticks)}</span></div>'
        )

    def _marks(self, spans: Sequence[Span], height: int) -> Iterator[str]:
        scale = _COLUMNS / self.length
        for start, end in spans:
            yield _bar((start - self.start) * scale, max(3, (end - start) * scale), height, 0)


def _bar(left: float, width: float, height: float, foot: int) -> str:
    return f"M{left:.1f} {_HEIGHT - foot}v-{height:.1f}h{width:.2f}v{height:.1f}"
