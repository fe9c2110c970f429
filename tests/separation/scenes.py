"""Rendered clips with exact masks. Frames are (n, H, W) floats from 0 to 255 until `filmed`."""

import cv2
import numpy as np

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
    return np.rint(frames[..., None] * [1, 0.9, 0.7]).astype(np.uint8)


def f_measure(found, truth):
    return 2 * np.count_nonzero(found & truth) / (np.count_nonzero(found) + truth.sum())
