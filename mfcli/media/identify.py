"""An input, identified once: the one way from a path or an array to its pictures."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from mfcli.errors import InputError
from mfcli.media.description import Description, Kind
from mfcli.media.formats import VIDEO_SUFFIXES, encoding_of
from mfcli.media.options import ReadOptions
from mfcli.media.pipes import is_pipe, spooled

# The batch planner needs no more than `encoding`, and a video needs no Pillow. So the readers,
# and numpy with them, are imported when they are used.
if TYPE_CHECKING:
    import numpy as np

    from mfcli.media.picture import Picture, Tags
    from mfcli.media.source import Clip
    from mfcli.media.stacks.sequence import PictureSequence
    from mfcli.media.video.probe import Probe

_NO_IMAGE = "not an image in a known format (PNG, JPEG, TIFF, WebP, HEIC...)"
_FIRST_FRAME_ONLY = "the file holds several frames, and only the first is used"


class Media:
    """A file, folder, pipe or array. Each fact about it is found when first asked for, and kept.

    Leaving the `with` block removes the copy of a pipe.
    """

    def __init__(
        self,
        source: Path | np.ndarray,
        options: ReadOptions | None = None,
        masks: Sequence[Path] = (),
    ) -> None:
        """`masks` go with the input, and are not among its frames if they lie in its folder."""
        self.masks = masks
        self.source = source
        self.options = options or ReadOptions()
        self.is_pipe = isinstance(source, Path) and is_pipe(source)
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._cleanup.close()

    def __getstate__(self) -> dict[str, object]:
        """Another process looks for itself, at our copy if this is a pipe."""
        state = {name: vars(self)[name] for name in ("source", "options", "masks", "is_pipe")}
        return state | {"_cleanup": ExitStack()} | ({"path": self.path} if self.is_pipe else {})

    @property
    def name(self) -> str:
        """For the title of a figure."""
        is_named = isinstance(self.source, Path) and not self.is_pipe
        return self.path.name if is_named else ""

    @cached_property
    def path(self) -> Path:
        """Where the bytes are, of any source but an array."""
        assert isinstance(self.source, Path)
        if self.is_pipe:
            return self._cleanup.enter_context(spooled(self.source))
        return self.source.absolute()

    def spool(self) -> None:
        """Read a pipe to its end now, and not when something is first asked about it."""
        _ = self.path

    @cached_property
    def encoding(self) -> str:
        """One of "array", "folder", "video", or a file format such as "PNG" or "NPY"."""
        if not isinstance(self.source, Path):
            return "array"
        return "folder" if self.path.is_dir() else encoding_of(self.path)

    @cached_property
    def kind(self) -> Kind:
        """Folders, stacks and animations are clips. So is an unknown file, until it is opened."""
        match self.encoding:
            case "MFZ":
                return "mfz"
            case "folder" | "video":
                return "clip"
            case "NPY" | "array" if self.array.ndim == 2:
                return "table"
            case "array" if self.array.ndim == 3 and self.array.shape[2] <= 4:
                return "image"
            case "NPY" | "array":
                return "clip"
        return "clip" if self.pictures.is_clip else "image"

    @cached_property
    def description(self) -> Description:
        """Of an image or a clip. This decodes the first picture."""
        return self._probe.description if self.encoding == "video" else self.pictures.description

    @cached_property
    def files(self) -> list[Path]:
        """All that is read: the file itself, or the frames of a folder."""
        if self.encoding == "folder":
            from mfcli.media.stacks.folder import frame_files

            return frame_files(self.path, self.masks)
        return [self.path]

    def existing_files(self) -> list[Path]:
        """`files`, or none for an array or an input that will be refused when it is read."""
        with suppress(InputError):
            return self.files if isinstance(self.source, Path) else []
        return []

    @cached_property
    def array(self) -> np.ndarray:
        """The array that was given, or that of a .npy file."""
        from mfcli.media.stacks.arrays import check_array, read_array

        return read_array(self.path) if isinstance(self.source, Path) else check_array(self.source)

    @cached_property
    def pictures(self) -> PictureSequence:
        """The pictures of anything but a video."""
        if self.encoding == "MFZ":
            raise InputError("an .mfz file has to be decoded first, with `mf decompress`")
        if self.encoding in ("NPY", "array"):
            from mfcli.media.stacks.arrays import open_array

            is_clip = self.kind == "clip"
            return open_array(self.array if is_clip else self.array[None], self.options, is_clip)
        if self.encoding == "folder":
            from mfcli.media.stacks.folder import open_folder

            return open_folder(self.files, self.options)
        from mfcli.media.stacks.files import open_file

        return open_file(self.path, self.encoding, self.options)

    def count_pictures(self) -> tuple[int, int]:
        """The slices and channels that the options leave. Other series are refused."""
        options = self.options
        axes = self.description.axes if self.encoding == "video" else self.pictures.axes
        slices = axes.slices if options.series is None else 1
        if slices == 1:
            axes.series._replace(default=None).settle("series", options.series)
        has_channels = options.channel is None and axes.channels.default is None
        return slices, len(axes.channels.names) if has_channels else 1

    def count_bytes(self) -> int:
        if self.encoding == "array":
            return self.array.nbytes
        return sum(path.stat().st_size for path in self.files)

    def tags(self, keep_all: bool) -> Tags:
        """An image file's EXIF and XMP, or only its time of capture. Of a folder, its first's."""
        from mfcli.media.images.tags import read_tags
        from mfcli.media.picture import Tags

        if self.encoding in ("array", "NPY", "video"):
            return Tags()
        return read_tags(self.files[0], keep_all)

    def has_sound(self) -> bool:
        return self.encoding == "video" and bool(self._probe.sounds)

    def picture(self) -> Picture:
        """The image, upright and at its own depth; of a stack or an animation, the first."""
        if self.encoding in ("video", "folder"):
            is_video = self.path.suffix.lower() in VIDEO_SUFFIXES
            found = "a folder, " if self.encoding == "folder" else "a video, " * is_video
            raise InputError(found + _NO_IMAGE)
        pictures = self.pictures
        warnings = [*pictures.axes.settle(self.options), *pictures.warnings]
        picture = pictures.first.with_warnings(*warnings, *[_FIRST_FRAME_ONLY] * pictures.is_clip)
        if self.options.gray or self.options.width:
            return picture.reduced(gray=self.options.gray, width=self.options.width)
        return picture

    def clip(
        self,
        options: ReadOptions | None = None,
        *,
        mend_outliers: bool = False,
        on_black: bool = True,
    ) -> Clip:
        """The frames, under our own options or under others with the same channel and series.

        Without `on_black`, transparent parts of a picture keep their colours.
        """
        options = options or self.options
        clip: Clip
        if self.encoding == "video":
            from mfcli.media.video.clip import VideoClip

            clip = VideoClip(self._probe, options)
        else:
            from mfcli.media.stacks.clip import PictureClip

            if self.kind == "table":
                raise InputError("a 2-D array is a table, not a clip")
            clip = PictureClip(self.pictures, options, on_black)
        clip.mends_outliers = mend_outliers
        return clip

    @contextmanager
    def named_in_errors(self, option: str) -> Iterator[None]:
        """Say that an error is about the value of this option, and not about the main input."""
        try:
            yield
        except InputError as error:
            name = f"{option} {self.source}" if isinstance(self.source, Path) else option
            raise type(error)(f"{name}: {error}") from error

    @cached_property
    def _probe(self) -> Probe:
        from mfcli.media.video.probe import probe

        return probe(self.path, self.options)


def open_clip(source: Path | np.ndarray, options: ReadOptions | None = None) -> Clip:
    """A video, folder of frames, TIFF stack, animation or array, as a clip."""
    return Media(source, options).clip()


def read_image(path: Path, *, gray: bool = False, width: int | None = None) -> Picture:
    """The image in a file."""
    return Media(path, ReadOptions(gray, width)).picture()
