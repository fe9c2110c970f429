"""DATA [tables]: the F-measure of `mf separate`'s masks on the labelled clips in DATA/footage.

Counts are summed over a clip's scored pixels and the clips' F-measures averaged, as on CDnet.
  footage    every clip. A third of them, marked *, are not to be looked at while tuning
  moving     the same for DATA/moving
  peers      OpenCV's MOG2, KNN and GSOC
  variants   the clips enlarged, noisier, in grey, with less contrast, reversed, cut to 30 frames
  ablation   with each part of the fit switched off in turn, on the clips that may be looked at
  plate      the plate against a true empty scene in DATA/plates, beside the per-pixel median
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from imageio_ffmpeg import get_ffmpeg_exe
from PIL import Image
from timing import print_heading, print_row

import mfcli
from mfcli.background import rpca
from mfcli.media.identify import open_clip
from mfcli.media.options import ReadOptions
from mfcli.separation import alternation
from mfcli.separation.segmentation import network

# ffmpeg filters for the clip and for its labels.
VARIANTS = {
    "twice the size": ("scale=2*iw:2*ih", "scale=2*iw:2*ih:flags=neighbor"),
    "noise added": ("noise=alls=10:allf=t", "null"),
    "grey": ("hue=s=0", "null"),
    "35% contrast": ("eq=contrast=0.35:saturation=0.35", "null"),
    "reversed": ("reverse", "reverse"),
    "30 frames": ("trim=start_frame={first}:end_frame={last}",) * 2,
}
PEERS = ("MOG2", "KNN", "GSOC")
# GSOC needs another OpenCV than ours, so the peers run in an environment of their own.
CONTRIB_PYTHON = os.environ.get("CONTRIB_PYTHON", sys.executable)


def grey_frames(path):
    with closing(open_clip(path, ReadOptions(gray=True)).frames()) as frames:
        yield from (frame.planes[0] for frame in frames)


def f_measure(masks, truth):
    hits = errors = 0
    for mask, labels in zip(masks, grey_frames(truth), strict=True):
        found, present = mask > 0, labels == 255
        hits += np.count_nonzero(found & present)
        errors += np.count_nonzero(~found & present) + np.count_nonzero(found & (labels == 0))
    return 2 * hits / max(2 * hits + errors, 1)


def our_score(clip, truth):
    with tempfile.TemporaryDirectory() as folder:
        mask = mfcli.separate(clip, folder, outputs="mask").outputs["mask"]
        return f_measure(grey_frames(mask), truth)


def peer_masks(name, clip):
    format = open_clip(clip).format
    command = [CONTRIB_PYTHON, Path(__file__).parent / "peers" / "opencv_masks.py", name, clip]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as peer:
        while data := peer.stdout.read(format.width * format.height):
            yield np.frombuffer(data, np.uint8).reshape(format.height, format.width)


def labelled(data, folder="footage"):
    for truth in sorted((data / folder).glob("*.truth.mkv")):
        yield truth.with_name(truth.name.replace(".truth.mkv", ".mp4")), truth


def is_held_out(index):
    return index % 3 == 1


def scores(data, folder):
    print_heading("Clip", "F")
    found = []
    for index, (clip, truth) in enumerate(labelled(data, folder)):
        found.append(our_score(clip, truth))
        print_row(clip.stem + " *" * is_held_out(index), f"{found[-1]:.3f}")
    held_out = [f for index, f in enumerate(found) if is_held_out(index)]
    print_row("**mean of those held out**", f"**{np.mean(held_out):.3f}**")
    print_row("**mean of all**", f"**{np.mean(found):.3f}**")


def peers(data):
    print_heading("Clip", *PEERS)
    table = []
    for clip, truth in labelled(data):
        table.append([f_measure(peer_masks(name, clip), truth) for name in PEERS])
        print_row(clip.stem, *(f"{f:.2f}" for f in table[-1]))
    print_row("**mean**", *(f"**{f:.3f}**" for f in np.mean(table, axis=0)))


def altered(source, filters, destination):
    labels = source.suffix == ".mkv"
    codec = ["-c:v", "ffv1"] if labels else ["-c:v", "libx264", "-preset", "ultrafast", "-qp", "0"]
    command = [get_ffmpeg_exe(), "-v", "error", "-y", "-i", source, "-vf", filters, *codec]
    subprocess.run([*command, "-fps_mode", "passthrough", destination], check=True)
    return destination


def busy_stretch(truth):
    """Thirty frames around the labelled frame with the median amount of foreground."""
    areas = np.array([np.count_nonzero(labels == 255) for labels in grey_frames(truth)])
    middle = np.argsort(areas)[-(np.count_nonzero(areas) + 1) // 2]
    first = max(0, min(middle - 15, len(areas) - 30))
    return {"first": first, "last": first + 30}


def variants(data):
    print_heading("The clips", "Mean F")
    for name, filters in VARIANTS.items():
        found = []
        for pair in labelled(data):
            stretch = busy_stretch(pair[1]) if "{first}" in filters[0] else {}
            with tempfile.TemporaryDirectory() as folder:
                files = [
                    altered(source, each.format(**stretch), Path(folder, source.name))
                    for source, each in zip(pair, filters, strict=True)
                ]
                found.append(our_score(*files))
        print_row(name, f"{np.mean(found):.3f}")


SWITCHES = {
    "the second refit": (alternation, "REFITS", 1),
    "the ghost output": (alternation, "_GHOST_WORTH", 0),
    "the first weights": (
        alternation,
        "stillness",
        lambda samples: np.ones_like(samples.previous),
    ),
    "modes": (rpca, "_MOST_MODES", 0),
    "hysteresis": (network, "_CERTAIN", 0),
}


def ablation(data):
    print_heading("Without", "Change in mean F", "Clip that loses most")
    pairs = [pair for index, pair in enumerate(labelled(data)) if not is_held_out(index)]
    whole = np.array([our_score(*pair) for pair in pairs])
    for name, switch in SWITCHES.items():
        with patch.object(*switch):
            change = np.array([our_score(*pair) for pair in pairs]) - whole
        worst = f"{pairs[change.argmin()][0].stem} {change.min():+.2f}"
        print_row(name, f"{change.mean():+.3f}", worst)


def plate(data):
    print_heading("Plate of", "mf, dB", "Median, dB")
    for file in sorted((data / "plates").glob("*.png")):
        path = data / "footage" / f"{file.stem}.mp4"
        truth, clip = np.asarray(Image.open(file).convert("RGB"), float), open_clip(path)
        median = np.median([clip.format.to_pixels(frame.planes) for frame in clip.frames()], axis=0)
        plates = mfcli.separate(path, outputs="plate").arrays["plate"], median
        errors = [np.mean((each - truth) ** 2) for each in plates]
        print_row(file.stem, *(f"{10 * np.log10(255**2 / error):.2f}" for error in errors))


TABLES = {
    "footage": partial(scores, folder="footage"),
    "moving": partial(scores, folder="moving"),
    "peers": peers,
    "plate": plate,
    "variants": variants,
    "ablation": ablation,
}


def run_tables(description, tables, defaults):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", default=defaults, metavar="TABLE")
    arguments = parser.parse_args()
    for table in arguments.tables:
        print()
        tables[table](arguments.data)


if __name__ == "__main__":
    run_tables(__doc__, TABLES, ["footage", "moving", "plate"])
