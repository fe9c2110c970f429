"""Masks for frames as they arrive: the path of `separate`, run causally."""

from collections import deque

import numpy as np

from mfcli.background import cuts
from mfcli.background.online import OnlineModel
from mfcli.background.pyramid import Pyramid
from mfcli.background.window import Framing
from mfcli.media.frames import Planes
from mfcli.separation.alternation import alternate, fitted, judge, stillness, weights_from
from mfcli.separation.segmentation.masks import Segmentation, find_logits, segment
from mfcli.separation.segmentation.network import shipped_segmenter
from mfcli.separation.settings import Settings

_FIRST_FIT, _REFIT_EVERY, _LONGEST_DELAY = 4, 8, 16  # samples
_JUDGED_AGAIN = 6  # samples in a refit; the others keep the weights that an earlier model gave
_VAST, _UNCHANGED = 0.25, 0.9  # of the frame; of such a mask
_STUCK = 75  # frames; a vast mask that stands for so long is new light, or a camera that was moved


class LiveSegmenter:
    """The alternation goes on for ever: each refit is weighted by what the last model found."""

    def __init__(self, pyramid: Pyramid, settings: Settings) -> None:
        self.framing, self._settings = Framing(pyramid, None), settings
        self._scope, self._cuts = settings.scope(pyramid), cuts.CutWatcher(pyramid)
        self._known = settings.background and pyramid.full.from_picture(settings.background)
        self._model: OnlineModel | None = None
        self._statistics: np.ndarray | None = None
        self._due = self._standing = 0
        self.is_new_scene = True
        """Whether the latest frame began one, or may have."""

    def __call__(self, planes: Planes, is_late: bool) -> Segmentation | None:
        """What is in the next working frame. A late frame puts a refit off for a while."""
        verdict = self._cuts.judge(planes)
        self.is_new_scene = verdict != "same" or self._model is None
        if verdict == "doubtful":
            return None
        if verdict == "cut" or self._model is None:
            self._start(planes)
        model = self._model
        assert model
        seen = model.observe(planes)
        delay = _LONGEST_DELAY if is_late and self._statistics is not None else 0
        if model.sampled >= self._due + delay:
            self._statistics = self._refit(model)
            self._due = model.sampled + min(model.sampled, _REFIT_EVERY)
        if self._statistics is None:
            return None
        comparison = seen.compared(0, model.backgrounds(seen)[0])
        logits = find_logits(comparison, self._statistics, self._settings.sensitivity)
        model.update(comparison, *(judged := judge(comparison, logits, self._statistics)))
        if (latest := model.past[-1]).seen is seen:
            latest.judged, latest.judged_at = judged, model.sampled
        found = segment(self.framing, 0, comparison, logits, self._scope)
        if self._is_stuck(found):
            self._model = None
        return found

    def _start(self, planes: Planes) -> None:
        pyramid, scene = self.framing.pyramid, None
        if self._known and not cuts.differ(
            *(cuts.thumbnail(p, pyramid) for p in (self._known, planes))
        ):
            scene = pyramid.reduced(self._known, pyramid.working.size)
        self._model = OnlineModel(pyramid, self._settings.rank, self._settings.seed, scene)
        self._statistics, self._due, self._standing = None, _FIRST_FIT, 0

    def _refit(self, model: OnlineModel) -> np.ndarray:
        samples = model.samples()
        if self._statistics is None:
            return deque(alternate(samples, model.fit, shipped_segmenter), 1)[0].statistics
        stalest = sorted(model.past, key=lambda each: each.judged_at)
        for each in stalest[: _JUDGED_AGAIN + sum(each.judged is None for each in stalest)]:
            sample = each.seen.compared(0, model.backgrounds(each.seen)[0])
            logits = shipped_segmenter()(sample, self._statistics)
            each.judged = judge(sample, logits, self._statistics)
            each.judged_at = model.sampled
        weights = weights_from([each.judged for each in model.past if each.judged is not None])
        if model.is_forgetting:  # what has rested all along becomes background
            weights = np.where(weights.sum(axis=0) < 1, stillness(samples), weights)
        return fitted(samples, model.fit, weights, is_rough=False).statistics

    def _is_stuck(self, found: Segmentation | None) -> bool:
        if found is None or found.coverage < _VAST or self._known:
            self._standing = 0
            return False
        mask = found.objects > 0
        if not self._standing or (mask & self._mask).sum() < _UNCHANGED * (mask | self._mask).sum():
            self._standing = 0
            self._mask: np.ndarray = mask
        self._standing += 1
        return self._standing > _STUCK
