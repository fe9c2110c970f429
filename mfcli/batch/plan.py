"""Naming every input's outputs, and settling before the work what will not be run."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from mfcli.batch.inputs import Input, find_inputs
from mfcli.batch.interrupts import raise_if_interrupted
from mfcli.batch.jobs import Job, Naming, Outputs
from mfcli.batch.tasks import Existing, Outcome, Task, failure, planned_paths
from mfcli.errors import InputError, OptionError, OutputError
from mfcli.media.kinds import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from mfcli.media.staging import Series, check_destination, clear_leftovers_once

_FILE_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES | {".mfz", ".npy"}


class Plan:
    """A batch. Iterating gives, for each input, a task to run or an outcome that is settled."""

    def __init__(
        self,
        job: Job,
        arguments: Sequence[str],
        output: str | None,
        recursive: bool,
        existing: Existing,
    ) -> None:
        self.job = job
        self.inputs = find_inputs(arguments, job, recursive)
        first = self.inputs[0]
        self.batch = len(self.inputs) > 1 or first.path not in (
            arguments[0],
            str(Path(arguments[0])),
        )
        self._existing = existing
        self._root, self._chosen = _read_output(output, job, self.batch)
        if self.batch:
            _check_figure_folders(job)
        stems = Counter(_fold(_stem(each)) for each in self.inputs if not each.problem)
        self._shared_stems = {stem for stem, count in stems.items() if count > 1}
        self._protected = {_identity(each.path) for each in self.inputs}
        self._protected |= {_identity(path) for path in job.side_inputs()}
        self._clashes = self._find_clashes() if self.batch else {}

    def __iter__(self) -> Iterator[Task | Outcome]:
        for each in self.inputs:
            try:
                yield self._settle(each)
            except Exception as error:
                raise_if_interrupted()
                yield failure(Path(each.path), error)

    def _outputs(self, each: Input) -> Outputs:
        if each.problem:
            raise InputError(each.problem)
        try:
            os.stat(each.path)
        except OSError as error:
            raise InputError(str(error.strerror).lower()) from error
        stem = _stem(each)
        if _fold(stem) in self._shared_stems and not each.is_folder:
            stem += Path(each.path).suffix
        return self.job.outputs(Path(each.path), Naming(self._root, stem, self._chosen, self.batch))

    def _find_clashes(self) -> dict[str, str]:
        """For each input that would write the same file as another, a message that says so."""
        writers: dict[str, str] = {}
        clashes = {}
        for each in self.inputs:
            try:
                paths = planned_paths(self._outputs(each))
            except Exception:  # It is reported when its turn comes.
                continue
            for path in paths:
                other = writers.setdefault(_fold(str(path)), each.path)
                if other != each.path:
                    message = f"would both write {path}; run them apart, or their parent with -r"
                    clashes[each.path] = f"this and {other} {message}"
                    clashes.setdefault(other, f"this and {each.path} {message}")
        return clashes

    def _settle(self, each: Input) -> Task | Outcome:
        if each.path in self._clashes:
            raise OutputError(self._clashes[each.path])
        source, outputs = Path(each.path), self._outputs(each)
        paths = planned_paths(outputs)
        for path in paths:
            clear_leftovers_once(path.parent)
            if (identity := _identity(path)) and identity in self._protected:
                raise OutputError(f"{path} is an input, and is never replaced; choose another -o")
        if self._existing == "keep" and outputs and all(map(_is_complete, outputs.values())):
            found = {name: _existing_names(output) for name, output in outputs.items()}
            return Outcome(source, "skipped", {"outputs": found})
        for path in paths:
            check_destination(path, overwrite=self._existing != "refuse")
        return Task(self.job, source, outputs, self._existing)


def _read_output(output: str | None, job: Job, batch: bool) -> tuple[Path, Path | None]:
    """What `-o` names: the folder for outputs, and the one file if it names that."""
    if output == "-":
        raise OptionError("outputs cannot go to stdout; give -o a path")
    path = Path(output or ".")
    if not output or output.endswith(("/", os.sep)) or os.path.isdir(path):
        return path, None
    suffix = path.suffix.lower()
    if job.takes_file_name and not batch:
        # A mistyped format should be refused rather than become a folder; "run.2" is a folder.
        if suffix in _FILE_SUFFIXES or re.fullmatch(r"\.[a-z]{3,4}", suffix):
            return path.parent, path
    elif suffix in _FILE_SUFFIXES:
        raise OptionError(f"-o has to name a folder here; if {output} is one, end it with /")
    return path, None


def _check_figure_folders(job: Job) -> None:
    for name in ("plot", "components"):
        path = job.options.get(name)
        if path and path.suffix.lower() in (".png", ".jpg", ".svg", ".pdf") and not path.is_dir():
            raise OptionError(f"in a batch, --{name} names a folder for the figures, not {path}")


def _stem(each: Input) -> str:
    path = Path(os.path.abspath(each.path))
    return os.path.join(each.subfolder, path.name if each.is_folder else path.stem)


def _fold(name: str) -> str:
    """The same string for names that the system's usual file system takes as the same."""
    return name.casefold() if sys.platform in ("darwin", "win32") else name


def _identity(path: str | Path) -> int | None:
    """A number that every name of one file shares, and None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino << 64 | status.st_dev


def _is_complete(output: Path | Series) -> bool:
    if not isinstance(output, Series):
        return output.is_file()
    if output.listed_in and output.listed_in.is_file():
        count = len(output.listed_in.read_bytes().splitlines()) - 1
        return all(output.member(number + 1).is_file() for number in range(count))
    return output.member(1).is_file()  # The first is published last.


def _existing_names(output: Path | Series) -> str | list[str]:
    return list(map(str, output.existing())) if isinstance(output, Series) else str(output)
