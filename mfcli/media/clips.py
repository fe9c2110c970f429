"""Opening anything that moves as a clip."""

from pathlib import Path

import numpy as np

from mfcli.media.kinds import encoding_of
from mfcli.media.source import Clip, ClipOptions
from mfcli.media.video import VideoClip

__all__ = ["Clip", "ClipOptions", "open_clip"]


def open_clip(
    source: Path | np.ndarray, options: ClipOptions | None = None, *, allow_nan: bool = False
) -> Clip:
    """A video, folder of frames, TIFF stack, animation, single image or 3-D or 4-D array."""
    options = options or ClipOptions()
    if isinstance(source, Path) and not source.is_dir() and encoding_of(source) is None:
        return VideoClip(source, options)
    # Pillow is imported only now, which spares a video's start-up.
    from mfcli.media.picture_clip import PictureClip
    from mfcli.media.sequences import open_sequence

    return PictureClip(open_sequence(source), options, allow_nan)
