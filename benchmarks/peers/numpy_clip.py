"""CLIP: the singular values, from numpy."""

import sys

import numpy as np
from matrices import read_clip

matrix, _, _ = read_clip(sys.argv[1])
print(np.linalg.svd(matrix, compute_uv=False)[:50])
