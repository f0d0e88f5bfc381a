"""Runs a kernel and the original's loop symbolically for a few passes, and indexes the values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import pairwise
from math import lcm

from validator.core.cutpoints import ORIGINAL, PIPELINED, Goal, Mark, Rules, Visit
from validator.core.memory import Access
from validator.core.terms import Term, Terms, is_sum, split
from validator.ir.analysis.shape import NaturalLoop
from validator.ir.cfg import Cfg
from validator.ir.operations import signed
from validator.ir.program import Load, Store
from validator.limits import RING_PERIOD, RING_SLOTS
from validator.prove.stepping import Stepper

Series = Sequence[Term]
"""What something is at the kernel's head on each pass."""
_MAX_PASSES, _MAX_INSTRUCTIONS = 24, 100_000


def step_of(series: Series) -> int | None:
    """The constant that each pass adds."""
    parts, width = [split(term) for term in series], series[0].width
    steps = {(b[1] - a[1]) % (1 << width) if a[0] is b[0] else None for a, b in pairwise(parts)}
    step = steps.pop()
    return None if steps or step is None else signed(width, step)


def stride_of(terms: Terms, series: Series) -> Term | None:
    """What each pass adds, if that is the same every time and no constant."""
    if not is_sum(series[-1]):
        return None
    first, *others = (terms.canonical(terms.apply("sub", a.width, b, a)) for a, b in pairwise(series))
    return first if first.op != "const" and all(each is first for each in others) else None


def extended(series: Series) -> Series:
    """The narrow series that this one extends, or none."""
    last = series[-1]
    if last.op not in ("zext", "sext"):
        return ()
    inner = [
        term.args[0] for term in series if term.op == last.op and term.args[0].width == last.args[0].width
    ]
    return inner if len(inner) == len(series) else ()


def _settles(series: Series, narrow_counters: bool) -> bool:
    """Whether the series has a simple form only after its first pass."""
    if step_of(series) is not None or extended(series):
        return False
    rest = series[1:]
    return step_of(rest) == 0 or bool(narrow_counters and extended(rest) and stepping_parts(rest))


def stepping_parts(series: Series) -> list[Term]:
    for candidate in (series, extended(series)):
        if candidate and step_of(candidate):
            return [candidate[0]]
    return []


def force(rules: Rules, goal: Goal, side: int, loop: NaturalLoop) -> Goal:
    """Run the block and go on round the loop, as if the test allowed it. This is only for guessing."""
    forks = rules.split(goal if goal.paths[side][-1].after else rules.run(goal, side), side)
    return next(fork for fork in forks if fork.paths[side][-1].block in loop.blocks)


def _weights(cfg: Cfg, blocks: Sequence[int]) -> tuple[int, int, int]:
    """How many stores, loads and computations."""
    code = [instruction for number in blocks for instruction in cfg.blocks[number].code]
    kinds = Counter(map(type, code))
    return (
        kinds[Store],
        kinds[Load],
        sum(getattr(instruction, "opcode", "") != "copy" for instruction in code),
    )


class Rehearsal:
    """A few passes of both loops, run whatever their tests say."""

    def __init__(
        self,
        stepper: Stepper,
        goal: Goal,
        loop: NaturalLoop,
        kernel: NaturalLoop,
        unfolding: bool = False,
        rounds: int = 1,
    ) -> None:
        """Here a pass is `rounds` times round the kernel."""
        self.rounds, self._cycle = rounds, kernel.cycle * rounds
        self._stepper, self.loop, self.kernel, self.unfolding = stepper, loop, kernel, unfolding
        self.period = len(loop.cycle)
        self.live = sorted(stepper.pipelined.live[kernel.header] & stepper.pipelined.named(kernel))
        """The kernel's own live registers. The others only pass through."""
        path = goal.paths[ORIGINAL]
        self.start = len(path) - 1
        """The original's first visit to the loop's header."""
        while self.start and path[self.start - 1].block in loop.blocks:
            self.start -= 1
        self._goal, self._entered = goal, len(goal.paths[PIPELINED]) - 1
        while len(self.visits) <= self.start or self.visits[self.start].block != loop.header:
            self.start += 1
            self._extend(self.start)

        self.peeled = sum(visit.block == kernel.header for visit in goal.paths[PIPELINED][:-1])
        ours, theirs = (
            _weights(stepper.pipelined.cfg, self._cycle),
            _weights(stepper.original.cfg, loop.cycle),
        )
        self.delta = next((max(round(a / b), 1) for a, b in zip(ours, theirs, strict=True) if b), 1)
        self._lead, self.passes = len(path), 0
        self._pass()
        self._pass()
        self._look_ahead(goal)
        self.delta = self._vote()
        self._extend(self._lead + self.period * (self.passes * self.delta + 1))
        # A delay line that starts out constant takes a pass for each of its registers to come apart.
        most = min(_MAX_PASSES, _MAX_INSTRUCTIONS // max(stepper.pipelined.size(kernel), 1))
        while self.passes < most and self._kinds(self.passes) > self._kinds(self.passes - 1):
            self._pass()

    @property
    def visits(self) -> tuple[Visit, ...]:
        return self._goal.paths[ORIGINAL]

    @property
    def stride(self) -> int:
        """The original's visits for each pass of the kernel."""
        return self.delta * self.period

    def kernel_visits(self, number: int) -> tuple[Visit, ...]:
        first = self._entered + number * len(self._cycle)
        return self._goal.paths[PIPELINED][first : first + len(self._cycle)]

    @property
    def counted(self) -> bool:
        """Whether some test is of constants: the kernel's, or the original's if the kernel's are folded."""
        visits = [visit for n in range(self.passes) for visit in self.kernel_visits(n)]
        tests = [
            visit.condition for visit in (self.visits[self.start :] if self._stepper.runs_ahead else visits)
        ]
        return any(test and test.op == "const" for test in tests)

    @property
    def has_strides(self) -> bool:
        """Whether a register of the kernel steps by another."""
        return any(
            stride_of(self._stepper.terms, each) for each in filter(None, map(self.kernel_series, self.live))
        )

    def carried(self, anchor: int, more: Sequence[str] = ()) -> dict[str, Series]:
        """The original's live registers, and `more`, from its visit `anchor` on."""
        original = self._stepper.original
        names = [*sorted(original.live[self.loop.header] & original.named(self.loop)), *more]
        return {name: series for name in names if (series := self.original_series((anchor, name)))}

    def settles(self, anchor: int) -> bool:
        """Whether a register takes its form only once the loop has written it, as a narrow counter does."""
        return any(_settles(series, self._stepper.thorough) for series in self.carried(anchor).values())

    def _written(self, first: int) -> list[Series]:
        """What the kernel's registers hold from one pass on."""
        states = [self.kernel_visits(number)[0].before.registers for number in range(first, self.passes + 1)]
        names = sorted(self._stepper.pipelined.written(self.kernel) & states[0].keys())
        return [[state[name] for state in states] for name in names]

    @property
    def is_filling(self) -> bool:
        """Whether some flag has yet to take the value that it keeps."""
        flags = [each for each in self._written(0) if all(t.op == "const" and t.value < 2 for t in each)]
        return any(each[0] is not each[-1] and each[-2] is each[-1] for each in flags)

    def _constants(self) -> list[Series]:
        return [each for each in self._written(0) if all(term.op == "const" for term in each)]

    @property
    def turns(self) -> bool:
        """Whether some constant keeps changing, but not by one step, as the slot of a ring does."""
        return any(len({*each[1:]}) > 1 and step_of(each) is None for each in self._constants())

    def joins_late(self, size: int) -> bool:
        """Whether some constant goes round a ring of this size only from the second pass on."""
        return any(
            each[0] is not each[size] and each[1 + size :] == each[1:-size] for each in self._constants()
        )

    def ring_size(self) -> int:
        """After how many passes the registers that go round a few values are all back where they were."""
        moving = [each for each in self._written(1) if len({*each}) > 1 == len({split(t)[0] for t in each})]
        swapped = [each for each in self._written(0) if len({split(t)[0] for t in each}) == 1]
        if all(each[0].op != "const" for each in moving) and all(
            step_of(each) is not None for each in swapped
        ):
            return 1
        while self.passes <= 2 * RING_SLOTS.most:
            self._pass()
        sizes = range(1, RING_SLOTS.most + 1)
        size = lcm(*[next((n for n in sizes if each[n:] == each[:-n]), 1) for each in self._written(1)])
        return size if size <= RING_PERIOD.most else 1

    def cells(self) -> set[Access]:
        """The places that only the kernel stores to, or only the original and that on every trip."""
        memories = [
            (self.visits[self.start].before.memory, self.visits[-1].before.memory),
            (self.kernel_visits(0)[0].before.memory, self.kernel_visits(self.passes)[0].before.memory),
        ]
        trips = (len(self.visits) - 1 - self.start) // self.period
        theirs, ours = (Counter(write.access for write in b.writes[len(a.writes) :]) for a, b in memories)
        return {access for access, count in theirs.items() if count >= trips and access not in ours} | (
            ours.keys() - theirs.keys()
        )

    def _extend(self, visit: int) -> None:
        while len(self.visits) <= visit:
            self._goal = force(self._stepper.draft, self._goal, ORIGINAL, self.loop)

    def _pass(self) -> None:
        self.passes += 1
        self._extend(self._lead + self.period * (self.passes * self.delta + 1))
        for _ in self._cycle:
            ran = self._stepper.rehearse(self._goal)
            self._goal = force(self._stepper.draft, ran, PIPELINED, self.kernel)

    def _look_ahead(self, goal: Goal) -> None:
        """Accesses show how far ahead the prolog is, but what it computes without them may be further."""
        stepper = self._stepper
        prolog = sum(len(visit.effects.values) for visit in goal.paths[PIPELINED])
        size = min(stepper.pipelined.instructions, 3 * (prolog + stepper.pipelined.size(self.kernel)))
        most = min(prolog + self.delta, 4 + (2 * size + 1000) // max(stepper.original.size(self.loop), 1))
        accessing = any(visit.effects.accesses for visit in self.visits[self.start :])
        steps = [(each[-1], step_of(each)) for each in filter(None, map(self.kernel_series, self.live))]
        missing = {last for last, step in steps if step is None or (step and not accessing)}
        lead, seen = self._lead, self.start
        for iterations in range(1, most + 1):
            for visit in self.visits[seen:-1]:
                missing.difference_update(visit.effects.values)
            if not missing:
                break
            seen, self._lead = len(self.visits) - 1, lead + iterations * self.period
            self._extend(self._lead + self.period * (self.passes * self.delta + 1))

    def _kinds(self, passes: int) -> int:
        """How many registers have changed, and how many differ from each other, after so many passes."""
        states = [self.kernel_visits(number)[0].before.registers for number in range(passes + 1)]
        series = [tuple(state.get(name) for state in states) for name in self.live]
        return len(set(series)) + sum(len(set(values)) > 1 for values in series)

    def _vote(self) -> int:
        places: dict[Term, list[tuple[int, int]]] = {}
        for number, visit in enumerate(self.visits[self.start :]):
            for position, value in enumerate(visit.effects.values):
                places.setdefault(value, []).append((number, position))
        first, second = ([v for visit in self.kernel_visits(n) for v in visit.effects.values] for n in (0, 1))
        votes = Counter({self.delta: 1})
        for a, b in list(zip(first, second, strict=True))[:: len(first) // 64 + 1]:
            if a is not b and a.op != "const":
                later = {position: number for number, position in places.get(b, ())}
                steps = {
                    later[position] - number for number, position in places.get(a, ()) if position in later
                }
                votes.update(step // self.period for step in steps if step > 0 and step % self.period == 0)
        return votes.most_common(1)[0][0]

    def kernel_series(self, name: str) -> Series | None:
        states = [self.kernel_visits(number)[0].before.registers for number in range(self.passes + 1)]
        return [state[name] for state in states] if name in states[0] else None

    def original_series(self, mark: Mark, skip: int = 0) -> Series | None:
        visit, key = mark
        visits = self.visits[visit + skip * self.stride :: self.stride][: self.passes + 1 - skip]
        if len(visits) + skip <= self.passes or visit + skip * self.stride < self.start:
            return None
        if isinstance(key, str):
            return [v.before.registers[key] for v in visits] if key in visits[0].before.registers else None
        return [v.effects.values[key] for v in visits] if visits[-1].after else None


class Index:
    """Finds the original's values by some key of theirs."""

    def __init__(self, rehearsal: Rehearsal, anchor: int, key: Callable[[Term], Hashable]) -> None:
        self._rehearsal, self._anchor, self._key = rehearsal, anchor, key
        self._marks: dict[Hashable, list[Mark]] = {}
        first = anchor + (rehearsal.passes - 1) * rehearsal.stride
        for number, visit in enumerate(rehearsal.visits[first:], first - rehearsal.passes * rehearsal.stride):
            values: list[tuple[int | str, Term]] = list(enumerate(visit.effects.values))
            if number == anchor:
                values += visit.before.registers.items()
            for position, value in values:
                self._marks.setdefault(key(value), []).append((number, position))

    def find(self, series: Series, skip: int = 0) -> Iterator[tuple[Mark, Series]]:
        """The values whose keys are the series' on every pass but the first `skip`, earliest first."""
        keys = [self._key(term) for term in series[skip:]]
        for mark in self._marks.get(keys[-1], ()):
            theirs = self._rehearsal.original_series(mark, skip) if skip or mark[0] >= self._anchor else None
            if theirs and [self._key(term) for term in theirs] == keys:
                yield mark, theirs
