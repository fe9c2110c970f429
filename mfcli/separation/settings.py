"""What the user has asked of a separation."""

from dataclasses import dataclass

import numpy as np

from mfcli.media.picture import Picture


@dataclass(frozen=True)
class Settings:
    method: str = "rpca"
    rank: int | None = None
    sensitivity: float = 1
    lam: float | None = None
    region: np.ndarray | None = None
    """True where the clip is watched, at its full size."""
    background: Picture | None = None
    seed: int = 0
