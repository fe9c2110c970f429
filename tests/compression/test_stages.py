"""Each stage of the patch codec, by its own round trip."""

import numpy as np
import pytest
from scipy.linalg import expm

from mfcli.compression.entropy import ODDS, PRECISION, Reader, Writer
from mfcli.compression.header import Header
from mfcli.compression.patches import network, trellis
from mfcli.compression.patches.analysis import analyse_image
from mfcli.compression.patches.colour import fit_colour_space
from mfcli.compression.patches.contexts import STAGES
from mfcli.compression.patches.encoder import quantise_image
from mfcli.compression.patches.modes import choose_modes, estimate_bits
from mfcli.compression.patches.own_bases import fit_angles, turned_bases
from mfcli.compression.patches.rendering import Renderer
from mfcli.compression.patches.tile_coding import TileCoder
from mfcli.compression.patches.tile_writing import TileWriter
from mfcli.compression.patches.transform import (
    analyse,
    change_basis,
    integer_bases,
    split_into_patches,
    stock_bases,
    synthesise,
)
from mfcli.compression.quality import psnr
from mfcli.compression.search import Goal, search_step
from mfcli.compression.tables import load_table
from mfcli.media.picture import Picture
from mfcli.progress import silent

NETWORKS = ["modes", *(f"stage{stage}" for stage in range(STAGES))]


def colour_space(pixels):
    return fit_colour_space(pixels, Header.of(Picture(pixels), "patches").levels)


def code(pixels, step):
    return quantise_image(analyse_image(pixels, colour_space(pixels), step), step)


def test_colour_axes_gather_the_detail_and_invert(crop):
    colour = colour_space(crop)
    planes = colour.to_planes(crop)
    detail = np.square(np.diff(planes)).sum(axis=(1, 2))
    assert detail[0] > 10 * detail[1] > 10 * detail[2]
    np.testing.assert_array_equal(colour.to_pixels(planes), crop)


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 16, 16), (3, 37, 50)])
def test_transform_inverts_in_any_modes_and_rotations(rng, shape):
    planes = rng.standard_normal(shape, np.float32)
    bases = turned_bases(rng.integers(-9, 9, (2, 3, 91)))
    patches = split_into_patches(planes, bases.inverse())
    modes = rng.integers(3, size=(*patches.shape[:3], 2))
    back = synthesise(analyse(patches, modes, bases.inverse()), modes, bases)
    np.testing.assert_allclose(back[:, : shape[1], : shape[2]], planes, atol=1e-5)


def test_a_flat_plane_has_equal_means_and_no_detail_in_every_mode(rng):
    analysis = stock_bases().inverse()
    patches = split_into_patches(np.ones((1, 96, 96), np.float32), analysis)
    blocks = analyse(patches, rng.integers(3, size=(1, 6, 6, 2)), analysis)
    np.testing.assert_allclose(blocks[..., 0], blocks[0, 0, 0, 0], rtol=1e-3)
    assert np.abs(blocks[..., 1:]).max() < 5e-3


def test_integer_synthesis_follows_the_float_one(rng):
    blocks, modes = rng.integers(-9999, 9999, (1, 4, 6, 64)), rng.integers(3, size=(1, 2, 3, 2))
    exact = synthesise(blocks, modes, integer_bases())
    assert exact.dtype == np.int64
    np.testing.assert_allclose(exact, synthesise(blocks * 1.0, modes, stock_bases()), atol=3)


@pytest.mark.parametrize("planted", [(0, 0), (0, 2), (1, 1), (2, 1), (2, 2)])
def test_a_patch_that_is_sparse_in_some_modes_gets_them(rng, planted):
    coefficients = 30 * (rng.random((1, 2, 2, 16, 16)) < 0.05).astype(np.float32)
    modes = np.broadcast_to(planted, (1, 2, 2, 2))
    patches = change_basis(coefficients, stock_bases().vectors, modes)
    np.testing.assert_array_equal(choose_modes(patches, stock_bases().inverse(), 1), modes)


def test_own_bases_undo_a_planted_rotation_and_leave_a_fitting_basis_alone(rng):
    sparse = rng.laplace(0, 6, (400, 16, 16)) * (rng.random((400, 16, 16)) < 0.1)
    sparse[:, :, ::8] = 0
    modes = np.ones((400, 2), np.uint8)
    assert not fit_angles(sparse.astype(np.float32), modes, 1).any()

    skew = np.zeros((16, 16))
    skew[1, 2], skew[3, 9] = 0.3, -0.2
    mixed = (sparse @ expm(skew - skew.T)).astype(np.float32)
    own = turned_bases(fit_angles(mixed, modes, 1)).inverse()
    found = change_basis(change_basis(mixed, stock_bases().vectors, modes), own.vectors, modes)
    assert estimate_bits(mixed).sum() > 1.05 * estimate_bits(sparse).sum()
    assert estimate_bits(found).sum() < 1.005 * estimate_bits(sparse).sum()


def test_the_trellis_beats_rounding_to_a_double_step_and_follows_its_states(rng):
    blocks = rng.normal(0, 500, (1, 10, 10, 64)).astype(np.float32)
    values = trellis.quantise(blocks)
    assert np.square(values - blocks)[..., 1:].mean() < 0.84 * 2**2 / 12  # 0.75 dB
    states = np.zeros(100, int)
    for column in np.abs(values).reshape(100, 64).T[1:]:
        assert ((column % 2 == states % 2) | (column == 0)).all()
        states = trellis.NEXT_STATE[states, (column + 1) // 2 % 2]


def test_the_trellis_drops_a_lone_faint_coefficient_but_not_a_strong_one():
    blocks = np.zeros((1, 1, 2, 64), np.float32)
    blocks[0, 0, :, 60] = 1.3, -40
    values = trellis.quantise(blocks)
    assert not values[0, 0, 0].any()
    assert abs(values[0, 0, 1, 60] + 40) <= 1


def test_the_entropy_coder_returns_flags_bits_and_series(rng):
    flags, odds = rng.random(500) < 0.3, rng.integers(ODDS, size=500)
    widths = rng.integers(1, 30, 500)
    numbers = rng.integers(1 << widths)
    series = np.r_[np.arange(-20000, 20000), 2**29, -(2**29)]
    writer = Writer()
    writer.flags(flags, odds), writer.bits(numbers, widths), writer.series(series)
    reader = Reader(writer.finish())
    np.testing.assert_array_equal(reader.flags(0 * flags, odds), flags)
    np.testing.assert_array_equal(reader.bits(0 * numbers, widths), numbers)
    np.testing.assert_array_equal(reader.series(0 * series), series)
    reader.finish()


@pytest.mark.parametrize("name", ["flags", "tokens"])
def test_frequencies_add_up_exactly(name):
    table = load_table("contexts")[name]
    assert table.min() > 1
    assert set(table.sum(axis=1)) == {2**PRECISION}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_is_exact_in_float32(rng, name):
    assert network.largest_sum(name) < 2**24
    table = load_table("contexts")
    first = table[f"{name}.0.weights"]
    # Random inputs, then those that drive each first unit furthest.
    features = np.r_[rng.integers(40, size=(300, first.shape[1])), 255 * (first > 0)]
    values = features.T
    for layer, shift in enumerate(network.SHIFTS):
        weights, biases = (table[f"{name}.{layer}.{part}"] for part in ("weights", "biases"))
        values = (weights.astype(int) @ values.clip(0, 1023) + biases[:, None]) >> shift
    np.testing.assert_array_equal(network.predict(name, features.astype(np.uint8)), values)


@pytest.mark.parametrize("step", [2**-19, 0.05, 100])
def test_a_tile_passes_through_the_entropy_coder(crop, step):
    coded = code(crop, step)
    means, (modes, values, _) = dict(coded.means())[0], coded.levels[0]
    writer = Writer()
    TileCoder(writer, 0).exchange(modes.copy(), values.copy(), means)
    TileWriter(faster := Writer(), 0).exchange(modes.copy(), values.copy(), means)
    assert faster.finish() == writer.finish()
    read = np.zeros_like(modes), np.zeros_like(values)
    TileCoder(Reader(writer.finish()), 0).exchange(*read, means)
    np.testing.assert_array_equal(read[0], modes)
    np.testing.assert_array_equal(read[1], values)


def test_restoration_gains_and_leaves_no_seam_between_tiles(photo, monkeypatch):
    pixels = photo[100:400, 200:500]
    coded = code(pixels, 0.1)
    renderer = Renderer(coded)
    restored, _ = renderer.render_like(pixels)
    plain = renderer.render(pixels.shape, bytes(4))
    assert psnr(pixels, restored, 255) > psnr(pixels, plain, 255) + 0.25
    tiled = renderer.render(pixels.shape, bytes([32] * 4))
    monkeypatch.setattr("mfcli.compression.patches.rendering.RENDERING_TILE", 64)
    np.testing.assert_allclose(tiled, Renderer(coded).render(pixels.shape, bytes([32])), atol=1)


@pytest.mark.parametrize(
    ("margin_at", "least", "most"),
    [
        (lambda step: -3 * np.log2(step), 0, 0.2),
        (lambda step: 5 if step < 2 else -5, 5, 5),  # a leap over the goal
        (lambda step: -1 - step, -1.02, -1),  # out of reach
        (lambda step: 1 + 1 / step, 1, 1.02),  # passed by every step
    ],
)
def test_the_search_ends_at_the_best_step(margin_at, least, most):
    goal = Goal(tolerance=0.2, slope=-4.6, finest=0.01, coarsest=100, tries=20)
    margin, step = search_step(lambda step: (margin_at(step), step), 30, goal, silent)
    assert least <= margin == margin_at(step) <= most
