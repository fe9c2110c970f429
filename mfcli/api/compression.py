"""`compress`."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

from mfcli.api.calls import Call, PathLike, Source, as_source, named_files, public, run_staged
from mfcli.api.compression_results import CompressResult
from mfcli.api.options import CompressOptions
from mfcli.compression.targets import output_name
from mfcli.errors import InputError
from mfcli.media.identify import Media
from mfcli.media.options import ReadOptions
from mfcli.progress import Progress, silent
from mfcli.staging.group import Staging


@public
def compress(
    source: Source,
    output: PathLike | None = None,
    *,
    quality: float | None = None,
    max_error: float | None = None,
    rank: int | None = None,
    energy: float | None = None,
    psnr: float | None = None,
    size: int | None = None,
    layout: str | None = None,
    frame: int | None = None,
    metadata: str = "basic",
    plot: PathLike | None = None,
    plot_ranks: Sequence[int] | None = None,
    gray: bool = False,
    width: int | None = None,
    channel: int | None = None,
    series: int | None = None,
    start: float | None = None,
    end: float | None = None,
    fps: Fraction | float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> CompressResult:
    """Compress an image, or all frames of a stack, a clip or a folder.

    With no target a photograph gets `quality` 80, labels are kept exactly, and data loses only
    what is small beside its noise.

    source: A file, a folder of frames or an array.
    output: An .mfz file for the factors, or an image or a stack for the reconstruction. Without it,
        the result has the .mfz file's bytes as `data`.
    quality: How good an image looks, from 0 to 100, on the scale of SSIMULACRA 2.
    max_error: The most that any value may be off, in its own units. 0 is lossless.
    rank: Truncate the SVD of the whole image at this rank.
    energy: Truncate it at this share of the energy.
    psnr: Reach so many decibels.
    size: Fit the output in so many bytes.
    layout: "whole" or "patches". The target implies it.
    frame: Take only this frame, counting from 0.
    metadata: "none", "basic" (time of capture, colours and calibration) or "all".
    plot: A file for a figure of the result.
    plot_ranks: The ranks to show beside it.
    """
    options = CompressOptions(
        reading=ReadOptions(gray, width, start, end, fps, channel, series),
        seed=seed,
        quality=quality,
        max_error=max_error,
        rank=rank,
        energy=energy,
        psnr=psnr,
        size=size,
        layout=layout,
        frame=frame,
        metadata=metadata,
        plot_ranks=plot_ranks,
    )
    named = named_files(output=output, plot=plot)
    outputs = {output_name(to) if name == "output" else name: to for name, to in named.items()}
    options.check_plot(plot)
    with options.media(as_source(source)) as media:
        return run_compress(media, outputs, options, Call.of(overwrite, progress))


def run_compress(
    media: Media, outputs: dict[str, Path], options: CompressOptions, call: Call
) -> CompressResult:
    """`outputs` may name an "mfz" or an "image", and a "plot"."""

    def work(group: Staging) -> CompressResult:
        if "plot" in outputs:
            from mfcli.plots.figure import check_figure

            check_figure(outputs["plot"])
        files = {name: group.add(path) for name, path in outputs.items()}
        if media.kind == "mfz":
            raise InputError("already compressed; `mf decompress` reads it")
        # Each is loaded only when it is needed, since that takes a noticeable share of a run.
        if _is_stack(media, options):
            from mfcli.api.compression_stacks import compress_stack

            return compress_stack(media, files, options, call.progress).naming(outputs)
        from mfcli.api.compression_images import compress_image

        return compress_image(media, files, options, call.progress).naming(outputs)

    return run_staged(media, options, call, work)


def _is_stack(media: Media, options: CompressOptions) -> bool:
    slices, channels = media.count_pictures()
    return slices * channels > 1 or (media.kind == "clip" and options.frame is None)
