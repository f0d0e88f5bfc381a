"""One trip of a loop as the nodes that can go to different stages, with what each of them costs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Literal

from validator.core.stages.spelling import Point
from validator.ir import Call, Cond, Expr, Instruction, Opaque
from validator.ir.analysis.shape import NaturalLoop, Shape
from validator.ir.analysis.trips import InnerLoop, Part, trip_parts
from validator.ir.cfg import is_temporary
from validator.ir.program import expression_registers, reads, writes
from validator.limits import EXTERNAL_CYCLES, INNER_TRIPS
from validator.scheduler.machine import Machine
from validator.scheduler.threads.listing import Listing, Names


@dataclass(eq=False, repr=False)
class Node:
    kind: Literal["carried", "step", "loop", "branch", "pass", "exit", "end"]
    """`carried` stands for a register's value as the trip begins, and `pass` does nothing."""
    line: int = 0
    reads: Sequence[str] = ()
    writes: Sequence[str] = ()
    may_write: Sequence[str] = ()
    cycles: float = 0
    step: Instruction | Call | None = None
    condition: Expr | None = None
    part: Part | None = None
    """Of an inner loop. If that has several `targets`, the last of `writes` says which it left for."""
    targets: Sequence[int] = ()
    """The blocks that an inner loop or an exit leaves for."""
    successors: list[int] = field(default_factory=list)


class Nodes:
    """Every edge leads to a later node. The exits are last, but for the end. Raises `Tangled`."""

    def __init__(
        self, shape: Shape, loop: NaturalLoop, listing: Listing, machine: Machine, names: Names
    ) -> None:
        self._shape, self._loop, self._listing = shape, loop, listing
        self._machine, self._names = machine, names
        self.all: list[Node] = []
        self.at: dict[Point, int] = {}
        self._open: list[tuple[Node, int, int]] = []
        parts, firsts = trip_parts(shape.cfg, loop.header, loop.blocks), {}
        written = sorted(name for name in shape.written(loop) if not is_temporary(name))
        self._chain([Node("carried", writes=(name,)) for name in written])
        for part in parts:
            firsts[part.block] = len(self.all)
            self._inner_loop(part, part.loop) if part.loop else self._block(part)
        end = len(self.all) + sum(block not in loop.blocks for _, _, block in self._open)
        for node, way, block in self._open:
            if block in loop.blocks:
                node.successors[way] = end if block == loop.header else firsts[block]
            else:
                node.successors[way] = len(self.all)
                self.all.append(Node("exit", node.line, targets=(block,), successors=[end]))
        self.all.append(Node("end"))
        self._weigh()

    def _chain(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            self.all.append(node)
            node.successors = [len(self.all)] * (2 if node.kind == "branch" else 1)

    def _block(self, part: Part) -> None:
        start, cfg = len(self.all), self._shape.cfg
        for position, step in enumerate(cfg.blocks[part.block].steps):
            if not any(map(is_temporary, writes(step))):
                self.at[part.block, position] = len(self.all)
                self._chain(
                    [Node("step", step.line, reads(step), writes(step), (), self._cycles(step), step)]
                )
        if (condition := self._listing.blocks[part.block].condition) is not None:
            self._branch(condition, cfg.blocks[part.block].branch_line)
        elif len(self.all) == start:
            self._chain([Node("pass")])
        self._open += [(self.all[-1], way, block) for way, block in enumerate(part.successors)]

    def _branch(self, condition: Expr, line: int) -> None:
        self._chain([Node("branch", line, expression_registers(condition), cycles=1, condition=condition)])

    def _inner_loop(self, part: Part, loop: InnerLoop) -> None:
        shape, line = self._shape, self._shape.line(part.block)
        targets = sorted(set(part.successors), key=lambda block: (block in self._loop.blocks, block))
        way = [self._names.fresh("way")] if len(targets) > 1 else []
        inputs, renewed, others = (
            sorted(name for name in names if not is_temporary(name))
            for names in (loop.inputs, loop.renewed, loop.written - loop.renewed)
        )
        cycles = sum(
            prod(map(self._trips, shape.nest[number][self._loop.depth + 1 :]))
            * sum(map(self._cycles, shape.cfg.blocks[number].steps))
            for number in loop.blocks
        )
        self.at[part.block, 0] = len(self.all)
        self._chain(
            [Node("loop", line, inputs, [*renewed, *way], others, cycles, part=part, targets=targets)]
        )
        for number, block in enumerate(targets[:-1]):
            self._branch(Cond("==", (way[0], number)), line)
            self._open.append((self.all[-1], 0, block))
        self._open.append((self.all[-1], len(self.all[-1].successors) - 1, targets[-1]))

    def _trips(self, loop: NaturalLoop) -> int:
        """The constant that its counter is compared with, if there is one."""
        shape = self._shape
        tests = (self._listing.blocks[n].condition for n in loop.blocks if shape.staying_way(n) is not None)
        orders = [test for test in tests if isinstance(test, Cond) and test.operator in ("<", ">=")]
        bounds = [bound for test in orders if isinstance(bound := test.args[1], int) and 1 < bound <= 1 << 20]
        return min(bounds, default=INNER_TRIPS)

    def _cycles(self, step: Instruction | Call) -> int:
        if isinstance(step, Call) or (isinstance(step, Opaque) and f"@{step.name}" not in self._machine.ops):
            return EXTERNAL_CYCLES
        return self._machine.cost(step).latency

    def _weigh(self) -> None:
        """A branch goes each way half of the time, unless one leaves the loop."""
        shares = [1.0] + [0.0] * len(self.all)
        for number, node in enumerate(self.all):
            node.cycles *= shares[number]
            staying = [each for each in node.successors if self.all[each].kind != "exit"]
            for each in staying:
                shares[each] += shares[number] / len(staying)
