"""DATA: `mf fill` against scikit-image's biharmonic inpainting, and on a planted table.

Both fill the same holes in the Kodak photographs of DATA/photos, by turns, as whole processes.
PSNR is over all colour values of the whole picture, with a peak of 255.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from timing import MF, compile_package, measure, print_heading, print_row, verdict

import mfcli

PEER = Path(__file__).parent / "peers" / "skimage_biharmonic.py"


def half_missing(shape, rng):
    return rng.random(shape) < 0.5


def scratches(shape, rng):
    """Forty straight lines, 1 to 4 pixels wide."""
    holes = np.zeros(shape, np.uint8)
    for _ in range(40):
        start, end = rng.integers(0, shape[::-1], (2, 2)).tolist()
        cv2.line(holes, start, end, 1, int(rng.integers(1, 4)))
    return holes > 0


def squares(side):
    def make(shape, rng):
        holes = np.zeros(shape, bool)
        for top, left in rng.integers(0, np.subtract(shape, side), (max(4, 800 // side), 2)):
            holes[top : top + side, left : left + side] = True
        return holes

    return make


# Each kind of hole, with the gain in dB and the speed-up that it has to reach.
KINDS = {
    "half": (half_missing, 1.5, 2),
    "scratches": (scratches, 1, 0),
    "squares-8": (squares(8), 0, 0),
    "squares-16": (squares(16), 0, 0),
    "squares-32": (squares(32), 0, 0),
}


def psnr(path, original):
    error = np.asarray(Image.open(path), float) - original
    return 10 * np.log10(255**2 / np.mean(error**2))


def race(photo, make_holes, seed):
    """PSNR and seconds, ours and then the peer's."""
    original = np.asarray(Image.open(photo))
    holes = make_holes(original.shape[:2], np.random.default_rng(seed))
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(holes).convert("L").save(Path(folder, "holes.png"))
        Image.fromarray(original * ~holes[..., None]).save(Path(folder, "in.png"))
        ours = measure([MF, "fill", "in.png", "--holes", "holes.png", "-o", "ours.png"], folder)
        peer = measure([sys.executable, PEER, "in.png", "holes.png", "peer.png"], folder)
        scores = [psnr(Path(folder, name), original) for name in ("ours.png", "peer.png")]
    return *scores, ours.seconds, peer.seconds


def planted_table_error(seed):
    rng = np.random.default_rng(seed)
    truth = rng.standard_normal((600, 5)) @ rng.standard_normal((5, 400))
    missing = rng.random(truth.shape) < 0.85
    table = np.where(missing, np.nan, truth + rng.normal(0, 0.1, truth.shape))
    return np.sqrt(np.mean((mfcli.fill(table).filled - truth)[missing] ** 2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    arguments = parser.parse_args()
    photos = sorted((arguments.data / "photos").glob("kodim*.png"))
    if not photos:
        parser.error(f"no kodim*.png in {arguments.data / 'photos'}")
    compile_package()
    print_heading("Holes", "mf", "Biharmonic", "Gain", "mf time", "Its time", "Ratio", "Target")
    for kind in arguments.kinds:
        make_holes, least_gain, least_ratio = KINDS[kind]
        races = [race(photo, make_holes, seed) for seed, photo in enumerate(photos)]
        ours, peer, our_time, peer_time = np.mean(races, axis=0)
        met = ours - peer >= least_gain and peer_time / our_time >= least_ratio
        print_row(
            kind,
            *(f"{decibels:.2f} dB" for decibels in (ours, peer, ours - peer)),
            *(f"{seconds:.2f} s" for seconds in (our_time, peer_time)),
            f"{peer_time / our_time:.1f}x",
            verdict(met) if least_gain else "",
        )
    error = max(planted_table_error(seed) for seed in range(5))
    print("\nRank-5 table, 600x400, 85% missing, noise 0.1, the worst of five:")
    print(f"RMS error {error:.3f} on the missing entries ({verdict(error < 0.1)})")


if __name__ == "__main__":
    main()
