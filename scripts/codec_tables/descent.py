"""One way of training for both kinds of network."""

from collections.abc import Callable, Iterable

import torch


def descend(
    parameters: Iterable[torch.Tensor], backward: Callable[[], None], rounds: int, rate: float
) -> None:
    """Muon for the matrices and Adam for the rest. `backward` leaves a batch's gradients."""
    parameters = list(parameters)
    optimisers = [
        torch.optim.Muon([p for p in parameters if p.ndim == 2], rate, 0.02, momentum=0.9),
        torch.optim.Adam([p for p in parameters if p.ndim != 2], 0.004, fused=True),
    ]

    def share(done: int) -> float:
        return min(1, (done + 1) / 50, 1.3 * (1 - done / rounds))

    schedules = [torch.optim.lr_scheduler.LambdaLR(each, share) for each in optimisers]
    for _ in range(rounds):
        backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
