"""The options of `separate` and `watch`. The command line loads this, so it is free of numpy."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from mfcli.api.options import Options, SideInput, check_weight
from mfcli.checks import check_counts, check_number
from mfcli.errors import OptionError
from mfcli.media.identify import Media
from mfcli.media.options import ReadOptions
from mfcli.separation.choices import BEFORE_AND_AFTER, MOST_SENSITIVITY, check_method
from mfcli.separation.zones import Zone

_ZONES = "region", "ignore"


@dataclass(kw_only=True, eq=False, repr=False)
class SeparateOptions(Options):
    side_input_names = (*_ZONES, "background")

    method: str = "rpca"
    rank: int | None = None
    sensitivity: float = 1
    lam: float | None = None
    region: tuple[Zone, ...] = ()
    ignore: tuple[Zone, ...] = ()
    background: SideInput = None
    min_size: float = 0
    min_gap: float = 1
    min_event: float = 0
    before: float = BEFORE_AND_AFTER
    after: float = BEFORE_AND_AFTER

    def __post_init__(self) -> None:
        super().__post_init__()
        check_counts(rank=self.rank)
        check_weight(self.lam)
        check_method(self.method, self.rank, self.lam, self.background is not None)
        check_number("sensitivity", self.sensitivity)
        if not 0 < self.sensitivity <= MOST_SENSITIVITY:
            limits = f"above 0 and at most {MOST_SENSITIVITY}"
            raise OptionError(f"--sensitivity must be {limits}, not {self.sensitivity}")
        for name in ("min_size", "min_gap", "min_event", "before", "after"):
            check_number(name, value := getattr(self, name))
            if not (0 <= value < math.inf or (name, value) == ("min_gap", math.inf)):
                raise OptionError(f"--{name.replace('_', '-')} must be 0 or more, not {value}")

    def side_inputs(self) -> dict[str, Media]:
        """Zones after the first have a number behind the option's name."""
        inputs = {} if self.background is None else {"background": Media(self.background)}
        for name in _ZONES:
            images = (zone for zone in getattr(self, name) if not isinstance(zone, tuple))
            inputs |= {f"{name} {i or ''}".strip(): Media(each) for i, each in enumerate(images)}
        return inputs

    def with_absolute_paths(self) -> Self:
        def absolute(given: Zone) -> Zone:
            return given.absolute() if isinstance(given, Path) else given

        zones = {name: tuple(map(absolute, getattr(self, name))) for name in _ZONES}
        return replace(self, background=absolute(self.background), **zones)  # type: ignore[arg-type]

    def _chosen(self, options: Options | ReadOptions) -> dict[str, object]:
        shapes = {
            name: [z for z in getattr(options, name, ()) if isinstance(z, tuple)] for name in _ZONES
        }
        return super()._chosen(options) | {name: each for name, each in shapes.items() if each}
