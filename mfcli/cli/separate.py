"""`mf separate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mfcli.batch.jobs import Job, Naming, Outputs
from mfcli.cli.console import counted
from mfcli.cli.execute import execute
from mfcli.cli.options import batch_options, clip_options, examples, plot_option, seed_option
from mfcli.cli.values import COUNT, FILE_TO_READ, POSITIVE, Number, seconds
from mfcli.media.kinds import ARRAY_SUFFIXES, IMAGE_SUFFIXES, VIDEO_SUFFIXES, kind_of
from mfcli.progress import Progress
from mfcli.separation.choices import (
    DEFAULT_OUTPUTS,
    ENDINGS,
    METHODS,
    MOST_SENSITIVITY,
    check_method,
    parse_outputs,
)

if TYPE_CHECKING:
    from mfcli.api.separation import SeparateResult

_LISTED_EVENTS = 10


class SeparateJob(Job):
    suffixes = VIDEO_SUFFIXES | IMAGE_SUFFIXES | ARRAY_SUFFIXES
    input_options = ("region", "background")

    @staticmethod
    def result_type() -> "type[SeparateResult]":
        from mfcli.api.separation import SeparateResult

        return SeparateResult

    def accepts(self, path: Path) -> bool:
        """Stills beside videos are passed over, but stacks and animations are clips."""
        from mfcli.errors import InputError

        try:
            return path.suffix.lower() not in IMAGE_SUFFIXES or kind_of(path) != "image"
        except InputError:
            return False

    def runs_alone(self) -> bool:
        return self.options["method"] == "pcp"

    def takes_sequences(self, recursive: bool) -> bool:
        return self.options["sequence"] or not recursive

    def outputs(self, source: Path, naming: Naming) -> Outputs:
        from mfcli.api.separation_files import name_files

        files: Outputs = name_files(source, naming.file(""), self.options["outputs"])
        if self.options["plot"]:
            files["plot"] = naming.figure(self.options["plot"])
        return files

    def run(
        self, source: Path, outputs: Outputs, overwrite: bool, progress: Progress
    ) -> "SeparateResult":
        from mfcli.api.separation import separate

        options: dict[str, Any] = self.options | {"plot": outputs.get("plot")}
        del options["sequence"], options["outputs"]
        files = {name: path for name, path in outputs.items() if name != "plot"}
        return separate(source, files, overwrite=overwrite, progress=progress, **options)

    def describe(self, result: "SeparateResult") -> str:
        lines = [f"{result.method}, rank {result.rank}"]
        if result.frames:
            lines[0] += f", {counted(result.frames, 'frame')} of {result.width}x{result.height}"
        if result.cuts:
            lines[0] += f" in {len(result.cuts) + 1} scenes"
        if result.steadied:
            lines[0] += ", with the camera's shake taken out"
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
            lines += [f"  {_clock(start)} to {_clock(end)}" for start, end in listed]
            lines += [f"  and {len(rest)} more: see --outputs events"] * bool(rest)
        return "\n".join(lines)


def _clock(time: float) -> str:
    minutes, rest = divmod(round(time, 2), 60)
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:05.2f}"


@click.command(
    epilog=examples(
        "mf separate sample_media/clip.mp4 -o out",
        "mf separate sample_media/clip.mp4 --outputs events,clips,preview -o events",
        "mf separate sample_media/clip.mp4 --method svd --rank 2 --plot svd.png -o svd",
    )
)
@click.option(
    "--outputs",
    metavar="LIST",
    help=f"What to write, with commas between: {', '.join(ENDINGS)}. "
    f"The default is {','.join(DEFAULT_OUTPUTS)}.",
)
@click.option(
    "--sensitivity",
    type=Number(0, MOST_SENSITIVITY, min_open=True),
    default=1.0,
    metavar="S",
    help="The default is 1. At 2, a change half as strong counts; at 0.5, it must be double.",
)
@click.option("--region", type=FILE_TO_READ, metavar="MASK", help="An image, white where to watch.")
@click.option(
    "--background",
    type=FILE_TO_READ,
    metavar="IMAGE",
    help="The empty scene, for a subject that never moves away.",
)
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
@click.option(
    "--min-gap", type=seconds, default="1", metavar="TIME", help="Bridge shorter gaps (1 s)."
)
@click.option(
    "--min-event", type=seconds, default="0.2", metavar="TIME", help="Drop shorter events (0.2 s)."
)
@click.option("--sequence", is_flag=True, help="With -r, take each folder of images as one clip.")
@plot_option
@clip_options
@seed_option
@batch_options
def separate(**options: Any) -> None:
    """Split clips from a fixed camera into background and foreground (robust PCA)."""
    check_method(options["method"], options["rank"], options["lam"], bool(options["background"]))
    if options["outputs"] is not None:
        options["outputs"] = parse_outputs(options["outputs"])
    execute(SeparateJob, **options)
