"""Every singular value of a matrix that fits in memory."""

import numpy as np

from mfcli.linalg.gram import add_baseline, safe_unit, singular_pairs, singular_values
from mfcli.linalg.noise import noise_level
from mfcli.progress import Progress
from mfcli.spectrum.spectrum import Spectrum, with_fixed_signs
from mfcli.threads import parallel_map

_DIRECT_COST = 2e9  # in long side x short side squared: LAPACK's SVD takes 0.2 s
_BLOCK_WIDTH = 4096
_PENDING_ENTRIES = 16_000_000  # of blocks' Gram matrices that wait to be added, in order
_WHOLE_IN_FLOAT32 = 2**24


def exact_spectrum(samples: np.ndarray, center: bool, courses: int, progress: Progress) -> Spectrum:
    """The spectrum of (samples, features), with up to `courses` courses."""
    unit = safe_unit(samples)
    scaled = samples if unit == 1 else samples / unit
    if samples.size * min(samples.shape) <= _DIRECT_COST:
        values, leading = _by_lapack(scaled, center, courses)
    else:
        gram = short_gram(scaled, center, progress)
        values, vectors = _decompose(gram, courses)
        is_wide = len(gram) == len(samples)
        leading = vectors * values[:courses] if is_wide else _project(scaled, vectors, center)
    return _spectrum(values, leading, samples.shape[1], center, unit)


def gram_spectrum(
    gram: np.ndarray, features: int, center: bool, courses: int, unit: float
) -> Spectrum:
    """The spectrum of a wide matrix from `short_gram`, added up over slabs of its features."""
    values, vectors = _decompose(gram, courses)
    return _spectrum(values, vectors * values[:courses], features, center, unit)


def short_gram(samples: np.ndarray, center: bool, progress: Progress) -> np.ndarray:
    """The Gram matrix of the shorter side of (samples, features)."""
    typical, ones = _typical_sample(samples), np.ones(len(samples))
    is_wide = len(samples) <= len(typical)
    X, u, v = (samples, ones, typical) if is_wide else (samples.T, typical, ones)
    gram, cross = _gram_less_baseline(
        X, typical[None] if is_wide else typical[:, None], v, progress
    )
    if not center:
        return add_baseline(gram, cross, float(v @ v), u)
    if is_wide:
        return add_baseline(gram, -gram.mean(axis=1), gram.mean(), ones)
    return gram - np.outer(cross, cross / len(samples))


def _spectrum(
    values: np.ndarray, courses: np.ndarray, features: int, center: bool, unit: float
) -> Spectrum:
    return Spectrum(
        values=values * unit,
        norm=float(np.linalg.norm(values)) * unit,
        shape=(len(courses), features),
        noise=noise_level(values, (len(courses) - center, features)) * unit,
        courses=with_fixed_signs(courses) * unit,
    )


def _by_lapack(samples: np.ndarray, center: bool, courses: int) -> tuple[np.ndarray, np.ndarray]:
    X = samples.astype(np.float64)
    if center:
        X -= X[0].copy()  # what never changes is then exactly 0
        X -= X.mean(axis=0)
    if courses:
        U, values, _ = np.linalg.svd(X, full_matrices=False)
        leading = U[:, :courses] * values[:courses]
    else:
        values = np.linalg.svd(X.T if len(X) < X.shape[1] else X, compute_uv=False)
        leading = X[:, :0]
    return _without_rounding(values, np.finfo(float).eps * max(X.shape)), leading


def _decompose(gram: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """All the singular values, and `count` of the vectors."""
    values, vectors = singular_pairs(gram) if count else (singular_values(gram), gram)
    return _without_rounding(values, np.sqrt(np.finfo(float).eps * len(gram))), vectors[:, :count]


def _project(samples: np.ndarray, vectors: np.ndarray, center: bool) -> np.ndarray:
    blocks = np.array_split(samples, 1 + len(samples) // _BLOCK_WIDTH)
    courses = np.vstack([block @ vectors for block in blocks])
    return courses - center * courses.mean(axis=0)


def _typical_sample(samples: np.ndarray) -> np.ndarray:
    """The mean of a few samples, in whole numbers if they are."""
    some = samples[:: 1 + len(samples) // 8].astype(np.float64)
    mean = some[0] + (some - some[0]).mean(axis=0)
    return mean if samples.dtype.kind == "f" else mean.round()


def _gram_less_baseline(
    X: np.ndarray, baseline: np.ndarray, v: np.ndarray, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Y Y^T and Y v, for Y = X less a `baseline` that is one row or one column."""

    def multiply(start: int) -> tuple[np.ndarray, np.ndarray]:
        columns = slice(start, start + _BLOCK_WIDTH)
        Y, gram = _block_gram(
            X[:, columns], baseline[:, columns] if baseline.shape[1] > 1 else baseline
        )
        return gram, Y @ v[columns].astype(Y.dtype)

    gram, cross = np.zeros((len(X), len(X))), np.zeros(len(X))
    starts = range(0, X.shape[1], _BLOCK_WIDTH)
    at_once = max(2, _PENDING_ENTRIES // gram.size // 2 * 2)
    for done in range(0, len(starts), at_once):
        progress("multiplying", done, len(starts))
        for block_gram, block_cross in parallel_map(multiply, starts[done : done + at_once]):
            gram += block_gram
            cross += block_cross
    return gram, cross


def _block_gram(block: np.ndarray, baseline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The block less its baseline, and the Gram matrix of that."""
    if block.itemsize == 1:
        Y = block.astype(np.float32)
        Y -= baseline.astype(np.float32)
        gram = Y @ Y.T
        # No partial sum exceeds the diagonal, so then float32 has added whole numbers exactly.
        if gram.diagonal().max() < _WHOLE_IN_FLOAT32:
            return Y, gram
    Y = block - baseline
    return Y, Y @ Y.T


def _without_rounding(values: np.ndarray, resolution: float) -> np.ndarray:
    return np.where(values > resolution * values[0], values, 0)
