"""Turns `noalias` into alias labels, by following which pointers each address is derived from."""

from __future__ import annotations

from dataclasses import replace

from validator.ir.analysis.bits import positions
from validator.ir.analysis.graphs import fixed_point
from validator.ir.analysis.places import cells_seen
from validator.ir.cells import cell_named
from validator.ir.cfg import Cfg
from validator.ir.operations import OPERATIONS, signed
from validator.ir.program import Alias, Load, Op, Operand, Store

_Origins = tuple[int, int]
"""Bit sets of `noalias` pointers: those that a value must be derived from, and those that it may be."""
_NONE: _Origins = (0, 0)
_State = dict[str | None, _Origins]
"""Only the registers whose origins are not those that they started with."""


def region(pointer: str) -> str:
    return f"noalias {pointer}"


def passed_on(op: Op) -> tuple[Operand, ...]:
    """The operands from which the result may be derived. What is subtracted passes nothing on."""
    return op.args[:1] if op.opcode == "sub" else op.args


def cancelled(op: Op) -> tuple[Operand, ...]:
    """The operands that are subtracted, negated or only compared, and so may well leave a plain number.

    Nothing is taken for granted of such a result: neither that it is derived from them, nor that it is not.
    """
    if op.opcode == "sub":
        return op.args[1:]
    literals = [signed(op.width, arg % (1 << op.width)) for arg in op.args if type(arg) is int]
    negates = op.opcode in ("mul", "xor") and any(each < 0 for each in literals)
    return op.args if negates or OPERATIONS[op.opcode].shape == "compare" else ()


def label_accesses(cfg: Cfg, pointers: tuple[str, ...]) -> Cfg:
    if not pointers:
        return cfg
    flow = _Flow(cfg, pointers)
    every = frozenset(regions := list(map(region, pointers)))
    labels: dict[_Origins, Alias] = {}
    blocks = list(cfg.blocks)
    for number, accesses in flow.accesses.items():
        code = list(blocks[number].code)
        for position, access, (must, may) in accesses:
            if (must, may) not in labels:
                inside, but = (frozenset(regions[n] for n in positions(bits)) for bits in (must, may))
                labels[must, may] = Alias(inside, every=every, but=but)
            label, own = labels[must, may], access.alias
            if own:
                label = Alias(label.inside | own.inside, own.outside, own.local, every, label.but)
            if isinstance(access, Load):
                rest = (access.width, access.guard, label, access.floating, access.line)
                code[position] = Load(access.dest, access.address, *rest)
            else:
                code[position] = replace(access, alias=label)
        blocks[number] = blocks[number]._replace(code=tuple(code), decoded=[])
    return cfg._replace(blocks=tuple(blocks))


class _Flow:
    """A forward dataflow to its fixed point. The key None stands for the contents of memory."""

    def __init__(self, cfg: Cfg, pointers: tuple[str, ...]) -> None:
        self.accesses: dict[int, list[tuple[int, Load | Store, _Origins]]] = {}
        self._blocks = cfg.blocks
        cells = {1 << n: cell for n, name in enumerate(pointers) if (cell := cell_named(name))}
        self._in_memory = sum(cells)
        self._cells_seen = cells_seen(cfg, cells) if cells else {}
        self._first: _State = {p: (1 << n, 1 << n) for n, p in enumerate(pointers)}
        graph = {n: block.successors for n, block in enumerate(cfg.blocks)}
        fixed_point(graph, {0: _State()}, self._run, self._meet)

    def _run(self, number: int, before: _State) -> _State:
        block, state, first = self._blocks[number], dict(before), self._first

        def of(operands: tuple[object, ...]) -> _Origins:
            must = may = 0
            for operand in operands:
                if type(operand) is str and (origins := state.get(operand) or first.get(operand)):
                    must, may = must | origins[0], may | origins[1]
            return must, may

        def assign(dest: str | None, origins: _Origins) -> None:
            if origins != first.get(dest, _NONE):
                state[dest] = origins
            else:
                state.pop(dest, None)

        accesses = self.accesses[number] = []
        for position, instruction in enumerate(block.code):
            if isinstance(instruction, (Load, Store)):
                accesses.append((position, instruction, of(instruction.address[:2])))
                if isinstance(instruction, Load):
                    must, may = self._cells_seen.get((number, position), _NONE)
                    assign(instruction.dest, (must, may | state.get(None, _NONE)[1]))
                else:
                    assign(None, (0, state.get(None, _NONE)[1] | of((instruction.value,))[1]))
            elif isinstance(instruction, Op):
                must, may = of(passed_on(instruction))
                if instruction.opcode == "select":
                    must = of(instruction.args[1:2])[0] & of(instruction.args[2:])[0]
                elif may:
                    must &= ~of(cancelled(instruction))[1]
                assign(instruction.dest, (must, may))
            else:
                origins = of(instruction.args)
                for dest in instruction.dests:
                    assign(dest, origins)
        if block.call:
            escaped = (0, state.get(None, _NONE)[1] | of(block.call.args)[1] | self._in_memory)
            for result in (None, *block.call.dests):
                assign(result, escaped)
        return state

    def _meet(self, a: _State, b: _State) -> _State:
        met = dict(a)
        for name, _ in a.items() ^ b.items():
            x, y = (each.get(name) or self._first.get(name, _NONE) for each in (a, b))
            met[name] = x[0] & y[0], x[1] | y[1]
        return met
