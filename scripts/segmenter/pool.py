"""The latest examples, in the memory of the device that trains, and random crops of them."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from scripts.segmenter.packing import ANCHORS, STEPS_PER_UNIT, Packed

_PIXELS_PER_SCENE, _EXAMPLES_PER_SCENE = 145_000, 14  # a little over the mean
_ANCHORED = 0.6  # of the crops
_MIRRORED_BLOCK = [1, 0, 3, 2]


class Pool:
    """Holds `stages` of `scenes` each. Examples that the network gets wrong are drawn more often.

    Its tensors keep their places and sizes, and it asks nothing of the host, as a CUDA graph needs.
    """

    def __init__(self, stages: int, scenes: int, device: torch.device) -> None:
        pixels, count = scenes * _PIXELS_PER_SCENE, scenes * _EXAMPLES_PER_SCENE
        self._device = device
        with device:
            self._features = torch.empty(stages, pixels, len(STEPS_PER_UNIT), dtype=torch.int8)
            self._labels = torch.empty(stages, pixels, 6, dtype=torch.uint8)
            self._starts = torch.zeros(stages, count, dtype=torch.long)
            self._shapes = torch.zeros(stages, count, 2, dtype=torch.long)
            self._anchors = torch.zeros(stages, count, ANCHORS, 2, dtype=torch.long)
            self._losses, self._is_held = torch.zeros(2, stages, count)
            self._mirrored_block = torch.tensor(_MIRRORED_BLOCK)
        self._units = (1 / STEPS_PER_UNIT).to(device)

    def add(self, stage: int, paths: list[Path]) -> None:
        """They take the place of the oldest stage. Any for which there is no room are left out."""
        slot, (room, most) = (
            stage % len(self._starts),
            (self._labels.shape[1], self._starts.shape[1]),
        )
        self._is_held[slot], self._losses[slot] = 0, 1
        pixel = number = 0
        for path in paths:
            with np.load(path) as file:
                features, labels, shapes, anchors = map(torch.from_numpy, Packed(**file))
            pixels, numbers = slice(pixel, pixel + len(labels)), slice(number, number + len(shapes))
            if pixels.stop > room or numbers.stop > most:
                break
            self._features[slot, pixels], self._labels[slot, pixels] = features, labels
            areas = shapes.prod(1)
            self._starts[slot, numbers] = slot * room + pixel + areas.cumsum(0) - areas
            self._shapes[slot, numbers], self._anchors[slot, numbers] = shapes, anchors
            pixel, number = pixels.stop, numbers.stop
        self._is_held[slot, :number] = 1

    def batch(
        self, count: int, shape: tuple[int, int], precision: torch.dtype
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The numbers of some examples, and crops of their features and labels, channels last."""
        with self._device:
            # Capped, since the very hardest are those whose objects cannot be seen at all.
            odds = (self._losses.clip(0.1, 0.5) * self._is_held).flatten().double().cumsum(0)
            chosen = torch.searchsorted(odds, (1 - torch.rand(count, dtype=odds.dtype)) * odds[-1])
            shapes = self._shapes.flatten(0, 1)[chosen]
            anchors = self._anchors.flatten(0, 1)[chosen, torch.randint(ANCHORS, (count,))]
            is_anchored = torch.rand(count) < _ANCHORED
            rows, columns = (
                _span(side, shapes[:, axis], anchors[:, axis], is_anchored)
                for axis, side in enumerate(shape)
            )
        half = count // 2  # the first half are mirrored
        columns[:half] = columns[:half].flip(1)
        row_starts = self._starts.flatten()[chosen, None] + rows * shapes[:, 1:]
        pixels = row_starts[:, :, None] + columns[:, None]
        # Whole words are gathered much faster than bytes.
        features = self._features.flatten(0, 1).view(torch.long)[pixels].view(torch.int8)
        labels = self._labels.flatten(0, 1).view(torch.int16)[pixels].view(torch.uint8)
        for each in (features, labels):  # the first four channels are the pixels of a block
            each[:half, ..., :4] = each[:half].index_select(3, self._mirrored_block)
        return chosen, features.to(precision).mul_(self._units.to(precision)), labels

    def report(self, chosen: Tensor, losses: Tensor) -> None:
        known = self._losses.view(-1)
        known.index_copy_(0, chosen, (known[chosen] + losses) / 2)


def _span(side: int, lengths: Tensor, anchors: Tensor, is_anchored: Tensor) -> Tensor:
    """For each example, `side` rows or columns in a row: around its anchor, or anywhere."""
    room = lengths - side
    anywhere = (torch.rand(len(room)) * (room + 1)).long()
    around = anchors - torch.randint(8, side - 8, room.shape)
    firsts = torch.where(is_anchored, around, anywhere).clip(min=0).minimum(room)
    return firsts[:, None] + torch.arange(side)
