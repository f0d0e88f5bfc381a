"""Finds each function's declarations, and puts the IR's registers in place of the names that users write."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from validator.frontends.asm.image import Image
from validator.frontends.asm.listing import Function, Listing
from validator.frontends.asm.tables import SYMBOL, Tables
from validator.frontends.asm.target import Registers, View
from validator.frontends.comments import comment_declarations
from validator.ir import Cond, Declarations, Expr, InputError, Source

_ALIAS = re.compile(r"^[ \t]*(\w+)[ \t]+\.req[ \t]+(\w+)", re.MULTILINE | re.IGNORECASE)
_COMMENTS = re.compile(r"(?:\s+|/\*.*?\*/|(?://|[#;@])[^\n]*)*", re.DOTALL)
_KEYWORD = re.compile(r"validate[ \t]*:", re.IGNORECASE)


def function_declarations(
    listing: Listing, functions: Sequence[Function], function: Function
) -> Declarations:
    """Those at the top of the file, and those inside the function or between it and the one before.

    If every declaration stands before the first function, they all hold for all functions.
    """
    source = listing.image.source
    if len(functions) == 1:
        return comment_declarations(source)
    lines = source.text.split("\n")
    spans = {other: _lines(other, functions) for other in functions}
    marked = [number for number, line in enumerate(lines, 1) if _KEYWORD.search(line)]
    labels = tuple(f"{name}:" for other in functions for name in other.names)
    labelled = [number for number, line in enumerate(lines, 1) if line.lstrip().startswith(labels)]
    first = min(*labelled[:1], *(start for start, _ in spans.values()))
    if all(number < first for number in marked):
        return comment_declarations(source)
    header = _COMMENTS.match(source.text)
    top = source.text.count("\n", 0, header.end() if header else 0)
    for number in marked:
        after = [other for other in functions if spans[other][1] >= number]
        owner = min(after, key=lambda other: spans[other][1]) if after else max(spans, key=spans.__getitem__)
        if number > top and spans[owner] != spans[function]:
            lines[number - 1] = ""
    return comment_declarations(Source(source.name, "\n".join(lines)))


def _lines(function: Function, functions: Sequence[Function]) -> tuple[int, int]:
    section, start = function.entry
    later = [other.entry.offset for other in functions if other.entry.section is section]
    end = min((offset for offset in later if offset > start), default=len(section.data))
    lines = [line for offset, line in section.lines if start <= offset < end and line]
    return min(lines, default=0), max(lines, default=0)


class Names:
    """What a declaration may name: registers, their `.req` aliases, `.equ` constants and tables."""

    def __init__(self, image: Image, registers: Registers, tables: Tables) -> None:
        self.image, self.registers, self.tables = image, registers, tables
        self.aliases: dict[str, set[str]] = {}
        for alias, register in _ALIAS.findall(image.source.text):
            self.aliases.setdefault(alias.lower(), set()).add(register.lower())

    def translate(self, declared: Declarations) -> Declarations:
        """`out` keeps the name of a part of a register; everything else names IR registers."""
        places = {key: place for key, place in declared.places.items() if not key[1]}

        def rename(keyword: str, names: Sequence[str]) -> tuple[str, ...]:
            renamed = []
            for name in names:
                place = declared.places.get((keyword, name), (Source(f"--{keyword}"), 0))
                for new in self._observed(name, place) if keyword == "out" else [self._pointer(name, place)]:
                    renamed.append(new)
                    places[keyword, new] = place
            return tuple(dict.fromkeys(renamed))

        assumptions = [
            replace(old, condition=self._expression(old.condition, (old.source, old.line)))
            for old in declared.assumptions
        ]
        out = None if declared.out is None else rename("out", declared.out)
        return Declarations(out, rename("noalias", declared.noalias), tuple(assumptions), places)

    def _register(self, typed: str, place: tuple[Source, int]) -> tuple[str, View]:
        name, seen = typed.lower(), set()
        while name not in self.registers.views and name in self.aliases and name not in seen:
            seen.add(name)
            if len(self.aliases[name]) > 1:
                raise _error(f"`{typed}` stands for several registers in this file; name one", typed, place)
            (name,) = self.aliases[name]
        if name not in self.registers.views or not self.registers.views[name].registers:
            raise _error(f"`{typed}` is not a register of {self.image.target.name}", typed, place)
        return name, self.registers.views[name]

    def _observed(self, typed: str, place: tuple[Source, int]) -> Sequence[str]:
        name, view = self._register(typed, place)
        return [name] if self.registers.is_partial(name) else view.registers

    def _pointer(self, typed: str, place: tuple[Source, int]) -> str:
        for name, table in self.tables.used.items():
            if typed in (name[1:], *(label for _, label in table.labels())):
                return name
        if typed in self.image.labels and typed.lower() not in self.registers.views:
            return SYMBOL + typed  # some other function's table
        register = self._register(typed, place)[1].registers[0]
        if self.registers.widths[register] != self.image.target.width:
            raise _error(f"`{typed}` cannot hold a pointer", typed, place)
        return register

    def _expression(self, expression: Expr, place: tuple[Source, int]) -> Expr:
        if isinstance(expression, Cond):
            return Cond(expression.operator, tuple(self._expression(arg, place) for arg in expression.args))
        if isinstance(expression, int):
            return expression
        if expression in self.image.constants:
            return self.image.constants[expression]
        name, (registers, low, width) = self._register(expression, place)
        if len(registers) > 1:
            raise _error(f"name {' or '.join(registers)} in place of `{expression}`", expression, place)
        if not self.registers.is_partial(name):
            return registers[0]
        return Cond(f"i{width}", (Cond(">>", (registers[0], low)) if low else registers[0],))


def _error(cause: str, word: str, place: tuple[Source, int]) -> InputError:
    return place[0].error(cause, place[1], word)
