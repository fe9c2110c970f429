"""A worker process of the local pool: pickled work in on stdin, results out on stdout."""

import gc
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from queue import SimpleQueue
from typing import IO

from mfcli.batch.interrupts import CLEANUP_SECONDS, catch_signals, interrupt
from mfcli.batch.process import collect_seldom, leave, prepare_for_work
from mfcli.batch.tasks import attempt
from mfcli.progress import silent
from mfcli.threads import Work, share_cpus


def serve(jobs: int) -> None:
    """Run tasks until stdin closes, as it does when the parent ends in any way."""
    # The pipes move out of the way of libraries that print and of children that inherit them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    catch_signals()
    signal.signal(signal.SIGTERM, interrupt)
    share_cpus(jobs)
    collect_seldom()
    prepare_for_work()
    tasks: SimpleQueue[Work] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, tasks), daemon=True).start()
    while True:
        pickle.dump(attempt(tasks.get(), silent), replies)
        replies.flush()
        # Cycles may hold a job's arrays. What survives, modules mostly, is not searched again.
        gc.collect()
        gc.freeze()


def _listen(requests: IO[bytes], tasks: SimpleQueue[Work]) -> None:
    try:
        with suppress(EOFError):
            while True:
                tasks.put(pickle.load(requests))
    finally:
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(CLEANUP_SECONDS)  # A long call into a C library keeps the handler waiting.
        os._exit(1)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):
        serve(int(sys.argv[1]))
    leave(0)
