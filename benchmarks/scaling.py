"""How time and memory grow with the input, the batch and the number of cores (Linux only)."""

import filecmp
import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from imageio_ffmpeg import get_ffmpeg_exe
from timing import MF, compile_package, measure, print_heading, print_row, verdict
from workloads import Workloads, argument_parser


def cores(loads):
    folder = loads.crops(200, 256)
    cpus = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        one = measure([MF, "compress", folder], first, cpus=cpus[:1])
        two = measure([MF, "compress", folder], second, cpus=cpus[:2])
        names = [path.name for path in Path(first).iterdir()]
        identical, _, _ = filecmp.cmpfiles(first, second, names, shallow=False)
    gain = one.seconds / two.seconds
    found = f"{one.seconds:.1f} s, {two.seconds:.1f} s: {gain:.2f}x; {len(identical)} identical"
    met = gain >= 1.7 and len(identical) == 200
    return "200 photographs of 256x256, on one core and two", found, "1.7x, all identical", met


def cluster(loads):
    """Dask is started as the docs say, with each worker held to one core."""
    from distributed import Client

    clip, cpus = loads.scaled_clip(320, 240, 10_000), sorted(os.sched_getaffinity(0))
    command = [MF, "separate", clip, "--outputs", "mask,tracks,events"]
    local = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0")
    with ExitStack() as stack:
        home, first, second = (
            Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in "abc"
        )

        def dask(cpus, *arguments):
            cores = ",".join(map(str, cpus))
            command = ["taskset", "-c", cores, MF.with_name("dask"), *arguments, *local]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.terminate)

        one = measure(command, first, cpus=cpus[:1])
        dask(cpus, "scheduler", "--port", "0", "--scheduler-file", "address")
        for cpu in cpus[:2]:
            dask([cpu], "worker", "--scheduler-file", "address", "--nthreads", "1")
        with Client(scheduler_file=home / "address") as client:
            client.wait_for_workers(2)
            address = client.scheduler.address
        two = measure([*command, "--scheduler", address], second, cpus=cpus[:2])
        names = [path.name for path in first.iterdir()]
        is_same = filecmp.cmpfiles(first, second, names, shallow=False)[0] == names
    gain = one.seconds / two.seconds
    found = f"{one.seconds:.1f} s, {two.seconds:.1f} s: {gain:.2f}x; identical: {is_same}"
    title = "separate, 10,000 frames, on one core and on two workers"
    return title, found, "1.6x, identical", gain >= 1.6 and is_same


def files(loads):
    few, many = (measure([MF, "compress", loads.crops(count, 16)]) for count in (1000, 10_000))
    met = many.megabytes <= 1.2 * few.megabytes and many.seconds <= 11 * few.seconds
    return (
        "1,000 and 10,000 images of 16x16",
        growth(few, many),
        "11x the time, 1.2x the memory",
        met,
    )


def length(loads):
    clips = (loads.scaled_clip(320, 240, frames) for frames in (1000, 10_000))
    short, long = (measure([MF, "separate", clip]) for clip in clips)
    met = long.megabytes <= 1.2 * short.megabytes and long.seconds <= 11 * short.seconds
    return (
        "separate, 1,000 and 10,000 frames",
        growth(short, long),
        "11x the time, 1.2x the memory",
        met,
    )


def definition(loads):
    clips = loads.scaled_clip(1920, 1080, 400), loads.scaled_clip(3840, 2160, 120)
    hd, uhd = (measure([MF, "separate", clip]) for clip in clips)
    met = hd.megabytes < 1000 and uhd.megabytes < 3000
    return "separate, 400 frames of 1080p and 120 of 4K", growth(hd, uhd), "1 GB, 3 GB", met


def pan(loads):
    clips = (loads.window_on_clip(speed) for speed in (0, 6))
    fixed, moving = (measure([MF, "separate", clip, "--outputs", "mask"]) for clip in clips)
    met = moving.seconds <= 2 * fixed.seconds and moving.megabytes < 1500
    return "masks at 1080p, from a tripod and panning", growth(fixed, moving), "2x, 1.5 GB", met


def _beside_ffmpeg(loads, output, encoding):
    clip = loads.window_on_clip(0)
    floor = measure([get_ffmpeg_exe(), "-v", "error", "-i", clip, *encoding.split()])
    ours = measure([MF, "separate", clip, "--outputs", output])
    met = ours.seconds <= 2.5 * floor.seconds
    return f"ffmpeg alone, and {output}, at 1080p", growth(floor, ours), "2.5x", met


def clean(loads):
    return _beside_ffmpeg(loads, "clean", "-c:v libx264 -preset ultrafast -qp 18 a.mp4")


def cutout(loads):
    return _beside_ffmpeg(
        loads, "cutout", "-c:v prores_aw -profile:v 4 -pix_fmt yuva444p10le a.mov"
    )


def megapixels(loads):
    photos = loads.large_photo(4000, 3000), loads.large_photo(8000, 6000)
    small, large = (measure([MF, "compress", photo]) for photo in photos)
    met = large.seconds <= 4 * small.seconds and large.megabytes < 1500
    return "compress, 12 and 48 megapixels", growth(small, large), "4x the time, 1.5 GB", met


def growth(small, large):
    return "; ".join(f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB" for cost in (small, large))


CHECKS = {
    check.__name__: check
    for check in (cores, cluster, files, length, definition, pan, clean, cutout, megapixels)
}


def main():
    arguments = argument_parser(__doc__, CHECKS).parse_args()
    loads = Workloads(arguments.data, arguments.cache)
    compile_package()
    print_heading("Check", "Measured", "Target")
    for name in arguments.names or CHECKS:
        title, found, target, met = CHECKS[name](loads)
        print_row(title, found, f"{target}: {verdict(met)}")


if __name__ == "__main__":
    main()
