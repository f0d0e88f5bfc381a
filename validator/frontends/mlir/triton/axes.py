"""Which neighbouring elements of a tensor are equal or consecutive, and what divides them.

Each number is a power of two, and pointers count in elements. Hints are believed. A signed run is taken not
to be negative where it is divided, and not to wrap where it is extended: Triton's lowering of a load does so.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from math import gcd, prod
from typing import NamedTuple

from validator.frontends.deadline import tick
from validator.frontends.mlir.modules import located
from validator.frontends.mlir.triton.nodes import Block, Kernel, Node, TileType
from validator.frontends.mlir.triton.tiles import RESIZES, literal_bits
from validator.ir import Source

HINTS = ("tt.contiguity", "tt.divisibility", "tt.constancy")
_ANY = 1 << 32


class Axis(NamedTuple):
    """Along one dimension. A group of `n` elements starts at a position that `n` divides."""

    run: int = 1
    """In groups of so many, each element is one more than the last."""
    start: int = 1
    """Divides the first element of each such group."""
    same: int = 1
    """In groups of so many, the elements are equal."""

    def start_of(self, size: int) -> int:
        """What divides the first element of each group of another size."""
        return self.start if size >= self.run else gcd(self.start, size)

    def meet(self, other: Axis, choice: int = _ANY) -> Axis:
        """Of a tensor that takes each group of `choice` elements from either."""
        run = gcd(self.run, other.run, choice)
        return Axis(run, gcd(self.start_of(run), other.start_of(run)), gcd(self.same, other.same, choice))


class Facts(NamedTuple):
    axes: tuple[Axis, ...] = ()
    """A scalar has one. Of those that are missing, nothing is known."""
    value: int | None = None
    """Of every element."""

    @property
    def multiple(self) -> int:
        """Divides every element."""
        return max((axis.start_of(1) for axis in self.axes), default=1)

    def along(self, dimension: int) -> Axis:
        return self.axes[dimension] if 0 <= dimension < len(self.axes) else Axis(start=self.multiple)


_POISON = Facts((Axis(_ANY, _ANY, _ANY),) * 8)
"""The proof sees to it that no address depends on it."""


def _power_in(number: int) -> int:
    return gcd(number, _ANY)


def _meet(a: Facts, b: Facts) -> Facts:
    return Facts(tuple(map(Axis.meet, a.axes, b.axes)), a.value if a.value == b.value else None)


def _each(kind: TileType, axis: Callable[[int], Axis], value: int | None = None) -> Facts:
    fitted = []
    for n, size in enumerate(kind.shape or (1,)):
        found = axis(n)
        run = gcd(found.run, size, 1 << kind.width - 1)
        start = found.start_of(run) if run == 1 else gcd(found.start, run)
        fitted.append(Axis(run, _power_in(start), gcd(found.same, size)))
    return Facts(tuple(fitted), value)


def _sum(a: Axis, b: Axis, subtracting: bool = False) -> Axis:
    run = max(gcd(a.run, b.same), 1 if subtracting else gcd(a.same, b.run))
    return Axis(run, gcd(a.start_of(run), b.start_of(run)), gcd(a.same, b.same))


def _binary(name: str, left: Facts, right: Facts, dimension: int) -> Axis:
    a, b = left.along(dimension), right.along(dimension)
    same, amount = gcd(a.same, b.same), right.value if right.value and 0 < right.value < 32 else 0
    between = gcd(a.run, a.start, b.same, right.multiple)  # no multiple of `right` cuts such a group
    match name:
        case "addi" | "addptr" | "subi":
            return _sum(a, b, name == "subi")
        case "muli" | "divsi" | "divui" if right.value == 1:
            return a
        case "muli":
            return b if left.value == 1 else Axis(1, left.multiple * right.multiple, same)
        case "divsi" | "divui":
            exact = right.value and right.value > 0 and left.multiple % right.value == 0
            return Axis(1, left.multiple // right.multiple if exact else 1, max(same, between))
        case "remsi" | "remui":
            return Axis(between, gcd(a.start_of(between), right.multiple), same)
        case "shli":
            return Axis(1, left.multiple << amount, same)
        case "shrsi" | "shrui" if amount:
            return Axis(1, max(left.multiple >> amount, 1), max(same, gcd(a.run, a.start, 1 << amount)))
        case "andi":
            return Axis(1, max(left.multiple, right.multiple), same)
        case "ori" | "xori":
            return Axis(1, gcd(left.multiple, right.multiple), same)
        case "minsi" | "minui" | "maxsi" | "maxui":
            return a.meet(b)
        case "slt" | "ult" | "sge" | "uge":
            return Axis(same=max(same, between))
        case "sgt" | "ugt" | "sle" | "ule":
            return _binary("slt", right, left, dimension)
    return Axis(same=same)


def _dimensions_kept(before: Sequence[int], after: Sequence[int]) -> dict[int, int]:
    """Those of a reshaped tensor whose neighbours were neighbours before, and along which."""
    strides = {prod(before[n + 1 :]): n for n, size in enumerate(before) if size > 1}
    return {n: strides.get(prod(after[n + 1 :]), -1) for n, size in enumerate(after) if size > 1}


def _computed(node: Node, kind: TileType, given: Sequence[Facts]) -> Facts:
    first, source = given[0] if given else Facts(), node.types[0]
    match node.name, len(given):
        case name, _ if name == "ub.poison" or (_POISON in given and name not in ("arith.select", "tt.load")):
            return _POISON
        case "arith.constant", 0 if (value := literal_bits(node)) is not None:
            return _each(kind, lambda _: Axis(1, _power_in(value), _ANY), value)
        case "tt.make_range", 0:
            return _each(kind, lambda _: Axis(_ANY, _power_in(node.number("start"))))
        case "tt.splat" | "tt.unsplat", 1:
            return _each(kind, lambda _: Axis(1, first.multiple, _ANY), first.value)
        case "tt.broadcast", 1:
            spread = Axis(1, first.multiple, _ANY)
            return _each(
                kind, lambda n: spread if source.shape[n : n + 1] == (1,) else first.along(n), first.value
            )
        case "tt.expand_dims", 1:
            new = node.number("axis")
            return _each(kind, lambda n: first.along(-1 if n == new else n - (n > new)), first.value)
        case "tt.trans", 1:
            order = dict(enumerate(node.numbers("order")))
            return _each(kind, lambda n: first.along(order.get(n, -1)), first.value)
        case "tt.reshape", 1 if "allow_reorder" not in node.words:
            kept = _dimensions_kept(source.shape, kind.shape)
            return _each(kind, lambda n: first.along(kept.get(n, -1)), first.value)
        case "ttg.convert_layout", 1:
            return first
        case name, 1 if name in RESIZES:
            return _each(kind, first.along)
        case "tt.int_to_ptr" | "tt.bitcast" | "tt.ptr_to_int", 1:
            ours, theirs = (each.pointee.bytes if each.is_pointer else 1 for each in (kind, source))
            multiple = max(first.multiple * theirs // ours, 1)
            return _each(
                kind, first.along if ours == theirs else lambda n: Axis(1, multiple, first.along(n).same)
            )
        case "arith.select", 3:
            whole = len(node.types) == 1
            return _each(
                kind,
                lambda n: given[1].along(n).meet(given[2].along(n), _ANY if whole else first.along(n).same),
            )
        case name, 2 if name.startswith(("arith.", "tt.addptr")) and not source.is_float:
            operation = node.words[0] if name == "arith.cmpi" else name.partition(".")[2]
            return _each(kind, lambda n: _binary(operation, first, given[1], n))
        case name, _ if given and name.startswith(("arith.", "math.", "tt.load")):
            return _each(kind, lambda n: Axis(same=gcd(*[each.along(n).same for each in given])))
    return Facts()


def _by_dimension(hint: str, rank: int) -> dict[int, int]:
    """`dense<16>` stands for the same number in each."""
    numbers = [_power_in(int(each) or 1) for each in re.findall(r"\d{1,18}", hint.partition(":")[0])]
    return dict(enumerate(numbers * max(rank, 1) if hint.startswith("dense") else numbers))


def _promised(texts: Sequence[str], kind: TileType, facts: Facts) -> Facts:
    """With the three `HINTS`, of which each has a number for each dimension, or is empty."""
    runs, starts, sames = (_by_dimension(text, len(kind.shape)) for text in texts)
    unit = kind.pointee.bytes if kind.is_pointer else 1

    def axis(n: int) -> Axis:
        known, run = facts.along(n), runs.get(n, facts.along(n).run)
        start = max(starts.get(n, 1) // unit, known.start_of(run))
        return Axis(run, start, max(sames.get(n, 1), known.same))

    return _each(kind, axis, facts.value)


def _implies(known: Facts, promised: Facts) -> bool:
    return all(axis.meet(known.along(n)) == axis for n, axis in enumerate(promised.axes))


class Axes:
    """Raises `Refused` and `InputError`."""

    def __init__(self, kernel: Kernel, source: Source) -> None:
        self._source = source
        self.operands: dict[Node, list[Facts]] = {}
        self.unproved: set[Node] = set()
        """Those whose hints say more than follows from their operands."""
        self._values: dict[str, Facts] = {}
        arguments = []
        for n, kind in enumerate(kernel.inputs):
            said = dict(
                text.split(" = ")[:2]
                for on, text in kernel.remarks
                if on == f"argument {n}" and " = " in text
            )
            arguments.append(_promised(["", said.get("tt.divisibility", ""), ""], kind, Facts()))
        self._block(kernel.body, arguments)

    def _define(self, names: Sequence[str], values: Iterable[Facts]) -> None:
        self._values.update(zip([name.removesuffix("#0") for name in names], values, strict=False))

    def _block(self, block: Block, arguments: Sequence[Facts]) -> list[Facts]:
        """Gives what is yielded."""
        self._define(block.arguments, arguments)
        given: list[Facts] = []
        for node in block.nodes:
            with located(self._source, node.line):
                given = self._operate(node)
        return given

    def _operate(self, node: Node) -> list[Facts]:
        """Gives the operands. What is not well formed is left to the lifter to report."""
        self.operands[node] = given = [
            self._values.get(name.removesuffix("#0"), Facts()) for name in node.operands
        ]
        results = self._results(node, given)
        if node.results and not node.attributes.keys().isdisjoint(HINTS):
            hints, known = [node.attributes.get(each, "") for each in HINTS], results
            results = [_promised(hints, *each) for each in zip(node.result_types, known, strict=False)]
            self.unproved.update([] if all(map(_implies, known, results)) else [node])
        self._define(node.results, results + [Facts()] * (len(node.results) - len(results)))
        return given

    def _results(self, node: Node, given: list[Facts]) -> list[Facts]:
        if node.name == "scf.if" and node.blocks:
            return list(reduce(_meet_all, [self._block(arm, ()) for arm in node.blocks]))
        if node.name == "scf.for" and node.blocks and given[2:]:
            index = Facts((Axis(start=gcd(given[0].multiple, given[2].multiple)),))
            return _settled(given[3:], lambda carried: self._block(node.blocks[0], [index, *carried]))
        if node.name == "scf.while" and len(node.blocks) == 2:
            before, after = node.blocks
            _settled(given, lambda carried: self._block(after, self._block(before, carried)[1:]))
            return self.operands[before.nodes[-1]][1:] if before.nodes else []
        if len(node.results) == 1 and node.types:
            return [_computed(node, node.result_types[0], given)]
        return [Facts()] * len(node.results)


def _meet_all(ours: Sequence[Facts], theirs: Sequence[Facts]) -> list[Facts]:
    return list(map(_meet, ours, theirs))


def _settled(carried: list[Facts], once: Callable[[list[Facts]], list[Facts]]) -> list[Facts]:
    while (weaker := _meet_all(carried, once(carried))) != carried:
        tick()
        carried = weaker
    return carried
