"""What a verb has been given: a path or an array, and of which kind."""

import os
from pathlib import Path

import numpy as np

from mfcli.errors import OptionError
from mfcli.media.arrays import check_array, read_array
from mfcli.media.kinds import Kind, kind_of
from mfcli.media.picture import Picture

Source = str | os.PathLike[str] | np.ndarray


def identify(source: Source) -> tuple[Path | np.ndarray, Kind]:
    """A 2-D array is a table; (H, W, 1 to 4 channels) is an image; other arrays are clips."""
    if isinstance(source, str | os.PathLike):
        return Path(source), kind_of(Path(source))
    array = check_array(np.asarray(source))
    if array.ndim == 2:
        return array, "table"
    return array, "image" if array.ndim == 3 and array.shape[2] <= 4 else "clip"


def load_picture(source: Path | np.ndarray, gray: bool, width: int | None) -> Picture:
    """The image in a file or an array."""
    if isinstance(source, np.ndarray):
        return Picture.from_array(source).reduced(gray=gray, width=width)
    from mfcli.media.images import read_image

    return read_image(source, gray=gray, width=width)


def load_array(source: Path | np.ndarray) -> np.ndarray:
    """The array in a .npy file, or the one given."""
    return read_array(source) if isinstance(source, Path) else source


def check_counts(**counts: int | None) -> None:
    """Refuse an option that is given and is not a whole number from 1 up."""
    for name, count in counts.items():
        if count is not None and not (isinstance(count, int | np.integer) and count >= 1):
            raise OptionError(f"--{name} must be a whole number of at least 1, not {count!r}")
