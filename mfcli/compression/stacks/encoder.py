"""Compressing a stack of any length, a chunk of frames at a time."""

import math
from array import array
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

import numpy as np

from mfcli.compression.container import LAYOUTS, MAGIC, PIXEL_TYPES, VERSION, checksum
from mfcli.compression.quality import Levels
from mfcli.compression.search import Goal, search_step
from mfcli.compression.stacks.directory import Chunk, Directory, frames_per_chunk
from mfcli.compression.stacks.low_rank import FINEST_NOISE
from mfcli.compression.stacks.planes import Coded, StackPlane
from mfcli.compression.stacks.tally import Tally
from mfcli.compression.targets import Target
from mfcli.errors import TargetError
from mfcli.media.hyperstacks.source import StackSource
from mfcli.progress import Progress, silent

_TRIES = 12
_ENTRY_BYTES = 11
"""The most that a chunk adds to the directory."""
_CODEC_NOISE = 1.0
"""In 8-bit levels: the least that is taken for noise in what a lossy codec has left."""


class StackSummary(NamedTuple):
    frames: int
    tally: Tally
    psnr: float
    """That of the worst channel, each against its own range."""


def encode_stack(
    source: StackSource, file: BinaryIO, target: Target, progress: Progress
) -> StackSummary:
    """Write the whole .mfz file."""
    stack, dtype = source.stack, source.stack.format.dtype
    head = MAGIC + bytes([VERSION, PIXEL_TYPES.index(dtype.name), LAYOUTS.index("stack")])
    file.write(head)
    coder = _ChunkCoder(source, target)
    chunks, times = [], array("d")
    progress("encoding", 0, source.estimated_frames)
    for chunk_times, planes in source.chunks(frames_per_chunk(stack)):
        data = coder.encode(planes)
        file.write(data)
        chunks.append(Chunk(len(chunk_times), len(data), checksum(data)))
        times.extend(chunk_times)
        progress("encoding", len(times), source.estimated_frames)
    tally, known = sum(coder.tallies, Tally()), np.concatenate(coder.extremes)
    directory = Directory(stack, chunks, np.array(times) - times[0])
    file.write(directory.pack(np.array([known.min(), known.max()]), tally.rank))
    if target.kind == "size" and file.tell() > target.value:
        raise TargetError(f"cannot fit in {target.value} bytes; it takes {file.tell()} or more")
    peaks = (Levels.of(each).peak for each in coder.extremes)
    return StackSummary(len(times), tally, min(map(Tally.psnr, coder.tallies, peaks)))


class _ChunkCoder:
    """Keeps the figures of each channel, and what is left of a budget."""

    def __init__(self, source: StackSource, target: Target) -> None:
        self._stack = stack = source.stack
        self._target = target
        self._least_noise = _CODEC_NOISE * 2 ** (stack.format.bits - 8) if source.is_lossy else 0
        if stack.format.dtype not in (np.uint8, np.uint16):
            self._least_noise = 0
        self.tallies = [Tally()] * stack.channels
        self.extremes = [np.empty(0, stack.format.dtype)] * stack.channels
        if target.kind == "size":
            frames = source.count_frames()
            self._pictures_left = frames * stack.slices * stack.channels
            self._bytes_left = target.value - _overhead(source, frames)

    def encode(self, arrays: list[np.ndarray]) -> bytes:
        stack, parts = self._stack, []
        colours = len(stack.format.plane_shapes)
        for number, own in enumerate(stack.pictures(arrays)):
            planes = [StackPlane.of(values, not self._least_noise) for values in own]
            alpha = b"".join(plane.bounded(0)[0] for plane in planes[colours:])
            channel, planes = number % stack.channels, planes[:colours]
            data, tally = self._encode_colours(planes, len(alpha))
            parts += [data, alpha]
            self.tallies[channel] += tally
            known = np.concatenate([self.extremes[channel], _extremes(planes)])
            self.extremes[channel] = np.array([known.min(), known.max()])
        return b"".join(parts)

    def _encode_colours(self, planes: list[StackPlane], alpha_bytes: int) -> Coded:
        kind, value = self._target
        if kind == "noise":
            return _joined([plane.within_noise(self._least_noise) for plane in planes])
        if kind == "max_error":
            return _joined([plane.within(value, self._least_noise) for plane in planes])
        if kind == "psnr":
            return _to_psnr(planes, value)
        count = len(planes[0].values)
        self._bytes_left -= alpha_bytes
        coded = _to_size(planes, self._bytes_left * count / max(self._pictures_left, count))
        self._bytes_left -= len(coded[0])
        self._pictures_left -= count
        return coded


def _overhead(source: StackSource, frames: int) -> int:
    """At least as many bytes as the file has outside its chunks."""
    stack = source.stack
    empty = Directory(stack, [], source.known_times()).pack(np.zeros(2, stack.format.dtype), 1000)
    return len(MAGIC) + 8 + len(empty) + _ENTRY_BYTES * (frames // frames_per_chunk(stack) + 2)


def _to_psnr(planes: list[StackPlane], psnr: float) -> Coded:
    peak = Levels.of(_extremes(planes)).peak
    margin, coded = _search(
        planes, lambda coded: coded[1].psnr(peak) - psnr, 10 ** (-psnr / 20), 0.2, -4
    )
    return coded if margin >= 0 else _joined([plane.bounded(0) for plane in planes])


def _to_size(planes: list[StackPlane], size: float) -> Coded:
    def margin(coded: Coded) -> float:
        return math.log(max(size, 1) / len(coded[0]))

    return _search(planes, margin, 2**-6, -math.log(0.97), 1.2)[1]


def _search(
    planes: list[StackPlane],
    margin: Callable[[Coded], float],
    first: float,
    tolerance: float,
    slope: float,
) -> tuple[float, Coded]:
    """Take more or less for noise, as a share of the peak, until the margin is just above 0."""
    peak = Levels.of(_extremes(planes)).peak

    def attempt(share: float) -> tuple[float, Coded]:
        coded = _joined([plane.as_if_noise(share * peak) for plane in planes])
        return margin(coded), coded

    finest = FINEST_NOISE if planes[0].values.dtype.kind == "f" else max(FINEST_NOISE, 0.1 / peak)
    return search_step(attempt, first, Goal(tolerance, slope, finest, 64, _TRIES), silent)


def _extremes(planes: list[StackPlane]) -> np.ndarray:
    known = np.concatenate([plane.extremes for plane in planes])
    return np.array([known.min(), known.max()])


def _joined(parts: list[Coded]) -> Coded:
    return b"".join(data for data, _ in parts), sum((tally for _, tally in parts), Tally())
