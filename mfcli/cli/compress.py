"""`mf compress`."""

from typing import TYPE_CHECKING, Any

import click

from mfcli.api.options import CompressOptions
from mfcli.batch.jobs import Job, Naming, Outputs
from mfcli.cli.console import format_bytes
from mfcli.cli.execute import execute, typed
from mfcli.cli.options import batch_options, clip_options, examples, plot_option, seed_option
from mfcli.cli.values import COUNT, POSITIVE, Number, byte_count
from mfcli.compression.targets import DEFAULT_QUALITY, METADATA_CHOICES, USUAL_ENERGY, output_name
from mfcli.media.formats import ARRAY_SUFFIXES, IMAGE_SUFFIXES
from mfcli.media.identify import Media
from mfcli.wording import counted

if TYPE_CHECKING:
    from mfcli.api.calls import Call
    from mfcli.api.compression_results import CompressResult


class CompressJob(Job[CompressOptions]):
    suffixes = IMAGE_SUFFIXES | ARRAY_SUFFIXES
    takes_file_name = True

    @staticmethod
    def result_type() -> type[CompressResult]:
        from mfcli.api.compression_results import CompressResult

        return CompressResult

    def outputs(self, media: Media, naming: Naming) -> Outputs:
        path = naming.chosen or naming.file(".mfz")
        return {output_name(path): path}

    def run(self, media: Media, outputs: Outputs, call: Call) -> CompressResult:
        from mfcli.api.compression import run_compress

        return run_compress(media, outputs, self.options, call)

    def describe(self, result: CompressResult) -> str:
        sizes = f"{format_bytes(result.input_bytes)} to {format_bytes(result.output_bytes)}"
        first = [sizes, f"{result.bits_per_pixel:.3f} bits per pixel"]
        if result.layout == "stack":
            first.insert(0, counted(result.frames, "frame"))
        if result.max_error:
            first += _stated({"PSNR {:.2f} dB": result.psnr, "SSIM {:.4f}": result.ssim})
        first.append(f"largest error {result.max_error:g}" if result.max_error else "exact")
        second = _stated(
            {
                "layout {}": result.layout,
                "rank {}": result.rank,
                "noise of {:.3g} left out": result.noise,
                "energy {:.6f}": None if result.layout == "bounded" else result.energy,
                "stored fraction {:.3f}": result.rank and result.stored_fraction,
            }
        )
        if result.outliers:
            second.append(
                f"{counted(result.outliers, 'outlying, constant or missing value')} kept exactly"
            )
        return "\n".join(", ".join(line) for line in (first, second) if line)


def _stated(figures: dict[str, object]) -> list[str]:
    return [form.format(value) for form, value in figures.items() if value is not None]


def _ranks(text: str) -> tuple[int, ...]:
    if not all(part.strip().isdecimal() and len(part) < 12 for part in text.split(",")):
        raise click.BadParameter(f"{text!r} is not a list of ranks, such as 5,20,50.")
    return tuple(map(int, text.split(",")))


@click.command(
    epilog=examples(
        "mf compress sample_media/photo.png -o out",
        "mf compress sample_media/photo.png --size 20kB -o small.mfz",
        "mf compress sample_media/photo.png --max-error 0 -o exact.mfz",
        "mf compress sample_media/photo.png --rank 40 -o rank40.png --plot ranks.png",
        "mf compress sample_media/clip.mp4 --gray --width 96 --end 2 -o denoised.tif",
    )
)
@click.option(
    "--quality",
    type=Number(0, 100),
    metavar="Q",
    help=f"How good an image looks, as by SSIMULACRA 2. A photograph gets {DEFAULT_QUALITY}.",
)
@click.option(
    "--max-error",
    type=Number(min=0),
    metavar="E",
    help="The most that any value may be off, in its own units. 0 is lossless.",
)
@click.option("--size", type=byte_count, metavar="BYTES", help="Fit the output in, say, 50kB.")
@click.option("--psnr", type=POSITIVE, metavar="DB", help="Reach this mean error.")
@click.option("--rank", type=COUNT, metavar="K", help="Keep K singular values of the whole image.")
@click.option(
    "--energy",
    type=Number(0, 1, min_open=True),
    metavar="F",
    help=f"Keep as few as hold this share of its energy, such as {USUAL_ENERGY}.",
)
@click.option(
    "--layout",
    type=click.Choice(["whole", "patches"]),
    help="The textbook SVD, or the much smaller patch codec. The target implies it.",
)
@click.option(
    "--metadata",
    type=click.Choice(METADATA_CHOICES),
    default="basic",
    help="basic, the default, keeps the time of capture, colours and calibration, and no location.",
)
@click.option(
    "--frame", type=click.IntRange(min=0), metavar="N", help="Take one frame, counting from 0."
)
@click.option("--sequence", is_flag=True, help="Take a folder of images as one stack.")
@plot_option
@click.option("--plot-ranks", type=_ranks, metavar="K,...", help="The ranks that --plot shows.")
@clip_options
@seed_option
@batch_options
def compress(**given: Any) -> None:
    """Compress images and stacks to .mfz files.

    With no target, a photograph is kept as it looks, labels exactly, and data to within its noise.
    If -o names an image or a TIFF stack, that gets the reconstruction.
    """
    options = typed(CompressOptions, given)
    options.check_plot(given["plot"])
    execute(CompressJob(options, given["plot"], given["sequence"]), given)
