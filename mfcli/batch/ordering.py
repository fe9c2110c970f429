"""Keeping many tasks under way while their outcomes come back in input order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from mfcli.batch.tasks import Outcome, Task

Start = Callable[[Task], Callable[[], Outcome]]
"""Sets a task going, and returns a function that waits for its outcome."""

# Far enough that one slow input does not idle the other workers, and still little memory.
LOOKAHEAD = 512


def in_order(plan: Iterable[Task | Outcome], start: Start) -> Iterator[Outcome]:
    """The outcome of each step of the plan."""
    pending: deque[Outcome | Callable[[], Outcome]] = deque()
    for step in plan:
        pending.append(start(step) if isinstance(step, Task) else step)
        while pending and (len(pending) >= LOOKAHEAD or isinstance(pending[0], Outcome)):
            yield _outcome(pending.popleft())
    yield from map(_outcome, pending)


def _outcome(step: Outcome | Callable[[], Outcome]) -> Outcome:
    return step if isinstance(step, Outcome) else step()
