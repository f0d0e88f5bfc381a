"""Guesses what a path makes of the pipelined program's guards and counters, so that its code folds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from validator.core.cutpoints import ORIGINAL, PIPELINED, Goal, Lemma
from validator.core.obligations import Known, Open, Rewritten
from validator.core.polynomials import same_polynomial
from validator.core.terms import Term, is_sum, split, subterms
from validator.ir.program import Instruction, Load, Op, Opaque, Store, writes
from validator.limits import RING_SLOTS
from validator.prove.samples import is_data, value
from validator.prove.stepping import Stepper, pipelined_at

_TRIES = 3  # candidates for one value


class Guesser:
    """Proposes by samples, and has the prover confirm."""

    def __init__(self, stepper: Stepper) -> None:
        self.stepper = stepper

    def decided(self, known: Known, bit: Term) -> Term | None:
        """The constant that the bit is."""
        prover, terms = self.stepper.prover, self.stepper.terms
        for constant, claim in ((1, bit), (0, terms.negate(bit))):
            if prover.obvious(known, claim):
                return terms.const(constant, 1)
        return self.equal(known, bit, [])

    def is_bound(self, known: Known, term: Term) -> bool:
        """Whether the facts say something of all that the term is made of."""
        leaves = self.stepper.prover.leaves
        return leaves(term) <= frozenset[Term]().union(*map(leaves, known.facts))

    def is_zero(self, known: Known, term: Term) -> bool:
        prover, zero = self.stepper.prover, self.stepper.terms.const(0, term.width)
        if same_polynomial(prover.terms, term, zero):
            return True
        if not self.is_bound(known, term):
            return False
        samples = prover.samples(prover.related(known.facts, term)[1:])
        return not any(value(term, each) for each in samples) and self.equal(known, term, []) is zero

    def equal(self, known: Known, term: Term, others: list[Term]) -> Term | None:
        """A constant, or one of `others`, that the term is equal to."""
        if not self.is_bound(known, term):
            return None
        prover, terms = self.stepper.prover, self.stepper.terms
        facts = prover.related(known.facts, term)[1:]
        samples = prover.samples(facts)
        for _ in range(_TRIES if samples else 0):
            values = [value(term, each) for each in samples]
            candidates = [*others, terms.const(values[0], term.width)]
            if term.op in ("sdiv", "udiv"):  # as a rule, a trip count that is worked out
                counts = [
                    terms.resize(count, term.width)
                    for count in self.stepper.counts
                    if self.is_bound(known, count)
                ]
                candidates[:0] = [terms.plus(each, values[0] - value(each, samples[0])) for each in counts]
            fitting = (other for other in candidates if [value(other, each) for each in samples] == values)
            if (other := next(fitting, None)) is None:
                break
            try:
                prover.require_equal(known, other, term, Rewritten())
                return other
            except Open:
                fresh = prover.samples([*facts, terms.compare("ne", term, other)])
                if not fresh:
                    break
                samples = samples + fresh
        return None


class Scan:
    """One run of the block that the pipelined program has arrived at."""

    def __init__(self, guesser: Guesser, goal: Goal, leaving: bool) -> None:
        """If the original is `leaving` its loop, counters worked out anew are matched with its own."""
        self._guesser, self._goal, self._leaving, self._terms = guesser, goal, leaving, guesser.stepper.terms
        self.lemmas: list[Lemma] = []
        self.undecided: list[tuple[int, Term]] = []
        """Bits that the path leaves open, each after its place in the block."""
        self.slot: Term | None = None
        """A place in a ring that the path leaves open."""
        self.idle = False
        """Whether some access is sure not to happen."""
        visit, draft = pipelined_at(goal), guesser.stepper.draft
        self._state, self._seen = visit.before.copy(), dict[Term, Term]()
        evaluator, footprint = draft.evaluators[PIPELINED], goal.known.footprint
        code = draft.cfgs[PIPELINED].blocks[visit.block].code
        for position, instruction in enumerate(code):
            if guard := guard_of(instruction):
                self._fold(position, guard)
            restore = (
                self._relocate(position, instruction) if isinstance(instruction, (Load, Store)) else None
            )
            effects = evaluator.run((instruction,), self._state, footprint, None)
            if not self.idle and any(
                access.guard and access.guard.op == "const" for access in effects.accesses
            ):
                self.idle = not _rereads(instruction, code)
            if restore and restore.register not in writes(instruction):
                self._state_lemma(restore)
            if type(instruction) is Op and instruction.opcode != "copy":
                self._fold(position + 1, instruction.dest)

    @property
    def rewrites(self) -> bool:
        """Whether it gives a number another form, or would once a slot is picked."""
        return bool(self.slot) or any(each.term.width > 1 and each.term.op != "const" for each in self.lemmas)

    def _fold(self, position: int, name: str) -> None:
        term = self._state.registers.get(name)
        if term is None or term.op == "const" or is_data(term):
            return
        if term not in self._seen:
            self._seen[term] = self._simpler(position, term) or term
        if self._seen[term] is not term:
            self._state_lemma(Lemma(position, name, self._seen[term]))

    def _state_lemma(self, lemma: Lemma) -> None:
        self._state.registers[lemma.register] = lemma.term
        self.lemmas.append(lemma)

    def _relocate(self, position: int, access: Load | Store) -> Lemma | None:
        """Spell the base so that the address is one of the original's. Returns what undoes that."""
        guesser, terms, known = self._guesser, self._terms, self._goal.known
        registers, name = self._state.registers, access.address.base
        guard = registers.get(access.guard or "")
        if (
            not isinstance(name, str)
            or access.address.span
            or name not in registers
            or (guard and guard is terms.const(0, guard.width))
        ):
            return None
        address, base = (
            guesser.stepper.draft.evaluators[PIPELINED].address(access, registers),
            registers[name],
        )
        alike = (each.address for each in known.footprint.tags if each.size * 8 == access.width)
        theirs = [each for each in alike if each.op != "span"]
        if address in theirs:
            return None
        for other in reversed(dict.fromkeys(theirs)):
            gap = terms.canonical(terms.apply("sub", address.width, other, address))
            if gap.op != "const" and guesser.is_zero(known, gap):
                self._state_lemma(Lemma(position, name, terms.apply("add", base.width, base, gap)))
                return Lemma(position + 1, name, base)
        return None

    def _simpler(self, position: int, term: Term) -> Term | None:
        guesser, known = self._guesser, self._goal.known
        bit = term.args[0] if term.op == "zext" else term
        if bit.width == 1:
            if not self._choices.isdisjoint(_atoms(bit)):
                return None  # the original's own select is not folded, so this one must not be
            if (constant := guesser.decided(known, bit)) is None:
                self.undecided.append((position, bit))
            return constant and self._terms.resize(constant, term.width)
        if split(term)[0] in self._counters:
            return None
        if is_sum(term) and (same := self._sums.get(self._terms.canonical(term))):
            return same
        if _is_slot(term) and guesser.is_bound(known, term):
            constant = guesser.equal(known, term, [])
            self.slot = self.slot or (None if constant else term)
            return constant
        if self._leaving and guesser.is_bound(known, term):
            return guesser.equal(known, term, [each for each in self._own if each.width == term.width])
        return None

    @cached_property
    def _own(self) -> list[Term]:
        """The original's values that count, the latest first."""
        path = self._goal.paths[ORIGINAL]
        values = [value for visit in path for value in visit.effects.values]
        values = [*path[0].before.registers.values(), *values][::-1]
        counting = [each for each in dict.fromkeys(values) if each.op != "const" and each.width > 1]
        return [each for each in counting if self._guesser.is_bound(self._goal.known, each)]

    @cached_property
    def _sums(self) -> dict[Term, Term]:
        """The original's counters, by the one term for all the ways to write each."""
        counting = self._guesser.stepper.original.counting
        states = [visit.before.registers for visit in self._goal.paths[ORIGINAL]]
        values = {state[name] for state in states for name in counting & state.keys()}
        return {self._terms.canonical(each): each for each in sorted(values, key=lambda term: term.serial)}

    @cached_property
    def _counters(self) -> set[Term | None]:
        """What the original's values are, but for a constant."""
        path = self._goal.paths[ORIGINAL]
        return {
            split(value)[0]
            for visit in path
            for value in visit.effects.values
            if not is_sum(value) or self._leaving
        }

    @cached_property
    def _choices(self) -> set[Term]:
        """The comparisons by which the original selects and guards."""
        effects = [visit.effects for visit in self._goal.paths[ORIGINAL]]
        bits = [value.args[0] for each in effects for value in each.values if value.op == "select"]
        bits += [access.guard for each in effects for access in each.accesses if access.guard]
        return {atom for bit in bits for atom in _atoms(bit)}


def guard_of(instruction: Instruction) -> str | None:
    if isinstance(instruction, (Load, Store)):
        return instruction.guard
    first = instruction.args[0] if isinstance(instruction, Op) and instruction.opcode == "select" else None
    return first if isinstance(first, str) else None


def _rereads(instruction: Instruction, code: Sequence[Instruction]) -> bool:
    """Whether it loads a tile that a register remembers. A ring always has such a load that is idle."""
    span = instruction.address.span if isinstance(instruction, Load) else None
    return span is not None and not any(type(each) is Opaque and span.shape in each.dests for each in code)


def _atoms(bit: Term) -> Iterator[Term]:
    parts = subterms((bit,), lambda part: part.args if part.op in ("and", "or", "xor") else ())
    return (part for part in parts if part.op not in ("and", "or", "xor", "const"))


def _is_slot(term: Term) -> bool:
    """Whether it is a remainder by a small constant."""
    if term.op not in ("and", "urem", "srem") or term.args[1].op != "const":
        return False
    return term.args[1].value + (term.op == "and") <= RING_SLOTS.most
