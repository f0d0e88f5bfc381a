"""Settles the common branch conditions without z3, by the set of values that one sum can take.

Tests of a counter against constants all bound one sum. So do tests of `i + c` against `n`: once `i < n` is
known, `n - i` is their true distance, and `i + c < n` says that it exceeds c, for any c that it is known to
reach. Whatever is not about that sum is left out, which can only make the set larger.
"""

from __future__ import annotations

from collections.abc import Collection

from validator.core.terms import Term, Terms, split
from validator.ir.operations import signed

_Set = list[tuple[int, int]]
"""Sorted, disjoint ranges, each from its first value to the one after its last."""
_MAX_DEPTH = 16  # of and, or and not


def implies(terms: Terms, facts: Collection[Term], claim: Term) -> bool:
    atom = claim
    while atom.op in ("and", "or", "xor"):
        atom = atom.args[0]
    if atom.op not in ("eq", "ult", "slt"):
        return False
    a, b = atom.args
    if atom.op == "eq" or "const" in (a.op, b.op):
        return _Range(terms, terms.apply("sub", a.width, a, b), None).proves(facts, claim)
    bases = {split(a)[0], split(b)[0]}
    for fact in facts:
        denied = fact.op == "xor" and fact.args[1].value == 1
        order = fact.args[0] if denied else fact
        if order.op == atom.op and {split(arg)[0] for arg in order.args} == bases:
            low, high = order.args[::-1] if denied else order.args
            return _Range(terms, terms.apply("sub", a.width, high, low), (order.op, low, high)).proves(
                facts, claim
            )
    return False


class _Range:
    def __init__(self, terms: Terms, focus: Term, order: tuple[str, Term, Term] | None) -> None:
        """With an `order`, it is known that low <= high in that order, and `focus` is high - low."""
        self._terms, self._order, self._width, self._size = terms, order, focus.width, 1 << focus.width
        self._parts, self._offset = terms.linear(focus)
        self._negated = {part: self._size - factor for part, factor in self._parts.items()}
        self._values: _Set = [(0, self._size)]

    def proves(self, facts: Collection[Term], claim: Term) -> bool:
        for _ in range(2 if self._order else 1):  # a later fact may give the reach that an earlier one needs
            for fact in facts:
                if (values := self._where(fact, 0)) is not None:
                    self._values = _both(self._values, values)
            if (values := self._where(claim, 0)) is not None and not _both(self._values, self._rest(values)):
                return True
        return not self._values

    def _where(self, bit: Term, depth: int) -> _Set | None:
        """Among the values still possible, exactly those for which the bit is 1."""
        if bit.op in ("eq", "ult", "slt"):
            return self._compared(bit.op, *bit.args) if bit.args[0].width == self._width else None
        negation = bit.op == "xor" and bit.args[1].value == 1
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
