"""Where the holes are: a mask for a picture, or one for each frame of a clip."""

from collections.abc import Callable, Generator
from contextlib import closing
from functools import reduce
from itertools import repeat
from typing import NamedTuple

import numpy as np

from mfcli.errors import InputError
from mfcli.media.frames import Frame, FrameFormat, Planes
from mfcli.media.identify import Media
from mfcli.media.masks import read_mask, read_masks
from mfcli.media.picture import fit_width, resize
from mfcli.media.source import Clip

Masks = Generator[np.ndarray]


class Holes(NamedTuple):
    """A file or array of masks, the pixels to `grow` them by, and the input's --width."""

    media: Media
    grow: int
    width: int | None

    def is_still(self) -> bool:
        """Whether this is one mask rather than a clip of them."""
        with self.media.named_in_errors("--holes"):
            return self.media.kind != "clip"

    def still(self, shape: tuple[int, ...]) -> np.ndarray:
        """The one mask, for an input whose rows and columns are the start of `shape`."""
        if not self.is_still():
            raise InputError("--holes is a clip of masks, and the input is not a clip")
        with self.media.named_in_errors("--holes"):
            return self._fitted(read_mask(self.media), shape)

    def moving(self, shape: tuple[int, ...], skipped: int) -> Masks:
        """Each mask of a clip of them, after the first `skipped`."""
        with (
            self.media.named_in_errors("--holes"),
            closing(read_masks(self.media, skipped)) as masks,
        ):
            yield from (self._fitted(mask, shape) for mask in masks)

    def _fitted(self, mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        own, size = (mask.shape[1], mask.shape[0]), (shape[1], shape[0])
        if size not in (own, fit_width(*own, self.width)):
            raise InputError(f"the mask is {own[0]}x{own[1]}, and the input {size[0]}x{size[1]}")
        if own != size:  # a scaled pixel is missing if any part of it is
            mask = resize(mask.astype(np.float32), size) > 1e-3
        return grown(mask, self.grow)


class MaskedClip:
    """A clip with the masks of its frames. It can be read more than once."""

    def __init__(self, clip: Clip, holes: Holes | None, count_skipped: Callable[[], int]) -> None:
        """A clip of masks goes with the whole input, the frames before --start included."""
        self.clip = clip
        self._shape = clip.format.plane_shapes[0]
        self._moving = holes if holes and not holes.is_still() else None
        self._skipped = count_skipped() if self._moving else 0
        self._still = np.zeros(self._shape, bool)
        if holes and not self._moving:
            self._still = holes.still(self._shape)

    def pairs(self) -> Generator[tuple[Frame, np.ndarray]]:
        """Each frame with its mask."""
        count = self._skipped
        with closing(self.clip.frames()) as frames, closing(self._masks()) as masks:
            for frame in frames:
                if (mask := next(masks, None)) is None:
                    raise InputError(f"--holes has no mask for frame {count} of the input and on")
                count += 1
                yield frame, mask
            is_whole = self.clip.options.end is None and not self.clip.damaged
            if self._moving and is_whole and next(masks, None) is not None:
                raise InputError(f"--holes has more frames than the input's {count}")

    def _masks(self) -> Masks:
        if self._moving:
            yield from self._moving.moving(self._shape, self._skipped)
        else:
            yield from repeat(self._still)


def plane_holes(planes: Planes, mask: np.ndarray, format: FrameFormat) -> Planes:
    """Where each plane is missing: under the mask, or NaN. Chroma is if any of its pixels is."""
    if not format.is_yuv:
        return tuple(mask | ~np.isfinite(p) if p.dtype.kind == "f" else mask for p in planes)
    (down, across), (height, width) = format.chroma_steps, mask.shape
    whole = np.pad(mask, ((0, -height % down), (0, -width % across)))
    chroma = reduce(np.logical_or, (whole[i::down, j::across] for i, j in np.ndindex(down, across)))
    return mask, chroma, chroma


def grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    """The mask with all that lies within so many rows and columns of it."""
    if not pixels:
        return mask
    import cv2

    side = 2 * min(pixels, max(mask.shape)) + 1
    square = np.ones((side, side), np.uint8)
    return cv2.dilate(mask.view(np.uint8), square).view(bool)
