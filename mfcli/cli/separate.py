"""`mf separate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mfcli.api.separation_options import SeparateOptions
from mfcli.batch.jobs import Job, Naming, Outputs
from mfcli.cli.execute import execute, typed
from mfcli.cli.finding_options import finding_options
from mfcli.cli.options import batch_options, clip_options, examples, plot_option, seed_option
from mfcli.cli.values import COUNT, POSITIVE
from mfcli.errors import InputError
from mfcli.media.formats import IMAGE_SUFFIXES, MEDIA_SUFFIXES
from mfcli.media.identify import Media
from mfcli.separation.choices import (
    DEFAULT_OUTPUTS,
    MEANINGS,
    METHODS,
    parse_outputs,
)
from mfcli.wording import clock_time, counted

if TYPE_CHECKING:
    from mfcli.api.calls import Call
    from mfcli.api.review_index import ReviewIndex
    from mfcli.api.separation import SeparateResult
    from mfcli.staging.group import Existing

_LISTED_EVENTS = 10


@dataclass(eq=False, repr=False)
class SeparateJob(Job[SeparateOptions]):
    suffixes = MEDIA_SUFFIXES

    output_names: tuple[str, ...] | None = None

    @staticmethod
    def result_type() -> type[SeparateResult]:
        from mfcli.api.separation import SeparateResult

        return SeparateResult

    def accepts(self, path: Path) -> bool:
        """Stills beside videos are passed over, but stacks and animations are clips."""
        if path.suffix.lower() not in IMAGE_SUFFIXES:
            return True
        try:
            return Media(path).kind != "image"
        except InputError:  # a broken TIFF may be a recording, which has to fail by name
            return path.suffix.lower() in (".tif", ".tiff")

    def runs_alone(self) -> bool:
        return self.options.method == "pcp"

    def count_parts(self, media: Media) -> int:
        from mfcli.api.separation import count_parts

        return count_parts(media, self.options)

    def takes_sequences(self, recursive: bool) -> bool:
        return self.sequence or not recursive

    def index(self, root: Path, batch: bool, existing: Existing) -> ReviewIndex | None:
        if "review" not in (self.output_names or ()):
            return None
        from mfcli.api.review_index import ReviewIndex

        return ReviewIndex(root, batch, existing)

    def outputs(self, media: Media, naming: Naming) -> Outputs:
        from mfcli.api.separation_files import name_files

        return name_files(media, naming.file(""), self.output_names)

    def run(self, media: Media, outputs: Outputs, call: Call) -> SeparateResult:
        from mfcli.api.separation import run_separate

        return run_separate(media, outputs, self.options, call)

    def describe(self, result: SeparateResult) -> str:
        lines = [f"{result.method}, rank {result.rank}"]
        if result.frames:
            lines[0] += f", {counted(result.frames, 'frame')} of {result.width}x{result.height}"
        if result.cuts:
            lines[0] += f" in {len(result.cuts) + 1} scenes"
        if result.steadied:
            lines[0] += ", from a camera that moves"
        lines += [
            f"unreliable from {clock_time(a)} to {clock_time(b)}"
            for a, b in result.unreliable or ()
        ]
        if result.iterations is not None:
            lines.append(
                f"{'converged' if result.converged else 'stopped'} after {result.iterations} "
                f"iterations: objective {result.objective:,.7g}, residual {result.residual:.2g}, "
                f"{result.sparsity:.1%} of S is not zero"
            )
        if result.events is not None:
            events = counted(len(result.events), "event")
            lines.append(f"{result.foreground_fraction:.2%} foreground, {events}")
            listed, rest = result.events[:_LISTED_EVENTS], result.events[_LISTED_EVENTS:]
            lines += [f"  {clock_time(start)} to {clock_time(end)}" for start, end in listed]
            lines += [f"  and {len(rest)} more: see --outputs events"] * bool(rest)
        return "\n".join(lines)


@click.command(
    epilog=examples(
        "mf separate sample_media/clip.mp4 -o out",
        "mf separate sample_media/clip.mp4 --outputs events,clips,review -o events",
        "mf separate sample_media/handheld.mp4 --outputs clean,cutout,plate -o edit",
        "mf separate sample_media/clip.mp4 --method svd --rank 2 --plot svd.png -o svd",
    )
)
@click.option(
    "--outputs",
    metavar="LIST",
    help=f"What to write, with commas between. The default is {','.join(DEFAULT_OUTPUTS)}.\n\n\b\n"
    + "\n".join(f"{name}: {meaning}" for name, meaning in MEANINGS.items()),
)
@finding_options
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default="rpca",
    help="rpca (the default) gives the best masks. The others are the textbook factorizations.",
)
@click.option(
    "--rank",
    type=COUNT,
    metavar="K",
    help="The background's rank. By default rpca chooses it, and svd and nmf use 2.",
)
@click.option(
    "--lambda",
    "lam",
    type=POSITIVE,
    metavar="X",
    help="The weight of the sparse part in pcp. The default is 1/sqrt(the longer side).",
)
@click.option("--sequence", is_flag=True, help="With -r, take each folder of images as one clip.")
@plot_option
@clip_options
@seed_option
@batch_options
def separate(**given: Any) -> None:
    """Split clips into background and foreground (robust PCA)."""
    options = typed(SeparateOptions, given)
    names = None if given["outputs"] is None else parse_outputs(given["outputs"])
    execute(SeparateJob(options, given["plot"], given["sequence"], names), given)
