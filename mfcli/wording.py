"""Counts and times as people write them."""


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 frame", "2 frames"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def clock_time(seconds: float) -> str:
    """As h:mm:ss.ss, which --start takes."""
    minutes, rest = divmod(round(seconds, 2), 60)
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:05.2f}"
