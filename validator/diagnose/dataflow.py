"""One run as a graph of values, each with its operands, its iteration and a fingerprint.

A counterexample is mostly zeros, so equal values say little. Each value therefore has a shadow: what it would
be on the same path and at the same addresses with scrambled data. Equal shadows mean the same computation.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from zlib import crc32

from validator.ir.analysis.graphs import reachable
from validator.ir.analysis.shape import Shape
from validator.ir.cfg import is_temporary
from validator.ir.interpreter import Input, Run, Step, byte_addresses, scramble
from validator.ir.operations import OPERATIONS
from validator.ir.program import Call, Instruction, Load, Op, Opaque, Store, writes
from validator.ir.source import Source

_LIFTED_TEMPORARY = re.compile(r"_\d+_\d+")
_PHI = re.compile(r"\s*(%\w+)\S* = PHI ")
_MOVES = frozenset(("copy", "zext", "trunc"))
_EXACT = (
    frozenset(("add", "sub", "mul", "xor", "and", "or", "shl", "lshr", "ashr", "sext", "concat")) | _MOVES
)


def is_users(register: str) -> bool:
    """Whether the name stands in the user's file, and was not made up by a front end."""
    return bool(register) and not (is_temporary(register) or _LIFTED_TEMPORARY.fullmatch(register))


class Value:
    """A result or a store. Without an `instruction`, it is a literal or a register's initial value."""

    instruction: Instruction | Call | None = None
    line = 0
    time = -1
    block_run = 0
    kind = ""
    """The opcode, `load`, `store`, or an opaque operation's name."""
    operands: tuple[Value, ...] = ()
    """An access has those of its address, then a store has its value."""
    address = -1
    feeders: tuple[Value, ...] = ()
    """For a load, the stores whose bytes it gets."""
    moved: Value | None = None
    """For a copy, its operand."""
    guard: Value | None = None
    """For a guarded access, what decided whether it ran."""
    made_up = False
    """Whether an opaque operation with no known meaning had a part in it."""
    twin: Value | None = None
    """The same step in the other program's run."""

    def __init__(self, register: str, width: int, bits: int, shadow: int, is_data: bool) -> None:
        self.register, self.width, self.bits, self.shadow = register, width, bits, shadow
        self.is_data = is_data
        """Whether it depends on more than counts and pointers."""
        self.source = self
        """Where it was computed, before any copies."""

    @property
    def fingerprint(self) -> tuple[int, int]:
        return self.bits, self.shadow

    @property
    def is_access(self) -> bool:
        return self.address >= 0 and not self.is_skipped

    @property
    def is_skipped(self) -> bool:
        return self.guard is not None and not self.guard.bits

    @property
    def chosen(self) -> Value:
        """For a select, the operand that it took."""
        return self.operands[1 if self.operands[0].bits else 2]

    @property
    def forwarded(self) -> Value | None:
        """The value that a load gets whole from one store."""
        stores = self.feeders
        whole = len(stores) == 1 and (stores[0].address, stores[0].width) == (self.address, self.width)
        return stores[0].stored if whole else None

    @property
    def stored(self) -> Value | None:
        return self.operands[-1] if self.kind == "store" and self.operands else None

    def copies(self) -> Iterator[Value]:
        """This value, then each that it was copied from, back to the source."""
        value: Value | None = self
        while value:
            yield value
            value = value.moved

    def overlaps(self, other: Value) -> bool:
        return (
            self.address < other.address + other.width // 8 and other.address < self.address + self.width // 8
        )

    def ancestors(self) -> set[Value]:
        def parents(value: Value) -> list[Value]:
            return [each.source for each in (*value.operands, *value.feeders)]

        return reachable(parents(self), parents)


def _seed(name: str) -> int:
    return crc32(name.encode())


def _phi_lines(source: Source, shape: Shape) -> dict[str, int]:
    """MIR's PHIs are lifted to copies at the branches, but users look for them where they are written."""
    if " = PHI " not in source.text:
        return {}
    used = [
        line
        for block in shape.cfg.blocks
        for line in (block.line, *[step.line for step in block.code])
        if line
    ]
    first, lines = min(used, default=1), source.text.split("\n")
    matches = enumerate(map(_PHI.match, lines[first - 1 : max(used, default=0)]), first)
    return {found[1]: number for number, found in matches if found}


class Dataflow:
    """The registers in `fixed`, which are counts and pointers, are their own shadows."""

    def __init__(self, source: Source, shape: Shape, run: Run, start: Input, fixed: Collection[str]) -> None:
        self.shape, self.run, self._phis = shape, run, _phi_lines(source, shape)
        self.values: list[Value] = []
        self.turns: list[Value] = []
        """Each access that was reached, whether its guard let it run or not."""
        self._widths, self.start, self._fixed = shape.cfg.widths, start, fixed
        self._registers: dict[str, Value] = {}
        self._memory: dict[int, Value] = {}
        for step in self._steps():
            self._add(step)
        self.accesses = [each for each in self.turns if not each.is_skipped]
        self.skipped = [each for each in self.turns if each.is_skipped]
        self._points = self._count_trips()
        nests = (shape.nest[number] for number in run.blocks)
        self.rounds = [
            (n[-1].header, at[-1]) if n else None for n, at in zip(nests, self._points, strict=True)
        ]
        """For each block that ran, the header of its innermost loop, and which trip that was."""

    def _steps(self) -> Iterator[Step]:
        """The run's steps, and one with no operands for each store that was skipped, which the run omits."""
        steps = iter(self.run.steps)
        for block_run, number in enumerate(self.run.blocks):
            block = self.shape.cfg.blocks[number]
            for each in block.steps:
                if isinstance(each, Store) and each.guard and not self.register(each.guard).bits:
                    yield Step(each, (), (), block_run)
                elif step := next(steps, None):
                    yield step

    def initial(self, name: str) -> Value:
        bits, width, is_data = self.start.registers.get(name, 0), self._widths[name], name not in self._fixed
        return Value(name, width, bits, scramble(_seed(name), width, (1,)) if is_data else bits, is_data)

    def register(self, name: str) -> Value:
        """What a register holds now, which after construction is at the end of the run."""
        return self._registers.get(name) or self._registers.setdefault(name, self.initial(name))

    def runs_of(self, value: Value) -> list[Value]:
        """Every run of the instruction that made a value."""
        runs = (each for each in self.values if each.instruction is value.instruction)
        return [each for each in runs if each.kind == value.kind and not each.is_skipped]

    def last_store(self, byte: int) -> Value | None:
        return self._memory.get(byte)

    def round_of(self, value: Value) -> tuple[int, int] | None:
        return self.rounds[value.block_run] if value.instruction else None

    def iteration(self, value: Value) -> int | None:
        found = self.round_of(value)
        return found[1] if found else None

    def point(self, value: Value) -> tuple[int, ...]:
        """Which trip each loop around the value was in, outermost first."""
        return self._points[value.block_run]

    def name(self, value: Value) -> str:
        """The user's register that an instruction puts this value in, if any."""
        reached = {value}
        for later in self.values[value.time : value.time + 200] if value.instruction else (value,):
            if later.line != value.line:
                break
            if later is value or not reached.isdisjoint(later.operands):
                if is_users(later.register):
                    return later.register
                reached.add(later)
        return ""

    def _count_trips(self) -> list[tuple[int, ...]]:
        points, trips, previous = [], dict[int, int](), -1
        for number in self.run.blocks:
            if loop := self.shape.loops.get(number):
                trips[number] = trips.get(number, 0) + 1 if previous in loop.blocks else 0
            points.append(tuple([trips.get(each.header, 0) for each in self.shape.nest[number]]))
            previous = number
        return points

    def _read(self, operands: Sequence[object], values: Sequence[int], width: int) -> tuple[Value, ...]:
        return tuple(
            [
                self.register(operand) if type(operand) is str else Value("", width, bits, bits, False)
                for operand, bits in zip(operands, values, strict=True)
            ]
        )

    def _add(self, step: Step) -> None:
        instruction = step.instruction
        if isinstance(instruction, (Load, Store)):
            value = self._access(instruction, step) if step.operands else self._skipped(instruction)
            value.kind = "load" if isinstance(instruction, Load) else "store"
            value.guard = self.register(instruction.guard) if instruction.guard else None
            self.turns.append(value)
            self._record(value, step)
            return
        operands = self._read(instruction.args, step.operands, getattr(instruction, "width", 64))
        shadows, is_data = [each.shadow for each in operands], any(each.is_data for each in operands)
        for position, (dest, bits) in enumerate(zip(writes(instruction), step.results, strict=True)):
            width = self._widths[dest]
            kind = instruction.opcode if isinstance(instruction, Op) else f"@{instruction.name}"
            kind += f":{position}" if position else ""
            if not is_data:
                shadow = bits
            elif kind in _EXACT:
                shadow = OPERATIONS[kind].value(
                    operands[-1].width if kind in ("sext", "concat") else width, *shadows
                )
            elif kind == "select":
                shadow = shadows[1 if operands[0].bits else 2]
            else:  # Hashing keeps apart what NaNs and truth values would merge.
                if kind in OPERATIONS and OPERATIONS[kind].commutes:
                    shadows[:2] = sorted(shadows[:2])
                shadow = scramble(_seed(kind), width, tuple(shadows))
            value = Value(dest, width, bits, shadow & (1 << width) - 1, is_data)
            value.kind, value.operands = kind, operands
            if type(instruction) is Opaque:
                value.made_up = (instruction.name, position, width, step.operands) in self.run.opaque
            if kind in _MOVES or kind in ("add", "or"):
                _follow_move(value)
            self._record(value, step)

    def _skipped(self, access: Load | Store) -> Value:
        value = Value(access.dest if isinstance(access, Load) else "", access.width, 0, 0, False)
        base, index, scale, offset, _ = access.address
        start = self.register(base).bits if isinstance(base, str) else base
        distance = self.register(index).bits * scale if index else 0
        value.address = (start + distance + offset) % (1 << self.shape.cfg.pointer_width)
        return value

    def _access(self, access: Load | Store, step: Step) -> Value:
        address = step.operands[0]
        span = byte_addresses(address, access.width // 8, self.shape.cfg.pointer_width)
        operands = tuple([self.register(name) for name in access.address[:2] if isinstance(name, str)])
        if isinstance(access, Store):
            (stored,) = self._read((access.value,), step.operands[1:], access.width)
            value = Value("", access.width, stored.bits, stored.shadow, stored.is_data)
            value.operands = (*operands, stored)
            self._memory.update(dict.fromkeys(span, value))
        else:
            stores = list(map(self._memory.get, span))
            shadow = bytes(
                store.shadow >> 8 * ((byte - store.address) % 256) & 255
                if store
                else hash((byte, 1)) >> 20 & 255
                for byte, store in zip(span, stores, strict=True)
            )
            value = Value(access.dest, access.width, step.results[0], int.from_bytes(shadow, "little"), True)
            value.operands = operands
            value.feeders = tuple(dict.fromkeys(filter(None, stores)))
        value.address = address
        return value

    def _record(self, value: Value, step: Step) -> None:
        value.instruction, value.block_run, value.time = step.instruction, step.block_run, len(self.values)
        if self.run.opaque:
            parts = value.feeders if value.kind == "load" else value.operands
            value.made_up |= any(each.made_up for each in parts)
        value.line = self._phis.get(value.register) or step.instruction.line
        if value.register or not value.is_skipped:
            self.values.append(value)
        if value.register:
            self._registers[value.register] = value


def _follow_move(value: Value) -> None:
    """Machine code also copies by adding zero, or by narrowing what it has just widened."""
    moving = [
        operand
        for operand in value.operands
        if value.kind in _MOVES or operand.source.register or operand.source.instruction or operand.bits
    ]
    if len(moving) == 1 and moving[0].fingerprint == value.fingerprint:
        value.moved, value.source = moving[0], moving[0].source
