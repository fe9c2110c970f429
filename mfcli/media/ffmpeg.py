"""Running ffmpeg as a child that cannot hang on its log, fail unnoticed or outlive us.

Every child reads from or writes to a pipe of ours, so it ends even when we are killed outright.
"""

import os
import re
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import Self, cast

from mfcli.media.limits import MAX_FRAME_PIXELS

# Formats that hold their own pictures. Playlists and concat lists, which name other files, and
# the demuxers that draw any text file as video, are left out.
_CONTAINERS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,h264,hevc,m4v,mjpeg,jpeg_pipe,flv,asf,ogg,dhav,mxf,dv,"
    "yuv4mpegpipe,ivf,nut"
)
_PIPE_BYTES = 1 << 20
_BUFFER_BYTES = 1 << 18  # gathers small frames into few system calls; large ones pass it by
_LONGEST_LOG_LINE = 4096
_STATUS_AFTER_SIGNAL = 255
_ERROR = re.compile(r"(?:\[[^]]*\] )*?\[(?:error|fatal|panic)\] (.*\S)")


def file_url(path: Path) -> str:
    """A name that ffmpeg takes for a local file, whatever colons or dashes it holds."""
    return f"file:{path.absolute()}"


def input_arguments(path: Path) -> list[str]:
    """Arguments that open `path` and nothing else."""
    return [
        *("-protocol_whitelist", "file", "-format_whitelist", _CONTAINERS),
        *("-max_pixels", str(MAX_FRAME_PIXELS), "-i", file_url(path)),
    ]


class Ffmpeg:
    """A running ffmpeg that we either read from or, with `feed`, write to.

    `watch` sees each line of its log, from another thread. Leaving the `with` block kills it.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        *,
        feed: bool = False,
        watch: Callable[[str], None] | None = None,
    ) -> None:
        from imageio_ffmpeg import get_ffmpeg_exe

        logging = ["-hide_banner", "-nostats", "-loglevel", "repeat+level+info"]
        self._process = subprocess.Popen(
            [get_ffmpeg_exe(), "-nostdin", *logging, *arguments],
            stdin=subprocess.PIPE if feed else subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if feed else subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=_BUFFER_BYTES,
            env=_environment(),
        )
        self.pipe = cast(BufferedIOBase, self._process.stdin if feed else self._process.stdout)
        _enlarge(self.pipe)
        self.errors: deque[str] = deque(maxlen=50)
        self._drain = threading.Thread(target=self._read_log, args=(watch,), daemon=True)
        self._drain.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()

    def finish(self) -> str | None:
        """Close the pipe and wait for the end. Returns why ffmpeg failed, if it did."""
        with suppress(OSError):  # ffmpeg has gone, and its status says why
            self.pipe.close()
        status = self._process.wait()
        self._drain.join()
        return _explain(status, self.errors) if status else None

    def kill(self) -> None:
        """End ffmpeg now, if it still runs."""
        self._process.kill()
        self.finish()

    def _read_log(self, watch: Callable[[str], None] | None) -> None:
        with cast(BufferedIOBase, self._process.stderr) as log:
            while raw := log.readline(_LONGEST_LOG_LINE):
                line = raw.decode(errors="replace").rstrip()
                if error := error_in(line):
                    self.errors.append(error)
                if watch:
                    watch(line)


def error_in(line: str) -> str | None:
    """The message of a log line, if it reports an error."""
    match = _ERROR.match(line)
    return match[1] if match else None


def _explain(status: int, errors: Sequence[str]) -> str:
    if status < 0:
        return f"ffmpeg was ended by a signal: {signal.strsignal(-status)}"
    if status == _STATUS_AFTER_SIGNAL:
        return "ffmpeg was ended by a signal"
    # After a failed system call, the status is the low byte of minus errno.
    reason = os.strerror(-status % 256)
    if any(reason in error for error in errors):
        return reason
    return errors[0] if errors else f"ffmpeg stopped with status {status}"


def _environment() -> dict[str, str]:
    """Ours, less what would colour ffmpeg's log or copy it to a file."""
    unwanted = ("FFREPORT", "AV_LOG_FORCE_COLOR")
    return {name: value for name, value in os.environ.items() if name not in unwanted}


def _enlarge(pipe: BufferedIOBase) -> None:
    """Let whole frames wait in the pipe, so that neither side is woken every 64 kB."""
    if sys.platform == "linux":
        import fcntl

        with suppress(PermissionError):  # each user has a quota of pipe memory
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
