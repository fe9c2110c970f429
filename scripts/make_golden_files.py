"""Add any golden .mfz file that is missing from the tests, with all that it decodes to.

    python -m scripts.make_golden_files

Those that exist are never rewritten: they prove that old files still open. The files of version 1
were made by release 0.1.0.
"""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tifffile
from PIL import Image, ImageCms

from mfcli import compress
from mfcli.compression.container import PIXEL_TYPES
from mfcli.compression.stacks import directory
from tests.compression import contents, recordings
from tests.media.making import ffmpeg

ROOT = Path(__file__).parent.parent
GOLDEN = ROOT / "tests/compression/golden"

Case = tuple[str, bytes]


def images(folder: Path) -> Iterator[Case]:
    photo = np.array(Image.open(ROOT / "sample_media/photo.png"))
    crop, rng = photo[230:251, 330:365], np.random.default_rng(0)
    for number, name in enumerate(PIXEL_TYPES):
        scale = 1 if "8" in name else 77 if "16" in name else 7e6
        values = (crop[:13, :18, : 1 if number % 2 else 3] - 128.0 * (name[0] != "u")) * scale
        values += rng.uniform(0, scale - 1, values.shape)
        yield f"bounded-{name}", compress(values.astype(name), max_error=2 * scale).data
    yield "bounded-weights", compress(photo[220:268, 310:361], max_error=0).data
    yield "bounded-ranked", compress(crop[..., 0] / 7, max_error=0).data
    yield "bounded-two-tiles", compress(np.uint8(photo[200:203, :, 0] > 99)).data
    odd = crop[..., 1].astype(np.float32)
    odd[:4], odd[9, 9], odd[12:, 30] = -9999, 1e9, np.nan
    for layout, target in {"bounded": {}, "whole": {"rank": 4}, "patches": {"psnr": 36}}.items():
        yield f"{layout}-verbatim", compress(odd, **target).data
    yield "weighted-one-level", compress(crop, quality=80).data
    yield "weighted-two-levels", compress(photo[200:290, 280:420], quality=50).data
    yield "weighted-three-levels", compress(np.hstack([photo[230:239, :, 1]] * 2), quality=70).data
    Image.fromarray(crop).quantize(7).save(folder / "palette.png", transparency=2)
    yield "bounded-indexed", compress(folder / "palette.png").data
    (exif := Image.Exif())[306] = "2020:02:03 04:05:06"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    tags = {"exif": exif, "xmp": b"<x:xmpmeta/>", "icc_profile": profile, "dpi": (72, 144)}
    Image.fromarray(crop[:8, :8]).save(folder / "tags.jpg", **tags)
    yield "bounded-metadata", compress(folder / "tags.jpg", max_error=9, metadata="all").data


def stacks(folder: Path) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    light = recordings.cells(rng, 40, 9, 30)
    light[20, 3:6, 22:25] += 300
    for name in ("uint16", "int32", "float32", "float64"):
        yield f"stack-{name}", compress(recordings.recorded(rng, light, name)).data
    yield "stack-bound", compress(recordings.recorded(rng, light), max_error=40).data
    wide = recordings.recorded(rng, recordings.cells(rng, 17, 2, 200))
    yield "stack-two-squares", compress(wide).data
    odd = recordings.recorded(rng, light, np.float32)
    odd[:, 2, 2], odd[5, 6:, :9], odd[30, 1, 1] = 65535, np.nan, -1e20
    with patch.object(directory, "MOST_FRAMES", 20):
        yield "stack-verbatim-two-chunks", compress(odd).data
    values = recordings.recorded(rng, light[:, :3, :5].repeat(2, 0)[:76].reshape(19, 2, 2, 3, 5))
    fields = {"axes": "TZCYX", "finterval": 2, "unit": "um", "spacing": 3}
    tifffile.imwrite(folder / "a.tif", values, imagej=True, resolution=(2, 2), metadata=fields)
    yield "stack-slices-channels", compress(folder / "a.tif", max_error=0).data
    ffmpeg("-f lavfi -i testsrc=s=13x9:d=0.2 -pix_fmt yuv420p10le -c:v ffv1", folder / "a.mkv")
    yield "stack-video", compress(folder / "a.mkv", max_error=20).data
    first, *others = map(Image.fromarray, rng.integers(2, size=(3, 5, 6, 4), dtype=np.uint8) * 255)
    first.save(file := io.BytesIO(), "PNG", append_images=others, duration=[50, 300, 50])
    (folder / "a.png").write_bytes(file.getvalue())
    yield "stack-alpha-times", compress(folder / "a.png").data


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, file in (*images(Path(folder)), *stacks(Path(folder))):
            path = GOLDEN / f"{name}.mfz"
            if not path.exists():
                path.write_bytes(file)
                np.savez_compressed(path.with_suffix(".npz"), **contents.decode(file))


if __name__ == "__main__":
    main()
