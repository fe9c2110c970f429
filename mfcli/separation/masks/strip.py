"""Several looks, one above the other, as a single tall picture.

On one look, a filter is done before another thread can take over the interpreter. On a strip it
lasts long enough for threads to gain, and is called less often.
"""

from dataclasses import dataclass

import cv2
import numpy as np

Box = tuple[slice, slice]

LOOKS_PER_STRIP = 8
_GUARD = 7  # mirrored rows above and below each look, so that no filter reaches the next
_MARGIN = 6


def joined(looks: np.ndarray) -> np.ndarray:
    """(n, C, h, w) looks as (C, n x (h + guards), w) planes."""
    count, channels, height, width = looks.shape
    rows = np.pad(np.arange(height), _GUARD, "reflect")
    return looks.swapaxes(0, 1).take(rows, axis=2).reshape(channels, count * len(rows), width)


@dataclass(frozen=True)
class Cutout:
    """One box out of every look of a strip, which makes a smaller strip."""

    count: int
    rows: slice
    """With the guards counted."""
    columns: slice
    height: int
    """Of a whole look."""

    @classmethod
    def around(cls, mask: np.ndarray, count: int) -> "Cutout":
        """The box that holds what is set in any look of a strip's mask, with a margin."""
        union = mask.reshape(count, -1, mask.shape[1])[:, _GUARD:-_GUARD].max(axis=0)
        x, y, width, height = cv2.boundingRect(union)
        rows = slice(y + _GUARD - _MARGIN, y + _GUARD + height + _MARGIN)
        columns = slice(max(x - _MARGIN, 0), min(x + width + _MARGIN, mask.shape[1]))
        return cls(count, rows, columns, len(union))

    @property
    def box(self) -> Box:
        """Where it lies in a look."""
        top, bottom = self.rows.start - _GUARD, self.rows.stop - _GUARD
        return slice(max(top, 0), min(bottom, self.height)), self.columns

    def of(self, plane: np.ndarray) -> np.ndarray:
        """The smaller strip."""
        parts = plane.reshape(self.count, -1, plane.shape[1])[:, self.rows, self.columns]
        return np.ascontiguousarray(parts).reshape(-1, parts.shape[2])

    def parts(self, plane: np.ndarray) -> np.ndarray:
        """A view of a smaller strip as (n, rows, columns) of `box`, without the guards."""
        rows, first = self.box[0], self.rows.start - _GUARD
        return plane.reshape(self.count, -1, plane.shape[1])[
            :, rows.start - first : rows.stop - first
        ]

    def without_guards(self, mask: np.ndarray) -> np.ndarray:
        """A mask of a smaller strip, with nothing set that is only a mirror image."""
        kept = np.zeros_like(mask)
        self.parts(kept)[:] = self.parts(mask)
        return kept
