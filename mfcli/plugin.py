"""Importing this lets Pillow's `Image.open` and `imageio.v3.imread` open .mfz files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from imageio.config import FileExtension, PluginConfig, known_extensions, known_plugins
from imageio.core.request import InitializationError, IOMode, Request
from imageio.core.v3_plugin_api import ImageProperties, PluginV3
from PIL import Image, ImageFile

from mfcli.api.mfz_reader import MfzReader
from mfcli.compression.container import MAGIC
from mfcli.errors import MfError
from mfcli.media.images.tags import EXIF_PREFIX

_GREY_MODES = {"uint16": "I;16", "int8": "I", "int16": "I", "int32": "I", "float32": "F"}
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


@contextmanager
def _as_os_error() -> Iterator[None]:
    """What both libraries raise for a bad file."""
    try:
        yield
    except MfError as error:
        raise OSError(str(error)) from error


def _info(reader: MfzReader) -> dict[str, Any]:
    format, (exif, xmp) = reader.stack.format, reader.stack.tags
    found = {"icc_profile": format.profile, "exif": exif and EXIF_PREFIX + exif, "xmp": xmp}
    return {
        name: value for name, value in (found | {"dpi": format.calibration.dpi}).items() if value
    }


class MfzImageFile(ImageFile.ImageFile):
    """A stack's pictures are its frames, by time, slice and channel, as in a TIFF file."""

    format = "MFZ"
    format_description = "Matrix factorization"

    def _open(self) -> None:
        with _as_os_error():
            self._reader = reader = MfzReader(self.fp)  # type: ignore[arg-type]
        stack, dtype = reader.stack, reader.stack.format.dtype.name
        self._samples = len(stack.format.plane_shapes) + stack.has_alpha
        if self._samples == 1 and dtype in _GREY_MODES:
            self._mode = _GREY_MODES[dtype]
        elif dtype in ("uint8", "uint16"):  # Pillow keeps 8 bits of deep colour in any format
            self._mode = _MODES[self._samples]
        else:
            raise OSError(f"Pillow has no mode for these {dtype} pixels; use imageio.v3.imread")
        self._size = stack.format.size
        self._pictures = stack.slices * stack.channels
        self.n_frames = len(reader.times) * self._pictures
        self.is_animated = self.n_frames > 1
        self.info.update(_info(reader))
        self._wanted, self._loaded = 0, -1
        self._note_duration()

    def seek(self, frame: int) -> None:
        if not 0 <= frame < self.n_frames:
            raise EOFError(f"there is no frame {frame}")
        self._wanted = frame
        self._note_duration()

    def tell(self) -> int:
        return self._wanted

    def load(self) -> Any:
        if getattr(self, "_reader", None) and self._loaded != self._wanted:
            with _as_os_error():
                self.im = Image.fromarray(self._page()).im
            self._loaded = self._wanted
            if not self._reader.is_stack and self._exclusive_fp and self.fp:
                self.fp.close()
                self.fp = None
        return Image.Image.load(self)

    def _note_duration(self) -> None:
        if len(steps := np.diff(self._reader.times)):
            self.info["duration"] = (
                1000 * steps[min(self._wanted // self._pictures, len(steps) - 1)]
            )

    def _page(self) -> np.ndarray:
        index, picture = divmod(self._wanted, self._pictures)
        frame, stack = self._reader.frame(index), self._reader.stack
        if self._pictures > 1:
            frame = np.moveaxis(frame, -1, 0) if stack.has_channels_last else frame
            frame = frame.reshape(self._pictures, self.height, self.width, -1)[picture]
            frame = frame[..., 0] if self._samples == 1 else frame
        if self.mode in _MODES.values() and frame.dtype == np.uint16:
            spare = 0 if stack.format.is_yuv else stack.format.spare_bits
            return (frame >> 8 - spare).astype(np.uint8)
        return frame.astype(np.int32 if self.mode == "I" else frame.dtype)


def _is_ours(request: Request) -> bool:
    """Any other plugin's input, such as a camera, a folder or a URL, is left untouched."""
    source = request.raw_uri
    is_in_hand = isinstance(source, bytes | memoryview) or hasattr(source, "seek")
    return (is_in_hand or request.extension == ".mfz") and request.firstbytes[:4] == MAGIC


class MfzPlugin(PluginV3):
    """Gives every type as it is stored. Without an `index`, a stack comes whole."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        if request.mode.io_mode != IOMode.read or not _is_ours(request):
            self._request = None  # type: ignore[assignment]
            raise InitializationError("this plugin reads .mfz files")
        with _as_os_error():
            self._reader = MfzReader(request.get_file())

    def read(self, *, index: Any = None) -> np.ndarray:
        reader = self._reader
        if self._is_batch(index):
            batch = np.empty((len(reader.times), *reader.shape), reader.stack.format.dtype)
            for number, frame in enumerate(self.iter()):
                batch[number] = frame
            return batch
        number = range(len(reader.times))[index or 0]
        with _as_os_error():
            return reader.frame(number).copy()

    def iter(self) -> Iterator[np.ndarray]:
        return (self.read(index=index) for index in range(len(self._reader.times)))

    def properties(self, index: Any = None) -> ImageProperties:
        reader = self._reader
        count = len(reader.times) if self._is_batch(index) else None
        shape = (count, *reader.shape) if count else reader.shape
        return ImageProperties(shape, reader.stack.format.dtype, count, bool(count))

    def metadata(self, index: Any = None, exclude_applied: bool = True) -> dict[str, Any]:
        calibration = self._reader.stack.format.calibration._asdict()
        return _info(self._reader) | {name: value for name, value in calibration.items() if value}

    def close(self) -> None:
        if self._request:  # one that we turned down goes on to the next plugin, and must stay open
            super().close()

    def _is_batch(self, index: Any) -> bool:
        return index is ... or (index is None and self._reader.is_stack)


Image.register_open(MfzImageFile.format, MfzImageFile, lambda head: head.startswith(MAGIC))
Image.register_extension(MfzImageFile.format, ".mfz")
known_plugins["mfz"] = PluginConfig("mfz", MfzPlugin.__name__, __name__)
known_extensions[".mfz"] = [FileExtension(extension=".mfz", priority=["mfz"])]
# Bytes have no extension, so imageio tries its plugins in turn. Pillow's would cut a stack short.
for _name in [name for name in known_plugins if name != "mfz"]:
    known_plugins[_name] = known_plugins.pop(_name)
