"""The proof rules for programs with any control flow.

A *goal* is a symbolic state of both programs. It claims that if the original goes on from there to end
without a fault, so does the pipelined program, with the same result. Each rule reduces a goal to others, or
closes it. A *cut* stands for all the states of one form: folding a goal into a cut shows that it has that
form, and leaves the cut's own goal to prove. check.py accepts a proof in which every goal is closed and every
cycle of cuts moves the original forward, which is an induction on the length of the original's run.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from validator.core.evaluate import Effects, Evaluator, Risk, State
from validator.core.frame import Frame, NarrowFrame
from validator.core.judge import Judge, conjuncts
from validator.core.memory import Access, Footprint, Memory, Tag, Write
from validator.core.obligations import (
    BranchGoes,
    CounterInvariant,
    Known,
    Open,
    Rewritten,
    SameCall,
    SameRegister,
    WellFormed,
    demand,
)
from validator.core.terms import MEMORY, Term, Terms, subterms
from validator.ir.analysis.inevitable import inevitable_stores
from validator.ir.link import Pair

ORIGINAL, PIPELINED = 0, 1
Mark = tuple[int, int | str]
"""A value of the original in a cut's window: a visit, and a result of that visit or a register before it."""
Slot = tuple[int, str]
"""One program's register."""


class Lemma(NamedTuple):
    """Before the instruction at `position` of a block, a register holds a value that is equal to `term`."""

    position: int
    register: str
    term: Term


class Visit(NamedTuple):
    """One program's pass through one block."""

    block: int
    before: State
    after: State | None = None
    """None until the block has run."""
    effects: Effects = Effects([], [], [])
    condition: Term | None = None


class Cell(NamedTuple):
    """Bytes that the original has stored to, and in which the pipelined memory has `value`.

    The store's tag is not local, so it holds for the rest of the run.
    """

    address: Term
    value: Term
    tag: Tag

    @property
    def store(self) -> Access:
        return Access(self.address, self.value.width // 8, True, None)


@dataclass(frozen=True, eq=False)
class Cut:
    """For some values of the variables in its terms:

    the original has just run the blocks of `window`, from `anchor_block` with the registers `anchor` and
    some memory; the pipelined program is about to run `block` with `registers`, and with that same memory
    after the window's writes numbered `stores` and then with its `cells`; and `facts` hold.
    A variable in `marks` is a window's value.
    """

    anchor_block: int
    anchor: Mapping[str, Term]
    window: tuple[int, ...]
    marks: Mapping[Term, Mark]
    block: int
    registers: Mapping[str, Term]
    stores: tuple[int, ...]
    facts: tuple[Term, ...]
    memory: Term
    """A variable newer than the cut's other terms, and so not in them."""
    free: Mapping[Term, Slot]
    """The registers that a fold takes some variables' values from."""
    cells: tuple[Cell, ...] = ()

    def values(self, window: tuple[Visit, ...]) -> dict[Term, Term]:
        """What the marks stand for."""
        return {
            variable: window[visit].before.registers[key]
            if isinstance(key, str)
            else window[visit].effects.values[key]
            for variable, (visit, key) in self.marks.items()
        }


@dataclass(frozen=True, eq=False)
class Goal:
    paths: tuple[tuple[Visit, ...], tuple[Visit, ...]]
    """Where each program has been since the last cut or call."""
    known: Known
    newest: int
    """No variable that a proof can name is in the goal with a higher serial."""
    risks: tuple[Risk, ...] = ()
    """What the pipelined program has done that is not yet known to be safe."""
    settled: int = 0
    """So many of the frame's observed registers are the same in both programs, and stay so."""


def assumed(pair: Pair, terms: Terms, start: State) -> list[Term]:
    """The bits that say that a state meets the assumptions."""
    cfg, state = pair.assumptions_cfg, start.copy()
    effects = Evaluator(terms, cfg.widths, cfg.pointer_width).run(cfg.blocks[0].code, state, Footprint(), 0)
    return [*_no_faults(terms, effects.risks), state.registers[cfg.blocks[0].condition or ""]]


def _no_faults(terms: Terms, risks: Iterable[Risk]) -> list[Term]:
    return [terms.negate(risk.cause) for risk in risks if isinstance(risk.cause, Term)]


def demand_fresh(variables: Sequence[Term], widths: Sequence[int], newer_than: int) -> int:
    """Returns the highest serial."""
    demand(
        len({each for each in variables if each.op == "var" and each.serial > newer_than}) == len(variables)
        and [each.width for each in variables] == list(widths),
        "what is arbitrary is a variable of its own",
    )
    return max(each.serial for each in variables)


def _naming(goal: Goal, term: Term) -> Goal:
    return Goal(goal.paths, goal.known, max(goal.newest, term.serial), goal.risks, goal.settled)


class Rules:
    """Each raises `Open` if it does not apply."""

    def __init__(
        self, pair: Pair, judge: Judge, initial: Mapping[str, Term], memory: Term, narrow: bool = False
    ) -> None:
        """Both programs start with the variables in `initial`, and `memory`. `narrow` chooses the frame."""
        self.pair, self.judge, self.terms = pair, judge, judge.terms
        self.cfgs = (pair.original_cfg, pair.pipelined_cfg)
        self.evaluators = [Evaluator(self.terms, cfg.widths, cfg.pointer_width) for cfg in self.cfgs]
        newest = demand_fresh(
            [*initial.values(), memory], [*map(pair.widths.__getitem__, initial), MEMORY], 0
        )
        known = self._learn(Known({}, Footprint()), assumed(pair, self.terms, self._state(initial, memory)))
        # A register that is assumed equal to a constant starts as that constant.
        equal = {f.args[0]: f.args[1] for f in known.facts if f.op == "eq" and f.args[1].op == "const"}
        start = self._state({name: equal.get(value, value) for name, value in initial.items()}, memory)
        if pair.branching:  # the original is sure to make these, so a ring may use them from the start
            stores = inevitable_stores(pair.original_cfg)
            self.evaluators[ORIGINAL].run(stores, start.copy(), known.footprint, 0)
        everything = start.registers, pair.observed
        self.frame = NarrowFrame(*everything, self.cfgs) if narrow else Frame(*everything)
        original, pipelined = (
            Visit(0, State(dict(self.frame.woken(side, None, 0)), start.memory))
            for side in (ORIGINAL, PIPELINED)
        )
        self.root = Goal(((original,), (pipelined,)), known, newest)

    def _visit(self, side: int, source: int, target: int, state: State) -> Visit:
        woken = self.frame.woken(side, source, target)
        return Visit(target, State({**state.registers, **woken}, state.memory) if woken else state)

    def _state(self, registers: Mapping[str, Term], memory: Term) -> State:
        return State(dict(registers), Memory(self.terms, memory, self.judge.used))

    def _learn(self, known: Known, facts: Iterable[Term]) -> Known:
        new = [part for fact in facts for part in conjuncts(self.terms, fact)]
        return Known({**known.facts, **dict.fromkeys(new)}, known.footprint) if new else known

    @staticmethod
    def _with_path(
        goal: Goal, side: int, path: tuple[Visit, ...], known: Known, risks: Iterable[Risk] = ()
    ) -> Goal:
        paths = (path, goal.paths[PIPELINED]) if side == ORIGINAL else (goal.paths[ORIGINAL], path)
        return Goal(paths, known, goal.newest, (*goal.risks, *risks), goal.settled)

    def run(self, goal: Goal, side: int, lemmas: Sequence[Lemma] = ()) -> Goal:
        """Run the code of the block that one program has arrived at. Each lemma's term takes over."""
        self.judge.clock.left()
        path, known = goal.paths[side], goal.known
        number, state = path[-1].block, path[-1].before.copy()
        block, evaluator = self.cfgs[side].blocks[number], self.evaluators[side]
        if side == ORIGINAL:
            known = Known(known.facts, known.footprint.copy())
        effects, done, block_run = Effects([], [], []), 0, len(path) if side == ORIGINAL else None
        for position, name, term in lemmas:
            demand(done <= position, "lemmas come in order")
            evaluator.run(block.code[done:position], state, known.footprint, block_run, effects)
            self.judge.require_equal(known, term, evaluator.read(state.registers, name), Rewritten(name))
            state.registers[name], done, goal = term, position, _naming(goal, term)
        evaluator.run(block.code[done:], state, known.footprint, block_run, effects)
        condition = block.condition and self.terms.truth(evaluator.read(state.registers, block.condition))
        path = (*path[:-1], Visit(number, path[-1].before, state, effects, condition or None))
        if side == ORIGINAL:
            return self._with_path(
                goal, side, path, self._learn(known, _no_faults(self.terms, effects.risks))
            )
        return self._with_path(goal, side, path, known, effects.risks)

    def test(self, visit: Visit, way: int) -> Term:
        """The bit that says that a block that has run goes on to its successor number `way`."""
        if visit.condition is None:
            return self.terms.const(1, 1)
        return self.terms.negate(visit.condition) if way else visit.condition

    def _go(self, goal: Goal, side: int, way: int) -> Goal:
        visit = goal.paths[side][-1]
        block = self.cfgs[side].blocks[visit.block]
        if visit.after is None or block.call or way not in range(len(block.successors)):
            raise Open(WellFormed("the block has run, makes no call, and has that successor"))
        path = (*goal.paths[side], self._visit(side, visit.block, block.successors[way], visit.after))
        return self._with_path(goal, side, path, self._learn(goal.known, [self.test(visit, way)]))

    def split(self, goal: Goal, side: int) -> tuple[Goal, ...]:
        """One goal for each successor of the block that has run."""
        ways = len(self.cfgs[side].blocks[goal.paths[side][-1].block].successors)
        return tuple(self._go(goal, side, way) for way in range(ways or 1))

    def follow(self, goal: Goal, side: int, way: int) -> Goal:
        """Go to the one successor that is sure."""
        visit = goal.paths[side][-1]
        if visit.condition is not None:
            block, whose = self.cfgs[side].blocks[visit.block], ("original's", "pipelined")[side]
            words = f"the {whose} branch on line {block.branch_line} is {'not taken' if way else 'taken'}"
            self.judge.require(goal.known, self.test(visit, way), BranchGoes(words))
        return self._go(goal, side, way)

    def cases(self, goal: Goal, bit: Term) -> list[Goal]:
        """One goal where the bit is 1, and one where it is 0."""
        demand(bit.width == 1, "a fact is one bit")
        goal = _naming(goal, bit)
        return [
            replace(goal, known=self._learn(goal.known, [each])) for each in (bit, self.terms.negate(bit))
        ]

    def refute(self, goal: Goal) -> None:
        self.judge.require_contradiction(goal.known)

    def _same_observed(self, goal: Goal, visits: Sequence[Visit], count: int) -> None:
        """The first so many are the same in both programs, before these visits."""
        for name in self.frame.observed[goal.settled : count]:
            a, b = (
                visit.before.registers.get(name)
                or self.frame.asleep(side, visit.block, name)
                or self.terms.variable(name, self.pair.widths[name])
                for side, visit in enumerate(visits)
            )
            self.judge.require_equal(goal.known, a, b, SameRegister(name))

    def finish(self, goal: Goal) -> None:
        ends = [path[-1] for path in goal.paths]
        demand([end.block for end in ends] == [cfg.exit for cfg in self.cfgs], "both programs have ended")
        self.judge.require_safe(goal.known, goal.risks)
        self._same_observed(goal, ends, len(self.frame.observed))
        self.judge.require_same_memory(goal.known, *[end.before.memory for end in ends])

    def call(self, goal: Goal, results: Sequence[Term], memory: Term) -> Goal:
        """Both programs make the same call on the same memory, and so get the same back."""
        blocks = [cfg.blocks[path[-1].block] for path, cfg in zip(goal.paths, self.cfgs, strict=True)]
        states = [path[-1].after.copy() for path in goal.paths if path[-1].after]
        calls = [block.call for block in blocks if block.call]
        kinds = [
            (call.name, len(call.args), [self.pair.widths[dest] for dest in call.dests]) for call in calls
        ]
        if len(states) != 2 or len(calls) != 2 or kinds[ORIGINAL] != kinds[PIPELINED]:
            raise Open(SameCall("", blocks[PIPELINED].call), goal.known)
        newest = demand_fresh([*results, memory], [*kinds[ORIGINAL][2], MEMORY], goal.newest)
        self.judge.require_safe(goal.known, goal.risks)
        for names in zip(calls[ORIGINAL].args, calls[PIPELINED].args, strict=True):
            a, b = (
                self.evaluators[side].read(states[side].registers, name) for side, name in enumerate(names)
            )
            self.judge.require_equal(goal.known, a, b, SameRegister(names[PIPELINED]))
        self.judge.require_same_memory(goal.known, *[state.memory for state in states])
        original, pipelined = (
            self._visit(
                side,
                goal.paths[side][-1].block,
                blocks[side].successors[0],
                self._state(states[side].registers | dict(zip(call.dests, results, strict=True)), memory),
            )
            for side, call in enumerate(calls)
        )
        return Goal(
            ((original,), (pipelined,)), Known(goal.known.facts, Footprint()), newest, (), goal.settled
        )

    def _cells(self, cut: Cut, binding: Mapping[Term, Term]) -> list[Cell]:
        values = self.terms.substitute([cell.value for cell in cut.cells], binding)
        return [cell._replace(value=value) for cell, value in zip(cut.cells, values, strict=True)]

    @staticmethod
    def _memory_at(cut: Cut, window: tuple[Visit, ...], cells: list[Cell]) -> Memory:
        memory, last = window[0].before.memory.copy(), window[-1].after
        written = last.memory.writes[len(memory.writes) :] if cut.window and last else []
        memory.writes += [written[number] for number in cut.stores]
        memory.writes += [Write(cell.store, cell.value, cell.tag) for cell in cells]
        return memory

    def _forms(self, cut: Cut) -> tuple[int, list[Mapping[str, Term]]]:
        """How many registers are settled at the cut, and what it says of each program's others."""
        settled = self.frame.settled((cut.anchor_block, cut.block))
        return settled, [self.frame.unsettled(each, settled) for each in (cut.anchor, cut.registers)]

    def unfold(self, cut: Cut) -> Goal:
        """The goal that covers every state of the cut's form."""
        others = (
            *cut.anchor.values(),
            *cut.registers.values(),
            *cut.facts,
            *[t for c in cut.cells for t in c[:2]],
        )
        newest = demand_fresh([cut.memory], [MEMORY], max((term.serial for term in others), default=0))
        demand(all(fact.width == 1 for fact in cut.facts), "a fact is one bit")
        newest = max(newest, self.root.newest)  # the variables of those that are asleep are in it too
        settled, (anchor, registers) = self._forms(cut)
        start = Visit(cut.anchor_block, self._state(anchor, cut.memory))
        goal = Goal(((start,), ()), Known({}, Footprint()), newest)
        for cell in cut.cells:
            goal.known.footprint.add(cell.store, cell.tag)
        for position, block in enumerate(cut.window):
            if position:
                successors = self.cfgs[ORIGINAL].blocks[cut.window[position - 1]].successors
                demand(successors.count(block) == 1, "the window is one path of the original")
                goal = self._go(goal, ORIGINAL, successors.index(block))
            goal = Rules.run(self, goal, ORIGINAL)
        window = goal.paths[ORIGINAL]
        values = cut.values(window)
        marked = self.terms.substitute([*registers.values(), *cut.facts], values)
        memory = self._memory_at(cut, window, self._cells(cut, values))
        state = State(dict(zip(registers, marked, strict=False)), memory)
        known = self._learn(goal.known, marked[len(registers) :])
        return Goal((window, (Visit(cut.block, state),)), known, newest, (), settled)

    def fold(self, goal: Goal, cut: Cut, anchor: int, binding: Mapping[Term, Term]) -> None:
        """The goal has the cut's form, with its window from the original's visit number `anchor`.

        What the original has done beyond the window is forgotten.
        """
        judge, known, here = self.judge, goal.known, goal.paths[PIPELINED][-1]
        window = goal.paths[ORIGINAL][anchor : anchor + max(len(cut.window), 1)]
        ran = tuple(visit.block for visit in window[: len(cut.window)] if visit.after)
        demand(
            anchor >= 0 and window and (window[0].block, ran) == (cut.anchor_block, cut.window),
            "the original has run the iterations in flight",
        )
        demand(here.block == cut.block and not here.after, "the pipelined program is at the cut")
        judge.require_safe(known, goal.risks)
        states = (window[0].before.registers, here.before.registers)
        free = {variable: states[side].get(name, variable) for variable, (side, name) in cut.free.items()}
        binding = {**free, **binding, **cut.values(window)}
        demand(self.frame.fixed.isdisjoint(binding), "a register that is left out keeps its first value")
        settled, forms = self._forms(cut)
        self._same_observed(goal, (window[0], here), settled)
        oldest = min((variable.serial for variable in binding), default=cut.memory.serial)
        for form, actual in zip(forms, states, strict=True):
            # Most registers still hold the very term of the cut, and it is too old to have its variables.
            names = [n for n, term in form.items() if term.serial >= oldest or actual.get(n) is not term]
            for name, term in zip(
                names, self.terms.substitute([form[n] for n in names], binding), strict=True
            ):
                if name not in actual:
                    raise Open(SameRegister(name), known)
                judge.require_equal(known, term, actual[name], SameRegister(name))
        cells = self._cells(cut, binding)
        for cell in cells:
            fixed = binding.keys().isdisjoint(subterms([cell.address]))
            demand(
                cell.address.width == judge.pointer_width and cell.value.width % 8 == 0 < cell.value.width,
                "a cell is whole bytes",
            )
            demand(fixed, "a cell stays where it is")
            judge.require_made(known, cell.store, cell.tag)
        judge.require_same_memory(known, self._memory_at(cut, window, cells), here.before.memory)
        for fact in self.terms.substitute(cut.facts, binding):
            judge.require(known, fact, CounterInvariant())
