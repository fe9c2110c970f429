"""IMAGE OUTPUT: an image at rank 50, from scikit-learn's randomized SVD."""

import sys

import imageio.v3 as iio
import numpy as np
from sklearn.utils.extmath import randomized_svd

image = iio.imread(sys.argv[1])
U, s, Vt = randomized_svd(image.reshape(len(image), -1).astype(np.float64), 50)
iio.imwrite(sys.argv[2], ((U * s) @ Vt).clip(0, 255).round().astype(np.uint8).reshape(image.shape))
