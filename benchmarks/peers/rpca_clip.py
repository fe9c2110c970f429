"""CLIP FOLDER: robust PCA by accelerated alternating projections (the `rpca` package)."""

import sys

from matrices import read_clip, write_parts
from rpca import RobustPCA

matrix, size, fps = read_clip(sys.argv[1])
model = RobustPCA(n_components=2, verbose=False)
model.fit(matrix)
write_parts(sys.argv[2], matrix, model.low_rank_ + model.mean_, size, fps)
