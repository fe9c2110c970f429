"""The largest inputs and jobs that are taken on. Each is checked before the work."""

from mfcli import memory
from mfcli.errors import InputError, LimitError

MAX_IMAGE_PIXELS = 500_000_000
MAX_FRAME_PIXELS = 140_000_000  # 16K video has 133 million
MAX_TABLE_VALUES = 2_000_000_000
_TRIFLING_BYTES = 200_000_000


def check_image_size(width: int, height: int) -> None:
    """Refuse an image with no pixels or too many."""
    _check_size("image", width, height, MAX_IMAGE_PIXELS)


def check_frame_size(width: int, height: int) -> None:
    """Refuse a clip whose frames have no pixels or too many."""
    _check_size("frame", width, height, MAX_FRAME_PIXELS)


def check_table_size(rows: int, columns: int) -> None:
    """Refuse a 2-D array with too many values."""
    if rows * columns > MAX_TABLE_VALUES:
        raise LimitError(
            f"a {rows}x{columns} matrix is past the limit of {MAX_TABLE_VALUES:,} values; "
            "save a part of it"
        )


def check_memory(needed: int, work: str, remedy: str) -> None:
    """Refuse work that takes more bytes than are free."""
    if needed > _TRIFLING_BYTES and needed > (free := memory.available_memory()):
        raise LimitError(
            f"{work} takes {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free; {remedy}"
        )


def _check_size(noun: str, width: int, height: int, limit: int) -> None:
    if width < 1 or height < 1:
        raise InputError(f"a {width}x{height} {noun} has no pixels")
    if width * height > limit:
        raise LimitError(
            f"a {width}x{height} {noun} is past the limit of {limit // 10**6} megapixels; "
            "crop it or scale it down first"
        )
