"""A peeled epilog works out its trip count, and from that its index, by a division that z3 cannot follow."""

from __future__ import annotations

from typing import NamedTuple

from validator.frontends.isa.bits import Bits
from validator.frontends.mlir.values import Code


class Quotient(NamedTuple):
    """`dividend / divisor + before`, and if `after` is given, the larger of that and 0, plus `after`."""

    dividend: Bits
    divisor: Bits
    before: int = 0
    after: int | None = None

    def then(self, operation: str, constant: int) -> Quotient | None:
        if operation == "maxsi" and constant == 0 and self.after is None:
            return self._replace(after=0)
        if operation not in ("addi", "subi"):
            return None
        added = constant if operation == "addi" else -constant
        if self.after is None:
            return self._replace(before=self.before + added)
        return self._replace(after=self.after + added)

    def is_at_least(self, least: int) -> Bits | None:
        if self.before or self.after is not None or least <= 0:
            return None
        width = 2 * self.dividend.width
        wide, bound = self.dividend.sext(width), self.divisor.sext(width) * least
        return self.divisor.test("sgt", 0).select(wide.test("sge", bound), wide.test("sle", bound))

    def times_divisor(self, code: Code, travelled: Bits) -> Bits | None:
        """A loop that steps by the divisor has `travelled` a multiple of it, which is twice as wide.

        If the clamped quotient is that loop's number of trips, the product needs no division.
        """
        width = self.divisor.width
        if self.after is None or not -(1 << width - 1) < self.before <= 0:
            return None
        dividend, step = self.dividend.sext(2 * width), self.divisor.sext(2 * width)
        rest = dividend + step * self.before - travelled
        counts = (
            dividend.test("sge", 0) & rest.test("slt", step) & (rest.test("sge", 0) | travelled.test("eq", 0))
        )
        name = f"multiple {self.before} {self.after} {width}"
        otherwise = code.uninterpreted(name, width, self.dividend, self.divisor)
        return counts.select(travelled.zext(width) + self.divisor * self.after, otherwise)
