"""Asks z3 for an initial state on which an open obligation fails, with as short a run as can be had."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from heapq import heappop, heappush
from itertools import count

from validator.core import bitvectors
from validator.core.cutpoints import ORIGINAL
from validator.core.integers import IntegerScript
from validator.core.solver import Solver
from validator.core.terms import Term, subterms
from validator.ir.interpreter import Input, byte_addresses
from validator.search.counters import comparisons, difference
from validator.search.explore import Explorer
from validator.search.inputs import Inputs
from validator.search.stepping import Stuck

_LADDER = (4, 32, 1 << 9, 1 << 13, 1 << 17, 1 << 20)  # bounds on how far a loop's counter is from its end
_EFFORT = 10_000_000
_SMALL = 1 << 12
_MAX_UNROLLING_STEPS = 300
_Values = dict[Term, int]


class Models:
    def __init__(self, explorer: Explorer, inputs: Inputs, solver: Solver) -> None:
        self._explorer, self._inputs, self._solver = explorer, inputs, solver
        self._terms, self._initial = explorer.terms, explorer.proof.initial

    def of(self, stuck: Stuck, linear_only: bool) -> Iterator[tuple[Input, int]]:
        """Partial inputs, each with a bound on its trips."""
        known, claim, prover = stuck.failure.known, stuck.failure.claim, self._explorer.prover
        everything = [*known.facts, *([self._terms.negate(claim)] if claim else [])]
        if not everything:
            return
        linear = IntegerScript(self._terms, everything).exact
        if linear_only and not linear:
            return
        if not linear:
            everything[:0] = prover.alias_facts(known.footprint)
        near = prover.related(everything[:-1], everything[-1])
        costly = not linear and any(map(bitvectors.is_costly, subterms(everything)))
        for exact in (False, True)[: 1 + costly]:
            for bits in (near, everything)[: 1 + (len(near) < len(everything))]:
                if found := self._smallest(stuck, bits, linear, exact):
                    yield found

    def _smallest(
        self, stuck: Stuck, bits: list[Term], linear: bool, exact: bool
    ) -> tuple[Input, int] | None:
        def ask(more: Sequence[Term]) -> _Values | None:
            return self._ask([*bits, *more], linear, exact)

        if ask(()) is None:
            return None
        low, values = -1, None
        for high in _LADDER:
            if (values := ask(self._short(stuck, high))) is not None:
                break
            low = high
        if values is None:
            return None
        while high - low > 1 and (linear or high > _LADDER[0]):
            middle = (low + high) // 2
            if (fewer := ask(self._short(stuck, middle))) is None:
                low = middle
            else:
                high, values = middle, fewer
        chosen, present = (
            self._short(stuck, high),
            frozenset[Term]().union(*map(self._explorer.prover.variables, bits)),
        )
        for wishes in self._wishes(present, high):
            for wish in wishes:
                if (nicer := ask([*chosen, wish])) is not None:
                    chosen, values = [*chosen, wish], nicer
                    break
        return self._input(values, present), high

    def _short(self, stuck: Stuck, bound: int) -> list[Term]:
        """Bits that say that the loops have gone round, and will go round, at most about `bound` times."""
        explorer, terms = self._explorer, self._terms
        variables = frozenset[Term]().union(*map(explorer.prover.variables, stuck.failure.known.facts))
        bits = [
            terms.compare("ule", k, bound)
            for k in explorer.counts
            if k in variables and bound >> k.width == 0
        ]
        for visit in {visit.block: visit for visit in stuck.goal.paths[ORIGINAL] if visit.condition}.values():
            staying = explorer.original.staying_way(visit.block)
            if staying is None or visit.condition is None:
                continue
            gaps = [difference(terms, comparison) for comparison in comparisons(visit.condition)]
            small = [
                terms.compare("ule", terms.plus(gap, bound), 2 * bound)
                for gap in gaps
                if 2 * bound >> gap.width == 0 and all(term.op != "load" for term in subterms([gap]))
            ]
            if small:
                bits.append(terms.any_of([explorer.proof.test(visit, 1 - staying), *small]))
        return bits

    def _wishes(self, present: frozenset[Term], trips: int) -> Iterator[list[Term]]:
        """For each register that matters, nice values, the nicest first."""
        terms, arrays = self._terms, self._inputs.arrays(trips)
        for name in sorted(self._inputs.names, key=lambda name: name not in arrays):
            variable = self._initial.get(name)
            if variable is None or variable not in present:
                continue
            if name in arrays:
                yield [
                    terms.compare("eq", variable, arrays[name]),
                    terms.compare("ule", variable, max(arrays.values()) * 2),
                ]
            else:
                yield [
                    terms.compare("ule", variable, most)
                    for most in (0, 16, _SMALL)
                    if most >> variable.width == 0
                ]

    def _ask(self, bits: list[Term], linear: bool, exact: bool) -> _Values | None:
        if linear:
            script = IntegerScript(self._terms, bits)
            symbols, text = script.free, script.text
        else:
            inside = subterms(bits)
            functions = [term for term in inside if term.op == "load" or term.op[0] == "@"]
            shown = {
                *[t for t in inside if t.op == "var"],
                *functions,
                *[arg for term in functions for arg in term.args],
            }
            symbols = {
                term: f"v{term.serial}" for term in sorted(shown, key=lambda term: term.serial) if term.width
            }
            text = bitvectors.script(bits, self._explorer.prover.pointer_width, exact) + "".join(
                f"(declare-const {name} (_ BitVec {term.width}))(assert (= {name} {bitvectors.symbol(term)}))"
                for term, name in symbols.items()
            )
        answer = self._solver.check(
            text, linear, _EFFORT, {name: 0 if linear else term.width for term, name in symbols.items()}
        )
        if answer.status != "sat":
            return None
        return {term: answer.values[name] % (1 << term.width) for term, name in symbols.items()}

    def _input(self, values: Mapping[Term, int], present: frozenset[Term]) -> Input:
        registers = {name: values[v] for name, v in self._initial.items() if v in values and v in present}
        memory: dict[int, int] = {}
        opaque = {}
        for term, value in values.items():
            if term.op == "load" and term.args[1] in values:
                span = byte_addresses(values[term.args[1]], term.width // 8, term.args[1].width)
                for address, byte in zip(span, value.to_bytes(len(span), "little"), strict=True):
                    memory.setdefault(address, byte)
            elif term.op[0] == "@" and all(arg in values for arg in term.args):
                position, name = term.op[1:].split(":", 1)
                opaque[name, int(position), term.width, tuple(values[arg] for arg in term.args)] = value
        return Input(registers, memory, opaque)


def unrolled_failures(explorer: Explorer) -> Iterator[Stuck]:
    """What stays open when the programs are followed from their start with no cuts, shortest first."""
    serial = count()
    queue = [(0, next(serial), explorer.proof.root)]
    for _ in range(_MAX_UNROLLING_STEPS):
        if not queue:
            return
        length, _, goal = heappop(queue)
        try:
            for following in explorer.step(goal, ask=True):
                heappush(queue, (length + 1, next(serial), following))
        except Stuck as stuck:
            yield stuck
