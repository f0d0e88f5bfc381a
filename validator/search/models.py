"""Asks z3 for an initial state on which an open obligation fails, with as short a run as can be had."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from validator.core import bitvectors
from validator.core.cutpoints import ORIGINAL
from validator.core.integers import IntegerScript
from validator.core.memory import Footprint
from validator.core.solver import Solver
from validator.core.terms import Term, subterms
from validator.ir.interpreter import Input, byte_addresses
from validator.search.counters import comparisons, difference
from validator.search.explore import Explorer
from validator.search.inputs import Inputs
from validator.search.stepping import Stuck

_LADDER = (1, 8, 64, 1 << 9, 1 << 13, 1 << 17, 1 << 20)  # bounds on how far a loop's counter is from its end
_EFFORT = 3_000_000
_SMALL = (0, 16, 1 << 12)
_Values = dict[Term, int]


class Models:
    def __init__(self, explorer: Explorer, inputs: Inputs, solver: Solver) -> None:
        self._explorer, self._inputs, self._solver = explorer, inputs, solver
        self._terms, self._initial = explorer.terms, explorer.proof.initial
        self._linear: dict[Term, bool] = {}

    def of(self, stuck: Stuck, linear_only: bool) -> Iterator[tuple[Input, int]]:
        """Partial inputs, each with a bound on its trips."""
        known, claim, prover = stuck.failure.known, stuck.failure.claim, self._explorer.prover
        everything = [*known.facts, *([self._terms.negate(claim)] if claim else [])]
        if not everything or (linear_only and not self._is_linear(everything[-1])):
            return
        near = prover.related(everything[:-1], everything[-1])
        for bits in (near, everything)[: 1 + (len(near) < len(everything))]:
            shortest = self._shortest(stuck, list(filter(self._is_linear, bits)))
            if shortest:
                short, bound = shortest
                yield from (
                    (model, bound)
                    for model in self.meeting([*bits, *short], known.footprint, bound, linear_only)
                )

    def meeting(
        self, bits: list[Term], footprint: Footprint, trips: int, linear_only: bool
    ) -> Iterator[Input]:
        """Inputs on which the bits are 1. Counters are settled first, as z3 is quick with them alone."""
        counting = list(filter(self._is_linear, bits))
        values = self._nicest(counting, trips, linear=True, exact=True)
        if values is None:
            return
        if len(counting) == len(bits) or linear_only:
            yield self._input(values)
            return
        settled = [self._terms.compare("eq", variable, value) for variable, value in values.items()]
        bits = [*bits, *self._explorer.prover.alias_facts(footprint)]
        for exact in (False, True)[: 1 + any(map(bitvectors.is_costly, subterms(bits)))]:
            for attempt in ([*settled, *bits], bits)[: 1 + bool(settled)]:
                if (values := self._nicest(attempt, trips, False, exact)) is not None:
                    yield self._input(values)
                    break
            else:
                return

    def _is_linear(self, bit: Term) -> bool:
        if bit not in self._linear:
            self._linear[bit] = IntegerScript(self._terms, [bit]).exact
        return self._linear[bit]

    def _shortest(self, stuck: Stuck, bits: list[Term]) -> tuple[list[Term], int] | None:
        """The least bound on the run's length that the linear bits allow, and the bits that say it."""

        def allows(bound: int) -> bool:
            return (
                self._ask([*bits, *filter(self._is_linear, self._short(stuck, bound))], True, True)
                is not None
            )

        high = next(filter(allows, _LADDER), None)
        if high is None:
            return None
        low = max((bound for bound in _LADDER if bound < high), default=high - 1)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if allows(middle) else (middle, high)
        return self._short(stuck, high), high

    def _nicest(self, bits: list[Term], trips: int, linear: bool, exact: bool) -> _Values | None:
        present = frozenset[Term]().union(*map(self._explorer.prover.variables, bits))
        pointers, others = self._wishes(present, trips)
        apart = [wishes[0] for wishes in pointers]
        if apart and (values := self._ask([*bits, *apart], linear, exact)) is not None:
            bits, pointers = [*bits, *apart], []
        elif (values := self._ask(bits, linear, exact)) is None:
            return None
        for wishes in pointers + others * linear:
            for wish in wishes:
                if (nicer := self._ask([*bits, wish], linear, exact)) is not None:
                    bits, values = [*bits, wish], nicer
                    break
        return values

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

    def _wishes(self, present: frozenset[Term], trips: int) -> tuple[list[list[Term]], list[list[Term]]]:
        """For each pointer that matters, and each other register, nice values, the nicest first."""
        compare, arrays = self._terms.compare, self._inputs.arrays(trips)
        pointers, others = [], []
        for name, variable in self._initial.items():
            if variable in present and name in arrays:
                pointers.append(
                    [
                        compare("eq", variable, arrays[name]),
                        compare("ule", variable, 2 * max(arrays.values())),
                    ]
                )
            elif variable in present:
                others.append(
                    [compare("ule", variable, most) for most in _SMALL if most >> variable.width == 0]
                )
        return pointers, others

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

    def _input(self, values: Mapping[Term, int]) -> Input:
        registers = {name: values[v] for name, v in self._initial.items() if v in values}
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
