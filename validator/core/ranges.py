"""Settles the common branch conditions without z3, by the set of values that one sum can take.

Tests of a counter against constants all bound one sum. So do tests of `i + c` against `n`: once `i < n` is
known, `n - i` is their true distance, and `i + c < n` says that it exceeds c, for any c that it is known to
reach. Whatever is not about that sum is left out, which can only make the set larger.
"""

from __future__ import annotations

import math
from collections.abc import Collection

from validator.core.terms import Term, Terms, split
from validator.ir.operations import signed

_Set = list[tuple[int, int]]
"""Sorted, disjoint ranges, each from its first value to the one after its last."""
_Order = tuple[str, Term, Term]
"""`ult` or `slt`, low and high, where it is known that low <= high in that order."""
_MAX_DEPTH = 16  # of and, or and not


class Ranges:
    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._latest: dict[tuple[Term, _Order | None], _Range] = {}

    def implies(self, facts: Collection[Term], claim: Term) -> bool:
        atom = claim
        while atom.op in ("and", "or", "xor"):
            atom = atom.args[0]
        if atom.op not in ("eq", "ult", "slt"):
            return False
        (a, b), order = atom.args, None
        if atom.op == "eq" and _denied(claim) is atom and self._differ_in_low_bits(facts, a, b):
            return True
        if atom.op != "eq" and "const" not in (a.op, b.op):
            order = _first_order(facts, atom)
            if order is None:
                return False
            _, b, a = order
        distance = self._terms.apply("sub", a.width, a, b)
        focus, listed = distance if order else split(distance)[0] or distance, list(facts)
        # A path only adds facts, so as a rule the set found for the last claim is the one to go on from.
        found = self._latest.get((focus, order))
        if found is None or listed[: len(found.facts)] != found.facts:
            found = self._latest[focus, order] = _Range(self._terms, focus, order)
        return found.proves(listed, claim)

    def _differ_in_low_bits(self, facts: Collection[Term], a: Term, b: Term) -> bool:
        """Whether a - b is not 0, by a known remainder of one of its parts modulo a power of two."""
        terms = self._terms
        gap = terms.apply("sub", a.width, a, b)
        for fact in facts:
            if (
                fact.op != "eq"
                or fact.args[0].op not in ("srem", "urem", "and")
                or fact.args[1].op != "const"
            ):
                continue
            whole, by = fact.args[0].args
            modulus = by.value + (fact.args[0].op == "and")
            if by.op == "const" and modulus.bit_count() == 1 and whole.width == a.width:
                for sign in (1, -1):
                    parts, rest = terms.linear(terms.apply("add", a.width, gap, terms.times(whole, -sign)))
                    step = math.gcd(modulus, *parts.values())
                    if (rest + sign * fact.args[1].value) % step:
                        return True
        return False


def _denied(bit: Term) -> Term | None:
    return bit.args[0] if bit.op == "xor" and bit.args[1].value == 1 else None


def _first_order(facts: Collection[Term], atom: Term) -> _Order | None:
    bases = {split(arg)[0] for arg in atom.args}
    for fact in facts:
        order = _denied(fact) or fact
        if order.op == atom.op and {split(arg)[0] for arg in order.args} == bases:
            low, high = order.args if order is fact else order.args[::-1]
            return order.op, low, high
    return None


class _Range:
    def __init__(self, terms: Terms, focus: Term, order: _Order | None) -> None:
        """With an `order`, `focus` is its high less its low."""
        self._terms, self._order, self._width, self._size = terms, order, focus.width, 1 << focus.width
        self._parts, self._offset = terms.linear(focus)
        self._negated = {part: self._size - factor for part, factor in self._parts.items()}
        self._values: _Set = [(0, self._size)]
        self.facts: list[Term] = []
        """Those that the values obey."""

    def proves(self, facts: list[Term], claim: Term) -> bool:
        """`facts` must start with those that have been given before."""
        new, self.facts = facts[len(self.facts) :], facts
        # A later fact may give the reach that an earlier one needs.
        for some in (new, facts) if self._order else (new,):
            for fact in some:
                if (values := self._where(fact, 0)) is not None:
                    self._values = _both(self._values, values)
            if (values := self._where(claim, 0)) is not None and not _both(self._values, self._rest(values)):
                return True
        return not self._values

    def _where(self, bit: Term, depth: int) -> _Set | None:
        """Among the values still possible, exactly those for which the bit is 1."""
        if bit.op in ("eq", "ult", "slt"):
            return self._compared(bit.op, *bit.args) if bit.args[0].width == self._width else None
        negation = _denied(bit) is not None
        if depth > _MAX_DEPTH or not (negation or bit.op in ("and", "or")):
            return None
        left = self._where(bit.args[0], depth + 1)
        if left is None or negation:
            return None if left is None else self._rest(left)
        right = self._where(bit.args[1], depth + 1)
        if right is None:
            return None
        return (
            _both(left, right) if bit.op == "and" else self._rest(_both(self._rest(left), self._rest(right)))
        )

    def _compared(self, op: str, a: Term, b: Term) -> _Set | None:
        least = self._size // 2 if op == "slt" else 0
        if op == "eq":
            return self._arc(self._terms.apply("sub", a.width, a, b), 0, 1)
        if b.op == "const":
            return self._arc(a, least, (b.value - least) % self._size)
        if a.op == "const":
            return self._arc(b, a.value + 1, (least - 1 - a.value) % self._size)
        if (closed := self._closed(op, a, b)) is not None:
            return self._rest([(0, closed + 1)])
        if (closed := self._closed(op, b, a)) is not None:
            return [(0, closed)] if closed else []
        return None

    def _closed(self, op: str, low: Term, high: Term) -> int | None:
        """By how much the two have moved toward each other, if that is too little for either to wrap."""
        if self._order is None or op != self._order[0] or not self._values:
            return None
        (a, m), (b, n), (c, p), (d, q) = map(split, (low, self._order[1], self._order[2], high))
        up, down = signed(self._width, (m - n) % self._size), signed(self._width, (p - q) % self._size)
        return (
            up + down if a is b and c is d and up >= 0 <= down and up + down <= self._values[0][0] else None
        )

    def _arc(self, term: Term, start: int, length: int) -> _Set | None:
        """The values of the focus for which the term is one of `length` values from `start` on, wrapping."""
        parts, offset = self._terms.linear(term)
        if parts == self._parts:
            start += self._offset - offset
        elif parts == self._negated:
            start = self._offset + offset - start - length + 1
        else:
            return None
        start %= self._size
        if start + length <= self._size:
            return [(start, start + length)] if length else []
        return [(0, start + length - self._size), (start, self._size)]

    def _rest(self, values: _Set) -> _Set:
        edges = [0, *[edge for span in values for edge in span], self._size]
        return [(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True) if start < stop]


def _both(a: _Set, b: _Set) -> _Set:
    return [(max(p, r), min(q, s)) for p, q in a for r, s in b if p < s and r < q]
