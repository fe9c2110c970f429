"""The robust subspace for frames that arrive one by one. It knows only the past."""

from dataclasses import dataclass

import numpy as np

from mfcli.background.bands import LUMA
from mfcli.background.pyramid import Pyramid
from mfcli.background.rpca import refit
from mfcli.background.samples import Comparison, Observations, View, observe
from mfcli.background.subspace import Subspace
from mfcli.media.frames import Planes

_SAMPLES = 32
_WIDEST_SPACING = 128  # frames, so that the samples span a few minutes
_RATE, _GHOST_RATE = 0.03, 0.5  # shares of a frame's residual, by which the scene follows it


@dataclass
class PastFrame:
    seen: Observations
    judged: np.ndarray | None = None
    """What the model's user has made of it, if anything."""
    judged_at: int = 0


class OnlineModel:
    """Each frame updates the subspace a little. Now and then it is fitted anew to the samples.

    Those are spread evenly over the past, as far back as the widest spacing takes them.
    """

    _subspace: Subspace

    def __init__(
        self, pyramid: Pyramid, rank: int | None, seed: int, scene: np.ndarray | None
    ) -> None:
        """`scene` is the bands of the empty scene, if that is known."""
        self._pyramid, self._rank, self._seed, self._scene = pyramid, rank, seed, scene
        self.past: list[PastFrame] = []
        """The samples."""
        self._luma: np.ndarray | None = None
        self._spacing, self._frames = 1, 0
        self.sampled = 0
        """How many frames have become samples, in all."""

    @property
    def is_forgetting(self) -> bool:
        """Whether samples are being dropped, so that a place may have been covered in all."""
        return self._frames > _SAMPLES * _WIDEST_SPACING and self._scene is None

    def observe(self, planes: Planes) -> Observations:
        """Take in the next working frame."""
        seen = observe([view := View(planes)], [view], self._pyramid, None)
        if self._luma is not None:
            seen.previous[0] = self._luma
        self._luma = seen.frames[0, LUMA]
        if self._frames % self._spacing == 0:
            if len(self.past) == _SAMPLES and self._spacing < _WIDEST_SPACING:
                self.past, self._spacing = self.past[::2], 2 * self._spacing
            self.past = [*self.past[1 - _SAMPLES :], PastFrame(seen)]
            self.sampled += 1
        self._frames += 1
        return seen

    def samples(self) -> Observations:
        frames, previous, visible = zip(*(each.seen for each in self.past), strict=True)
        shown = None
        if any(each is not None for each in visible):
            shown = np.vstack(
                [np.ones_like(previous[0], bool) if v is None else v for v in visible]
            )
        return Observations(np.vstack(frames), np.vstack(previous), shown)

    def fit(self, samples: Observations, weights: np.ndarray, is_rough: bool) -> np.ndarray:
        """As `Model.fit`."""
        self._subspace = refit(
            samples.frames, weights, is_rough, self._rank, self._seed, self._scene
        )
        return self._subspace.predict(self._subspace.project(samples.frames, weights).relit)

    def backgrounds(self, seen: Observations) -> np.ndarray:
        relit = self._subspace.project(seen.frames, seen.visible).relit
        self._gain = float(relit[-1, 0])
        return self._subspace.predict(relit)

    def update(self, latest: Comparison, clear: np.ndarray, revealing: np.ndarray) -> None:
        """Follow a frame slowly where it is `clear`, and at once where it shows up a ghost."""
        rates = np.maximum(_RATE * clear, _GHOST_RATE * revealing)
        self._subspace.update(latest.frame - latest.background, self._gain, rates)
