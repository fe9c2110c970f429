"""What the fitting steps share."""

from collections.abc import Iterator

import numpy as np

from mfcli.compression.header import Header
from mfcli.compression.patches.analysis import ImageAnalysis, analyse_image
from mfcli.compression.patches.body import pack_body
from mfcli.compression.patches.colour import ColourSpace, fit_colour_space, fit_visual_space
from mfcli.compression.patches.encoder import quantise_image
from mfcli.compression.patches.rendering import Renderer
from mfcli.compression.tables import load_table, table_path
from mfcli.media.picture import Picture

USUAL_STEPS = (8 / 255, 40 / 255)
"""From about 42 dB to about 30."""


def save_table(name: str, arrays: dict[str, np.ndarray]) -> None:
    fields = [(key, array.dtype.newbyteorder("<"), array.shape) for key, array in arrays.items()]
    np.save(table_path(name), np.array(tuple(arrays.values()), fields))
    load_table.cache_clear()


def varied(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The image shifted, flipped and turned at random, and at times with paler or no colour."""
    image = image[rng.integers(16) :, rng.integers(16) :][
        :: rng.choice([1, -1]), :: rng.choice([1, -1])
    ]
    if rng.random() < 0.3:
        image = image.swapaxes(0, 1)
    grey = image.mean(axis=2, keepdims=True)
    saturation = rng.choice([1, 0.6, 0], p=[0.6, 0.35, 0.05])
    values = grey + saturation * (image - grey) if saturation else grey
    if rng.random() < 0.3:  # scaling down took away the grain that photographs have
        values = values + rng.normal(0, rng.uniform(1, 4), grey.shape)
    return np.ascontiguousarray(values.round().clip(0, 255), np.uint8)


def random_step(rng: np.random.Generator, steps: tuple[float, float] = USUAL_STEPS) -> float:
    return float(np.float32(np.exp(rng.uniform(*np.log(steps)))))


def colour_space(pixels: np.ndarray) -> ColourSpace:
    return fit_colour_space(pixels, Header.of(Picture(pixels), "patches").levels)


def visual_space(pixels: np.ndarray) -> ColourSpace:
    return fit_visual_space(pixels, Header.of(Picture(pixels), "patches").levels)


def coded_for_the_eye(pixels: np.ndarray, step: float) -> tuple[int, np.ndarray]:
    """The bytes of the body, and what it decodes to."""
    coded = quantise_image(
        analyse_image(pixels, visual_space(pixels), step, is_weighted=True), step
    )
    return len(pack_body(coded)), Renderer(coded).render(pixels.shape, b"")


def analysed(
    corpus: list[np.ndarray], rng: np.random.Generator, steps: tuple[float, float] = USUAL_STEPS
) -> Iterator[tuple[np.ndarray, ImageAnalysis, float]]:
    """A variant of each image, with its analysis at a random step."""
    for image in corpus:
        pixels, step = varied(image, rng), random_step(rng, steps)
        yield pixels, analyse_image(pixels, colour_space(pixels), step), step
