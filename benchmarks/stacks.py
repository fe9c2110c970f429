"""Stacks and error bounds, beside SPERR and SZ3.

    python benchmarks/stacks.py DATA [NAME...]

DATA/../tools/make_stack.py renders the recordings. Times are in speed.py (stack).
"""

import imagecodecs
import numpy as np
import skimage.data
import tifffile
from recordings import long_recording, recording
from timing import MF, measure, print_heading, print_row, verdict
from workloads import Workloads, argument_parser

from mfcli import compress
from mfcli.media.identify import read_image

SEEDS = (0, 11, 12, 13)


def sperr(values, error):
    """Of the bounds 120, 150, 200 and 300, the third brings it nearest to the truth."""
    data = imagecodecs.sperr_encode(values.astype(np.float32), error, "pwe")
    return len(data), imagecodecs.sperr_decode(data)


def sz3(values, error):
    """It takes only floats. Whole numbers can be rounded again, which widens its bound by 0.5."""
    planes = np.moveaxis(values, 2, 0) if values.shape[-1] == 3 else values
    bound = error if values.dtype.kind == "f" else error + 0.49
    return len(imagecodecs.sz3_encode(np.ascontiguousarray(planes, "f4"), mode="abs", abs=bound))


def judged(folder, size, decoded):
    """Times smaller, decibels nearer the truth, and the sparks' mean share of their height."""
    stack, truth = tifffile.imread(folder / "stack.tif"), np.load(folder / "truth.npy")
    gain = 10 * np.log10(np.mean((stack - truth) ** 2) / np.mean((decoded - truth) ** 2))
    heights = []
    for frame, row, column in np.load(folder / "sparks.npy"):
        place = np.s_[row - 1 : row + 2, column - 1 : column + 2]
        ground = truth[frame - 1 if frame else 1][place].mean()
        heights.append(
            (decoded[frame][place].mean() - ground) / (truth[frame][place].mean() - ground)
        )
    return stack.nbytes / size, gain, np.mean(heights)


def recordings(loads):
    print_heading("Recording", "Codec", "Times smaller", "Nearer the truth", "Sparks", "Target")
    kinds = {f"seed {seed}": (seed,) for seed in SEEDS}
    kinds |= {"200 frames": (14, 200), "5 photons": (15, 1000, 192, 5)}
    kinds |= {"300 photons": (16, 1000, 192, 300)}
    for name, arguments in kinds.items():
        folder = recording(loads, *arguments)
        result = compress(folder / "stack.tif")
        rows = {"mf": judged(folder, result.output_bytes, result.pixels)}
        if arguments == SEEDS[:1]:
            rows["SPERR"] = judged(folder, *sperr(tifffile.imread(folder / "stack.tif"), 200))
        for codec, (ratio, gain, height) in rows.items():
            target = f"600, 18 dB, 0.9: {verdict(ratio >= 600 and gain >= 18 and height >= 0.9)}"
            target *= codec == "mf" and len(arguments) == 1
            print_row(name, codec, f"{ratio:.0f}", f"{gain:.1f} dB", f"{height:.2f}", target)


def bounds(loads):
    y, x = np.mgrid[:500, :700]
    inputs = {
        "kodim03": (read_image(loads.data / "photos/kodim03.png").pixels, (0, 2, 8)),
        "scikit-image's cell": (skimage.data.cell(), (0, 2)),
        "a smooth float32 field": (np.float32(np.sin(x / 30) * np.cos(y / 47)), (1e-4, 1e-2)),
        "calcium-twophoton": (
            tifffile.imread(loads.data / "field/calcium-twophoton.tif"),
            (0, 100, 1000),
        ),
        "the recording": (tifffile.imread(recording(loads, 0) / "stack.tif"), (0, 30, 150)),
    }
    print_heading("Input", "Bound", "Largest error", "Bytes", "SZ3's", "Over SZ3's")
    for name, (values, errors) in inputs.items():
        for error in errors:
            result, theirs = compress(values, max_error=error), sz3(values, error)
            largest = np.abs(result.pixels.astype(float) - values).max()
            ours = result.output_bytes
            print_row(
                name, error, f"{largest:.3g}", f"{ours:,}", f"{theirs:,}", f"{ours / theirs:.2f}"
            )


def memory(loads):
    print_heading("Command", "1,000 frames", "10,000 frames", "Target")
    stacks = recording(loads, 0) / "stack.tif", long_recording(loads, 10)
    packed = [loads.cache / f"{name}.mfz" for name in ("short", "long")]
    for command, pairs in {
        "compress": zip(stacks, packed, strict=True),
        "decompress": ((each, "a.tif") for each in packed),
    }.items():
        short, long = costs = [measure([MF, command, a, "-o", b, "--overwrite"]) for a, b in pairs]
        cells = (f"{cost.cpu_seconds:.1f} s of CPU, {cost.megabytes:.0f} MB" for cost in costs)
        print_row(command, *cells, f"1.2x: {verdict(long.megabytes <= 1.2 * short.megabytes)}")


# Memory comes first: a child's peak starts from that of its parent.
TABLES = {"memory": memory, "recordings": recordings, "bounds": bounds}


def main():
    arguments = argument_parser(__doc__, TABLES).parse_args()
    for name in arguments.names or TABLES:
        TABLES[name](Workloads(arguments.data, arguments.cache))
        print()


if __name__ == "__main__":
    main()
