import numpy as np
import pytest

from mfcli.background.filters import dilated
from mfcli.separation.segmentation.mosaic import Mosaic


@pytest.mark.parametrize("seed", range(30))
def test_all_that_is_near_the_mask_comes_back_to_its_place(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 90, 2)
    mask, margin = np.zeros((height, width), bool), int(rng.integers(0, 6))
    for top, left, tall, wide in rng.integers(0, (height, width, 20, 20), (1 + seed, 4)):
        mask[top : top + 1 + tall // (1 + seed // 4), left : left + 1 + wide // 2] = True
    planes = rng.random((2, height, width))
    mosaic, result = Mosaic(mask, margin), np.full_like(planes, np.nan)
    packed = mosaic.of(planes)
    mosaic.put(packed, result)
    assert packed.shape[1] % 4 == packed.shape[2] % 4 == 0
    assert packed[0].size <= (height + 3) * (width + 3)
    assert not np.isnan(result[:, dilated(mask.view(np.uint8), margin) > 0]).any()
    assert np.array_equal(np.where(np.isnan(result), planes, result), planes)


def test_the_ground_between_objects_is_left_out():
    mask = np.zeros((120, 160), bool)
    mask[5:33, 5:17] = mask[60:72, 70:82] = mask[100:112, 140:152] = True
    assert Mosaic(mask, 2).of(mask[None]).shape == (1, 32, 32)
