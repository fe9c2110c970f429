"""All that `mf` reads from a file, under the reference decoder's names."""

import io

import numpy as np

from mfcli.compression import mfz
from mfcli.compression.container import peek
from mfcli.compression.stacks.decoder import StackFile


def decode(file):
    if peek(file)[1] == "stack":
        stored = StackFile(io.BytesIO(file))
        planes = zip(*stored.runs(range(len(stored.times))), strict=True)
        found = {f"plane{i}": np.concatenate(parts) for i, parts in enumerate(planes)}
        found["times"], source, tags = stored.times, stored.stack.format, stored.stack.tags
    else:
        source = mfz.decode(file)
        found = {"pixels": source.pixels, "alpha": source.alpha, "indices": source.indices}
        tags = source.tags
    size, unit, interval, spacing = source.calibration
    measures = np.array([*(size or (0, 0)), interval or 0, spacing or 0], float)
    found |= {"icc": source.icc, "unit": unit.encode(), **tags._asdict()}
    return as_arrays(found | {"measures": measures})


def as_arrays(found):
    """Less what is absent."""
    arrays = {
        name: np.frombuffer(value, np.uint8) if isinstance(value, bytes) else value
        for name, value in found.items()
        if value is not None and len(value)
    }
    return {name: array for name, array in arrays.items() if name != "measures" or array.any()}
