"""Rendered clips with exact masks. Frames are (n, H, W) floats from 0 to 255 until `filmed`."""

import math
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.media.making import encode, yuv

HEIGHT, WIDTH = 72, 96


def texture(seed=0, shape=(HEIGHT, WIDTH), grain=2.0, mean=130, spread=25):
    values = np.random.default_rng(seed).standard_normal(shape).astype(np.float32)
    values = cv2.GaussianBlur(values, (0, 0), grain)
    return mean + spread * values / values.std()


def still(count, scene=None):
    return np.repeat((texture() if scene is None else scene)[None], count, axis=0)


def place(frames, lefts, top=24, size=(24, 10), level=25, spread=10):
    """Paint a figure at each frame's `left`, or leave it out for None. Returns its masks."""
    figure = texture(7, size, 1, level, spread)
    masks = np.zeros(frames.shape, bool)
    for frame, mask, left in zip(frames, masks, lefts, strict=True):
        if left is not None:
            place = np.s_[top : top + size[0], int(left) : int(left) + size[1]]
            frame[place], mask[place] = figure, True
    return masks


def crossing(count, first=0, last=None, span=(0, WIDTH - 10)):
    """The lefts of a figure that is there from frame `first` up to `last`."""
    last = count if last is None else last
    return [None] * first + list(np.linspace(*span, last - first)) + [None] * (count - last)


def filmed(frames, noise=1.5):
    grain = np.random.default_rng(1).standard_normal(frames.shape, np.float32)
    return np.rint(frames + noise * grain).clip(0, 255).astype(np.uint8)


def in_colour(frames):
    return np.stack([np.rint(frames * np.float32(k)).astype(np.uint8) for k in (1, 0.9, 0.7)], -1)


def f_measure(found, truth):
    return 2 * np.count_nonzero(found & truth) / (np.count_nonzero(found) + truth.sum())


def photograph(size):
    """The sample photograph in grey, as floats."""
    photo = cv2.imread(
        str(Path(__file__).parents[2] / "sample_media/photo.png"), cv2.IMREAD_GRAYSCALE
    )
    return 30 + 0.8 * cv2.resize(photo, size, interpolation=cv2.INTER_CUBIC).astype(np.float32)


def walker(shape, x, feet, height, phase):
    """The mask of a figure in mid-stride."""
    mask = np.zeros(shape, np.uint8)
    swing = math.sin(phase)
    limbs = [((0, 0.88), (0, 0.92), 0.14), ((0, 0.75), (0, 0.48), 0.2)]
    for side in (-1, 1):
        limbs.append(((0.03 * side, 0.45), (side * (0.04 + 0.16 * swing**2), 0.04), 0.08))
        limbs.append(((0, 0.74), (side * (0.08 + 0.1 * swing**2), 0.48), 0.06))
    for *ends, width in limbs:
        start, end = ((round(x + dx * height), round(feet - dy * height)) for dx, dy in ends)
        cv2.line(mask, start, end, 1, max(1, round(width * height)))
    return mask > 0


def walk(frames, places, height, feet=None, level=25):
    """Paint a walker at each frame's place across, or leave it out for None. Returns its masks."""
    shape, masks = frames.shape[1:], np.zeros(frames.shape, bool)
    cloth = texture(7, shape, height / 25, level, 7)
    for frame, mask, x in zip(frames, masks, places, strict=True):
        if x is not None:
            mask[:] = walker(shape, x, feet or 0.85 * shape[0], height, 5 * x / height)
            frame[mask] = np.roll(cloth, round(x), axis=1)[mask]
    return masks


def recorded(path, frames, noise=2, rate=25, options=""):
    """The frames as a colour video, stored by x264."""
    encoding = f"-c:v libx264 -preset veryfast {options} {yuv()}"
    return encode(path, encoding, in_colour(filmed(frames, noise)), rate=rate)


def car(frames, lefts, top=84):
    """Paint a dark car of 44x20 at each frame's `left`, which may lie outside, or None."""
    body = texture(3, (20, 44), 2, 30, 8)
    for frame, left in zip(frames, lefts, strict=True):
        if left is not None:
            part = frame[top : top + 20, max(0, int(left)) : int(left) + 44]
            part[:] = body[:, max(0, -int(left)) :][:, : part.shape[1]]


def spans(*times, within=0.3):
    """What a list of events is to equal."""
    return [pytest.approx(each, abs=within) for each in times]
