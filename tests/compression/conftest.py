import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def photo(sample_media):
    """The sample photograph, 600x400 RGB."""
    return np.array(Image.open(sample_media / "photo.png"))


@pytest.fixture(scope="session")
def crop(photo):
    """A part of it with edges and texture, whose sides are no multiple of a patch."""
    return photo[210:285, 300:401].copy()


@pytest.fixture
def rng():
    return np.random.default_rng(0)
