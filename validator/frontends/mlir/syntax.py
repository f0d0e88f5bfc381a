"""MLIR text to a tree of statements, for any dialect. No operation's own syntax is known here."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from validator.frontends.deadline import tick
from validator.frontends.grammars import load_parser
from validator.frontends.lalr import Parser, Token, Unexpected
from validator.ir import Source
from validator.limits import MAX_NESTING


class Unmodelled(Exception):
    """Right MLIR, for all that we know, whose meaning the front end does not have."""


class Malformed(Exception):
    """Text that MLIR would refuse too."""


class Group(NamedTuple):
    """Items in brackets. A word before `<` is part of the opener, as in `memref<`."""

    opener: str
    items: Items
    depth: int = 1


@dataclass(frozen=True, slots=True)
class Region:
    statements: tuple[Statement, ...]
    depth: int = 1
    last_line: int = field(default=0, compare=False)


Item: TypeAlias = str | Group | Region
Items: TypeAlias = tuple[Item, ...]


@dataclass(frozen=True, slots=True)
class Statement:
    """An operation, a block's `^label` or the definition of an `#alias`, without its locations."""

    name: str
    results: tuple[str, ...]
    items: Items
    generic: bool
    line: int = field(compare=False)

    @property
    def regions(self) -> list[Region]:
        return [item for item in flatten(self.items) if isinstance(item, Region)]


class File(NamedTuple):
    source: Source
    statements: list[Statement]
    aliases: Mapping[str, Items]


_ATOM = re.compile(
    r"""%(?:\d+|[\w$.-]+)(?:\#\d+)? | -?\d+\.\d*(?:[eE][-+]?\d+)? | -\d\w* | [@#!^]?"(?:[^"\\]|\\.)*"
    | [@#!^]?[\w$.?]+(?:![\w$.]+)? | -> | [<>=]= | :: | \S""",
    re.VERBOSE,
)
_OPERATION = re.compile(r'[A-Za-z_]\w*\.[\w$.]+|"[^"]*"|module|return|call|call_indirect|constant')
_TEMPLATE = re.compile(r"[#!][\w$.]+|[\w?]+(?:![\w$.]+)?")
_CLOSERS = {"(": ")", "[": "]", "<": ">", "{": "}"}
_MOST_RESULTS = 10_000


def flatten(items: Sequence[Item]) -> Iterator[str | Region]:
    for item in items:
        if isinstance(item, Group):
            yield from flatten(item.items)
        else:
            yield item


def split(items: Sequence[Item], separator: str = ",") -> list[Items]:
    cuts = [-1, *[n for n, item in enumerate(items) if item == separator], len(items)]
    return [tuple(items[a + 1 : b]) for a, b in pairwise(cuts)] if items else []


def show(items: Sequence[Item]) -> str:
    def one(item: Item) -> str:
        if isinstance(item, Group):
            return item.opener + show(item.items) + _CLOSERS[item.opener[-1]]
        return item if isinstance(item, str) else "{...}"

    return " ".join(map(one, items)).replace(" ,", ",")


def is_value(item: Item) -> bool:
    return isinstance(item, str) and item[0] == "%"


def opens(item: Item, opener: str) -> bool:
    return isinstance(item, Group) and item.opener == opener


def walk(statements: Sequence[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        for region in statement.regions:
            yield from walk(region.statements)


class _Misfit(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = line, cause


def _lines(children: Sequence[Any], number: int) -> list[tuple[int, list[Item]]]:
    """The items of each line that has any, with its number."""
    lines: list[tuple[int, list[Item]]] = []
    items: list[Item] = []
    for child in children:
        if type(child) is Token:
            if child.type == "NEWLINE":
                items, number = [], child.line + child.count("\n")
                continue
            atoms = _ATOM.findall(child)
            if atoms and not items:
                lines.append((number, items))
            items += atoms
        elif not items:
            items.append(child)
            lines.append((number, items))
        elif items[-1] == "loc" and opens(child, "("):
            items.pop()
        elif opens(child, "<") and isinstance(items[-1], str) and _TEMPLATE.fullmatch(items[-1]):
            items[-1] = child._replace(opener=items[-1] + "<")
        else:
            items.append(child)
    return [line for line in lines if line[1]]


def _name_at(items: Sequence[Item]) -> int | None:
    """Where the name stands, if these items start a statement and do not continue one."""
    first, at = items[0], 0
    if not isinstance(first, str):
        return None
    if first[0] == "^" or (first[0] in "#!" and items[1:2] == ["="]):
        return 0
    if first[0] == "%":
        at = items.index("=") + 1 if "=" in items[:-1] else 0
        if not all(isinstance(item, str) and item[0] in "%,:0123456789" for item in items[: at - 1]):
            return None
    if not isinstance(name := items[at], str):
        return None
    bare = at > 0 and name.isidentifier() and name != "max"  # a region may have a default dialect
    return at if bare or _OPERATION.fullmatch(name) else None


def _results(items: Sequence[Item], line: int) -> tuple[str, ...]:
    names: list[str] = []
    for name, *count in [each or ("?",) for each in split(items)]:
        size = show(count[1:])
        if not is_value(name) or (count and not (size.isdecimal() and len(size) < len(str(_MOST_RESULTS)))):
            raise _Misfit(line, "results are written `%a, %b =` or `%a:2 =`")
        names += [f"{name}#{n}" for n in range(int(size))] if count and size != "1" else [str(name)]
    return tuple(names)


def _statements(lines: list[tuple[int, list[Item]]]) -> tuple[Statement, ...]:
    started: list[tuple[int, int, list[Item]]] = []
    for number, items in lines:
        tick()
        if (at := _name_at(items)) is not None:
            started.append((number, at, items))
        elif started:
            started[-1][2].extend(items)
        else:
            raise _Misfit(number, f"expected an operation, such as `arith.addi`, not `{show(items[:3])}`")
    return tuple(
        Statement(
            str(items[at]).strip('"'),
            _results(items[: at - 1], number) if at else (),
            tuple(items[at + 1 :]),
            str(items[at])[0] == '"',
            number,
        )
        for number, at, items in started
    )


def _depth(opener: Token, children: Sequence[Any]) -> int:
    depth: int = 1 + max([child.depth for child in children if type(child) is not Token], default=0)
    if depth > MAX_NESTING:
        raise _Misfit(opener.line, f"brackets nest deeper than the limit of {MAX_NESTING}")
    return depth


def _is_region(lines: list[tuple[int, list[Item]]], opening_line: int) -> bool:
    """Braces hold either operations or a dictionary of attributes."""
    number, items = lines[0]
    if len(items) == 1 and number == opening_line:
        return str(items[0]).endswith(("yield", "return"))
    return is_value(items[0]) or (_name_at(items) is not None and items[1:2] not in (["="], [","]))


class _ToTree:
    def start(self, children: list[Any]) -> tuple[Statement, ...]:
        return _statements(_lines(children, 1))

    def group(self, children: list[Any]) -> Group:
        opener, *inside = children
        items = tuple(item for _, line in _lines(inside, 0) for item in line)
        return Group(opener.value, items, _depth(opener, inside))

    def braces(self, children: list[Any]) -> Group | Region:
        opener, *inside, closer = children
        lines, depth = _lines(inside, opener.line), _depth(opener, inside)
        if _is_region(lines, opener.line) if lines else closer.line > opener.line:
            return Region(_statements(lines), depth, closer.line)
        return Group("{", tuple(item for _, line in lines for item in line), depth)


@cache
def _parser() -> Parser:
    return load_parser("mlir", _ToTree())


def parse(source: Source) -> File:
    """Raises `InputError`."""
    try:
        found: Any = _parser().parse(source.text)
    except Unexpected as error:
        if (escape := source.text.find("\x1b[")) >= 0:
            line = source.text.count("\n", 0, escape) + 1
            raise source.error("the file has a terminal's colour codes; save it without", line) from None
        if not error.found:
            raise source.error("the file ends inside a bracket that is not closed", error.line) from None
        cause = (
            "this string has no closing quote"
            if error.found == '"'
            else f"`{error.found}` closes nothing here"
        )
        raise source.error(cause, error.line, error.column) from None
    except _Misfit as error:
        raise source.error(error.cause, error.line) from None
    aliases: dict[str, Items] = {}
    for statement in found:
        if statement.name[:1] in ("#", "!") and (value := statement.items[1:]):
            aliases[statement.name] = resolve(value, aliases)
    return File(source, [each for each in found if each.name[:1] not in ("#", "!")], aliases)


def resolve(items: Items, aliases: Mapping[str, Items]) -> Items:
    """What an alias stands for. Anything else stands for itself."""
    return aliases.get(items[0], items) if len(items) == 1 and isinstance(items[0], str) else items
