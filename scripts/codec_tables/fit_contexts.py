"""The context networks, and the probability tables that they choose among."""

from collections import defaultdict

import numpy as np
import torch
from descent import descend
from scipy import special, stats
from shared import analysed, save_table
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from mfcli.compression.entropy import ODDS, PRECISION, SCALES, TOKEN_BASE, Coder
from mfcli.compression.patches.encoder import quantise_image
from mfcli.compression.patches.network import LARGEST_ACTIVATION, SHIFTS, largest_sum
from mfcli.compression.patches.tile_coding import TileCoder
from mfcli.compression.patches.trellis import STAGE_EDGES

ROUNDS = 4000
BATCH = 1536
VARIANTS = 9
WIDTHS = (48, 32)
TOKENS = len(TOKEN_BASE)
KNOTS = 22
INPUT_UNIT, HIDDEN_UNIT, OUTPUT_UNIT = 32, 64, 8
"""The integer that stands for 1 at each depth."""
MIDDLE_SCALE = 14


class Recorder(Coder):
    """Stands in for both the networks and the range coder, and keeps a share of what passes.

    It predicts each output's own number, so that the tables asked for say what a symbol is.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        self.passes: dict[str, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
        self._rng = rng
        self._calls: list[tuple[np.ndarray, np.ndarray]] = []
        self._open: tuple[str, np.ndarray] | None = None
        self.share = 1.0

    def predict(self, name: str, features: np.ndarray) -> np.ndarray:
        self.close()
        self._open = name, features
        return np.arange(output_count(name))[:, None].repeat(len(features), axis=1)

    def flags(self, flags: np.ndarray, odds: np.ndarray) -> np.ndarray:
        self._calls.append((flags, odds))
        return flags

    def tokens(self, tokens: np.ndarray, tables: np.ndarray) -> np.ndarray:
        self._calls.append((tokens + TOKENS * (tables % 2), tables // 2))
        return tokens

    def _exchange(self, symbols: np.ndarray, model: object, parameters: np.ndarray) -> np.ndarray:
        return symbols

    def close(self) -> None:
        """File the last pass as features and a target for each output, -1 where there is none."""
        if self._open is None:
            return
        (name, features), calls = self._open, self._calls
        targets = np.full((len(features), output_count(name)), -1, np.int8)
        everyone = rows = np.arange(len(features))
        for number, (symbols, outputs) in enumerate(calls):
            # A mode's second flag, and a stage's tokens, go only to those whose flag was set.
            leads = number == 0 or (name == "modes" and number == 2)
            targets[everyone if leads else rows, outputs] = symbols
            if leads:
                rows = everyone[symbols]
        kept = self._rng.random(len(features)) < self.share * (0.4 if name == "stage0" else 1)
        self.passes[name].append((features[kept], targets[kept]))
        self._open, self._calls = None, []


def output_count(name: str) -> int:
    return 8 if name == "modes" else 1 + int(np.diff(STAGE_EDGES)[int(name.removeprefix("stage"))])


class Model(nn.Module):
    def __init__(self, inputs: dict[str, int]) -> None:
        super().__init__()
        first, second = WIDTHS
        self.networks = nn.ModuleDict(
            {
                name: nn.Sequential(
                    nn.Linear(size, first),
                    nn.Hardtanh(0, LARGEST_ACTIVATION / HIDDEN_UNIT),
                    nn.Linear(first, second),
                    nn.Hardtanh(0, LARGEST_ACTIVATION / HIDDEN_UNIT),
                    nn.Linear(second, output_count(name)),
                )
                for name, size in inputs.items()
            }
        )
        self.start = _student_tables()
        self.change = nn.Parameter(torch.zeros(KNOTS, 2, TOKENS))

    def log_tables(self) -> torch.Tensor:
        """(SCALES, 2, TOKENS): Student's t, bent by a change that is smooth in the scale."""
        distances = torch.linspace(0, KNOTS - 1, SCALES)[:, None] - torch.arange(KNOTS)
        change = torch.tensordot((1 - distances.abs()).relu(), self.change, 1)
        return (self.start + change).log_softmax(-1)

    def nats(self, name: str, features: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        outputs = self.networks[name](features / INPUT_UNIT)
        flags = outputs.shape[1] if name == "modes" else 1
        known, targets = (targets >= 0).float(), targets.clamp(min=0)
        flag_nats = binary_cross_entropy_with_logits(
            outputs[:, :flags], targets[:, :flags].float(), known[:, :flags], reduction="sum"
        )
        scales = (outputs[:, flags:] * OUTPUT_UNIT + MIDDLE_SCALE).clamp(0, SCALES - 1.01).ravel()
        below = scales.long() * 2 * TOKENS + targets[:, flags:].ravel()
        tables = self.log_tables().ravel()
        ends = (tables.index_select(0, at) for at in (below, below + 2 * TOKENS))
        return flag_nats - torch.lerp(*ends, scales.frac()) @ known[:, flags:].ravel()


def fit(corpus: list[np.ndarray], rng: np.random.Generator) -> None:
    examples = _gather_examples(corpus, rng)
    model = Model({name: features.shape[1] for name, (features, _) in examples.items()})

    def backward() -> None:
        for name, (features, targets) in examples.items():
            batch = torch.randint(len(features), (BATCH,))
            picked = features.index_select(0, batch), targets.index_select(0, batch)
            (model.nats(name, *picked) / BATCH).backward()

    descend(model.parameters(), backward, ROUNDS, 0.012)
    _save(model)


def _gather_examples(
    corpus: list[np.ndarray], rng: np.random.Generator
) -> dict[str, tuple[torch.Tensor, ...]]:
    recorder = Recorder(rng)
    # One variant of each image is coded finely, for high targets and for 16 bits.
    for variants, steps, share in ((VARIANTS, (6 / 255, 45 / 255), 0.5), (1, (1e-4, 0.03), 0.15)):
        for _, analysis, step in analysed(corpus * variants, rng, steps):
            coded = quantise_image(analysis, step)
            for number, means in coded.means():
                recorder.share = 1 if number else share
                modes, values, _ = coded.levels[number]
                TileCoder(recorder, number, recorder.predict).exchange(modes, values, means)
                recorder.close()
    return {
        name: tuple(torch.from_numpy(np.concatenate(part)) for part in zip(*passes, strict=True))
        for name, passes in recorder.passes.items()
    }


def _student_tables() -> torch.Tensor:
    spreads = np.exp(np.linspace(0, 1, SCALES) ** 1.4 * 10)[:, None, None] * 0.11
    starts = np.r_[TOKEN_BASE[::2], 1e9]
    edges = np.maximum(np.r_[0:6, starts[3:]] - np.array([[0.35], [0.75]]), 0)
    shares = -np.diff(2 * stats.t.sf(edges / spreads, 7))
    shares = np.concatenate([shares[..., :6], shares[..., 6:].repeat(2, axis=-1) / 2], axis=-1)
    return torch.tensor(np.log(shares + 1e-6)).float()


def _save(model: Model) -> None:
    ones = special.expit((np.arange(ODDS) - ODDS // 2) / OUTPUT_UNIT)
    arrays = {
        "flags": _frequencies(np.c_[1 - ones, ones]),
        "tokens": _frequencies(model.log_tables().detach().double().exp().flatten(0, 1).numpy()),
    }
    units = [INPUT_UNIT, HIDDEN_UNIT, HIDDEN_UNIT, OUTPUT_UNIT]
    for name, layers in model.networks.items():
        for number, layer in enumerate(layers[::2]):
            before, after, one = units[number], units[number + 1], 2 ** SHIFTS[number]
            weights = layer.weight.detach().numpy() * one * after / before
            biases = layer.bias.detach().numpy() * after + 0.5
            if after == OUTPUT_UNIT:
                is_flag = np.arange(len(biases)) < (len(biases) if name == "modes" else 1)
                biases += np.where(is_flag, ODDS // 2, MIDDLE_SCALE)
            arrays[f"{name}.{number}.weights"] = weights.round().astype(np.int16)
            arrays[f"{name}.{number}.biases"] = (biases * one).round().astype(np.int32)
    save_table("contexts", arrays)
    assert max(map(largest_sum, model.networks)) < 2**24


def _frequencies(shares: np.ndarray) -> np.ndarray:
    """Rows of positive integers that add up to exactly 2**PRECISION."""
    counts = (shares * (2**PRECISION - 64 * shares.shape[1])).astype(np.int32) + 32
    counts[np.arange(len(counts)), counts.argmax(axis=1)] += 2**PRECISION - counts.sum(axis=1)
    return counts
