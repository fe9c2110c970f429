"""HEIC photographs, which Pillow cannot open and ffmpeg can."""

import re
from pathlib import Path

from mfcli.errors import InputError
from mfcli.media import netpbm
from mfcli.media.ffmpeg import Ffmpeg, input_arguments
from mfcli.media.kinds import read_head
from mfcli.media.limits import check_image_size
from mfcli.media.picture import Picture
from mfcli.threads import cpu_budget

_METADATA_BYTES = 1 << 20


def decode(path: Path) -> Picture:
    """The primary image, upright, with its tiles joined; deeper than 8 bits comes as 16."""
    head = read_head(path, _METADATA_BYTES)
    for extent in re.finditer(rb"\0\0\0\x14ispe\0{4}(.{4})(.{4})", head, re.DOTALL):
        check_image_size(int.from_bytes(extent[1]), int.from_bytes(extent[2]))
    # With no -map, ffmpeg picks the whole grid rather than one of its tiles.
    arguments = [
        *("-threads", str(cpu_budget()), *input_arguments(path), "-frames:v", "1"),
        *("-sws_flags", "accurate_rnd+full_chroma_int", "-c:v", "ppm", "-f", "image2pipe", "-"),
    ]
    with Ffmpeg(arguments) as ffmpeg:
        data = ffmpeg.pipe.read()
        failure = ffmpeg.finish() or next(iter(ffmpeg.errors), None)
    if failure or (values := netpbm.decode(data)) is None:
        raise InputError(f"the HEIF image cannot be decoded: {failure or 'it holds no picture'}")
    picture = Picture.from_array(values, _profile(head))
    if b"auxid:1" in head or b"auxiliary:alpha" in head:
        return picture.with_warning("the transparency of a HEIF image is not read")
    return picture


def _profile(head: bytes) -> bytes | None:
    """The first RGB profile among the colour boxes; ffmpeg does not pass it on."""
    box = re.search(rb"(.{4})colr(?:prof|rICC)(?=.{16}RGB )", head, re.DOTALL)
    return head[box.end() : box.start() + int.from_bytes(box[1])] if box else None
