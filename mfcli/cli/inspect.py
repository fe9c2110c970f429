"""`mf inspect`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mfcli.api.options import InspectOptions
from mfcli.batch.jobs import Job, Naming, Outputs
from mfcli.cli.console import format_bytes
from mfcli.cli.execute import execute, typed
from mfcli.cli.options import batch_options, clip_options, examples, plot_option, seed_option
from mfcli.cli.values import COUNT, FILE_TO_WRITE
from mfcli.errors import OptionError
from mfcli.media.formats import MEDIA_SUFFIXES
from mfcli.media.identify import Media
from mfcli.wording import counted

if TYPE_CHECKING:
    from mfcli.api.calls import Call
    from mfcli.api.spectrum import InspectResult
    from mfcli.compression.mfz import MfzDescription

_BAR_WIDTH = 32
_EIGHTHS = " ▏▎▍▌▋▊▉"
_PLANES = {"gray": "grey", "rgb": "RGB"}


@dataclass(eq=False, repr=False)
class InspectJob(Job[InspectOptions]):
    suffixes = MEDIA_SUFFIXES | {".mfz"}

    components: Path | None = None

    @staticmethod
    def result_type() -> type[InspectResult]:
        from mfcli.api.spectrum import InspectResult

        return InspectResult

    def figures(self) -> dict[str, Path]:
        return super().figures() | ({"components": self.components} if self.components else {})

    def outputs(self, media: Media, naming: Naming) -> Outputs:
        return {}

    def run(self, media: Media, outputs: Outputs, call: Call) -> InspectResult:
        from mfcli.api.spectrum import run_inspect

        return run_inspect(media, outputs, self.options, call)

    def describe(self, result: InspectResult) -> str:
        stored = _stored_lines(result.stored) if result.stored else []
        return "\n".join([*stored, _matrix_line(result), *_table(result), *_summary(result)])


def _stored_lines(stored: MfzDescription) -> list[str]:
    channels = f"{counted(stored.channels, 'channel')} of {stored.dtype}"
    extras = ", alpha" * stored.has_alpha + ", colour profile" * stored.has_icc
    rank = f", rank {stored.rank}" if stored.rank else ""
    return [
        f".mfz version {stored.version}, layout {stored.layout}{rank}",
        f"{stored.width}x{stored.height}, {channels}{extras}",
        f"{format_bytes(stored.file_bytes)}, {stored.bits_per_pixel:.3g} bits per pixel",
    ]


def _matrix_line(result: InspectResult) -> str:
    name = result.planes or ""
    planes = _PLANES.get(name) or f"YUV {':'.join(name[3:])}"
    meaning = {
        "clip": f"{planes} values by frames",
        "image": f"rows by {planes} values",
        "mfz": f"rows by {planes} values, as decoded",
        "table": "rows by columns",
    }[result.kind]
    centred = f", less the mean {'frame' if result.kind == 'clip' else 'row'}" * result.centered
    return f"{result.shape[0]:,} x {result.shape[1]:,} matrix: {meaning}{centred}"


def _table(result: InspectResult) -> list[str]:
    values, ratios = result.singular_values, result.explained_variance_ratio
    shares = ["variance", "total"] if result.centered else ["energy"]
    lines = [f"{'rank':>4} {'value':>13} " + " ".join(f"{name:>9}" for name in shares)]
    for index, (value, energy) in enumerate(zip(values, result.cumulative_energy, strict=True)):
        cells = [energy] if ratios is None else [ratios[index], energy]
        percents = " ".join(f"{cell:9.3%}" for cell in cells)
        bar = _bar(value / values[0]) if value else ""
        lines.append(f"{index + 1:4} {_number(value):>13} {percents}  {bar}".rstrip())
    return lines


def _summary(result: InspectResult) -> list[str]:
    def rank(value: int | None) -> str:
        return f"over {result.computed_values}" if value is None else str(value)

    ranks = (f"{float(share) * 100:g}%: {rank(k)}" for share, k in result.rank_for_energy.items())
    lines = [
        f"rank for {', '.join(ranks)}",
        f"noise level {result.noise_level:.3g}, suggested rank {rank(result.suggested_rank)}",
    ]
    if result.approximate:
        lines.append("values are approximate: the matrix is too large to hold, and was sketched")
    return lines


def _number(value: float) -> str:
    return f"{value:,.2f}" if 1 <= value < 1e8 else f"{value:.4g}"


def _bar(share: float) -> str:
    if not (getattr(sys.stdout, "encoding", None) or "").lower().startswith("utf"):
        return "#" * round(share * _BAR_WIDTH)
    whole, part = divmod(max(1, round(share * _BAR_WIDTH * 8)), 8)
    return "█" * whole + _EIGHTHS[part]


@click.command(
    epilog=examples(
        "mf inspect sample_media/photo.png",
        "mf inspect sample_media/clip.mp4 --center --components out/components.png",
        "mf inspect sample_media/clip.mp4 --map pca --plot out/spectrum.png",
    )
)
@click.option("--top", type=COUNT, metavar="K", help="List this many values. The default is 10.")
@click.option("--center", is_flag=True, help="PCA: take the mean frame or row away first.")
@click.option("--sequence", is_flag=True, help="Take a folder of images as one clip.")
@click.option(
    "--components",
    type=FILE_TO_WRITE,
    metavar="FILE",
    help="Draw the leading singular vectors. In a batch, name a folder.",
)
@click.option(
    "--map",
    type=click.Choice(["pca", "isomap", "tsne"]),
    help="Lay the frames out in two dimensions, for --plot or --json.",
)
@plot_option
@clip_options
@seed_option
@batch_options
def inspect(**given: Any) -> None:
    """Show the singular values of images, clips and arrays."""
    if given["map"] and not (given["plot"] or given["as_json"]):
        raise OptionError("--map needs --plot FILE to draw it, or --json for its coordinates")
    execute(typed(InspectJob, given, options=typed(InspectOptions, given)), given)
