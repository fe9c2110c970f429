"""Fit the codec's fixed tables.

Bases, contexts and restoration need PyTorch. Weights and visibility, which make up the table
`perception`, need the `bench` extra. `mf` itself needs neither.

    apt-get download lomiri-wallpapers-16.04 lomiri-wallpapers-20.04 mate-backgrounds \\
        palapeli-data plasma-workspace-wallpapers opencv-doc libjxl-testdata     # Debian 12
    for package in *.deb; do dpkg-deb -x "$package" images; done
    python scripts/codec_tables/fit.py images trellis forecast

Each table depends on those before it in TABLES. Files in the wild depend on bases, contexts and
restoration: fit those only for a new version of the format, and keep the present ones beside them.
"""

import argparse
import importlib
import sys
from pathlib import Path

import numpy as np
from corpus import load_corpus, load_large

TABLES = ("bases", "trellis", "contexts", "restoration", "forecast", "weights", "visibility")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("images", type=Path, help="where the Debian packages were unpacked")
    parser.add_argument("tables", nargs="+", choices=TABLES)
    arguments = parser.parse_args()
    corpus = load_corpus(arguments.images)
    for name in arguments.tables:
        module = importlib.import_module(f"fit_{name}")
        if torch := sys.modules.get("torch"):
            torch.manual_seed(0)
        large = load_large(arguments.images) if name == "visibility" else []
        module.fit(corpus + large, np.random.default_rng(0))


if __name__ == "__main__":
    main()
