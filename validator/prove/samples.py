"""Concrete values that meet a path's facts. They tell what is worth asking z3 to prove.

Most questions of a search have the answer no, and a small change to a sample shows that sooner than z3.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from validator.core.integers import NONLINEAR, IntegerScript
from validator.core.prover import Prover
from validator.core.solver import Solver
from validator.core.terms import Term, is_sum, subterms
from validator.ir.operations import OPERATIONS, signed
from validator.limits import Budget

Sample = dict[Term, int]
"""The values chosen for variables and data, and whatever has been worked out from those."""
_KEPT = 6  # the latest samples; older ones are as a rule of paths that are done with
_REPAIRS = 10
_GAPS = {("eq", 1): 0, ("eq", 0): 1, ("slt", 1): -1, ("slt", 0): 0, ("ult", 1): -1, ("ult", 0): 0}
"""Left less right, for a comparison to be just true or just false."""


def is_data(term: Term) -> bool:
    """Whether arithmetic on counters cannot see into the term."""
    return term.op != "const" and (term.op not in OPERATIONS or OPERATIONS[term.op].shape == "float")


def value(term: Term, sample: Sample) -> int:
    """What the sample has not chosen is 0."""
    if term not in sample:
        for part in subterms((term,), lambda part: () if part in sample or is_data(part) else part.args):
            if part not in sample:
                sample[part] = part.value if not part.args or is_data(part) else _computed(part, sample)
    return sample[term]


def _computed(term: Term, sample: Sample) -> int:
    result = OPERATIONS[term.op].value(term.args[-1].width, *map(sample.__getitem__, term.args))
    return result & (1 << term.width) - 1


class SamplingProver(Prover):
    """Proves no more than the core's own prover does."""

    def __init__(self, solver: Solver, pointer_width: int, budget: Budget) -> None:
        super().__init__(solver, pointer_width, budget)
        self._samples: list[Sample] = [{}]
        self._leaves: dict[Term, frozenset[Term]] = {}
        self._slopes: dict[Term, dict[Term, int]] = {}
        self.most = budget
        """The largest that it has had."""

    @contextmanager
    def spending(self, budget: Budget) -> Iterator[None]:
        """A larger budget, for a while."""
        usual, answers = self.budget, self._answers
        self.budget, self.most, self._answers = budget, budget, {}
        try:
            yield
        finally:
            self.budget, self._answers = usual, answers

    def impossible(self, bits: Sequence[Term], counting: bool = True) -> bool:
        # A sample takes loads for unrelated, which a thorough query does not.
        plain = not self.budget.thorough or all(leaf.op == "var" for bit in bits for leaf in self.leaves(bit))
        return not (plain and self._found(bits)) and super().impossible(bits, counting)

    def leaves(self, term: Term) -> frozenset[Term]:
        if term not in self._leaves:
            parts = subterms((term,), lambda part: () if is_data(part) else part.args)
            self._leaves[term] = frozenset(filter(is_data, parts))
        return self._leaves[term]

    def samples(self, bits: Collection[Term]) -> list[Sample]:
        """Some on which the bits are all 1: at least one, unless z3 finds none."""
        if found := self._found(bits):
            return found
        script = IntegerScript(self.terms, list(bits), products=True)
        answer = self.solver.check(
            script.text, True, self.budget.effort // 4, dict.fromkeys(script.free.values(), 0)
        )
        if answer.status != "sat":
            return []
        chosen = {term: name for term, name in script.free.items() if term.op not in NONLINEAR}
        return self._keep({term: answer.values[name] % (1 << term.width) for term, name in chosen.items()})

    def _keep(self, sample: Sample) -> list[Sample]:
        self._samples = [sample, *self._samples[:_KEPT]]
        return [sample]

    def _found(self, bits: Collection[Term]) -> list[Sample]:
        """Those in hand, or else one made from the latest by mending one false comparison after another."""
        if found := [each for each in self._samples if all(value(bit, each) for bit in bits)]:
            return found
        sample, moved = self._samples[0], dict[Term, int]()
        for repair in range(1, _REPAIRS + 1):
            false = next((bit for bit in bits if not value(bit, sample)), None)
            if false is None:
                return self._keep(sample)
            test, wanted = (false.args[0], 0) if false.op == "xor" and false.args[1].value else (false, 1)
            if (test.op, wanted) not in _GAPS or not (slopes := self._slopes_of(test)):
                break
            leaf = min(slopes, key=lambda each: (moved.get(each, 0), -each.serial))
            left, right = (signed(arg.width, sample[arg]) for arg in test.args)
            distance, slope = _GAPS[test.op, wanted] - (left - right), slopes[leaf]
            steps = -(-abs(distance) // abs(slope)) * (1 if (distance > 0) == (slope > 0) else -1)
            chosen = {each: sample[each] for bit in bits for each in self.leaves(bit) if each in sample}
            sample, moved[leaf] = chosen | {leaf: (sample[leaf] + steps) % (1 << leaf.width)}, repair
        return []

    def _slopes_of(self, test: Term) -> dict[Term, int]:
        """By how much left less right grows with each leaf, while nothing wraps."""
        if test not in self._slopes:
            slopes, pending = dict[Term, int](), [(test.args[0], 1), (test.args[1], -1)]
            while pending:
                term, factor = pending.pop()
                if is_data(term):
                    slopes[term] = slopes.get(term, 0) + factor
                elif is_sum(term):
                    parts = self.terms.linear(term)[0]
                    pending += [(part, factor * signed(term.width, by)) for part, by in parts.items()]
                elif term.op in ("sext", "zext", "trunc"):
                    pending.append((term.args[0], factor))
            self._slopes[test] = {leaf: slope for leaf, slope in slopes.items() if slope}
        return self._slopes[test]
