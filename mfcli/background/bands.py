"""The form in which frames are modelled: one level of the Haar transform, with chroma beside it.

*Bands* are a (6, h, w) float32 array at half the working size: luma averaged over blocks of 2x2,
U, V, and the three Haar details of each block. Levels are those of 8-bit video at full range,
with U and V around 0. Grey frames have zeros there.
"""

from collections.abc import Sequence

import numpy as np

COUNT = 6
LUMA, CHROMA, COARSE, DETAIL = 0, slice(1, 3), slice(0, 3), slice(3, 6)

ANALYSIS = np.array(
    [
        [0.25, 0.25, 0.25, 0.25, 0, 0],
        [0, 0, 0, 0, 1, 0],
        [0, 0, 0, 0, 0, 1],
        [0.25, -0.25, 0.25, -0.25, 0, 0],
        [0.25, 0.25, -0.25, -0.25, 0, 0],
        [0.25, -0.25, -0.25, 0.25, 0, 0],
    ],
    np.float32,
)
"""From a block's four pixels in reading order, its U and its V, to its bands."""
SYNTHESIS = np.linalg.inv(ANALYSIS)
PLAIN = np.zeros(3, np.float32), np.ones(3, np.float32)
"""The origin and the gain of planes that have the levels of bands."""


def shape_for(size: tuple[int, int]) -> tuple[int, int, int]:
    """That of the bands of a frame of this width and height."""
    return COUNT, (size[1] + 1) // 2, (size[0] + 1) // 2


def to_bands(
    planes: Sequence[np.ndarray], origin: np.ndarray, gain: np.ndarray, out: np.ndarray
) -> None:
    """The bands of gain x (plane - origin), for luma with even sides and chroma at half size."""
    height, width = out.shape[1:]
    blocks = np.zeros((COUNT, height, width), np.float32)
    blocks[:4] = blocks_of(planes[0])
    for number, plane in enumerate(planes[1:]):
        np.subtract(plane, origin[number + 1], out=blocks[4 + number])
    matrix = ANALYSIS * gain[[0, 0, 0, 0, 1, 2]]
    np.matmul(matrix, blocks.reshape(COUNT, -1), out=out.reshape(COUNT, -1))
    out[LUMA] -= origin[0] * gain[0]


def from_bands(bands: np.ndarray, origin: np.ndarray, gain: np.ndarray) -> list[np.ndarray]:
    """The inverse of `to_bands`: luma, U and V."""
    order = [0, 0, 0, 0, 1, 2]
    blocks = (SYNTHESIS / gain[order, None]) @ bands.reshape(COUNT, -1)
    blocks += origin[order, None]
    blocks = blocks.reshape(bands.shape)
    return [interleaved(blocks[:4]), blocks[4], blocks[5]]


def interleaved(pixels: np.ndarray) -> np.ndarray:
    """A plane of (2h, 2w), from the (4, h, w) pixels of its blocks."""
    height, width = pixels.shape[1:]
    plane = np.empty((2 * height, 2 * width), pixels.dtype)
    for number, each in enumerate(pixels):
        plane[number // 2 :: 2, number % 2 :: 2] = each
    return plane


def blocks_of(plane: np.ndarray) -> np.ndarray:
    """The inverse of `interleaved`."""
    return np.stack([plane[number // 2 :: 2, number % 2 :: 2] for number in range(4)])
