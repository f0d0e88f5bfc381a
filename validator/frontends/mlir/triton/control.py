"""Follows a kernel's loops and branches, and gives a register to each part of a value that they change."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from validator.frontends.deadline import tick
from validator.frontends.isa.bits import Bits
from validator.frontends.mlir.modules import Module, placed
from validator.frontends.mlir.scope import Scope
from validator.frontends.mlir.syntax import Malformed, Unmodelled
from validator.frontends.mlir.triton import tiles
from validator.frontends.mlir.triton.nodes import Block, Kernel, Node
from validator.frontends.mlir.triton.shared import Shared, View
from validator.frontends.mlir.triton.tiles import Tile
from validator.frontends.mlir.values import Code, either
from validator.ir import Branch, Cond, Goto, Label, Statement

Value: TypeAlias = Tile | View
NONE, COMMITTED, UNCOMMITTED = range(3)
"""Which copies may be in flight."""


def _fields(value: Value) -> list[Bits]:
    if isinstance(value, Tile):
        return [value.scalar, value.lanes, value.poison or Bits(value.scalar.code, 0, 1)]
    return [value.index] if value.index else []


def _with_fields(value: Value, fields: Sequence[Bits]) -> Value:
    if isinstance(value, Tile):
        scalar, lanes, poison = fields
        return replace(value, scalar=scalar, lanes=lanes, poison=either([poison]), quotient_of=None)
    return replace(value, index=fields[0] if fields else None)


def outline(value: Value) -> object:
    return str(value.type) if isinstance(value, Tile) else (value.ring, value.index is None, value.steps)


def _state(values: Sequence[Value]) -> list[object]:
    return [([bits.value for bits in _fields(each)], getattr(each, "issued", None)) for each in values]


class Walker(ABC):
    def __init__(self, module: Module, kernel: Kernel, code: Code) -> None:
        self.module, self.kernel, self.code = module, kernel, code
        self.shared = Shared(code, kernel)
        self.scope = Scope[Value]()
        self.region: Block = kernel.body
        self.flying = NONE
        self.dots = 0
        """How many asynchronous dots were issued in this region, for certain, up to here."""
        self.travelled: dict[object, Bits] = {}
        """For each register that a finished loop has stepped by, how far its index went."""
        self.indices: list[Bits] = []
        """Of the loops around this place."""

    @abstractmethod
    def operate(self, node: Node, operands: list[Value]) -> Sequence[Value]: ...

    def run(self, block: Block, arguments: Sequence[Value], terminator: str) -> list[Value]:
        known, outer, results = len(self.scope), (self.region, self.dots, self.travelled), []
        self.region = block
        self.scope.define(block.arguments, arguments)
        for node in block.nodes:
            tick()
            self.code.line = node.line
            try:
                operands = [self.scope.value(name) for name in node.operands]
                if node.name == terminator and node is block.nodes[-1]:
                    results = operands
                else:
                    self.shared.before(node)
                    self.scope.define(node.results, self.operate(node, operands))
                    self.shared.after(node)
            except (Malformed, Unmodelled) as error:
                raise placed(error, self.module.source, node.line) from None
        self.shared.leave(block)
        self.scope.keep_first(known)
        self.region, self.dots, self.travelled = outer
        return results

    def tile(self, operands: Sequence[Value], position: int) -> Tile:
        if position >= len(operands) or not isinstance(value := operands[position], Tile):
            raise Malformed(f"operand {position + 1} must be a number or a tensor")
        if value.issued is not None:
            self.code.require(self.code.literal(0, 1))
        return replace(value, issued=None) if value.issued is not None else value

    def view(self, operands: Sequence[Value], position: int) -> View:
        if position >= len(operands) or not isinstance(value := operands[position], View):
            raise Malformed(f"operand {position + 1} must be a buffer in shared memory")
        return value

    def defined(self, operands: Sequence[Value], position: int) -> Tile:
        """A value on which control depends, or that goes where there is no bit for poison."""
        tiles.forbid_poison(self.code, tile := self.tile(operands, position))
        return tile

    def _joined(self, name: str, known: Value, other: Value) -> Value:
        """`known`, with a register for each part in which `other` differs."""
        if outline(known) != outline(other):
            raise Unmodelled(f"`{name}`, which may be one of two buffers or types,")
        fields = [
            ours
            if ours.value == theirs.value
            else self.code.named(f"{name}@{self.code.line}{mark}", ours.width)
            for ours, theirs, mark in zip(
                _fields(known), _fields(other), ("", " lanes", " poison"), strict=False
            )
        ]
        if (
            isinstance(known, Tile)
            and isinstance(other, Tile)
            and (known.issued, other.issued) != (None,) * 2
        ):
            known = replace(known, issued=self.dots)
        return _with_fields(known, fields)

    def _join(self, names: Sequence[str], known: Sequence[Value], other: Sequence[Value]) -> list[Value]:
        if not len(names) == len(known) == len(other):
            raise Malformed(f"{len(other)} values are passed where {len(names)} are expected")
        return [self._joined(*each) for each in zip(names, known, other, strict=True)]

    def _move(self, targets: Sequence[Value], sources: Sequence[Value]) -> None:
        pairs = [
            (register, bits.held())
            for target, source in zip(targets, sources, strict=True)
            for register, bits in zip(_fields(target), _fields(source), strict=True)
            if register.value != bits.value
        ]
        for register, bits in pairs:
            self.code.assign(register, bits)

    def loop(self, node: Node, operands: list[Value]) -> list[Value]:
        code, bounds = self.code, [self.defined(operands, n) for n in range(3)]
        kind, (start, end, step) = bounds[0].type, [each.scalar for each in bounds]
        if any(each.type != kind for each in bounds) or kind.shape or kind.element[0] != "i":
            raise Malformed("a loop counts with integers of one type")
        if len(node.blocks) != 1 or not node.blocks[0].arguments:
            raise Malformed("the loop has no induction variable")
        counter, *names = node.blocks[0].arguments
        index = code.named(f"{counter}@{node.line}", kind.width)
        code.require(step.test("sgt", 0))
        code.assign(index, start)

        def once(carried: list[Value], done: str) -> list[Value]:
            code.body.append(Branch(Cond(">=", (index.value, bound)), done, node.line))
            return self.run(node.blocks[0], [tiles.splat(code, kind, index), *carried], "scf.yield")

        def advance() -> None:
            if step.value != 1:
                code.require(index.test("sle", (1 << kind.width - 1) - 1 - step))
            code.assign(index, index + step)

        bound = end.register()
        results = self._repeat(node, index, names, operands[3:], once, advance)
        if isinstance(step.value, str):
            distance = index.sext(2 * kind.width) - start.sext(2 * kind.width)
            self.travelled = self.travelled | {step.value: distance}
        return results

    def loop_while(self, node: Node, operands: list[Value]) -> list[Value]:
        if len(node.blocks) != 2:
            raise Malformed("`scf.while` takes two regions")
        (before, after), passed = node.blocks, list[Value]()
        flying = NONE

        def once(carried: list[Value], done: str) -> list[Value]:
            nonlocal flying
            given = self.run(before, carried, "scf.condition")
            condition, flying = self.defined(given, 0).scalar.register(), self.flying
            passed[:] = [self._joined("", each, each) for each in given[1:]]
            self.code.body.append(Branch(Cond("==", (condition, 0)), done, node.line))
            return self.run(after, passed, "scf.yield")

        trip = self.code.named(f"trip@{node.line}", 64)
        self.code.assign(trip, trip.like(0))
        self._repeat(node, trip, before.arguments, operands, once, lambda: self.code.assign(trip, trip + 1))
        self.flying = flying
        return passed

    def _repeat(
        self,
        node: Node,
        index: Bits,
        names: Sequence[str],
        first: list[Value],
        once: Callable[[list[Value], str], list[Value]],
        advance: Callable[[], None],
    ) -> list[Value]:
        """`once` lifts the test and the body. A part gets a register only once they are seen to change it."""
        code, carried = self.code, first
        top, done = Label(code.label("loop"), node.line), Label(code.label("end"), node.line)
        self.indices.append(index)
        while True:
            flying, body = self.flying, list[Statement]()
            with code.into(body):
                given = once(carried, done.name)
                code.line, self.flying = node.line, max(flying, self.flying)
                wider = self._join(names, carried, given)
                if _state(wider) == _state(carried) and flying == self.flying:
                    self._move(carried, given)
                    advance()
                    break
            carried = wider
        self.indices.pop()
        self._move(carried, first)
        code.body += [top, *body, Goto(top.name, node.line), done]
        return carried

    def branch(self, node: Node, operands: list[Value]) -> list[Value]:
        code, condition, before = self.code, self.defined(operands, 0), self.flying
        if str(condition.type) != "i1" or len(node.blocks) not in (1, 2):
            raise Malformed("`scf.if` takes an `i1`, and one or two regions")
        arms, after = [], NONE
        for block in [*node.blocks, Block((), ())][:2]:
            self.flying, body = before, list[Statement]()
            with code.into(body):
                arms.append((body, self.run(block, (), "scf.yield")))
            after = max(after, self.flying)
        code.line, self.flying = node.line, after
        results = self._join(node.results, arms[0][1], arms[1][1])
        for body, given in arms:
            with code.into(body):
                self._move(results, given)
        other, done = Label(code.label("else"), node.line), Label(code.label("end"), node.line)
        code.body.append(Branch(Cond("==", (condition.scalar.register(), 0)), other.name, node.line))
        code.body += [*arms[0][0], Goto(done.name, node.line), other, *arms[1][0], done]
        return results
