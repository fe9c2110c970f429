"""How work reports its progress without printing."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the units done so far and their total, if that is known."""


def silent(stage: str, done: int, total: int | None) -> None:
    """Ignore progress."""
