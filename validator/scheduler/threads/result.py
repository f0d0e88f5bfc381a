"""What became of each loop, as plain data."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Unit:
    """A cycle of the dependence graph, or an instruction or inner loop that lies on none."""

    lines: tuple[int, ...]
    cycles: float
    carries: tuple[str, ...]
    """What it needs of earlier trips: registers, `memory`, or `exit`."""
    after: tuple[int, ...]
    """The units that it depends on, by position."""
    stage: int


@dataclass(frozen=True, slots=True)
class CutLoop:
    """An outermost loop. Cycles are estimates, for one trip."""

    line: int
    form: str = "sequential"
    reason: str = ""
    """Why it stays sequential."""
    units: tuple[Unit, ...] = ()
    stage_cycles: tuple[float, ...] = ()
    parallel: tuple[bool, ...] = ()
    queues: tuple[tuple[str, ...], ...] = ()
    speedup: float = 1.0

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
