"""What kind of image this is, and so what may be lost of it when no target is given."""

import numpy as np

from mfcli.compression.outliers import usual_range
from mfcli.compression.quality import row_batches
from mfcli.compression.samples import bit_patterns

_SPARSE_SHARE = 0.1
_HARDLY_ANY = 0.002
_GENTLE_STEP = 2
_LEAST_HARD, _LEAST_JOINED = 0.4, 0.8
_ROUNDING_BEND, _SHARPEST_BEND = 4.5, 32
"""Second differences in 8-bit levels: the most that dithering causes, and where an edge begins."""
_SAMPLED_ROWS = 256
_ODD_NUMBER = 0x9E3779B97F4A7C15
_BLOCK = 16
_MOST_BLOCKS = 2000
_MEDIAN_OF_NORMAL = 0.6745


def is_labels(pixels: np.ndarray, few_levels: int) -> bool:
    """Whether (H, W, C) values name regions: there are few of them, or they meet in hard edges."""
    height = len(pixels)
    rows = np.arange(1, height - 1, max(height // _SAMPLED_ROWS, 1))
    if all(_count_levels(part) <= few_levels for part in (pixels[:: height // 16 + 1], pixels)):
        return True
    if pixels.shape[2] == 1 and np.count_nonzero(pixels) < _SPARSE_SHARE * pixels.size:
        return True  # labelled points or lines
    if not len(rows) or pixels.shape[1] < 3:
        return False
    lines = [pixels[rows + step] for step in (-1, 0, 1)]
    middle, *around = _crosses(*map(_keys, lines))
    up, down, left, right = (middle == each for each in around)
    on_edge = ~(up & down & left & right)
    # At a soft edge, and in noise, a pixel is unlike its neighbours on both sides.
    is_soft = ~((up | down) & (left | right))
    if np.count_nonzero(is_soft) <= _HARDLY_ANY * np.count_nonzero(on_edge):
        return True
    is_joined = up | down | left | right
    if 2 * np.count_nonzero(is_joined) < is_joined.size:
        return False
    # Ragged and thin regions are soft by that test, but a pixel at a large step still has a
    # neighbour of its own value. In a photograph it seldom has, unless it is of a blank ground.
    levels, counts = np.unique(middle, return_counts=True)
    on_edge &= middle != levels[counts.argmax()]
    own, *others = (each[on_edge].astype(float) for each in _crosses(*lines))
    is_hard = np.any([np.abs(own - other).max(axis=1) > _GENTLE_STEP for other in others], axis=0)
    hard, joined = np.count_nonzero(is_hard), np.count_nonzero(is_joined[on_edge][is_hard])
    return bool(hard > _LEAST_HARD * len(own) and joined > _LEAST_JOINED * hard)


def _crosses(above: np.ndarray, level: np.ndarray, below: np.ndarray) -> list[np.ndarray]:
    """The inner pixels of some rows, and those above, below, left and right of them."""
    return [level[:, 1:-1], above[:, 1:-1], below[:, 1:-1], level[:, :-2], level[:, 2:]]


def is_gradient(pixels: np.ndarray, peak: float) -> bool:
    """Whether (H, W, C) values have neither texture nor edges, which would hide errors."""
    # A blurred or misty photograph is smooth too, but it has shapes.
    down, across = (-(-side // 32) for side in pixels.shape[:2])
    coarse = pixels[::down, ::across] * (255 / peak)
    for axis in (0, 1):
        turns = np.abs(np.diff(coarse, 3, axis=axis))
        if np.count_nonzero(turns > 2 + np.ptp(coarse, axis=(0, 1)).max() / 80) > 0.6 * turns.size:
            return False
    for part in (pixels[:: len(pixels) // 8 + 1], pixels, pixels.swapaxes(0, 1)):
        # A line may hold a wave and a half, or a dozen creases, which bend a short one the more.
        side = part.shape[1]
        usual, share = _ROUNDING_BEND + 128 * (3 * np.pi / side) ** 2, 0.05 + 12 / side
        for rows in row_batches(part):
            bends = np.abs(np.diff(part[rows].astype(np.float32), 2, axis=1)) * (255 / peak)
            has_edge = bends.max(initial=0) > _SHARPEST_BEND + 6 * 255 / side
            if has_edge or np.count_nonzero(bends > usual) > share * bends.size:
                return False
    return True


def flat_share(values: np.ndarray) -> float:
    """How many of (..., W) values equal the one to their right."""
    return float(np.mean(values[..., 1:] == values[..., :-1])) if values.shape[-1] > 1 else 0


def _count_levels(pixels: np.ndarray) -> int:
    keys = np.sort(_keys(pixels), axis=None)
    return 1 + int(np.count_nonzero(keys[1:] != keys[:-1]))


def _keys(pixels: np.ndarray) -> np.ndarray:
    """One number for each colour. Those of wide types are hashes."""
    keys, *others = bit_patterns(pixels).transpose(2, 0, 1)
    for other in others:
        keys = keys.astype(np.uint32) << 8 if other.itemsize == 1 else keys * np.uint64(_ODD_NUMBER)
        keys += other
    return keys


def quiet_noise(
    planes: np.ndarray, ignored: np.ndarray | None = None, share: float = 0.05
) -> float:
    """The noise in the quietest share of the parts of (n, H, W) values that are not constant."""
    count, height, width = planes.shape
    tall, wide = min(_BLOCK, height // 2 * 2), min(_BLOCK, width // 2 * 2)
    if not tall or not wide:
        return 0
    grid = count, height // tall, width // wide
    total = int(np.prod(grid))
    plane, row, column = np.unravel_index(np.arange(0, total, total // _MOST_BLOCKS | 1), grid)
    index = (
        plane[:, None, None],
        (tall * row[:, None] + np.arange(tall))[:, :, None],
        (wide * column[:, None] + np.arange(wide))[:, None],
    )
    blocks = planes[index].astype(float)
    is_used = np.ptp(blocks, axis=(1, 2)) > 0
    if ignored is not None:
        is_used &= ignored[index].mean(axis=(1, 2)) < 0.1
    if not is_used.any():
        return 0
    down = blocks[is_used, ::2] - blocks[is_used, 1::2]
    diagonal = np.abs(down[..., ::2] - down[..., 1::2]).reshape(len(down), -1) / 2
    medians = np.sort(diagonal)[:, diagonal.shape[1] // 2]
    return float(np.sort(medians)[int(share * len(medians))]) / _MEDIAN_OF_NORMAL


def harmless_error(planes: np.ndarray, ignored: np.ndarray | None = None) -> float:
    """An error for finite (n, H, W) values that is small beside their noise and their range.

    It is at most half a deviation of the noise, and so adds at most 4% to that.
    """
    low, high = usual_range(planes)
    if planes.dtype.itemsize == 1 or not np.isfinite(high - low):
        return 0
    noise = quiet_noise(planes, ignored)
    error = min((high - low) / 256, noise / 2)
    return max(error, (high - low) * 2**-20) if planes.dtype.kind == "f" else int(error)
