"""The codec's fixed tables, which scripts/codec_tables fits.

`bases`, `contexts` and `restoration` are part of the file format and never change. `trellis`,
`forecast` and `perception` only guide the encoder.
"""

from functools import cache
from pathlib import Path

import numpy as np


def table_path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.npy")


@cache
def load_table(name: str) -> dict[str, np.ndarray]:
    """Named arrays, stored as the fields of one record: a .npz takes ten times as long to open."""
    record = np.load(table_path(name))
    return {field: record[field].copy() for field in record.dtype.names}
