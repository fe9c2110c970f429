"""CLIP FOLDER: a rank-2 background from scikit-learn's randomized SVD."""

import sys

from matrices import read_clip, write_parts
from sklearn.utils.extmath import randomized_svd

matrix, size, fps = read_clip(sys.argv[1])
U, s, Vt = randomized_svd(matrix, 2)
write_parts(sys.argv[2], matrix, (U * s) @ Vt, size, fps)
