"""Finds the innermost loops of a program, however they are written, and replaces them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from validator.ir import Branch, Call, Cond, Expr, Goto, Label, Loop, Pipeline, Statement


class CannotPipeline(Exception):
    """The loop stays as it is. The message says why."""


@dataclass(frozen=True, slots=True)
class SimpleLoop:
    """A loop with one way in and one way out, which goes on while `condition` holds."""

    statements: Sequence[Statement]
    body: Sequence[Statement]
    condition: Expr
    tests_first: bool


def replace_loops(
    body: Sequence[Statement], replacement: Callable[[Sequence[Statement]], Sequence[Statement]]
) -> list[Statement]:
    """Hand `replacement` the statements of each loop that has no loop inside, in the order of the text."""
    spans = innermost_spans(body)
    result: list[Statement] = []
    position = 0
    while position < len(body):
        statement, end = body[position], spans.get(position)
        if end is not None:
            result += replacement(body[position:end])
        elif isinstance(statement, Loop):
            result.append(replace(statement, body=replace_loops(statement.body, replacement)))
        else:
            result.append(statement)
        position = end or position + 1
    return result


def innermost_spans(body: Sequence[Statement]) -> dict[int, int]:
    """Where each innermost loop starts, and where it stops."""
    spans: dict[int, int] = {}
    labels: dict[str, int] = {}
    last_loop = -1
    for position, statement in enumerate(body):
        if isinstance(statement, Label):
            labels[statement.name] = position
        elif isinstance(statement, (Goto, Branch)) and labels.get(statement.label, -1) > last_loop:
            spans[labels[statement.label]] = position + 1
            last_loop = position
        elif isinstance(statement, (Loop, Pipeline)):
            if position and isinstance(body[position - 1], Pipeline) and isinstance(statement, Loop):
                spans[position - 1] = position + 1  # the block's remainder loop
            elif isinstance(statement, Pipeline) or not _has_loop(statement.body):
                spans[position] = position + 1
            last_loop = position
    return spans


def _has_loop(body: Sequence[Statement]) -> bool:
    return any(isinstance(statement, Loop) for statement in body) or bool(innermost_spans(body))


def nest_spans(body: Sequence[Statement]) -> dict[int, int]:
    """Where each loop starts and stops that holds loops, but no nest."""
    inner, spans = innermost_spans(body), dict[int, int]()
    labels: dict[str, int] = {}
    last_inner = last_nest = -1
    for position, statement in enumerate(body):
        if position in inner:
            last_inner, inner_stop = position, inner[position]
        if isinstance(statement, Label):
            labels[statement.name] = position
        elif isinstance(statement, (Goto, Branch)):
            if last_nest < labels.get(statement.label, -1) < last_inner and position >= inner_stop:
                spans[labels[statement.label]], last_nest = position + 1, position
        elif isinstance(statement, Loop) and _has_loop(statement.body):
            if not has_nest(statement.body):
                spans[position] = position + 1
            last_nest = position
    return spans


def has_nest(body: Sequence[Statement]) -> bool:
    return any(isinstance(each, Loop) and _has_loop(each.body) for each in body) or bool(nest_spans(body))


def simple_loop(statements: Sequence[Statement], jumps: Mapping[str, list[Goto | Branch]]) -> SimpleLoop:
    """Raises `CannotPipeline` if it is not one. `jumps` has all that lead to each label of the program."""
    first, last = statements[0], statements[-1]
    condition: Expr
    if isinstance(first, Pipeline):
        raise CannotPipeline("it is already pipelined")
    if isinstance(first, Loop):
        body, condition = first.body, Cond("<", (first.index, first.bound))
    elif isinstance(last, Branch):
        body, condition = statements[1:-1], last.condition
    elif isinstance(statements[1], Branch):
        body, condition = statements[2:-1], Cond("!", (statements[1].condition,))
    else:
        raise CannotPipeline("it tests for its exit neither at the top nor at the bottom")
    labels, inside = {each.name for each in body if isinstance(each, Label)}, set(map(id, body))
    for statement in body:
        if isinstance(statement, Call):
            raise CannotPipeline(f"there is a call on line {statement.line}")
        if isinstance(statement, (Goto, Branch)) and statement.label not in labels:
            raise CannotPipeline(f"it has a second exit, on line {statement.line}")
        for jump in jumps.get(statement.name, ()) if isinstance(statement, Label) else ():
            if id(jump) not in inside:
                raise CannotPipeline(f"line {jump.line} jumps into its body")
    return SimpleLoop(statements, body, condition, not isinstance(last, Branch))
