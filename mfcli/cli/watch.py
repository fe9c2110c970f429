"""`mf watch`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mfcli.api.separation_options import SeparateOptions
from mfcli.batch.interrupts import catch_signals
from mfcli.batch.process import prepare_for_work
from mfcli.cli.console import ExitStatus, complain, one_line, say
from mfcli.cli.execute import typed
from mfcli.cli.finding_options import finding_options
from mfcli.cli.options import examples, fps_option, picture_options, seed_option, version_option
from mfcli.cli.values import COUNT
from mfcli.media.addresses import redacted
from mfcli.separation.choices import parse_live_outputs
from mfcli.wording import clock_time, counted

if TYPE_CHECKING:
    from mfcli.api.watching import Notice


@click.command(
    epilog=examples(
        "mf watch sample_media/clip.mp4 -o alerts",
        "mf watch sample_media/clip.mp4 --region 0,100,320,140 --outputs events --json -o log",
    )
)
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option(
    "--outputs",
    metavar="LIST",
    help="What to write, with commas between. The default is clips.\n\n\b\n"
    "clips: a video and a thumbnail of each event\n"
    "events: a row of CSV for each event\n"
    "mask: white where something is, as lossless video",
)
@finding_options
@click.option("--rank", type=COUNT, metavar="K", help="The background's rank, if not chosen by mf.")
@picture_options
@fps_option
@seed_option
@click.option(
    "-o",
    "--output",
    type=click.Path(readable=False, path_type=Path),
    default=".",
    help="The folder for outputs. The default is the current one.",
)
@click.option("--overwrite", is_flag=True, help="Replace outputs, and number clips from 1 again.")
@click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object as each thing happens."
)
@click.option("-q", "--quiet", is_flag=True, help="Print only warnings, errors and --json.")
@version_option
def watch(**given: Any) -> None:
    """Report events in live video as they happen.

    A SOURCE is -, a pipe, a file, a camera such as /dev/video0, or an rtsp:// or http:// address.
    It runs until all have ended, or until Ctrl-C.
    """
    if any(redacted(source) != source for source in given["sources"]):
        from setproctitle import setproctitle

        setproctitle(" ".join(["mf", *map(redacted, sys.argv[1:])]))
    import threading
    from contextlib import closing

    options, names = typed(SeparateOptions, given), parse_live_outputs(given["outputs"])
    prepare_for_work()
    from mfcli.api.watching import run_watch

    stopping, status = threading.Event(), ExitStatus.OK
    catch_signals(lambda *_: stopping.set())
    sources, folder = given["sources"], given["output"]
    with closing(
        run_watch(sources, folder, names, options, given["overwrite"], stopping)
    ) as notices:
        for notice in notices:
            _print(notice, given["as_json"], given["quiet"])
            if notice.type == "failed":
                status = ExitStatus.FAILED
    click.get_current_context().exit(status)


def _print(notice: Notice, as_json: bool, quiet: bool) -> None:
    import json

    if notice.type in ("warning", "failed"):
        complain(f"{notice.source}: {'warning: ' * (notice.type == 'warning')}{notice.message}")
    elif as_json:
        say(json.dumps(notice.report()))
    elif not quiet:
        clock = notice.clock[:19].replace("T", " ")
        say(f"{clock}  {one_line(notice.source)}: {one_line(_text(notice))}")
    elif notice.type == "lost":
        complain(f"{notice.source}: warning: {_text(notice)}")


def _text(notice: Notice) -> str:
    if notice.type == "lost":
        return f"lost, and trying again: {notice.message}"
    text = f"{notice.type} at {clock_time(notice.time)}"
    if notice.objects:
        text += f", after {notice.duration:.1f} s, with {counted(notice.objects, 'object')}"
    return text + f"; wrote {notice.clip}" * bool(notice.clip)
