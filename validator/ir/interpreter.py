"""Runs a program on concrete values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Any, Literal, NamedTuple
from zlib import crc32

from validator.ir.cfg import Block, Cfg, literal
from validator.ir.link import Pair
from validator.ir.operations import OPERATIONS
from validator.ir.program import Call, Instruction, Load, Op, Opaque, Store
from validator.ir.widths import literal_width

OpaqueKey = tuple[str, int, int, tuple[int, ...]]
"""An opaque operation's name, which of its results is meant, that result's width, and the operands."""


class Schedule(NamedTuple):
    """How the stages of a program take turns."""

    order: Literal["oldest", "newest", "lockstep", "random"] = "oldest"
    depth: int = 1
    """How many trips may be under way."""
    copies: int = 1
    """Of each parallel stage."""
    seed: int = 0


class Turn(NamedTuple):
    """A copy of a stage makes so many accesses and calls, and stops after a line or (0) ends its trip.

    Stages, copies and trips count from 0.
    """

    stage: int
    copy: int
    trip: int
    accesses: int
    line: int


class Input(NamedTuple):
    """An initial state. Registers and bytes that it does not list are zero."""

    registers: Mapping[str, int] = {}
    memory: Mapping[int, int] = {}
    """Address to byte."""
    opaque: Mapping[OpaqueKey, int] = {}
    """Where it lists nothing, an opaque operation is a fixed hash of its operands."""
    calls: Mapping[int, Mapping[int, int]] = {}
    """What each call stores, address to byte. The first call that a run makes is 0."""
    exact: Callable[[OpaqueKey], int | None] | None = None
    """The true value of an opaque operation, where that is known. It comes before `opaque`."""
    returns: Mapping[tuple[str, int], int] = {}
    """A result of every call of one name, by its position. The others are a fixed hash of the operands."""
    schedule: Schedule = Schedule()


class MemoryEvent(NamedTuple):
    instruction: Load | Store
    address: int
    value: int
    block_run: int
    """How many blocks had run before."""


class Step(NamedTuple):
    """An instruction that ran: its operands' values (an access has its address first) and its results."""

    instruction: Instruction | Call
    operands: tuple[int, ...]
    results: tuple[int, ...]
    block_run: int


class Fault(NamedTuple):
    instruction: Instruction
    kind: Literal["division", "misaligned", "undefined", "unmapped", "read-only"]
    address: int = 0


@dataclass(slots=True, eq=False, repr=False)
class Run:
    """What a run did. If it neither `ended` nor has a `fault`, it ran out of fuel."""

    registers: dict[str, int]
    ended: bool = False
    fault: Fault | None = None
    memory: dict[int, int] = field(default_factory=dict)
    """The present value of every byte that was touched."""
    initial: dict[int, int] = field(default_factory=dict)
    """The first value of every byte that was read before it was written."""
    written: set[int] = field(default_factory=set)
    accesses: list[MemoryEvent] = field(default_factory=list)
    blocks: list[int] = field(default_factory=list)
    calls: list[tuple[Call, tuple[int, ...], dict[int, int]]] = field(default_factory=list)
    """Each call, with its operands and the bytes written so far."""
    opaque: dict[OpaqueKey, int] = field(default_factory=dict)
    """The values that were made up."""
    steps: list[Step] = field(default_factory=list)
    """Kept only if asked for."""
    executed: int = 0
    turns: list[Turn] = field(default_factory=list)
    endless: int = 0
    """The line of a `stages` block whose first stage is sure never to jump out."""


def scramble(seed: int, width: int, values: tuple[int, ...]) -> int:
    """A hash that is the same in every process."""
    bits = hash((seed, *values))
    for _ in range(0, width, 61):
        bits = bits << 61 ^ hash((bits, seed))
    return bits & (1 << width) - 1


def run(
    cfg: Cfg,
    start: Input,
    fuel: int = 1_000_000,
    within: Run | None = None,
    fill: Callable[[Load, int], int] | None = None,
    trace: bool = False,
    clock: Callable[[], object] | None = None,
) -> Run:
    """Run about `fuel` instructions at most.

    With `within`, only the memory that that run touched is mapped, and only what it wrote is writable.
    With `fill(load, address)`, memory that `start` does not list is invented as it is read.
    `clock` is called now and then, and may raise.
    """
    assert not cfg.staged, "`run_interleaved` runs stages"
    machine = Machine(cfg, start, within, fill, trace)
    state, number = machine.state, 0
    while number != cfg.exit:
        block = cfg.blocks[number]
        if state.executed > fuel:
            return state
        if clock and len(state.blocks) % 64 == 63:
            clock()
        state.executed += len(block.code) + 1
        state.fault = machine.execute(block)
        if block.call and not state.fault:
            machine.call(block.call)
        state.blocks.append(number)
        if state.fault:
            return state
        number = block.successors[block.condition is not None and not state.registers.get(block.condition)]
    state.ended = True
    return state


def cell_bytes(pair: Pair, name: str, start: Input) -> range | list[int]:
    cell, width = pair.cells[name], pair.original.pointer_width
    address = (start.registers.get(cell.base, 0) + cell.offset) % (1 << width)
    return byte_addresses(address, pair.widths[name] // 8, width)


def with_cells(pair: Pair, start: Input) -> Input:
    """A cell may be given like a register. It then fills the bytes that the memory does not list."""
    if not pair.cells:
        return start
    registers, memory = dict(start.registers), dict(start.memory)
    for name in reversed(pair.cells):
        span = cell_bytes(pair, name, start)
        given = (registers.get(name, 0) % (1 << 8 * len(span))).to_bytes(len(span), "little")
        registers[name] = int.from_bytes(bytes(map(memory.setdefault, span, given)), "little")
    return start._replace(registers=registers, memory=memory)


def assumptions_hold(pair: Pair, start: Input) -> bool:
    if not pair.original.declarations.assumptions:
        return True
    cfg = pair.assumptions_cfg
    result = run(cfg, with_cells(pair, start))
    return result.ended and bool(result.registers[cfg.blocks[0].condition or ""])


def _decode(instruction: Instruction, widths: Mapping[str, int]) -> tuple[Any, ...]:
    """What `execute` needs at hand. The mask is 0 for an operation that can fault."""
    if not isinstance(instruction, Op):
        return instruction, None, None, 0, 0, ()
    operation, last = OPERATIONS[instruction.opcode], instruction.args[-1]
    width = widths[instruction.dest]
    mask = 0 if operation.faults else (1 << width) - 1
    if operation.shape in ("widen", "narrow", "concat"):
        width = widths[last] if isinstance(last, str) else literal_width(instruction)
    args = tuple([arg if isinstance(arg, str) else literal(arg, width) for arg in instruction.args])
    return instruction, instruction.dest, operation.value, width, mask, args


class Machine:
    def __init__(
        self, cfg: Cfg, start: Input, within: Run | None, fill: Callable[[Load, int], int] | None, trace: bool
    ) -> None:
        self.cfg, self.start, self.within, self.fill, self.trace = cfg, start, within, fill, trace
        self.state = Run(dict.fromkeys(cfg.widths, 0) | dict(start.registers))

    def execute(self, block: Block) -> Fault | None:
        if not block.decoded:
            block.decoded[:] = [_decode(instruction, self.cfg.widths) for instruction in block.code]
        registers, trace = self.state.registers, self.trace
        read = registers.get  # a literal is no key, and so stands for itself
        for instruction, dest, value, width, mask, args in block.decoded:
            if value is None:
                if type(instruction) is Opaque:
                    self.opaque(instruction)
                elif fault := self.access(instruction):
                    return fault
            elif mask and not trace:
                if len(args) == 2:
                    a, b = args
                    registers[dest] = value(width, read(a, a), read(b, b)) & mask
                elif instruction.opcode == "copy":
                    registers[dest] = read(args[0], args[0])
                else:
                    registers[dest] = value(width, *map(read, args, args)) & mask
            elif fault := self.operate(instruction, width, tuple(map(read, args, args))):
                return fault
        return None

    def operate(self, op: Op, width: int, values: tuple[int, ...]) -> Fault | None:
        operation = OPERATIONS[op.opcode]
        for a, b in operation.faults(width) if operation.faults else ():
            if b == values[1] and a in (None, values[0]):
                return Fault(op, operation.fault)
        self.state.registers[op.dest] = operation.value(width, *values) & (1 << self.cfg.widths[op.dest]) - 1
        self.record(op, values, (op.dest,))
        return None

    def opaque(self, instruction: Opaque) -> None:
        state, width, exact = self.state, instruction.width, self.start.exact
        values = tuple(
            [
                state.registers.get(arg, 0) if isinstance(arg, str) else literal(arg, width)
                for arg in instruction.args
            ]
        )
        for position, dest in enumerate(instruction.dests):
            key = (instruction.name, position, width, values)
            result = exact(key) if exact else None
            if result is None:
                result = self.start.opaque.get(key)
                if result is None:
                    result = scramble(crc32(instruction.name.encode()) + position, width, values)
                state.opaque[key] = result
            state.registers[dest] = result
        self.record(instruction, values, instruction.dests)

    def call(self, call: Call) -> None:
        state = self.state
        values = tuple(state.registers.get(arg, 0) for arg in call.args)
        stored = self.start.calls.get(len(state.calls), {})
        state.calls.append((call, values, {address: state.memory[address] for address in state.written}))
        state.memory.update(stored)
        state.written.update(stored)
        for position, dest in enumerate(call.dests):
            width = self.cfg.widths[dest]
            result = scramble(len(state.calls), width, (position, *values))
            state.registers[dest] = self.start.returns.get((call.name, position), result) % (1 << width)
        self.record(call, values, call.dests)

    def record(
        self, instruction: Instruction | Call, operands: tuple[int, ...], dests: tuple[str, ...]
    ) -> None:
        if self.trace:
            results = tuple(self.state.registers[dest] for dest in dests)
            self.state.steps.append(Step(instruction, operands, results, len(self.state.blocks)))

    def access(self, access: Load | Store) -> Fault | None:
        state, within = self.state, self.within
        registers, memory = state.registers, state.memory
        if access.guard is not None and not registers.get(access.guard):
            if isinstance(access, Load):
                registers[access.dest] = 0
                self.record(access, (), (access.dest,))
            return None
        base, index, scale, offset, _ = access.address
        address = (registers.get(base, 0) if isinstance(base, str) else base) + offset
        if index is not None:
            address += registers.get(index, 0) * scale
        address &= (1 << self.cfg.pointer_width) - 1
        size = access.width // 8
        span = byte_addresses(address, size, self.cfg.pointer_width)
        if within and not all(map(within.memory.__contains__, span)):
            return Fault(access, "unmapped", address)
        if isinstance(access, Store):
            if within and not within.written.issuperset(span):
                return Fault(access, "read-only", address)
            operand = access.value
            value = registers.get(operand, 0) if isinstance(operand, str) else literal(operand, access.width)
            memory.update(zip(span, value.to_bytes(size, "little"), strict=True))
            state.written.update(span)
            self.record(access, (address, value), ())
        else:
            if missing := list(filterfalse(memory.__contains__, span)):
                invented = (self.fill(access, address) if self.fill else 0).to_bytes(size, "little")
                data = dict(zip(span, map(self.start.memory.get, span, invented), strict=True))
                data = data if len(missing) == size else {byte: data[byte] for byte in missing}
                memory.update(data)
                state.initial.update(data)
            value = registers[access.dest] = int.from_bytes(bytes(map(memory.__getitem__, span)), "little")
            self.record(access, (address,), (access.dest,))
        state.accesses.append(MemoryEvent(access, address, value, len(state.blocks)))
        return None


def byte_addresses(address: int, size: int, pointer_width: int) -> range | list[int]:
    span = range(address, address + size)
    return [byte % (1 << pointer_width) for byte in span] if span.stop >> pointer_width else span
