"""Shrinks lifted code: drops unused flags and temporaries, and computes values straight into registers."""

from __future__ import annotations

from collections.abc import Collection

from validator.ir import Branch, Goto, Label, Load, Op, Opaque, Statement
from validator.ir.program import reads, writes


def prune(body: list[Statement], observed: Collection[str]) -> tuple[list[Statement], set[str]]:
    """The statements that matter, and the registers that they name."""
    inputs = [reads(statement) for statement in body]
    crossing = _read_across_blocks(body, inputs) | set(observed)
    kept: list[Statement | None] = []
    named: set[str] = set()
    live: set[str] = set()
    # Each temporary whose only later use is a copy, with that copy's place in `kept` and its destination.
    copies: dict[str, int] = {}
    copied_to: dict[str, str] = {}
    for statement, used in zip(reversed(body), reversed(inputs), strict=True):
        if type(statement) is Op or type(statement) is Load or type(statement) is Opaque:
            dest = statement.dests[0] if isinstance(statement, Opaque) else statement.dest
            if dest not in live and dest not in crossing and type(statement) is not Load:
                continue
            live.discard(dest)
            if dest in copies:
                place = copies.pop(dest)
                copy, kept[place] = kept[place], None
                assert isinstance(copy, Op)
                dest = copy.dest
                if isinstance(statement, Opaque):
                    statement.dests = (dest,)
                else:
                    statement.dest = dest
            named.add(dest)
            copies.pop(copied_to.pop(dest, ""), None)
        elif type(statement) is Label:
            live, copies = set(), {}
        else:
            named.update(writes(statement))
            if type(statement) is Goto and kept and kept[-1] == Label(statement.label):
                continue
            if type(statement) is Branch or writes(statement):
                copies = {}
        if copies:
            for name in used:
                copies.pop(name, None)
                copies.pop(copied_to.get(name, ""), None)
        if type(statement) is Op and statement.opcode == "copy" and used:
            source = used[0]
            if source[0] == "_" and source not in live:
                copies[source], copied_to[statement.dest] = len(kept), source
        live.update(used)
        kept.append(statement)
    statements = [statement for statement in reversed(kept) if statement is not None]
    return statements, named | crossing


def _read_across_blocks(body: list[Statement], inputs: list[list[str]]) -> set[str]:
    crossing: set[str] = set()
    written: set[str] = set()
    for statement, used in zip(body, inputs, strict=True):
        for name in used:
            if name not in written:
                crossing.add(name)
        if type(statement) is Op or type(statement) is Load:
            written.add(statement.dest)
        elif type(statement) is Label:
            written = set()
        else:
            written.update(writes(statement))
    return crossing
