"""What a command does to one input, in a form that can be sent to another process."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from mfcli.api.options import Options
from mfcli.media.identify import Media

if TYPE_CHECKING:
    from mfcli.api.calls import Call
    from mfcli.api.results import Result
    from mfcli.api.review_index import ReviewIndex
    from mfcli.staging.group import Existing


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

    def figure(self, given: Path, name: str) -> Path:
        """Where an option such as `--plot` points: a file, but in a batch a folder."""
        return given / f"{self.stem}.{name}.png" if self.batch or given.is_dir() else given


@dataclass(eq=False, repr=False)
class Job[JobOptions: Options](ABC):
    """A command with its options. It names an input's outputs before the work, then runs."""

    suffixes: ClassVar[frozenset[str]]
    """The lower-case suffixes of the files that it takes from a folder."""
    takes_file_name: ClassVar[bool] = False
    """Whether `-o` may name a file."""

    options: JobOptions
    plot: Path | None = None
    sequence: bool = False

    def accepts(self, path: Path) -> bool:
        """Whether a file with one of `suffixes`, met in a folder, is an input."""
        return True

    def takes_sequences(self, recursive: bool) -> bool:
        """Whether the stills in a folder are one clip."""
        return self.sequence

    def figures(self) -> dict[str, Path]:
        """The figures that options ask for, each with the file or folder that is named."""
        return {"plot": self.plot} if self.plot else {}

    def runs_alone(self) -> bool:
        """Whether one input may take all the memory there is, so that `--jobs` defaults to 1."""
        return False

    def count_parts(self, media: Media) -> int:
        """Among how many processes `run` can divide the work, if its call has a `spread`."""
        return 1

    def index(self, root: Path, batch: bool, existing: Existing) -> ReviewIndex | None:
        """The page that lists the outputs of all inputs, if there is to be one."""
        return None

    @staticmethod
    @abstractmethod
    def result_type() -> type[Result]:
        """The class that `run` returns, whose keys are null in the report of a failed input."""

    @abstractmethod
    def outputs(self, media: Media, naming: Naming) -> Outputs:
        """All that `run` will write, besides figures. It may look briefly at the input."""

    @abstractmethod
    def run(self, media: Media, outputs: Outputs, call: Call) -> Result:
        """Do the work."""

    @abstractmethod
    def describe(self, result: Any) -> str:
        """The result for a person to read, less the names of the input and outputs."""
