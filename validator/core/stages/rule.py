"""The rule for stages: a trip through them is a trip of the original's loop, and no two trips interfere."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator
from functools import partial
from itertools import filterfalse

from validator.core.clock import Clock
from validator.core.obligations import (
    EveryStore,
    KeptOrder,
    NoRace,
    NoState,
    Open,
    OriginalWork,
    SameExit,
    SameRegister,
    SameSurroundings,
    UpToDate,
)
from validator.core.stages.conflicts import OriginalTrip
from validator.core.stages.guards import ALWAYS, NEVER
from validator.core.stages.spelling import Point, settled, spelled
from validator.core.stages.trip import Event, Held, Step, Symbols, Trip
from validator.ir.analysis.bits import positions
from validator.ir.analysis.shape import Shape
from validator.ir.cfg import Cfg, is_temporary
from validator.ir.link import Pair
from validator.ir.program import Label


def check_stages(pair: Pair, with_arms: bool, clock: Clock) -> set[str]:
    """Walks both programs in step, and gives the alias facts that were used. Raises `Open`.

    With `with_arms`, a trip also holds the code that an exit runs before its `goto`.
    """
    original, staged = pair.original_cfg, pair.pipelined_cfg
    shape, used = Shape(original, pair.observed), set[str]()
    heads = {settled(original, (head, 0)): head for head in shape.loops}
    temporaries: tuple[dict[str, int], dict[str, int]] = {}, {}
    pending: list[tuple[Point, Point]] = [((0, 0), (0, 0))]
    seen = set()
    while pending:
        theirs, ours = map(settled, (original, staged), pending.pop())
        if (theirs, ours) in seen:
            continue
        seen.add((theirs, ours))
        if ours[0] in staged.staged:
            if theirs not in heads:
                raise Open(SameSurroundings(instruction=Label("", staged.blocks[ours[0]].line)))
            head = heads[theirs]
            inside = _with_arms(shape, shape.loops[head].blocks) if with_arms else shape.loops[head].blocks
            block = _Block(Symbols(clock), shape, head, inside, staged, ours[0])
            pending += block.check()
            used |= block.loop.alias_facts
            continue
        expected = spelled(original, theirs, partial(_name, temporaries[0]))
        found = spelled(staged, ours, partial(_name, temporaries[1]))
        if expected.words != found.words:
            raise Open(SameSurroundings(instruction=Label("", found.line)))
        pending += zip(expected.following, found.following, strict=True)
    return used


def _name(temporaries: dict[str, int], register: str) -> Hashable:
    return temporaries.setdefault(register, len(temporaries)) if is_temporary(register) else register


def _with_arms(shape: Shape, loop: set[int]) -> set[int]:
    def is_arm(number: int) -> bool:
        block = shape.cfg.blocks[number]
        return bool(block.branch_line) and len(block.successors) == len(shape.predecessors[number]) == 1

    return loop.union(
        filter(is_arm, (each for number in loop for each in shape.cfg.blocks[number].successors))
    )


class _Block:
    """At the start of each trip, a stage's register is the original's if the trip depends on it."""

    def __init__(
        self, symbols: Symbols, shape: Shape, head: int, inside: Collection[int], cfg: Cfg, entry: int
    ) -> None:
        self._symbols, self._guards, self._live, self._cfg = symbols, symbols.guards, shape.live, cfg
        self._stages, self._place = cfg.staged[entry], Label("", cfg.blocks[entry].line)
        self.loop = OriginalTrip(symbols, shape.cfg, head, inside)
        self._alike: dict[Hashable, list[int]] = {}
        for number, event in enumerate(self.loop.events):
            self._alike.setdefault(event.work, []).append(number)
        self._trips = [
            Trip(symbols, cfg, partial(self._perform, number), self._use, number)
            for number in range(len(self._stages))
        ]
        self._written = [
            {name for number in stage.blocks for name in cfg.blocks[number].written} for stage in self._stages
        ]
        for written, before in zip(self._written[1:], self._stages, strict=False):
            written.update(name for name, _ in before.message)
        self._done = 0
        self._made: list[dict[int, Step]] = [{} for _ in self._stages]
        """For each stage, the original's events that it makes."""
        self._relied_on: dict[tuple[int, str], Step | None] = {}

    def check(self) -> list[tuple[Point, Point]]:
        """Gives the places at which the two programs go on."""
        exits = self._run_stages()
        for missing in positions(self.loop.writers & ~self._done):
            raise Open(EveryStore(str(self.loop.events[missing].steps[0].line)))
        onward = list(self._check_exits(exits))
        self._check_carried_registers()
        self._check_races()
        return onward

    def _run_stages(self) -> dict[int, int]:
        first = self._stages[0]
        exits, guard = self._trips[0].run(first.blocks.start, first.blocks, ALWAYS), ALWAYS
        again = exits.pop(first.end, NEVER)
        if (again, self._guards.any_of(exits.values())) != (
            self.loop.again,
            self._guards.any_of(self.loop.exits.values()),
        ):
            raise Open(SameExit(instruction=self._place))
        for number, stage in enumerate(self._stages[1:]):
            sender, before, trip = self._trips[number], self._stages[number], self._trips[number + 1]
            guard = sender.where_set(before.sent, guard)
            for name, slot in before.message:
                trip.write(name, sender.held(slot, guard))
            trip.run(stage.blocks.start, stage.blocks, guard)
        return exits

    def _perform(self, stage: int, event: Event) -> int:
        """A store is made once, just when the original makes it. A load may be left out, or repeated."""
        loop, guards, step = self.loop, self._guards, event.steps[0]
        suited = [n for n in self._alike.get(event.work, ()) if loop.events[n].guard == event.guard]
        if event.writes:
            suited = [number for number in suited if not self._done >> number & 1]
        else:
            alike = self._alike.get(event.work, ())
            suited += [n for n in alike if guards.without(event.guard, loop.events[n].guard) == NEVER]
        if not suited:
            raise Open(OriginalWork(instruction=step))
        for number in suited:
            rivals = loop.in_one_trip[number] & loop.writers
            displaced = positions(rivals & (self._done ^ (1 << number) - 1))
            passed = next((n for n in displaced if guards.both(loop.events[n].guard, event.guard)), None)
            if passed is None:
                self._done |= event.writes << number
                self._made[stage][number] = step
                return loop.results[number]
        lines = sorted(loop.events[each].steps[0].line for each in (number, passed or 0))
        raise Open(KeptOrder(f"{lines[0]} and {lines[1]}", step))

    def _use(self, value: Held, reader: Step | None) -> None:
        if value.origin is None:
            return
        stage, name, kept = value.origin
        if name in self._written[stage]:
            if self._stages[stage].parallel and not kept:
                raise Open(NoState(name, reader))
        elif reader and name in self.loop.written and self.loop.steps.get(name) != 0:
            raise Open(UpToDate(name, reader))  # sooner than the check below, to name the cause
        self._relied_on.setdefault((stage, name), reader)

    def _agrees(self, stage: int, name: str, guard: int) -> bool:
        ours = self._trips[stage].value(name, guard, kept=True)
        return ours is self.loop.trip.value(name, guard)

    def _check_exits(self, exits: dict[int, int]) -> Iterator[tuple[Point, Point]]:
        keepers = {name: number for number, stage in enumerate(self._stages) for name in stage.keeps}
        # A temporary has a different name in each program, and no stage writes one that is read outside it.
        changed = self.loop.written.union(*[filterfalse(is_temporary, each) for each in self._written])
        for theirs, expected in self.loop.exits.items():
            for ours, found in exits.items():
                if (guard := self._guards.both(expected, found)) != NEVER:
                    for name in sorted(changed & self._live[theirs]):
                        if is_temporary(name) or not self._agrees(keepers.get(name, 0), name, guard):
                            raise Open(SameRegister(name))
                    yield (theirs, 0), (ours, 0)

    def _check_carried_registers(self) -> None:
        checked: set[tuple[int, str]] = set()
        while self.loop.again != NEVER and (fresh := sorted(self._relied_on.keys() - checked)):
            for stage, name in fresh:
                if not self._agrees(stage, name, self.loop.again):
                    raise Open(UpToDate(name, self._relied_on[stage, name]))
            checked.update(fresh)

    def _check_races(self) -> None:
        """A later trip's event may come first if its stage is an earlier one, or the same parallel one."""
        earlier: dict[int, Step] = {}
        for stage, made in zip(self._stages, self._made, strict=True):
            unordered = earlier | made if stage.parallel else earlier
            mask = sum(1 << number for number in unordered)
            for number, step in made.items():
                for rival in positions(self.loop.in_later_trips[number] & mask):
                    raise Open(NoRace(str(unordered[rival].line), step))
            earlier |= made
