"""CLIP: convex principal component pursuit (the `pyrpca` package)."""

import sys

from matrices import read_clip
from pyrpca import rpca_pcp_ialm

matrix, _, _ = read_clip(sys.argv[1])
rpca_pcp_ialm(matrix, max(matrix.shape) ** -0.5)
