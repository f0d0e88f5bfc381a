"""Lowers a checked program to basic blocks of plain instructions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from validator.ir import floats
from validator.ir.cells import cell_named
from validator.ir.operations import C_OPERATORS, OPERATIONS
from validator.ir.program import (
    Address,
    Assumption,
    Branch,
    Call,
    Cond,
    Expr,
    Goto,
    Instruction,
    Label,
    Load,
    Loop,
    Op,
    Operand,
    Pipeline,
    Program,
    Real,
    Send,
    Stages,
    Statement,
    expression_registers,
    reads,
    writes,
)
from validator.ir.widths import cast_width, is_test, leaves, shared_width


class Block(NamedTuple):
    """Runs `code`, then `call`. With two successors, goes to the first if `condition` is not 0."""

    name: str
    line: int
    code: tuple[Instruction, ...]
    call: Call | None
    condition: str | None
    successors: tuple[int, ...]
    branch_line: int
    decoded: list[tuple[Any, ...]]
    """The interpreter's form of `code`, once it has run. No proof reads it."""

    @property
    def steps(self) -> tuple[Instruction | Call, ...]:
        return (*self.code, self.call) if self.call else self.code

    @property
    def written(self) -> set[str]:
        return {name for step in self.steps for name in writes(step)}

    @property
    def named(self) -> set[str]:
        """The registers that it reads or writes."""
        return self.written.union(*map(reads, self.steps), [self.condition] if self.condition else ())


class OpenBlock:
    """A block that is being built."""

    def __init__(self, name: str = "", line: int = 0) -> None:
        self.name, self.line, self.branch_line = name, line, 0
        self.code: list[Instruction] = []
        self.call: Call | None = None
        self.condition: str | None = None
        self.successors: tuple[int, ...] = ()

    @classmethod
    def like(cls, block: Block) -> OpenBlock:
        new = cls(block.name, block.line)
        new.code, new.call, new.branch_line = list(block.code), block.call, block.branch_line
        new.condition, new.successors = block.condition, block.successors
        return new

    def closed(self) -> Block:
        code = tuple(self.code)
        return Block(
            self.name, self.line, code, self.call, self.condition, self.successors, self.branch_line, []
        )


class StageBlocks(NamedTuple):
    """A stage's trip starts at the first of its `blocks`, and is over when it leaves them."""

    blocks: range
    end: int
    """Where it leaves them to, unless it jumps out of the `stages` block."""
    sent: str
    """A bit that says whether the trip has a message."""
    message: tuple[tuple[str, str], ...]
    """Each register of the queue, with the temporary that `send` copies it to."""
    parallel: bool
    keeps: tuple[str, ...]


class Cfg(NamedTuple):
    """Starts at block 0 and ends at the last block, which is empty and has no successors."""

    blocks: tuple[Block, ...]
    widths: Mapping[str, int]
    """The pair's registers, and the temporaries of this program's conditions."""
    pointer_width: int = 64
    loop_bodies: tuple[int, ...] = ()
    """The first block in the body of each `loop` statement, in the order of the text."""
    staged: Mapping[int, tuple[StageBlocks, ...]] = MappingProxyType({})
    """The stages that start at a block. Edges and registers alone do not give the meaning of those."""

    @property
    def exit(self) -> int:
        return len(self.blocks) - 1


def close(
    blocks: Iterable[OpenBlock], widths: dict[str, int], pointer_width: int, loop_bodies: Iterable[int] = ()
) -> Cfg:
    """The core shares a graph with those who guess its proofs, so they must not be able to change it."""
    closed = tuple(block.closed() for block in blocks)
    return Cfg(closed, MappingProxyType(widths), pointer_width, tuple(loop_bodies))


def literal(operand: int | Real, width: int) -> int:
    """A literal's bits."""
    return (
        operand & (1 << width) - 1 if isinstance(operand, int) else floats.from_decimal(width, operand.text)
    )


def is_temporary(register: str) -> bool:
    return register.startswith("\n")  # which no name can


class _Lowering:
    def __init__(self, widths: Mapping[str, int]) -> None:
        self.widths = dict(widths)
        self.blocks = [OpenBlock()]
        self.loop_bodies: list[int] = []
        self.labels: dict[object, int] = {}
        self.jumps: list[tuple[OpenBlock, object]] = []
        self.line = 0
        self.staged: dict[int, tuple[StageBlocks, ...]] = {}
        self.sending: list[tuple[str, Operand]] = []

    def start(self, label: object = None, name: str = "") -> None:
        """Fall into a new block."""
        self.blocks[-1].successors = self.blocks[-1].successors or (len(self.blocks),)
        self.labels[label] = len(self.blocks)
        self.blocks.append(OpenBlock(name, self.line))

    def jump(self, label: object, condition: str | None = None) -> None:
        block = self.blocks[-1]
        block.condition, block.branch_line = condition, self.line
        self.jumps.append((block, label))
        self.start()

    def emit(self, opcode: str, width: int, *args: Operand) -> str:
        dest = f"\n{len(self.widths)}"
        self.widths[dest] = width
        self.blocks[-1].code.append(Op(dest, opcode, args, width, False, self.line))
        return dest

    def body(self, body: Sequence[Statement]) -> None:
        for statement in body:
            self.line = statement.line
            if isinstance(statement, Label):
                self.start(statement.name, statement.name)
            elif isinstance(statement, Goto):
                self.jump(statement.label)
            elif isinstance(statement, Branch):
                self.jump(statement.label, self.value(statement.condition, None))
            elif isinstance(statement, Loop):
                self.loop_bodies.append(len(self.blocks) + 1)
                self.loop(statement.index, statement.bound, statement.body, "loop")
            elif isinstance(statement, Pipeline):
                self.pipeline(statement)
            elif isinstance(statement, Stages):
                self.stages(statement)
            elif isinstance(statement, Send):
                for dest, value in self.sending:
                    self.blocks[-1].code.append(Op(dest, "copy", (value,), line=self.line))
            elif isinstance(statement, Call):
                self.blocks[-1].call = statement
                self.start()
            else:
                self.blocks[-1].code.append(statement)

    def loop(self, index: str, bound: Operand, body: Sequence[Statement], name: str) -> None:
        top, done = object(), object()
        self.start(top, name)
        self.jump(done, self.emit("sge", self.widths[index], index, bound))
        self.body(body)
        self.jump(top)
        self.start(done)

    def pipeline(self, block: Pipeline) -> None:
        index, width, done = block.index, self.widths[block.index], object()
        self.jump(done, self.emit("sge", width, index, block.bound))
        count = self.emit("sub", width, block.bound, index)
        self.jump(done, None if block.mu >> width else self.emit("ult", width, count, block.mu))
        left = self.emit("sub", width, count, block.mu)
        spare = left if block.delta >> width else self.emit("urem", width, left, block.delta)
        limit = self.emit("sub", width, block.bound, spare)
        self.body(block.prolog)
        self.line = block.line
        self.loop(index, limit, block.steady, "steady")
        self.body(block.epilog)
        self.start(done)

    def stages(self, block: Stages) -> None:
        """The entry and each stage's first block hold an instruction, so that no edge skips them."""
        self.start(name="stages")
        self.emit("copy", 1, 0)
        entry, top, stages = len(self.blocks) - 1, object(), list[StageBlocks]()
        for stage in block.stages:
            self.line = block.line
            self.start(None if stages else top)
            first, sent = len(self.blocks) - 1, self.emit("copy", 1, 0)
            message = tuple((name, self.emit("copy", self.widths[name], 0)) for name in stage.queue)
            self.sending = [(sent, 1), *[(slot, name) for name, slot in message]]
            self.body(stage.body)
            blocks = range(first, len(self.blocks))
            stages.append(StageBlocks(blocks, blocks.stop, sent, message, stage.parallel, stage.keeps))
        self.jump(top)
        self.staged[entry] = (*stages[:-1], stages[-1]._replace(end=self.labels[top]))

    def value(self, expression: Expr, reached: str | None, width: int | None = None) -> str:
        """Compute part of a condition. Where the bit `reached` is 0, C skips it, so it must not fault."""
        if isinstance(expression, str):
            return expression
        if isinstance(expression, Cond) and is_test(expression.operator):
            result = self.test(expression, reached)
            return self.resize(result, width or self.widths[result], "zext")
        width = width or shared_width(leaves((expression,)), self.widths) or 64
        if isinstance(expression, int):
            return self.emit("copy", width, expression)
        if cast_width(expression.operator):
            inner = expression.args[0]
            signed = not (isinstance(inner, Cond) and is_test(inner.operator))
            return self.resize(self.value(inner, reached), width, "sext" if signed else "zext")
        args = [self.value(arg, reached, width) for arg in expression.args]
        if expression.operator == "neg":
            return self.emit("sub", width, 0, args[0])
        opcode = C_OPERATORS[expression.operator]
        constant = isinstance(expression.args[1], int) and 0 < expression.args[1] < 1 << width - 1
        if OPERATIONS[opcode].faults and reached and not constant:
            args[1] = self.emit("select", width, reached, args[1], 1)
            args[0] = self.emit("select", width, reached, args[0], 0)
        return self.emit(opcode, width, *args)

    def test(self, expression: Cond, reached: str | None) -> str:
        operator, args = expression
        if operator in C_OPERATORS:
            width = shared_width(leaves(args), self.widths) or 64
            return self.emit(C_OPERATORS[operator], width, *[self.value(arg, reached, width) for arg in args])
        left = self.truth(args[0], reached)
        if operator == "!":
            return self.emit("xor", 1, left, 1)
        undecided = left if operator == "&&" else self.emit("xor", 1, left, 1)
        right = self.truth(args[1], self.emit("and", 1, reached or 1, undecided))
        return self.emit("and" if operator == "&&" else "or", 1, left, right)

    def truth(self, expression: Expr, reached: str | None) -> str:
        value = self.value(expression, reached)
        return self.resize(self.emit("ne", self.widths[value], value, 0), 1, "zext")

    def resize(self, value: str, width: int, widen: str) -> str:
        have = self.widths[value]
        return value if have == width else self.emit("trunc" if width < have else widen, width, value)


def lower(program: Program, widths: Mapping[str, int]) -> Cfg:
    lowering = _Lowering(widths)
    lowering.body(program.body)
    lowering.start(name="end")
    for block, label in lowering.jumps:
        target = lowering.labels[label]
        block.successors = (target,) if block.condition is None else (target, *block.successors)
    _skip_empty_blocks(lowering.blocks)
    cfg = close(lowering.blocks, lowering.widths, program.pointer_width, lowering.loop_bodies)
    return cfg._replace(staged=MappingProxyType(lowering.staged))


def _skip_empty_blocks(blocks: list[OpenBlock]) -> None:
    final = list(range(len(blocks)))
    for number in reversed(range(len(blocks))):
        block = blocks[number]
        if not block.code and not block.call and len(block.successors) == 1:
            final[number] = final[block.successors[0]]
            if block.name and not blocks[final[number]].name:
                blocks[final[number]].name, blocks[final[number]].line = block.name, block.line
    for block in blocks:
        block.successors = tuple(final[successor] for successor in block.successors)


def lower_assumptions(
    assumptions: Sequence[Assumption], widths: Mapping[str, int], pointer_width: int
) -> Cfg:
    lowering = _Lowering(widths)
    for name in dict.fromkeys(name for each in assumptions for name in expression_registers(each.condition)):
        if cell := cell_named(name):
            lowering.blocks[0].code.append(Load(name, Address(cell.base, offset=cell.offset), widths[name]))
    holds = lowering.emit("copy", 1, 1)
    for assumption in assumptions:
        holds = lowering.emit("and", 1, holds, lowering.truth(assumption.condition, None))
    lowering.start()
    lowering.blocks[0].condition, lowering.blocks[0].successors = holds, (1, 1)
    return close(lowering.blocks, lowering.widths, pointer_width)
