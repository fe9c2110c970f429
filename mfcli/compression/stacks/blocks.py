"""A block of a stack as the integers that its file holds, and its way back to values.

All products are of integers and stay under 2**53. So they are exact in float64, in whatever order
BLAS adds them, and an error bound that the encoder has checked holds on every machine.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

BLOCK = 24
CELL = 4
"""The side of the squares, one frame long, in which the sparse part is stored."""
FRACTION = 16
"""Vectors are integers in sixteenths of their step."""
SCALE_BITS = 46
"""The model is in units of 2**-46 of the plane's `Scale.span`."""
CODE_BITS = 10

_COSINE_ONE = 2.0**22


class Scale(NamedTuple):
    """What all the blocks of a plane share."""

    extremes: np.ndarray
    coarsest_step: float
    """Of the sparse part."""

    @property
    def span(self) -> float:
        """The least power of two that is above the range."""
        return 2.0 ** math.frexp(float(self.extremes[1]) - float(self.extremes[0]))[1]

    @property
    def is_whole(self) -> bool:
        return self.extremes.dtype.kind != "f"

    def step(self, code: int) -> float:
        step = min(float(from_code(code)) * self.span * 2.0**-SCALE_BITS, self.coarsest_step)
        return max(math.floor(step), 1) if self.is_whole else step


class BlockFactors(NamedTuple):
    """Quantised cosine coefficients. The first image is the mean, and has no time course."""

    images: np.ndarray
    """(1 + rank, pixels), each in `scan_order`."""
    courses: np.ndarray
    """(rank, frames)."""
    gains: np.ndarray
    """(1 + rank,) codes."""


class Sparse(NamedTuple):
    cells: np.ndarray
    """Rising indices into (cell rows, cell columns, frames)."""
    values: np.ndarray
    """(cells, CELL * CELL) multiples of the step."""
    step_code: int


def from_code(codes: np.ndarray | int) -> np.ndarray:
    """A positive number, of which there are eight to an octave."""
    return np.ldexp(8.0 + np.asarray(codes) % 8, np.asarray(codes) // 8 - 40)


def to_code(numbers: np.ndarray | float) -> np.ndarray:
    """The code of the nearest number that is no larger."""
    fraction, exponent = np.frexp(numbers)
    return (8 * (exponent + 36) + (16 * fraction).astype(int) - 8).clip(0, 2**CODE_BITS - 1)


@lru_cache(maxsize=6)
def cosines(length: int) -> np.ndarray:
    """The orthonormal DCT-II, a vector in each row, in multiples of 2**-22."""
    wave = math.sqrt(2 / length) * np.cos(np.pi * np.arange(4 * length) / (2 * length))
    phases = np.outer(
        np.arange(length, dtype=np.int32), np.arange(1, 2 * length, 2, dtype=np.int32)
    )
    matrix = (np.rint(wave * _COSINE_ONE) / _COSINE_ONE).take(phases % (4 * length))
    matrix[0] = round(_COSINE_ONE / math.sqrt(length)) / _COSINE_ONE
    return matrix


@lru_cache(maxsize=4)
def scan_order(height: int, width: int) -> np.ndarray:
    """The places of an image's coefficients, from the lowest frequency to the highest."""
    rows, columns = np.indices((height, width))
    return np.argsort((rows * width + columns * height).ravel(), kind="stable")


def to_images(coefficients: np.ndarray, height: int, width: int) -> np.ndarray:
    """(k, pixels) integers, in sixteenths of the step."""
    placed = np.empty(coefficients.shape)
    placed[:, scan_order(height, width)] = FRACTION * coefficients
    halfway = np.rint(cosines(height).T @ placed.reshape(-1, height, width))
    return np.rint(halfway @ cosines(width)).reshape(coefficients.shape)


def to_courses(coefficients: np.ndarray, frames: slice) -> np.ndarray:
    """(k, frames) integers, in sixteenths of the step."""
    used = np.flatnonzero(coefficients.any(axis=0)).max(initial=-1) + 1
    matrix = cosines(coefficients.shape[1])[:used, frames]
    return np.rint((float(FRACTION) * coefficients[:, :used]) @ matrix)


def low_rank(
    factors: BlockFactors, scale: Scale, size: tuple[int, ...], frames: slice
) -> np.ndarray:
    """(frames, pixels) float64 values, rounded if the type is whole."""
    images = np.rint(to_images(factors.images, *size) * from_code(factors.gains)[:, None])
    images *= scale.span * 2.0**-SCALE_BITS
    courses = to_courses(factors.courses, frames)
    values = np.vstack([np.ones(courses.shape[1]), courses]).T @ images
    low, high = map(float, scale.extremes)
    values += low
    values.clip(low, high, out=values)
    return np.rint(values, out=values) if scale.is_whole else values


def cell_places(cells: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's flat indices in a block of (frames, height, width), and which are inside it."""
    frames, height, width = shape
    place, frame = np.divmod(cells, frames)
    top, left = np.divmod(np.arange(cell_count(shape) // frames), -(-width // CELL))
    down, across = np.divmod(np.arange(CELL * CELL), CELL)
    rows, columns = CELL * top[:, None] + down, CELL * left[:, None] + across
    is_inside = (rows < height) & (columns < width)
    pixels = (rows * width + columns) * is_inside
    return pixels[place] + (height * width * frame)[:, None], is_inside[place]


def cell_count(shape: tuple[int, ...]) -> int:
    return shape[0] * -(-shape[1] // CELL) * -(-shape[2] // CELL)


def corrected(values: np.ndarray, multiples: np.ndarray, code: int, scale: Scale) -> np.ndarray:
    """Values of the low-rank part, with the sparse part added."""
    return (values + multiples * float(scale.step(code))).clip(*map(float, scale.extremes))


def render(
    factors: BlockFactors, sparse: Sparse, scale: Scale, shape: tuple[int, ...], frames: slice
) -> np.ndarray:
    """Some frames of a block of (frames, height, width), as float64."""
    values = low_rank(factors, scale, shape[1:], frames)
    places, is_inside = cell_places(sparse.cells, shape)
    places -= frames.start * values.shape[1]
    is_inside &= (places >= 0) & (places < values.size)
    places, flat = places[is_inside], values.ravel()
    flat[places] = corrected(flat[places], sparse.values[is_inside], sparse.step_code, scale)
    return values.reshape(-1, *shape[1:])
