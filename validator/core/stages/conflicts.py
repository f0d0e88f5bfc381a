"""Which events of a loop may touch one byte, with one of them writing it. A set of events is a bit mask."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import NamedTuple

from validator.core.stages.guards import ALWAYS, NEVER
from validator.core.stages.trip import Event, Symbols, Trip
from validator.core.terms import Term, Terms, split, subterms
from validator.ir.analysis.bits import positions
from validator.ir.analysis.labels import LabelIndex
from validator.ir.cfg import Cfg
from validator.ir.operations import signed
from validator.ir.program import Alias, Call, Load, Store, reads, writes
from validator.limits import TRIPS_IN_FLIGHT

_Sum = frozenset[tuple[Term, int]]


class _Touch(NamedTuple):
    label: Alias
    is_store: bool
    base: _Sum | None
    """The address but for its constant, if it is known."""
    offsets: range


@dataclass(eq=False, repr=False)
class _Array:
    """The events whose addresses differ by constants."""

    events: int = 0
    by_offset: dict[int, int] = field(default_factory=dict)
    lanes: dict[int, list[int]] = field(default_factory=dict)
    """The offsets, by what is left of them modulo the stride."""


@dataclass(eq=False, repr=False)
class _Group:
    """The loads, or the stores, that have one label."""

    label: Alias
    is_store: bool
    near: list[_Group] = field(default_factory=list)
    """Of the first `seen` groups, those that it may meet."""
    seen: int = 0
    events: int = 0
    arrays: dict[_Sum | None, _Array] = field(default_factory=dict)


class _Motion(NamedTuple):
    """A later trip adds a positive multiple of `stride` to an address, or else any multiple but 0."""

    stride: int
    is_steady: bool = True


class OriginalTrip:
    """One trip of the original's loop. An event goes by its position in `events`. Raises `Open`."""

    def __init__(self, symbols: Symbols, cfg: Cfg, head: int, inside: Collection[int]) -> None:
        self._symbols, self._accesses = symbols, _Accesses(symbols.terms, cfg.pointer_width)
        self.events: list[Event] = []
        self.results: list[int] = []
        self.writers = 0
        self.trip = Trip(symbols, cfg, self._perform)
        self.exits = self.trip.run(head, inside, ALWAYS)
        self.again = self.exits.pop(head, NEVER)
        code = [step for number in inside for step in cfg.blocks[number].steps]
        self.written = {name for step in code for name in writes(step)}
        self.steps: dict[str, int] = {}
        """What a trip adds to each register for which that is a constant."""
        steps: dict[Term, int] = {}
        for name in sorted(self.written.union(*map(reads, code))) if self.again != NEVER else ():
            base, step = split(self.trip.value(name, self.again))
            if base is symbols.variable(name, cfg.widths[name]):
                steps[base] = self.steps[name] = step
        self.in_one_trip = [self._accesses.in_one_trip(number) for number in range(len(self.events))]
        self.in_later_trips = self._accesses.in_later_trips(steps)
        self.alias_facts = self._accesses.used

    def _perform(self, event: Event) -> int:
        """The same work after the same stores has the same results."""
        number = self._accesses.add(event)
        stores = self._accesses.in_one_trip(number) & self.writers
        self.events.append(event)
        self.results.append(self._symbols.number((event.work, stores)))
        self.writers |= event.writes << number
        return self.results[-1]


class _Accesses:
    def __init__(self, terms: Terms, pointer_width: int) -> None:
        self._terms, self._far = terms, 1 << pointer_width - 3  # three such distances do not wrap around
        self._touches: list[Sequence[_Touch]] = []
        self._groups: dict[tuple[Alias, bool], _Group] = {}
        self._numbered: list[_Group] = []
        self._index, self._stores = LabelIndex(), 0
        self.used: set[str] = set()
        """The regions that have kept two accesses apart."""

    def add(self, event: Event) -> int:
        """Gives its number."""
        bit = 1 << len(self._touches)
        self._touches.append(list(dict.fromkeys(self._touched(event))))
        for label, is_store, base, offsets in self._touches[-1]:
            if (label, is_store) not in self._groups:
                self._index.add(label, 1 << len(self._numbered))
                self._stores |= is_store << len(self._numbered)
                self._numbered.append(self._groups.setdefault((label, is_store), _Group(label, is_store)))
            group = self._groups[label, is_store]
            array = group.arrays.setdefault(base, _Array())
            group.events, array.events = group.events | bit, array.events | bit
            for offset in offsets:
                array.by_offset[offset] = array.by_offset.get(offset, 0) | bit
        return len(self._touches) - 1

    def _touched(self, event: Event) -> Iterator[_Touch]:
        for step in event.steps:
            if isinstance(step, Call):
                yield _Touch(Alias(), True, None, range(0))
            elif isinstance(step, (Load, Store)):
                touch = _Touch(step.alias or Alias(), isinstance(step, Store), None, range(0))
                if event.address:
                    parts, constant = self._terms.linear(event.address)
                    start = signed(event.address.width, constant)
                    if abs(start) < self._far:
                        offsets = range(start, start + step.width // 8)
                        touch = touch._replace(base=frozenset(parts.items()), offsets=offsets)
                yield touch

    def in_one_trip(self, event: int) -> int:
        """Among the others that have been added."""
        return self._rivals(event, _at_same_offsets) & ~(1 << event)

    def in_later_trips(self, steps: Mapping[Term, int]) -> list[int]:
        """For each event. `steps` has what a trip adds to each register for which that is a constant."""
        motions: dict[_Sum | None, _Motion | None] = {}

        def meeting(touch: _Touch, array: _Array) -> int:
            if touch.base not in motions:
                motions[touch.base] = self._motion(touch.base or frozenset(), steps)
            motion = motions[touch.base]
            if motion is None:
                return array.events
            return _after_moving(touch, array, motion) if motion.stride else _at_same_offsets(touch, array)

        return [self._rivals(event, meeting) for event in range(len(self._touches))]

    def _rivals(self, event: int, meeting: Callable[[_Touch, _Array], int]) -> int:
        rivals = 0
        for touch in self._touches[event]:
            for group in self._near(self._groups[touch.label, touch.is_store]):
                if touch.base is not None and (array := group.arrays.get(touch.base)):
                    rivals |= group.events & ~array.events | meeting(touch, array)
                else:
                    rivals |= group.events
        return rivals

    def _near(self, own: _Group) -> list[_Group]:
        fresh, own.seen = (1 << len(self._numbered)) - (1 << own.seen), len(self._numbered)
        for region, apart in self._index.apart_from(own.label):
            if fresh & apart & (-1 if own.is_store else self._stores):
                self.used.add(region)
            fresh &= ~apart
        for other in (self._numbered[number] for number in positions(fresh)):
            if other.is_store or own.is_store:
                regions = own.label.separators(other.label, same_block_run=False)
                self.used |= regions
                own.near += [] if regions else [other]
        return own.near

    def _motion(self, base: _Sum, steps: Mapping[Term, int]) -> _Motion | None:
        moving = [(part, factor) for part, factor in base if not _is_fixed(part, steps)]
        if (stride := _stride(moving, steps)) is not None:
            return _Motion(stride) if abs(stride) * TRIPS_IN_FLIGHT < self._far else None
        if len(moving) > 1 or moving[0][0].op not in ("sext", "zext"):
            return None
        # A narrow index may wrap around, but not as far as back to where it was.
        (index,), stride = moving[0][0].args, signed(moving[0][0].width, moving[0][1])
        parts = [each for each in self._terms.linear(index)[0].items() if not _is_fixed(each[0], steps)]
        step = _stride(parts, steps)
        never_repeats = step and abs(step) * TRIPS_IN_FLIGHT < 1 << index.width
        return _Motion(stride, False) if never_repeats and abs(stride) << index.width < self._far else None


def _is_fixed(term: Term, steps: Mapping[Term, int]) -> bool:
    return all(each.op != "var" or steps.get(each) == 0 for each in subterms([term]))


def _stride(parts: Sequence[tuple[Term, int]], steps: Mapping[Term, int]) -> int | None:
    if not all(part in steps for part, _ in parts):
        return None
    width = parts[0][0].width if parts else 1
    return signed(width, sum(steps[part] * factor for part, factor in parts) % (1 << width))


def _at_same_offsets(touch: _Touch, array: _Array) -> int:
    return reduce(or_, (array.by_offset.get(offset, 0) for offset in touch.offsets), 0)


def _after_moving(touch: _Touch, array: _Array, motion: _Motion) -> int:
    if not array.lanes:
        for offset in array.by_offset:
            array.lanes.setdefault(offset % motion.stride, []).append(offset)
    events = 0
    for offset in touch.offsets:
        for other in array.lanes.get(offset % motion.stride, ()):
            trips = (offset - other) // motion.stride
            if trips > 0 or (trips and not motion.is_steady):
                events |= array.by_offset[other]
    return events
