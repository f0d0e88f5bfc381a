"""A proof in the making. It tries the core's rules out, and notes the last one that each goal was given."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from validator.core.cutpoints import ORIGINAL, Cut, Goal, Lemma, Rules
from validator.core.proofs import CutForm, CutProof, Node, Step, spelled
from validator.core.prover import Prover
from validator.core.terms import MEMORY, Term, Terms, subterms
from validator.ir.link import Pair
from validator.limits import Budget


@dataclass(eq=False, slots=True)
class _Note:
    """It does not hold its goal, whose states can be large."""

    rule: str = ""
    numbers: tuple[int, ...] = ()
    terms: Sequence[Term] = ()
    cut: Cut | None = None
    lemmas: Sequence[Lemma] = ()
    then: tuple[_Note, ...] = ()


def initial_registers(pair: Pair, terms: Terms) -> dict[str, Term]:
    names = pair.assumed_registers.union(*[shape.live[0] for shape in pair.shapes])
    return {name: terms.variable(name, pair.widths[name]) for name in sorted(names)}


def nodes_of(roots: Iterable[Term]) -> tuple[tuple[Node, ...], dict[Term, int]]:
    """The terms as a proof holds them, and the position of each."""
    at = {term: position for position, term in enumerate(subterms(roots))}
    return tuple(Node(t.op, t.width, tuple(map(at.__getitem__, t.args)), t.value) for t in at), at


class Draft(Rules):
    def __init__(self, pair: Pair, prover: Prover, narrow: bool = False) -> None:
        self.prover, self._narrow = prover, narrow
        self.initial = initial_registers(pair, prover.terms)
        self.memory = prover.terms.variable("memory", MEMORY)
        self._notes: WeakKeyDictionary[Goal, _Note] = WeakKeyDictionary()
        self._unfolded: dict[Cut, _Note] = {}
        super().__init__(pair, prover, self.initial, self.memory, narrow)

    def _note(self, goal: Goal) -> _Note:
        return self._notes.get(goal) or self._notes.setdefault(goal, _Note())

    def _record(
        self,
        goal: Goal,
        rule: str,
        numbers: tuple[int, ...] = (),
        then: Iterable[Goal] = (),
        terms: Sequence[Term] = (),
        cut: Cut | None = None,
    ) -> None:
        note = self._note(goal)
        note.rule, note.numbers, note.terms, note.cut = rule, numbers, terms, cut
        note.then = tuple(map(self._note, then))

    def run(self, goal: Goal, side: int, lemmas: Sequence[Lemma] = ()) -> Goal:
        result = super().run(goal, side, lemmas)
        self._record(goal, "run", (side,), [result], [lemma.term for lemma in lemmas])
        self._note(goal).lemmas = lemmas
        return result

    def cases(self, goal: Goal, bit: Term) -> list[Goal]:
        results = super().cases(goal, bit)
        self._record(goal, "cases", (), results, [bit])
        return results

    def split(self, goal: Goal, side: int) -> tuple[Goal, ...]:
        results = super().split(goal, side)
        self._record(goal, "split", (side,), results)
        return results

    def follow(self, goal: Goal, side: int, way: int) -> Goal:
        result = super().follow(goal, side, way)
        self._record(goal, "follow", (side, way), [result])
        return result

    def refute(self, goal: Goal) -> None:
        super().refute(goal)
        self._record(goal, "refute")

    def finish(self, goal: Goal) -> None:
        super().finish(goal)
        self._record(goal, "finish")

    def make_call(self, goal: Goal) -> Goal:
        call, variable = self.cfgs[ORIGINAL].blocks[goal.paths[ORIGINAL][-1].block].call, self.terms.variable
        results = [variable(dest, self.pair.widths[dest]) for dest in (call.dests if call else ())]
        memory = variable("memory", MEMORY)
        result = self.call(goal, results, memory)
        self._record(goal, "call", (), [result], [*results, memory])
        return result

    def unfold(self, cut: Cut) -> Goal:
        goal = super().unfold(cut)
        self._notes[goal] = self._unfolded.setdefault(cut, _Note())
        return goal

    def fold(self, goal: Goal, cut: Cut, anchor: int, binding: Mapping[Term, Term]) -> None:
        super().fold(goal, cut, anchor, binding)
        self._record(goal, "fold", (anchor,), (), [term for both in binding.items() for term in both], cut)

    def proof(self, budget: Budget | None = None) -> CutProof:
        """The steps that lead on from the root, in the order in which the core takes them."""
        notes, stack, cuts = list[_Note](), [self._note(self.root)], dict[Cut, int]()
        while stack and stack[-1].rule:
            notes.append(note := stack.pop())
            stack += note.then
            if note.cut and note.cut not in cuts:
                cuts[note.cut] = len(cuts)
                stack.append(self._unfolded.get(note.cut) or _Note())
        roots = {*self.initial.values(), self.memory}.union(*[note.terms for note in notes])
        for cut in cuts:
            roots.update(
                cut.anchor.values(), cut.marks, cut.registers.values(), cut.facts, [cut.memory], cut.free
            )
            roots.update(*[cell[:2] for cell in cut.cells])
        nodes, at = nodes_of(roots)

        def listed(terms: Iterable[Term]) -> tuple[int, ...]:
            return tuple(map(at.__getitem__, terms))

        def named(registers: Mapping[str, Term]) -> tuple[tuple[str, int], ...]:
            return tuple(zip(registers, listed(registers.values()), strict=True))

        def form(cut: Cut) -> CutForm:
            return CutForm(
                cut.anchor_block,
                named(cut.anchor),
                cut.window,
                tuple((at[variable], mark) for variable, mark in cut.marks.items()),
                cut.block,
                named(cut.registers),
                cut.stores,
                listed(cut.facts),
                at[cut.memory],
                tuple((at[variable], slot) for variable, slot in cut.free.items()),
                tuple((at[address], at[value], tag and spelled(tag[0])) for address, value, tag in cut.cells),
            )

        def step(note: _Note) -> Step:
            if note.rule == "run":
                return Step(
                    "run", note.numbers, (), tuple((*each[:2], at[each.term]) for each in note.lemmas)
                )
            numbers = (cuts[note.cut], *note.numbers) if note.cut else note.numbers
            return Step(note.rule, numbers, listed(note.terms))

        return CutProof(
            budget or self.prover.budget,
            nodes,
            named(self.initial),
            at[self.memory],
            tuple(map(form, cuts)),
            tuple(map(step, notes)),
            self.pair.branching is not None,
            self._narrow,
        )
