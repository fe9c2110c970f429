"""What an event's clip is cut from: the file itself, or a live stream's packets as they pass."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from mfcli.errors import OutputError
from mfcli.media.identify import Media
from mfcli.media.live.recording import MatroskaCluster
from mfcli.media.live.stream import Stream
from mfcli.media.source import Clip
from mfcli.media.video.clip import VideoClip
from mfcli.media.video.cutting import Cut, cut_clips
from mfcli.staging.temporaries import scratch_file


class StoredFootage:
    def __init__(self, clip: Clip) -> None:
        self._clip = clip

    def reaches(self, time: float) -> bool:
        return True

    def cut(self, cut: Cut) -> None:
        cut_clips(self._clip, [cut])

    def close(self) -> None:
        pass


class LiveFootage:
    """The packets from `since` on. They gather in a hidden file, so that memory does not grow."""

    def __init__(self, stream: Stream, since: float, folder: Path) -> None:
        assert stream.recording
        self._stream, self._recording, self._folder = stream, stream.recording, folder
        self._since, self._cleanup = stream.stamp(since), ExitStack()
        self._file: IO[bytes] | None = None
        self._last: MatroskaCluster | None = None
        self._error: OSError | None = None

    def reaches(self, time: float) -> bool:
        """Take in what has come, and say whether there is no more to wait for."""
        try:
            for cluster in [] if self._error else self._recording.clusters(self._since, self._last):
                self._write(cluster)
        except OSError as error:
            self._error = error
            self.close()
        return bool(self._error or (self._last and self._last.time >= self._stream.stamp(time)))

    def cut(self, cut: Cut) -> None:
        if self._error or self._file is None:
            raise self._error or OutputError("no picture of it was recorded")
        clip = Media(self._path).clip()
        assert isinstance(clip, VideoClip)
        start, end = (self._stream.stamp(each) - clip.probe.origin for each in cut[:2])
        cut_clips(clip, [Cut(max(0, start), end, cut.path)])

    def close(self) -> None:
        with suppress(OSError):
            self._cleanup.close()

    def _write(self, cluster: MatroskaCluster) -> None:
        if self._file is None:
            self._path = self._cleanup.enter_context(scratch_file(self._folder, ".mkv"))
            self._file = self._cleanup.enter_context(self._path.open("wb"))
            self._file.write(self._recording.header)
        self._file.write(cluster.data)
        self._file.flush()
        self._last = cluster


Footage = StoredFootage | LiveFootage
