"""The low-rank part of a block: the singular vectors that stand above its noise, denoised.

Once each pixel is divided by its noise, the singular values of noise alone end at the edge
sqrt(frames) + sqrt(pixels). The vectors above it still carry noise, which is spread evenly over
their cosine coefficients while the signal is not. So a Wiener filter takes out most of it, and
leaves few coefficients to store.
"""

import numpy as np

from mfcli.compression.stacks.blocks import (
    FRACTION,
    SCALE_BITS,
    BlockFactors,
    cosines,
    from_code,
    scan_order,
    to_code,
    to_images,
)
from mfcli.compression.stacks.neighbourhoods import smoothed
from mfcli.linalg.gram import singular_pairs

_ABOVE_EDGE = 1.04
_STEP = 2.2
"""In deviations of the noise that a vector carries."""
_SHRINKAGE = 1.2
_BAND_RADIUS = 15
_SMALL_SIDE = 96


def fit_factors(
    whitened: np.ndarray,
    by_cell: np.ndarray,
    mean: np.ndarray,
    noise: np.ndarray,
    size: tuple[int, ...],
) -> BlockFactors:
    """From (frames, pixels) values less their mean and over their noise, which are in spans."""
    frames = len(whitened)
    courses = _leading_courses(whitened, by_cell)
    level = float(np.sqrt(np.mean(np.square(noise, dtype=float))))
    # Where most vectors are kept, most noise is too, and rounding must not add much to it.
    fineness = _STEP / (1 + (courses.shape[1] / min(whitened.shape)) ** 0.5 * 1.2)
    # Where the noise is uneven, the quiet pixels must not take on the error of the others.
    step = fineness * min(level, 1.5 * float(np.sort(noise)[len(noise) // 10]))
    # The mean is not denoised: the average over time of what is left out has to show nothing.
    mean_gain = to_code(step / 2 / np.sqrt(frames) / FRACTION * 2.0**SCALE_BITS)
    mean_step = from_code(mean_gain) * FRACTION * 2.0**-SCALE_BITS
    spectra = _image_spectra(
        np.vstack([mean / mean_step, courses.T @ whitened * noise / level]), size
    )
    powers = smoothed(np.square(spectra[1:]))
    spectra[1:] = _wiener(spectra[1:], powers) * (level / step)
    coefficients = np.rint(spectra.reshape(len(spectra), -1)[:, scan_order(*size)]).astype(np.int32)
    kept = coefficients[1:][coefficients[1:].any(axis=1)]

    # Courses are fitted to the images as they will decode, and so make up for their rounding.
    basis = to_images(kept, *size) / noise
    gram = basis @ basis.T
    inverse = np.linalg.inv(gram + 1e-9 * np.diag(gram.diagonal()))
    projected = whitened @ basis.T.astype(np.float32)
    deviations = np.sqrt(inverse.diagonal())
    gains = to_code(fineness * deviations / FRACTION * 2.0**SCALE_BITS)
    steps = from_code(gains) * FRACTION * 2.0**-SCALE_BITS
    spectra = _denoised_courses((inverse / deviations[:, None]) @ projected.T)
    spectra = np.rint(spectra * (deviations / steps)[:, None]).astype(np.int32)
    is_used = spectra.any(axis=1)
    return BlockFactors(
        np.vstack([coefficients[:1], kept[is_used]]),
        spectra[is_used],
        np.r_[mean_gain, gains[is_used]],
    )


def _leading_courses(Y: np.ndarray, by_cell: np.ndarray) -> np.ndarray:
    """Orthonormal time courses that stand above the noise, pixel by pixel or cell by cell."""
    found = None
    if min(Y.shape) > _SMALL_SIDE and by_cell.shape[1] > 8:
        # One round of subspace iteration. Signals are mostly smooth, so local sums start it well.
        _, images = _left_vectors((_left_vectors(by_cell)[1].T @ Y).T)
        found = _above_edge(Y @ images, Y.shape)
    if found is None or found.shape[1] > by_cell.shape[1] // 2:
        found = _above_edge(Y, Y.shape)
    # Summing lowers the edge, and so brings out what is faint but smooth.
    by_cell = by_cell - found @ (found.T @ by_cell)
    return np.hstack([found, _above_edge(by_cell, by_cell.shape)])[:, : min(Y.shape)]


def _above_edge(matrix: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    s, left = _left_vectors(matrix)
    edge = np.sqrt(shape).sum()
    return left[:, s > max(_ABOVE_EDGE * edge, edge + 1, 1e-5 * s[0])]


def _left_vectors(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Singular values and left vectors, from the smaller of the two Gram matrices."""
    exact = matrix.astype(float)
    if len(exact) <= exact.shape[1]:
        s, left = singular_pairs(exact @ exact.T)
    else:
        s, right = singular_pairs(exact.T @ exact)
        left = exact @ (right / np.maximum(s, 1e-7 * s[0] + 1e-30))
    return s, left.astype(np.float32)


def _image_spectra(images: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    height, width = size
    return cosines(height) @ images.reshape(-1, height, width) @ cosines(width).T


def _denoised_courses(courses: np.ndarray) -> np.ndarray:
    frames = courses.shape[1]
    # The DCT as the FFT of the mirrored courses: its matrix would not fit in the CPU's cache.
    mirrored = np.fft.rfft(np.hstack([courses, courses[:, ::-1]]))[:, :frames]
    spectra = (mirrored * np.exp(-0.5j * np.pi * np.arange(frames) / frames)).real
    spectra /= np.sqrt(2 * frames)
    spectra[:, 0] /= np.sqrt(2)
    totals = np.zeros((len(spectra), frames + 1))
    # The cap changes nothing but keeps large powers from swamping the running sum.
    np.cumsum(np.minimum(np.square(spectra), 1e12), axis=1, out=totals[:, 1:])
    starts = np.maximum(np.arange(frames) - _BAND_RADIUS, 0)
    ends = np.minimum(np.arange(frames) + _BAND_RADIUS + 1, frames)
    return _wiener(spectra, (totals[:, ends] - totals[:, starts]) / (ends - starts))


def _wiener(spectra: np.ndarray, powers: np.ndarray) -> np.ndarray:
    # A coefficient that stands alone, such as a mains hum, is judged by its own power.
    powers = np.maximum(powers, np.square(spectra) - 16)
    return spectra * (1 - _SHRINKAGE / np.maximum(powers, _SHRINKAGE))
