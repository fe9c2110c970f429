"""TIFF OUTPUT [ERROR]: SPERR, with a bound of about six deviations of the recording's noise."""

import sys
from pathlib import Path

import imagecodecs
import tifffile

error = float(sys.argv[3]) if sys.argv[3:] else 200
values = tifffile.imread(sys.argv[1]).astype("float32")
Path(sys.argv[2]).write_bytes(imagecodecs.sperr_encode(values, error, "pwe"))
