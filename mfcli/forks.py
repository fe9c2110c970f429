"""Work on small arrays in copies of this process. Threads would mostly wait for the interpreter."""

import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice
from queue import Queue
from typing import IO, Any

from mfcli.errors import MfError, as_our_error
from mfcli.pipe_size import enlarge
from mfcli.threads import cpu_budget, is_own_process

_MOST_FORKS = 4  # with more, the process that takes the results cannot keep up
_WAITING = 8  # results in each fork, so that it works on while that process is busy


def can_fork() -> bool:
    """Not in another's program, whose threads and finalizers we do not know."""
    return sys.platform == "linux" and is_own_process() and cpu_budget() > 1


def forked_map[Item, Value](
    function: Callable[[Item], Value], items: Sequence[Item]
) -> Generator[Value]:
    """`function` of each item, in order."""
    count = min(cpu_budget(), _MOST_FORKS)

    def share(first: int) -> Iterator[Value]:
        for item in items[first::count]:
            yield function(item)

    with ExitStack() as forks:
        shares = [forks.enter_context(forked(share(first))) for first in range(count)]
        yield from map(next, islice(cycle(shares), len(items)))


@contextmanager
def forked[Value](results: Iterator[Value]) -> Iterator[Iterator[Value]]:
    """Have a fork work out the results, which are pickled. What else it changes in memory is lost.

    It ends with the block or, if we are killed, soon after.
    """
    ends = os.pipe()
    with os.fdopen(ends[0], "rb") as incoming, os.fdopen(ends[1], "wb") as outgoing:
        enlarge(incoming)
        if not (pid := os.fork()):
            try:
                incoming.close()
                _send(results, outgoing)
            finally:
                os._exit(0)
        try:
            outgoing.close()
            yield _received(incoming)
        finally:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _received(pipe: IO[bytes]) -> Iterator[Any]:
    try:
        while not isinstance(result := pickle.load(pipe), Exception):
            yield result
    except EOFError, pickle.UnpicklingError:
        raise MfError("a worker process died; if memory ran out, try --width") from None
    if not isinstance(result, StopIteration):
        raise result


def _send(results: Iterator[Any], pipe: IO[bytes]) -> None:
    waiting: Queue[bytes] = Queue(_WAITING)

    def write() -> None:
        try:
            while message := waiting.get():
                pipe.write(message)
                pipe.flush()
        finally:
            os._exit(0)

    (writer := threading.Thread(target=write)).start()
    try:
        while True:
            waiting.put(pickle.dumps(next(results), pickle.HIGHEST_PROTOCOL))
    except Exception as ending:
        waiting.put(pickle.dumps(ending if isinstance(ending, StopIteration) else _noted(ending)))
    waiting.put(b"")
    writer.join()


def _noted(error: Exception) -> MfError:
    """In a form that can be pickled, and with its traceback, which pickling drops."""
    ours = as_our_error(error)
    ours.add_note("".join(traceback.format_exception(error)))
    return ours
