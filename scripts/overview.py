"""FOLDER: draw the README's picture, as FOLDER/overview.jpg, from what `make demo` wrote there."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import mfcli
from mfcli.media.identify import open_clip, read_image

SAMPLES = Path(__file__).parent.parent / "sample_media"
FIXED_TIME, HANDHELD_TIME = 5.6, 2.0  # seconds


def frame_at(path, time):
    clip = open_clip(path)
    return clip.format.to_picture(next(clip.between(time, np.inf)).planes).pixels


def on_checkerboard(path, time):
    clip = open_clip(path)
    frame, alpha = next(
        pair for pair in zip(clip.frames(), clip.alphas(), strict=True) if pair[0].time >= time
    )
    colours = clip.format.to_picture(frame.planes).pixels
    squares = 0.8 + 0.12 * ((np.indices(alpha.shape) // 12).sum(axis=0) % 2)
    share = alpha[..., None] / (2**clip.format.bits - 1)
    return share * colours / np.iinfo(colours.dtype).max + (1 - share) * squares[..., None]


def draw_tracks(axes, table):
    rows = np.genfromtxt(table, delimiter=",", names=True)
    for row in rows[np.isclose(rows["time"], FIXED_TIME)]:
        past = rows[(rows["id"] == row["id"]) & (rows["time"] <= FIXED_TIME)]
        axes.plot(past["x"], past["y"], color="gold")
        left, top, width, height = (row[name] for name in ("left", "top", "width", "height"))
        axes.bar(left, height, width, top, align="edge", fill=False, edgecolor="gold")
        axes.text(left, top - 4, int(row["id"]), color="gold", weight="bold", clip_on=True)


def main(folder):
    frame, packed = frame_at(SAMPLES / "clip.mp4", FIXED_TIME), folder / "photo.mfz"
    sizes = [f"{path.stat().st_size / 1000:.0f} kB" for path in (SAMPLES / "photo.png", packed)]
    panels = {
        "A fixed camera": frame,
        "mask": frame_at(folder / "clip.mask.mkv", FIXED_TIME).squeeze(),
        "plate": read_image(folder / "clip.plate.png").pixels,
        "tracks": frame,
        "A camera in the hand": frame_at(SAMPLES / "handheld.mp4", HANDHELD_TIME),
        "cutout": on_checkerboard(folder / "handheld.cutout.mov", HANDHELD_TIME),
        "clean": frame_at(folder / "handheld.clean.mp4", HANDHELD_TIME),
        "compress: {} to {}".format(*sizes): mfcli.decompress(packed).pixels,
    }
    figure = Figure((12, 4.7), layout="constrained")
    for axes, (title, pixels) in zip(figure.subplots(2, 4).flat, panels.items(), strict=True):
        if title == "tracks":
            draw_tracks(axes, folder / "clip.tracks.csv")
        axes.imshow(pixels, cmap="gray")
        axes.set(title=title, xlim=(0, pixels.shape[1] - 1), ylim=(len(pixels) - 1, 0))
        axes.set_axis_off()
    figure.savefig(folder / "overview.jpg", dpi=110, pil_kwargs={"quality": 88})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
