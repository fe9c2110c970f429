"""Each method's way through a clip: its windows, and for each a fitted model."""

from collections import deque
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import NamedTuple

import numpy as np

from mfcli.background.model import Model
from mfcli.background.reading import WINDOW_FRAMES, read_windows
from mfcli.background.robust import RobustModel
from mfcli.background.stretches import WHOLE, Excerpt, Stretch, count_stretches, divide
from mfcli.background.survey import Survey
from mfcli.background.textbook.nmf import NmfModel
from mfcli.background.textbook.pcp import PcpModel, whole_clip
from mfcli.background.textbook.svd import SvdModel
from mfcli.media.source import Clip
from mfcli.progress import Progress
from mfcli.separation.alternation import alternate
from mfcli.separation.segmentation.network import shipped_segmenter
from mfcli.separation.settings import Settings
from mfcli.separation.sinks.base import Needs


class Fitted(NamedTuple):
    model: Model
    statistics: np.ndarray | None
    """What the segmenter needs to know of the window. None if it is not to be segmented."""


def most_stretches(clip: Clip, method: str) -> int:
    return 1 if method == "pcp" else count_stretches(clip, WINDOW_FRAMES)


def stretches_of(clip: Clip, settings: Settings) -> Iterable[Stretch]:
    """Only `rpca` has any use for context."""
    if settings.method == "pcp":
        return [WHOLE]
    return divide(clip, WINDOW_FRAMES, has_margins=settings.method == "rpca")


def fit_windows(
    clip: Clip,
    stretch: Stretch,
    survey: Survey,
    settings: Settings,
    needs: Needs,
    progress: Progress,
) -> Generator[Fitted]:
    with closing(_models(clip, stretch, survey, settings, progress)) as models:
        for model in models:
            yield Fitted(model, _fit(model, needs))


def _models(
    clip: Clip, stretch: Stretch, survey: Survey, settings: Settings, progress: Progress
) -> Generator[Model]:
    method, rank, seed, robust = settings.method, settings.rank, settings.seed, None
    known = clip.format.from_picture(settings.background) if settings.background else None
    if method == "pcp":
        windows = whole_clip(clip, progress)
    else:
        read = clip if stretch == WHOLE else Excerpt(clip, stretch)
        windows = read_windows(read, progress, WINDOW_FRAMES, method != "rpca", stretch, survey)
    with closing(windows):
        for window in windows:
            match method:
                case "rpca":
                    yield (robust := RobustModel(window, rank, seed, robust, known))
                case "pcp":
                    yield PcpModel(window, settings.lam, progress)
                case "svd":
                    yield SvdModel(window, rank, seed)
                case "nmf":
                    yield NmfModel(window, rank, seed)


def _fit(model: Model, needs: Needs) -> np.ndarray | None:
    if not (model.is_weighted or Needs.MASKS in needs):
        return None
    samples, statistics = model.window.observe_samples(), None
    if model.window.kind == "scene":
        backgrounds, weights, statistics = deque(
            alternate(samples, model.fit, shipped_segmenter), 1
        )[0]
    else:
        weights = np.ones_like(samples.previous)
        backgrounds = model.fit(samples, weights, is_rough=False)
    model.find_plate(samples, backgrounds, weights, bool(needs & (Needs.BACKGROUND | Needs.PLATE)))
    return statistics if Needs.MASKS in needs else None
