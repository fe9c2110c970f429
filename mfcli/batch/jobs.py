"""What a command does to one input, in a form that can be sent to another process."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from mfcli.progress import Progress

if TYPE_CHECKING:
    from mfcli.api.results import Result

Outputs = dict[str, Any]
"""Each output's name, with its `Path`, or its `Series` if it is a run of numbered files."""


class Naming(NamedTuple):
    """Where one input's outputs go."""

    root: Path
    """The folder that `-o` names."""
    stem: str
    """The input's stem, after the subfolders that mirror its place in a tree."""
    chosen: Path | None
    """The file that `-o` names, if it names one."""
    batch: bool

    def file(self, ending: str) -> Path:
        """The usual name of an output, such as STEM.mfz for the ending ".mfz"."""
        return self.root / (self.stem + ending)

    def figure(self, given: Path, ending: str = ".plot.png") -> Path:
        """Where an option such as `--plot` points: a file, but in a batch a folder."""
        return given / (self.stem + ending) if self.batch or given.is_dir() else given


class Job(ABC):
    """A command with its options. It names an input's outputs before the work, then runs."""

    suffixes: ClassVar[frozenset[str]]
    """The lower-case suffixes of the files that it takes from a folder."""
    takes_file_name: ClassVar[bool] = False
    """Whether `-o` may name a file."""
    input_options: ClassVar[tuple[str, ...]] = ()
    """The options that name a file to read."""

    def __init__(self, **options: Any) -> None:
        """Keep the options. Give files as `Path`, so that they can be found from a cluster."""
        self.options = options

    def accepts(self, path: Path) -> bool:
        """Whether a file with one of `suffixes`, met in a folder, is an input."""
        return True

    def takes_sequences(self, recursive: bool) -> bool:
        """Whether a folder that holds images and no video is one clip."""
        return False

    def side_inputs(self) -> list[Path]:
        """The files that options name for reading. They are never replaced or taken as inputs."""
        return [self.options[name] for name in self.input_options if self.options[name]]

    def runs_alone(self) -> bool:
        """Whether one input may take all the memory there is, so that `--jobs` defaults to 1."""
        return False

    @staticmethod
    @abstractmethod
    def result_type() -> "type[Result]":
        """The class that `run` returns, whose keys are null in the report of a failed input."""

    @abstractmethod
    def outputs(self, source: Path, naming: Naming) -> Outputs:
        """All that `run` will write. It may look at the file's header, but has to be quick."""

    @abstractmethod
    def run(self, source: Path, outputs: Outputs, overwrite: bool, progress: Progress) -> "Result":
        """Do the work."""

    @abstractmethod
    def describe(self, result: Any) -> str:
        """The result for a person to read, less the names of the input and outputs."""
