"""What the matrix scripts share: a clip as grey float64, pixels x frames, and back."""

from pathlib import Path

import imageio_ffmpeg
import numpy as np


def read_clip(path):
    """The matrix, and the clip's size and rate."""
    reader = imageio_ffmpeg.read_frames(path, pix_fmt="gray", bits_per_pixel=8)
    meta = next(reader)
    frames = np.array([np.frombuffer(frame, np.uint8) for frame in reader])
    return frames.astype(np.float64).T, meta["size"], meta["fps"]


def open_writer(path, size, fps, *options):
    """A generator that takes grey frames and encodes them with x264 at `ultrafast`."""
    writer = imageio_ffmpeg.write_frames(
        str(path),
        size,
        pix_fmt_in="gray",
        fps=fps,
        quality=None,
        macro_block_size=1,
        output_params=["-preset", "ultrafast", *options],
    )
    writer.send(None)
    return writer


def write_parts(folder, matrix, low_rank, size, fps):
    """Write L and |M - L| as videos."""
    for name, part in (("low_rank", low_rank), ("sparse", np.abs(matrix - low_rank))):
        writer = open_writer(Path(folder) / f"{name}.mp4", size, fps)
        for column in part.T:
            writer.send(column.clip(0, 255).astype(np.uint8))
        writer.close()
