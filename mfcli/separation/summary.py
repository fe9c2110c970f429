"""What a separation reports, gathered window by window."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from mfcli.background.model import Model
from mfcli.separation.tracking.events import Event, Span


class WindowFacts(NamedTuple):
    start: float
    frames: int
    continues: bool
    rank: int
    steadied: bool
    unreliable: list[Span]
    figures: dict[str, Any]
    warnings: Sequence[str]

    @classmethod
    def of(cls, model: Model, frame_length: float) -> Self:
        window, first = model.window, model.window.numbers.start
        times = [round(time, 6) for time in (*window.times, window.times[-1] + frame_length)]
        return cls(
            start=times[0],
            frames=len(window.numbers),
            continues=window.continues,
            rank=model.rank,
            steadied=window.canvas is not None,
            unreliable=[
                Span(times[each.start - first], times[each.stop - first])
                for each in window.unreliable()
            ],
            figures=model.report(),
            warnings=model.warnings,
        )


@dataclass
class Summary:
    """`events` and `foreground_fraction` are None if no sink needed masks."""

    rank: int = 0
    frames: int = 0
    cuts: list[float] = field(default_factory=list)
    events: list[Event] | None = None
    foreground_fraction: float | None = None
    steadied: bool = False
    unreliable: list[Span] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)
    """What the model reports of its fit."""
    warnings: set[str] = field(default_factory=set)

    def add(self, window: WindowFacts, frame_length: float) -> None:
        if self.frames and not window.continues:
            self.cuts.append(window.start)
        for start, end in window.unreliable:
            if self.unreliable and start < self.unreliable[-1].end + frame_length / 2:
                start = self.unreliable.pop().start
            self.unreliable.append(Span(start, end))
        self.rank = max(self.rank, window.rank)
        self.frames += window.frames
        self.figures |= window.figures
        self.steadied |= window.steadied
        self.warnings.update(window.warnings)
