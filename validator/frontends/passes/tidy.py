"""Shrinks lifted code, since the prover pays for each statement. What may fault always stays."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import chain

from validator.ir import Branch, Goto, Label, Load, Op, Opaque, Statement
from validator.ir.analysis.liveness import liveness, sweep
from validator.ir.analysis.stretches import graph_of, split
from validator.ir.program import reads, writes


def tidy(
    body: Sequence[Statement], observed: Collection[str], watched: Mapping[str, str] | None = None
) -> list[Statement]:
    """The same program with fewer statements. `watched` maps labels to a register to keep right there."""
    labels = watched or {}
    blocks = split(_without_idle_jumps(body, labels))
    swept: dict[int, list[Statement]] = {}  # the last sweep of each block is the one that holds

    def needs(number: int, after: set[str]) -> set[str]:
        statements = blocks[number].statements
        kept = {labels[each.name] for each in statements[:1] if type(each) is Label and each.name in labels}
        swept[number], live = sweep(statements, after)
        return live | kept

    live_out = liveness(graph_of(blocks), observed, needs)[1]
    return [each for number in range(len(blocks)) for each in _coalesce(swept[number], live_out[number])]


def _without_idle_jumps(body: Sequence[Statement], keep: Collection[str]) -> list[Statement]:
    useful = [
        statement
        for statement, after in zip(body, [*body[1:], None], strict=True)
        if not (type(statement) is Goto and type(after) is Label and after.name == statement.label)
    ]
    targets = {statement.label for statement in useful if isinstance(statement, (Goto, Branch))}
    return [s for s in useful if type(s) is not Label or s.name in targets or s.name in keep]


def _coalesce(statements: list[Statement], live_out: set[str]) -> list[Statement]:
    """Turn `t = ...; r = t` into `r = ...`, where nothing else reads t and nothing between touches r."""
    read = list(map(reads, statements))
    uses = Counter(chain.from_iterable(read))
    kept: list[Statement] = []
    touched: dict[str, int] = {}
    defined: dict[str, int] = {}
    for statement, names in zip(statements, read, strict=True):
        if type(statement) is Op and statement.opcode == "copy":
            dest, source = statement.dest, statement.args[0]
            movable = isinstance(source, str) and uses[source] == 1 and source not in live_out
            at = defined.pop(str(source), None) if movable else None
            if at is not None and touched.get(dest, -1) <= at and (moved := _retarget(kept[at], dest)):
                kept[at], touched[dest] = moved, at
                defined[dest] = at
                continue
        for name in names:
            touched[name] = len(kept)
        for name in writes(statement):
            touched[name] = defined[name] = len(kept)
        kept.append(statement)
    return kept


def _retarget(old: Statement, dest: str) -> Statement | None:
    if type(old) is Op:
        return Op(dest, old.opcode, old.args, old.width, False, old.line)
    if type(old) is Load:
        return Load(dest, old.address, old.width, old.guard, old.alias, False, old.line)
    if type(old) is Opaque and len(old.dests) == 1:
        return Opaque((dest,), old.name, old.args, old.width, False, old.line)
    return None
