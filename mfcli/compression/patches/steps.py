"""Steps that vary with frequency and from patch to patch."""

from typing import NamedTuple

import numpy as np

from mfcli.compression.patches.tiles import Tile
from mfcli.compression.patches.transform import as_patch
from mfcli.compression.patches.trellis import STAGE_EDGES

STEP_UNIT = 16
"""Steps are whole sixteenths of the image's step."""
PLAIN_CODE = 32
"""That of the image's step itself. There are eight codes to an octave."""
LARGEST_CODE = 79
CODES_PER_OFFSET = 2

_SIXTEENTHS = (8 + np.arange(LARGEST_CODE + 1) % 8) << np.arange(LARGEST_CODE + 1) // 8 >> 3
_STAGE_OF = np.maximum(np.searchsorted(STAGE_EDGES, np.arange(64), side="right") - 1, 0)


class Steps(NamedTuple):
    """Those of one level. A coefficient's code is that of its stage plus its patch's offset."""

    bands: np.ndarray
    """(C, stages) codes."""
    offsets: np.ndarray
    """(C, rows, columns) quarter octaves, from 0 up. The two chroma planes have the same."""

    def within(self, tile: Tile) -> Steps:
        return Steps(self.bands, tile.of(self.offsets))

    def of_patches(self, dtype: type[np.number]) -> np.ndarray:
        """(C, rows, columns, 64) sixteenths, which hold for each of a patch's four blocks."""
        raised = CODES_PER_OFFSET * np.arange(self.offsets.max() + 1)[:, None]
        table = sixteenths(self.bands[:, None, _STAGE_OF] + raised).astype(dtype)
        return table[np.arange(len(table))[:, None, None], self.offsets]

    def rise(self) -> np.ndarray:
        """(C, rows, columns): about how many times its stage's step each patch has."""
        return np.exp2(self.offsets * (CODES_PER_OFFSET / 8), dtype=np.float32)

    def as_patch(self) -> np.ndarray:
        """(C, 16, 16): the steps of a patch with no offset, as multiples of the image's."""
        return as_patch(sixteenths(self.bands[:, _STAGE_OF]).astype(np.float32) / STEP_UNIT)

    def of_blocks(self) -> np.ndarray:
        """(C, 2 rows, 2 columns) sixteenths, for the first stage."""
        codes = self.bands[:, :1, None] + CODES_PER_OFFSET * self.offsets
        return sixteenths(codes).repeat(2, axis=1).repeat(2, axis=2)


def sixteenths(codes: np.ndarray) -> np.ndarray:
    return _SIXTEENTHS.take(codes, mode="clip")


def scale_blocks(blocks: np.ndarray, factors: np.ndarray) -> None:
    """Multiply (C, 2 rows, 2 columns, 64) blocks, in place, by the factors of their patches."""
    channels, rows, columns, _ = factors.shape
    blocks.reshape(channels, rows, 2, columns, 2, -1)[...] *= factors[:, :, None, :, None]
