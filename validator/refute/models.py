"""Asks z3 for an initial state on which an open obligation fails, with as short a run as can be had."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, zip_longest

from validator.core import bitvectors
from validator.core.cutpoints import ORIGINAL, PIPELINED
from validator.core.integers import IntegerScript
from validator.core.memory import Footprint
from validator.core.solver import Answer, Solver
from validator.core.terms import Term, subterms
from validator.ir.interpreter import Input, byte_addresses
from validator.limits import MODEL_EFFORT, MODEL_TRIPS, MODELS_GIVEN_UP
from validator.prove.attempts import Stuck
from validator.prove.counters import comparisons, difference
from validator.prove.draft import Draft
from validator.refute.inputs import Inputs

_LADDER = (1, 8, 64, 1 << 9, 1 << 13, 1 << 17, MODEL_TRIPS)  # how far a loop's counter is from its end
_SINGLE_WISHES = 24
_SMALL = (0, 16, 1 << 12)
_Values = dict[Term, int]


class ImpatientSolver(Solver):
    """Asks nothing more about data once z3 has given up on that a few times."""

    _given_up = 0

    def check(
        self, script: str, integers: bool, effort: int = 0, wanted: Mapping[str, int] | None = None
    ) -> Answer:
        if not integers and self._given_up >= MODELS_GIVEN_UP:
            return Answer("unknown")
        answer = super().check(script, integers, effort, wanted)
        self._given_up += not integers and answer.status == "unknown"
        return answer


class Models:
    def __init__(self, draft: Draft, counts: Sequence[Term], inputs: Inputs, solver: Solver) -> None:
        self._draft, self._counts, self._inputs, self._solver = draft, counts, inputs, solver
        self._terms, self._initial, self._prover = draft.terms, draft.initial, draft.prover
        self._linear: dict[Term, bool] = {}

    def of(self, stuck: Stuck, linear_only: bool) -> Iterator[tuple[Input, int]]:
        """Partial inputs, each with a bound on its trips."""
        known, claim, prover = stuck.failure.known, stuck.failure.claim, self._prover
        everything = [*known.facts, *([self._terms.negate(claim)] if claim else [])]
        if not everything or (linear_only and not self._is_linear(everything[-1])):
            return
        near = prover.related(everything[:-1], everything[-1])
        for bits in (near, everything) if len(near) < len(everything) else (near,):
            least = self._shortest(stuck, list(filter(self._is_linear, bits)))
            if least is None:
                continue
            # The data may need a longer run than the counters do.
            longer = (
                [] if linear_only or all(map(self._is_linear, bits)) else [b for b in _LADDER if b > least]
            )
            for bound in (least, *longer):
                wishes = [
                    [self._terms.all_of(part(stuck, few)) for few in (0, 1, 8) if few < bound]
                    for part in (self._near_the_end, self._few_passes)
                ]
                wishes.append(
                    [self._terms.all_of(self._near_the_end(stuck, few, PIPELINED)) for few in _LADDER[1:4]]
                )
                models = self.meeting(
                    [*bits, *self._short(stuck, bound)], known.footprint, bound, linear_only, wishes
                )
                if first := next(models, None):
                    yield from ((model, bound) for model in chain([first], models))
                    break
                if bound == least and longer and self._ask(bits, False, False) is None:
                    break

    def meeting(
        self,
        bits: list[Term],
        footprint: Footprint,
        trips: int,
        linear_only: bool,
        wishes: Sequence[list[Term]] = (),
    ) -> Iterator[Input]:
        """Inputs on which the bits are 1. Counters are settled first, as z3 is quick with them alone.

        Of each list of `wishes`, the first that can be met is met.
        """
        counting = list(filter(self._is_linear, bits))
        values = self._nicest(
            counting, trips, True, True, [list(filter(self._is_linear, each)) for each in wishes]
        )
        if values is None:
            return
        if len(counting) == len(bits) or linear_only:
            yield self._input(values)
            return
        settled = [self._terms.compare("eq", variable, value) for variable, value in values.items()]
        bits = [*bits, *self._prover.alias_facts(footprint)]
        for exact in (False, True) if any(map(bitvectors.is_costly, subterms(bits))) else (False,):
            values = self._nicest([*settled, *bits], trips, False, exact, ())
            if values is None and settled:
                values = self._nicest(bits, trips, False, exact, wishes)
            if values is None:
                return
            yield self._input(values)

    def _is_linear(self, bit: Term) -> bool:
        if bit not in self._linear:
            self._linear[bit] = IntegerScript(self._terms, [bit]).exact
        return self._linear[bit]

    def _shortest(self, stuck: Stuck, bits: list[Term]) -> int | None:
        """The least bound on the run's length that the linear bits allow."""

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
        return high

    def _nicest(
        self, bits: list[Term], trips: int, linear: bool, exact: bool, first: Sequence[list[Term]]
    ) -> _Values | None:
        present = frozenset[Term]().union(*map(self._prover.variables, bits))
        pointers, others = self._wishes(present, trips, linear)
        apart = [wishes[0] for wishes in pointers]
        if apart and (values := self._ask([*bits, *apart], linear, exact)) is not None:
            bits, pointers = [*bits, *apart], []
        elif (values := self._ask(bits, linear, exact)) is None:
            return None
        for wishes in [*first, *self._grouped(pointers), *self._grouped(others)]:
            for wish in wishes:
                if (nicer := self._ask([*bits, wish], linear, exact)) is not None:
                    bits, values = [*bits, wish], nicer
                    break
        return values

    def _grouped(self, wishes: list[list[Term]]) -> list[list[Term]]:
        """Each takes a query of the whole path, so after the first few it is all or none."""
        rest = zip_longest(*[each[::-1] for each in wishes[_SINGLE_WISHES:]])
        together = [self._terms.all_of(filter(None, column)) for column in rest]
        return [*wishes[:_SINGLE_WISHES], together[::-1]]

    def _short(self, stuck: Stuck, bound: int) -> list[Term]:
        """Bits that say that the loops have gone round, and will go round, at most about `bound` times."""
        return self._few_passes(stuck, bound) + self._near_the_end(stuck, bound)

    def _few_passes(self, stuck: Stuck, bound: int) -> list[Term]:
        variables = frozenset[Term]().union(*map(self._prover.variables, stuck.failure.known.facts))
        counts = [count for count in self._counts if count in variables and bound >> count.width == 0]
        return [self._terms.compare("ule", count, bound) for count in counts]

    def _near_the_end(self, stuck: Stuck, bound: int, side: int = ORIGINAL) -> list[Term]:
        terms, bits = self._terms, []
        for visit in {visit.block: visit for visit in stuck.goal.paths[side] if visit.condition}.values():
            staying = self._draft.pair.shapes[side].staying_way(visit.block)
            if staying is None or visit.condition is None:
                continue
            gaps = [difference(terms, comparison) for comparison in comparisons(visit.condition)]
            small = [
                terms.compare("ule", terms.plus(gap, bound), 2 * bound)
                for gap in gaps
                if 2 * bound >> gap.width == 0 and all(term.op != "load" for term in subterms([gap]))
            ]
            if small:
                bits.append(terms.any_of([self._draft.test(visit, 1 - staying), *small]))
        return bits

    def _wishes(
        self, present: frozenset[Term], trips: int, data: bool
    ) -> tuple[list[list[Term]], list[list[Term]]]:
        """Nice values, the nicest first: for each pointer, and for each counter or, with `data`, register."""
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
            elif variable in present and (data or name in self._inputs.steering):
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
            text = bitvectors.script(bits, self._prover.pointer_width, exact) + "".join(
                f"(declare-const {name} (_ BitVec {term.width}))(assert (= {name} {bitvectors.symbol(term)}))"
                for term, name in symbols.items()
            )
        answer = self._solver.check(
            text, linear, MODEL_EFFORT, {name: 0 if linear else term.width for term, name in symbols.items()}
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
