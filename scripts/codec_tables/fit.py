"""Fit the codec's fixed tables. It needs PyTorch, which `mf` itself does not.

    apt-get download lomiri-wallpapers-16.04 lomiri-wallpapers-20.04 mate-backgrounds \\
        palapeli-data plasma-workspace-wallpapers opencv-doc libjxl-testdata     # Debian 12
    for package in *.deb; do dpkg-deb -x "$package" images; done
    python scripts/codec_tables/fit.py images trellis forecast

Each table depends on those before it in TABLES. Files in the wild depend on bases, contexts and
restoration: fit those only for a new version of the format, and keep the present ones beside them.
"""

import argparse
import importlib
from pathlib import Path

import numpy as np
import torch
from corpus import load_corpus

TABLES = ("bases", "trellis", "contexts", "restoration", "forecast")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("images", type=Path, help="where the Debian packages were unpacked")
    parser.add_argument("tables", nargs="+", choices=TABLES)
    arguments = parser.parse_args()
    corpus = load_corpus(arguments.images)
    for name in arguments.tables:
        torch.manual_seed(0)
        importlib.import_module(f"fit_{name}").fit(corpus, np.random.default_rng(0))


if __name__ == "__main__":
    main()
