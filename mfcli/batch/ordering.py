"""Keeping much work under way while its results come back in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

from mfcli.batch.tasks import Outcome, Task
from mfcli.errors import MfError
from mfcli.threads import Work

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


def parts_in_order(
    works: Iterable[Work], start: Callable[[Work], Callable[[], Any]], workers: int
) -> Generator[Any]:
    """The result of each part of one input. Results wait on disk, so only a few parts run ahead."""
    pending: deque[Callable[[], Any]] = deque()
    for work in works:
        pending.append(start(work))
        if len(pending) > 2 * workers:
            yield _checked(pending.popleft()())
    while pending:
        yield _checked(pending.popleft()())


def _checked(result: Any) -> Any:
    if isinstance(result, MfError):
        raise result
    return result
