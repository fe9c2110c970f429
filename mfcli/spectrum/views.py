"""Small pictures of a matrix and of its singular vectors, for drawing."""

from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from mfcli.media.picture import Picture, fit_width, resize
from mfcli.media.source import Clip
from mfcli.progress import Progress

_PICTURE_WIDTH = 400
_THUMBNAIL_WIDTH = 120
_THUMBNAILS = 12
_MATRIX_ROWS, _MATRIX_COLUMNS = 1000, 1200


@dataclass(frozen=True)
class Views:
    """What the figures show beside the spectrum."""

    components: list[np.ndarray]
    """Signed (H, W, C) pictures, or for a table plain vectors; in no particular unit."""
    levels: tuple[float, float] = (0, 255)
    """Black and white, for all that follows."""
    mean: np.ndarray | None = None
    matrix: np.ndarray | None = None
    """Some of a clip's pixels, in grey, by some of its frames."""
    times: np.ndarray | None = None
    thumbnails: dict[int, np.ndarray] = field(default_factory=dict)


def table_views(table: np.ndarray, courses: np.ndarray) -> Views:
    """The right singular vectors that go with `courses`."""
    return Views(list(_right_vectors(table, _directions(courses))))


def image_views(picture: Picture, courses: np.ndarray) -> Views:
    """The layer of rank one that each of `courses` adds to the picture."""
    height, width, channels = picture.pixels.shape
    size = fit_width(width, height, _PICTURE_WIDTH)
    directions = _directions(courses)
    rows = _right_vectors(picture.pixels.reshape(height, -1), directions)
    layers = [
        resize(np.ascontiguousarray(u).reshape(-1, 1, 1), (1, size[1]))
        * resize(v.reshape(1, width, channels), (size[0], 1))
        for u, v in zip(directions.T, rows, strict=True)
    ]
    return Views(layers)


def clip_views(clip: Clip, courses: np.ndarray, progress: Progress) -> Views:
    """Read the clip once more, small. Scaling is linear, so it commutes with mixing frames."""
    count, rank = courses.shape
    format = clip.format.resized(*fit_width(*clip.format.size, _PICTURE_WIDTH))
    weights = np.column_stack([_directions(courses), np.full(count, 1 / count)])
    sums = np.zeros((rank + 1, format.values_per_frame))
    shown = {count * place // _THUMBNAILS for place in range(_THUMBNAILS)}
    small = fit_width(*format.size, _THUMBNAIL_WIDTH)
    # An odd step does not keep to a few columns of the picture, whose width is usually even.
    step = format.width * format.height // _MATRIX_ROWS | 1
    columns, times, thumbnails = [], [], {}
    with closing(clip.frames(format.size)) as frames:
        for index, (weight, frame) in enumerate(zip(weights, frames, strict=False)):
            values = np.concatenate(frame.planes, axis=None)
            for total, share in zip(sums, weight, strict=True):
                total += share * values
            times.append(frame.time)
            if index % (1 + count // _MATRIX_COLUMNS) == 0:
                columns.append(frame.planes[format.planes == "rgb"].ravel()[::step].copy())
            if index in shown:
                thumbnails[index] = resize(format.to_picture(frame.planes).pixels, small)
            progress("drawing", index + 1, count)
    # The colour conversion adds an offset, which a sum of frames needs once for each.
    offset = format.to_pixels(format.split(np.zeros(format.values_per_frame)))
    pictures = (format.to_pixels(format.split(total)) for total in sums[:-1])
    return Views(
        components=[
            p + (n - 1) * offset for p, n in zip(pictures, weights.sum(axis=0), strict=False)
        ],
        levels=format.still_levels,
        mean=format.to_picture(format.split(sums[-1])).pixels,
        matrix=np.column_stack(columns),
        times=np.array(times),
        thumbnails=thumbnails,
    )


def _directions(courses: np.ndarray) -> np.ndarray:
    peaks = np.abs(courses).max(axis=0)
    return courses / np.where(peaks > 0, peaks, 1)


def _right_vectors(table: np.ndarray, directions: np.ndarray) -> np.ndarray:
    # A block at a time, since the product makes a float64 copy of it.
    step = max(1, 2**22 // table.shape[1])
    starts = range(0, len(table), step)
    products = (directions[i : i + step].T @ table[i : i + step] for i in starts)
    return sum(products, np.zeros((directions.shape[1], table.shape[1])))
