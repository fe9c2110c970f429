"""Filling a table by low rank with biases, with rank and penalty chosen on withheld entries."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mfcli.errors import InputError
from mfcli.linalg.als import Als, BiasedFactors, Entries
from mfcli.media.limits import check_memory
from mfcli.progress import Progress

_MOST_GIVEN_RANK = 128
_RANKS = (*range(11), 12, 14, 16, 20, 24, 32, 40, 48, 64)
_PATIENCE = 3  # ranks in a row that gain nothing
_GAIN = 0.003  # a share of the error, under which a change is not worth having
_FIRST_PENALTY, _PENALTY_STEP = 1.0, 2.5
_LEAST_PENALTY, _MOST_PENALTY = 1e-6, 1e4
_MOST_SWEEPS = 30
_SETTLED = 0.03
_WITHHELD_SHARE, _MOST_WITHHELD = 0.1, 50_000
_MIXED_UNITS = 30
_VALUES_AT_ONCE = 2**22
_EXACT_IN_FLOAT = 2**53


@dataclass(frozen=True)
class FilledTable:
    values: np.ndarray
    rank: int
    penalty: float
    withheld_error: float | None
    """Root mean square, in the table's units."""
    empty_rows: np.ndarray
    empty_columns: np.ndarray


class _Trial(NamedTuple):
    error: float
    model: BiasedFactors
    penalty: float


def fill_table(
    table: np.ndarray, missing: np.ndarray, rank: int | None, seed: int, progress: Progress
) -> FilledTable:
    """A copy of `table` with its `missing` entries predicted; `rank` is chosen if None.

    It is of floats, unless those cannot hold the known values.
    """
    if table.dtype.kind in "iu" and np.any((table > _EXACT_IN_FLOAT) | (table < -_EXACT_IN_FLOAT)):
        return _fill_wide_integers(table, missing, rank, seed, progress)
    rng = np.random.default_rng(seed)
    check_memory(
        24 * table.size + 80 * (table.size - int(np.count_nonzero(missing))),
        "filling this table",
        "save a part of it",
    )
    known, offsets, units = _standardised(table, missing)
    is_withheld = np.zeros(len(known.values), bool)
    count = min(math.ceil(_WITHHELD_SHARE * (len(is_withheld) - 1)), _MOST_WITHHELD)
    is_withheld[rng.choice(len(is_withheld), count, replace=False)] = True
    withheld = known.take(is_withheld) if count else known
    best = _Search(Als(known.take(~is_withheld), table.shape), withheld).run(
        table.shape, rank, rng, progress
    )
    error = _rms(best.model.errors(withheld) * units[withheld.columns]) if count else None
    model = _Search(Als(known, table.shape), withheld).settle(best.model, best.penalty).model
    values = table.astype(np.result_type(table.dtype, np.float32))
    step = max(1, _VALUES_AT_ONCE // table.shape[1])
    for rows in (slice(top, top + step) for top in range(0, len(table), step)):
        np.copyto(values[rows], model.predict_rows(rows) * units + offsets, where=missing[rows])
    empty_columns, empty_rows = (np.flatnonzero(missing.all(axis=axis)) for axis in (0, 1))
    return FilledTable(values, model.rank, best.penalty, error, empty_rows, empty_columns)


def _fill_wide_integers(
    table: np.ndarray, missing: np.ndarray, rank: int | None, seed: int, progress: Progress
) -> FilledTable:
    """Fit what each column has above its least value, which floats hold far more finely."""
    limits = np.iinfo(table.dtype.name)
    least = table.min(axis=0, where=~missing, initial=limits.max)
    least[missing.all(axis=0)] = least.min()
    # Unsigned arithmetic wraps around, so no difference overflows.
    above = (table.astype(np.uint64) - least.astype(np.uint64)).astype(np.float64)
    done = fill_table(above, missing, rank, seed, progress)
    values = table.copy()
    for column in np.flatnonzero(missing.any(axis=0)):
        rows, start = missing[:, column], int(least[column])
        found = (start + round(each) for each in done.values[rows, column].tolist())
        values[rows, column] = [min(max(each, limits.min), limits.max) for each in found]
    return replace(done, values=values)


def _standardised(table: np.ndarray, missing: np.ndarray) -> tuple[Entries, np.ndarray, np.ndarray]:
    """The known entries with mean 0 and variance 1, and each column's offset and unit.

    Columns share one unit, unless they differ as much as an age and an income.
    """
    rows, columns = np.nonzero(~missing)
    values = table[rows, columns].astype(np.float64)
    if not len(values):
        raise InputError("every entry is missing, so there is nothing to fill them from")
    if not np.isfinite(values).all():
        raise InputError("the table holds infinite values; mark what is missing with NaN")
    peak = np.abs(values).max() or 1
    values /= peak
    width = table.shape[1]
    counts = np.bincount(columns, minlength=width)
    means = np.bincount(columns, values, width) / counts.clip(min=1)
    spreads = np.sqrt(
        np.bincount(columns, (values - means[columns]) ** 2, width) / counts.clip(min=1)
    )
    offsets, units = np.full(width, values.mean()), np.full(width, values.std() or 1)
    varies = spreads > 1e-12 * np.abs(means)
    if np.any(varies & (counts >= 10) & (spreads * _MIXED_UNITS < units)):
        offsets = np.where(counts > 0, means, offsets)
        units = np.where(varies, spreads, spreads[varies].min())
    values = (values - offsets[columns]) / units[columns]
    return Entries(rows, columns, values), offsets * peak, units * peak


class _Search:
    """Fits models to some entries, and judges them by others."""

    def __init__(self, als: Als, judged: Entries) -> None:
        self._als = als
        self._judged = judged

    def run(
        self, shape: tuple[int, ...], rank: int | None, rng: np.random.Generator, progress: Progress
    ) -> _Trial:
        """Raise the rank, each fit starting from the last, up to `rank` or while that helps."""
        highest = min(rank or _RANKS[-1], _MOST_GIVEN_RANK, *shape)
        trial = best = self._tune(BiasedFactors.empty(shape), _FIRST_PENALTY)
        failures = 0
        for each in [*(each for each in _RANKS[1:] if each < highest), highest]:
            progress("choosing the rank", each, None)
            # A penalty above the singular values of the errors would hold new columns at zero.
            penalty = min(
                trial.penalty, max(_LEAST_PENALTY, trial.error * self._als.noise_gain / 4)
            )
            trial = self._tune(self._als.grown(trial.model, each, rng), penalty)
            best, failures = (trial, 0) if _is_better(trial, best) else (best, failures + 1)
            if rank is None and failures == _PATIENCE:
                break
        return best if rank is None else trial

    def settle(self, model: BiasedFactors, penalty: float) -> _Trial:
        """Sweep until the predictions hardly move."""
        errors = self._errors(model)
        for _ in range(_MOST_SWEEPS):
            model = self._als.sweep(model, penalty)
            previous, errors = errors, self._errors(model)
            if _rms(errors - previous) <= _SETTLED * _rms(errors):
                break
        return _Trial(_rms(errors), model, penalty)

    def _tune(self, model: BiasedFactors, penalty: float) -> _Trial:
        """Move the penalty down, or else up, for as long as the error falls."""
        best = first = self.settle(model, penalty)
        for factor in (1 / _PENALTY_STEP, _PENALTY_STEP):
            while _LEAST_PENALTY <= best.penalty * factor <= _MOST_PENALTY:
                trial = self.settle(best.model, best.penalty * factor)
                if not _is_better(trial, best):
                    break
                best = trial
            if best is not first:
                break
        return best

    def _errors(self, model: BiasedFactors) -> np.ndarray:
        return model.errors(self._judged)


def _is_better(trial: _Trial, best: _Trial) -> bool:
    return trial.error < best.error * (1 - _GAIN) - 1e-5


def _rms(values: np.ndarray) -> float:
    peak = np.abs(values).max() or 1
    return float(peak * math.sqrt(np.mean((values / peak) ** 2)))
