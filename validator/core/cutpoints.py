"""The proof rules for programs with any control flow.

A *goal* is a symbolic state of both programs. It claims that if the original goes on from there to end
without a fault, so does the pipelined program, with the same result. Each rule reduces a goal to others, or
closes it. A *cut* stands for all the states of one form: folding a goal into a cut shows that it has that
form, and leaves the cut's own goal to prove. `check` accepts a proof in which every goal is closed and
every cycle of cuts moves the original forward, which is an induction on the length of the original's run.

The caller chooses the rules and invents the cuts. It is not trusted: a bad choice only raises `Open`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from validator.core.evaluate import Effects, Evaluator, Risk, State
from validator.core.memory import Footprint, Memory
from validator.core.prover import Known, Open, Prover, conjuncts
from validator.core.terms import MEMORY, Term
from validator.ir.link import Pair

ORIGINAL, PIPELINED = 0, 1
Mark = tuple[int, int | str]
"""A value of the original in a cut's window: a visit, and a result of that visit or a register before it."""


class Visit(NamedTuple):
    """One program's pass through one block."""

    block: int
    before: State
    after: State | None = None
    """None until the block has run."""
    effects: Effects = Effects([], [], [])
    condition: Term | None = None


@dataclass(frozen=True, eq=False)
class Cut:
    """For some values of the variables in its terms:

    the original has just run the blocks of `window`, from `anchor_block` with the registers `anchor` and
    some memory; the pipelined program is about to run `block` with `registers`, and with that same memory
    after the window's writes numbered `stores`; and `facts` hold. A variable in `marks` is a window's value.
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
    risks: tuple[Risk, ...] = ()
    """What the pipelined program has done that is not yet known to be safe."""


@dataclass(eq=False)
class _Step:
    """The rule last applied to a goal. It does not hold the goal, whose states can be large."""

    rule: str = ""
    args: tuple[Any, ...] = ()
    then: tuple[_Step, ...] = ()


class Proof:
    def __init__(self, pair: Pair, prover: Prover, initial: Mapping[str, Term], memory: Term) -> None:
        """Both programs start with the variables in `initial`, and `memory`."""
        self.pair, self.prover, self.terms, self.initial, self.memory = (
            pair,
            prover,
            prover.terms,
            initial,
            memory,
        )
        self.cfgs = (pair.original_cfg, pair.pipelined_cfg)
        self.evaluators = [Evaluator(self.terms, cfg.widths, cfg.pointer_width) for cfg in self.cfgs]
        self._steps: WeakKeyDictionary[Goal, _Step] = WeakKeyDictionary()
        self._cuts: dict[Cut, _Step] = {}
        self._latest: tuple[Goal, ...] = ()  # what the last rule gave
        variables = {term for term in (*initial.values(), memory) if term.op == "var"}
        if len(variables) != len(initial) + 1 or any(pair.widths[n] != v.width for n, v in initial.items()):
            raise ValueError("each register must start as a variable of its own")
        start = self._state(initial, memory)
        assumed, state = pair.assumptions_cfg, start.copy()
        evaluator = Evaluator(self.terms, assumed.widths, assumed.pointer_width)
        risks = evaluator.run(assumed.blocks[0].code, state, Footprint(), 0).risks
        facts = [*self._no_faults(risks), state.registers[assumed.blocks[0].condition or ""]]
        known = self._learn(Known({}, Footprint()), facts)
        # A register that is assumed equal to a constant starts as that constant.
        equal = {f.args[0]: f.args[1] for f in known.facts if f.op == "eq" and f.args[1].op == "const"}
        start = self._state({name: equal.get(value, value) for name, value in initial.items()}, memory)
        self.root = Goal(((Visit(0, start),), (Visit(0, start),)), known)

    def _state(self, registers: Mapping[str, Term], memory: Term) -> State:
        return State(dict(registers), Memory(self.terms, memory, self.prover.used))

    def _no_faults(self, risks: Iterable[Risk]) -> list[Term]:
        return [self.terms.negate(risk.cause) for risk in risks if isinstance(risk.cause, Term)]

    def _learn(self, known: Known, facts: Iterable[Term]) -> Known:
        new = [part for fact in facts for part in conjuncts(self.terms, fact)]
        return Known({**known.facts, **dict.fromkeys(new)}, known.footprint) if new else known

    def _record(self, goal: Goal, rule: str, args: tuple[Any, ...], *goals: Goal) -> None:
        step, self._latest = self._step(goal), goals
        step.rule, step.args, step.then = rule, args, tuple(map(self._step, goals))

    def _step(self, goal: Goal) -> _Step:
        return self._steps.setdefault(goal, _Step())

    @staticmethod
    def _with_path(
        goal: Goal, side: int, path: tuple[Visit, ...], known: Known, risks: Iterable[Risk] = ()
    ) -> Goal:
        paths = (path, goal.paths[PIPELINED]) if side == ORIGINAL else (goal.paths[ORIGINAL], path)
        return Goal(paths, known, (*goal.risks, *risks))

    def run(self, goal: Goal, side: int) -> Goal:
        """Run the code of the block that one program has arrived at."""
        self.prover.solver.clock.left()
        path, known = goal.paths[side], goal.known
        number, state = path[-1].block, path[-1].before.copy()
        block, evaluator = self.cfgs[side].blocks[number], self.evaluators[side]
        if side == ORIGINAL:
            known = Known(known.facts, known.footprint.copy())
        effects = evaluator.run(block.code, state, known.footprint, len(path) if side == ORIGINAL else None)
        condition = block.condition and self.terms.truth(evaluator.read(state.registers, block.condition))
        path = (*path[:-1], Visit(number, path[-1].before, state, effects, condition or None))
        if side == ORIGINAL:
            result = self._with_path(goal, side, path, self._learn(known, self._no_faults(effects.risks)))
        else:
            result = self._with_path(goal, side, path, known, effects.risks)
        self._record(goal, "run", (side,), result)
        return result

    def test(self, visit: Visit, way: int) -> Term:
        """The bit that says that a block that has run goes on to its successor number `way`."""
        if visit.condition is None:
            return self.terms.const(1, 1)
        return self.terms.negate(visit.condition) if way else visit.condition

    def _go(self, goal: Goal, side: int, way: int) -> Goal:
        visit = goal.paths[side][-1]
        block = self.cfgs[side].blocks[visit.block]
        if visit.after is None or block.call:
            raise Open("the block has run, and makes no call", goal.known, line=block.line)
        path = (*goal.paths[side], Visit(block.successors[way], visit.after))
        return self._with_path(goal, side, path, self._learn(goal.known, [self.test(visit, way)]))

    def split(self, goal: Goal, side: int) -> tuple[Goal, ...]:
        """One goal for each successor of the block that has run."""
        ways = len(self.cfgs[side].blocks[goal.paths[side][-1].block].successors)
        goals = tuple(self._go(goal, side, way) for way in range(ways or 1))
        self._record(goal, "split", (side,), *goals)
        return goals

    def follow(self, goal: Goal, side: int, way: int) -> Goal:
        """Go to the one successor that is sure."""
        visit = goal.paths[side][-1]
        if visit.condition is not None:
            block, whose = self.cfgs[side].blocks[visit.block], ("original's", "pipelined")[side]
            subject = f"the {whose} branch on line {block.branch_line} is {'not ' * way}taken"
            self.prover.require(goal.known, self.test(visit, way), subject)
        result = self._go(goal, side, way)
        self._record(goal, "follow", (side, way), result)
        return result

    def refute(self, goal: Goal) -> None:
        self.prover.require_contradiction(goal.known)
        self._record(goal, "refute", ())

    def _agree(self, goal: Goal, states: list[State], registers: Iterable[tuple[str, str]]) -> None:
        self.prover.require_safe(goal.known, goal.risks)
        for names in registers:
            a, b = (
                self.evaluators[side].read(states[side].registers, names[side])
                for side in (ORIGINAL, PIPELINED)
            )
            self.prover.require_equal(goal.known, a, b, f"register {names[PIPELINED]}")
        self.prover.require_same_memory(goal.known, states[ORIGINAL].memory, states[PIPELINED].memory)

    def finish(self, goal: Goal) -> None:
        if any(path[-1].block != cfg.exit for path, cfg in zip(goal.paths, self.cfgs, strict=True)):
            raise Open("both programs have ended", goal.known)
        self._agree(
            goal, [path[-1].before.copy() for path in goal.paths], ((r, r) for r in self.pair.observed)
        )
        self._record(goal, "finish", ())

    def call(self, goal: Goal) -> Goal:
        """Both programs make the same call on the same memory, and so get the same back."""
        call = self.cfgs[ORIGINAL].blocks[goal.paths[ORIGINAL][-1].block].call
        results = [self.terms.variable(dest, self.pair.widths[dest]) for dest in (call.dests if call else ())]
        return self._call(goal, results, self.terms.variable("memory", MEMORY))

    def _call(self, goal: Goal, results: list[Term], memory: Term) -> Goal:
        blocks = [cfg.blocks[path[-1].block] for path, cfg in zip(goal.paths, self.cfgs, strict=True)]
        states = [path[-1].after.copy() for path in goal.paths if path[-1].after]
        calls = [block.call for block in blocks if block.call]
        kinds = [
            (call.name, len(call.args), [self.pair.widths[dest] for dest in call.dests]) for call in calls
        ]
        if len(states) != 2 or len(calls) != 2 or kinds[ORIGINAL] != kinds[PIPELINED]:
            raise Open("both programs make the same call", goal.known, line=calls[-1].line if calls else 0)
        self._agree(goal, states, zip(calls[ORIGINAL].args, calls[PIPELINED].args, strict=True))
        original, pipelined = (
            Visit(
                block.successors[0],
                self._state(state.registers | dict(zip(call.dests, results, strict=True)), memory),
            )
            for block, state, call in zip(blocks, states, calls, strict=True)
        )
        result = Goal(((original,), (pipelined,)), Known(goal.known.facts, Footprint()))
        self._record(goal, "_call", (results, memory), result)
        return result

    @staticmethod
    def _memory_at(cut: Cut, window: tuple[Visit, ...]) -> Memory:
        memory, last = window[0].before.memory.copy(), window[-1].after
        written = last.memory.writes[len(memory.writes) :] if cut.window and last else []
        memory.writes += [written[number] for number in cut.stores]
        return memory

    def unfold(self, cut: Cut) -> Goal:
        """The goal that covers every state of the cut's form."""
        others = (*cut.anchor.values(), *cut.registers.values(), *cut.facts)
        if cut.memory.op != "var" or any(term.serial >= cut.memory.serial for term in others):
            raise ValueError("a cut's memory must be a variable newer than its other terms")
        goal = Goal(
            ((Visit(cut.anchor_block, self._state(cut.anchor, cut.memory)),), ()), Known({}, Footprint())
        )
        for position, block in enumerate(cut.window):
            if position:
                successors = self.cfgs[ORIGINAL].blocks[cut.window[position - 1]].successors
                if successors.count(block) != 1:
                    raise Open("the window is one path of the original", goal.known)
                goal = self._go(goal, ORIGINAL, successors.index(block))
            goal = self.run(goal, ORIGINAL)
        window = goal.paths[ORIGINAL]
        marked = self.terms.substitute([*cut.registers.values(), *cut.facts], cut.values(window))
        state = State(dict(zip(cut.registers, marked, strict=False)), self._memory_at(cut, window))
        known = self._learn(goal.known, marked[len(cut.registers) :])
        goal = Goal((window, (Visit(cut.block, state),)), known)
        self._steps[goal] = self._cuts.setdefault(cut, _Step())
        return goal

    def fold(self, goal: Goal, cut: Cut, anchor: int, binding: Mapping[Term, Term]) -> None:
        """The goal has the cut's form, with its window from the original's visit number `anchor`.

        What the original has done beyond the window is forgotten.
        """
        prover, known = self.prover, goal.known
        window, here = (
            goal.paths[ORIGINAL][anchor : anchor + max(len(cut.window), 1)],
            goal.paths[PIPELINED][-1],
        )
        ran = tuple(visit.block for visit in window[: len(cut.window)] if visit.after)
        if anchor < 0 or not window or (window[0].block, ran) != (cut.anchor_block, cut.window):
            raise Open("the original has run the iterations in flight", known)
        if here.block != cut.block or here.after:
            raise Open("the pipelined program is at the cut", known)
        prover.require_safe(known, goal.risks)
        given, binding = binding, {**binding, **cut.values(window)}
        oldest = min((variable.serial for variable in binding), default=cut.memory.serial)
        for form, state in ((cut.anchor, window[0].before), (cut.registers, here.before)):
            actual = state.registers
            # Most registers still hold the very term of the cut, and it is too old to have its variables.
            names = [n for n, term in form.items() if term.serial >= oldest or actual.get(n) is not term]
            for name, term in zip(
                names, self.terms.substitute([form[n] for n in names], binding), strict=True
            ):
                if name not in actual:
                    raise Open(f"register {name}", known)
                prover.require_equal(known, term, actual[name], f"register {name}")
        prover.require_same_memory(known, self._memory_at(cut, window), here.before.memory)
        for fact in self.terms.substitute(cut.facts, binding):
            prover.require(known, fact, "an invariant of the loop's counters")
        self._record(goal, "fold", (cut, anchor, given))

    def check(self) -> list[tuple[tuple[Any, ...], str]]:
        """Raises `Open` unless the proof is whole. Returns the arguments and the rule of each step."""
        standing_still: dict[Cut | None, set[Cut]] = {None: set()}
        stack: list[tuple[_Step, Cut | None]] = [(self._step(self.root), None)]
        used = []
        while stack:
            step, origin = stack.pop()
            if not step.rule:
                raise Open("every path is followed to its end", self.root.known)
            used.append((step.args, step.rule))
            stack += [(following, None if step.rule == "_call" else origin) for following in step.then]
            if step.rule == "fold":
                cut, anchor, _ = step.args
                if cut not in standing_still:
                    standing_still[cut] = set()
                    stack.append((self._cuts.get(cut, _Step()), cut))
                if anchor == 0:
                    standing_still[origin].add(cut)
        try:
            TopologicalSorter(standing_still).prepare()
        except CycleError:
            raise Open("the pipelined program ends when the original does", self.root.known) from None
        return used

    def replay(self) -> Proof:
        """The same proof, made again under the prover's present settings."""
        again = Proof(self.pair, self.prover, self.initial, self.memory)
        stack = [(self._step(self.root), again.root)]
        while stack:
            step, goal = stack.pop()
            getattr(again, step.rule)(goal, *step.args)
            stack += zip(step.then, again._latest, strict=True)
            if step.rule == "fold" and (cut := step.args[0]) not in again._cuts:
                stack.append((self._cuts[cut], again.unfold(cut)))
        again.check()
        return again
