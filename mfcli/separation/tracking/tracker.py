"""Giving each frame's blobs to the objects of the frames before."""

from collections import defaultdict
from itertools import compress, count

import numpy as np

from mfcli.separation.segmentation.patches import sizes
from mfcli.separation.tracking.detections import Detections, gaps
from mfcli.separation.tracking.groups import Template, place
from mfcli.separation.tracking.track import CONFIRMED, SPECK, Sighting, Track

_LONGEST_HIDDEN = 3  # seconds, or frames if those are longer
_SLACK = 3  # working pixels, by which any mask may be off
# All of these are shares of an object's longer side.
_FIRST_REACH = 2.5  # of its second sighting, when its velocity is not known yet
_REACH = 0.5  # of later ones, from the predicted place. The same share of its way is added
_PIECE, _LIMB = 0.15, 1.5  # the gap to another half of itself, and to the tip of its tail
_LIKE, _UNLIKE = 3, 10  # ratios of areas
_DUST = 30  # working pixels, and a ratio of areas
_NO_MATCH = 100  # a cost


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        """Those that are in view, or may come back."""
        self._numbers = count()
        self._templates: dict[Track, Template] = {}
        self._time = 0.0

    def update(self, detections: Detections, frame_length: float) -> list[Sighting]:
        for track in self.tracks:
            track.predict(detections)
        self.tracks = [t for t in self.tracks if self._may_show(t, detections, frame_length)]
        sightings = self._sight(detections) if len(detections.areas) else []
        self._templates = {s.track: self._templates[s.track] for s in sightings if not s.is_alone}
        self._time = detections.time
        return sightings

    def _may_show(self, track: Track, detections: Detections, frame_length: float) -> bool:
        patience = _LONGEST_HIDDEN * max(frame_length, track.is_confirmed) * 1.01
        if track.sightings == 1:
            patience = 1.5 * frame_length
        (left, top, right, bottom), (width, height) = track.box, detections.pyramid.working.size
        has_left = track.seen_at < self._time and min(right, bottom, width - left, height - top) < 1
        return detections.time - track.evident_at <= patience and not has_left

    def _sight(self, detections: Detections) -> list[Sighting]:
        owners, guests = self._assign(detections)
        sightings = []
        for blobs in self._gather(detections, owners):
            if (owner := owners.get(blobs[0])) is None:
                self.tracks.append(owner := Track(next(self._numbers), detections, blobs))
            elif others := [track for blob in blobs for track in guests[blob]]:
                if group := self._share([owner, *others], detections, blobs):
                    sightings += group
                    continue
                owner.see(detections, blobs)
            else:
                owner.see(detections, blobs)
            sightings.append(Sighting(owner, blobs, is_alone=True))
        _count_dwarfed(self.tracks, sightings, detections)
        return sightings

    def _assign(self, detections: Detections) -> tuple[dict[int, Track], dict[int, list[Track]]]:
        """By blob: the track that it continues, and those that have run into it."""
        guests: dict[int, list[Track]] = defaultdict(list)
        if not (tracks := self.tracks):
            return {}, guests
        boxes, centres = np.array([t.box for t in tracks]), np.array([t.centre for t in tracks])
        facts = [
            (t.area, t.whole_area, t.whole_size, t.sightings, t.seen_at, *t.velocity)
            for t in tracks
        ]
        areas, whole_areas, size, sightings, seen_at, *velocity = np.array(facts).T[..., None]
        is_confirmed, was_seen = sightings >= CONFIRMED, seen_at >= self._time
        way = np.hypot(*velocity) * (detections.time - seen_at)
        first_reach = _FIRST_REACH * np.maximum(size, 1 + _SLACK)  # a speck's size says little
        reach = _SLACK + np.where(sightings == 1, first_reach, _REACH * (size + way))
        # What passes behind something is last seen at its rear, and first again at its front.
        hidden = size * (1 - areas / whole_areas) * ~was_seen / (np.hypot(*velocity) + _SLACK)
        centres += hidden * np.hstack(velocity)
        distances = np.hypot(*(centres[:, None, i] - detections.centres[:, i] for i in (0, 1)))
        touches = gaps(boxes, detections.boxes) == 0
        expected = detections.areas.clip(areas, np.maximum(areas, whole_areas))
        growth = np.log((detections.areas + SPECK) / (expected + SPECK))
        # Across a gap, an object is known only by its size.
        is_possible = (distances < reach) & (np.abs(growth) < np.log(_LIKE))
        is_possible |= touches & (np.abs(growth) * is_confirmed < np.log(_UNLIKE))
        costs = distances / reach + np.abs(growth) / 2 + ~is_confirmed + ~was_seen / 2
        pairs = _cheapest(np.where(is_possible, np.minimum(costs, _NO_MATCH / 10), _NO_MATCH))
        for row in set(np.flatnonzero(is_confirmed[:, 0]).tolist()) - set(pairs.values()):
            shared = np.minimum(boxes[row, 2:], detections.boxes[:, 2:])
            overlaps = (
                (shared - np.maximum(boxes[row, :2], detections.boxes[:, :2])).clip(0).prod(1)
            )
            blob, area = int(overlaps.argmax()), areas[row, 0]
            if overlaps[blob] > area / _LIKE and area > detections.areas[blob] / _UNLIKE**2:
                guests[blob].append(tracks[row])
        return {blob: tracks[row] for blob, row in pairs.items()}, guests

    def _gather(self, detections: Detections, owners: dict[int, Track]) -> list[list[int]]:
        """The blobs of each object, the main one first. A piece joins the nearest larger one."""
        areas, boxes = detections.areas, detections.boxes
        known = [blob for blob, track in owners.items() if track.is_confirmed]
        objects = {blob: [blob] for blob in known}
        loose = [blob for blob in np.argsort(-areas).tolist() if blob not in objects]
        if not loose:
            return list(objects.values())
        reaches = np.minimum(_PIECE * np.sqrt(areas / areas[loose, None]), _LIMB)
        apart = gaps(boxes[loose], boxes) / sizes(boxes)
        is_main = np.zeros(len(areas), bool)
        is_main[known] = True
        for blob, gap, reach in zip(loose, apart, reaches, strict=True):
            nearest = int(np.where(is_main, gap / reach, np.inf).argmin())
            if is_main[nearest] and gap[nearest] < reach[nearest]:
                # One that lies farther off is no object, but would only make the box leap about.
                objects[nearest] += [blob] * bool(gap[nearest] < _PIECE)
                if blob in owners:
                    self.tracks.remove(owners.pop(blob))
            else:
                objects[blob], is_main[blob] = [blob], True
        return list(objects.values())

    def _share(
        self, tracks: list[Track], detections: Detections, blobs: list[int]
    ) -> list[Sighting]:
        tracks.sort(key=lambda track: -track.area)
        for track in tracks:
            self._templates[track] = self._templates.get(track) or Template(track)
        if not place(tracks, [self._templates[track] for track in tracks], detections, blobs):
            return []
        return [Sighting(track, blobs, is_alone=False) for track in tracks]


def _count_dwarfed(tracks: list[Track], sightings: list[Sighting], detections: Detections) -> None:
    """Note those that hang on a larger one, lie close to a much larger one, or are mere dust."""
    dwarfed = {
        track
        for track, blobs, _ in sightings
        if detections.linked_areas[blobs[0]] > _LIKE * track.area
    }
    areas, size = np.array([(track.whole_area, track.whole_size) for track in tracks]).T
    if areas.max() >= _LIKE * areas.min():
        boxes = np.array([track.box for track in tracks])
        is_limb = (gaps(boxes, boxes) < _LIMB * size) & (_UNLIKE / 2 * areas[:, None] < areas)
        is_dust = areas < min(_DUST, areas.max() / _DUST)
        dwarfed.update(compress(tracks, is_limb.any(axis=1) | is_dust))
    for track in dwarfed:
        track.dwarfed += track.seen_at == detections.time


def _cheapest(costs: np.ndarray) -> dict[int, int]:
    """The row for each column, in the assignment of least cost."""
    rows = np.flatnonzero(costs.min(axis=1) < _NO_MATCH)
    columns = costs.argmin(axis=1)[rows]
    if len(set(columns.tolist())) < len(columns):  # else scipy, which is slow to load, has no work
        from scipy.optimize import linear_sum_assignment

        # An unmatched pair costs only a little more than a poor one, lest it force a swap.
        rows, columns = linear_sum_assignment(np.minimum(costs, _NO_MATCH / 25))
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return {column: row for row, column in pairs if costs[row, column] < _NO_MATCH}
