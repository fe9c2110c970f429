"""What every verb does around its work: take its arguments, stage outputs, raise our errors."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mfcli.api.options import Options
from mfcli.api.parameters import full_docstring
from mfcli.api.results import Result
from mfcli.errors import InputError, MfError, OptionError, as_our_error
from mfcli.media.identify import Media
from mfcli.media.pipes import as_path
from mfcli.progress import Progress, silent
from mfcli.staging.group import Policy, Staging, staging
from mfcli.threads import Spread, limited_threads

PathLike = str | os.PathLike[str]
Source = PathLike | np.ndarray


class Call(NamedTuple):
    """How a verb is run, as against what it makes."""

    policy: Policy = Policy()
    progress: Progress = silent
    spread: Spread | None = None
    """For a verb that can divide its work."""

    @classmethod
    def of(cls, overwrite: bool, progress: Progress) -> Call:
        return cls(Policy("replace" if overwrite else "refuse"), progress)


def public[**Arguments, Value](function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Make every failure an `MfError`, but for what the caller's own `progress` raises."""

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Value:
        callers: list[Exception] = []
        if "progress" in keywords:
            keywords["progress"] = _noting_errors(keywords["progress"], callers)
        try:
            with np.errstate(all="ignore"):  # nothing prints
                return function(*arguments, **keywords)
        except Exception as error:
            is_bad_signature = error.__traceback__ and not error.__traceback__.tb_next
            if isinstance(error, MfError) or error in callers or is_bad_signature:
                raise
            raise as_our_error(error) from error

    checked.__doc__ = full_docstring(function)
    return checked


def _noting_errors(progress: Progress | None, errors: list[Exception]) -> Progress:
    if progress is None:
        return silent
    if not callable(progress):
        raise OptionError(f"progress must be a function, not {progress!r}")

    def report(stage: str, done: int, total: int | None) -> None:
        try:
            progress(stage, done, total)
        except Exception as error:
            errors.append(error)
            raise

    return report


def as_source(source: Source) -> Path | np.ndarray:
    """A path, or anything that numpy can make an array of."""
    if isinstance(source, str | os.PathLike):
        return as_path(source)
    is_subclass = isinstance(source, np.ndarray) and type(source) is not np.ndarray
    if is_subclass and np.ma.is_masked(source):  # what it hides is missing
        return np.ma.filled(source.astype(np.result_type(source.dtype, np.float32)), np.nan)
    try:
        array = np.asarray(source)
    except (TypeError, ValueError) as error:
        raise InputError("the input is no array: its rows differ in length") from error
    if not array.ndim:
        raise InputError(f"expected a path or an array, not {type(source).__name__}")
    return array


def as_side_input(source: Source | None) -> Path | np.ndarray | None:
    return None if source is None else as_source(source)


def named_files(**given: PathLike | None) -> dict[str, Path]:
    """The outputs that are wanted, by name."""
    for name, path in given.items():
        if not isinstance(path, str | os.PathLike | None):
            raise OptionError(f"{name} must be a path, not {type(path).__name__}")
    return {name: Path(path) for name, path in given.items() if path is not None}


def run_staged[AnyResult: Result](
    media: Media | None, options: Options, call: Call, work: Callable[[Staging], AnyResult]
) -> AnyResult:
    """Do the work, and publish the outputs that it adds to the group if it succeeds."""
    inputs = [*(media.existing_files() if media else ()), *options.side_files()]
    origin = options.origin(media) if media else None
    with staging(call.policy, inputs, origin) as group, limited_threads():
        result = work(group)
        group.is_whole = not result.damaged
    return replace(result, kept=group.kept, warnings=[*result.warnings, *group.warnings])
