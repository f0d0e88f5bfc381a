"""Runs both programs on one input. Only a difference found here makes a verdict `invalid`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from operator import or_
from typing import Literal, NamedTuple

from validator.ir import floats
from validator.ir.analysis.provenance import cancelled, passed_on, region
from validator.ir.interleaving import run_interleaved
from validator.ir.interpreter import Input, Run, assumptions_hold, byte_addresses, cell_bytes, run, with_cells
from validator.ir.link import Pair
from validator.ir.program import Alias, Load, Op, Store, reads, writes

Fill = Callable[[Load, int], int]
Kind = Literal[
    "register",
    "memory",
    "unmapped",
    "read-only",
    "division",
    "misaligned",
    "undefined",
    "call",
    "endless",
    "lie",
]


class Difference(NamedTuple):
    """The first thing that the pipelined program gets wrong."""

    kind: Kind
    register: str = ""
    address: int = 0
    width: int = 0
    expected: int = 0
    found: int = 0
    line: int = 0
    """In the pipelined file, if one instruction is to blame."""
    call: int | None = None
    """Which call sees the wrong memory or operands, counted from 0."""


class Lie(NamedTuple):
    """A promise about the access on the `line` of a difference, which the run breaks."""

    other: int
    """The line of the access that it meets."""
    words: str


class Trial(NamedTuple):
    start: Input
    """With the memory that was invented during the run."""
    original: Run
    pipelined: Run
    difference: Difference | None


def try_input(
    pair: Pair,
    start: Input,
    fuel: int,
    fill: Fill | None = None,
    clock: Callable[[], object] | None = None,
    watch: Callable[[Run], object] | None = None,
) -> Trial | None:
    """None if the assumptions fail, or the original faults or runs out of fuel. See also `is_admitted`.

    `watch` is shown the original's run in any case.
    """
    if not assumptions_hold(pair, start):
        return None
    start = with_cells(pair, start)
    original = run(pair.original_cfg, start, fuel, fill=fill, clock=clock)
    if watch:
        watch(original)
    if not original.ended:
        return None
    for name in pair.cells:  # part of the input, read or not
        original.initial.update({byte: start.memory[byte] for byte in cell_bytes(pair, name, start)})
    size = sum(len(block.code) + 1 for block in pair.pipelined_cfg.blocks)
    growth = size // sum(len(block.code) + 1 for block in pair.original_cfg.blocks)
    fuel = (4 + growth) * original.executed + 4 * size + 1000
    start = start._replace(memory=original.initial)
    runner = run_interleaved if pair.is_staged else run
    pipelined = runner(pair.pipelined_cfg, start, fuel, within=original, clock=clock)
    # What the original overwrites unread is zero so far, which hides a lost or late store of a zero.
    exposed = (original.written - pipelined.written | pipelined.initial.keys()) - original.initial.keys()
    for contents in (_plain_contents, _opposite_contents) if exposed else ():
        if not pipelined.ended or first_difference(pair, original, pipelined):
            break
        original.initial.update({byte: value for byte, value in contents(original) if byte in exposed})
        pipelined = runner(pair.pipelined_cfg, start, fuel, within=original, clock=clock)
    return Trial(start, original, pipelined, first_difference(pair, original, pipelined))


def _plain_contents(original: Run) -> Iterator[tuple[int, int]]:
    """A 1 where the original stores, or a 2 where it stores a 1."""
    for store, address, value, _ in original.accesses:
        if isinstance(store, Store):
            one, two = (floats.to_bits(store.width, n) if store.floating else n for n in (1, 2))
            yield from enumerate((two if value == one else one).to_bytes(store.width // 8, "little"), address)


def _opposite_contents(original: Run) -> Iterator[tuple[int, int]]:
    return ((byte, value ^ 0xFF) for byte, value in original.memory.items())


def first_difference(pair: Pair, original: Run, pipelined: Run) -> Difference | None:
    return next(differences(pair, original, pipelined), None)


def differences(pair: Pair, original: Run, pipelined: Run) -> Iterator[Difference]:
    """In order, up to the first call or fault at which there is one."""
    calls = zip(original.calls, pipelined.calls, strict=False)
    for number, ((call, args, memory), (other, other_args, other_memory)) in enumerate(calls):
        found = [Difference("call", other.name, line=other.line, call=number)] if args != other_args else []
        if call.name != other.name:
            found = [Difference("call", other.name, line=other.line)]
        if not call.is_one_way:
            found += _memory_differences(pair, original, pipelined, memory, other_memory, number)
        if found:
            yield from found
            return
    if pipelined.fault:
        instruction, kind, address = pipelined.fault
        yield Difference(kind, address=address, width=instruction.width, line=instruction.line)
    if pipelined.endless:
        yield Difference("endless", line=pipelined.endless)
    if not pipelined.ended:
        return
    if len(original.calls) != len(pipelined.calls):
        fewer, more = sorted((original.calls, pipelined.calls), key=len)
        yield Difference("call", more[len(fewer)][0].name)
    yield from _memory_differences(pair, original, pipelined, original.memory, pipelined.memory)
    for name in pair.observed:
        expected, got = original.registers.get(name, 0), pipelined.registers.get(name, 0)
        if expected != got:
            yield Difference("register", name, 0, pair.widths[name], expected, got)


def _memory_differences(
    pair: Pair,
    original: Run,
    pipelined: Run,
    ours: dict[int, int],
    theirs: dict[int, int],
    call: int | None = None,
) -> Iterator[Difference]:
    ours, theirs = ({**original.initial, **memory} for memory in (ours, theirs))
    wrong = {byte for byte in original.written if ours.get(byte, 0) != theirs.get(byte, 0)}
    if not wrong:
        return
    stores = [[a for a in ran.accesses if type(a.instruction) is Store] for ran in (original, pipelined)]
    lines = {store.address: store.instruction.line for store in stores[1]}
    for instruction, address, _, _ in (*stores[0], *stores[1]):  # only a call may have written it here
        span = byte_addresses(address, instruction.width // 8, pair.original.pointer_width)
        if not wrong.isdisjoint(span):
            wrong.difference_update(span)
            expected, found = (
                int.from_bytes(bytes(memory.get(byte, 0) for byte in span), "little")
                for memory in (ours, theirs)
            )
            line = lines.get(address, 0)
            yield Difference("memory", "", address, instruction.width, expected, found, line, call)


def is_admitted(pair: Pair, trial: Trial) -> bool:
    """Whether the original's run keeps the promises of `noalias` and of its alias labels."""
    if not _labels_hold(trial.original, pair.original.pointer_width):
        return False
    by_calls = {byte for stored in trial.start.calls.values() for byte in stored}
    regions = frozenset(map(region, pair.original.declarations.noalias))
    for instruction, address, _, _ in trial.original.accesses if by_calls else ():
        span = byte_addresses(address, instruction.width // 8, pair.original.pointer_width)
        alias = instruction.alias or Alias()
        if not by_calls.isdisjoint(span) and (alias.inside or alias.avoided(regions) != regions):
            return False  # the promise may bind the callee too
    labels = {access.instruction.alias or Alias() for access in trial.original.accesses}
    if all(len(each.every) == len(regions) and each.but <= each.inside | each.outside for each in labels):
        return True  # the labels say exactly what each address is derived from
    traced = run(pair.original_cfg, trial.start, trial.original.executed, trace=True)
    # A select may be said to derive from both operands or from the one chosen, and a difference of pointers
    # from the first or from neither. The input must suit both readings.
    return all(_noalias_holds(pair, trial.start, traced, widely) for widely in (True, False))


def _labels_hold(original: Run, pointer_width: int) -> bool:
    touched: dict[int | None, dict[tuple[Alias, bool], set[int]]] = {}  # in all, and in each run of a block
    for instruction, address, _, block_run in original.accesses:
        if alias := instruction.alias:
            span = byte_addresses(address, instruction.width // 8, pointer_width)
            for scope in (None, block_run) if alias.local else (None,):
                touched.setdefault(scope, {}).setdefault((alias, type(instruction) is Store), set()).update(
                    span
                )
    for scope, uses in touched.items():
        users: dict[int, tuple[tuple[Alias, bool], ...]] = {}
        for use, its in uses.items():
            shared = {byte: (*users[byte], use) for byte in filter(users.__contains__, its)}
            users.update(dict.fromkeys(its, (use,)) | shared)
        for group in {*users.values()}:
            if any(stores and a.separators(b, scope is not None) for a, stores in group for b, _ in group):
                return False
    return True


def _noalias_holds(pair: Pair, start: Input, traced: Run, widely: bool) -> bool:
    origins = {name: 1 << n for n, name in enumerate(pair.original.declarations.noalias)}
    stored: dict[int, int] = {}
    for name in origins.keys() & pair.cells.keys():
        stored |= {byte: stored.get(byte, 0) | origins[name] for byte in cell_bytes(pair, name, start)}
    reached_by: dict[int, int] = {}

    def of(sources: Iterable[object]) -> int:
        return reduce(or_, [origins.get(name, 0) for name in sources if isinstance(name, str)], 0)

    for instruction, operands, _, _ in traced.steps:
        if isinstance(instruction, (Load, Store)):
            origin = of(instruction.address[:2])
        elif not isinstance(instruction, Op):
            origin = of(reads(instruction))
        elif widely:
            origin = of(passed_on(instruction))
        elif instruction.opcode == "select":
            origin = of([instruction.args[1 if operands[0] else 2]])
        else:
            origin = of(passed_on(instruction)) & ~of(cancelled(instruction))
        if isinstance(instruction, (Load, Store)):
            span = (
                byte_addresses(operands[0], instruction.width // 8, pair.original.pointer_width)
                if operands
                else ()
            )
            if any(byte in traced.written and reached_by.setdefault(byte, origin) != origin for byte in span):
                return False
            origin = 0
            for byte in span:
                origin |= stored.get(byte, 0)
            if isinstance(instruction, Store):
                stored.update(dict.fromkeys(span, of([instruction.value])))
        origins.update(dict.fromkeys(writes(instruction), origin))
    return True
