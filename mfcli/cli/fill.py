"""`mf fill`."""

from typing import TYPE_CHECKING, Any

import click

from mfcli.api.options import FillOptions
from mfcli.batch.jobs import Job, Naming, Outputs
from mfcli.cli.execute import execute, typed
from mfcli.cli.options import batch_options, clip_options, examples, seed_option
from mfcli.cli.values import COUNT, FILE_TO_READ
from mfcli.media.formats import MEDIA_SUFFIXES
from mfcli.media.identify import Media
from mfcli.wording import counted

if TYPE_CHECKING:
    from mfcli.api.calls import Call
    from mfcli.api.completion import FillResult


class FillJob(Job[FillOptions]):
    suffixes = MEDIA_SUFFIXES
    takes_file_name = True

    @staticmethod
    def result_type() -> type[FillResult]:
        from mfcli.api.completion import FillResult

        return FillResult

    def outputs(self, media: Media, naming: Naming) -> Outputs:
        return {"filled": naming.chosen or naming.file(f".filled{_exact_suffix(media)}")}

    def run(self, media: Media, outputs: Outputs, call: Call) -> FillResult:
        from mfcli.api.completion import run_fill

        return run_fill(media, outputs["filled"], self.options, call)

    def describe(self, result: FillResult) -> str:
        noun = "value" if result.kind == "table" else "pixel"
        line = f"filled {counted(result.missing, noun)} ({100 * result.missing_fraction:.3g}%)"
        if result.frames:
            return "\n".join([f"{line} in {counted(result.frames, 'frame')}", *self._clip(result)])
        if result.regularization:
            line += f" at rank {result.rank}, regularization {result.regularization:.2g}"
        if result.withheld_error is not None:
            line += f"\nerror on withheld entries: {result.withheld_error:.4g} (root mean square)"
        return line

    def _clip(self, result: FillResult) -> list[str]:
        guessed = result.never_seen or 0
        lines = []
        if guessed < result.missing:
            lines.append(f"{result.missing - guessed:,} from a background of rank {result.rank}")
        if guessed:
            lines.append(f"{guessed:,} from their surroundings: the background there is never seen")
        if not self.options.lossy and str(result.outputs["filled"]).lower().endswith(".mp4"):
            exact = (
                "the video is lossless"
                if result.lossless
                else "the video holds the frames as they were read"
            )
            lines.append(f"{exact}; --lossy makes a smaller one that plays everywhere")
        return lines


def _exact_suffix(media: Media) -> str:
    """The suffix of the format that is nearest the input's and keeps its values."""
    if media.encoding == "NPY":
        return ".npy"
    if media.kind != "image":
        return ".tif" if media.encoding in ("TIFF", "folder") else ".mp4"
    if media.encoding not in ("TIFF", "PPM"):  # only these can hold what PNG cannot
        return ".png"
    from mfcli.media.images.writing import lossless_suffix

    return lossless_suffix(media.description.format.dtype)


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
    help="An image or mask video, painted where values are missing. NaN is always missing.",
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
def fill(**given: Any) -> None:
    """Infer what is missing from images, clips and .npy tables."""
    execute(FillJob(typed(FillOptions, given), sequence=given["sequence"]), given)
