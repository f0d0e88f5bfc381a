"""Picks inputs for a pair of kernels, runs both, and says what went wrong in an author's words."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Literal

from validator.frontends.mlir.floating import encode
from validator.frontends.mlir.triton.elements import Undefined, Unrunnable
from validator.frontends.mlir.triton.lifter import GRID
from validator.frontends.mlir.triton.locations import python_lines
from validator.frontends.mlir.triton.nodes import Kernel, Node, TileType
from validator.frontends.mlir.triton.runner import Fault, Run, TooLong
from validator.frontends.problem import Refutation
from validator.ir.interpreter import Input, assumptions_hold
from validator.ir.link import Pair
from validator.limits import TILE_TRIPS

_ARRAY_BITS = 40
_COUNTS = (
    *(1, 2, 3, 4, 5, 6, 16, 32, 48, 64, 80, 96, 128, 144, 192, 256, 272),
    *(384, 512, 528, 1024, 1040, 1552, 2048, 2064, 3072, 4096, 4112, 8192, 16384),
)
"""For the bounds of loops, which count tiles or elements. Some leave the last tile partly empty."""
_SIZES = (128, 48, 1024)
"""For the integers that bound no loop: as strides they keep rows apart, and as sizes they cut tiles short."""
_PROGRAMS, _USUAL_GRID, _HUGE_GRID = "%num_programs_x", 1 << 20, (1 << 31) - 1
_TOLERANCE = 0.02
"""The hardware rounds dots, sums and `exp` in its own way, so a smaller share is no difference."""
_BRIEF_WORK = 4_000_000
"""Elements, which take about a second."""
_Kind = Literal["order", "extra", "missing", "value"]
_Finding = tuple[_Kind, Node | None, str]


class _Spent(Exception):
    pass


def _contents(address: int, kind: TileType) -> float:
    """Small, so that an integer may serve as an index and a sum of floats is exact."""
    mixed = (address * 0x9E3779B97F4A7C15 >> 29) * 0xBF58476D1CE4E5B9 >> 40
    return (mixed % 8 - 3.5) / 4 if kind.is_float else mixed % 4


def _differ(expected: object, found: object, scale: float) -> bool:
    if type(expected) is Undefined or type(found) is Undefined:
        return type(expected) is not Undefined
    if isinstance(expected, float) and isinstance(found, (int, float)):
        close = math.isclose(expected, found, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE * scale)
        return math.isfinite(expected) and not close
    return expected != found


class Search:
    def __init__(self, original: Kernel, pipelined: Kernel, pair: Pair, clock: Callable[[], object]) -> None:
        self.kernels, self.pair, self.clock = (original, pipelined), pair, clock
        self.types = dict(zip(original.body.arguments, original.inputs, strict=True))
        self.pointers = [name for name, kind in self.types.items() if kind.is_pointer]
        self.integers = [name for name, kind in self.types.items() if kind.element[0] == "i"]
        shape = pair.shapes[0]
        tests = [shape.cfg.blocks[header].condition for header in shape.loops]
        bounding = shape.sources([each for each in tests if isinstance(each, str)], lambda each: each.args)
        self.bounds = [name for name in self.integers if name in bounding]
        self.ids = [name for name in GRID[:3] if name in bounding]
        """Those on which the bound of a loop depends."""
        self.multiples = dict.fromkeys(self.types, 1)
        for n, name in enumerate(self.types):
            for subject, text in original.remarks:
                if subject == f"argument {n}" and (found := re.match(r"tt\.divisibility = ([1-9]\d*)", text)):
                    self.multiples[name] = int(found[1])
        self._work_left = math.inf
        self._tried: list[dict[str, int]] = []
        self.plain: tuple[dict[str, int], Run] | None = None
        """An input with a few trips, on which the kernels agree."""

    def _input(self, count: int, size: int, programs: int) -> dict[str, int]:
        registers = {name: int("num_" in name) for name in GRID}
        if _PROGRAMS in self.pair.assumed_registers:
            registers[_PROGRAMS] = programs
        for n, (name, kind) in enumerate(self.types.items(), 1):
            wanted = count if name in self.bounds else size
            if kind.is_pointer or kind.is_float:
                registers[name] = n << _ARRAY_BITS if kind.is_pointer else 1
            else:
                half = 1 << kind.width - 1
                wanted = max(-half, min(wanted, half - 1)) if kind.width > 1 else wanted & 1
                registers[name] = wanted - wanted % self.multiples[name]
        return registers

    def _encoded(self, registers: Mapping[str, int]) -> dict[str, int]:
        types = {name: self.types.get(name, TileType("i32", 32)) for name in registers}
        return {name: _bits(types[name], value) for name, value in registers.items()}

    def _overlaps(self) -> Iterator[dict[str, int]]:
        """The plain input with an array moved, so that its first store meets a later load."""
        if not self.plain:
            return
        registers, run = self.plain
        owner = {registers[name] >> _ARRAY_BITS: name for name in self.pointers}
        firsts = [(each.node, each.addresses[0]) for each in run.accesses if each.addresses]
        apart, seen = self.pair.original.declarations.noalias, set[tuple[Node, Node]]()
        for n, (store, written) in enumerate(firsts):
            for load, read in firsts[n + 1 :] if store.name == "tt.store" else ():
                moved, other = owner.get(written >> _ARRAY_BITS), owner.get(read >> _ARRAY_BITS)
                if (
                    (store, load) in seen
                    or not (moved and other)
                    or moved == other
                    or {moved, other} & {*apart}
                ):
                    continue
                seen.add((store, load))
                if (read - written) % max(self.multiples[moved], self.types[moved].pointee.bytes) == 0:
                    yield registers | {moved: registers[moved] + read - written}

    def glance(self, stepping: bool, dividing: bool) -> Refutation | None:
        """A proof is slow to give up on the step of a huge grid, or on a division for a trip too many."""
        grids = (_HUGE_GRID, _HUGE_GRID // 2) if stepping else ()
        found = self._first(self._input(count, _SIZES[0], grid) for grid in grids for count in (1, 16))
        if found or stepping or not dividing:
            return found
        ladder = (self._input(count, _SIZES[0], 1) for count in _COUNTS)
        return self._first(self._edges([0])) or self._first(ladder)

    def _edges(self, counts: Sequence[int]) -> Iterator[dict[str, int]]:
        """Every bound at each of the counts, and then one at a time."""
        plain, edges = self._input(16, _SIZES[0], 1), [self._input(count, _SIZES[0], 1) for count in counts]
        yield from edges
        yield from (plain | {name: edge[name]} for edge in edges for name in self.bounds)

    def _one_bound(self, name: str, count: int) -> dict[str, int]:
        """The others may be steps, and are as small as they can be."""
        registers = self._input(count, _SIZES[0], 1)
        return registers | {each: self.multiples[each] for each in self.bounds if each != name}

    def _uneven(self, count: int) -> dict[str, int]:
        """A program that is not the first, and sizes that all differ."""
        registers = self._input(count, _SIZES[0], 1) | {name: 1 + ("num_" in name) for name in GRID}
        for n, name in enumerate(each for each in self.integers if each not in self.bounds):
            registers[name] = self._input(count, _SIZES[0] + 16 * n, 1)[name]
        return registers

    def _far_programs(self, name: str) -> Iterator[dict[str, int]]:
        """Ids whose product with the size of a tile wraps. The first that does not makes too many trips."""
        plain = self._input(16, _SIZES[0], 1)
        for far in (1 << bits for bits in range(30, 19, -1)):
            yield plain | {name: far, name.replace("program_id", "num_programs"): far + 1}

    def briefly(self) -> Refutation | None:
        """A proof is under way, and must not wait for long."""
        self._work_left = _BRIEF_WORK
        try:
            return self.refute()
        except _Spent:
            return None
        finally:
            self._work_left = math.inf

    def _charge(self, work: int) -> None:
        self.clock()
        self._work_left -= work
        if self._work_left < 0:
            raise _Spent

    def refute(self) -> Refutation | None:
        ladders: list[Iterable[dict[str, int]]] = [
            map(partial(self._input, size=size, programs=programs), _COUNTS)
            for size, programs in zip(_SIZES, (4, 2, 1), strict=True)
        ]
        masked_off = (self._input(count, 0, 1) for count in (0, 1, 2, 16, 64))
        ladders[1:1] = [
            self._edges((0, -1, -(1 << 63))),
            *map(self._far_programs, self.ids),
            self._overlaps(),
            masked_off,
        ]
        ladders.append(map(self._uneven, _COUNTS[1::2]))
        ladders += [map(partial(self._one_bound, name), _COUNTS) for name in self.bounds if self.bounds[1:]]
        return next(filter(None, map(self._first, ladders)), None)

    def _first(self, inputs: Iterable[dict[str, int]]) -> Refutation | None:
        """Up to the first input that takes too many trips."""
        with suppress(TooLong):
            for registers in inputs:
                if registers not in self._tried and (found := self._try(registers)):
                    return found
                self._tried.append(registers)
        return None

    def _try(self, registers: dict[str, int]) -> Refutation | None:
        if not assumptions_hold(self.pair, Input(self._encoded(registers))):
            return None
        arguments = [float(registers[n]) if kind.is_float else registers[n] for n, kind in self.types.items()]
        original = Run(self.kernels[0], registers, _contents, TILE_TRIPS, self._charge)
        pipelined = Run(self.kernels[1], registers, _contents, 4 * TILE_TRIPS, self._charge, original)
        try:
            original.start(arguments)
        except TooLong:
            raise
        except (Fault, Unrunnable):
            return None
        if not self._keeps_noalias(registers, original):
            return None
        try:
            pipelined.start(arguments)
            finding = _difference(original, pipelined)
        except (Fault, Unrunnable) as stop:
            if early := pipelined.hazard:
                finding = "order", early.node, early.cause
            elif isinstance(stop, Fault):
                finding = stop.kind, stop.node, stop.cause
            else:
                return None
        if not finding and original.trips >= 3 and not self.plain:
            self.plain = registers, original
        return self._refutation(registers, original, finding) if finding else None

    def _keeps_noalias(self, registers: Mapping[str, int], run: Run) -> bool:
        """No offset may be so large that it reaches another argument's array."""
        starts = [registers[name] for name in self.pointers]
        ends = [
            at for each in run.accesses if each.addresses for at in (min(each.addresses), max(each.addresses))
        ]
        return all(any(abs(at - start) < 1 << _ARRAY_BITS - 2 for start in starts) for at in ends)

    def _refutation(self, registers: dict[str, int], original: Run, finding: _Finding) -> Refutation:
        kind, node, cause = finding
        line, memory, end, start = node.line if node else 0, dict[int, bytearray](), None, 0
        for address, value in sorted(original.initial.items()):
            element, start = original.types[address], start if address == end else address
            memory.setdefault(start, bytearray()).extend(
                _bits(element, value).to_bytes(element.bytes, "little")
            )
            end = address + element.bytes
        named = {
            name: value for name, value in registers.items() if name in self.types or name in self.pair.widths
        }
        used = self.pair.assumed_registers.union(self.types)
        shown = tuple((n, hex(v) if n in self.pointers else str(v)) for n, v in named.items() if n in used)
        return Refutation(
            self._encoded(named),
            {address: bytes(data) for address, data in memory.items()},
            shown,
            original.trips,
            f"line {line} {cause}" if line else cause,
            kind,
            line,
            cause,
            python_lines(self.pair.pipelined.source, line),
            self._remedies(registers, original),
        )

    def _remedies(
        self, registers: Mapping[str, int], run: Run
    ) -> tuple[tuple[tuple[str, ...], tuple[str, ...]], ...]:
        """Only what rules this input out can help."""
        ranges = tuple(
            f"0 <= {name} && {name} < {1 << self.types[name].width - 2:#x}" for name in self.bounds
        )
        arrays = [registers[name] + (1 << _ARRAY_BITS - 1) >> _ARRAY_BITS for name in self.pointers]
        reference = self.plain[1] if self.plain else run
        written = {at + (1 << _ARRAY_BITS - 1) >> _ARRAY_BITS for at in reference.stored}
        apart = tuple(name for n, name in enumerate(self.types, 1) if name in self.pointers and n in written)
        apart = apart or tuple(self.pointers)
        if _PROGRAMS in self.pair.assumed_registers and (self.ids or not self.kernels[0].is_amd):
            ranges += (f"{_PROGRAMS} <= {_USUAL_GRID:#x}",)
        if any(registers[name] < 0 for name in self.bounds) or registers[_PROGRAMS] > _USUAL_GRID:
            return (ranges, ()), (ranges, apart)
        return (((), apart), (ranges, apart)) if len(set(arrays)) < len(arrays) else ()


def _bits(kind: TileType, value: float) -> int:
    return encode(kind.element, value) if kind.is_float else int(value) % (1 << kind.width)


def _difference(original: Run, pipelined: Run) -> _Finding | None:
    floats = (abs(each) for each in original.stored.values() if type(each) is float and math.isfinite(each))
    scale = min(max(floats, default=0) or 1, 1)
    for address, expected in original.stored.items():
        found = pipelined.stored.get(address, _contents(address, original.types[address]))
        if not _differ(expected, found, scale):
            continue
        if address not in pipelined.stored:
            original.initial[address] = found
            return "missing", None, f"nothing stores to {address:#x}, where the original stores {expected:g}"
        if type(found) is Undefined:
            return "order", found.node, f"{found.cause}; what it gives is stored at {address:#x}"
        outcome = f"{found:g} at {address:#x}, where the original stores {expected:g}"
        if early := _early_load(original, pipelined):
            return (
                "order",
                early,
                f"reads global memory before the store that feeds it; the kernel stores {outcome}",
            )
        stores = [
            each for each in pipelined.accesses if each.node.name == "tt.store" and address in each.addresses
        ]
        return "value", stores[-1].node, f"stores {outcome}"
    return None


def _early_load(original: Run, pipelined: Run) -> Node | None:
    """The first load that sees the first contents of a tile, where the original only sees what it stored."""
    for access, found in pipelined.loaded:
        theirs = [seen for other, seen in original.loaded if other.addresses == access.addresses]
        if theirs and found not in theirs and found == [pipelined.initial.get(at) for at in access.addresses]:
            return access.node
    return None
