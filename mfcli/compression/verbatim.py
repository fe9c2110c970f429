"""Values that are stored apart from the rest, and exactly: outliers, no-data values and NaN."""

from typing import NamedTuple

import numpy as np

from mfcli.compression.container import DamagedError, Fields, pack_section
from mfcli.compression.samples import deflate_list, deflate_rows, inflate_list, inflate_rows

_BYTE = np.dtype(np.uint8)


class Verbatim(NamedTuple):
    """Both parts are deflated, and empty if there are no such values."""

    places: bytes = b""
    values: bytes = b""

    @classmethod
    def of(cls, array: np.ndarray, mask: np.ndarray | None) -> Verbatim:
        if mask is None or not mask.any():
            return cls()
        rows = np.packbits(mask.reshape(len(mask), -1), axis=1)
        return cls(deflate_rows(rows), deflate_list(array[mask]))

    @classmethod
    def read(cls, fields: Fields) -> Verbatim:
        places = fields.section()
        return cls(places, fields.section()) if places else cls()

    def pack(self) -> bytes:
        return b"".join(map(pack_section, self if self.places else [b""]))

    def restore(self, array: np.ndarray) -> None:
        """Put the values back in an array of the shape and type that they came from."""
        if self.places:
            mask, values = self.unpack(array.shape, array.dtype)
            array[mask] = values

    def unpack(self, shape: tuple[int, ...], dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        length = int(np.prod(shape[1:]))
        rows = inflate_rows(self.places, (shape[0], -(-length // 8)), _BYTE)
        mask = np.unpackbits(rows, axis=1, count=length).view(bool).reshape(shape)
        values = inflate_list(self.values, count := int(np.count_nonzero(mask)), dtype)
        if len(values) != count:
            raise DamagedError("its exact values do not match their places")
        return mask, values
