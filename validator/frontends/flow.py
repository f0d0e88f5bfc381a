"""Splits a flat body into basic blocks, for the passes that follow values along it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from validator.ir import Branch, Goto, Label, Statement


class Block(NamedTuple):
    """Only its first statement may be a label, and only its last a jump. The last block ends the program."""

    statements: list[Statement]
    successors: list[int]


def split(body: Sequence[Statement]) -> list[Block]:
    blocks, numbers = [Block([], [])], {}
    for statement in body:
        if type(statement) is Label:
            numbers[statement.name] = len(blocks)
            blocks.append(Block([], []))
        blocks[-1].statements.append(statement)
        if type(statement) is Goto or type(statement) is Branch:
            blocks.append(Block([], []))
    for number, (statements, successors) in enumerate(blocks[:-1]):
        last = statements[-1] if statements else None
        if isinstance(last, (Goto, Branch)):
            successors.append(numbers[last.label])
        if not isinstance(last, Goto):
            successors.append(number + 1)
    return blocks
