"""The default's SSIMULACRA 2, and its bytes beside those of AVIF at the same score.

    python benchmarks/looks.py DATA [IMAGE...] [--quality Q]

With no images it takes those in DATA/photos. Scoring needs about 0.5 GB for each megapixel.
"""

import argparse
import io
from pathlib import Path

import numpy as np
from PIL import Image
from ssimulacra2 import compute_ssimulacra2
from timing import print_heading, print_row, verdict

from mfcli import compress

AVIF_QUALITIES = (*range(5, 100, 5), 98, 100)
LEAST_SCORE, MOST_SCORE, MOST_BYTES = 75, 88, 0.95


def saved(pixels, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), **options)
    return file


def score(original, file):
    return compute_ssimulacra2(saved(original, format="BMP"), file)


def avif_bytes(pixels, wanted):
    """Between the two qualities whose scores lie around the one wanted. NaN if none is as high."""
    points, place = {}, AVIF_QUALITIES.index(75)
    while 0 <= place < len(AVIF_QUALITIES) and place not in points:
        file = saved(pixels, format="AVIF", quality=AVIF_QUALITIES[place])
        points[place] = score(pixels, file), np.log(len(file.getvalue()))
        place += 1 if points[place][0] < wanted else -1
    return np.exp(np.interp(wanted, *zip(*sorted(points.values()), strict=True), np.nan, np.nan))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("images", nargs="*", type=Path)
    parser.add_argument("--quality", type=float)
    arguments = parser.parse_args()
    print_heading("Image", "Size", "Bytes", "PSNR", "SSIMULACRA 2", "Bytes over AVIF's")
    scores, ratios = [], []
    for path in arguments.images or sorted(arguments.data.glob("photos/*.png")):
        image = Image.open(path)
        pixels = np.array(image.convert("L" if image.mode == "L" else "RGB"))
        result = compress(pixels, quality=arguments.quality)
        scores.append(score(pixels, saved(result.pixels, format="BMP")))
        ratios.append(result.output_bytes / avif_bytes(pixels, scores[-1]))
        figures = (
            result.output_bytes,
            f"{result.psnr:.1f}",
            f"{scores[-1]:.1f}",
            f"{ratios[-1]:.3f}",
        )
        print_row(path.stem, "{}x{}".format(*image.size), *figures)
    mean = np.exp(np.nanmean(np.log(ratios)))
    print(f"\nScores from {min(scores):.1f} to {max(scores):.1f}; bytes {mean:.3f} of AVIF's")
    if arguments.quality is None:
        is_met = min(scores) >= LEAST_SCORE and max(scores) <= MOST_SCORE and mean <= MOST_BYTES
        print(f"Scores of {LEAST_SCORE} to {MOST_SCORE}, at most {MOST_BYTES}: {verdict(is_met)}")


if __name__ == "__main__":
    main()
