"""Training the network on crops of the examples."""

from collections.abc import Iterable, Iterator
from itertools import cycle, repeat
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mfcli.background.bands import COARSE, LUMA
from mfcli.background.filters import dilated
from mfcli.background.samples import Comparison
from mfcli.separation.segmentation.attention import MARGIN, changes
from mfcli.separation.segmentation.mosaic import Mosaic
from mfcli.separation.segmentation.network import GHOST
from mfcli.separation.segmentation.statistics import Plane
from scripts.segmenter.examples import BACKGROUND, FRAME, PREVIOUS
from scripts.segmenter.network import UNet, features

_STATISTICS, _LABELS = slice(PREVIOUS.stop, -6), slice(-6, None)  # in an example
_CROP, _BATCH_PIXELS = 80, 64_000
_SHAPES = (_CROP, _CROP), (_CROP, _CROP), (48, _CROP), (32, 40)  # of crops; mosaics can be small
_MUON_RATE, _ADAM_RATE, _WEIGHT_DECAY = 0.0025, 0.0012, 0.02
_WARM_UP, _COOL_DOWN = 300, 0.35  # steps; share of the steps
_LEAST_TRACE, _TRACE_REACH = 2, 8  # levels above the noise; pixels of the bands
_MOST_EXAMPLES = 27_000  # about 11 GB
_PRECISION = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
# The features are kept as bytes, which spares each step much of its memory traffic.
_STEPS_PER_UNIT = torch.tensor([127] * 20 + [28] * 12)
# For the four pixels of a block, the ghost and the disturbance, in every pixel of a crop.
_ENTROPY_WEIGHTS = torch.tensor([0.75, 0.75, 0.75, 0.75, 3, 0.5]).repeat(_CROP**2)
_IS_OBJECT = torch.tensor([1.0, 1, 1, 1, 0, 0]).repeat(_CROP**2)


class Examples:
    """The latest examples, in memory. Those that the network gets wrong are drawn more often."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._items: list[tuple[np.ndarray, np.ndarray]] = []
        self._losses = np.zeros(0)

    def add(self, paths: Iterable[Path]) -> None:
        for path in paths:
            with np.load(path) as file:
                statistics = file["statistics"].astype(np.float32)
                frames = file["inputs"].astype(np.float32)
                examples = [
                    np.concatenate([inputs, statistics, _evident(inputs, labels, statistics)])
                    for inputs, labels in zip(frames, file["labels"], strict=True)
                ]
            self._items += map(_as_bytes, [*examples, *_mosaics(examples)])
        self._losses = np.append(self._losses, np.ones(len(self._items) - len(self._losses)))
        self._items, self._losses = self._items[-_MOST_EXAMPLES:], self._losses[-_MOST_EXAMPLES:]

    def batch(self) -> tuple[np.ndarray, Tensor, Tensor]:
        """The numbers of some examples, and crops of their features and labels, channels last."""
        # Capped, since the very hardest are those whose objects cannot be seen at all.
        odds = np.cumsum(self._losses.clip(0.1, 0.5))
        shape = self._rng.choice(_SHAPES)
        chosen = np.searchsorted(
            odds, self._rng.uniform(0, odds[-1], _BATCH_PIXELS // shape.prod())
        )
        crops = map(self._crop, chosen, repeat(shape), cycle([False, True]))
        inputs, labels = (np.stack(each) for each in zip(*crops, strict=True))
        x = torch.from_numpy(inputs).to(_PRECISION).div_(_STEPS_PER_UNIT.to(_PRECISION))
        return chosen, x, torch.from_numpy(labels)

    def report(self, chosen: np.ndarray, losses: np.ndarray) -> None:
        self._losses[chosen] += 0.5 * (losses - self._losses[chosen])

    def _crop(
        self, index: int, shape: np.ndarray, is_mirrored: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        inputs, labels = self._items[index]
        room = np.subtract(labels.shape[:2], shape)
        corner = self._rng.integers(0, room + 1)
        sought = labels[..., self._rng.choice([0, GHOST])]
        points = np.argwhere(sought if sought.any() else labels[..., 0])
        if self._rng.random() < 0.6 and len(points):
            point = points[self._rng.integers(len(points))]
            corner = np.clip(point - self._rng.integers(8, shape - 8), 0, room)
        box = np.s_[corner[0] : corner[0] + shape[0], corner[1] : corner[1] + shape[1]]
        if not is_mirrored:
            return inputs[box], labels[box]
        mirrored = cv2.flip(inputs[box], 1), cv2.flip(labels[box], 1)
        for each in mirrored:  # the first four channels are the pixels of a block, row by row
            each[..., :4].view(np.uint16).byteswap(inplace=True)
        return mirrored


def _mosaics(examples: list[np.ndarray]) -> Iterator[np.ndarray]:
    """What has changed in a scene's frames, packed as closely as the segmenter packs it."""
    comparisons = (Comparison(x[FRAME], x[BACKGROUND], x[PREVIOUS][0]) for x in examples)
    found = (changes(each, examples[0][_STATISTICS]) for each in comparisons)
    nothing = np.zeros(examples[0].shape[1:], bool)
    mask = np.vstack([each.anything if each else nothing for each in found])
    if 0 < mask.mean() < 1 / 4:
        planes = Mosaic(mask, MARGIN, _CROP).of(np.concatenate(examples, axis=1))
        room = [(0, max(0, _CROP - side)) for side in planes.shape[1:]]
        yield np.pad(planes, [(0, 0), *room], "wrap")


def _as_bytes(example: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its features and its labels, channels last."""
    planes = torch.from_numpy(example)[None]
    x = features(*(planes[:, each] for each in (FRAME, BACKGROUND, PREVIOUS, _STATISTICS)))
    x = (x[0].permute(1, 2, 0) * _STEPS_PER_UNIT).round().clamp(-127, 127)
    return x.to(torch.int8).contiguous().numpy(), cv2.merge(example[_LABELS].astype(np.uint8))


def _evident(inputs: np.ndarray, labels: np.ndarray, statistics: np.ndarray) -> np.ndarray:
    """The labels, less objects that the background has taken in without a trace.

    To be asked for those teaches the network to see things in frames that match their background.
    """
    residual = inputs[FRAME][COARSE] - inputs[BACKGROUND][COARSE]
    noise = np.exp(statistics[Plane.NOISE])
    size = np.linalg.norm(cv2.blur(cv2.merge(residual), (3, 3)), axis=2)
    covered = (labels[5] > 0).view(np.uint8)
    specks = covered - cv2.morphologyEx(covered, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    traces = covered * (size > _LEAST_TRACE + 1.5 * noise)
    traces |= specks * (np.abs(residual[LUMA]) > _LEAST_TRACE + 2.5 * noise)  # the blur hides them
    near = dilated(traces, _TRACE_REACH)
    return np.stack([*(labels[:4] * near), labels[4], labels[5] * near])


def losses(network: UNet, inputs: Tensor, labels: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=_PRECISION is torch.bfloat16):
        logits = network(inputs.permute(0, 3, 1, 2))
    return _losses(logits.permute(0, 2, 3, 1).flatten(1), labels.flatten(1))


@torch.compile(dynamic=False)
def _losses(logits: Tensor, labels: Tensor) -> Tensor:
    """For each crop, cross-entropy plus Dice, which gives a speck the weight of a lorry."""
    logits = logits.float()
    truth = ((labels / 255 - 0.42) * 3 + 0.5).clamp(
        0, 1
    )  # a pixel that is nearly half covered counts
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    weights, is_object = (each[: logits.shape[1]] for each in (_ENTROPY_WEIGHTS, _IS_OBJECT))
    found, objects = logits.sigmoid() * is_object, truth * is_object
    dice = (found - objects).square().sum(1) / ((found.square() + objects.square()).sum(1) + 3)
    return 6 * (entropy * weights).mean(1) + 0.5 * dice


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised by Newton-Schulz iterations (Jordan and others, 2024).

    PyTorch's own takes only matrices, and not convolution kernels.
    """

    def __init__(self, kernels: list[Tensor], rate: float) -> None:
        super().__init__(kernels, {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            momentum.lerp_(kernel.grad, 0.07)
            X = kernel.grad.lerp(momentum, 0.93).flatten(1)
            X = (X / (X.norm() + 1e-12)).to(_PRECISION)
            for _ in range(4):
                gram = X @ X.T
                X = torch.addmm(
                    X, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), X, beta=3.4445
                )
            kernel.mul_(1 - group["lr"] * _WEIGHT_DECAY).sub_(
                X.view(kernel.shape), alpha=group["lr"]
            )


class Trainer:
    """Trains from the seed for `steps` in all, or goes on from `checkpoint` if that exists."""

    def __init__(self, steps: int, seed: int, checkpoint: Path) -> None:
        torch.manual_seed(seed)
        self.network, self.step = UNet().to(memory_format=torch.channels_last), 0
        self._steps, self._checkpoint = steps, checkpoint
        parameters = list(self.network.parameters())
        kernels = [p for p in parameters if p.ndim == 4 and min(p.shape[:2]) >= 16]
        others = [p for p in parameters if all(p is not kernel for kernel in kernels)]
        adam = torch.optim.AdamW(others, _ADAM_RATE, weight_decay=0, fused=True)
        self._optimizers = Muon(kernels, _MUON_RATE), adam
        if checkpoint.exists():
            self.step, *states = torch.load(checkpoint)
            for part, state in zip((self.network, *self._optimizers), states, strict=True):
                part.load_state_dict(state)

    def run(self, examples: Examples, count: int) -> float:
        """Take so many steps, save the checkpoint, and return the mean loss."""
        mean = np.mean([self._take_step(examples) for _ in range(count)])
        states = [part.state_dict() for part in (self.network, *self._optimizers)]
        torch.save([self.step, *states], self._checkpoint)
        return float(mean)

    def _take_step(self, examples: Examples) -> float:
        self.step += 1
        left = (self._steps - self.step) / (_COOL_DOWN * self._steps)
        pace = min(1, self.step / _WARM_UP, left + 0.01)
        chosen, inputs, labels = examples.batch()
        each = losses(self.network, inputs, labels)
        self.network.zero_grad()
        each.mean().backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2, foreach=True)
        for optimizer, rate in zip(self._optimizers, (_MUON_RATE, _ADAM_RATE), strict=True):
            optimizer.param_groups[0]["lr"] = rate * pace
            optimizer.step()
        examples.report(chosen, each.detach().numpy())
        return each.mean().item()
