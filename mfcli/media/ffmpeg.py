"""Running ffmpeg as a child that cannot hang on its log, fail unnoticed or outlive us.

Every child that could run for long reads from or writes to a pipe of ours, so it ends even when we
are killed outright. It has a process group of its own, so that Ctrl-C leaves it to us to end it.
"""

import os
import re
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from io import BufferedIOBase, BufferedWriter
from pathlib import Path
from typing import Self, cast

from mfcli.errors import MfError
from mfcli.media.limits import MAX_FRAME_PIXELS
from mfcli.pipe_size import enlarge

# Formats that hold their own pictures. Playlists and concat lists, which name other files, and
# the demuxers that draw any text file as video, are left out.
CONTAINERS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,h264,hevc,m4v,mjpeg,jpeg_pipe,flv,asf,ogg,dhav,mxf,dv,"
    "yuv4mpegpipe,ivf,nut,png_pipe,ppm_pipe,pgm_pipe"
)
# Older releases lack options that we use, and some misread files without a word. A build from
# git has no release number, so the library's is what counts.
_LEAST_RELEASE, _LEAST_LIBAVFORMAT = 9, 63
_VERSION = re.compile(r"(?:\[info\])? *(?:ffmpeg version (\S+)|libavformat +(\d+)\.)")
_BUFFER_BYTES = 1 << 18  # gathers small frames into few system calls; large ones pass it by
_LONGEST_LOG_LINE = 4096
_GRACE = 1  # seconds
_STATUS_AFTER_SIGNAL = 255
_KILLED = _STATUS_AFTER_SIGNAL, -9, -15  # as by a user, or for lack of memory
_ERROR = re.compile(r"(?:\[[^]]*\] )*?\[(?:error|fatal|panic)\] (.*\S)")


def file_url(path: Path) -> str:
    """A name that ffmpeg takes for a local file, whatever colons or dashes it holds."""
    return f"file:{path.absolute()}"


def input_arguments(path: Path) -> list[str]:
    """Arguments that open `path` and nothing else."""
    return [
        *("-protocol_whitelist", "file", "-format_whitelist", CONTAINERS),
        # Timestamps stay as they are stored: we mend them ourselves, alike in every reading.
        *("-copyts", "-correct_ts_overflow", "0"),
        *("-max_pixels", str(MAX_FRAME_PIXELS), "-i", file_url(path)),
    ]


class Ffmpeg:
    """A running ffmpeg that we either read from or, with `feed`, write to.

    `watch` sees each line of its log, from another thread. One that we read from can be given
    `data` as its input, and `outlets` as more pipes to write to. Leaving the `with` block kills it.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        *,
        feed: bool = False,
        watch: Callable[[str], None] | None = None,
        data: Iterable[bytes] = (),
        outlets: Sequence[int] = (),
        folder: Path | None = None,
    ) -> None:
        self._program = _find_program()
        self._release, self._is_outdated = "", False
        logging = ["-nostats", "-loglevel", "repeat+level+info"]
        self._process = subprocess.Popen(
            [self._program, "-nostdin", *logging, *arguments],
            stdin=subprocess.PIPE if feed or data else subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if feed else subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=_BUFFER_BYTES,
            env=_environment(),
            cwd=folder,
            pass_fds=outlets,
            process_group=0,
        )
        self.pipe = cast(BufferedIOBase, self._process.stdin if feed else self._process.stdout)
        enlarge(self.pipe)
        self.errors: deque[str] = deque(maxlen=50)
        self._drain = threading.Thread(target=self._read_log, args=(watch,), daemon=True)
        self._drain.start()
        if data:
            threading.Thread(target=self._pump, args=(data,), daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()

    def finish(self) -> str | None:
        """Close the pipe and wait for the end. Returns why ffmpeg failed, if it did."""
        status = self._wait()
        if self._is_outdated:
            raise MfError(
                f"{self._program} is ffmpeg {self._release}, and mf needs {_LEAST_RELEASE} or "
                "later; unset IMAGEIO_FFMPEG_EXE to use the one that comes with it"
            )
        return _explain(status, self.errors) if status else None

    def finish_reading(self) -> str | None:
        """As `finish`, but one that was killed raises: that says nothing about its input."""
        failure = self.finish()
        if self._process.returncode in _KILLED:
            raise MfError(failure)
        return failure

    def interrupt(self) -> None:
        """Let ffmpeg complete its outputs, unless it is stuck on its input. Any thread may."""
        self._process.terminate()
        try:
            self._process.wait(_GRACE)
        except subprocess.TimeoutExpired:
            self._process.kill()

    def kill(self) -> None:
        """End ffmpeg now, if it still runs."""
        self._process.kill()
        self._wait()

    def _wait(self) -> int:
        with suppress(OSError):  # ffmpeg has gone, and its status says why
            self.pipe.close()
        status = self._process.wait()
        self._drain.join()
        return status

    def _pump(self, data: Iterable[bytes]) -> None:
        """However either side fails, ffmpeg's input ends, and its frames tell the rest."""
        with suppress(Exception), cast(BufferedWriter, self._process.stdin) as stdin:
            for chunk in data:
                stdin.write(chunk)
                stdin.flush()

    def _read_log(self, watch: Callable[[str], None] | None) -> None:
        with cast(BufferedIOBase, self._process.stderr) as log:
            while raw := log.readline(_LONGEST_LOG_LINE):
                line = raw.decode(errors="replace").rstrip()
                if error := error_in(line):
                    self.errors.append(error)
                elif version := _VERSION.match(line):
                    self._note_version(*version.groups())
                if watch:
                    watch(line)

    def _note_version(self, release: str | None, library: str | None) -> None:
        """The banner tells it, which spares a process that only asks."""
        self._release = release or self._release
        self._is_outdated |= library is not None and int(library) < _LEAST_LIBAVFORMAT


def _find_program() -> str:
    from imageio_ffmpeg import get_ffmpeg_exe

    program = get_ffmpeg_exe()
    if os.sep in program and not os.access(program, os.X_OK):
        raise MfError(f"IMAGEIO_FFMPEG_EXE names {program}, which cannot be run; unset it")
    return str(Path(program).absolute()) if os.sep in program else program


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
