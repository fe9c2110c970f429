"""How ffmpeg gets at each kind of live source. No address is ever among its arguments."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from http.client import HTTPException
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from urllib import request
from urllib.error import HTTPError
from urllib.parse import quote, unquote

from mfcli.errors import InputError
from mfcli.media.addresses import credentials
from mfcli.media.ffmpeg import CONTAINERS
from mfcli.media.pipes import STDIN, check_is_fed

STALL = 10
"""Seconds without a frame, after which a camera or a server counts as lost."""
FIRST_KEYFRAME = 20
"""Seconds of a stream to wait for its first keyframe."""
_HEAD_BYTES, _CHUNK_BYTES = 1024, 1 << 20
_TRANSPORT_STREAM = re.compile(rb"(?s).{0,187}?(G.{187}){4}")
_KEPT_AS_IT_IS = re.compile(rb"(?s)....ftyp|FLV|\x1aE\xdf\xa3.*V_(MPEG|VP9|AV1)")
_WALL_CLOCK = "-use_wallclock_as_timestamps", "1"


class StreamError(InputError):
    """A fault of the connection, which may pass."""


class RefusedError(StreamError):
    """Asking again will not help, and may lock the account."""


class LiveInput(NamedTuple):
    arguments: Sequence[str]
    data: Iterable[bytes] = ()
    """What ffmpeg is to be fed."""
    is_compressed: bool = True
    """Whether its packets are small and timed, and so can be kept for clips as they are."""
    is_finite: bool = False
    """Whether its end is the end, and not a fault."""


def is_camera(path: Path) -> bool:
    """By its name, since one that is unplugged has no file."""
    return bool(re.fullmatch(r"/dev/(video\d+|v4l/.+)", str(path)))


def open_input(source: str | Path, cleanup: ExitStack) -> LiveInput:
    """`source` is an address, a camera or a pipe."""
    if isinstance(source, str):
        return _rtsp(source) if source.lower().startswith("rtsp") else _http(source, cleanup)
    if is_camera(source):
        return LiveInput(["-f", "v4l2", "-i", str(source.absolute())], is_compressed=False)
    check_is_fed(source)
    # Unbuffered, since a thread may still be waiting on it when the program ends.
    descriptor = 0 if source == STDIN else cleanup.enter_context(source.open("rb", 0)).fileno()
    return _bytes(partial(os.read, descriptor))._replace(is_finite=True)


def _rtsp(address: str) -> LiveInput:
    """The address goes in through a one-line playlist, where other users cannot see it."""
    plain, user, password = credentials(address)
    scheme, rest = plain.split("://", 1)
    login = ":".join(quote(unquote(each), safe="") for each in (user, password)) + "@"
    url = f"{scheme.lower()}://{login * bool(user or password)}{rest}"
    quoted = re.sub(r"[\r\n]", "", url).replace("'", r"'\''")
    options = {
        "rtsp_transport": "tcp",
        "timeout": 2 * STALL * 10**6,
        "allowed_media_types": "video+audio",
    }
    lines = [
        "ffconcat version 1.0",
        f"file '{quoted}'",
        *(f"option {k} {v}" for k, v in options.items()),
    ]
    arguments = [
        *("-protocol_whitelist", "pipe,tcp,tls,rtp", "-format_whitelist", "concat,rtsp"),
        *("-fpsprobesize", "0", "-f", "concat", "-safe", "0", "-auto_convert", "0", "-i", "pipe:0"),
    ]
    return LiveInput(arguments, ["\n".join([*lines, ""]).encode()])


def _http(address: str, cleanup: ExitStack) -> LiveInput:
    """With no proxy and no redirection, so that only the address that was typed is opened."""
    plain, user, password = credentials(address)
    logins = request.HTTPPasswordMgrWithDefaultRealm()
    logins.add_password(None, plain, unquote(user), unquote(password))
    opener = request.OpenerDirector()
    for handler in (
        *(request.HTTPHandler(), request.HTTPSHandler()),
        *(request.HTTPDigestAuthHandler(logins), request.HTTPBasicAuthHandler(logins)),
        *(request.HTTPErrorProcessor(), request.HTTPDefaultErrorHandler()),
    ):
        opener.add_handler(handler)
    try:
        response = cleanup.enter_context(opener.open(plain, timeout=STALL))
        if "multipart" in response.headers.get_content_type():  # Motion JPEG, which has no times
            return _bytes(response.read1, ["-f", "mpjpeg", *_WALL_CLOCK])._replace(
                is_compressed=True
            )
        return _bytes(response.read1)._replace(is_finite=response.length is not None)
    except HTTPError as error:
        is_final = error.code in (401, 403) or 300 <= error.code < 400
        raise (RefusedError if is_final else StreamError)(
            f"the server says {error.code} {error.reason}"
        ) from None
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise StreamError(getattr(cause, "strerror", None) or type(cause).__name__) from None


def _bytes(read: Callable[[int], bytes], options: Sequence[str] = ()) -> LiveInput:
    chunks: Iterator[bytes] = iter(partial(read, _CHUNK_BYTES), b"")
    head = b""
    while len(head) < _HEAD_BYTES and (chunk := next(chunks, b"")):
        head += chunk
    if not head:
        raise StreamError("nothing came through")
    is_transport_stream = bool(_TRANSPORT_STREAM.match(head))
    arguments = [
        *("-protocol_whitelist", "pipe", "-format_whitelist", f"{CONTAINERS},mpjpeg", *options),
        # Each of these would hold the first frame back for seconds.
        *("-scan_all_pmts", "0") * is_transport_stream,
        # It may be joined at any point, and is probed until its first keyframe.
        *("-analyzeduration", f"{FIRST_KEYFRAME}M", "-probesize", "50M") * is_transport_stream,
        *("-fpsprobesize", "0", "-analyzeduration", "500000") * (not is_transport_stream),
        *("-i", "pipe:0"),
    ]
    is_compressed = is_transport_stream or bool(_KEPT_AS_IT_IS.match(head[: 8 * _HEAD_BYTES]))
    return LiveInput(arguments, chain([head], chunks), is_compressed)
