"""Training the network on crops of the examples."""

from collections.abc import Iterable
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mfcli.background.bands import COARSE
from mfcli.background.filters import dilated
from mfcli.separation.segmentation.network import GHOST
from mfcli.separation.segmentation.statistics import Plane
from scripts.segmenter.examples import BACKGROUND, FRAME, PREVIOUS
from scripts.segmenter.network import UNet, features

_BATCH, _CROP = 10, 80
_MUON_RATE, _ADAM_RATE, _WEIGHT_DECAY = 0.0025, 0.0012, 0.02
_WARM_UP, _COOL_DOWN = 300, 0.35  # steps; share of the steps
_LEAST_TRACE, _TRACE_REACH = 2, 8  # levels above the noise; pixels of the bands
_MOST_EXAMPLES = 27_000  # about 11 GB
_PRECISION = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
# The features are kept as bytes, which spares each step much of its memory traffic.
_STEPS_PER_UNIT = torch.tensor([127] * 20 + [28] * 12)
# For the four pixels of a block, the ghost and the disturbance, in every pixel of a crop.
_ENTROPY_WEIGHTS = torch.tensor([0.75, 0.75, 0.75, 0.75, 3, 0.5]).repeat(_CROP**2) / _CROP**2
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
                statistics = torch.from_numpy(file["statistics"]).float()[None]
                noise = statistics[0, Plane.NOISE].exp().numpy()
                for inputs, labels in zip(file["inputs"], file["labels"], strict=True):
                    planes = torch.from_numpy(inputs).float()[None]
                    x = features(
                        planes[:, FRAME], planes[:, BACKGROUND], planes[:, PREVIOUS], statistics
                    )
                    x = (x[0].permute(1, 2, 0) * _STEPS_PER_UNIT).round().clamp(-127, 127)
                    self._items.append(
                        (x.to(torch.int8).contiguous().numpy(), _evident(inputs, labels, noise))
                    )
        self._losses = np.append(self._losses, np.ones(len(self._items) - len(self._losses)))
        self._items, self._losses = self._items[-_MOST_EXAMPLES:], self._losses[-_MOST_EXAMPLES:]

    def batch(self) -> tuple[np.ndarray, Tensor, Tensor]:
        """The numbers of some examples, and crops of their features and labels, channels last."""
        # Capped, since the very hardest are those whose objects cannot be seen at all.
        odds = np.cumsum(self._losses.clip(0.1, 0.5))
        chosen = np.searchsorted(odds, self._rng.uniform(0, odds[-1], _BATCH))
        crops = map(self._crop, chosen, cycle([False, True]))
        inputs, labels = (np.stack(each) for each in zip(*crops, strict=True))
        x = torch.from_numpy(inputs).to(_PRECISION).div_(_STEPS_PER_UNIT.to(_PRECISION))
        return chosen, x, torch.from_numpy(labels)

    def report(self, chosen: np.ndarray, losses: np.ndarray) -> None:
        self._losses[chosen] += 0.5 * (losses - self._losses[chosen])

    def _crop(self, index: int, is_mirrored: bool) -> tuple[np.ndarray, np.ndarray]:
        inputs, labels = self._items[index]
        room = np.subtract(labels.shape[:2], _CROP)
        corner = self._rng.integers(0, room + 1)
        sought = labels[..., self._rng.choice([0, GHOST])]
        points = np.argwhere(sought if sought.any() else labels[..., 0])
        if self._rng.random() < 0.6 and len(points):
            point = points[self._rng.integers(len(points))]
            corner = np.clip(point - self._rng.integers(8, _CROP - 8, 2), 0, room)
        box = np.s_[corner[0] : corner[0] + _CROP, corner[1] : corner[1] + _CROP]
        if not is_mirrored:
            return inputs[box], labels[box]
        mirrored = cv2.flip(inputs[box], 1), cv2.flip(labels[box], 1)
        for each in mirrored:  # the first four channels are the pixels of a block, row by row
            each[..., :4].view(np.uint16).byteswap(inplace=True)
        return mirrored


def _evident(inputs: np.ndarray, labels: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The labels, channels last, less objects that the background has taken in without a trace.

    To be asked for those teaches the network to see things in frames that match their background.
    """
    residual = np.subtract(inputs[FRAME][COARSE], inputs[BACKGROUND][COARSE], dtype=np.float32)
    size = np.linalg.norm(cv2.blur(cv2.merge(residual), (3, 3)), axis=2)
    traces = (size > _LEAST_TRACE + 1.5 * noise) & (labels[5] > 0)
    near = dilated(traces.view(np.uint8), _TRACE_REACH)
    return cv2.merge([*(labels[:4] * near), labels[4], labels[5] * near])


def losses(network: UNet, inputs: Tensor, labels: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=_PRECISION is torch.bfloat16):
        logits = network(inputs.permute(0, 3, 1, 2))
    return _losses(logits.permute(0, 2, 3, 1).flatten(1), labels.flatten(1))


@torch.compile
def _losses(logits: Tensor, labels: Tensor) -> Tensor:
    """For each crop, cross-entropy plus Dice, which gives a speck the weight of a lorry."""
    logits = logits.float()
    truth = ((labels / 255 - 0.42) * 3 + 0.5).clamp(
        0, 1
    )  # a pixel that is nearly half covered counts
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    found, objects = logits.sigmoid() * _IS_OBJECT, truth * _IS_OBJECT
    dice = (found - objects).square().sum(1) / ((found.square() + objects.square()).sum(1) + 3)
    return (entropy * _ENTROPY_WEIGHTS).sum(1) + 0.5 * dice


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
