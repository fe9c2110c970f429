"""TIFF: reading it."""

import sys

import tifffile

tifffile.imread(sys.argv[1])
