"""`mf fill`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mfcli.batch.jobs import Job, Naming, Outputs
from mfcli.cli.console import counted
from mfcli.cli.execute import execute
from mfcli.cli.options import batch_options, clip_options, examples, seed_option
from mfcli.cli.values import COUNT, FILE_TO_READ
from mfcli.media.kinds import ARRAY_SUFFIXES, IMAGE_SUFFIXES, VIDEO_SUFFIXES, encoding_of, kind_of
from mfcli.progress import Progress

if TYPE_CHECKING:
    from mfcli.api.completion import FillResult


class FillJob(Job):
    suffixes = IMAGE_SUFFIXES | VIDEO_SUFFIXES | ARRAY_SUFFIXES
    takes_file_name = True
    input_options = ("holes",)

    @staticmethod
    def result_type() -> "type[FillResult]":
        from mfcli.api.completion import FillResult

        return FillResult

    def takes_sequences(self, recursive: bool) -> bool:
        return self.options["sequence"]

    def outputs(self, source: Path, naming: Naming) -> Outputs:
        return {"filled": naming.chosen or naming.file(f".filled{_exact_suffix(source)}")}

    def run(
        self, source: Path, outputs: Outputs, overwrite: bool, progress: Progress
    ) -> "FillResult":
        from mfcli.api.completion import fill

        options = {name: value for name, value in self.options.items() if name != "sequence"}
        return fill(source, outputs["filled"], overwrite=overwrite, progress=progress, **options)

    def describe(self, result: "FillResult") -> str:
        noun = "value" if result.kind == "table" else "pixel"
        line = f"filled {counted(result.missing, noun)} ({100 * result.missing_fraction:.3g}%)"
        if result.frames:
            return "\n".join([f"{line} in {counted(result.frames, 'frame')}", *self._clip(result)])
        if result.regularization:
            line += f" at rank {result.rank}, regularization {result.regularization:.2g}"
        if result.withheld_error is not None:
            line += f"\nerror on withheld entries: {result.withheld_error:.4g} (root mean square)"
        return line

    def _clip(self, result: "FillResult") -> list[str]:
        guessed = result.never_seen or 0
        lines = []
        if guessed < result.missing:
            lines.append(f"{result.missing - guessed:,} from a background of rank {result.rank}")
        if guessed:
            lines.append(f"{guessed:,} from their surroundings: the background there is never seen")
        if not self.options["lossy"] and str(result.outputs["filled"]).lower().endswith(".mp4"):
            lines.append("the video is lossless; --lossy makes a smaller one that plays everywhere")
        return lines


def _exact_suffix(source: Path) -> str:
    """The suffix of the format that is nearest the input's and keeps its values."""
    if source.is_dir():
        return ".tif"
    encoding = encoding_of(source)
    if encoding == "NPY":
        return ".npy"
    if kind_of(source) != "image":
        return ".tif" if encoding == "TIFF" else ".mp4"
    if encoding not in ("TIFF", "PPM"):  # only these can hold what PNG cannot
        return ".png"
    from mfcli.media.images import lossless_suffix, read_image

    return lossless_suffix(read_image(source).pixels.dtype)


@click.command(
    epilog=examples(
        "mf fill sample_media/photo.png --holes sample_media/scratches.png -o out",
        "mf fill sample_media/clip.mp4 --holes sample_media/clip.truth.mkv --grow 3 -o out",
    )
)
@click.option(
    "--holes",
    type=FILE_TO_READ,
    metavar="MASK",
    help="An image or mask video, white where values are missing. NaN is always missing.",
)
@click.option(
    "--grow",
    type=click.IntRange(min=0),
    default=0,
    metavar="PIXELS",
    help="Widen the holes, to take in a rim that the mask misses.",
)
@click.option(
    "--rank",
    type=COUNT,
    metavar="K",
    help="The rank of a table or of a clip's background. The default is chosen from the data.",
)
@click.option("--lossy", is_flag=True, help="Write ordinary H.264, which changes known values.")
@click.option("--sequence", is_flag=True, help="Take a folder of images as one clip.")
@clip_options
@seed_option
@batch_options
def fill(**options: Any) -> None:
    """Infer what is missing from images, clips and .npy tables."""
    execute(FillJob, **options)
