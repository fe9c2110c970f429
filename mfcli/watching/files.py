"""A watched source's outputs. One that cannot be written is reported, and watching goes on."""

import csv
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np

from mfcli.errors import as_our_error
from mfcli.media.frames import Frame
from mfcli.media.picture import resize
from mfcli.media.source import FrameSource
from mfcli.media.video.cutting import Cut
from mfcli.media.video.writing import MaskWriter
from mfcli.separation.choices import ENDINGS
from mfcli.separation.drawing import thumbnail
from mfcli.separation.sinks.tables import EVENT_COLUMNS, event_row
from mfcli.separation.tracking.events import Event, Happening, Span
from mfcli.staging.destinations import Series, check_destination
from mfcli.staging.group import Policy, staging
from mfcli.watching.footage import Footage

_THUMBNAIL_SIDE, _QUALITY = 480, 80
_HEADING = *EVENT_COLUMNS, "clock"


class Files:
    def __init__(
        self,
        stem: Path,
        names: Collection[str],
        overwrite: bool,
        inputs: Sequence[Path],
        warn: Callable[[str], None],
    ) -> None:
        """Refuses at once what it can tell will not work."""
        self.names, self.folder, self._warn = names, stem.parent, warn
        self._policy = Policy("replace" if overwrite else "refuse", inputs)
        self._paths = {name: Path(f"{stem}{ENDINGS[name]}") for name in names}
        self._masks: Generator[None, Frame | None] | None = None
        if "clips" in names:
            self._series = [Series(self._paths["clips"], suffix) for suffix in (".mp4", ".jpg")]
            self._number = 0 if overwrite else max(each.last_number() for each in self._series)
            check_destination(self._series[0].member(self._number + 1), overwrite=True)
        if "mask" in names:
            check_destination(self._paths["mask"], overwrite=overwrite, inputs=inputs)
        if table := self._paths.get("events"):
            check_destination(table, overwrite=overwrite or _can_be_added_to(table), inputs=inputs)
        self._is_table_stale = overwrite

    def begin(self) -> None:
        """At a first frame. A source that gives none leaves an earlier table as it is."""
        if table := self._paths.get("events"):
            with self._reporting(table):
                if self._is_table_stale:
                    table.unlink(missing_ok=True)
                self._is_table_stale = False
                self._add_rows([])

    def save(
        self, happening: Happening, footage: Footage, span: Span
    ) -> tuple[Path | None, Path | None]:
        """An event's clip and its thumbnail, or None for one that could not be written."""
        self._number += 1
        clip, picture = (each.member(self._number) for each in self._series)
        jpeg = partial(thumbnail, happening, _THUMBNAIL_SIDE, _QUALITY)
        picture_file = self._staged(picture, lambda file: file.write_bytes(jpeg()))
        return self._staged(clip, lambda file: footage.cut(Cut(*span, file))), picture_file

    def list_event(self, event: Event, clock: str) -> None:
        if "events" in self.names:
            with self._reporting(self._paths["events"]):
                self._add_rows([(*event_row(event), clock)])

    def add_mask(self, mask: np.ndarray, time: float, source: FrameSource) -> None:
        self._masks = self._masks or self._write_masks(source)
        with suppress(StopIteration):  # it has failed, and has said so
            self._masks.send(Frame((mask,), time))

    def close(self) -> None:
        if self._masks:
            with suppress(StopIteration):
                self._masks.send(None)

    def _write_masks(self, source: FrameSource) -> Generator[None, Frame | None]:
        def write() -> Generator[None, Frame | None]:
            with (
                self._reporting(path := self._paths["mask"]),
                staging(self._policy) as group,
                MaskWriter(group.add(path), source.format, source) as writer,
            ):
                while frame := (yield):
                    writer.write(Frame((resize(frame.planes[0], source.format.size),), frame.time))

        next(masks := write(), None)
        return masks

    def _staged(self, path: Path, write: Callable[[Path], object]) -> Path | None:
        with self._reporting(path):
            with staging(self._policy) as group:
                write(group.add(path))
            return path
        return None

    def _add_rows(self, rows: list[tuple[object, ...]]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._paths["events"].open("a", encoding="ascii", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([_HEADING] * (not file.tell()) + rows)

    @contextmanager
    def _reporting(self, path: Path) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = str(as_our_error(error))
            self._warn(cause if path.name in cause else f"{path} is not written: {cause}")


def _can_be_added_to(table: Path) -> bool:
    """Whether it is from an earlier watch."""
    if not table.is_file():
        return False
    with table.open("rb") as file:
        return file.readline(1000) in (b"", ",".join(_HEADING).encode() + b"\n")
