"""Guesses cuts where the two programs are in step: at joins, and round loops that were not pipelined."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import filterfalse
from typing import NamedTuple

from validator.core.cutpoints import ORIGINAL, PIPELINED, Cut, Goal, Slot
from validator.core.obligations import Open
from validator.core.terms import MEMORY, Term, split
from validator.prove.stepping import ASKED_STEPS, Stepper, pipelined_at, places

_MAX_KEPT_FACTS = 24
_MAX_SEARCH = 400  # steps of the original, when looking for the place where it is in step


class Sample(NamedTuple):
    """A goal, and the visit of the original that matches where its pipelined program is."""

    goal: Goal
    anchor: int

    def registers(self, side: int) -> dict[str, Term]:
        return self.goal.paths[side][self.anchor if side == ORIGINAL else -1].before.registers

    def window(self, most: int) -> tuple[int, ...]:
        return tuple(visit.block for visit in self.goal.paths[ORIGINAL][self.anchor :][:most] if visit.after)


class Generalisation:
    """The most exact form that some samples share. Registers that vary alike share a variable."""

    def __init__(
        self, stepper: Stepper, samples: Sequence[Sample], varying: Sequence[set[str]] = (set(), set())
    ) -> None:
        """The registers in `varying` get a variable even if the samples agree on them."""
        self._stepper, terms = stepper, stepper.terms
        first = samples[0]
        self.blocks = (first.goal.paths[ORIGINAL][first.anchor].block, pipelined_at(first.goal).block)
        self.registers: tuple[dict[str, Term], dict[str, Term]] = ({}, {})
        self.members: dict[Term, list[Slot]] = {}
        """The registers behind each variable. The first is equal to it."""
        states = [[sample.registers(side) for sample in samples] for side in (ORIGINAL, PIPELINED)]
        live: list[dict[str, list[Term]]] = []
        for side, (shape, block) in enumerate(zip(stepper.shapes, self.blocks, strict=True)):
            head, *others = states[side]
            names = shape.live[block] & set(head).intersection(*others)
            changed = names & varying[side].union(*[dict(head.items() - other.items()) for other in others])
            self.registers[side].update({name: head[name] for name in sorted(names - changed)})
            live.append({name: [state[name] for state in states[side]] for name in sorted(changed)})
        classes: dict[tuple[object, ...], tuple[Term, int]] = {}
        for side in (ORIGINAL, PIPELINED):
            for name, values in live[side].items():
                parts, width = [split(value) for value in values], values[0].width
                start = parts[0][1]
                # A register that is the same in both programs needs no other; that saves rounds of guessing.
                twin = (
                    name
                    if varying[side] and live[1 - side].get(name) == values and name in varying[1 - side]
                    else ""
                )
                key = (twin, width, *[(base, (offset - start) % (1 << width)) for base, offset in parts])
                if key not in classes:
                    classes[key] = terms.variable(name, width), start
                variable, origin = classes[key]
                self.members.setdefault(variable, []).append((side, name))
                self.registers[side][name] = terms.plus(variable, start - origin)

    @property
    def classes(self) -> set[tuple[Slot, ...]]:
        return set(map(tuple, self.members.values()))

    @property
    def one_sided(self) -> int:
        """How many variables relate nothing in one program to the other."""
        return sum(len({side for side, _ in slots}) == 1 for slots in self.members.values())

    def pair_namesakes(self) -> None:
        """Take a register with no partner to equal the original's of its name, however it was made."""
        for variable, slots in list(self.members.items()):
            if all(side == PIPELINED for side, _ in slots) and all(
                name in self.registers[ORIGINAL] for _, name in slots
            ):
                del self.members[variable]
                for slot in slots:
                    theirs = self.registers[PIPELINED][slot[1]] = self.registers[ORIGINAL][slot[1]]
                    if (base := split(theirs)[0]) and base in self.members:
                        self.members[base].append(slot)

    def replace(self, variable: Term, formula: Term) -> None:
        for side, name in self.members.pop(variable):
            registers = self.registers[side]
            (registers[name],) = self._stepper.terms.substitute([registers[name]], {variable: formula})

    def binding(self, sample: Sample) -> dict[Term, Term]:
        firsts = ((variable, *slots[0]) for variable, slots in self.members.items())
        return {variable: sample.registers(side).get(name, variable) for variable, side, name in firsts}

    def cut(self, window: tuple[int, ...], facts: Iterable[Term]) -> Cut:
        anchor, registers = self.registers
        facts, memory = tuple(facts), self._stepper.terms.variable("memory", MEMORY)
        free = {variable: slots[0] for variable, slots in self.members.items()}
        return Cut(
            self.blocks[ORIGINAL],
            anchor,
            window,
            {},
            self.blocks[PIPELINED],
            registers,
            (),
            facts,
            memory,
            free,
        )


def _score(stepper: Stepper, goal: Goal, anchor: int, varying: Iterable[str]) -> tuple[bool, int] | None:
    """Whether all and how many of the pipelined registers are the original's, if the memories agree."""
    visit, here = goal.paths[ORIGINAL][anchor], pipelined_at(goal).before
    if not stepper.same_memory(visit.before.memory, here.memory):
        return None
    theirs = set(
        map(visit.before.registers.get, stepper.original.live[visit.block] & visit.before.registers.keys())
    )
    found = [here.registers.get(name) in theirs for name in varying]
    return all(found), sum(found)


def find_anchors(
    stepper: Stepper,
    goal: Goal,
    blocks: set[int],
    varying: set[str],
    first: int = 0,
    steps: int = _MAX_SEARCH,
) -> tuple[Goal, dict[int, int]]:
    """Move the original on until it has been in step at one of `blocks`. Gives the best visit to each."""
    best: dict[int, tuple[tuple[bool, int], int]] = {}
    scanned, found, in_step = first, False, False
    for step in range(steps):
        path = goal.paths[ORIGINAL]
        for anchor in range(scanned, len(path)):
            block = path[anchor].block
            if block in blocks:
                score = _score(stepper, goal, anchor, varying)
                in_step = bool(score and score[0])
                found |= in_step and (anchor > 0 or len(blocks) == 1)
                if score and (block not in best or score > best[block][0]):
                    best[block] = score, anchor
        scanned = max(scanned, len(path))
        theirs, ours = path[-1].before.memory, pipelined_at(goal).before.memory
        overtaken = len(theirs.writes) > len(ours.writes) and not places(theirs) <= places(ours)
        if overtaken or (found and (len(blocks) == 1 or not in_step)):
            break
        following = stepper.advance(goal, leaving=True, ask=not found and step < ASKED_STEPS)
        if following is None:
            break
        goal = following
    return goal, {block: anchor for block, (_, anchor) in best.items()}


def merge(stepper: Stepper, goals: list[Goal], joins: set[int]) -> list[Goal]:
    """Fold goals at one pipelined block into one, if the original is in step at one of its `joins`."""
    block = pipelined_at(goals[0]).block
    states = [pipelined_at(goal).before.registers for goal in goals]
    varying = stepper.pipelined.live[block] & {
        name for state in states[1:] for name, _ in state.items() ^ states[0].items()
    }
    anchored = [find_anchors(stepper, goal, joins, varying) for goal in goals]

    def preference(join: int) -> tuple[int, bool, int]:
        alike = (join in stepper.original.loops) == (block in stepper.pipelined.loops)
        return sum(join in anchors for _, anchors in anchored), alike, stepper.original.rank[join]

    for join in sorted({join for _, anchors in anchored for join in anchors}, key=preference, reverse=True)[
        :3
    ]:
        samples = [Sample(goal, anchors[join]) for goal, anchors in anchored if join in anchors]
        if len(samples) > 1 and (merged := _merge(stepper, samples)):
            return [
                merged,
                *filterfalse(
                    stepper.is_unreachable, [goal for goal, anchors in anchored if join not in anchors]
                ),
            ]
    reachable = list(filterfalse(stepper.is_unreachable, [goal for goal, _ in anchored]))
    return merge(stepper, reachable, joins) if 1 < len(reachable) < len(goals) else reachable


def _merge(stepper: Stepper, samples: list[Sample]) -> Goal | None:
    form, terms = Generalisation(stepper, samples), stepper.terms
    form.pair_namesakes()
    if form.one_sided:
        return None
    window = samples[0].window(2)
    if len(window) < 2 or any(sample.window(2) != window for sample in samples):
        window = ()
    common = {
        fact: None for fact in samples[0].goal.known.facts if all(fact in s.goal.known.facts for s in samples)
    }
    # Old facts are as a rule about loops that are done with, and each one slows every later step.
    recent = set(list(common)[-_MAX_KEPT_FACTS:])
    facts = [
        fact
        for fact in common
        if stepper.thorough or fact in recent or fact in stepper.draft.root.known.facts
    ]
    if stepper.thorough:
        steering = steering_variables(stepper, form)
        facts.append(
            terms.any_of(
                terms.all_of(
                    [fact for fact in sample.goal.known.facts if fact not in common]
                    + [
                        terms.compare("eq", name, value)
                        for name, value in form.binding(sample).items()
                        if name in steering
                    ]
                )
                for sample in samples
            )
        )
    cut = form.cut(window, facts)
    try:
        for sample in samples:
            stepper.draft.fold(sample.goal, cut, sample.anchor, {})
    except Open:
        return None
    return stepper.draft.unfold(cut)


def steering_variables(stepper: Stepper, form: Generalisation) -> set[Term]:
    """The variables on which some branch depends."""
    return {
        variable
        for variable, slots in form.members.items()
        if any(name in stepper.shapes[side].steering for side, name in slots)
    }
