"""`mf decompress`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from mfcli.api.options import DecompressOptions
from mfcli.batch.jobs import Job, Naming, Outputs
from mfcli.cli.console import format_bytes
from mfcli.cli.execute import execute, typed
from mfcli.cli.options import batch_options, examples
from mfcli.cli.values import seconds
from mfcli.compression.container import HEAD_BYTES, peek
from mfcli.errors import OptionError
from mfcli.media.formats import WRITABLE_IMAGE_SUFFIXES, WRITABLE_VIDEO_SUFFIXES, read_head
from mfcli.media.identify import Media
from mfcli.wording import counted

if TYPE_CHECKING:
    from mfcli.api.calls import Call
    from mfcli.api.compression_results import DecompressResult

_FORMATS = sorted(each[1:] for each in (*WRITABLE_IMAGE_SUFFIXES, *WRITABLE_VIDEO_SUFFIXES, ".npy"))
_SYNONYMS = {".jpeg": ".jpg", ".tiff": ".tif"}


@dataclass(eq=False, repr=False)
class DecompressJob(Job[DecompressOptions]):
    suffixes = frozenset({".mfz"})
    takes_file_name = True

    format: str | None = None

    @staticmethod
    def result_type() -> type[DecompressResult]:
        from mfcli.api.compression_results import DecompressResult

        return DecompressResult

    def outputs(self, media: Media, naming: Naming) -> Outputs:
        pixel_type, layout = peek(read_head(media.path, HEAD_BYTES))
        fits_png = pixel_type in ("uint8", "uint16") and layout != "stack"
        suffix = "." + (self.format or ("png" if fits_png else "tif"))
        if naming.chosen and self.format:
            named = naming.chosen.suffix.lower()
            if _SYNONYMS.get(named, named) != _SYNONYMS.get(suffix, suffix):
                raise OptionError(f"--format {self.format} does not go with -o {naming.chosen}")
        return {"image": naming.chosen or naming.file(f".decoded{suffix}")}

    def run(self, media: Media, outputs: Outputs, call: Call) -> DecompressResult:
        from mfcli.api.decompression import run_decompress

        return run_decompress(media, outputs["image"], self.options, call)

    def describe(self, result: DecompressResult) -> str:
        kind = {1: "grey", 3: "colour"}.get(result.channels, f"in {result.channels} channels")
        kind += " with alpha" * result.has_alpha
        frames = f"{counted(result.frames, 'frame')} of " * (result.times is not None)
        sizes = f"{format_bytes(result.input_bytes)} to {format_bytes(result.output_bytes or 0)}"
        return f"{frames}{result.width}x{result.height} {result.dtype} {kind}, {sizes}"


@click.command(
    epilog=examples(
        "mf compress sample_media/photo.png -o packed",
        "mf decompress packed/photo.mfz",
        "mf decompress packed/photo.mfz -o restored.webp",
        "mf decompress packed -o pictures --format jpg",
    )
)
@click.option(
    "--format",
    type=click.Choice(_FORMATS, case_sensitive=False),
    metavar="SUFFIX",
    help=f"Write STEM.decoded.SUFFIX: {', '.join(_FORMATS)}.",
)
@click.option("--start", type=seconds, metavar="TIME", help="Decode a stack from here on.")
@click.option("--end", type=seconds, metavar="TIME", help="Stop here.")
@click.option(
    "--frame", type=click.IntRange(min=0), metavar="N", help="Decode one frame, counting from 0."
)
@batch_options
def decompress(**given: Any) -> None:
    """Decode .mfz files to images or TIFF stacks.

    They are named STEM.decoded.png or .tif, unless -o or --format says otherwise.
    """
    execute(DecompressJob(typed(DecompressOptions, given), format=given["format"]), given)
