"""If-conversion: branches that meet again become guarded accesses and selects.

One step is repeated. A block absorbs a successor that only it leads to: that arm's code always runs, but
into temporaries, with its accesses guarded and nothing left that can fault.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from validator.ir.analysis.shape import Shape
from validator.ir.cfg import Block, Cfg, OpenBlock, close, is_temporary
from validator.ir.operations import OPERATIONS
from validator.ir.program import Address, Instruction, Load, Op, Opaque, Operand, Span, Store, writes


def straighten(shape: Shape) -> Cfg:
    """Blocks keep their numbers. Those that were absorbed can no longer be reached."""
    converter = _Converter(shape)
    for number in shape.rank:  # postorder, so an arm is straight before it is absorbed
        converter.spell_out_guards(number)
        while converter.absorb(number):
            pass
    return close(converter.blocks, converter.widths, shape.cfg.pointer_width)


def _is_movable(block: Block) -> bool:
    """A local label speaks of one run of one block, and would say more in a larger block."""
    labels = [each.alias for each in block.code if isinstance(each, (Load, Store)) and each.alias]
    return not block.call and not any(label.local for label in labels)


class _Converter:
    def __init__(self, shape: Shape) -> None:
        cfg = shape.cfg
        self.shape, self.widths = shape, dict(cfg.widths)
        self.blocks = list(map(OpenBlock.like, cfg.blocks))
        self._entries = Counter({0: 1, cfg.exit: 2})  # neither end is ever absorbed
        self._entries.update(each for number in self.shape.rank for each in cfg.blocks[number].successors)
        self._movable = {number for number in self.shape.rank if _is_movable(cfg.blocks[number])}

    def spell_out_guards(self, number: int) -> None:
        """Test each wide guard into a bit, which a proof can fold while the register keeps its value."""
        block = self.blocks[number]
        code, block.code = block.code, []
        for each in code:
            if isinstance(each, (Load, Store)) and each.guard and self.widths[each.guard] > 1:
                each = replace(each, guard=self._truth(block, each.guard))
            elif isinstance(each, Op) and each.opcode == "select" and isinstance(each.args[0], str):
                first = each.args[0]
                if self.widths[first] > 1:
                    each = replace(each, args=(self._truth(block, first), *each.args[1:]))
            block.code.append(each)

    def absorb(self, number: int) -> bool:
        block = self.blocks[number]
        if number not in self._movable:
            return False
        if len(block.successors) == 1:
            return bool(self.shape.nest[number]) and self._extend(number)
        arms = [each for each in block.successors if self._is_arm(number, each)]
        for arm in arms:
            while self._extend(arm):
                pass
        ends = [self.blocks[arm].successors for arm in arms]
        if len(arms) == 2 and ends[0] == ends[1] and len(ends[0]) == 1:
            self._convert(number, arms, ends[0])
            return True
        for arm, successors in zip(arms, ends, strict=True):
            (other,) = set(block.successors) - {arm}
            if successors == (other,) or (
                other in successors and all(self._stays(number, s) for s in successors)
            ):
                self._convert(number, [arm], successors)
                return True
        return False

    def _is_arm(self, number: int, successor: int) -> bool:
        nest = self.shape.nest
        return (
            self._entries[successor] == 1 and successor in self._movable and nest[successor] == nest[number]
        )

    def _stays(self, number: int, successor: int) -> bool:
        """A test that leaves or enters a loop is left as a branch."""
        return self.shape.nest[successor] == self.shape.nest[number]

    def _extend(self, number: int) -> bool:
        """Append the one successor, if nothing else leads to it."""
        block = self.blocks[number]
        if len(block.successors) != 1 or not self._is_arm(number, block.successors[0]):
            return False
        following = self.blocks[block.successors[0]]
        block.code += following.code
        block.condition, block.successors = following.condition, following.successors
        block.branch_line = following.branch_line
        return True

    def _convert(self, number: int, arms: list[int], successors: tuple[int, ...]) -> None:
        block = self.blocks[number]
        assert block.condition
        taken = self._truth(block, block.condition)
        guards = (taken, self._emit(block, "xor", 1, taken, 1))
        renamed: tuple[dict[str, str], dict[str, str]] = ({}, {})
        condition = None
        for way, arm in enumerate(block.successors):
            if arm not in arms:
                continue
            source = self.blocks[arm]
            for instruction in source.code:
                self._guard(block, instruction, guards[way], renamed[way])
            if source.condition and len(set(successors)) == 2:
                # Where the arm did not run, the way on is the block's other successor.
                skipping = int(successors[0] == block.successors[1 - way])
                own = self._truth(block, renamed[way].get(source.condition, source.condition))
                condition = self._emit(block, "select", 1, guards[way], own, skipping)
        written = {*renamed[0], *renamed[1]}
        for name in sorted(set[str]().union(*[self.shape.live[each] & written for each in successors])):
            values = [each.get(name, name) for each in renamed]
            if is_temporary(name):  # it has one definition, so it is not read after the other way
                values = [renamed[0].get(name) or renamed[1][name]] * 2
            block.code.append(
                Op(name, "select", (taken, *values), self.widths[name], False, block.branch_line)
            )
        self._entries.subtract(
            [*block.successors, *[each for arm in arms for each in self.blocks[arm].successors]]
        )
        block.condition, block.successors = condition, successors if condition else successors[:1]
        self._entries.update(block.successors)

    def _guard(self, block: OpenBlock, instruction: Instruction, guard: str, names: dict[str, str]) -> None:
        """Append an arm's instruction. `names` has the temporary that stands for each register written."""

        def read(operand: Operand) -> Operand:
            return names.get(operand, operand) if isinstance(operand, str) else operand

        if isinstance(instruction, (Load, Store)):
            base, index, scale, offset, span = instruction.address
            address = Address(
                names.get(base, base) if isinstance(base, str) else base,
                index and names.get(index, index),
                scale,
                offset,
                span and Span(*(names.get(name, name) for name in span)),
            )
            if instruction.guard:
                own = self._truth(block, names.get(instruction.guard, instruction.guard))
                guard = self._emit(block, "and", 1, guard, own)
            moved: Instruction = replace(instruction, address=address, guard=guard)
            if isinstance(moved, Store):
                moved.value = read(moved.value)
        else:
            moved = replace(instruction, args=tuple(map(read, instruction.args)))
            if isinstance(moved, Op) and OPERATIONS[moved.opcode].faults:
                width, (a, b) = moved.width, moved.args
                moved.args = tuple(
                    self._emit(block, "select", width, guard, *each) for each in ((a, 0), (b, 1))
                )
        names.update({name: self._temporary(self.widths[name]) for name in writes(moved)})
        if isinstance(moved, Opaque):
            moved.dests = tuple(names[name] for name in moved.dests)
        elif not isinstance(moved, Store):
            moved.dest = names[moved.dest]
        block.code.append(moved)

    def _truth(self, block: OpenBlock, register: str) -> str:
        return self._emit(block, "select", 1, register, 1, 0)

    def _emit(self, block: OpenBlock, opcode: str, width: int, *args: Operand) -> str:
        dest = self._temporary(width)
        block.code.append(Op(dest, opcode, args, width, False, block.branch_line))
        return dest

    def _temporary(self, width: int) -> str:
        name = f"\n{len(self.widths)}"
        self.widths[name] = width
        return name
