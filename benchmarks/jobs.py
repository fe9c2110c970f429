"""Time every command, method and output once: as a whole process, and through the Python API.

The API is timed in this process, on a second call, so its figure has no start-up in it. The floor
starts Python and numpy and decodes the input. `speed.py` has the peers.
"""

import tempfile
import time
from pathlib import Path

from races import script
from timing import MF, compile_package, measure, print_heading, print_row
from workloads import Workloads, argument_parser

import mfcli
from mfcli.separation.choices import ENDINGS, METHODS


def inputs(loads, size):
    """A clip and a photograph. Of the large objects' clip, about a third is foreground."""
    return {
        "tiny": lambda: (loads.scaled_clip(160, 120, 30), loads.large_photo(128, 96)),
        "usual": lambda: (loads.scaled_clip(640, 480, 200), loads.large_photo(1600, 1200)),
        "large": lambda: (loads.scaled_clip(640, 480, 2000), loads.large_photo(5000, 3840)),
        "large-objects": lambda: (loads.data / "footage/sbi-Board.mp4", None),
    }[size]()


def jobs(loads, clip, photo):
    """Each as its verb, its input, its options, and the name of its output if that is a file."""
    yield "separate", clip, {}, ""
    yield from (("separate", clip, {"outputs": name}, "") for name in ENDINGS)
    yield from (("separate", clip, {"method": name, "width": 160}, "") for name in METHODS[1:])
    yield "watch", clip, {}, ""
    yield "inspect", clip, {}, None
    yield "compress", clip, {"gray": True}, "a.mfz"
    measure([MF, "separate", clip, "--outputs", "mask", "-o", loads.cache, "--overwrite"])
    yield "fill", clip, {"holes": loads.cache / f"{clip.stem}.mask.mkv"}, "a.mp4"
    if photo:
        for target in ({}, {"psnr": 36}, {"size": 5000}, {"max_error": 2}, {"rank": 50}):
            yield "compress", photo, target, "a.mfz"
        measure([MF, "compress", photo, "-o", loads.cache, "--overwrite"])
        yield "decompress", loads.cache / f"{photo.stem}.mfz", {}, "a.png"
        yield "inspect", photo, {}, None
        yield "fill", photo, {"holes": loads.half_missing(photo)}, "a.png"


def flags(options):
    for name, value in options.items():
        yield from [f"--{name.replace('_', '-')}", value][: 1 if value is True else 2]


def api_seconds(verb, source, options, output):
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        outputs = [] if output is None else [Path(folder, output)]
        result = getattr(mfcli, verb)(source, *outputs, **options)
        if verb == "watch":
            list(result)
        return time.perf_counter() - started


def main():
    sizes = "tiny", "usual", "large", "large-objects"
    arguments = argument_parser(__doc__, sizes).parse_args()
    loads = Workloads(arguments.data, arguments.cache)
    compile_package()
    for job in jobs(loads, *inputs(loads, "tiny")):
        api_seconds(*job)
    for size in arguments.names or sizes:
        clip, photo = inputs(loads, size)
        floors = [measure(script("floor_clip", clip)).seconds]
        floors += [measure(script("floor_image", photo)).seconds] if photo else []
        print_heading(f"Job, {size}", "Command", "Its CPU", "API", "Floor")
        for verb, source, options, output in jobs(loads, clip, photo):
            cost = measure([MF, verb, source, *flags(options)])
            api = api_seconds(verb, source, options, output)
            shown = (each.name if isinstance(each, Path) else each for each in flags(options))
            name = " ".join(map(str, [verb, source.suffix, *shown]))
            seconds = cost.seconds, cost.cpu_seconds, api, floors[source != clip]
            print_row(name, *(f"{each:.2f} s" for each in seconds))
        print()


if __name__ == "__main__":
    main()
