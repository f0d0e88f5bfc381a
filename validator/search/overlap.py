"""Guesses the cut at the head of a pipelined kernel.

Both loops are run symbolically for a few passes. Each live register of the kernel is then looked for among
the values of the original: one that is the same instruction's result, delta iterations later on each pass,
is taken to be so always. Registers that step by a constant are described by a count of passes.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import combinations, islice, pairwise

from validator.core.cutpoints import ORIGINAL, PIPELINED, Cut, Goal, Mark, Visit
from validator.core.memory import Access
from validator.core.terms import MEMORY, Term, split
from validator.ir.cfg import Cfg
from validator.ir.operations import signed
from validator.ir.program import Load, Store
from validator.search.fingerprints import Fingerprints
from validator.search.shape import NaturalLoop
from validator.search.stepping import ENTRY, Stepper, Stuck, has_run, pipelined_at
from validator.search.unfolded import folded, unfolded

Series = Sequence[Term]
"""What something is at the kernel's head on each pass."""
_MAX_PASSES = 24
_MAX_FORMULA_DEPTH = 6
_MAX_ACCUMULATORS = 8


class TooEarly(Exception):
    """The first pass of the kernel is unlike the rest, so it has to be counted with the prolog."""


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

    def __init__(self, stepper: Stepper, goal: Goal, kernel: NaturalLoop, loop: NaturalLoop) -> None:
        self._stepper, self._kernel, self._loop = stepper, kernel, loop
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
            _weights(stepper.pipelined.cfg, kernel.cycle),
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
        while self.passes < _MAX_PASSES and self._kinds(self.passes) > self._kinds(self.passes - 1):
            self._pass()

    @property
    def visits(self) -> tuple[Visit, ...]:
        return self._goal.paths[ORIGINAL]

    @property
    def stride(self) -> int:
        """The original's visits for each pass of the kernel."""
        return self.delta * self.period

    def kernel_visits(self, number: int) -> tuple[Visit, ...]:
        first = self._entered + number * len(self._kernel.cycle)
        return self._goal.paths[PIPELINED][first : first + len(self._kernel.cycle)]

    def _extend(self, visit: int) -> None:
        while len(self.visits) <= visit:
            self._goal = self._stepper.force(self._goal, ORIGINAL, self._loop)

    def _pass(self) -> None:
        self.passes += 1
        self._extend(self._lead + self.period * (self.passes * self.delta + 1))
        for _ in self._kernel.cycle:
            self._goal = self._stepper.force(self._goal, PIPELINED, self._kernel)

    def _look_ahead(self, goal: Goal) -> None:
        """Accesses show how far ahead the prolog is, but what it computes without them may be further."""
        stepper = self._stepper
        size = sum(len(block.code) for block in stepper.pipelined.cfg.blocks)
        prolog = sum(len(visit.effects.values) for visit in goal.paths[PIPELINED])
        most = min(prolog + self.delta, 4 + (2 * size + 1000) // max(stepper.original.size(self._loop), 1))
        accessing = any(visit.effects.accesses for visit in self.visits[self.start :])
        steps = [(each[-1], _step(each)) for each in filter(None, map(self.kernel_series, self.live))]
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


class _Index:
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


class Overlap:
    """The guess. `goal` is the one given, with the original moved on through the window."""

    def __init__(
        self,
        stepper: Stepper,
        goal: Goal,
        kernel: NaturalLoop,
        loop: NaturalLoop,
        may_peel: bool,
        unfolding: bool,
    ) -> None:
        self._stepper, self._terms, self._may_peel = stepper, stepper.terms, may_peel
        self.kernel, self.loop = kernel, loop
        self._unfolding = unfolding
        self.rehearsal = rehearsal = Rehearsal(
            *(unfolded(stepper, goal) if unfolding else (stepper, goal)), kernel, loop
        )
        tests = [visit.condition for n in range(rehearsal.passes) for visit in rehearsal.kernel_visits(n)]
        stepper.saw_constant_loop |= any(test and test.op == "const" for test in tests)
        self._series = {name: series for name in rehearsal.live if (series := rehearsal.kernel_series(name))}
        self.anchor = rehearsal.start
        # Some registers take their form only once the loop has written them, as a narrow counter does.
        while any(_settles(series, stepper.level > 0) for series in self._anchor_series().values()):
            if self.anchor < rehearsal.start + rehearsal.period * rehearsal.peeled:
                self.anchor += rehearsal.period
            elif may_peel:
                raise TooEarly
            else:
                break
        self._exact = _Index(rehearsal, self.anchor, lambda term: term)
        done = self._stores_done()
        started, wanted = self._extent()
        started = max([started, *[visit + 1 for visit, _ in done]])
        # What the original is known to do further on may be just what keeps the next pass safe.
        wanted = max(started, wanted) + stepper.level * rehearsal.period
        self.mu = -((rehearsal.start - started) // rehearsal.period)
        """How many iterations the prolog has begun."""
        self.goal = stepper.run_through(goal, max(wanted, self.anchor + 1), loop)
        if len(self.goal.paths[ORIGINAL]) <= self.anchor:
            raise Stuck.because(goal, ENTRY, "the original gets to the head of its loop")
        self.end = max(min(has_run(self.goal), wanted), self.anchor)
        """The window is the original's visits from `anchor` up to `end`."""
        self._stores = done

        everything = [*self._series.values(), *self._anchor_series().values()]
        widths = [term.width for series in everything for term in _stepping_parts(series)]
        self.count = self._terms.variable("passes", max(widths, default=64))
        stepper.counts.append(self.count)

    @property
    def starts_from_constants(self) -> bool:
        return any(series[0].op == "const" for series in self._anchor_series().values())

    def _stores_done(self) -> list[tuple[int, int]]:
        """The original's stores in the loop that the prolog has made: their visits and numbers."""
        visits, start = self.rehearsal.visits, self.anchor
        before, ours = (
            visit.before.memory.writes for visit in (visits[start], self.rehearsal.kernel_visits(0)[0])
        )
        made = Counter(write.access for write in ours)
        made.subtract(write.access for write in before)
        latest = {write.access: write.value for write in ours}
        stores: dict[Access, list[tuple[int, int, Term]]] = {}
        for visit in range(start, len(visits) - 1):
            first, writes = len(visits[visit].before.memory.writes), visits[visit + 1].before.memory.writes
            for number, write in enumerate(writes[first:], first - len(before)):
                stores.setdefault(write.access, []).append((visit, number, write.value))
        done = []
        for access, theirs in stores.items():
            if made[access] > 0:  # a store that is overwritten may have been left out
                counts = range(made[access], len(theirs) + 1)
                count = next((n for n in counts if theirs[n - 1][2] is latest[access]), made[access])
                done += [(visit, number) for visit, number, _ in theirs[:count]]
        return sorted(done)

    def _extent(self) -> tuple[int, int]:
        """How far the original must have run for the kernel to start, and to get to its first test."""
        visits, start = self.rehearsal.visits, self.anchor
        first: dict[Access | Term | None, int] = {}
        for number in reversed(range(start, len(visits))):
            first.update(
                dict.fromkeys([*visits[number].effects.accesses, _unsigned(visits[number].condition)], number)
            )
        started, wanted = [start], [start]
        for visit in self.rehearsal.kernel_visits(0):
            wanted += [first[access] + 1 for access in visit.effects.accesses if access in first]
            if visit.condition is not None:
                if visit.condition.op != "const":
                    wanted.append(first.get(_unsigned(visit.condition), 0) + 1)
                break
        for series in self._series.values():
            if _step(series) is None or self._stepper.level:
                indexes = [self._exact, *self._alike] if self._stepper.level else [self._exact]
                marks = (mark for index in indexes for mark, _ in index.find(series))
                started += islice((visit + 1 for visit, key in marks if isinstance(key, int)), 1)
        return max(started), max(wanted)

    def _anchor_series(self, names: Sequence[str] = ()) -> dict[str, Series]:
        original = self._stepper.original
        names = [*sorted(original.live[self.loop.header] & original.named(self.loop)), *names]
        return {
            name: series for name in names if (series := self.rehearsal.original_series((self.anchor, name)))
        }

    @cached_property
    def _shifted(self) -> _Index:
        return _Index(self.rehearsal, self.anchor, lambda term: (split(term)[0], term.width))

    @cached_property
    def _alike(self) -> list[_Index]:
        def index(fingerprint: Fingerprints) -> _Index:
            return _Index(self.rehearsal, self.anchor, lambda term: (fingerprint(term), term.width))

        return [index(Fingerprints(arithmetic)) for arithmetic in (False, True)]

    def cut(self, facts: Sequence[Term]) -> Cut:
        """Describe both states. `binding` then serves this cut."""
        terms, rehearsal = self._terms, self.rehearsal
        self._marks: dict[Mark, Term] = {}
        self._free: dict[Term, tuple[int, str]] = {}
        self._described: dict[tuple[Term, ...], Term | None] = {}
        registers = {name: self._describe(series, 0) for name, series in self._series.items()}
        lost = {name: self._series[name] for name, term in registers.items() if term is None}
        if self._may_peel and any(any(self._exact.find(series, skip=1)) for series in lost.values()):
            raise TooEarly
        for name, series in lost.items():
            registers[name] = self._variable(PIPELINED, name, series)
        sums = list(self._accumulators(lost, registers)) if self._stepper.level else []

        anchor: dict[str, Term] = {}
        shared: dict[tuple[Term, ...], Term] = {}
        for name, series in self._anchor_series(
            [key for _, key in self._marks if isinstance(key, str)]
        ).items():
            if tuple(series) not in shared:
                shared[tuple(series)] = self._counted(series) or self._variable(ORIGINAL, name, series)
            anchor[name] = shared[tuple(series)]
        described = {name: term for name, term in registers.items() if term}
        if self._unfolding:
            anchor, described = folded(self._stepper, anchor), folded(self._stepper, described)
        states = (
            self.goal.paths[ORIGINAL][self.anchor].before.registers,
            pipelined_at(self.goal).before.registers,
        )
        passing = [
            {name: state[name] for name in sorted(shape.live[loop.header] & state.keys())}
            for state, shape, loop in zip(states, self._stepper.shapes, (self.loop, self.kernel), strict=True)
        ]
        return Cut(
            self.loop.header,
            passing[ORIGINAL] | anchor,
            tuple(visit.block for visit in rehearsal.visits[self.anchor : self.end]),
            {variable: (visit - self.anchor, key) for (visit, key), variable in self._marks.items()},
            self.kernel.header,
            passing[PIPELINED] | described,
            tuple(number for visit, number in self._stores if visit < self.end),
            (*self.goal.known.facts, *sums, *facts),
            terms.variable("memory", MEMORY),
        )

    def binding(self, goal: Goal, anchor: int, count: Term) -> dict[Term, Term]:
        states = (goal.paths[ORIGINAL][anchor].before.registers, pipelined_at(goal).before.registers)
        return {self.count: count} | {
            variable: states[side].get(name, variable) for variable, (side, name) in self._free.items()
        }

    def _variable(self, side: int, name: str, series: Series) -> Term:
        variable = self._terms.variable(name, series[0].width)
        self._free[variable] = side, name
        return variable

    def _marked(self, indexes: list[_Index], series: Series) -> Iterator[tuple[Term, Series]]:
        for mark, theirs in (found for index in indexes for found in index.find(series)):
            if self._in_window(mark):
                yield self._mark(mark, series[0].width), theirs

    def _in_window(self, mark: Mark) -> bool:
        return mark[0] < self.end or isinstance(mark[1], str)

    def _mark(self, mark: Mark, width: int) -> Term:
        if mark not in self._marks:
            self._marks[mark] = self._terms.variable("", width)
        return self._marks[mark]

    def _counted(self, series: Series) -> Term | None:
        """The series as a function of the count of passes alone."""
        terms, step, first = self._terms, _step(series), series[0]
        if step is not None:
            return terms.apply(
                "add", first.width, first, terms.times(terms.resize(self.count, first.width), step)
            )
        inner = _extended(series)
        counted = self._counted(inner) if inner else None
        return terms.apply(first.op, first.width, counted) if counted else None

    def _describe(self, series: Series, depth: int) -> Term | None:
        key = tuple(series)
        if key not in self._described:
            self._described[key] = self._search(series, depth)
        return self._described[key]

    def _search(self, series: Series, depth: int) -> Term | None:
        terms, last = self._terms, series[-1]
        # What is fixed needs no partner, unless it was loaded: the original may load it again.
        if _step(series) == 0 and all(v.width != MEMORY for v in self._stepper.prover.variables(last)):
            return last
        for variable, _ in self._marked([self._exact], series):
            return variable
        if counted := self._counted(series):
            return counted
        for variable, theirs in self._marked([self._shifted], series):
            offsets = {
                (split(a)[1] - split(b)[1]) % (1 << last.width) for a, b in zip(series, theirs, strict=True)
            }
            if len(offsets) == 1:
                return terms.plus(variable, offsets.pop())
        if self._stepper.level:
            for variable, _ in self._marked(self._alike, series):
                return variable
        same_shape = all((term.op, len(term.args)) == (last.op, len(last.args)) for term in series)
        if same_shape and last.op not in ("const", "var", "load") and depth < _MAX_FORMULA_DEPTH:
            columns = list(zip(*[term.args for term in series], strict=True))
            if all(term.width == column[0].width for column in columns for term in column):
                args = [self._describe(column, depth + 1) for column in columns]
                if all(args):
                    return terms.apply(last.op, last.width, *filter(None, args))
        return None

    def _accumulators(self, lost: dict[str, Series], registers: dict[str, Term | None]) -> Iterator[Term]:
        """Facts which say that several registers, taken together, are one accumulator of the original."""
        terms, left = self._terms, list(lost)[: 2 * _MAX_ACCUMULATORS]

        def combine(op: str, parts: Sequence[Term]) -> Term:
            return reduce(lambda a, b: terms.apply(op, a.width, a, b), parts)

        for op in ("add", "xor", "or", "and", "mul"):
            joined = [name for name in left if lost[name][-1].op == op]
            for size in range(2, min(len(joined), _MAX_ACCUMULATORS) + 1):
                for names in combinations(joined, size):
                    self._stepper.prover.solver.clock.left()
                    if not set(names) <= set(left) or len({lost[name][0].width for name in names}) > 1:
                        continue
                    series = [
                        combine(op, parts) for parts in zip(*[lost[name] for name in names], strict=True)
                    ]
                    for variable, _ in self._marked(self._alike, series):
                        yield terms.compare(
                            "eq", variable, combine(op, list(filter(None, map(registers.get, names))))
                        )
                        left = [name for name in left if name not in names]
                        break


def _unsigned(bit: Term | None) -> Term | None:
    """A test, without its negation."""
    return bit.args[0] if bit and bit.op == "xor" and bit.args[1].value else bit


def _step(series: Series) -> int | None:
    """The constant that each pass adds."""
    parts, width = [split(term) for term in series], series[0].width
    steps = {(b[1] - a[1]) % (1 << width) if a[0] is b[0] else None for a, b in pairwise(parts)}
    step = steps.pop()
    return None if steps or step is None else signed(width, step)


def _extended(series: Series) -> Series:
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
    if _step(series) is not None or _extended(series):
        return False
    rest = series[1:]
    return _step(rest) == 0 or bool(narrow_counters and _extended(rest) and _stepping_parts(rest))


def _stepping_parts(series: Series) -> list[Term]:
    for candidate in (series, _extended(series)):
        if candidate and _step(candidate):
            return [candidate[0]]
    return []
