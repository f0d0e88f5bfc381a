"""Conditions as decision diagrams, so that two which are equal as logic are one number."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

from validator.core.obligations import Open, WithinLimit
from validator.core.terms import Term, subterms
from validator.limits import TRIP_CONDITIONS, TRIP_DECISIONS

NEVER, ALWAYS = 0, 1
_LOGIC = ("and", "or", "xor")


class Guards:
    """Every one-bit term that is not logic counts as free to be 0 or 1, whatever the others are."""

    def __init__(self) -> None:
        self._nodes: list[tuple[int, int, int]] = [(0, NEVER, NEVER), (0, ALWAYS, ALWAYS)]
        """The serial of the bit that it tests, and the guards for 0 and for 1. Older bits come first."""
        self._depths = [0, 0]
        self._numbers: dict[tuple[int, int, int], int] = {}
        self._choices: dict[tuple[int, int, int], int] = {}
        self._of: dict[Term, int] = {}

    def of(self, bit: Term) -> int:
        for term in subterms(
            [bit], lambda each: each.args if each.op in _LOGIC and each not in self._of else ()
        ):
            if term in self._of:
                continue
            if term.op in _LOGIC:
                a, b = (self._of[arg] for arg in term.args)
                if_one = b if term.op == "and" else ALWAYS if term.op == "or" else self.without(ALWAYS, b)
                self._of[term] = self._choose(a, if_one, NEVER if term.op == "and" else b)
            else:
                self._of[term] = term.value if term.op == "const" else self._node(term.serial, NEVER, ALWAYS)
        return self._of[bit]

    def both(self, a: int, b: int) -> int:
        return self._choose(a, b, NEVER)

    def without(self, a: int, b: int) -> int:
        return self._choose(b, NEVER, a)

    def any_of(self, guards: Iterable[int]) -> int:
        return reduce(lambda a, b: self._choose(a, ALWAYS, b), guards, NEVER)

    def _choose(self, test: int, if_one: int, if_zero: int) -> int:
        if test <= ALWAYS or if_one == if_zero:
            return if_one if test else if_zero
        if (if_one, if_zero) == (ALWAYS, NEVER):
            return test
        key = (test, if_one, if_zero)
        if key not in self._choices:
            if len(self._choices) > TRIP_DECISIONS.most:
                raise Open(WithinLimit(str(TRIP_DECISIONS)))
            nodes = [self._nodes[each] for each in key]
            bit = min(node[0] for node in nodes if node[0])
            low = self._choose(*[n[1] if n[0] == bit else each for each, n in zip(key, nodes, strict=True)])
            high = self._choose(*[n[2] if n[0] == bit else each for each, n in zip(key, nodes, strict=True)])
            self._choices[key] = low if low == high else self._node(bit, low, high)
        return self._choices[key]

    def _node(self, bit: int, low: int, high: int) -> int:
        if (bit, low, high) not in self._numbers:
            self._numbers[bit, low, high] = len(self._nodes)
            self._nodes.append((bit, low, high))
            self._depths.append(1 + max(self._depths[low], self._depths[high]))
            if self._depths[-1] > TRIP_CONDITIONS.most:
                raise Open(WithinLimit(str(TRIP_CONDITIONS)))
        return self._numbers[bit, low, high]
