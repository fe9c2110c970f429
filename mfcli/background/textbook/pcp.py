"""Convex principal component pursuit, which holds the whole clip at once."""

from bisect import bisect
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from mfcli.background.reading import read_windows
from mfcli.background.textbook.matrix import MatrixModel
from mfcli.background.window import Window
from mfcli.errors import LimitError
from mfcli.linalg import pcp
from mfcli.linalg.factors import Factors
from mfcli.media.frames import Planes
from mfcli.media.source import Clip
from mfcli.memory import available_memory
from mfcli.progress import Progress


class PcpModel(MatrixModel):
    def __init__(self, window: Window, lam: float | None, progress: Progress) -> None:
        format = window.pyramid.full
        matrix = np.empty((len(window.numbers), format.values_per_frame), format.dtype)
        for row, planes in zip(matrix, window.full("matrix"), strict=True):
            np.concatenate(planes, axis=None, out=row)
        self.pursuit = pcp.pcp(matrix.T, lam=lam, progress=progress)
        U, s, Vt = self.pursuit.factors
        self._weights = (Vt.T * s).astype(np.float32)
        super().__init__(window, U.T.astype(np.float32, copy=False))

    def coefficients(self, numbers: Sequence[int], full: Iterable[Planes]) -> np.ndarray:
        return self._weights[list(numbers)]

    def report(self) -> dict[str, Any]:
        return self.pursuit.figures()

    def _factors(self, coefficients: np.ndarray) -> Factors:
        return self.pursuit.factors


def whole_clip(clip: Clip, progress: Progress) -> Generator[Window]:
    """The clip as one window, or a refusal with the options that would make it fit in memory."""
    format = clip.format

    def needed(frames: int) -> int:
        return pcp.bytes_needed((format.values_per_frame, frames), format.dtype)

    most = bisect(range(1, 10**7), available_memory(), key=needed)
    frames = clip.estimated_frames or 1
    if frames <= most:
        with closing(read_windows(clip, progress, most, is_textbook=True)) as windows:
            window = next(windows)
            if window.is_whole_clip and len(window.numbers) <= most:
                yield window
                return
        frames = sum(1 for _ in clip.frames((2, 2)))
    width = int(0.9 * format.width * (most / frames) ** 0.5)
    end = (clip.options.start or 0) + 0.9 * most / float(clip.rate)
    remedies = [f"--width {width}"] * (width > 0) + [f"--end {end:.2f}"] * (most > 1)
    raise LimitError(
        f"pcp holds the whole clip, and memory allows {most:,} of its {frames:,} frames; "
        f"use {' or '.join([*remedies, '--method rpca'])}"
    )
