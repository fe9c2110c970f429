"""The options of `separate` and `watch` that say what counts, and what is shown of it."""

from pathlib import Path

import click

from mfcli.cli.options import Decorator, combined
from mfcli.cli.values import FILE_TO_READ, Number, seconds
from mfcli.errors import OptionError
from mfcli.separation.choices import BEFORE_AND_AFTER, MOST_SENSITIVITY
from mfcli.separation.zones import Polygon, parse_zone


def _zone(text: str) -> Polygon | Path:
    try:
        zone = parse_zone(text)
    except OptionError as error:
        raise click.BadParameter(f"{error}.") from error
    if isinstance(zone, Path) and not zone.exists():
        raise click.BadParameter(f"{text!r} is no file, and no zone such as 10,20,300,200.")
    return zone


def _time_option(name: str, default: float, meaning: str) -> Decorator:
    return click.option(
        name, type=seconds, default=str(default), metavar="TIME", help=f"{meaning} ({default} s)."
    )


finding_options = combined(
    click.option(
        "--sensitivity",
        type=Number(0, MOST_SENSITIVITY, min_open=True),
        default=1.0,
        metavar="S",
        help="The default is 1. At 2, a change half as strong counts; at 0.5, it must be double.",
    ),
    click.option(
        "--region",
        type=_zone,
        multiple=True,
        metavar="ZONE",
        help="Watch only here: a rectangle x,y,width,height, a polygon x,y,x,y,x,y,... or an "
        "image that is white there. May be repeated.",
    ),
    click.option(
        "--ignore",
        type=_zone,
        multiple=True,
        metavar="ZONE",
        help="Do not watch here. May be repeated.",
    ),
    click.option(
        "--min-size",
        type=Number(min=0),
        default=0.0,
        metavar="PIXELS",
        help="Leave out objects whose box has no side as long as this.",
    ),
    click.option(
        "--background",
        type=FILE_TO_READ,
        metavar="IMAGE",
        help="The empty scene, for a subject that never moves away.",
    ),
    _time_option("--min-gap", 1, "Join events that are less far apart"),
    _time_option("--min-event", 0, "Drop shorter events"),
    _time_option("--before", BEFORE_AND_AFTER, "Begin an event's clip so much earlier"),
    _time_option("--after", BEFORE_AND_AFTER, "End it so much later"),
)
