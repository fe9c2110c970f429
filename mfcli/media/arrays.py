"""Reading .npy files."""

from pathlib import Path

import numpy as np

from mfcli.errors import InputError
from mfcli.media.kinds import encoding_of
from mfcli.media.limits import check_table_size
from mfcli.media.picture import sample_type


def read_array(path: Path) -> np.ndarray:
    """A 2-D, 3-D or 4-D array of real numbers, mapped read-only. Nothing is unpickled."""
    if encoding_of(path) != "NPY":
        raise InputError("not a NumPy .npy file")
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except Exception as error:  # the header is parsed as Python, which fails in many ways
        if "Python objects" in str(error):
            raise InputError("the array holds Python objects, not numbers") from error
        raise InputError("the .npy file is truncated or damaged") from error
    return check_array(np.asarray(array))


def check_array(array: np.ndarray) -> np.ndarray:
    """`array`, if it can be a table or a clip."""
    sample_type(array.dtype)
    if not 2 <= array.ndim <= 4:
        raise InputError(f"the array is {array.ndim}-D; a table is 2-D, and a clip 3-D or 4-D")
    if not array.size:
        raise InputError(f"the array is empty: its shape is {array.shape}")
    if array.ndim == 2:
        check_table_size(*array.shape)
    return array
