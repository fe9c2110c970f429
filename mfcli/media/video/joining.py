"""Joining videos that one kind of writer made, without re-encoding."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from mfcli.errors import OutputError
from mfcli.media.ffmpeg import Ffmpeg, file_url
from mfcli.media.video.sound import Sound


class Piece(NamedTuple):
    path: Path
    start: float
    """The time of its first frame."""


def join_videos(pieces: Sequence[Piece], path: Path, sound: Sound | None) -> None:
    """The pieces lie in one folder, under names of our own, which need no quoting."""
    lines, sound = ["ffconcat version 1.0"], sound or Sound()
    for piece, following in pairwise(pieces):
        lines += [f"file file:{piece.path.name}", f"duration {following.start - piece.start:.6f}"]
    lines += [f"file file:{pieces[-1].path.name}", ""]
    arguments = [
        *("-y", "-protocol_whitelist", "pipe,file", "-f", "concat", "-safe", "0"),
        *("-auto_convert", "0", "-i", "pipe:0", *sound.input, "-map", "0:v", *sound.output),
        *("-c:v", "copy", "-map_metadata", "-1", "-fflags", "+bitexact"),
        *("-movflags", "+faststart") * (path.suffix == ".mp4"),
        file_url(path),
    ]
    listing = ["\n".join(lines).encode()]
    with Ffmpeg(arguments, data=listing, folder=pieces[0].path.parent) as ffmpeg:
        if failure := ffmpeg.finish():
            raise OutputError(f"cannot write the video: {failure}")
