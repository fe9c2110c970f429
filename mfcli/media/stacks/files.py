"""Opening an image file of any format as a sequence of pictures."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from mfcli.media.axes import Axes, Choice
from mfcli.media.images import pillow_files, reading
from mfcli.media.options import ReadOptions
from mfcli.media.picture import Picture
from mfcli.media.stacks.sequence import PictureSequence, attempt


def open_file(path: Path, encoding: str, options: ReadOptions) -> PictureSequence:
    """Reads the headers, and decodes nothing yet."""
    with reading.decoding(encoding):
        if encoding == "TIFF":
            from mfcli.media.stacks.tiff import open_tiff

            return open_tiff(path, options)
        if encoding == "HEIF":
            return _open_heif(path, options).with_channel(options.channel)
        Choice().pick("series", options.series)
        with path.open("rb") as file:
            is_animated = pillow_files.is_animated(reading.open_image(file, encoding))
    if is_animated:
        from mfcli.media.stacks.animation import open_animation

        return open_animation(path, encoding, _is_lossy(path, encoding)).with_channel(
            options.channel
        )
    still = _still(partial(_decode, path, encoding), path, encoding, Axes())
    return still.with_channel(options.channel)


def _open_heif(path: Path, options: ReadOptions) -> PictureSequence:
    from mfcli.media.images.heif import Heif

    heif = Heif(path)
    series = Choice(["{}x{}".format(*image.size) for image in heif.images], default=0)
    image = heif.images[series.pick("series", options.series)]
    return _still(partial(heif.decode, image), path, "HEIF", Axes(series=series))


def _decode(path: Path, encoding: str) -> Picture:
    with path.open("rb") as file:
        return reading.decode(file, reading.open_image(file, encoding))


def _still(decode: Callable[[], Picture], path: Path, encoding: str, axes: Axes) -> PictureSequence:
    return PictureSequence(
        length=1,
        read=lambda indices: (attempt(reading.decoding(encoding)(decode)) for _ in indices),
        is_clip=False,
        axes=axes,
        is_lossy=_is_lossy(path, encoding),
    )


def _is_lossy(path: Path, encoding: str) -> bool:
    if encoding == "WEBP":  # the name of the chunk that holds a lossy picture
        return b"VP8 " in path.read_bytes()
    return encoding in ("JPEG", "AVIF", "HEIF")
