"""The restoration filter."""

import numpy as np
import torch
from descent import descend
from shared import analysed, save_table
from torch import nn
from torch.nn.functional import conv2d, pixel_shuffle, pixel_unshuffle

from mfcli.compression.patches.encoder import quantise_image
from mfcli.compression.patches.rendering import Renderer
from mfcli.compression.patches.restoration import HINTS, REACH
from mfcli.compression.patches.tiles import Tile

ROUNDS = 30_000
BATCH = 12
VARIANTS = 6
CROP = 64
BANDS, STATE = 32, 16
OUTPUT_SCALE = 0.35

Example = tuple[torch.Tensor, torch.Tensor, torch.Tensor]
"""Decoded planes and their hints, both with a border, and the error without one."""


class Filter(nn.Module):
    """The layers of `restoration.estimate_error`. Kernels are kept flat, as Muon wants them."""

    def __init__(self) -> None:
        super().__init__()
        self.shapes = {
            "split": (BANDS, 12, 3, 3),
            "judge": (STATE, BANDS + HINTS, 1, 1),
            "spread0": (STATE, STATE, 3, 3),
            "spread1": (STATE, STATE, 3, 3),
            "gate0": (BANDS, STATE, 1, 1),
            "mix": (BANDS, BANDS, 1, 1),
            "gate1": (BANDS, STATE, 1, 1),
            "merge": (12, BANDS, 3, 3),
        }
        kernels = {n: torch.randn(s) / np.sqrt(3 * np.prod(s[1:])) for n, s in self.shapes.items()}
        kernels["split"] *= 2
        kernels["split"][: BANDS * 2 // 3, 4:] *= 0.1  # most bands start on luma
        kernels["mix"] = 0.3 * kernels["mix"] + torch.eye(BANDS)[..., None, None]
        kernels["merge"] = -0.05 * kernels["split"].transpose(0, 1).flip(2, 3)
        self.kernels = nn.ParameterDict({name: each.flatten(1) for name, each in kernels.items()})
        biases = {"judge": 0.0, "spread0": 0.0, "spread1": 0.0, "gate0": 0.5, "gate1": 1.0}
        self.biases = nn.ParameterDict(
            {name: torch.full(self.shapes[name][:1], value) for name, value in biases.items()}
        )

    def kernel(self, name: str) -> torch.Tensor:
        kernel = self.kernels[name]
        if name == "split":  # blind to the level of each plane
            by_plane = kernel.view(BANDS, 3, -1)
            kernel = 1.3 * (by_plane - by_plane.mean(2, keepdim=True))
        return kernel.view(self.shapes[name]) * (OUTPUT_SCALE if name == "merge" else 1)

    def layer(self, name: str, values: torch.Tensor) -> torch.Tensor:
        return conv2d(values, self.kernel(name), self.biases.get(name))

    def forward(self, planes: torch.Tensor, hints: torch.Tensor) -> torch.Tensor:
        cells = pixel_unshuffle(planes, 2).contiguous(memory_format=torch.channels_last)
        bands = nn.functional.hardtanh(self.layer("split", cells)).bfloat16()
        hints = hints[..., 1:-1, 1:-1].contiguous(memory_format=torch.channels_last)
        with torch.autocast("cpu", torch.bfloat16):
            state = self.layer("judge", torch.cat([bands.abs(), hints], 1)).relu()
            for name in ("spread0", "spread1"):
                state = self.layer(name, state).relu() + state[..., 1:-1, 1:-1]
            noise = self.layer("mix", bands[..., 2:-2, 2:-2] * self.layer("gate0", state))
            return pixel_shuffle(self.layer("merge", noise * self.layer("gate1", state)), 2)


def fit(corpus: list[np.ndarray], rng: np.random.Generator) -> None:
    examples = _gather_examples(corpus, rng)
    model = Filter()

    def backward() -> None:
        crops = [_crop(examples[index], rng) for index in rng.integers(len(examples), size=BATCH)]
        planes, hints, errors = map(torch.stack, zip(*crops, strict=True))
        # Gains count in decibels, so a quiet picture matters more than its error suggests.
        weights = (errors.float().square().mean((1, 2, 3), keepdim=True) + 0.05) ** -0.5
        (10 * weights * (model(planes, hints) - errors.float()).square()).mean().backward()

    descend(model.parameters(), backward, ROUNDS, 0.005)
    _save(model)


def _gather_examples(corpus: list[np.ndarray], rng: np.random.Generator) -> list[Example]:
    examples = []
    for pixels, analysis, step in analysed(corpus * VARIANTS, rng):
        rows, columns = analysis.levels[0].grid
        renderer = Renderer(quantise_image(analysis, step))
        planes, hints = renderer.filter_inputs(Tile(0, rows, 0, columns))
        original = analysis.colour.to_planes(pixels) / np.float32(step)
        channels, height, width = original.shape
        errors = original - planes[:, REACH : REACH + height, REACH : REACH + width]
        planes, errors = (
            torch.from_numpy(np.pad(each, ((0, 3 - channels), (0, 0), (0, 0))))
            for each in (planes, errors)
        )
        examples.append((planes, torch.tensor(hints, dtype=torch.bfloat16), errors.half()))
    return examples


def _crop(example: Example, rng: np.random.Generator) -> Example:
    planes, hints, errors = example
    y, x = (rng.integers((side - CROP) // 2) for side in errors.shape[1:])
    cells = CROP // 2 + REACH
    return (
        planes[:, 2 * y : 2 * (y + cells), 2 * x : 2 * (x + cells)],
        hints[:, y : y + cells, x : x + cells],
        errors[:, 2 * y : 2 * y + CROP, 2 * x : 2 * x + CROP],
    )


@torch.no_grad()
def _save(model: Filter) -> None:
    """A 1x1 layer is a matrix, with its biases as a last column."""
    arrays = {}
    for name in model.shapes:
        kernel, biases = model.kernel(name).squeeze(2, 3), model.biases.get(name)
        if biases is not None and kernel.ndim == 2:
            kernel = torch.column_stack([kernel, biases])
        elif biases is not None:
            arrays[f"{name}.biases"] = biases.detach().numpy()
        arrays[name] = kernel.numpy()
    save_table("restoration", arrays)
