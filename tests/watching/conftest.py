import json
import subprocess
import threading
from contextlib import ExitStack

import numpy as np
import pytest

from tests.separation.scenes import photograph, recorded, still, walk


@pytest.fixture(scope="session")
def visit(tmp_path_factory):
    """Six seconds of 10 frames, each with a keyframe. A walker crosses from 2 to 4 s."""
    frames = still(60, photograph((192, 144)))
    truth = walk(frames, [None] * 20 + [*np.linspace(10, 182, 20)] + [None] * 20, 60)
    path = tmp_path_factory.mktemp("visit") / "gate.mp4"
    return recorded(path, frames, rate=10, options="-g 10 -bf 0 -movflags +faststart"), truth


class Running(subprocess.Popen):
    def until(self, kind):
        """The next notice of this type. Those before it are added to `seen`."""
        for line in self.stdout:
            self.seen.append(json.loads(line))
            if self.seen[-1]["type"] == kind:
                return self.seen[-1]
        return pytest.fail(f"no {kind} after {self.seen}: {self.stderr.read()}")


@pytest.fixture
def watching(tmp_path):
    """Starts `mf watch --json`, which is killed if it takes a minute and a half."""

    def start(*arguments, **popen):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = ["mf", "watch", "--json", *map(str, arguments)]
        process = cleanup.enter_context(Running(command, cwd=tmp_path, **pipes, **popen))
        process.seen = []
        (deadline := threading.Timer(90, process.kill)).start()
        cleanup.callback(deadline.cancel)
        cleanup.callback(process.kill)
        return process

    with ExitStack() as cleanup:
        yield start
