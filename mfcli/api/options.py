"""Each verb's options, checked once. The command line loads this, so it is free of numpy."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from mfcli.checks import check_counts, check_numbers, check_seed
from mfcli.compression.targets import METADATA_CHOICES, MOST_PLOTTED_RANKS, Target, choose_target
from mfcli.errors import OptionError
from mfcli.media.identify import Media
from mfcli.media.options import ReadOptions
from mfcli.staging.records import Origin, checksum, file_state

if TYPE_CHECKING:
    import numpy as np

type SideInput = Path | np.ndarray | None


@dataclass(kw_only=True, eq=False, repr=False)
class Options:
    """All that decides what a verb makes of an input. Where the outputs go is not part of it."""

    side_input_names: ClassVar[tuple[str, ...]] = ()
    """The fields that name something more to read."""

    reading: ReadOptions = field(default=ReadOptions())
    seed: int = 0

    def __post_init__(self) -> None:
        check_seed(self.seed)
        for name, media in self.side_inputs().items():
            if media.is_pipe:
                raise OptionError(f"--{name.split()[0]} has to be a file, not a pipe")

    def media(self, source: Path | np.ndarray) -> Media:
        """An input, to be read with these options. A --background may well be one of its frames."""
        given = (each.source for name, each in self.side_inputs().items() if name != "background")
        return Media(source, self.reading, [each for each in given if isinstance(each, Path)])

    def side_inputs(self) -> dict[str, Media]:
        """Those that are given, by their option's name."""
        given = ((name, getattr(self, name)) for name in self.side_input_names)
        return {name: Media(source) for name, source in given if source is not None}

    def side_files(self) -> list[Path]:
        return [path for media in self.side_inputs().values() for path in media.existing_files()]

    def with_absolute_paths(self) -> Self:
        """For a process that runs in another folder."""
        paths = {name: media.path for name, media in self.side_inputs().items()}
        return replace(self, **paths)  # type: ignore[arg-type]

    def origin(self, media: Media) -> Origin:
        """What outputs that are made from `media`, as it is now, with these options depend on."""
        if not (files := media.existing_files()):
            return Origin(None, os.urandom(4).hex())
        sides = {name: each.existing_files() for name, each in self.side_inputs().items()}
        states = {name: paths and file_state(paths) for name, paths in sides.items()}
        own = file_state(files, by_time=not media.is_pipe)
        state = checksum(repr([own, states, self._chosen(self), self._chosen(self.reading)]))
        return Origin(None if media.is_pipe else media.path, state)

    def _chosen(self, options: Options | ReadOptions) -> dict[str, object]:
        """Only what is not at its default, so that an option added later outdates nothing."""
        skipped = ("reading", *self.side_input_names)
        return {
            each.name: getattr(options, each.name)
            for each in fields(options)
            if each.name not in skipped and getattr(options, each.name) != each.default
        }


@dataclass(kw_only=True, eq=False, repr=False)
class CompressOptions(Options):
    quality: float | None = None
    max_error: float | None = None
    rank: int | None = None
    energy: float | None = None
    psnr: float | None = None
    size: int | None = None
    layout: str | None = None
    frame: int | None = None
    metadata: str = "basic"
    plot_ranks: Sequence[int] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_counts(rank=self.rank, size=self.size)
        check_counts(least=0, frame=self.frame)
        check_numbers(
            quality=self.quality, max_error=self.max_error, energy=self.energy, psnr=self.psnr
        )
        if self.metadata not in METADATA_CHOICES:
            raise OptionError(f"--metadata is none, basic or all, not {self.metadata!r}")
        if (ranks := self.plot_ranks) is not None:
            if not isinstance(ranks, Sequence) or not 1 <= len(ranks) <= MOST_PLOTTED_RANKS:
                raise OptionError(f"--plot-ranks is a list of 1 to {MOST_PLOTTED_RANKS} ranks")
            for rank in ranks:
                check_counts(plot_ranks=rank or 0)
        self.target()

    def target(self) -> Target | None:
        kinds = ("quality", "max_error", "rank", "energy", "psnr", "size")
        return choose_target(self.layout, **{kind: getattr(self, kind) for kind in kinds})

    def check_plot(self, plot: object) -> None:
        if self.plot_ranks and plot is None:
            raise OptionError("--plot-ranks needs --plot")


@dataclass(kw_only=True, eq=False, repr=False)
class DecompressOptions(Options):
    frame: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_counts(least=0, frame=self.frame)


@dataclass(kw_only=True, eq=False, repr=False)
class InspectOptions(Options):
    top: int | None = None
    center: bool = False
    map: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_counts(top=self.top)
        if self.map not in (None, "pca", "isomap", "tsne"):
            raise OptionError(f"--map is pca, isomap or tsne, not {self.map!r}")


@dataclass(kw_only=True, eq=False, repr=False)
class FillOptions(Options):
    side_input_names = ("holes",)

    holes: SideInput = None
    grow: int = 0
    rank: int | None = None
    lossy: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_counts(rank=self.rank)
        check_counts(least=0, grow=self.grow)


def check_weight(lam: float | None) -> None:
    """Refuse a weight for the sparse part that is given and is no positive number."""
    check_numbers(**{"lambda": lam})
    if lam is not None and not 0 < lam < float("inf"):
        raise OptionError(f"--lambda must be a number above 0, not {lam}")
