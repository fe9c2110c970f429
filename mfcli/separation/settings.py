"""What the user has asked of a separation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mfcli.background.pyramid import Pyramid
from mfcli.media.picture import Picture, resize


class Scope(NamedTuple):
    """Where objects count, and from what size on, in working pixels."""

    region: np.ndarray | None
    min_size: float


@dataclass(frozen=True)
class Settings:
    """Pixels are those of the frames as they are read."""

    method: str = "rpca"
    rank: int | None = None
    sensitivity: float = 1
    lam: float | None = None
    region: np.ndarray | None = None
    """True where the clip is watched."""
    min_size: float = 0
    background: Picture | None = None
    seed: int = 0

    def scope(self, pyramid: Pyramid) -> Scope:
        region = self.region
        if region is not None:
            region = resize(region.astype(np.float32), pyramid.working.size) >= 0.5
        return Scope(region, self.min_size * pyramid.working.width / pyramid.full.width)
