"""Writes a graph of code out as statements, with only the labels and jumps that it needs."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from validator.ir import Branch, Cond, Expr, Goto, Label, Loop, Program, Statement
from validator.ir.analysis.graphs import reachable
from validator.ir.analysis.shape import Shape
from validator.ir.cfg import is_temporary
from validator.ir.program import Stages, walk, writes

_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


class Place(NamedTuple):
    code: Sequence[Statement]
    successors: Sequence[Hashable]
    condition: Expr | None = None
    """If it holds, the first successor is next."""
    name: str = "skip"
    loop: tuple[Loop, frozenset[Hashable]] | None = None
    """The `loop` statement whose test this is, and the places in its body."""
    may_invert: bool = False
    """Outside a stage, and in an inner loop, the proof wants each test just as the original has it."""


def _negated(condition: Expr) -> Expr:
    if isinstance(condition, Cond) and condition.operator in _OPPOSITES:
        return condition._replace(operator=_OPPOSITES[condition.operator])
    return Cond("!", (condition,))


class Names:
    """Hands out names that are not in use."""

    def __init__(self, taken: set[str]) -> None:
        self._taken, self._numbers = taken, dict[str, int]()

    def fresh(self, hint: str) -> str:
        hint = name = hint if hint.isidentifier() else "value"
        while name in self._taken:
            self._numbers[hint] = self._numbers.get(hint, 1) + 1
            name = f"{hint}{self._numbers[hint]}"
        self._taken.add(name)
        return name


class Listing:
    """Each block of the original is a place, under its number. No two statements may share a line."""

    def __init__(self, program: Program, shape: Shape) -> None:
        self._shape, self._names, self._labels = shape, Names(set()), dict[Hashable, str]()
        self._statements = {statement.line: statement for statement in walk(program.body)}
        self.blocks = {number: self._place(number) for number in sorted({*shape.rank, shape.cfg.exit})}
        self._places: dict[Hashable, Place] = dict(self.blocks.items())

    def as_written(self, step: Statement) -> Statement:
        """Without the labels that `noalias` has put on it."""
        return self._statements[step.line]

    def _place(self, number: int) -> Place:
        block = self._shape.cfg.blocks[number]
        code = [self.as_written(step) for step in block.steps if not any(map(is_temporary, writes(step)))]
        name = "done" if block.name in ("", "end") else block.name
        place, test = Place(code, block.successors, name=name), self._statements.get(block.branch_line)
        if block.condition and isinstance(test, Loop):
            body = self._shape.loops[number].blocks if number in self._shape.loops else set()
            return place._replace(
                condition=Cond(">=", (test.index, test.bound)), loop=(test, frozenset(body))
            )
        return (
            place._replace(condition=test.condition)
            if block.condition and isinstance(test, Branch)
            else place
        )

    def statements(self, places: Mapping[Hashable, Place], entry: Hashable) -> list[Statement]:
        """In the order of `places`, whose last is the end. Any other successor is a block of the original."""
        reached = reachable([entry], lambda key: places[key].successors if key in places else ())
        keys = [key for key in places if key in reached or key == next(reversed(places))]
        self._places.update(places)
        self._lay_out(keys, entry, None)  # the first time finds the places that need a label
        return self._lay_out(keys, entry, None)

    def _lay_out(self, keys: Sequence[Hashable], entry: Hashable, end: Hashable) -> list[Statement]:
        code, at = self._jump(entry, keys[0] if keys else end), 0
        while at < len(keys):
            key, place, after = keys[at], self._places[keys[at]], at + 1
            code += [Label(self._labels[key])] if key in self._labels else []
            code += place.code
            onward = place.successors[-1:]
            if place.loop:
                while after < len(keys) and keys[after] in place.loop[1]:
                    after += 1
                body = self._lay_out(keys[at + 1 : after], place.successors[1], key)
                code.append(Loop(place.loop[0].index, place.loop[0].bound, body))
                onward = place.successors[:1]
            elif place.condition is not None and place.may_invert and keys[after] == place.successors[0]:
                code.append(Branch(_negated(place.condition), self._label(place.successors[1])))
                onward = place.successors[:1]
            elif place.condition is not None:
                code.append(Branch(place.condition, self._label(place.successors[0])))
            if onward and not (place.code and isinstance(place.code[-1], Stages)):
                code += self._jump(onward[0], keys[after] if after < len(keys) else end)
            at = after
        return code

    def _jump(self, target: Hashable, following: Hashable) -> list[Statement]:
        return [] if target == following else [Goto(self._label(target))]

    def _label(self, key: Hashable) -> str:
        if key not in self._labels:
            self._labels[key] = self._names.fresh(self._places[key].name)
        return self._labels[key]
