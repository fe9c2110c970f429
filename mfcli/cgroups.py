"""The limits that Linux control groups (containers, systemd, Slurm) put on this process."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

MEMBERSHIP = Path("/proc/self/cgroup")
ROOT = Path("/sys/fs/cgroup")


def read_limits(controller: str, v2: Sequence[str], v1: Sequence[str]) -> list[list[int]]:
    """The numbers in the named files, for each enclosing group whose first one sets a limit."""
    limits = []
    for folder, files in _enclosing_groups(controller, v2, v1):
        with suppress(OSError, ValueError):  # Version 2 spells "no limit" as max, version 1 as -1.
            numbers = [int(word) for name in files for word in (folder / name).read_bytes().split()]
            if numbers[0] > 0:
                limits.append(numbers)
    return limits


def _enclosing_groups(
    controller: str, v2: Sequence[str], v1: Sequence[str]
) -> Iterator[tuple[Path, Sequence[str]]]:
    if not MEMBERSHIP.exists():
        return
    for line in MEMBERSHIP.read_text().splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):
            yield (ROOT / controller / level, v1) if controllers else (ROOT / level, v2)
