"""CLIP [OUTPUT...]: start Python and numpy, decode a clip, and encode blank videos of its size."""

import subprocess
import sys

import imageio_ffmpeg
import numpy  # noqa: F401 (its import is part of the floor)

command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-i", sys.argv[1], "-f", "null", "-"]
for output in sys.argv[2:]:
    command += ["-vf", "lutyuv=y=16:u=128:v=128", "-c:v", "libx264", "-preset", "ultrafast", output]
subprocess.run(command, check=True)
