"""Naming every input's outputs, and settling before the work what will not be run."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from mfcli.batch.inputs import Input, Inputs
from mfcli.batch.interrupts import raise_if_interrupted
from mfcli.batch.jobs import Job, Naming, Outputs
from mfcli.batch.tasks import Outcome, Task, failure
from mfcli.errors import InputError, OptionError, OutputError
from mfcli.media.formats import FIGURE_SUFFIXES, MEDIA_SUFFIXES
from mfcli.media.identify import Media
from mfcli.media.pipes import is_pipe
from mfcli.staging.destinations import Series, check_destination, identity, planned_paths
from mfcli.staging.group import Existing, Policy, edited_warning, resumable
from mfcli.staging.records import Standing
from mfcli.staging.temporaries import clear_leftovers_once

_FILE_SUFFIXES = MEDIA_SUFFIXES | {".mfz"}


@dataclass(eq=False, repr=False)
class BatchOptions:
    """What every command is told, besides its own options."""

    inputs: Sequence[str]
    output: str | None = None
    overwrite: bool = False
    skip_existing: bool = False
    recursive: bool = False
    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.overwrite and self.skip_existing:
            raise OptionError("--overwrite and --skip-existing do not go together")
        if "" in self.inputs:
            raise OptionError("an input's name is empty")
        if self.scheduler and any(is_pipe(Path(name)) for name in self.inputs):
            raise OptionError("a cluster's workers cannot read a pipe; save it to a shared folder")

    @property
    def existing(self) -> Existing:
        return "replace" if self.overwrite else "resume" if self.skip_existing else "refuse"


class Plan:
    """A batch. Iterating gives, for each input, a task to run or an outcome that is settled.

    Closing it removes the copies of pipes.
    """

    def __init__(self, job: Job, options: BatchOptions) -> None:
        self.job = job
        self._existing = options.existing
        found = Inputs(options.inputs, job, options.recursive, Path(options.output or "."))
        self.inputs, self.passed_over, self._protected = found.found, found.passed_over, found.files
        first, argument = self.inputs[0], options.inputs[0]
        self.batch = len(self.inputs) > 1 or (
            os.path.isdir(argument) and Path(first.path) != Path(argument)
        )
        self._root, self._chosen = _read_output(options.output, job, self.batch)
        if self.batch:
            _check_figure_folders(job)
        self.index = job.index(self._root, self.batch, self._existing)
        stems = Counter(_fold(each.stem) for each in self.inputs if not each.problem)
        self._shared_stems = {stem for stem, count in stems.items() if count > 1}
        self._cleanup = ExitStack()
        self._pipes: dict[str, Media | InputError] = {}

    def close(self) -> None:
        self._cleanup.close()

    def __iter__(self) -> Iterator[Task | Outcome]:
        clashes = self._find_clashes() if self.batch else {}
        for each in self.inputs:
            try:
                if each.path in clashes:
                    raise OutputError(clashes[each.path])
                yield self._settle(each)
            except Exception as error:
                raise_if_interrupted()
                yield failure(Path(each.path), error)

    def _media(self, each: Input) -> Media:
        if each.problem:
            raise InputError(each.problem)
        media = self.job.options.media(Path(each.path))
        if media.is_pipe:
            return self._read_pipe(each.path, media)
        try:
            os.stat(each.path)
        except OSError as error:
            raise InputError(str(error.strerror).lower()) from error
        return media

    def _read_pipe(self, name: str, media: Media) -> Media:
        """Only once, whether that succeeds or not."""
        if name not in self._pipes:
            try:
                self._cleanup.enter_context(media).spool()
                self._pipes[name] = media
            except InputError as error:
                self._pipes[name] = error
        if isinstance(known := self._pipes[name], InputError):
            raise known
        return known

    def _outputs(self, each: Input, media: Media) -> Outputs:
        stem = each.stem
        if _fold(stem) in self._shared_stems and not each.is_folder:
            stem += Path(each.path).suffix
        naming = Naming(self._root, stem, self._chosen, self.batch)
        figures = {name: naming.figure(path, name) for name, path in self.job.figures().items()}
        return self.job.outputs(media, naming) | figures

    def _find_clashes(self) -> dict[str, str]:
        """For each input that would write the same file as another, a message that says so."""
        writers: dict[str, str] = {}
        clashes = {}
        for each in self.inputs:
            try:
                paths = planned_paths(self._outputs(each, self._media(each)))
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
        source, media = Path(each.path), self._media(each)
        outputs = self._outputs(each, media)
        paths = planned_paths(outputs)
        for path in paths:
            clear_leftovers_once(path.parent)
            if self._is_input(path):
                raise OutputError(f"{path} is an input, and is never replaced; choose another -o")
        found = {name: _existing_files(output) for name, output in outputs.items()}
        may_skip = (
            self._existing == "resume" and outputs and all(map(_is_complete, outputs.values()))
        )
        if may_skip and (skipped := self._skip(source, media, outputs, found)):
            return skipped
        for path in paths:
            check_destination(path, overwrite=self._existing != "refuse")
        spared = [path for files in found.values() for path in files if self._is_input(path)]
        if self.batch and not media.is_pipe:  # a waiting task should not hold a decoded picture
            media = self.job.options.media(source)
        return Task(self.job, source, media, outputs, Policy(self._existing, spared))

    def _skip(
        self, source: Path, media: Media, outputs: Outputs, found: dict[str, list[Path]]
    ) -> Outcome | None:
        """The outcome of an input that has all its outputs, unless one is to be made again."""
        origin = self.job.options.origin(media)
        found = {name: [p for p in files if not self._is_input(p)] for name, files in found.items()}
        standings = {path: resumable(path, origin) for files in found.values() for path in files}
        if Standing.OUTDATED in standings.values():
            return None
        names = {
            name: list(map(str, files)) if isinstance(outputs[name], Series) else str(files[0])
            for name, files in found.items()
        }
        warnings = [edited_warning(p) for p, each in standings.items() if each is Standing.EDITED]
        changed = max((path.stat().st_mtime for path in media.existing_files()), default=0)
        warnings += [
            f"{path} is older than its input, but mf has no record of it and so keeps it"
            for path, each in standings.items()
            if each is Standing.UNKNOWN and os.lstat(path).st_mtime < changed
        ]
        kept = list(map(str, standings))
        return Outcome(source, "skipped", {"outputs": names, "kept": kept, "warnings": warnings})

    def _is_input(self, path: Path) -> bool:
        return (own := identity(path)) is not None and own in self._protected


def _existing_files(output: Path | Series) -> list[Path]:
    return output.existing() if isinstance(output, Series) else [output]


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
    for name, path in job.figures().items():
        if path.suffix.lower() in FIGURE_SUFFIXES and not path.is_dir():
            raise OptionError(f"in a batch, --{name} names a folder for the figures, not {path}")


def _fold(name: str) -> str:
    """The same string for names that the system's usual file system takes as the same."""
    return name.casefold() if sys.platform in ("darwin", "win32") else name


def _is_complete(output: Path | Series) -> bool:
    if not isinstance(output, Series):
        return output.is_file()
    if output.listed_in and output.listed_in.is_file():
        count = len(output.listed_in.read_bytes().splitlines()) - 1
        return all(output.member(number + 1).is_file() for number in range(count))
    return output.member(1).is_file()  # The first is published last.
