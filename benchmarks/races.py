"""Every race between `mf` and the tool that a user would otherwise pick."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from recordings import recording
from timing import MF, measure

# It needs another OpenCV than ours, so it lives in an environment of its own.
DVR_SCAN = os.environ.get("DVR_SCAN", "dvr-scan")
# The `rpca` package needs a Python before 3.13.
RPCA_PYTHON = os.environ.get("RPCA_PYTHON", sys.executable)


class Heat(NamedTuple):
    """The three commands for one input."""

    ours: list
    peer: list
    floor: list


class Race(NamedTuple):
    """`heats` takes the workloads. `target` is the least peer's time over ours that will do."""

    peer: str
    heats: Callable[..., list[Heat]]
    target: float
    megabytes: float | None = None
    on_request: bool = False
    environment: dict | None = None
    runs: int = 3


def script(name, *arguments):
    return [sys.executable, Path(__file__).resolve().parent / "peers" / f"{name}.py", *arguments]


def separate(loads):
    floor = script("floor_clip", loads.clip, "a.mp4", "b.mp4", "c.mkv")
    peer = [RPCA_PYTHON, *script("rpca_clip", loads.clip, ".")[1:]]
    return [Heat([MF, "separate", loads.clip], peer, floor)]


def mask(loads):
    clip = loads.scaled_clip(1920, 1080, 400)
    ours = [MF, "separate", clip, "--outputs", "mask"]
    return [Heat(ours, script("mog2_clip", clip, "a.mkv"), script("floor_clip", clip, "a.mkv"))]


def events(loads):
    clip = loads.scaled_clip(1920, 1080, 400)
    ours = [MF, "separate", clip, "--outputs", "events"]
    return [Heat(ours, [DVR_SCAN, "-i", clip, "--scan-only"], script("floor_clip", clip))]


def svd(loads):
    ours = [MF, "separate", loads.clip, "--method", "svd", "--rank", 2, "--gray"]
    floor = script("floor_clip", loads.clip, "a.mp4", "b.mp4", "c.mkv")
    return [Heat(ours, script("sklearn_clip", loads.clip, "."), floor)]


def pcp(loads):
    ours = [MF, "separate", loads.clip, "--method", "pcp", "--gray", "--outputs", "factors"]
    return [Heat(ours, script("pyrpca_clip", loads.clip), script("floor_clip", loads.clip))]


def inspect(loads):
    ours = [MF, "inspect", loads.clip, "--gray", "--top", 50]
    return [Heat(ours, script("numpy_clip", loads.clip), script("floor_clip", loads.clip))]


def rank_50(image, output):
    ours = [MF, "compress", image, "--rank", 50, "-o", output]
    return Heat(ours, script("sklearn_image", image, output), script("floor_image", image, output))


def rank_small(loads):
    return [rank_50(photo, "a.png") for photo in loads.photos[:3]]


def rank_large(loads):
    return [rank_50(loads.large_photo(4000, 3000), "a.jpg")]


def rank_large_png(loads):
    return [rank_50(loads.large_photo(4000, 3000), "a.png")]


def default_compression(image):
    peer = script("pillow_avif", image, "a.avif")
    return Heat([MF, "compress", image], peer, script("floor_image", image))


def compress(loads):
    return list(map(default_compression, loads.photos))


def compress_large(loads):
    return [default_compression(loads.large_photo(4000, 3000))]


def stack(loads):
    path = recording(loads, 0) / "stack.tif"
    peer = script("sperr_stack", path, "a.sperr")
    return [Heat([MF, "compress", path], peer, script("floor_stack", path))]


def decompress(loads):
    measure([MF, "compress", *loads.photos, "-o", loads.cache, "--overwrite"])
    return [
        Heat(
            [MF, "decompress", loads.cache / f"{photo.stem}.mfz"],
            script("pillow_webp", photo, "a.webp"),
            script("floor_image", photo, "a.png"),
        )
        for photo in loads.photos
    ]


def fill(loads):
    return [
        Heat(
            [MF, "fill", photo, "--holes", loads.half_missing(photo)],
            script("skimage_biharmonic", photo, loads.half_missing(photo), "a.png"),
            script("floor_image", photo, "a.png"),
        )
        for photo in loads.photos[:3]
    ]


def start_up(loads):
    python = [sys.executable, "-c"]
    return [Heat([MF, "--help"], [*python, "import numpy"], [*python, "import click"])]


COMPLETING = {"_MF_COMPLETE": "bash_complete", "COMP_WORDS": "mf separate --", "COMP_CWORD": "2"}

RACES = {
    "separate": Race("rpca", separate, 12, megabytes=500),
    "mask": Race("MOG2", mask, 3.5),
    "events": Race("DVR-Scan", events, 3.5),
    "svd": Race("scikit-learn", svd, 3),
    "pcp": Race("pyrpca", pcp, 60, megabytes=1200, on_request=True, runs=1),
    "inspect": Race("numpy", inspect, 4),
    "rank-small": Race("scikit-learn", rank_small, 5),
    "rank-large": Race("scikit-learn", rank_large, 5),
    "rank-large-png": Race("scikit-learn", rank_large_png, 3),
    "compress": Race("Pillow AVIF", compress, 1),
    "compress-large": Race("Pillow AVIF", compress_large, 1),
    "stack": Race("SPERR", stack, 2),
    "decompress": Race("Pillow WebP", decompress, 1 / 2.5),
    "fill": Race("biharmonic", fill, 2),
    "help": Race("import numpy", start_up, 1, runs=21),
    "completion": Race("import numpy", start_up, 1, environment=COMPLETING, runs=21),
}
