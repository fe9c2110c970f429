"""Training examples: a scene is filmed, and the real background model is run on it."""

from functools import lru_cache
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mfcli.background import bands
from mfcli.background.rpca import refit
from mfcli.background.samples import Observations
from mfcli.background.subspace import Projection
from mfcli.separation.alternation import REFITS, Round, alternate
from mfcli.separation.segmentation.network import Segmenter
from mfcli.threads import available_cpus, share_cpus
from scripts.segmenter.packing import Example, packed, with_mosaics
from scripts.segmenter.scenes import cutouts, photographs
from scripts.segmenter.scenes.dice import Dice
from scripts.segmenter.scenes.scene import Scene

_UNSEEN = 6  # frames of a long clip that are no samples, as most frames are not
_EXAMPLES = 4, 6  # from an earlier fit, and from the last
_LEVELS = np.array([0, 128, 128], np.float32), np.ones(3, np.float32)


class Clip(NamedTuple):
    """The first `sampled` frames are the samples. `labels` have the segmenter's six planes."""

    frames: np.ndarray
    previous: np.ndarray
    labels: np.ndarray
    sampled: int
    empty_scene: np.ndarray | None


def write_examples(seed: int, pictures: Path, teacher: Path | None, folder: Path) -> None:
    """Write a scene's examples. Without a `teacher` to segment the samples, there is one fit."""
    cv2.setNumThreads(1)
    share_cpus(available_cpus())
    dice = Dice(seed)
    clip = _film(dice, pictures)
    samples = Observations(clip.frames[: clip.sampled], clip.previous[: clip.sampled])
    is_textbook = dice.chance(0.12)  # as from --method svd, which objects leave traces in
    model, examples = None, []

    def fit(samples: Observations, weights: np.ndarray, is_rough: bool) -> np.ndarray:
        nonlocal model
        if is_textbook:
            model = _PlainSvd(samples.frames, rank=2)
        else:
            model = refit(samples.frames, weights, is_rough, None, 0, clip.empty_scene)
        return model.predict(model.project(samples.frames, weights).relit)

    counts = {dice.randrange(REFITS): _EXAMPLES[0], REFITS: _EXAMPLES[1]} if teacher else {0: 6}
    for number, round_ in enumerate(alternate(samples, fit, lambda: _segmenter(teacher))):
        if number in counts:
            clip.labels[:, 4] = _ghosts(clip, round_)
            chosen = _choose(dice, clip, counts.pop(number), is_last=number == REFITS)
            frames = clip.frames[chosen]
            backgrounds = model.predict(model.project(frames).relit)
            inputs = frames, backgrounds, clip.previous[chosen, None], repeat(round_.statistics)
            examples += with_mosaics(list(map(Example, *inputs, clip.labels[chosen])))
        if not counts:
            break
    np.savez(folder / f"{seed}.npz", **packed(examples, dice.arrays)._asdict())


@lru_cache(1)
def _segmenter(weights: Path) -> Segmenter:
    return Segmenter(weights)


class _PlainSvd:
    def __init__(self, frames: np.ndarray, rank: int) -> None:
        X = frames.reshape(len(frames), -1)
        rows = np.linalg.eigh(X @ X.T)[1][:, -rank:].T @ X
        self._basis = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)

    def project(self, frames: np.ndarray, weights: np.ndarray | None = None) -> Projection:
        coefficients = frames.reshape(len(frames), -1) @ self._basis.T
        self._shape = frames.shape[1:]
        return Projection(coefficients, coefficients)

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        return (coefficients @ self._basis).reshape(-1, *self._shape)


def _timeline(dice: Dice) -> tuple[np.ndarray, np.ndarray]:
    """The times of the samples, and of other frames."""
    count = int(dice.log_uniform(8, 24) if dice.chance(0.2) else dice.uniform(24, 56))
    if dice.chance(0.4):  # a short clip, every frame of which is a sample
        return np.arange(1, count + 1) * dice.choice([1, 1, 2]), np.zeros(0, int)
    duration = int(dice.log_uniform(3 * count, 2500))
    samples = np.linspace(1, duration, count).astype(int)
    is_live = dice.chance(0.18)  # the model knows only the past
    later = (duration, duration * dice.uniform(1.05, 1.5)) if is_live else (1, duration)
    return samples, dice.arrays.uniform(*later, _UNSEEN).astype(int)


def _film(dice: Dice, pictures: Path) -> Clip:
    samples, others = _timeline(dice)
    wanted = np.concatenate([samples, others])
    before = wanted - (1 if len(others) else samples[0])
    times = np.unique([*wanted, *before])
    knows_scene = dice.chance(0.07)  # as from --background
    scene = Scene(dice, photographs.load(pictures), cutouts.load(pictures), wanted, knows_scene)
    extra = np.zeros(int(knows_scene))
    footage = scene.film(np.append(times, extra), np.append(times >= 0, extra > 0))
    height, width = scene.shape
    frames = np.empty((len(footage.frames), bands.COUNT, height // 2, width // 2), np.float32)
    for out, values in zip(frames, footage.frames, strict=True):
        luma, chroma = np.split(values, [height * width])
        planes = luma.reshape(scene.shape), *chroma.reshape(2, *out.shape[1:])
        bands.to_bands(planes, *_LEVELS, out)
    now, then = np.searchsorted(times, wanted), np.searchsorted(times, before)
    objects, shadows = (
        each[now].reshape(-1, height // 2, 2, width // 2, 2).transpose(0, 2, 4, 1, 3)
        for each in (footage.objects, footage.shadows)
    )
    labels = np.zeros(frames[now].shape, np.uint8)
    labels[:, :4] = objects.reshape(labels[:, :4].shape)
    labels[:, 5] = np.maximum(labels[:, :4].max(axis=1), shadows[:, 0, 0])
    empty_scene = frames[-1] if knows_scene else None
    return Clip(frames[now], frames[then, bands.LUMA], labels, len(samples), empty_scene)


def _ghosts(clip: Clip, round_: Round) -> np.ndarray:
    """Where a frame shows the place empty, and the model is nearer to an object that was there."""
    labels = clip.labels[: clip.sampled]
    residuals = (clip.frames[: clip.sampled] - round_.backgrounds)[:, bands.COARSE]
    covered = labels[:, :4].max(axis=1) > 127
    biases = [
        np.linalg.norm(np.einsum("nhw,nchw->chw", chosen, residuals), axis=0)
        / np.maximum(chosen.sum(axis=0), 1)
        for chosen in (covered.astype(np.float32), (~covered).astype(np.float32))
    ]
    covered_bias, empty_bias = (cv2.blur(each, (3, 3)) for each in biases)
    absorbed = (covered.mean(axis=0) > 0.15) & (empty_bias > 0.6 * covered_bias + 2)
    return 255 * (absorbed & (clip.labels[:, :4].max(axis=1) < 64))


def _choose(dice: Dice, clip: Clip, count: int, is_last: bool) -> np.ndarray:
    """Frames with something in them are likelier. The last fit serves frames that it never saw."""
    shown = clip.labels.max(axis=(2, 3)) > 127
    odds = 1.0 + 2 * shown[:, 0] + 6 * shown[:, 4]
    odds[clip.sampled :] *= 12 if is_last else 0.01
    return dice.arrays.choice(len(odds), count, replace=False, p=odds / odds.sum())
