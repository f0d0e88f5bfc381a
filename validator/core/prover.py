"""Decides obligations: by identity where it can, and otherwise by z3."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from validator.core import bitvectors
from validator.core.evaluate import Risk
from validator.core.integers import IntegerScript
from validator.core.memory import Access, Footprint, Memory, Tag, locate, separators
from validator.core.normalise import normalise
from validator.core.ranges import Ranges
from validator.core.solver import Solver
from validator.core.terms import MEMORY, Term, Terms, split, subterms


class Known(NamedTuple):
    """What holds on a path."""

    facts: dict[Term, None]
    """Bits that are 1, in the order learnt."""
    footprint: Footprint


class Open(Exception):
    """An obligation that was not proved. That alone does not show it false."""

    def __init__(self, subject: str, known: Known, claim: Term | None = None, line: int = 0) -> None:
        super().__init__(subject)
        self.subject, self.known, self.claim, self.line = subject, known, claim, line


def conjuncts(terms: Terms, bit: Term) -> list[Term]:
    """Bits that together say what this one does."""
    found, stack = [], [bit]
    while stack:
        bit = stack.pop()
        if bit.op == "and":
            stack += bit.args
        elif bit.op == "xor" and bit.args[1].value and bit.args[0].op == "or":
            stack += map(terms.negate, bit.args[0].args)
        elif not bit.value:
            found.append(bit)
    return found


def overlap(terms: Terms, a: Term, a_size: int, b: Term, b_size: int) -> Term:
    """The bit that says that two spans share a byte."""
    distance = terms.canonical(terms.apply("sub", a.width, a, b))
    return terms.compare("ult", terms.plus(distance, a_size - 1), a_size + b_size - 1)


class Prover:
    """Each `require` method returns only if its claim is proved, and otherwise raises `Open`."""

    def __init__(self, terms: Terms, solver: Solver, pointer_width: int) -> None:
        self.terms, self.solver, self.pointer_width = terms, solver, pointer_width
        self.thorough = False
        """Whether to spend time on bit-vector queries. Without it, z3 sees only linear arithmetic."""
        self.effort = 1_500_000
        """z3's allowance for one query. With rewriting off, bit-vectors have only the clock."""
        self.used: set[str] = set()
        """The alias facts that rewriting has relied on."""
        self.witness: Callable[[str, list[Term]], bool] | None = None
        """Takes z3's place when rewriting is off. It gets a subject and bits that must not all be 1."""
        self.topic = ""
        self._ranges = Ranges(terms)
        self._answers: dict[tuple[frozenset[Term], bool, int], bool] = {}
        self._unknowns: dict[tuple[Term, bool], frozenset[Term]] = {}
        self._variables: dict[Term, frozenset[Term]] = {}

    def obvious(self, known: Known, claim: Term) -> bool:
        """Whether the claim follows without z3."""
        facts = known.facts
        return claim in facts or (
            self.terms.negate(claim) not in facts
            and all(
                part in facts or self._ranges.implies(facts, part) for part in conjuncts(self.terms, claim)
            )
        )

    def holds(self, known: Known, claim: Term) -> bool:
        if self.obvious(known, claim):
            return True
        denial = self.terms.negate(claim)
        if claim.op == "const" or denial in known.facts:
            return False
        bits = self.related(known.facts, denial)
        few = _thinned(bits)
        return (len(few) + 3 < len(bits) and self.impossible(few)) or self.impossible(bits)

    def related(self, facts: Iterable[Term], seed: Term) -> list[Term]:
        """The seed, and the facts that share unknowns with it, directly or through other facts."""
        found, reached, rest = [seed], set(self.unknowns(seed)), list(facts)
        while near := [fact for fact in rest if not reached.isdisjoint(self.unknowns(fact))]:
            rest = [fact for fact in rest if reached.isdisjoint(self.unknowns(fact))]
            found += near
            reached.update(*map(self.unknowns, near))
        return found

    def unknowns(self, term: Term) -> frozenset[Term]:
        """The term's variables. Unless `thorough`, loaded and opaque values count as variables too."""
        key = (term, self.thorough)
        if key not in self._unknowns:
            is_leaf = _is_variable if self.thorough else _is_beyond_arithmetic
            parts = subterms((term,), lambda part: () if is_leaf(part) else part.args)
            self._unknowns[key] = frozenset(filter(is_leaf, parts))
        return self._unknowns[key]

    def variables(self, term: Term) -> frozenset[Term]:
        if term not in self._variables:
            self._variables[term] = frozenset(filter(_is_variable, subterms((term,))))
        return self._variables[term]

    def impossible(self, bits: Sequence[Term], counting: bool = True) -> bool:
        """Whether z3 proves that the bits are never all 1. If `counting`, integers are tried first."""
        key = (frozenset(bits), self.thorough, self.effort)
        if key not in self._answers:
            self._answers[key] = self._ask(bits, counting)
        return self._answers[key]

    def _ask(self, bits: Sequence[Term], counting: bool) -> bool:
        if counting:
            script = IntegerScript(self.terms, bits)
            status = self.solver.check(
                script.text, True, self.effort // (4 if self.terms.rewriting else 1)
            ).status
            if status == "unsat" or not self.thorough or (status == "sat" and script.exact):
                return status == "unsat"
        effort = self.effort if self.terms.rewriting else 0
        for exact in (False, True) if any(map(bitvectors.is_costly, subterms(bits))) else (True,):
            if (
                self.solver.check(bitvectors.script(bits, self.pointer_width, exact), False, effort).status
                == "unsat"
            ):
                return True
        return False

    def require(self, known: Known, claim: Term, subject: str, line: int = 0) -> None:
        if not self.terms.rewriting:
            self._require_of_solver(known, claim, subject, line)
        elif not self.holds(known, claim):
            raise Open(subject, known, claim, line)

    def require_contradiction(self, known: Known) -> None:
        false, subject = self.terms.const(0, 1), "the path cannot be taken"
        if not self.terms.rewriting:
            self._require_of_solver(known, false, subject)
        elif false not in known.facts:
            # Groups of facts that share no unknown are asked about one by one, the latest first.
            rest = list(known.facts)
            while rest:
                group = self.related(rest, rest.pop())
                if self.impossible(list(dict.fromkeys(group))):
                    return
                rest = [fact for fact in rest if fact not in group]
            raise Open(subject, known, false)

    def require_equal(self, known: Known, a: Term, b: Term, subject: str) -> None:
        terms = self.terms
        if a is b and terms.rewriting:
            return
        if a.width != b.width:
            raise Open(subject, known)
        if terms.rewriting:
            if a.width != MEMORY and terms.canonical(a) is terms.canonical(b):
                return
            if self.thorough:
                a, b = normalise(terms, (a, b), self._apart(known))
                if a is b:
                    return
        if a.width == MEMORY and terms.rewriting and (values := _stored_apart(a, b)):
            for x, y in values:
                self.require_equal(known, x, y, subject)
            return
        claim = self._same_bytes(a, b) if a.width == MEMORY else terms.compare("eq", a, b)
        if self.thorough or not terms.rewriting:
            self._require_of_solver(known, claim, subject)
        elif known.facts and all(map(_is_variable, self.unknowns(claim))):
            self.require(known, claim, subject)
        else:
            raise Open(subject, known, claim)

    def _same_bytes(self, a: Term, b: Term) -> Term:
        """The bit that says that two memories agree: wherever either stores, if they start out the same."""
        terms, spans, firsts = self.terms, dict[tuple[Term, int], None](), []
        for memory in (a, b):
            while memory.op == "store":
                memory, address, value = memory.args
                spans[address, value.width] = None
            firsts.append(memory)
        if firsts[0] is not firsts[1]:
            spans = {(terms.variable("address", self.pointer_width), 8): None}
        loads = [
            [terms.node("load", width, memory, address) for memory in (a, b)] for address, width in spans
        ]
        return terms.all_of(terms.compare("eq", x, y) for x, y in loads)

    def require_same_memory(self, known: Known, a: Memory, b: Memory) -> None:
        try:
            for x, y in self.memory_terms(a, b):
                self.require_equal(known, x, y, "memory")
        except Open:
            if not (self.thorough and self.terms.rewriting and any(write.tag for write in a.writes)):
                raise
            # A write without a label is in every view, so views can differ where the memories do not.
            self.require_equal(known, a.term(None), b.term(None), "memory")

    def memory_terms(self, a: Memory, b: Memory) -> Iterator[tuple[Term, Term]]:
        """Pairs that are equal if the memories are. Each written byte lies in the view of its write's tag."""
        tags: dict[Tag, None] = dict.fromkeys(write.tag for write in (*a.writes, *b.writes))
        if not tags or a.first is not b.first or not self.terms.rewriting:
            tags = {None: None}
        return ((a.term(tag), b.term(tag)) for tag in tags)

    def require_safe(self, known: Known, risks: Iterable[Risk]) -> None:
        for cause, line in risks:
            if isinstance(cause, Term):
                self.require(known, self.terms.negate(cause), "a division cannot fault", line)
            elif not (self.terms.rewriting and known.footprint.match(cause)):
                self._require_covered(known, cause, line)

    def _require_covered(self, known: Known, access: Access, line: int) -> None:
        terms = self.terms
        subject = "the original " + (
            "writes all that a store writes" if access.stores else "touches all that a load reads"
        )
        allowing = [other for other in known.footprint.tags if other.stores or not access.stores]
        base, offset = locate(access.address)
        if terms.rewriting:
            missing = set(range(offset, offset + access.size))
            for other in allowing:
                other_base, start = locate(other.address)
                if other_base is base and other.guard in (None, access.guard):
                    missing.difference_update(range(start, start + other.size))
            if not missing:
                return
        byte = terms.variable("byte", self.pointer_width)
        outside = terms.negate(_touches(terms, access, byte, 1))
        claim = terms.any_of([outside, *[_touches(terms, other, byte, 1) for other in allowing]])
        if not self.thorough and terms.rewriting:
            raise Open(subject, known, claim, line)
        self._require_of_solver(known, claim, subject, line)

    def _require_of_solver(self, known: Known, claim: Term, subject: str, line: int = 0) -> None:
        denial = self.terms.negate(claim)
        bits = [*known.facts, denial]
        on_stores = any(term.op == "store" for term in subterms([claim]))
        if on_stores or any(term.op == "store" for term in subterms(known.facts)):
            bits += self.alias_facts(known.footprint)
        if self.witness and not self.terms.rewriting:
            proved = self.witness(self.topic + subject, bits)
        else:
            proved = self.impossible(
                self.related(bits, denial) if self.terms.rewriting else bits, not on_stores
            )
        if not proved:
            raise Open(subject, known, claim, line)

    def alias_facts(self, footprint: Footprint) -> list[Term]:
        """All that the labels of the original's accesses say."""
        terms, facts = self.terms, dict[Term, None]()
        tagged = [(access, tag) for access, tag in (*footprint.tags.items(), *footprint.others) if tag]
        for store, store_tag in tagged:
            self.solver.clock.left()
            for other, tag in tagged if store.stores else ():
                if other is not store and (used := separators(store_tag, tag)):
                    self.used |= used
                    # z3 matches single bytes to its loads with no arithmetic. A certificate wants few facts.
                    size = other.size if self.witness else 1
                    for start in range(0, other.size, size):
                        both = _touches(terms, store, terms.plus(other.address, start), size)
                        facts[terms.negate(terms.all_of([both, other.guard] if other.guard else [both]))] = (
                            None
                        )
        return list(facts)

    def _apart(self, known: Known) -> Callable[[Term, int, Term, int], bool]:
        tags: dict[tuple[Term, int, bool], list[Tag]] = {}
        for access, tag in (*known.footprint.tags.items(), *known.footprint.others):
            if tag and access.guard is None:
                for stores in {False, access.stores}:
                    tags.setdefault((access.address, access.size, stores), []).append(tag)
        constrained = frozenset[Term]().union(*map(self.variables, known.facts))

        def apart(address: Term, size: int, stored: Term, stored_size: int) -> bool:
            self.solver.clock.left()
            for tag in tags.get((address, size, False), ()):
                for other in tags.get((stored, stored_size, True), ()):
                    if used := separators(tag, other):
                        self.used |= used
                        return True
            claim = self.terms.negate(overlap(self.terms, address, size, stored, stored_size))
            return self.variables(claim) <= constrained and self.holds(known, claim)

        return apart


def _thinned(bits: list[Term]) -> list[Term]:
    """Of tests that differ only in their constants, the first two and the last. z3 is much faster on few."""
    alike: dict[object, list[Term]] = {}
    for bit in bits:
        test = bit.args[0] if bit.op == "xor" else bit
        alike.setdefault((test.op, *[split(arg)[0] for arg in test.args]), []).append(bit)
    return [bit for group in alike.values() for bit in (*group[:2], *group[2:][-1:])]


def _stored_apart(a: Term, b: Term) -> list[tuple[Term, Term]]:
    """If the memories differ only in the values of the same stores, none of which hides another: those."""
    values, bases, written = [], set(), list[int]()
    while a is not b:
        if not (a.op == b.op == "store" and a.args[1] is b.args[1] and a.args[2].width == b.args[2].width):
            return []
        base, offset = locate(a.args[1])
        bases.add(base)
        written += range(offset, offset + a.args[2].width // 8)
        values.append((a.args[2], b.args[2]))
        a, b = a.args[0], b.args[0]
    return values if len(bases) == 1 and len(set(written)) == len(written) else []


def _touches(terms: Terms, access: Access, address: Term, size: int) -> Term:
    bit = overlap(terms, address, size, access.address, access.size)
    return bit if access.guard is None else terms.apply("and", 1, bit, access.guard)


def _is_variable(term: Term) -> bool:
    return term.op == "var"


def _is_beyond_arithmetic(term: Term) -> bool:
    return term.op in ("var", "load") or term.op[0] == "@" or bitvectors.is_costly(term)
