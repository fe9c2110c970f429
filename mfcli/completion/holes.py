"""Where the holes are: a mask for a picture, or one for each frame of a clip."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from itertools import islice, repeat
from pathlib import Path

import numpy as np

from mfcli.errors import InputError
from mfcli.media.arrays import read_array
from mfcli.media.clips import Clip, ClipOptions, open_clip
from mfcli.media.frames import Frame
from mfcli.media.kinds import kind_of
from mfcli.media.picture import fit_width, resize
from mfcli.media.video import VideoClip


def is_still(holes: Path | np.ndarray) -> bool:
    """Whether `holes` is one mask rather than a clip of them."""
    with _naming(holes):
        return holes.ndim == 2 if isinstance(holes, np.ndarray) else kind_of(holes) != "clip"


def still_mask(holes: Path | np.ndarray, size: tuple[int, int], width: int | None) -> np.ndarray:
    """One mask, for a picture that has `size` once it is scaled to `width`."""
    from mfcli.media.images import read_mask

    if not is_still(holes):
        raise InputError("--holes is a clip of masks, and the input is not a clip")
    with _naming(holes):
        if isinstance(holes, Path) and kind_of(holes) != "table":
            return _fitted(read_mask(holes), size, width)
        return _fitted((read_array(holes) if isinstance(holes, Path) else holes) != 0, size, width)


class ClipHoles:
    """The masks for a clip's frames, which can be read more than once."""

    def __init__(
        self, holes: Path | np.ndarray | None, clip: Clip, skipped: Callable[[], int]
    ) -> None:
        """Masks go with the whole input, whose first `skipped()` frames are not used."""
        self._holes, self._clip, self._skipped = holes, clip, 0
        self._masks = None
        if holes is None:
            self._still = np.zeros(clip.format.plane_shapes[0], bool)
        elif is_still(holes):
            self._still = still_mask(holes, clip.format.size, clip.options.width)
        else:
            with _naming(holes):
                self._masks = open_clip(holes, ClipOptions(gray=True))
            self._skipped = skipped()

    @property
    def can_move(self) -> bool:
        return self._masks is not None or self._clip.format.dtype.kind == "f"

    def pairs(self) -> Generator[tuple[Frame, np.ndarray], None, None]:
        """Each frame with its mask."""
        count = self._skipped
        with closing(self._clip.frames()) as frames, closing(self._read()) as masks:
            for frame in frames:
                if (mask := next(masks, None)) is None:
                    raise InputError(f"--holes has only {count} frames; it needs one for each")
                count += 1
                yield frame, mask
            is_whole = self._clip.options.end is None and not self._clip.damaged
            if self._masks and is_whole and next(masks, None) is not None:
                raise InputError(f"--holes has more frames than the input's {count}")

    def _read(self) -> Generator[np.ndarray, None, None]:
        if self._masks is None:
            yield from repeat(self._still)
            return
        format = self._masks.format
        threshold = 127 if format.dtype == np.uint8 else format.white / 2
        with _naming(self._holes), closing(self._masks.frames()) as frames:
            for (plane,), _ in islice(frames, self._skipped, None):
                # Masks saved from arrays often hold 0 and 1. In a video, 1 is noise on black.
                is_binary = not isinstance(self._masks, VideoClip) and plane.max() == 1
                mask = plane > (0 if is_binary else threshold)
                yield _fitted(mask, self._clip.format.size, self._clip.options.width)


@contextmanager
def _naming(holes: Path | np.ndarray | None) -> Iterator[None]:
    """Say that an error is about the mask, not the input."""
    try:
        yield
    except InputError as error:
        name = f" {holes}" if isinstance(holes, Path) else ""
        raise type(error)(f"--holes{name}: {error}") from error


def _fitted(mask: np.ndarray, size: tuple[int, int], width: int | None) -> np.ndarray:
    """A scaled pixel is missing if any part of it is."""
    own = mask.shape[1], mask.shape[0]
    if own == size:
        return mask
    if fit_width(*own, width) != size:
        raise InputError(f"the mask is {own[0]}x{own[1]}, and the input {size[0]}x{size[1]}")
    return resize(mask.astype(np.float32), size) > 1e-3
