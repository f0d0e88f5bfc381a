"""One trip of the original's loop: its events, and which of them must keep their order."""

from __future__ import annotations

from collections.abc import Collection

from validator.core.stages.conflicts import Conflicts
from validator.core.stages.guards import ALWAYS, NEVER
from validator.core.stages.trip import Event, Symbols, Trip
from validator.core.terms import Term, split
from validator.ir.analysis.trips import steps_of
from validator.ir.cfg import Cfg
from validator.ir.program import reads, writes


class OriginalTrip:
    """An event goes by its position in `events`. Raises `Open`."""

    def __init__(self, symbols: Symbols, cfg: Cfg, head: int, inside: Collection[int]) -> None:
        self._symbols, self._conflicts = symbols, Conflicts(symbols.terms, cfg.pointer_width)
        self.events: list[Event] = []
        self.results: list[int] = []
        self.writers = 0
        self.trip = Trip(symbols, cfg, self._perform)
        self.exits = self.trip.run(head, inside, ALWAYS)
        self.again = self.exits.pop(head, NEVER)
        code = [step for number in inside for step in steps_of(cfg, number)]
        self.written = {name for step in code for name in writes(step)}
        self.steps: dict[str, int] = {}
        """What a trip adds to each register for which that is a constant."""
        steps: dict[Term, int] = {}
        for name in sorted(self.written.union(*map(reads, code))) if self.again != NEVER else ():
            base, step = split(self.trip.value(name, self.again))
            if base is symbols.variable(name, cfg.widths[name]):
                steps[base] = self.steps[name] = step
        self.in_one_trip = [self._conflicts.in_one_trip(number) for number in range(len(self.events))]
        self.in_later_trips = self._conflicts.in_later_trips(steps)
        self.alias_facts = self._conflicts.used

    def _perform(self, event: Event) -> int:
        """The same work after the same stores has the same results."""
        number = self._conflicts.add(event)
        stores = self._conflicts.in_one_trip(number) & self.writers
        self.events.append(event)
        self.results.append(self._symbols.number((event.work, stores)))
        self.writers |= event.writes << number
        return self.results[-1]
