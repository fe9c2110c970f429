"""The patches layout of docs/mfz-format.md, for the reference decoder."""

from itertools import product

import numpy as np

from mfcli.compression.tables import table_path
from tests.compression.reference.streams import CONTEXTS, Stream, least

BASES, RESTORATION = (np.load(table_path(name)) for name in ("bases", "restoration"))
STARTS = [1, 3, 6, 10, 15, 21, 28, 36, 44, 53, 64]
NEXT = [[0, 5, 1, 4, 2, 7, 3, 6], [2, 7, 3, 6, 0, 5, 1, 4]]
PLACES = sorted(product(range(8), repeat=2), key=lambda p: (sum(p), max(p), p[0]))
BESIDE, ABOVE_AND_BELOW = [(0, -1), (0, 1)], [(-1, 0), (1, 0)]
CORNERS = list(product((-1, 1), repeat=2))


def patches(file, shape, dtype, peak, is_weighted):
    height, width, channels = shape
    step, centre = float(file.values("<f4", 1)[0]), file.values(dtype, channels)
    axes = file.values("i1", channels**2).reshape(channels, channels)
    grids = [-(-np.array([height, width]) // 16)]
    while max(2 * grids[-1]) > 16 and len(grids) < 3:
        grids.append(-(-2 * grids[-1] // 16))
    side = Stream(file.section())
    angles = [[side.series(91) for _ in range(3)] for _ in range(2)]
    means = np.array([side.grid(*2 * grids[-1]) for _ in range(channels)])
    weights = [np.full((channels, *2 * grid, 64), 16) for grid in grids]
    if is_weighted:
        for level, grid in enumerate(grids):
            bands = side.grid(channels, 10) + 32
            offsets = np.array([side.grid(*grid) for _ in range(min(channels, 2))])[
                [0, 1, 1][:channels]
            ]
            stages = [max(s for s in range(10) if STARTS[s] <= max(i, 1)) for i in range(64)]
            weights[level] = weight(
                bands[:, None, None, stages] + 2 * enlarged(offsets, 2)[..., None]
            )
    means *= 2 * weight(bands[:, :1, None]) if is_weighted else 32
    for level in reversed(range(len(grids))):
        modes, values = read_level(file, np.stack([means, weights[level][..., 1]], axis=-1), level)
        if level:
            vectors = [BASES["vectors"].astype(int)] * 2
            samples = synthesis(weights[level] * values, means, modes, vectors, integer_product)
            means = samples[:, : 2 * grids[level - 1][0], : 2 * grids[level - 1][1]]
    vectors = [list(map(turned, BASES["vectors"], each)) for each in angles]
    adjusted = np.where(abs(values) == 1, 1.11, 1) * values * weights[0] / 16
    planes = synthesis(adjusted, means / 16, modes, vectors, lambda a, b: a @ b / 2**14)
    restored = planes[:, :height, :width]
    if not is_weighted:
        tiles = -(-grids[0] // 16)
        strengths = enlarged(file.values("u1", tiles.prod()).reshape(tiles), 256)[:height, :width]
        error = restoration(planes, values, modes)[:channels, :height, :width]
        restored = restored + error * strengths / 32
    return centre + peak * step * np.moveaxis(restored, 0, 2) @ axes.T / 127


def weight(codes):
    codes = np.minimum(codes, 79)
    return ((8 + codes % 8) << (codes >> 3)) >> 3


def read_level(file, means, level):
    """From here down, each of the `means` is paired with its block's weight for stage 0."""
    channels, height, width, _ = means.shape
    modes = np.zeros((channels, height // 2, width // 2, 2), int)
    values = np.zeros((channels, height, width, 64), int)
    for y, x in product(range(0, height, 128), range(0, width, 128)):
        stream, blocks = Stream(file.section()), np.s_[:, y : y + 128, x : x + 128]
        tile_modes, records = modes[:, y // 2 : y // 2 + 64, x // 2 : x // 2 + 64], []
        for plane in range(min(channels, 2)):
            read = read_modes(stream, means[blocks][plane], tile_modes[0], plane, level)
            tile_modes[plane : 2 * plane + 1] = read
        for plane in range(channels):
            known = means[blocks][plane], tile_modes[plane], records
            values[blocks][plane] = read_values(stream, *known, level)
    return modes, values


def read_modes(stream, means, luma_modes, plane, level):
    modes, known = np.zeros_like(luma_modes), {}
    for half in (0, 1):
        outputs = {}
        for y, x in places_in(half, modes.shape[:2]):
            inputs = [slopes(means, 2 * y + a, 2 * x + b) for a, b in product((0, 1), repeat=2)]
            inputs += [mode_marks(luma_modes[y, x]), marks(half, plane > 0, level > 0)]
            inputs += [around(known, y, x, offsets, 6) for offsets in (BESIDE, ABOVE_AND_BELOW)]
            outputs[y, x] = network("modes", inputs)
        for direction, above in product((0, 1), repeat=2):
            for place, output in outputs.items():
                if modes[place][direction] == above:
                    first = 2 + 2 * modes[place][0] if direction else 0
                    modes[place][direction] += stream.flag(output[first + above])
        known |= {place: mode_marks(modes[place]) for place in outputs}
    return modes


def read_values(stream, means, modes, earlier, level):
    tokens, odd = np.zeros((2, *means.shape[:2], 64), int)
    states = dict.fromkeys(np.ndindex(means.shape[:2]), 0)  # of the open blocks
    records = {place: np.zeros(73, int) for place in states}
    for stage, half in product(range(10), (0, 1)):
        outputs = {
            place: network(
                f"stage{stage}", inputs_of(place, stage, means, modes, records, earlier, level)
            )
            for place in places_in(half, means.shape[:2])
            if place in states
        }
        for place in list(outputs):
            if stream.flag(outputs[place][0]):
                records[place][start(stage)] = 16
            else:
                del outputs[place], states[place]
        for i, coefficient in enumerate(range(*STARTS[stage : stage + 2])):
            for place, output in outputs.items():
                odd[place][coefficient] = is_odd = states[place] & 1
                tokens[place][coefficient] = token = stream.token(output[1 + i], is_odd)
                states[place] = NEXT[token & 1][states[place]]
                size = log(min(max(2 * least(token) - is_odd, 0) + 2, 480)) - 8
                records[place][start(stage) + 1 + i] = size
    earlier.append(records)
    numbers = stream.remainders(tokens.ravel().tolist()).reshape(tokens.shape)
    return 2 * numbers - odd * np.sign(numbers)


def inputs_of(place, s, means, modes, records, earlier, level):
    (y, x), plane = place, len(earlier)
    v, u = modes[y // 2, x // 2]
    luma, chroma = (earlier[k][place] if plane > k else np.zeros(73, int) for k in (0, 1))
    return [
        slopes(means, y, x),
        mode_marks((v, u)),
        marks((y + x) % 2, plane > 0, plane > 1, level > 0, y % 2, x % 2),
        marks(y % 2 and v == 0, x % 2 and u == 0),
        luma[[start(stage) for stage in range(10)]],
        records[place][: start(s)],
        around(records, y, x, BESIDE, 73)[start(s - 2) : start(s + 1)],
        around(records, y, x, ABOVE_AND_BELOW, 73)[start(s - 2) : start(s + 1)],
        around(records, y, x, CORNERS, 73)[start(s - 1) : start(s)],
        luma[start(s - 1) : start(s + 1)],
        chroma[start(s) : start(s + 1)],
    ]


def network(name, inputs):
    values = np.concatenate(inputs).astype(int)
    for n, shift in enumerate((6, 7, 10)):
        values = (
            CONTEXTS[f"{name}.{n}.weights"] @ values + CONTEXTS[f"{name}.{n}.biases"]
        ) >> shift
        values = values.clip(0, 1023) if n < 2 else values
    return values.tolist()


def slopes(means, y, x):
    def change(down, right):
        last_row, last_column = means.shape[0] - 1, means.shape[1] - 1
        there = min(max(y + down, 0), last_row), min(max(x + right, 0), last_column)
        return int(means[there][0] - means[y, x, 0])

    pairs = [(change(a, b), change(-a, -b)) for a, b in ((0, 1), (1, 0), (1, 1), (1, -1))]
    changes = [*pairs[0], *pairs[1], *(a - b for a, b in pairs), *(a + b for a, b in pairs)]
    return [log(min(8 * abs(d) // int(means[y, x, 1]), 4095) + 8) - 24 for d in changes]


def log(n):
    e = n.bit_length() - 1
    return 8 * e + (8 * n >> e) - 8


def start(stage):
    return STARTS[stage] - 1 + stage if stage > 0 else 0


def marks(*facts):
    return [16 * bool(fact) for fact in facts]


def mode_marks(modes):
    return marks(*(mode == k for mode in modes for k in range(3)))


def places_in(half, shape):
    return [place for place in np.ndindex(shape) if sum(place) % 2 == half]


def around(known, y, x, offsets, size):
    return np.sum([known.get((y + a, x + b), np.zeros(size, int)) for a, b in offsets], axis=0)


def integer_product(a, b):
    return (a @ b + 2**13) >> 14


def turned(vectors, angles):
    K, detail = np.zeros((14, 14)), [k for k in range(16) if k % 8]
    K[np.triu_indices(14, 1)] = angles / 64
    K -= K.T.copy()
    vectors = vectors.astype(float)
    vectors[:, detail] = vectors[:, detail] @ np.linalg.inv(np.eye(14) - K) @ (np.eye(14) + K)
    return vectors


def synthesis(values, means, modes, vectors, times):
    channels, height, width = means.shape
    planes = np.zeros((channels, 8 * height, 8 * width), values.dtype)
    for i, (row, column) in enumerate(PLACES):
        planes[:, row::8, column::8] = values[..., i] if i else means
    for plane, y, x in np.ndindex(modes.shape[:3]):
        X, (v, u) = planes[plane, 16 * y : 16 * y + 16, 16 * x : 16 * x + 16], modes[plane, y, x]
        X[::8, ::8] = times(times(BASES["means"][v], X[::8, ::8]), BASES["means"][u].T)
        X[:] = times(times(vectors[0][v], X), vectors[1][u].T)
    for view in (planes, planes.swapaxes(1, 2)):
        for border in range(16, view.shape[1], 16):
            view[:, border - 4 : border + 4] = times(BASES["lap"], view[:, border - 4 : border + 4])
    return planes


def enlarged(array, factor):
    return array.repeat(factor, axis=-2).repeat(factor, axis=-1)


def restoration(planes, values, modes):
    channels, height, width = planes.shape
    hints = np.zeros((6, height // 2, width // 2))
    hints[: min(channels, 2)] = enlarged(np.log2(1 + (values[:2] != 0).sum(axis=-1)) / 4, 4)
    hints[2:4] = enlarged(np.moveaxis(modes[0], 2, 0) / 2, 8)
    hints[4:] = np.array([1, 0, 0, -0.5, 0.5, 0, 0, -1])[np.indices(hints.shape[1:]) % 8]
    hints = np.pad(hints, ((0, 0), (4, 4), (4, 4)), "symmetric")
    planes = np.pad(planes, ((0, 0), (8, 8), (8, 8)), "symmetric")
    planes = np.pad(planes, ((0, 3 - channels), (0, 0), (0, 0)))
    cells = np.array([planes[c, y::2, x::2] for c, y, x in np.ndindex(3, 2, 2)])

    bands = layer("split", cells).clip(-1, 1)
    state = layer("judge", np.concatenate([abs(bands), hints[:, 1:-1, 1:-1]])).clip(0)
    for name in ("spread0", "spread1"):
        change = layer(name, state) + RESTORATION[f"{name}.biases"][:, None, None]
        state = state[:, 1:-1, 1:-1] + change.clip(0)
    noise = layer("mix", bands[:, 2:-2, 2:-2] * layer("gate0", state)) * layer("gate1", state)
    error = np.zeros((3, height, width))
    for (c, y, x), channel in zip(np.ndindex(3, 2, 2), layer("merge", noise), strict=True):
        error[c, y::2, x::2] = channel
    return error


def layer(name, values):
    weights = RESTORATION[name]
    if weights.ndim == 4:
        windows = np.lib.stride_tricks.sliding_window_view(values, (3, 3), axis=(1, 2))
        return np.tensordot(weights, windows, ((1, 2, 3), (0, 3, 4)))
    with_ones = np.concatenate([values, np.ones_like(values[:1])])
    return np.tensordot(weights, with_ones[: weights.shape[1]], 1)
