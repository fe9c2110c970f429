"""From what `separate` and `watch` are given to what the work needs."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from mfcli.api.calls import Source, as_source
from mfcli.api.separation_options import SeparateOptions
from mfcli.media.identify import Media
from mfcli.media.source import Clip, FrameSource
from mfcli.separation.settings import Settings
from mfcli.separation.tracking.events import EventFinder
from mfcli.separation.zones import Zone, parse_zone, polygon

GivenZone = Source | Sequence[float]
Zones = GivenZone | Sequence[GivenZone] | None


def as_zones(given: Zones) -> tuple[Zone, ...]:
    if given is None:
        return ()
    if isinstance(given, list | tuple) and not any(map(_is_no_zone, given)):
        return tuple(map(_as_zone, given))
    return (_as_zone(given),)


def _is_no_zone(item: object) -> bool:
    """Whether an item of a list is a coordinate, a corner, or a row of a mask."""
    if isinstance(item, list | tuple):
        return len(item) < 3 or all(isinstance(v, Real) and v in (0, 1) for v in item)
    return isinstance(item, Real)


def _as_zone(given: object) -> Zone:
    if isinstance(given, str):
        return parse_zone(given)
    zone = as_source(given)  # type: ignore[arg-type]
    if isinstance(zone, np.ndarray) and zone.dtype.kind in "iuf":
        are_corners = zone.ndim == 2 and zone.shape[1] == 2 < len(zone)
        if zone.ndim == 1 or are_corners:
            return polygon(zone.ravel().tolist())
    return zone


def settings_for(options: SeparateOptions, source: FrameSource | None = None) -> Settings:
    """With a `source`, its zones and its known background are loaded too."""
    settings = Settings(
        options.method, options.rank, options.sensitivity, options.lam, seed=options.seed
    )
    if source is None:
        return settings
    scale = source.layout.width / source.description.format.width
    settings = replace(settings, min_size=options.min_size * scale)
    if options.region or options.ignore:
        from mfcli.separation.side_pictures import load_region

        settings = replace(settings, region=load_region(options.region, options.ignore, source))
    if known := options.side_inputs().get("background"):
        from mfcli.separation.side_pictures import load_background

        settings = replace(settings, background=load_background(known, source.format))
    return settings


def finder_for(options: SeparateOptions, source: FrameSource, media: Media | None) -> EventFinder:
    """A folder's frames with no timing may lie any time apart, as those of a camera trap do."""
    is_timed = options.reading.fps or source.description.rate
    are_stills = bool(media and media.encoding == "folder" and not is_timed)
    frames, length = isinstance(source, Clip) and source.estimated_frames, float(1 / source.rate)
    duration = length * (frames or math.inf)
    return EventFinder(options.min_gap, options.min_event, length, are_stills, duration)
