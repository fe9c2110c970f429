"""What --metadata keeps, and what it never lets out."""

import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from mfcli import compress, decompress
from mfcli.compression import mfz
from mfcli.media import icc

TAKEN = "2021:05:06 07:08:09"
XMP = b'<x:xmpmeta><rdf:Description exif:GPSLatitude="SECRET" tiff:Orientation="6"/></x:xmpmeta>'
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def tagged(path, pixels):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F], exif[306] = 6, "SECRET MAKER", "2024:01:01 00:00:00"
    exif[0x8825] = {0x12: "SECRET PLACE"}
    exif[0x8769] = {0x9003: TAKEN, 0x9011: "+02:00", 0xA431: "SECRET SERIAL"}
    image, tags = Image.fromarray(pixels[:20, :40]), {"exif": exif.tobytes(), "xmp": XMP}
    (text := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", XMP.decode())
    if path.suffix == ".heic":
        pillow_heif.from_pillow(image).save(path, **tags)
    else:
        image.save(path, **tags, pnginfo=text, icc_profile=PROFILE, dpi=(300, 300))
    return path


def stored_metadata(data):
    return zlib.decompress(mfz.open_image(data)[1].deflated_metadata)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".avif", ".tif", ".heic"])
def test_basic_keeps_the_time_and_no_place_or_serial_number(crop, tmp_path, suffix):
    source = tagged(tmp_path / f"a{suffix}", crop)
    basic, whole = (compress(source, metadata=choice).data for choice in ("basic", "all"))
    assert TAKEN.encode() in stored_metadata(basic)
    assert b"SECRET" not in basic + stored_metadata(basic)
    assert all(word in stored_metadata(whole) for word in (b"PLACE", b"SERIAL", b"MAKER"))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".avif"])
def test_each_format_gets_the_tags_and_is_not_turned_twice(crop, tmp_path, suffix):
    source = tagged(tmp_path / "a.jpg", crop)
    for choice in ("basic", "all"):
        decompress(compress(source, metadata=choice).data, output := tmp_path / f"{choice}{suffix}")
        with Image.open(output) as image:
            exif = image.getexif()
            assert (image.size, exif.get(0x0112, 1)) == ((20, 40), 1)
            assert (image.info["icc_profile"], exif.get_ifd(0x8769)[0x9003]) == (PROFILE, TAKEN)
            assert bool(exif.get_ifd(0x8825)) == (choice == "all")
        assert (b"GPSLatitude" in output.read_bytes()) == (choice == "all")


def test_a_tiff_gets_the_time_and_the_calibration(crop, tmp_path):
    fields = {"metadata": {"unit": "um"}, "resolution": (4, 2), "datetime": TAKEN}
    tifffile.imwrite(tmp_path / "a.tif", crop[..., 0].astype(np.float32), imagej=True, **fields)
    decompress(compress(tmp_path / "a.tif").data, tmp_path / "b.tif")
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        page = file.pages.first
        assert (page.tags["DateTime"].value, page.get_resolution()) == (TAKEN, (4, 2))
        assert file.imagej_metadata["unit"] == "um"


def test_none_keeps_nothing_and_the_colours_look_the_same(crop, tmp_path):
    header = mfz.open_image(compress(tagged(tmp_path / "a.jpg", crop), metadata="none").data)[1]
    assert header.deflated_icc is header.deflated_metadata is None
    Image.fromarray(crop).save(tmp_path / "p3.png", icc_profile=icc.profile_of_code_points(12, 13))
    pixels = compress(tmp_path / "p3.png", metadata="none", psnr=50).pixels
    compress(tmp_path / "p3.png", tmp_path / "srgb.bmp", psnr=50)
    shown = np.array(Image.open(tmp_path / "srgb.bmp"), float)
    assert np.abs(pixels - shown).mean() < 1.5 < np.abs(crop - shown).mean()


def test_broken_tags_are_left_out(crop, tmp_path):
    Image.fromarray(crop).save(tmp_path / "a.jpg", exif=b"Exif\0\0II*\0\xff\xff\xff\x7fjunk")
    assert compress(tmp_path / "a.jpg", metadata="all").status == "ok"
