"""The options that commands share."""

from collections.abc import Callable
from typing import Any

import click

from mfcli import __version__
from mfcli.checks import MOST_SEED
from mfcli.cli.values import COUNT, FILE_TO_WRITE, frame_rate, seconds

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def combined(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def examples(*lines: str) -> str:
    """An epilog for `--help`. The tests run each line from a folder that holds sample_media."""
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


version_option = click.version_option(__version__, message="mf %(version)s")
seed_option = click.option(
    "--seed", type=click.IntRange(0, MOST_SEED), default=0, metavar="N", help="Seed random choices."
)
plot_option = click.option(
    "--plot",
    type=FILE_TO_WRITE,
    metavar="FILE",
    help="Draw the result, as .png, .svg or .pdf. In a batch, name a folder.",
)
picture_options = combined(
    click.option("--gray", is_flag=True, help="Work on luma alone."),
    click.option("--width", type=COUNT, metavar="PIXELS", help="Scale the input to this width."),
    click.option(
        "--channel",
        type=click.IntRange(min=0),
        metavar="N",
        help="Read this channel of a stack, or red, green or blue, counting from 0.",
    ),
    click.option(
        "--series",
        type=click.IntRange(min=0),
        metavar="N",
        help="Read this series or video stream of a file that has several, counting from 0.",
    ),
)
fps_option = click.option(
    "--fps",
    type=frame_rate,
    metavar="RATE",
    help="Replace the clip's timing. Frames that have none run at 25.",
)
clip_options = combined(
    picture_options,
    click.option(
        "--start", type=seconds, metavar="TIME", help="Begin here: seconds, m:ss or h:mm:ss."
    ),
    click.option("--end", type=seconds, metavar="TIME", help="Stop here."),
    fps_option,
)
batch_options = combined(
    click.argument(
        "inputs",
        nargs=-1,
        required=True,
        type=click.Path(readable=False, allow_dash=True),
        metavar="INPUT...",
    ),
    click.option(
        "-o",
        "--output",
        type=click.Path(readable=False),
        help="Where outputs other than figures go. The default is the current folder.",
    ),
    click.option("--overwrite", is_flag=True, help="Replace outputs that exist."),
    click.option(
        "--skip-existing", is_flag=True, help="Resume: write only what is missing or out of date."
    ),
    click.option("-r", "--recursive", is_flag=True, help="Look in subfolders, and mirror them."),
    click.option(
        "-j",
        "--jobs",
        type=COUNT,
        metavar="N",
        help="Inputs, or stretches of one long clip, to work on at once. "
        "The default is what CPUs and memory allow.",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each input."),
    click.option("-q", "--quiet", is_flag=True, help="Print only warnings, errors and --json."),
    version_option,
)
