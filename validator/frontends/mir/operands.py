"""Operands that do not suit their opcode. The tables compute with them; the encoder makes other code."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from validator.frontends.mir.syntax import Function, Instruction, Register
from validator.frontends.mir.target import Target, listed_by_llvm


def misfits(instruction: Instruction, function: Function, target: Target) -> tuple[str, ...]:
    """Each in words that follow "`OPCODE` with"."""
    classes = function.classes
    kinds = [
        each.subregister or classes.get(each.name, each.name)
        if type(each) is Register
        else each
        if type(each) is int
        else None
        for each in (*instruction.results, *instruction.operands)
        if not (type(each) is Register and each.implicit)
    ]
    return _misfits(instruction.opcode, tuple(kinds), target)


@lru_cache(maxsize=1 << 12)
def _misfits(opcode: str, kinds: tuple[str | int | None, ...], target: Target) -> tuple[str, ...]:
    """Of the explicit operands, a register is given as its subregister index, its class or itself."""
    immediates = [kind for kind in kinds if type(kind) is int]
    found = [
        f"{immediate}, which it cannot encode"
        for immediate, key in zip(immediates, (opcode, f"{opcode} second"), strict=False)
        if not target.encodes(key, immediate)
    ]
    if opcode in ("COPY", "PHI"):
        widths = {_width(kind, target) or 0 for kind in kinds if type(kind) is str}
        if len(widths) > 1:
            found.append(f"registers of {' and '.join(map(str, sorted(widths)))} bits")
    wanted = _classes(target.name).get(opcode, ())
    for kind, register_class in zip(kinds, wanted if len(wanted) == len(kinds) else (), strict=False):
        if type(kind) is str and not _suits(kind, register_class, target):
            found.append(f"`{kind}` in place of a `{register_class}`")
    return tuple(found)


def _width(kind: str, target: Target) -> int | None:
    if kind in target.subregisters:
        return target.subregisters[kind][1]
    if kind in target.registers:
        return target.registers[kind].width
    return target.pointer_width if kind == "pointer" else target.zeros.get(kind) or target.class_width(kind)


def _suits(kind: str, register_class: str, target: Target) -> bool:
    if target.misread and re.fullmatch(target.misread, f"{kind} as {register_class}"):
        return False
    widths = {_width(kind, target), _width(register_class, target)} - {None}
    floats = {bool(re.match(target.floating, each)) for each in (kind, register_class)}
    return len(widths) < 2 and (len(floats) == 1 or kind in (*target.subregisters, "$noreg"))


@cache
def _classes(name: str) -> dict[str, list[str]]:
    """Of each opcode's explicit operands, results first."""
    entries = (entry.partition(":") for entry in listed_by_llvm(f"{name}_operands").split(";"))
    return {opcode: classes.split() for classes, _, opcodes in entries for opcode in opcodes.split()}
