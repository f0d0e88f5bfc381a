"""Tristan and Leroy's conditions, for programs that differ only in `pipeline` blocks put before loops.

Each block is shown to do what some whole iterations of its loop do, on the registers θ. The code around it
is the same in both programs and depends only on θ.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple, cast

from validator.core.evaluate import Evaluator, Risk, State
from validator.core.judge import Judge
from validator.core.memory import Access, Footprint, Memory, Tag
from validator.core.obligations import Known, Obligation, Open, SameRegister
from validator.core.terms import MEMORY, Term
from validator.ir.analysis.liveness import needed
from validator.ir.link import Pair
from validator.ir.program import (
    Instruction,
    Load,
    Loop,
    Op,
    Opaque,
    Pipeline,
    Statement,
    Store,
    reads,
    writes,
)

Code = Sequence[Instruction]


class Pipelined(NamedTuple):
    """A loop and the block that stands before it in the pipelined program."""

    block: Pipeline
    body: Code
    prolog: Code
    steady: Code
    epilog: Code


def _is_straight(body: Sequence[Statement]) -> bool:
    return {Op, Opaque, Load, Store}.issuperset(map(type, body))


def match(pair: Pair) -> tuple[list[Pipelined], set[str]] | None:
    """The blocks and θ, if the programs are otherwise the same."""
    found: list[Pipelined] = []
    bodies: list[Code] = []
    theta = set(pair.observed)
    loop_bodies = iter(pair.original_cfg.loop_bodies)

    def same(original: Sequence[Statement], pipelined: Sequence[Statement]) -> bool:
        others = iter(pipelined)
        for statement in original:
            theta.update(reads(statement))
            other = next(others, None)
            if isinstance(statement, Pipeline):
                return False
            if not isinstance(statement, Loop):
                if other != statement:
                    return False
                continue
            labelled = pair.original_cfg.blocks[next(loop_bodies)].code
            if not _is_straight(statement.body):
                if not (
                    isinstance(other, Loop)
                    and _same_test(statement, other)
                    and same(statement.body, other.body)
                ):
                    return False
                continue
            bodies.append(labelled)
            if isinstance(other, Pipeline):
                parts = (other.prolog, other.steady, other.epilog)
                if not (_same_test(statement, other) and all(map(_is_straight, parts))):
                    return False
                found.append(Pipelined(other, labelled, *cast(tuple[Code, Code, Code], parts)))
                other = next(others, None)
            if other != statement:
                return False
        return next(others, None) is None

    return (found, _closure(bodies, theta)) if same(pair.original.body, pair.pipelined.body) else None


def _same_test(a: Loop, b: Loop | Pipeline) -> bool:
    return (a.index, a.bound) == (b.index, b.bound)


def _closure(bodies: Iterable[Code], registers: set[str]) -> set[str]:
    """The least set that holds `registers` and everything that the bodies need to compute that set."""
    while not registers.issuperset(more := set().union(*[_needed(body, registers) for body in bodies])):
        registers = registers | more
    return registers


def _needed(code: Code, after: set[str]) -> set[str]:
    """In the time of the code: some that only pass through it may be left out."""
    return needed(code, after & _named(code) if len(after) > 4 * len(code) else after)


def _named(code: Iterable[Statement]) -> set[str]:
    return {name for each in code for name in (*reads(each), *writes(each))}


class Conditions:
    """`results` has, for each condition tried, None if it holds and otherwise what is open."""

    def __init__(
        self,
        pair: Pair,
        judge: Judge,
        loop: Pipelined,
        theta: set[str],
        like: Conditions | None = None,
    ) -> None:
        """With `like`, an earlier proof of this loop, only the conditions that it rests on are tried."""
        self.results: dict[str, Obligation | None] = {}
        terms, block = judge.terms, loop.block
        self._evaluator = Evaluator(terms, pair.widths, judge.pointer_width)
        # Any other register is the same on both sides. With one loop, they are too few to be worth finding.
        alone = len(pair.original_cfg.loop_bodies) == 1
        names = pair.widths if alone else sorted(_named(chain([block], *loop[1:])))
        self._judge, self._loop, self._theta = judge, loop, theta.intersection(names)
        registers = {name: terms.variable(name, pair.widths[name]) for name in names}
        self._start = State(registers, Memory(terms, terms.variable("memory", MEMORY), judge.used))

        # What is known, and the original's state, after each number of iterations that matters.
        self._after: dict[int, tuple[State, Known]] = {}
        state, known = self._start.copy(), Known({}, Footprint())
        for count in range(block.mu + block.delta + 1):
            if count:
                self._iterate(state, known, count)
            if count in (1, block.mu, block.delta, block.mu + block.delta):
                self._after[count] = state.copy(), Known(known.facts.copy(), known.footprint.copy())
        self._filled = self._start.copy()
        self._prolog_risks = self._run(loop.prolog, self._filled, self._after[block.mu][1])
        self._epilog_accesses: list[Access] = []
        self._stepped = (self._start, self._start)

        self._check("1", self._fill_and_drain)
        self._labels: list[Tag] = like._labels if like else []
        if like and "2" in like.results:
            self._check("2", self._step_before_draining)
        elif not self._check("2'", self._mirror_image) and self.results["1"] is None and not like:
            self._labels = self._first_labels()
            self._check("2", self._step_before_draining)
        self._check("3", self._closed)
        self._check("4", lambda: self._counts(self._start, self._after[1][0], 1))
        self._check("5", lambda: self._counts(self._start, self._filled, block.mu))
        self._check("6", lambda: self._counts(*self._stepped, block.delta))
        self._check("7", self._bound_is_fixed)

    @property
    def open(self) -> Obligation | None:
        """None just if the conditions that suffice all hold."""
        needed_conditions = ("1", "2" if "2" in self.results else "2'", "3", "4", "5", "6", "7")
        return next(filter(None, (self.results[name] for name in needed_conditions)), None)

    def _check(self, name: str, condition: Callable[[], None]) -> bool:
        try:
            condition()
            self.results[name] = None
        except Open as failure:
            self.results[name] = failure.obligation
        return self.results[name] is None

    def _iterate(self, state: State, known: Known, count: int) -> None:
        self._judge.clock.left()
        self._assume_safe(known, self._evaluator.run(self._loop.body, state, known.footprint, count).risks)

    def _assume_safe(self, known: Known, risks: list[Risk]) -> None:
        for cause, _ in risks:
            if isinstance(cause, Term):
                known.facts[self._judge.terms.negate(cause)] = None
            else:
                known.footprint.add(cause, None)

    def _run(self, code: Code, state: State, known: Known) -> list[Risk]:
        return self._evaluator.run(code, state, known.footprint, None).risks

    def _agree(self, known: Known, a: State, b: State, registers: set[str], risks: list[Risk]) -> None:
        self._judge.require_safe(known, risks)
        for name in sorted(registers):
            self._judge.require_equal(known, a.registers[name], b.registers[name], SameRegister(name))
        self._judge.require_same_memory(known, a.memory, b.memory)

    def _fill_and_drain(self) -> None:
        original, known = self._after[self._loop.block.mu]
        drained = self._filled.copy()
        effects = self._evaluator.run(self._loop.epilog, drained, known.footprint, None)
        self._epilog_accesses = effects.accesses
        self._agree(known, original, drained, self._theta, self._prolog_risks + effects.risks)

    def _mirror_image(self) -> None:
        """The original is sure to run mu + delta iterations from here, so their accesses are safe."""
        loop = self._loop
        known = self._after[loop.block.mu + loop.block.delta][1]
        stepped, refilled = self._filled.copy(), self._after[loop.block.delta][0].copy()
        risks = self._run(loop.steady, stepped, known)
        self._run(loop.prolog, refilled, known)
        self._stepped = (self._filled, stepped)
        live = _closure([loop.steady], needed(loop.epilog, self._theta) | {loop.block.index})
        self._agree(known, refilled, stepped, live, risks)

    def _step_before_draining(self) -> None:
        """By induction, the epilog is safe from here, and each of its accesses has the label it had in 1."""
        loop, known = self._loop, Known({}, Footprint())
        self._require_labels(self._after[loop.block.mu][1], self._epilog_accesses)
        accesses = self._evaluator.run(loop.epilog, self._start.copy(), Footprint(), None).accesses
        for access, label in zip(accesses, self._labels, strict=True):
            known.footprint.add(access, label)
        original, stepped = self._start.copy(), self._start.copy()
        self._assume_safe(known, self._run(loop.epilog, original, known))
        for count in range(loop.block.delta):
            self._iterate(original, known, count)
        risks = self._run(loop.steady, stepped, known)
        self._stepped = (self._start, stepped.copy())
        effects = self._evaluator.run(loop.epilog, stepped, known.footprint, None)
        self._agree(known, original, stepped, self._theta, risks + effects.risks)
        self._require_labels(known, effects.accesses)

    def _first_labels(self) -> list[Tag]:
        tags = self._after[self._loop.block.mu][1].footprint.tags
        found = [tags.get(access) if access.guard is None else None for access in self._epilog_accesses]
        return [tag if tag and not tag[0].local else None for tag in found]

    def _require_labels(self, known: Known, accesses: list[Access]) -> None:
        for access, label in zip(accesses, self._labels, strict=True):
            if label:
                self._judge.require_made(known, access, label)

    def _closed(self) -> None:
        if stray := needed(self._loop.body, self._theta) - self._theta:
            raise Open(SameRegister(min(stray)))

    def _counts(self, before: State, after: State, steps: int) -> None:
        index, known = self._loop.block.index, Known({}, Footprint())
        expected = self._judge.terms.plus(before.registers[index], steps)
        self._judge.require_equal(known, expected, after.registers[index], SameRegister(index))

    def _bound_is_fixed(self) -> None:
        bound = self._loop.block.bound
        for code in self._loop[1:]:
            for instruction in code:
                if bound in writes(instruction):
                    raise Open(SameRegister(str(bound), instruction))
