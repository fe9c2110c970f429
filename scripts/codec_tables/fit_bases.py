"""The stock bases and the lapped filter: DCTs, then descent on error plus bits."""

import numpy as np
import torch
from scipy.fft import dct
from scipy.linalg import block_diag
from shared import colour_space, random_step, save_table, varied

from mfcli.compression.patches.transform import FRACTION_BITS, MEANS, MODES

ROUNDS = 2500
CROP = 88
HAAR = np.array([[1, 1], [1, -1]]) / np.sqrt(2)
_FLIP = np.eye(4)[::-1]
BUTTERFLY = torch.tensor(np.block([[np.eye(4), _FLIP], [_FLIP, -np.eye(4)]]) / np.sqrt(2)).float()


def fit(corpus: list[np.ndarray], rng: np.random.Generator) -> None:
    lumas = [colour_space(p).to_planes(p)[0] for p in (varied(each, rng) for each in corpus * 2)]
    # The filter scales and turns only the differences across a border, so flat stays flat.
    turn = torch.diag(torch.tensor([0.4, 0.15, 0.1]), 1)
    turn = (turn - turn.T + 1.1 * torch.eye(4)).requires_grad_()
    change = torch.zeros(MODES, 16, 16, requires_grad=True)
    optimiser = torch.optim.Adam([turn, change])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, ROUNDS, pct_start=0.1)
    for _ in range(ROUNDS):
        optimiser.zero_grad()
        _cost(_draw_windows(lumas, rng), *_matrices(turn, change)).backward()
        optimiser.step()
        schedule.step()
    _save(*(matrix.detach().double().numpy() for matrix in _matrices(turn, change)))


def _dct(size: int) -> np.ndarray:
    return dct(np.eye(size), norm="ortho", axis=0)


def _starting_vectors() -> torch.Tensor:
    """DCTs of 16, 8 and 4 samples, their rows dealt into two runs of rising frequency."""
    fours = block_diag(_dct(4), _dct(4))[[0, 4, 1, 5, 2, 6, 3, 7]]
    fours[:2] = HAAR @ fours[:2]
    sixteen = np.r_[_dct(16)[::2], _dct(16)[1::2]]
    modes = [sixteen, block_diag(_dct(8), _dct(8)), block_diag(fours, fours)]
    return torch.tensor(np.array(modes)).float()


START = _starting_vectors()


def _widened(lap: torch.Tensor) -> torch.Tensor:
    """The filter at both ends of a patch, on its 16 samples and 4 more on either side."""
    return torch.block_diag(lap, torch.eye(8), lap)


def _matrices(turn: torch.Tensor, change: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The analysis filter and vectors, scaled so that every synthesis vector has unit length."""
    lap = BUTTERFLY @ torch.block_diag(torch.eye(4), turn) @ BUTTERFLY
    lapped_eights = START[1] @ torch.block_diag(torch.eye(4), lap, torch.eye(4))
    vectors = torch.stack([START[0], lapped_eights, START[2]])
    is_detail = (torch.arange(16) % 8 > 0)[:, None]
    vectors = vectors + (change - change.mean(2, keepdim=True)) * is_detail
    lengths = (_widened(lap.inverse())[:, 4:-4] @ vectors.inverse()).norm(dim=1)
    return lap, vectors * lengths[:, :, None]


def _draw_windows(lumas: list[np.ndarray], rng: np.random.Generator) -> torch.Tensor:
    crops = []
    for index in rng.integers(len(lumas), size=16):
        y, x = (rng.integers(side - CROP) for side in lumas[index].shape)
        crops.append(lumas[index][y : y + CROP, x : x + CROP] / np.float32(random_step(rng)))
    return torch.tensor(np.array(crops)).unfold(1, 24, 16).unfold(2, 24, 16).reshape(-1, 24, 24)


def _cost(windows: torch.Tensor, lap: torch.Tensor, vectors: torch.Tensor) -> torch.Tensor:
    """Error plus bits in each window's best modes, under a smooth stand-in for the quantiser."""
    analysis = vectors @ _widened(lap)[4:-4]
    synthesis = _widened(lap.inverse())[:, 4:-4] @ vectors.inverse()
    is_detail = torch.ones(16, 16)
    is_detail[MEANS] = 0
    with torch.no_grad():
        options = torch.einsum("aij,njk,blk->nabil", analysis, windows, analysis) * is_detail
        bits = torch.log2(1 + 3 * options**2).sum((-1, -2)).flatten(1) / 2
        bits[:, 0] -= 1.5
        columns, rows = torch.unravel_index(bits.argmin(1), (MODES, MODES))
    coefficients = analysis[columns] @ windows @ analysis[rows].mT * is_detail
    size = coefficients.abs()
    kept = torch.sigmoid(6.6 * (size - 0.9)) * (size / 0.45).clamp(max=1) ** 2
    dropped = synthesis[columns] @ (coefficients * (1 - kept)) @ synthesis[rows].mT
    if_kept = 0.7 + 0.48 * torch.log2(1 + 0.66 * size) + size**2 * (1 - kept)
    return (dropped.square().sum() + (kept * if_kept).sum()) / len(windows)


def _save(lap: np.ndarray, vectors: np.ndarray) -> None:
    means = np.array([HAAR, np.eye(2), np.eye(2)])
    # A flat patch must give the same means in every mode.
    gains = means @ vectors[:, ::8].sum(axis=2, keepdims=True)
    means *= gains[1].mean() / gains
    matrices = {"lap": lap, "vectors": vectors, "means": means}
    scaled = {name: np.linalg.inv(each) * 2**FRACTION_BITS for name, each in matrices.items()}
    save_table("bases", {name: each.round().astype(np.int16) for name, each in scaled.items()})
