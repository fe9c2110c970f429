"""Compressing an image to a target, by trying as few steps as possible."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from mfcli.compression.container import seal
from mfcli.compression.content import is_gradient
from mfcli.compression.encoded import Encoded
from mfcli.compression.header import Header
from mfcli.compression.patches.analysis import (
    ImageAnalysis,
    LevelAnalysis,
    analyse_image,
    pilot_sample,
)
from mfcli.compression.patches.body import pack_body
from mfcli.compression.patches.coded import (
    COARSEST_STEP,
    FINEST_STEP,
    MEAN_UNIT,
    CodedImage,
    Level,
    empty_values,
    top_step,
)
from mfcli.compression.patches.colour import ColourSpace, fit_colour_space, fit_visual_space
from mfcli.compression.patches.forecast import Forecast
from mfcli.compression.patches.inspection import seen_distortion
from mfcli.compression.patches.modes import plane_groups
from mfcli.compression.patches.rendering import Renderer
from mfcli.compression.patches.tiles import RENDERING_TILE, Tile, count_tiles, level_grids
from mfcli.compression.patches.trellis import quantise
from mfcli.compression.patches.visibility import USUAL_SLOPE, Visibility, distortion_at
from mfcli.compression.quality import decibels, kept_energy, largest_error, squared_error
from mfcli.compression.search import Goal, search_step
from mfcli.compression.targets import DEFAULT_QUALITY
from mfcli.errors import TargetError
from mfcli.progress import Progress
from mfcli.threads import parallel_map

_PSNR_TOLERANCE = 0.2
_LEAST_SHARE_OF_BUDGET = 0.97
_DECIBELS_PER_OCTAVE = -4.6
_LOG_BYTES_PER_OCTAVE = -0.7
_TOLERATED_EXCESS = 1.13
"""At the default quality, that is 1.6 points."""
_MOST_TRIES = 8
_GRADIENT_ERROR = 5.5 / 255
"""The most that a gradient is off at the default quality, in peaks."""
_EXACT_STEP = 1 / 16
"""Of one level: at this step, integers come back exactly."""


class _Rendered(NamedTuple):
    coded: CodedImage
    pixels: np.ndarray
    strengths: bytes
    error: float


def encode_to_quality(
    pixels: np.ndarray, header: Header, quality: float, progress: Progress
) -> Encoded:
    """A file with about this score of SSIMULACRA 2. The first try seldom falls short."""
    progress("encoding", 0, None)
    colour = fit_visual_space(pixels, header.levels)
    finest, wanted = _limits(header)[0], distortion_at(quality)
    step = max(Visibility(pixels, colour).step_for(quality), finest)
    bound = math.inf
    if is_gradient(pixels, peak := header.levels.peak):
        bound = _GRADIENT_ERROR * peak * wanted / distortion_at(DEFAULT_QUALITY)
    for _ in range(_MOST_TRIES):
        analysis = analyse_image(pixels, colour, step, is_weighted=True)
        rendered = _render(quantise_image(analysis, float(np.float32(step))), pixels)
        excess = _excess(pixels, rendered.pixels, wanted, bound)
        if excess <= _TOLERATED_EXCESS or step == finest:
            break
        step = max(step / min(excess, 3) ** (1 / USUAL_SLOPE), finest)
    return _finish(pixels, header, rendered)


def _excess(original: np.ndarray, decoded: np.ndarray, wanted: float, bound: float) -> float:
    """How many times too visible the errors have turned out."""
    if bound < math.inf and largest_error(original, decoded) > bound:
        return 2
    return seen_distortion(original, decoded) / wanted if original.dtype == np.uint8 else 1


def encode_to_psnr(pixels: np.ndarray, header: Header, psnr: float, progress: Progress) -> Encoded:
    """A file that decodes to between `psnr` and 0.2 dB more, or as close above as there is."""
    error = pixels.size * 10 ** (-(psnr + _PSNR_TOLERANCE / 2) / 10)
    if header.dtype.kind != "f":
        error = max(error - pixels.size / 12 / header.levels.peak**2, error / 2)  # for rounding
    colour = fit_colour_space(pixels, header.levels)
    analysis, first = _prepare(pixels, colour, lambda forecast: forecast.step_for_error(error))

    def attempt(step: float) -> tuple[float, _Rendered]:
        rendered = _render(quantise_image(analysis, step), pixels)
        return decibels(rendered.error, pixels.size) - psnr, rendered

    goal = Goal(_PSNR_TOLERANCE, _DECIBELS_PER_OCTAVE, *_limits(header))
    margin, rendered = search_step(attempt, first, goal, progress)
    if margin < 0:
        best = math.floor(10 * (psnr + margin)) / 10
        raise TargetError(f"cannot reach {psnr:g} dB; the most is --psnr {best:g}")
    encoded = _finish(pixels, header, rendered)
    if _PSNR_TOLERANCE < margin < math.inf:
        return encoded.with_warning(
            f"no step lands within 0.2 dB of {psnr:g} dB; the nearest above is {psnr + margin:.2f}"
        )
    return encoded


def encode_to_size(pixels: np.ndarray, header: Header, size: int, progress: Progress) -> Encoded:
    """A file of 97 to 100% of `size` bytes, or as close below as there is."""
    # Deeper values are taken for data, in which an error counts the same wherever it is.
    is_weighted = header.dtype == np.uint8
    colour = (fit_visual_space if is_weighted else fit_colour_space)(pixels, header.levels)
    strengths = count_tiles(level_grids(header.height, header.width)[0], RENDERING_TILE)
    overhead = len(seal([header.pack()])) + (0 if is_weighted else strengths)
    room = max(size - overhead, 1)

    def attempt(analysis: ImageAnalysis, step: float) -> tuple[float, tuple[CodedImage, bytes]]:
        coded = quantise_image(analysis, step)
        body = pack_body(coded)
        return math.log(room / len(body)), (coded, body)

    goal = Goal(-math.log(_LEAST_SHARE_OF_BUDGET), -_LOG_BYTES_PER_OCTAVE, *_limits(header))
    # In the tightest budgets the modes alone may not fit. The coarsest step chooses none.
    for guess in (lambda forecast: forecast.step_for_bytes(0.98 * room), lambda _: COARSEST_STEP):
        analysis, first = _prepare(pixels, colour, guess, is_weighted)
        margin, (coded, body) = search_step(partial(attempt, analysis), first, goal, progress)
        if margin >= 0:
            break
    used = overhead + len(body)
    if used > size:
        sections = {
            "alpha": header.deflated_alpha,
            "the ICC profile": header.deflated_icc,
            "metadata": header.deflated_metadata,
            "keeping outliers": b"".join(header.verbatim),
        }
        exact = "".join(f"; {name} takes {len(data)}" for name, data in sections.items() if data)
        raise TargetError(f"cannot fit in {size} bytes; the least is --size {used}{exact}")
    rendered = _render(coded, pixels)
    encoded = _finish(pixels, header, rendered, body)
    if used < _LEAST_SHARE_OF_BUDGET * size:
        reason = "no step comes nearer" if rendered.error else "the image is stored exactly"
        return encoded.with_warning(f"only {used} of {size} bytes are used: {reason}")
    return encoded


def quantise_image(analysis: ImageAnalysis, step: float) -> CodedImage:
    levels = [_quantise_level(level, number, step) for number, level in enumerate(analysis.levels)]
    last = analysis.levels[-1]
    top = np.rint(last.means / (top_step(last.steps) / MEAN_UNIT * step)).astype(np.int64)
    return CodedImage(step, analysis.colour, analysis.angles, levels, top)


def _quantise_level(level: LevelAnalysis, number: int, step: float) -> Level:
    values = empty_values(len(level.modes), level.grid, number, step)

    def quantise_planes(tile: Tile, planes: slice) -> None:
        blocks = level.blocks(tile, planes)
        blocks /= np.float32(step)
        tile.of(values, 2)[planes] = quantise(blocks)

    def quantise_tile(tile: Tile) -> None:
        is_split = len(level.tiles) == 1 and not number  # or else threads would have no work
        groups = plane_groups(len(values)) if is_split else [np.s_[:]]
        parallel_map(partial(quantise_planes, tile), groups)

    parallel_map(quantise_tile, level.tiles)
    return Level(level.modes, values, level.steps)


def _prepare(
    pixels: np.ndarray,
    colour: ColourSpace,
    guess: Callable[[Forecast], float],
    is_weighted: bool = False,
) -> tuple[ImageAnalysis, float]:
    """Analyse the image for a rough step, which gives a better one to try first."""
    rough = guess(Forecast([pilot_sample(pixels, colour, is_weighted)]))
    analysis = analyse_image(pixels, colour, rough, is_weighted)
    return analysis, guess(Forecast(level.sample for level in analysis.levels))


def _limits(header: Header) -> tuple[float, float, int]:
    """The finest and coarsest steps, and how many tries the image is small enough for."""
    exact = 0 if header.dtype.kind == "f" else _EXACT_STEP / header.levels.peak
    tries = 60 if header.width * header.height < 300_000 else 16
    return max(exact, FINEST_STEP), COARSEST_STEP, tries


def _render(coded: CodedImage, original: np.ndarray) -> _Rendered:
    pixels, strengths = Renderer(coded).render_like(original)
    error = squared_error(original, pixels, coded.colour.levels.peak)
    return _Rendered(coded, pixels, strengths, error)


def _finish(
    original: np.ndarray, header: Header, rendered: _Rendered, body: bytes = b""
) -> Encoded:
    """With no `body`, that is packed once it is asked for."""
    energy = kept_energy(original, rendered.error, header.levels.peak)
    header = header._replace(
        rank=rendered.coded.rank(), energy=energy, is_weighted=rendered.coded.is_weighted
    )
    stored_fraction = rendered.coded.stored_values() / original.size

    def pack() -> bytes:
        return (body or pack_body(rendered.coded)) + rendered.strengths

    return Encoded(header, pack, rendered.pixels, stored_fraction)
