"""IMAGE HOLES OUTPUT: scikit-image's biharmonic inpainting."""

import sys

import numpy as np
from PIL import Image
from skimage.restoration import inpaint_biharmonic

image, holes = (np.asarray(Image.open(path)) for path in sys.argv[1:3])
filled = inpaint_biharmonic(image, holes > 127, channel_axis=-1)
Image.fromarray((filled * 255).round().astype(np.uint8)).save(sys.argv[3])
