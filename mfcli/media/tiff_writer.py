"""Writing TIFF images, and stacks a page at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
import tifffile

from mfcli.errors import OutputError
from mfcli.media.picture import Picture


def write_tiff(file: BinaryIO, picture: Picture) -> None:
    """One picture of any type, exactly."""
    values = picture.to_array()
    with tifffile.TiffWriter(file, bigtiff=values.nbytes > 2**31) as writer:
        writer.write(
            values,
            photometric=_photometric(picture.pixels),
            planarconfig="contig",
            extrasamples=None if picture.alpha is None else ["unassalpha"],
            iccprofile=picture.icc,
            compression="zlib",
            compressionargs={"level": 1},
            maxworkers=1,
            metadata=None,
        )


class TiffStackWriter:
    """A context manager that streams frames to a BigTIFF, which reads back as one array."""

    def __init__(self, path: Path) -> None:
        with _writing():
            self._writer = tifffile.TiffWriter(path, bigtiff=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *details: object) -> None:
        with suppress(OSError) if error_type else _writing():
            self._writer.close()

    def write(self, pixels: np.ndarray) -> None:
        """Add (H, W), (H, W, 1) or (H, W, 3) values, of the same shape and type each time."""
        pixels = np.atleast_3d(pixels)
        with _writing():
            self._writer.write(
                Picture(pixels).to_array(), photometric=_photometric(pixels), contiguous=True
            )


def _photometric(pixels: np.ndarray) -> str:
    return "rgb" if pixels.shape[2] == 3 else "minisblack"


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write the TIFF stack: {error.strerror or error}") from error
