"""Train the segmenter, and export it. A run that is stopped goes on from its last stage.

Each stage trains on the latest examples. Meanwhile the next one's scenes are rendered, with the
network so far segmenting their samples for the background model.
"""

import argparse
import os
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from mfcli.separation.segmentation.network import WEIGHTS
from scripts.segmenter.examples import write_examples
from scripts.segmenter.network import export
from scripts.segmenter.pool import Pool
from scripts.segmenter.scenes import cutouts, photographs
from scripts.segmenter.training import DEVICE, Trainer


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "debian_root", type=Path, help="where the photographs' packages are unpacked"
    )
    parser.add_argument("folder", type=Path, help="for the examples and the checkpoint")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument("--stages", type=int, default=16)
    parser.add_argument("--kept", type=int, default=5, help="stages whose examples are kept")
    parser.add_argument("--scenes", type=int, default=450, help="in each stage")
    parser.add_argument("--steps", type=int, default=6000, help="in each stage")
    parser.add_argument("--batch", type=int, default=10, help="crops in each step")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def train(arguments: argparse.Namespace, pictures: Path, workers: ProcessPoolExecutor) -> None:
    folder, stages, count = arguments.folder, arguments.stages, arguments.scenes
    pool = Pool(arguments.kept, count, DEVICE)
    steps, checkpoint = stages * arguments.steps, folder / "checkpoint.pt"
    trainer = Trainer(pool, steps, arguments.batch, arguments.seed, checkpoint)

    def start_rendering(stage: int) -> Iterator[None]:
        teacher = folder / f"teacher{stage}.onnx" if trainer.step else None
        if teacher:
            export(trainer.network, teacher)
        shutil.rmtree(folder / f"stage{stage - arguments.kept - 1}", ignore_errors=True)
        (fresh := folder / f"stage{stage}").mkdir(exist_ok=True)
        write = partial(write_examples, pictures=pictures, teacher=teacher, folder=fresh)
        start = arguments.seed * 10**6 + stage * count
        return workers.map(write, range(start, start + count * (stage < stages)))

    def take(stage: int) -> None:
        pool.add(stage, sorted(folder.glob(f"stage{stage}/*.npz")))

    first, began = trainer.step // arguments.steps, time.monotonic()
    rendering = start_rendering(first)
    for stage in range(first):
        take(stage)
    for stage in range(first, stages):
        due, rendering = rendering, start_rendering(stage + 1)
        list(due)
        take(stage)
        loss = trainer.run(arguments.steps)
        print(f"stage {stage + 1}, {time.monotonic() - began:.0f} s: loss {loss:.4f}", flush=True)
    export(trainer.network, arguments.output)


def main() -> None:
    arguments = parse_arguments()
    if not (pictures := arguments.folder / "pictures").exists():
        photographs.collect(arguments.debian_root, pictures)
        cutouts.collect(arguments.debian_root, pictures)
    os.environ["OMP_NUM_THREADS"] = "1"  # for the workers, each of which has one core
    with ProcessPoolExecutor(None, get_context("spawn"), os.nice, (5,)) as workers:
        train(arguments, pictures, workers)


if __name__ == "__main__":
    main()
