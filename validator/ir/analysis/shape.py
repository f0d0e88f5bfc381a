"""The loops of a control-flow graph, an order for its blocks, and the registers live into each."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from validator.ir.analysis.graphs import reachable
from validator.ir.analysis.liveness import Packed, live_registers
from validator.ir.cfg import Cfg
from validator.ir.program import Load, Op, Opaque, Store, reads, writes


@dataclass(eq=False, repr=False)
class NaturalLoop:
    """`depth` is how many loops it stands in."""

    header: int
    blocks: set[int]
    depth: int = 0
    cycle: tuple[int, ...] = ()
    """The blocks in order from the header, if there is only one way round and it makes no call."""


class Shape:
    def __init__(self, cfg: Cfg, observed: tuple[str, ...]) -> None:
        self.cfg, self._observed = cfg, observed
        self.predecessors: dict[int, list[int]] = {0: []}
        entered, left = {0: 0}, dict[int, int]()
        stack = [(0, iter(cfg.blocks[0].successors))]
        latches: dict[int, list[int]] = {}
        while stack:
            number, successors = stack[-1]
            successor = next(successors, None)
            if successor is None:
                left[stack.pop()[0]] = len(left)
                continue
            self.predecessors.setdefault(successor, []).append(number)
            if successor not in entered:
                entered[successor] = len(entered)
                stack.append((successor, iter(cfg.blocks[successor].successors)))
            elif successor not in left:
                latches.setdefault(successor, []).append(number)
        self.rank = {number: len(left) - order for number, order in left.items()}
        """Reverse postorder: apart from back edges, a block comes after its predecessors."""

        self.loops: dict[int, NaturalLoop] = {}
        self.nest: dict[int, list[NaturalLoop]] = {number: [] for number in left}
        """The loops that a block is in, outermost first."""
        for header in sorted(latches, key=entered.__getitem__):
            blocks, pending = {header}, latches[header]
            while pending:
                number = pending.pop()
                if number not in blocks and entered[number] > entered[header] and left[number] < left[header]:
                    blocks.add(number)
                    pending += self.predecessors[number]
            loop = self.loops[header] = NaturalLoop(
                header, blocks, len(self.nest[header]), self._cycle(header, blocks)
            )
            for number in blocks:
                self.nest[number].append(loop)

        self.before_a_loop = reachable(self.loops, self.predecessors.__getitem__)
        """The blocks from which a loop can be reached."""

    def _cycle(self, header: int, blocks: set[int]) -> tuple[int, ...]:
        cycle = [header]
        while True:
            block = self.cfg.blocks[cycle[-1]]
            inside = [successor for successor in block.successors if successor in blocks]
            if len(inside) != 1 or block.call or len(cycle) > len(blocks):
                return ()
            if inside[0] == header:
                return tuple(cycle)
            cycle += inside

    @cached_property
    def live(self) -> dict[int, Packed]:
        return live_registers(self.cfg, reversed(self.rank), self._observed)

    def sources(
        self, registers: Collection[str], through: Callable[[Op | Opaque], Iterable[object]]
    ) -> set[str]:
        """The registers, and those that flow into them anywhere in the program, by the operands chosen."""

        def operands(register: str) -> list[str]:
            definitions = self._definitions.get(register, ())
            return [name for each in definitions for name in through(each) if isinstance(name, str)]

        return reachable(registers, operands)

    @cached_property
    def _definitions(self) -> dict[str, list[Op | Opaque]]:
        definitions: dict[str, list[Op | Opaque]] = {}
        for number in self.rank:
            for instruction in self.cfg.blocks[number].code:
                if isinstance(instruction, (Op, Opaque)):
                    for name in writes(instruction):
                        definitions.setdefault(name, []).append(instruction)
        return definitions

    @cached_property
    def steering(self) -> set[str]:
        """The registers on which some branch depends."""
        conditions = {block.condition for block in self.cfg.blocks if block.condition}
        return self.sources(conditions, lambda instruction: instruction.args)

    @cached_property
    def counting(self) -> set[str]:
        """The registers on which some loop's exit depends."""
        return self.steering_exits(self.rank)

    def steering_exits(self, blocks: Iterable[int]) -> set[str]:
        """The registers on which it depends whether one of these blocks leaves its loop."""
        tests = [
            self.cfg.blocks[number].condition for number in blocks if self.staying_way(number) is not None
        ]
        return self.sources(list(filter(None, tests)), lambda instruction: instruction.args)

    def written(self, loop: NaturalLoop) -> set[str]:
        return self._written(loop.blocks)

    def written_in_cycles(self, number: int) -> set[str]:
        """What may be written on any way from the block back to it, in its own loop or one around it."""
        ahead = reachable([number], lambda each: self.cfg.blocks[each].successors)
        return self._written(ahead & reachable([number], self.predecessors.__getitem__))

    def _written(self, numbers: Iterable[int]) -> set[str]:
        return set[str]().union(*[self.cfg.blocks[number].written for number in numbers])

    def named(self, loop: NaturalLoop) -> set[str]:
        """The registers that a loop without calls reads or writes."""
        blocks = [self.cfg.blocks[number] for number in loop.blocks]
        return self.written(loop).union(*[reads(step) for block in blocks for step in block.code])

    @cached_property
    def instructions(self) -> int:
        return sum(len(block.code) for block in self.cfg.blocks)

    def size(self, loop: NaturalLoop) -> int:
        return sum(len(self.cfg.blocks[number].code) for number in loop.blocks)

    @cached_property
    def conditional_accesses(self) -> int:
        """How many accesses have a guard, or stand in an arm of an `if` that holds nothing but code."""
        blocks, count = self.cfg.blocks, 0
        for number, before in self.predecessors.items():
            accesses = [each for each in blocks[number].code if isinstance(each, (Load, Store))]
            others = set(blocks[before[0]].successors) - {number} if len(before) == 1 else ()
            is_arm = any(blocks[number].successors in ((each,), blocks[each].successors) for each in others)
            count += sum(is_arm or access.guard is not None for access in accesses)
        return count

    def is_join(self, number: int) -> bool:
        return len(self.predecessors[number]) > 1

    def staying_way(self, number: int) -> int | None:
        """Which successor stays in the block's innermost loop, if the other one leaves it."""
        successors, nest = self.cfg.blocks[number].successors, self.nest[number]
        staying = [way for way, successor in enumerate(successors) if nest and successor in nest[-1].blocks]
        return staying[0] if len(staying) == 1 and len(successors) == 2 else None

    def line(self, number: int) -> int:
        block = self.cfg.blocks[number]
        return block.line or next((step.line for step in block.code), block.branch_line)
