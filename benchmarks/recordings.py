"""Rendered fluorescence recordings, by the script that lies beside the data folder."""

import subprocess
import sys

REPEAT = """
import sys, tifffile
stack, times = tifffile.imread(sys.argv[1]), int(sys.argv[3])
pages = (frame for _ in range(times) for frame in stack)
shape, fields = (times * len(stack), *stack.shape[1:]), {"axes": "TYX"}
tifffile.imwrite(sys.argv[2], pages, shape=shape, dtype=stack.dtype, imagej=True, metadata=fields)
"""


def recording(loads, *arguments):
    """A folder with stack.tif, truth.npy and sparks.npy, for a seed, frames, side and photons."""
    folder = loads.cache / "-".join(map(str, ("recording", *arguments)))
    if not (folder / "sparks.npy").exists():
        script = loads.data.parent / "tools/make_stack.py"
        subprocess.run([sys.executable, script, folder, *map(str, arguments)], check=True)
    return folder


def long_recording(loads, times):
    """The first recording, so many times over."""
    path = loads.cache / f"recording-{times}-times.tif"
    if not path.exists():
        source = recording(loads, 0) / "stack.tif"
        subprocess.run([sys.executable, "-c", REPEAT, source, path, str(times)], check=True)
    return path
