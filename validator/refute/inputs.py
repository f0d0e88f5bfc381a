"""Invents inputs likely to tell two loops apart: few trips, arrays apart or overlapping, plain data."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import accumulate, count, product, tee
from random import Random
from typing import Literal

from validator.ir import floats
from validator.ir.analysis.shape import Shape
from validator.ir.cfg import is_temporary
from validator.ir.interpreter import MemoryEvent, Run
from validator.ir.link import Pair
from validator.ir.operations import OPERATIONS
from validator.ir.program import Alias, Load, Op, Opaque, Store, writes
from validator.limits import ACCESSES_COMPARED, LITERALS_TRIED
from validator.refute.feeders import feeders
from validator.refute.trials import Fill, Trial

Style = Literal["small", "random", "tiny", "zero", "extreme", "literal"]
"""Data: small and distinct, arbitrary, from 0 to 2, all zero, at the edges of its type, or a new literal."""
Scheme = Literal["trips", "bytes", "late start", "lowest", "highest"]
"""How counters are set: to trips, to eight times as many, or with an index that starts elsewhere than 0."""
EXTREME_FLOATS = (-0.0, 0.0, math.inf, -1.0, 1e-45, 3e38, 1e308, 1.0)
_NEAR, _FAR = 0x1000, 0x400000  # bytes between arrays
_ARGUMENT = re.compile(r"\$?[a-z]\d+")  # a machine register, and no symbol, stack object or sp


def _summands(instruction: Op | Opaque) -> tuple[object, ...]:
    opcode = instruction.opcode if isinstance(instruction, Op) else ""
    if opcode in ("copy", "add", "or", "and", "trunc"):
        return instruction.args
    return instruction.args[:1] if opcode == "sub" else instruction.args[1:] if opcode == "select" else ()


def _pointers(shape: Shape, bases: set[str]) -> set[str]:
    """The registers that addresses start from. What is added to a pointer on each trip is a stride."""

    def carriers(instruction: Op | Opaque) -> Iterable[object]:
        names = [name for name in _summands(instruction) if isinstance(name, str)]
        stepped = [
            n for n in names if len(names) > 1 and writes(instruction)[0] in shape.sources([n], _summands)
        ]
        return stepped or names

    return shape.sources(bases, carriers)


def _compared_with(shape: Shape) -> set[int]:
    ops = [op for block in shape.cfg.blocks for op in block.code if type(op) is Op]
    in_conditions: dict[object, object] = {
        op.dest: op.args[0] for op in ops if op.opcode == "copy" and is_temporary(op.dest)
    }
    args = (in_conditions.get(arg, arg) for op in ops if op.opcode in ("eq", "ne") for arg in op.args)
    return {arg for arg in args if isinstance(arg, int) and abs(arg) > 2}


class Inputs:
    def __init__(self, pair: Pair) -> None:
        self.pair, shapes = pair, pair.shapes
        original, self._widths, self._shapes = shapes[0], pair.widths, shapes
        assumed = pair.assumed_registers | {name for name, cell in pair.cells.items() if cell.width}
        placing = {cell.base for cell in pair.cells.values()}.union(pair.cells.keys() - assumed)
        self.names = sorted(original.live[0] | shapes[1].live[0] | assumed | placing)
        code = [instruction for block in original.cfg.blocks for instruction in block.code]
        accesses = [instruction for instruction in code if isinstance(instruction, (Load, Store))]
        bases = {access.address.base for access in accesses if isinstance(access.address.base, str)}
        self.carry_pointers = {
            name for name in _pointers(original, bases) if pair.widths[name] >= pair.original.pointer_width
        }
        """The registers that may hold one, whether it is an input or loaded."""
        self.pointers = [name for name in self.names if name in self.carry_pointers or name in placing]
        self.steering = [name for name in self.names if name in original.steering or name in assumed]
        operations = [instruction for instruction in code if isinstance(instruction, Op)]
        steps = [(op.dest, op.opcode, op.args[-1]) for op in operations if op.dest in op.args]
        self._rising = {
            name for name, opcode, by in steps if opcode == "add" and not (isinstance(by, int) and by < 0)
        }
        self.floats = {
            arg for op in operations if OPERATIONS[op.opcode].shape == "float" for arg in (op.dest, *op.args)
        } | pair.original.floats
        cycles = [number for loop in original.loops.values() for number in loop.cycle]
        # Stages share out the trips of an outer loop too.
        exits = cycles if original.steering_exits(cycles) and not pair.is_staged else original.rank
        inner = original.steering_exits(exits)
        self._indexes = self._rising & inner
        self._rows = original.counting - inner - assumed
        loaded = {access.dest for access in accesses if isinstance(access, Load)}
        self._sentinels = feeders(original, exits).loads if loaded & inner else set()
        self.sets_trips = not inner.isdisjoint(self.steering) or bool(self._sentinels)
        self.ends_on_data = bool(self._sentinels)
        sizes = [
            abs(arg) for op in operations for arg in op.args if isinstance(arg, int) and abs(arg) <= 4096
        ]
        self._least_spacing = _NEAR
        self._reach = max([16, *sizes, *[min(abs(access.address.offset), 1 << 16) for access in accesses]])
        self.new_literals = sorted(_compared_with(shapes[1]) - _compared_with(original))[:LITERALS_TRIED]
        """Constants that only the pipelined program tests data against."""
        self.size = len(code) + len(original.cfg.blocks)
        bodies = [original.size(loop) for loop in original.loops.values() if loop.cycle]
        self.most_trips = 6 + 2 * shapes[1].instructions // (sum(bodies) or self.size)
        """Enough, with luck, to go through a prolog and twice round a kernel."""

    def spacing(self, trips: int) -> int:
        return max(1 << (4 * (trips + 2) * self._reach).bit_length(), self._least_spacing)

    def make_room(self) -> bool:
        """Moves the arrays far apart, for loops whose counts no input sets. False if that is done already."""
        roomy = self._least_spacing > _NEAR or self.pair.original.pointer_width < 32
        self._least_spacing = self._least_spacing if roomy else _FAR
        return not roomy

    def arrays(self, trips: int) -> dict[str, int]:
        """Pointers to arrays that lie apart."""
        return {name: (n + 1) * self.spacing(trips) for n, name in enumerate(self.pointers)}

    def counts(self, trips: int, scheme: Scheme = "trips") -> list[dict[str, int]]:
        """Ways to set the registers that steer, one of which may give about so many trips."""
        arrays = self.arrays(trips)
        first = next((arrays[name] for name in self.steering if name in arrays), 0)

        def way(rising: int, other: int, keep: Mapping[str, int]) -> dict[str, int]:
            values = {}
            for name in self.steering:
                # An outer loop needs only a trip or two.
                low, high = (0, min(trips, 2)) if name in self._rows else (rising, other)
                values[name] = keep.get(name, low if name in self._rising else high) % (
                    1 << self._widths[name]
                )
            return values

        if scheme not in ("trips", "bytes"):
            widths = [self._widths[name] for name in self.steering if name in self._indexes]
            if not widths:
                return []
            top = 1 << widths[0] - 1
            start = {"late start": 5, "lowest": top, "highest": top - 1 - trips}[scheme]
            return [way(start, start + trips, arrays)]
        if scheme == "bytes":
            return [way(0, first + 8 * trips, arrays), way(0, 8 * trips, {})]
        return [way(0, trips, arrays), way(trips, trips, arrays), way(0, trips, {})]

    @cached_property
    def bounds(self) -> list[str]:
        """The plain numbers that steer either program."""
        steering = {*self.steering, *self._shapes[1].steering}.difference(self.pointers, self.floats)
        return [name for name in self.names if name in steering and self._widths[name] > 1]

    def extremes(self) -> Iterator[dict[str, int]]:
        """Ways to set the registers that steer, with one at an edge of its type, or of its lower half."""
        for half, trips in product((False, True), (1, 3)):
            plain = dict.fromkeys(self.bounds, trips) | self.counts(trips)[0]
            for name in self.bounds:
                width = self._widths[name]
                if width == 64 or not half:
                    lowest = -1 << (width >> half) - 1
                    for edge in (lowest, ~lowest) if trips == 1 else (lowest + 1, ~lowest - 1):
                        yield plain | {name: edge % (1 << width)}

    def state(
        self, fixed: Mapping[str, int], trips: int, style: Style, seed: int = 0
    ) -> tuple[dict[str, int], Fill]:
        """Registers, with those in `fixed` as given, and a source of memory."""
        random, serial, tested = Random(seed), count(1), count(1)

        def value(width: int, floating: bool) -> int:
            floating = floating and width in floats.FORMATS
            if style == "random":
                return floats.to_bits(width, random.uniform(-4, 4)) if floating else random.getrandbits(width)
            if style == "literal":
                return self.new_literals[seed] % (1 << width)
            if style == "extreme":
                if floating:
                    return floats.to_bits(width, random.choice(EXTREME_FLOATS) if seed else -0.0)
                return (random.choice((0, 1 << width - 1)) + random.randrange(-2, 2)) % (1 << width)
            if style == "small":
                number = next(serial) % 97 + 1
            else:
                number = random.randrange(3) if style == "tiny" else 0
            return floats.to_bits(width, number) if floating else number

        def fill(load: Load, address: int) -> int:
            if id(load) in self._sentinels and next(tested) % max(trips, 1) == 0:
                return 0
            return value(load.width, load.floating or load.dest in self.floats)

        fixed = {**self.arrays(trips), **fixed}
        registers = {
            n: fixed[n] if n in fixed else value(self._widths[n], n in self.floats) for n in self.names
        }
        return {name: bits % (1 << self._widths[name]) for name, bits in registers.items()}, fill

    def overlaps(self, trial: Trial, trips: int) -> Iterator[dict[str, int]]:
        """Registers that make two accesses meet which the pipelined program has put in another order."""
        spacing, registers = self.spacing(trips), trial.start.registers
        movable = {*self.pointers, *self.steering}

        def array(address: int) -> int:
            return (address + spacing // 2) // spacing

        arrays, tried = {array(registers[name]) for name in self.pointers}, set()
        found = swapped(trial, _stretches(trial.original.accesses))
        # Wholly first, then by one byte at either end.
        for nudge, pairs in zip((0, 1, -1), tee(found, 3), strict=True):
            for early, late in pairs:
                a, b = sorted((early, late), key=lambda access: access.address)
                sizes = a.instruction.width // 8, b.instruction.width // 8
                shift = a.address - b.address + (0, sizes[0] - 1, 1 - sizes[1])[nudge]
                key = (array(a.address), array(b.address), shift)
                if key[0] != key[1] and key[1] in arrays and key not in tried:
                    tried.add(key)
                    moved = {n: registers[n] + shift for n in movable if array(registers[n]) == key[1]}
                    yield {n: registers[n] for n in movable} | moved

    def stores_by_calls(self, trial: Trial, lifted: bool) -> Iterator[dict[int, dict[int, int]]]:
        """A new byte from one call, where the programs do not make the same access on the same side of it.

        A callee of `lifted` code cannot write its frame or its constants, so there the byte is in an array.
        """
        if not (calls := trial.original.calls):
            return
        ours, theirs = map(_between_calls, self._shapes, (trial.original, trial.pipelined))
        registers = trial.start.registers
        for made, address, _, value in (*(theirs - ours), *(ours - theirs)):
            array = min(self.pointers, key=lambda name: abs(registers[name] - address), default="")
            for number in (made, made - 1):
                if not 0 <= number < len(calls) or calls[number][0].is_one_way:
                    continue
                # A front end's own events are calls too, but only a real one clobbers many registers.
                if not lifted or (len(calls[number][0].dests) > 2 and _ARGUMENT.fullmatch(array)):
                    yield {number: {address: (value + 1) % 256}}


def _between_calls(shape: Shape, ran: Run) -> Counter[tuple[int, int, type, int]]:
    """Each access: how many calls came before it, its address, its kind and its value."""
    calls = [position for position, number in enumerate(ran.blocks) if shape.cfg.blocks[number].call]
    return Counter(
        (bisect_left(calls, block_run), address, type(instruction), value)
        for instruction, address, value, block_run in ran.accesses
    )


def _stretches(accesses: list[MemoryEvent]) -> Iterator[list[MemoryEvent]]:
    """The start of a run; and of a long one all the rest too, with the middle of each loop left out."""
    yield accesses
    if len(accesses) > ACCESSES_COMPARED:
        runs: dict[int, list[int]] = {}
        for place, access in enumerate(accesses):
            runs.setdefault(id(access.instruction), []).append(place)
        kept = sorted({place for places in runs.values() for place in (*places[:3], *places[-2:])})
        for start in range(0, len(kept), ACCESSES_COMPARED // 2):
            yield [accesses[place] for place in kept[start : start + ACCESSES_COMPARED]]


def swapped(
    trial: Trial, stretches: Iterable[list[MemoryEvent]]
) -> Iterator[tuple[MemoryEvent, MemoryEvent]]:
    """Accesses of the original that may conflict, and that the pipelined program swaps or leaves out."""
    places: dict[tuple[int, type], list[int]] = {}
    for place, access in reversed(list(enumerate(trial.pipelined.accesses))):
        places.setdefault((access.address, type(access.instruction)), []).append(place)
    everything = trial.original.accesses
    placed = {id(a): (places.get((a.address, type(a.instruction))) or [-1]).pop() for a in everything}
    for among in stretches:
        accesses = among[:ACCESSES_COMPARED]
        order = [placed[id(access)] for access in accesses]
        least = list(accumulate(reversed(order), min))[::-1]
        for n, early in enumerate(accesses):
            for later in range(n + 1, bisect_left(least, order[n])):
                late = accesses[later]
                if order[later] < order[n] and Store in (type(early.instruction), type(late.instruction)):
                    labels = early.instruction.alias or Alias(), late.instruction.alias or Alias()
                    if not labels[0].separators(labels[1], early.block_run == late.block_run):
                        yield early, late
