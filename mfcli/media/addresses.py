"""Network addresses, and keeping their secrets out of all that is shown. Light to import."""

import re

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]*:/"  # Path makes one slash of two
# People paste passwords with @, / or a space in them as they are, so one runs to the last @.
_PASSWORD = re.compile(rf"({_SCHEME}/?[^:/]*:).*@", re.DOTALL)
_WITHOUT_SCHEME = re.compile(r"^([\w.-]+:).+@(?=[\w.-]+(?::\d+|/|$))", re.DOTALL)
# Many cameras take theirs as a parameter, in the query or even in the path.
_PARAMETER = re.compile(r"(?i)((?:pass|pwd|pw|pas|token|key|secret|auth|sig|jwt)[a-z]*=)[^&;\s]+")


def is_address(source: str) -> bool:
    return bool(re.match(_SCHEME + "/", source))


def redacted(text: str) -> str:
    """Any text, with *** for the secrets of an address in it."""
    if not (start := re.search(r"(?i)\b(rtsps?|https?|rtmps?|ftp):/", text)):
        return _WITHOUT_SCHEME.sub(r"\1***@", text)
    before, rest = text[: start.start()], text[start.start() :]
    return before + _PARAMETER.sub(r"\1***", _PASSWORD.sub(r"\1***@", rest))


def credentials(address: str) -> tuple[str, str, str]:
    """The address without its user and password, and those two as they were typed."""
    match = re.fullmatch(rf"({_SCHEME}/)([^:/]*):(.*)@([^@]*)", address, re.DOTALL)
    return (match[1] + match[4], match[2], match[3]) if match else (address, "", "")


def stem_of_address(address: str) -> str:
    """A name for files: the host, the port and the path, and of the parameters only a channel."""
    place = credentials(address)[0].split("://", 1)[1].rpartition("@")[2]
    channel = re.findall(r"(?i)[?&](channel=\d+)", place)
    place = "-".join([re.split(r"[?#]|[^/?#]*[=&;]", place)[0], *channel])
    return re.sub(r"[^\w.]+", "-", place).strip("-.")[:100]
