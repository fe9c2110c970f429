"""What a layout makes of an image."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mfcli.compression.container import seal
from mfcli.compression.header import Header


class Encoded(NamedTuple):
    header: Header
    pack_body: Callable[[], bytes]
    """Put off, as an image file needs only the pixels."""
    pixels: np.ndarray
    """What the file decodes to."""
    stored_fraction: float
    warnings: tuple[str, ...] = ()
    is_verbatim: np.ndarray | None = None
    """Where values were set aside, to be kept exactly."""

    def to_file(self) -> bytes:
        return seal([self.header.pack(), self.pack_body()])

    def with_warning(self, warning: str) -> Encoded:
        return self._replace(warnings=(*self.warnings, warning))
