"""Steers a run into loops that plain inputs miss, and to where two accesses meet. It needs no solver.

A knob is a register, the line of a load or a result of a call: counts, strides and pointers come from each.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from functools import partial
from itertools import count, islice
from random import Random
from typing import Any, NamedTuple

from validator.ir.analysis.affine import wrap
from validator.ir.interpreter import Input, MemoryEvent
from validator.ir.program import Load, Op
from validator.limits import LONG_STEERING_FUEL, OVERLAPS_TRIED, STEERING_FUEL, STEERING_RUNS
from validator.refute.inputs import Inputs, swapped
from validator.refute.suspects import accesses_by_line, address_sources
from validator.refute.trials import Fill, Trial

Knob = str | int | tuple[str, int]
Attempt = Callable[[Input, int, Fill], Trial | None]
Meetings = Mapping[Any, tuple[MemoryEvent, MemoryEvent]]
"""Pairs of accesses, each under a name by which it is known in another run."""
_Name = tuple[int, int]
"""An access's line, and how many that line made before it."""

_FIRST_TRIPS = 8
LADDER = (3, 7, 15, 31, 63, 255, 1023)  # all ones, so that the remainder of an unrolled loop runs too
_COST_OF_A_RUN = 200  # instructions, beside its own
_FAR = 1 << 25  # bytes
_NUDGE = 8  # keeps an address aligned
_LARGEST_COUNT = 4095  # arrays lie above it


class Setting(NamedTuple):
    trips: int
    values: Mapping[Knob, int]
    rising: bool = False
    """Whether a load in a loop gives a multiple of its value, as a table of row starts does."""
    turned: tuple[Knob, int] | None = None
    """What is added to one knob."""


class Steering:
    def __init__(self, inputs: Inputs, attempt: Attempt, long: bool = False, fuel: int = 0) -> None:
        """A `long` search is for loops with large constant counts, and puts the arrays far apart."""
        self._inputs, self._attempt, self._shape = inputs, attempt, inputs.pair.shapes[0]
        self._fuel, self._long = LONG_STEERING_FUEL if long else STEERING_FUEL, long
        self._fuel_of_a_run = self._fuel // (3 if long else 6)
        self._fuel = fuel or self._fuel
        self._accesses = accesses_by_line(self._shape)
        everything = [each for accesses in self._accesses.values() for each in accesses]
        self._addressing = address_sources(self._shape, everything)
        self._loads = [each for each in everything if isinstance(each, Load)]
        counting = self._shape.counting
        self.counts = self._knobs(counting - inputs.carry_pointers) + self._results(counting)

    def knobs_for(self, registers: set[str]) -> list[Knob]:
        return self._knobs(registers) + self._results(registers)

    def alike(self, trips: int) -> list[Setting]:
        """Ways to give every loop about so many trips. A loaded count may look like a pointer."""
        inputs, alike = self._inputs, dict.fromkeys(self.counts, trips)
        given = *inputs.counts(trips)[:2], {}, *inputs.counts(trips, "bytes")[:1]
        ways = [alike | dict(way.items()) for way in given]
        lines = [knob for knob in self._knobs(self._shape.counting) if isinstance(knob, int)]
        ways.append(ways[0] | dict.fromkeys(lines, trips))
        return [Setting(trips, way) for n, way in enumerate(ways) if way not in ways[:n]]

    def constants_in(self, registers: set[str]) -> list[int]:
        """Those that go into these registers, and their successors."""
        code = (each for number in self._shape.rank for each in self._shape.cfg.blocks[number].code)
        args = [arg for each in code if type(each) is Op and each.dest in registers for arg in each.args]
        found = sorted({1, *(abs(a) for a in args if isinstance(a, int) and abs(a) <= _LARGEST_COUNT + 1)})
        return [*found, *(each + 1 for each in found)]

    def _knobs(self, registers: set[str]) -> list[Knob]:
        lines = dict.fromkeys(load.line for load in self._loads if load.dest in registers)
        return [*(name for name in self._inputs.names if name in registers), *lines]

    def _results(self, registers: set[str]) -> list[Knob]:
        """Those of calls that are read."""
        blocks, live = (self._shape.cfg.blocks[number] for number in self._shape.rank), self._shape.live
        return [
            (block.call.name, position)
            for block in blocks
            if block.call
            for position, dest in enumerate(block.call.dests)
            if dest in registers and dest in live[block.successors[0]]
        ]

    def explore(self) -> Iterator[tuple[Setting, Trial]]:
        """Each trial that differs, or is the first to run some pipelined block at all or twice as often."""
        seen: set[tuple[int, int]] = set()
        tried: set[object] = set()
        kept: list[Setting] = []
        for setting in islice(self._settings(kept), STEERING_RUNS):
            key = frozenset(setting.values.items()), setting.rising
            if key not in tried and (trial := self.run(setting)):
                reached = {(block, n.bit_length()) for block, n in Counter(trial.pipelined.blocks).items()}
                if trial.difference or not reached <= seen:
                    seen |= reached
                    kept.append(setting)
                    yield setting, trial
            tried.add(key)

    def _settings(self, kept: list[Setting]) -> Iterator[Setting]:
        """All counts alike, ever larger. Then those that led somewhere new, with a knob or two changed."""
        shape, counts, random = self._shape, self.counts, Random(0)
        loaded = [knob for knob in counts if isinstance(knob, int)]
        for trips in LADDER:
            if trips > LADDER[3] and self._fuel < 4 * self._fuel_of_a_run:
                break
            before = len(kept)
            for setting in self.alike(trips):
                if len(kept) == before:
                    yield setting
        knobs, values = self.knobs_for(shape.steering), self._telling_values()
        while knobs and self._fuel > 0:
            parent = random.choice(kept or [Setting(1, dict.fromkeys(counts, 1))])
            changed = random.choices(knobs, k=random.choice((1, 2)))
            change = {knob: random.choice(random.choice(values)) for knob in changed}
            rising = bool(loaded) and random.random() < 0.25
            yield parent._replace(values={**parent.values, **change}, rising=rising)

    def _telling_values(self) -> list[list[int]]:
        """Flags, small counts, longer ones, and the constants that branches depend on."""
        constants = self.constants_in(self._shape.steering)
        half = len(constants) // 2
        return [[0, 1], [-1, 2, 4, 8, 16], [23, 40, 64, 130], constants[:half], constants[half:]]

    def shortened(self, setting: Setting, trial: Trial) -> Trial:
        """With the least counts that still differ, since a long run is slow to weigh and to explain."""
        counts = set(self.knobs_for(self._shape.counting))
        large = [
            knob for knob, value in setting.values.items() if knob in counts and 2 < value <= _LARGEST_COUNT
        ]
        for eighths in (4, 7):
            while True:
                values = {**setting.values, **{knob: setting.values[knob] * eighths // 8 for knob in large}}
                less = setting._replace(trips=setting.trips * eighths // 8, values=values)
                shorter, longer = self._run(less), trial.original.executed
                if not (shorter and shorter.difference and shorter.original.executed < longer):
                    break
                setting, trial = less, shorter
        return trial

    def run(self, setting: Setting) -> Trial | None:
        return self._run(setting) if self._fuel > 0 else None

    def _run(self, setting: Setting) -> Trial | None:
        inputs, (turned, turn) = self._inputs, setting.turned or ("", 0)
        spacing = _FAR if self._long else inputs.spacing(setting.trips)
        fixed = {name: number * spacing for number, name in enumerate(inputs.pointers, 1)}
        fixed |= {knob: value for knob, value in setting.values.items() if isinstance(knob, str)}
        registers, small = inputs.state(fixed, setting.trips, "small")
        arbitrary = inputs.state(fixed, setting.trips, "random")[1]
        if isinstance(turned, str) and turned:
            registers[turned] = (registers[turned] + turn) % (1 << inputs.pair.widths[turned])
        arrays, made = count(len(inputs.pointers) + 1), Counter[int]()

        def fill(load: Load, address: int) -> int:
            made[load.line] += 1
            if load.line in setting.values:
                value, nth = setting.values[load.line], made[load.line]
                value = 0 if nth > max(value, setting.trips) else value * nth if setting.rising else value
            elif load.dest in inputs.carry_pointers:
                ends_a_list = load.dest in self._shape.counting and made[load.line] > setting.trips
                value = 0 if ends_a_list else next(arrays) * spacing
            else:
                value = (small if load.dest in self._addressing else arbitrary)(load, address)
            return (value + turn * (load.line == turned)) % (1 << load.width)

        returns = {knob: value for knob, value in setting.values.items() if isinstance(knob, tuple)}
        trial = self._attempt(Input(registers, returns=returns), self._fuel_of_a_run, fill)
        # A run that gave no trial may have faulted at once, or used all its fuel.
        self._fuel -= trial.original.executed + _COST_OF_A_RUN if trial else self._fuel_of_a_run // 2
        return trial

    def bring_together(
        self, setting: Setting, pairs: Meetings, find: Callable[[Trial], Meetings], lines: Iterable[int]
    ) -> Iterator[Trial]:
        """Nudge each knob that the original's `lines` take addresses from, and turn it until a gap closes."""
        width, accesses = self._shape.cfg.pointer_width, [a for n in lines for a in self._accesses.get(n, ())]
        counts = self._knobs(self._shape.counting - self._inputs.carry_pointers)
        for knob in self._knobs(address_sources(self._shape, accesses)):
            nudged = self.run(setting._replace(turned=(knob, _NUDGE)))
            moved, turns = find(nudged) if nudged else {}, []
            for name, (a, b) in pairs.items():
                gap, (c, d) = wrap(b.address - a.address, width), moved.get(name, (a, b))
                if slope := wrap(d.address - c.address - gap, width) // _NUDGE:
                    turns += _closing(gap, slope, a.instruction.width // 8, b.instruction.width // 8)
            near = [turn for turn in turns if knob not in counts or abs(turn) <= _LARGEST_COUNT]
            for turn in islice(dict.fromkeys(near), OVERLAPS_TRIED):
                yield from filter(None, [self.run(setting._replace(turned=(knob, turn)))])


def steered_trials(inputs: Inputs, attempt: Attempt, lines: Set[int]) -> Iterator[Trial]:
    """Runs that go ever further, and those in which two swapped accesses on the original's `lines` meet."""
    steering, most = Steering(inputs, attempt), 0
    for setting, trial in steering.explore():
        yield steering.shortened(setting, trial) if trial.difference else trial
        named = _named(trial, lines)
        if len(named) > most:
            most, names = len(named), {id(event): name for name, event in named.items()}
            # The earliest pair stands for all at the same distance in iterations.
            kinds: dict[tuple[int, int, int], tuple[_Name, _Name]] = {}
            for a, b in ((names[id(a)], names[id(b)]) for a, b in swapped(trial, [list(named.values())])):
                kinds.setdefault((a[0], b[0], b[1] - a[1]), (a, b))
            find = partial(_found_again, lines, list(kinds.values()))
            yield from steering.bring_together(setting, find(trial), find, lines) if kinds else ()


def _named(trial: Trial, lines: Set[int]) -> dict[_Name, MemoryEvent]:
    """The original's first accesses on each of the lines."""
    named, made = {}, Counter[int]()
    for event in trial.original.accesses:
        if (line := event.instruction.line) in lines and made[line] < _FIRST_TRIPS:
            named[line, made[line]] = event
            made[line] += 1
    return named


def _found_again(lines: Set[int], pairs: list[tuple[_Name, _Name]], trial: Trial) -> Meetings:
    named = _named(trial, lines)
    return {(a, b): (named[a], named[b]) for a, b in pairs if a in named and b in named}


def _closing(gap: int, slope: int, first: int, second: int) -> list[int]:
    """The turn, if any, at which accesses of these sizes overlap, and are best aligned to each other."""
    wanted = sorted(range(1 - second, first), key=lambda each: -(each & -each or first + second))
    return [(each - gap) // slope for each in wanted if not (each - gap) % slope][:1]
