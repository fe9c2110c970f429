"""The codec's bytes beside JPEG's, and what its bases gain over a fixed DCT.

    python benchmarks/codec.py DATA

DATA holds photos/, in which kodim*.png are the photographs. Times are in speed.py (compress,
decompress), and time and memory on large images in scaling.py (megapixels).
"""

import argparse
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import skimage.data
from scipy.fft import dct
from scipy.linalg import block_diag
from timing import print_heading, print_row, verdict

from mfcli import compress, decompress
from mfcli.compression import quality
from mfcli.compression.header import Header
from mfcli.compression.patches import analysis, own_bases, tile_coding, transform
from mfcli.media.identify import read_image
from mfcli.media.images.writing import round_trip
from mfcli.media.picture import Picture

PSNRS = (30, 34, 38)
JPEG_QUALITIES = (1, 2, 3, 4, 6, 8, *range(10, 90, 5), 88, 90, 92, 94, 96, 98, 100)
MOST_AT_EQUAL_PSNR, MOST_AT_EQUAL_SSIM = 0.4175, 0.65


def measure(pixels, size, decoded):
    """Log bytes, PSNR and SSIM."""
    levels = Header.of(Picture(pixels), "patches").levels
    decoded = decoded.reshape(pixels.shape)
    return np.log(size), quality.psnr(pixels, decoded, 255), quality.ssim(pixels, decoded, levels)


def jpeg_curve(pixels):
    return np.array([measure(pixels, *round_trip(pixels, "JPEG", q)) for q in JPEG_QUALITIES])


def log_ratios(pixels, curve):
    """For each PSNR, our log bytes less JPEG's at the PSNR, and at the SSIM, that we decode to."""
    rows = []
    for psnr in PSNRS:
        file = compress(pixels, psnr=psnr).data
        size, *scores = measure(pixels, len(file), decompress(file).pixels)
        rows.append([size - jpeg_log_bytes(curve, k + 1, score) for k, score in enumerate(scores)])
    return np.array(rows)


def jpeg_log_bytes(curve, column, score):
    order = np.argsort(curve[:, column])
    return np.interp(score, curve[order, column], curve[order, 0])


def without_rotations():
    return patch.object(analysis, "fit_angles", lambda *_: np.zeros(own_bases.ANGLES_SHAPE, int))


@contextmanager
def fixed_dct():
    """The lapped 8x8 DCT in every patch, with no bits spent on modes. All else is as it was."""
    table = transform.load_table("bases")
    lap = table["lap"] / 2**transform.FRACTION_BITS
    inverse_dct = dct(np.eye(8), norm="ortho", axis=0).T
    vectors = block_diag(np.eye(4), lap, np.eye(4)) @ block_diag(inverse_dct, inverse_dct)
    vectors /= np.linalg.norm(block_diag(lap, np.eye(8), lap)[:, 4:-4] @ vectors, axis=0)
    table = table | {"vectors": np.rint([vectors * 2**transform.FRACTION_BITS] * transform.MODES)}

    def eights(patches, *_):
        return np.ones((*patches.shape[:3], 2), np.uint8)

    with without_rotations(), ExitStack() as stack:
        stack.enter_context(patch.object(transform, "load_table", lambda _: table))
        stack.enter_context(patch.object(analysis, "choose_modes", eights))
        stack.enter_context(patch.object(tile_coding.TileCoder, "_exchange_modes", lambda *_: 1))
        for cached in (transform.integer_bases, transform.stock_bases):
            cached.cache_clear()
            stack.callback(cached.cache_clear)
        yield


def other_kinds(folder):
    paths = sorted(path for path in folder.glob("*.png") if not path.name.startswith("kodim"))
    y, x = np.mgrid[:256, :256]
    return {path.stem: read_image(path).pixels for path in paths} | {
        "scanned page": skimage.data.page()[..., None],
        "chessboard": skimage.data.checkerboard()[..., None],
        "pixel art, enlarged 4x": skimage.data.camera()[::8, ::8, None].repeat(4, 0).repeat(4, 1),
        "woven pattern": np.uint8(200 * ((x % 6 < 2) ^ (y % 10 < 3)))[..., None],
    }


def compare_bases(name, images):
    """Print a row, and return the codec's log ratios: images by PSNRs by measures."""
    curves = [jpeg_curve(pixels) for pixels in images]
    results = []
    for variant in (fixed_dct, without_rotations, nullcontext):
        with variant():
            results.append(np.array(list(map(log_ratios, images, curves))))
    fixed, stock, own = (np.exp(result[..., 0].mean()) for result in results)
    print_row(name, *(f"{ratio:.3f}" for ratio in (fixed, stock, own)), f"{1 - own / fixed:.1%}")
    return results[-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "photos"
    photographs = [read_image(path).pixels for path in sorted(folder.glob("kodim*.png"))]

    print("Bytes over JPEG's at equal PSNR, by the bases in use\n")
    print_heading("Images", "Fixed 8x8 DCT", "Stock bases, chosen by patch", "Own bases", "Gain")
    ratios = compare_bases(f"{len(photographs)} Kodak photographs", photographs)
    for name, pixels in other_kinds(folder).items():
        compare_bases(name, [pixels])

    print("\nBytes over JPEG's on the Kodak photographs\n")
    print_heading("At equal", *(f"{psnr} dB" for psnr in PSNRS), "Mean", "Target")
    for column, (name, most) in enumerate(
        [("PSNR", MOST_AT_EQUAL_PSNR), ("SSIM", MOST_AT_EQUAL_SSIM)]
    ):
        means = np.exp([*ratios[..., column].mean(axis=0), ratios[..., column].mean()])
        print_row(name, *(f"{mean:.3f}" for mean in means), f"{most}: {verdict(means[-1] <= most)}")


if __name__ == "__main__":
    main()
