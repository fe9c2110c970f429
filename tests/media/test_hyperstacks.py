"""Channels, series, timing and calibration in TIFF files and arrays."""

import numpy as np
import pytest
import tifffile

import mfcli
from mfcli.errors import InputError
from mfcli.media.identify import Media, open_clip, read_image
from mfcli.media.options import ReadOptions
from tests.media.making import chart, first_planes, kind_of, read, times

VALUES = np.random.default_rng(0).integers(300, 701, (6, 3, 20, 30), np.uint16)
pytestmark = pytest.mark.filterwarnings("ignore:.*stored as RGB:DeprecationWarning")


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ("TCYX", {}),
        ("TCYX", {"photometric": "minisblack", "compression": "zlib"}),
        ("TCYX", {"imagej": True}),
        ("TCYX", {"imagej": True, "truncate": True}),
        ("TCYX", {"ome": True}),
        ("CTYX", {"ome": True, "tile": (16, 16)}),
        ("CTYX", {}),
        ("TYXC", {"photometric": "minisblack"}),
        ("YXCT", {}),
    ],
)
def test_channels_are_listed_and_picked_and_never_taken_for_time(tmp_path, axes, options):
    stored = VALUES.transpose(["TCYX".index(axis) for axis in axes])
    tifffile.imwrite(path := tmp_path / "a.tif", stored, metadata={"axes": axes}, **options)
    with pytest.raises(InputError, match="3 channels: 0, 1, 2; choose one with --channel"):
        mfcli.separate(path)
    assert np.array_equal(first_planes(read(path, channel=2)[1]), VALUES[:, 2])
    with pytest.raises(InputError, match="there is no channel 3"):
        read(path, channel=3)


def test_channels_of_one_moment_are_images(mf, tmp_path):
    tifffile.imwrite(
        path := tmp_path / "a.tif", VALUES[0, :2], imagej=True, metadata={"axes": "CYX"}
    )
    for command in ("separate", "inspect", "fill"):
        assert "2 channels: 0, 1; choose" in mf(command, "a.tif", status=1).stderr
    assert kind_of(path) == "image"
    mf("compress", "a.tif", "--channel", 1, "--rank", 20, "-o", "b.png")
    assert np.abs(read_image(tmp_path / "b.png").to_array() - VALUES[0, 1].astype(int)).max() < 9


@pytest.mark.parametrize("flavour", [{"ome": True}, {}])
def test_series_are_listed_and_picked(tmp_path, flavour):
    with tifffile.TiffWriter(path := tmp_path / "a.tif", **flavour) as file:
        for index in (0, 1):
            file.write(VALUES[:, index], metadata={"axes": "TYX", "TimeIncrement": 1 + index})
    with pytest.raises(InputError, match=r"2 series: 0 \(.*6 x 30x20\), 1 .* with --series"):
        read(path)
    clip, frames = read(path, series=1)
    assert np.array_equal(first_planes(frames), VALUES[:, 1])
    assert clip.rate == (0.5 if flavour else 25)


def test_each_slice_of_a_volume_over_time_is_a_series(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", VALUES, imagej=True, metadata={"axes": "TZYX"})
    with pytest.raises(InputError, match=r"3 series: 0 \(Z=0 6 x 30x20\)"):
        read(path)
    assert np.array_equal(first_planes(read(path, series=1)[1]), VALUES[:, 1])


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"compression": "zlib"}])
def test_a_hyperstack_that_is_cut_short_keeps_its_channels_apart(tmp_path, options):
    tifffile.imwrite(
        path := tmp_path / "a.tif", VALUES[:, :2], metadata={"axes": "TCYX"}, **options
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    clip, frames = read(path, channel=1)
    assert clip.damaged
    assert len(frames) > 2
    assert np.array_equal(first_planes(frames), VALUES[: len(frames), 1])


@pytest.mark.parametrize("how", ["truncate", "one by one", "in batches"])
def test_all_frames_are_read_however_tifffile_was_called(tmp_path, how):
    path, stack = tmp_path / "a.tif", VALUES.reshape(-1, 20, 30)
    if how == "truncate":
        tifffile.imwrite(path, stack, truncate=True)
    for part in {"truncate": (), "one by one": stack, "in batches": (stack[:12], stack[12:])}[how]:
        tifffile.imwrite(path, part, append=True, metadata={} if part.ndim == 2 else None)
    assert np.array_equal(first_planes(read(path)[1]), stack)


def test_pages_of_another_size_are_named_and_can_be_picked(tmp_path):
    for page in (VALUES[0, 0], VALUES[1, 0, :5], VALUES[2, 0]):
        tifffile.imwrite(tmp_path / "a.tif", page, append=True)
    clip, frames = read(tmp_path / "a.tif")
    assert np.array_equal(first_planes(frames), VALUES[[0, 2], 0])
    assert "1 (30x5); number 0 is used, and --series picks another" in clip.warnings[0]
    assert Media(tmp_path / "a.tif", ReadOptions(series=1)).picture().size == (30, 5)


@pytest.mark.parametrize("planes", ["contig", "separate"])
def test_an_unspecified_fourth_sample_is_no_alpha(tmp_path, planes):
    values = np.concatenate([chart(2), np.full((2, 48, 64, 1), 9, np.uint8)], axis=3)
    stored = values if planes == "contig" else np.moveaxis(values, 3, 1)
    options = {"photometric": "rgb", "planarconfig": planes, "extrasamples": ["unspecified"]}
    tifffile.imwrite(path := tmp_path / "a.tif", stored, **options)
    clip, frames = read(path)
    assert np.array_equal([clip.format.to_pixels(frame.planes) for frame in frames], chart(2))
    assert "3 (extra); only the colours are used" in clip.warnings[0]
    assert np.array_equal(first_planes(read(path, channel=3)[1]), values[..., 3])


def test_grey_samples_and_the_last_axis_of_an_array_are_channels(tmp_path):
    values = np.moveaxis(VALUES[:, :2], 1, 3)
    options = {"photometric": "minisblack", "planarconfig": "contig", "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", values, extrasamples=["unspecified"], **options)
    for source in (tmp_path / "a.tif", values):
        with pytest.raises(InputError, match="2 channels"):
            open_clip(source)
        assert np.array_equal(first_planes(read(source, channel=1)[1]), VALUES[:, 1])


def test_a_channel_is_picked_in_each_file_of_a_folder(tmp_path):
    for index, moment in enumerate(VALUES):
        tifffile.imwrite(tmp_path / f"{index}.tif", moment, imagej=True, metadata={"axes": "CYX"})
    with pytest.raises(InputError, match="choose one with --channel"):
        open_clip(tmp_path)
    assert np.array_equal(first_planes(read(tmp_path, channel=1)[1]), VALUES[:, 1])


IMAGEJ = {"imagej": True, "resolution": (4, 4)}
OME_SIZE = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}


@pytest.mark.parametrize(
    ("options", "metadata"),
    [
        (IMAGEJ, {"finterval": 2, "unit": "um"}),
        (IMAGEJ, {"finterval": 2000, "tunit": "ms", "unit": r"\u00B5m"}),
        ({"ome": True}, {"TimeIncrement": 2, **OME_SIZE}),
        ({"ome": True}, {"TimeIncrement": 2000, "TimeIncrementUnit": "ms", **OME_SIZE}),
        ({"ome": True}, {"Plane": {"DeltaT": [5, 7, 9, 11, 13, 15]}, **OME_SIZE}),
    ],
)
def test_every_tiff_that_is_written_keeps_the_interval_and_the_pixel_size(
    tmp_path, options, metadata
):
    path, stack = tmp_path / "a.tif", VALUES[:, 0].astype(np.float32)
    tifffile.imwrite(path, stack, metadata={"axes": "TYX", **metadata}, **options)
    assert times(read(path)[1]) == [0, 2, 4, 6, 8, 10]
    mfcli.fill(path, tmp_path / "filled.tif")
    mfcli.separate(path, tmp_path, outputs="residual,plate", width=15)
    for name, per_unit in (("filled.tif", 4), ("a.residual.tif", 2), ("a.plate.tif", 2)):
        with tifffile.TiffFile(tmp_path / name) as file:
            assert file.pages.first.resolution == (per_unit, per_unit)
            assert (file.imagej_metadata["unit"], file.imagej_metadata["finterval"]) == ("um", 2)
            assert file.series[0].axes == ("YX" if "plate" in name else "TYX")


def test_a_volume_stays_one_and_a_daily_time_lapse_makes_a_video(tmp_path):
    volume = {"axes": "ZYX", "spacing": 1.5, "unit": "mm"}
    tifffile.imwrite(tmp_path / "z.tif", VALUES[:, 0].astype("f4"), imagej=True, metadata=volume)
    mfcli.fill(tmp_path / "z.tif", tmp_path / "filled.tif")
    with tifffile.TiffFile(tmp_path / "filled.tif") as file:
        assert (file.series[0].axes, file.imagej_metadata["spacing"]) == ("ZYX", 1.5)
    daily = {"axes": "TYX", "finterval": 86_400}
    tifffile.imwrite(tmp_path / "t.tif", VALUES[:, 0], imagej=True, metadata=daily)
    for video in mfcli.separate(
        tmp_path / "t.tif", tmp_path, outputs="background,mask"
    ).outputs.values():
        assert times(read(video)[1]) == pytest.approx(86_400 * np.arange(6))


def test_each_axis_has_its_own_unit(tmp_path):
    sizes = {
        "PhysicalSizeX": 100,
        "PhysicalSizeXUnit": "nm",
        "PhysicalSizeY": 0.2,
        "PhysicalSizeZ": 2,
    }
    tifffile.imwrite(tmp_path / "a.tif", VALUES[:, 0], ome=True, metadata={"axes": "ZYX", **sizes})
    size, unit, _, spacing = open_clip(tmp_path / "a.tif").format.calibration
    assert (unit, (*size, spacing)) == ("nm", pytest.approx((100, 200, 2000)))


def test_frames_may_be_nanoseconds_apart(tmp_path):
    metadata = {"axes": "TYX", "finterval": 10, "tunit": "ns"}
    tifffile.imwrite(tmp_path / "a.tif", VALUES[:, 0], imagej=True, metadata=metadata)
    assert np.array_equal(first_planes(read(tmp_path / "a.tif")[1]), VALUES[:, 0])
