"""Training the network on crops of the examples."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from mfcli.separation.segmentation.network import DISTURBED, GHOST, OBJECT
from scripts.segmenter.network import UNet
from scripts.segmenter.packing import CROP
from scripts.segmenter.pool import Pool

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_IS_GPU = DEVICE.type == "cuda"
_PRECISION = torch.bfloat16 if _IS_GPU else torch.float32
_SHAPES = (CROP, CROP), (48, CROP), (CROP, CROP), (32, 40)  # of crops; mosaics can be small
_MUON_RATE, _ADAM_RATE, _WEIGHT_DECAY = 0.0025, 0.0012, 0.02
_WARM_UP, _COOL_DOWN = 300, 0.6  # steps; share of the steps


def losses(logits: Tensor, labels: Tensor) -> Tensor:
    """For each crop, cross-entropy plus Dice, which gives a speck the weight of a lorry.

    Both arguments are (crops, pixels, planes).
    """
    truth = ((labels / 255 - 0.42) * 3 + 0.5).clamp(0, 1)  # nearly half covered counts
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none").mean(1)
    found, objects = logits[..., OBJECT].sigmoid().flatten(1), truth[..., OBJECT].flatten(1)
    dice = (found - objects).square().sum(1) / ((found.square() + objects.square()).sum(1) + 3)
    return 3 * (entropy[:, OBJECT].mean(1) + entropy[:, GHOST]) + (entropy[:, DISTURBED] + dice) / 2


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised by Newton-Schulz iterations (Jordan and others, 2024).

    PyTorch's own takes only matrices, and not convolution kernels.
    """

    def __init__(self, kernels: list[Tensor], rate: Tensor) -> None:
        super().__init__(kernels, {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        kernels = group["params"]
        # Padded with zeros to one shape, which changes nothing, they are iterated all at once.
        shape = max(map(len, kernels)), max(kernel[0].numel() for kernel in kernels)
        gradients = kernels[0].new_zeros(len(kernels), *shape)
        for kernel, padded in zip(kernels, gradients, strict=True):
            _unpadded(padded, kernel).copy_(kernel.grad)
        momentum = self.state[kernels[0]].setdefault("momentum", torch.zeros_like(gradients))
        X = gradients.lerp(momentum.lerp_(gradients, 0.07), 0.93)
        X = (X / (X.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(_PRECISION)
        for _ in range(5):
            gram = X @ X.mT
            X = X.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), X, beta=3.4445)
        kept = 1 - group["lr"] * _WEIGHT_DECAY
        for kernel, padded in zip(kernels, X.float() * group["lr"], strict=True):
            kernel.mul_(kept).sub_(_unpadded(padded, kernel))


def _unpadded(matrix: Tensor, kernel: Tensor) -> Tensor:
    return matrix[: len(kernel), : kernel[0].numel()].unflatten(1, kernel.shape[1:])


class Trainer:
    """Trains from the seed for `steps` in all, or goes on from `checkpoint` if that exists."""

    def __init__(self, pool: Pool, steps: int, batch: int, seed: int, checkpoint: Path) -> None:
        torch.manual_seed(seed)
        torch.backends.cudnn.benchmark = True
        self.network, self.step = UNet().to(DEVICE, memory_format=torch.channels_last), 0
        self._pool, self._steps, self._batch, self._checkpoint = pool, steps, batch, checkpoint
        parameters = list(self.network.parameters())
        kernels = [p for p in parameters if p.ndim == 4 and min(p.shape[:2]) >= 16]
        others = [p for p in parameters if all(p is not kernel for kernel in kernels)]
        self._pace, self._total_loss, *rates = (torch.zeros((), device=DEVICE) for _ in range(4))
        adam = torch.optim.AdamW(others, rates[1], weight_decay=0, fused=True, capturable=_IS_GPU)
        self._optimizers = Muon(kernels, rates[0]), adam
        self._steppers: dict[tuple[int, int], Callable[[], None]] = {}
        if checkpoint.exists():
            self.step, *states = torch.load(checkpoint, DEVICE)
            for part, state in zip((self.network, *self._optimizers), states, strict=True):
                part.load_state_dict(state)

    def run(self, count: int) -> float:
        """Take so many steps, save the checkpoint, and return the mean loss."""
        self._steppers = self._steppers or {each: self._stepper(each) for each in set(_SHAPES)}
        self._total_loss.zero_()
        for _ in range(count):
            self.step += 1
            left = (self._steps - self.step) / (_COOL_DOWN * self._steps)
            self._pace.fill_(min(1, self.step / _WARM_UP, left + 0.005))
            self._steppers[_SHAPES[self.step % len(_SHAPES)]]()
        states = [part.state_dict() for part in (self.network, *self._optimizers)]
        torch.save([self.step, *states], self._checkpoint)
        return self._total_loss.item() / count

    def _stepper(self, shape: tuple[int, int]) -> Callable[[], None]:
        """A GPU replays a recorded step: its kernels take less time than launching them would."""
        step = partial(self._take_step, shape)
        if not _IS_GPU:
            return step
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(3):  # at a pace of 0, to let cuDNN choose and the optimizers allocate
                step()
        torch.cuda.synchronize()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            step()
        return graph.replay

    def _take_step(self, shape: tuple[int, int]) -> None:
        count = self._batch * CROP**2 // (shape[0] * shape[1])
        chosen, inputs, labels = self._pool.batch(count, shape, _PRECISION)
        with torch.autocast(DEVICE.type, torch.bfloat16, _IS_GPU, cache_enabled=False):
            logits = self.network(inputs.permute(0, 3, 1, 2))
        each = losses(logits.permute(0, 2, 3, 1).flatten(1, 2).float(), labels.flatten(1, 2))
        self.network.zero_grad()
        each.mean().backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2, foreach=True)
        for optimizer, rate in zip(self._optimizers, (_MUON_RATE, _ADAM_RATE), strict=True):
            optimizer.param_groups[0]["lr"].copy_(rate * self._pace)
            optimizer.step()
        self._pool.report(chosen, each.detach())
        self._total_loss += each.detach().mean()
