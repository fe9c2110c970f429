"""IMAGE [OUTPUT]: start Python, decode an image into numpy, and encode it again if asked."""

import sys

import numpy as np
from PIL import Image

pixels = np.asarray(Image.open(sys.argv[1]))
for output in sys.argv[2:]:
    Image.fromarray(pixels).save(output, compress_level=1)
