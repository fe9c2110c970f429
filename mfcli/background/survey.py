"""Frames from all over a long clip. They show what lies behind things that rest for minutes."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import cast

import numpy as np

from mfcli.background import cuts
from mfcli.background.filters import median
from mfcli.background.pyramid import Pyramid
from mfcli.background.samples import Sample, View
from mfcli.background.store import Readable
from mfcli.background.subspace import LEAST_NOISE, gains
from mfcli.errors import InputError
from mfcli.media.frames import Frame, Planes
from mfcli.media.source import Clip
from mfcli.staging.temporaries import scratch_file
from mfcli.threads import ordered_map

_MOST_FRAMES = 36
_SPREAD_FRAMES = 24  # of them are evenly spread, so that a tenth of the clip has two
_OTHER_LIGHT = 0.1  # of the scene's spread: a misfit that would be taken for noise


class Survey:
    """It is taken when first needed, and can then be sent to a process that sees `folder`.

    The frames wait in a file there, at full size, each followed by its neighbour.
    """

    def __init__(self, clip: Readable, cleanup: ExitStack, folder: Path | None = None) -> None:
        self.folder = folder or Path(tempfile.gettempdir())
        self._mode = 0o666 if folder else 0o600  # as for outputs, or as for temporary files
        self._pending: tuple[Readable, ExitStack] | None = clip, cleanup
        self._pyramid = Pyramid.of(clip.format)
        self._times: list[float] = []
        self._thumbnails: list[np.ndarray] = []

    def take(self) -> None:
        if self._pending is None:
            return
        (clip, cleanup), self._pending = self._pending, None
        self._path = cleanup.enter_context(scratch_file(self.folder.absolute(), mode=self._mode))
        with self._path.open("wb") as file:
            for pair in _pairs(clip):
                planes, time = pair[0]
                self._dtype = planes[0].dtype
                self._times.append(time)
                self._thumbnails.append(
                    cuts.thumbnail(self._pyramid.working.fitted(planes), self._pyramid)
                )
                for plane in (*planes, *pair[1].planes):
                    file.write(np.ascontiguousarray(plane, self._dtype).data)

    def like(self, frames: Sequence[Planes], times: Sequence[float]) -> list[Sample]:
        """Those from outside `times` that show the scene of these working frames, in like light."""
        self.take()
        ours = np.stack([cuts.thumbnail(planes, self._pyramid)[0].ravel() for planes in frames])
        lumas = np.vstack([ours, *(each[0].ravel() for each in self._thumbnails)])
        scene = median(ours)
        levelled = lumas / gains(lumas, scene, np.ones_like(lumas, bool))[:, None]
        misfits = np.median(np.abs(levelled - scene), axis=1)
        most = misfits[: len(ours)].max() + _OTHER_LIGHT * scene.std() + LEAST_NOISE
        return [
            self._sample(2 * index)
            for index, (time, misfit) in enumerate(
                zip(self._times, misfits[len(ours) :], strict=True)
            )
            if misfit <= most and not times[0] <= time <= times[-1]
        ]

    def _sample(self, place: int) -> Sample:
        view, other = (
            View(self._pyramid.working.fitted(self._frame(each))) for each in (place, place + 1)
        )
        return Sample(None, view, other, partial(self._frame, place))

    def _frame(self, place: int) -> Planes:
        format = self._pyramid.full
        count = format.values_per_frame
        offset = place * count * self._dtype.itemsize
        return format.split(np.fromfile(self._path, self._dtype, count, offset=offset))


def _pairs(clip: Readable) -> Iterator[list[Frame]]:
    count, hidden = 0, np.ones(clip.format.size[::-1], bool)
    can_seek = isinstance(clip, Clip) and clip.can_seek and clip.estimated_frames
    for pair in _seek(cast(Clip, clip)) if can_seek else _scan(clip):
        count, hidden = count + 1, hidden & np.isnan(pair[0].planes[0])
        yield pair
    if hidden.any():  # by NaN in all of those, so look for the few frames that show it
        with closing(clip.frames()) as frames:
            for before, frame in pairwise(frames):
                if (hidden & ~np.isnan(frame.planes[0])).any():
                    count, hidden = count + 1, hidden & np.isnan(frame.planes[0])
                    yield [frame, before]
                    if count == _MOST_FRAMES or not hidden.any():
                        break


def _seek(clip: Clip) -> Iterator[list[Frame]]:
    last = max(0, 1 - 4 / (clip.estimated_frames or 1))
    times = [clip.time_at(share) for share in np.linspace(0, last, _SPREAD_FRAMES).tolist()]

    def pair_near(time: float) -> list[Frame]:
        keyframe = clip.keyframe_time(time)  # which needs no others decoded first
        start = keyframe if time - keyframe < (times[1] - times[0]) / 2 else time
        try:
            with closing(clip.between(start, np.inf)) as frames:
                return list(islice(frames, 2))
        except InputError:  # the clip is shorter than it says, or is damaged here
            return []

    return (pair for pair in ordered_map(pair_near, times) if len(pair) == 2)


def _scan(clip: Readable) -> Iterator[list[Frame]]:
    count = clip.estimated_frames or sum(1 for _ in clip.frames((2, 2)))
    wanted = set(np.linspace(1, count - 1, _SPREAD_FRAMES).astype(int).tolist())
    with closing(clip.frames()) as frames:
        for number, (before, frame) in enumerate(pairwise(frames), 1):
            if number in wanted:
                yield [frame, before]
