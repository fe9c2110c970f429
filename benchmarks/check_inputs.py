"""Run every command that applies on folders of awkward files, and check what it wrote.

Usage: python benchmarks/check_inputs.py FOLDER...

A folder with an expected.json is checked against it. Of any other, its formats/ subfolder is taken
if it has one, and each file is checked against a separate reading by ffmpeg, or else by Pillow.
"""

import json
import re
import subprocess
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import numpy as np
from imageio_ffmpeg import get_ffmpeg_exe
from PIL import Image
from timing import MF, print_heading, print_row

from mfcli.errors import InputError
from mfcli.media.formats import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from mfcli.media.identify import Media, read_image
from mfcli.media.picture import full_scale
from mfcli.separation.choices import ENDINGS

ALL_OUTPUTS = ",".join(ENDINGS)
FAIR_REFUSALS = ("sound only", "12-bit JPEG")
COLOUR_TOLERANCE = 6  # levels, after decoding, modelling and rounding
EXIT_OF_STATUS = {"ok": 0, "failed": 1, "damaged": 3, "unreliable": 3}


class Wrong(Exception):
    """A file was not handled as it should be."""


def require(name, found, wanted, tolerance=None):
    same = found == wanted if tolerance is None else np.allclose(found, wanted, 0, tolerance)
    if not same:
        raise Wrong(f"{name}: {found}, not {wanted}")


def mf(scratch, *arguments):
    """The command's JSON report."""
    command = [MF, *arguments, "--json", "--overwrite"]
    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, timeout=600)
    if "Traceback" in done.stderr or not done.stdout:
        raise Wrong(f"{arguments[0]}: {done.stderr[-300:]}")
    report = json.loads(done.stdout)
    require(f"{arguments[0]} exit status", done.returncode, EXIT_OF_STATUS[report["status"]])
    return report


def mf_ok(scratch, *arguments, status="ok"):
    report = mf(scratch, *arguments)
    require(f"{arguments[0]} ({report['error']})", report["status"], status)
    return report


def ffmpeg(path, options):
    command = [get_ffmpeg_exe(), "-v", "quiet", "-i", f"file:{path}", *options.split(), "-"]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout


def describe_video(path):
    """Frame times, size and displayed shape, by ffmpeg's list of decoded frames."""
    options = "-map 0:V:0 -fps_mode passthrough -enc_time_base 1/90000 -f framecrc"
    listing = ffmpeg(path, options).decode()
    ticks = np.array(re.findall(r"^0, *\S+, *(\S+),", listing, re.MULTILINE), float)
    if not len(ticks):
        return None
    width, height = map(int, re.search(r"#dimensions 0: (\d+)x(\d+)", listing).groups())
    aspect = Fraction(re.search(r"#sar 0: (\S+)", listing)[1]) or 1
    return (ticks - ticks[0]) / 90_000, [width, height], float(aspect * width / height)


def write_holes(scratch, width, height):
    holes = np.zeros((height, width), bool)
    holes[height // 3, width // 3] = width * height > 1
    Image.fromarray(holes).save(scratch / "holes.png")
    return holes


def check_clip(path, scratch, status="ok", source=None):
    """`source` is what `describe_video` says of the input. Returns the report of `separate`."""
    report = mf_ok(scratch, "separate", path, "--outputs", ALL_OUTPUTS, status=status)
    frames, size = report["frames"], [report["width"], report["height"]]
    require("inspect frames", mf_ok(scratch, "inspect", path, status=status)["shape"][1], frames)
    write_holes(scratch, *size)
    filled = mf_ok(scratch, "fill", path, "--holes", "holes.png", status=status)["outputs"]
    videos = [report["outputs"][name] for name in ("mask", "background", "foreground")]
    for video in [*videos, *(name for name in filled.values() if name.endswith(".mp4"))]:
        times, stored, shape = describe_video(scratch / video)
        require(f"frames of {video}", len(times), frames)
        exact = video.endswith(".mkv") or stored == size
        padded = size if exact else [side + side % 2 for side in size]
        require(f"size of {video}", stored, padded)
        if source:
            require("frames and size", (frames, size), (len(source[0]), source[1]))
            require(f"times of {video}", times, source[0], 0.002)
            require(f"displayed shape of {video}", shape, source[2], 0.02)
    return report


def check_expected(path, scratch, expected):
    if expected["expect"] == "refuse":
        for command in ("separate", "inspect", "compress"):
            mf_ok(scratch, command, path, status="failed")
        return
    source = describe_video(path)
    report = check_clip(path, scratch, expected["expect"], source)
    if expected["expect"] == "damaged":
        require("a warning", bool(report["warnings"]), True)
        return
    require("frames", report["frames"], expected["frames"])
    require("size", [report["width"], report["height"]], expected["decoded_size"])
    plate = read_image(scratch / report["outputs"]["plate"]).pixels
    plate = plate * (255 / full_scale(plate.dtype))
    rows, columns = ([side // 4, 3 * side // 4] for side in plate.shape[:2])
    quarters = plate[np.ix_(rows, columns)].reshape(4, 3).tolist()
    require("plate colours", quarters, expected["quadrants"], COLOUR_TOLERANCE)


def second_reading(path):
    """RGBA from 0 to 1, or None where neither ffmpeg nor Pillow is a fair judge."""
    if path.suffix.lower() in (".heic", ".heif"):
        return ffmpeg_reading(path)
    try:
        image = Image.open(path)
    except OSError:  # float RGB
        return None
    with image:
        keyed_grey = image.mode == "L" and "transparency" in image.info  # both lose the key
        if keyed_grey or image.mode in ("CMYK", "F") or (image.mode, image.format) == ("I", "TIFF"):
            return None
        # ffmpeg keeps the alpha of AVIF and WebP apart, and misreads some BMP and TIFF layouts.
        if image.format in ("AVIF", "WEBP", "BMP", "TIFF") and image.mode.startswith("RGB"):
            return np.asarray(image.convert("RGBA")) / 255
    return ffmpeg_reading(path)


def ffmpeg_reading(path):
    data = ffmpeg(path, "-frames:v 1 -pix_fmt rgba64be -c:v pam -f image2pipe")
    header, values = data.split(b"ENDHDR\n", 1)
    width, height = map(int, re.findall(rb"\d+", header)[1:3])
    return np.frombuffer(values, ">u2").reshape(height, width, 4) / 65535


def check_reading(path, picture):
    if (other := second_reading(path)) is None:
        return
    require("size", picture.pixels.shape[:2], other.shape[:2])
    scale = full_scale(picture.pixels.dtype)
    alpha = 1 if picture.alpha is None else picture.alpha / scale
    require("alpha error", np.abs(alpha - other[..., 3]).max(), 0, 0.005)
    error = np.abs(picture.pixels / scale - other[..., :3]) * other[..., 3:]
    require("mean colour error", error.mean(), 0, 0.01)


def check_image(path, scratch):
    picture = read_image(path)
    check_reading(path, picture)
    height, width, channels = picture.pixels.shape
    require("matrix", mf_ok(scratch, "inspect", path)["shape"], [height, width * channels])
    known = ~write_holes(scratch, width, height)
    filled = read_output(scratch, mf_ok(scratch, "fill", path, "--holes", "holes.png"))
    require("known pixels kept", np.array_equal(filled.pixels[known], picture.pixels[known]), True)

    (stored,) = mf_ok(scratch, "compress", path, "--psnr", "36")["outputs"].values()
    again = read_output(scratch, mf_ok(scratch, "decompress", scratch / stored))
    require("decoded type", again.pixels.dtype, picture.pixels.dtype)
    require(
        "profile and alpha kept",
        (again.icc == picture.icc, np.array_equal(again.alpha, picture.alpha)),
        (True, True),
    )
    values = picture.pixels.astype(float)
    peak = 255 if picture.pixels.dtype == np.uint8 else np.ptp(values)
    require("error at 36 dB", np.sqrt(np.mean((again.pixels - values) ** 2)), 0, peak / 10**1.8)


def read_output(scratch, report):
    (name,) = report["outputs"].values()
    return read_image(scratch / name)


def check_format(path, scratch):
    """Returns the cause, if the file is one of the two kinds that `mf` refuses."""
    report = mf(scratch, "inspect", path)
    if report["status"] == "failed" and any(cause in report["error"] for cause in FAIR_REFUSALS):
        return report["error"]
    if Media(path).kind == "image":
        check_image(path, scratch)
    elif path.suffix.lower() in VIDEO_SUFFIXES:
        check_clip(path, scratch, source=describe_video(path))
    else:
        check_reading(path, read_image(path))
        check_clip(path, scratch)
        frames = mf_ok(scratch, "compress", path, "--series", "0")["frames"]
        require("frames kept", frames, Media(path).clip().count_frames())
    return None


def cases(folder):
    """Each file, with its check and that check's further arguments."""
    if (folder / "expected.json").exists():
        listed = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
        return [(folder / name, check_expected, [facts]) for name, facts in listed.items()]
    paths = sorted((folder / "formats" if (folder / "formats").is_dir() else folder).rglob("*"))
    media = IMAGE_SUFFIXES | VIDEO_SUFFIXES
    return [(path, check_format, []) for path in paths if path.suffix.lower() in media]


def check_folder(folder):
    """How many files were right, fairly refused, and wrong."""
    right = refused = wrong = 0
    for path, check, arguments in cases(folder):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                cause = check(path, Path(scratch), *arguments)
            except (Wrong, InputError) as fault:
                print(f"WRONG {path.name}: {fault}", file=sys.stderr)
                wrong += 1
                continue
        if cause:
            print(f"refused {path.name}: {cause}", file=sys.stderr)
        refused += bool(cause)
        right += not cause
    return right, refused, wrong


def main(folders):
    counts = [check_folder(folder.absolute()) for folder in folders]
    print_heading("Folder", "Right", "Refused, with the cause", "Wrong")
    for folder, row in zip(folders, counts, strict=True):
        print_row(folder.name, *row)
    return any(wrong for *_, wrong in counts)


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]]) if sys.argv[1:] else __doc__)
