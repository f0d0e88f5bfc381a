"""RTL text to IR. Only the syntax is checked here; `link` checks opcodes, widths and labels."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from validator.frontends.grammars import load_parser
from validator.frontends.lalr import Parser, Token, Unexpected
from validator.frontends.rtl.syntax_errors import explain
from validator.ir import (
    Address,
    Alias,
    Assumption,
    Branch,
    Call,
    Cond,
    Declarations,
    Expr,
    Goto,
    Label,
    Load,
    Loop,
    Op,
    Opaque,
    Operand,
    Pipeline,
    Program,
    Real,
    Send,
    Source,
    Stage,
    Stages,
    Statement,
    Store,
)
from validator.ir.cells import Cell
from validator.ir.operations import OPERATIONS
from validator.limits import MAX_LITERAL_CHARACTERS, MAX_WIDTH

_FLOAT_OPCODES = {name for name, operation in OPERATIONS.items() if operation.shape == "float"}
_INTEGER = re.compile(r"[-+]?(?:(0[xX])\w+|\d+)")


class _Misfit(Exception):
    def __init__(self, token: Token, cause: str) -> None:
        self.token, self.cause = token, cause


class _Declaration(NamedTuple):
    keyword: Token
    value: Any


def _type(token: Token, name: str) -> tuple[int, bool]:
    if found := _type_named(name.lower()):
        return found
    if re.fullmatch("i[1-9][0-9]*", name.lower()):
        raise _Misfit(token, f"`{name}` is wider than the limit of {MAX_WIDTH} bits")
    raise _Misfit(token, f"unknown type `{name}`; the usual ones are i8, i16, i32, i64, i128, f32 and f64")


@lru_cache
def _type_named(name: str) -> tuple[int, bool] | None:
    known = re.fullmatch("i[1-9][0-9]{0,8}|f32|f64", name) and int(name[1:]) <= MAX_WIDTH
    return (int(name[1:]), name[0] == "f") if known else None


def _mnemonic(token: Token) -> tuple[str, int, bool]:
    """Split `name.suffix` into name, width and whether it is a float."""
    name, dot, suffix = token.rpartition(".")
    return (name, *_type(token, suffix)) if dot and '"' not in suffix else (token.value, 64, False)


def _number(token: Token, floating: bool = False) -> int | Real:
    if len(token) > MAX_LITERAL_CHARACTERS:
        raise _Misfit(token, f"this literal is longer than the limit of {MAX_LITERAL_CHARACTERS} characters")
    integer = _INTEGER.fullmatch(token)
    if integer and integer[1]:
        return int(token, 16)
    return int(token) if integer and not floating else Real(token.value)


def _integer(token: Token) -> int:
    value = _number(token)
    if isinstance(value, Real):
        raise _Misfit(token, f"`{token}` must be an integer")
    return value


def _operands(tokens: Sequence[Token], floating: bool) -> tuple[Operand, ...]:
    return tuple([token.value if token.type == "NAME" else _number(token, floating) for token in tokens])


def _name_or_integer(token: Token) -> str | int:
    return str(token) if token.type == "NAME" else _integer(token)


def _targets(tokens: Sequence[Token]) -> tuple[str, ...]:
    return tuple(token.removesuffix("=").rstrip() for token in tokens)


def _notes(notes: Sequence[tuple[str, Any]]) -> tuple[str | None, Alias | None]:
    guard, regions = None, dict[str, frozenset[str]]()
    for kind, note in notes:
        if kind == "if":
            guard = note
        else:
            regions[kind] = regions.get(kind, frozenset()) | note
    return guard, Alias(**regions) if regions else None


def _cell(keyword: Token, address: Address, width: int) -> str:
    if address.index or not isinstance(address.base, str):
        raise _Misfit(keyword, "a declaration's address is a register, and perhaps a number: `[p + 8]`")
    return Cell(address.base, address.offset, width).name


def _statements(body: list[Any]) -> list[Statement]:
    for item in body:
        if type(item) is _Declaration:
            raise _Misfit(item.keyword, f"`{item.keyword.lower()}` must stand before the first statement")
    return body


class _ToIR:
    """One method for each rule of the grammar. It keeps no state, so threads can share it."""

    def start(self, items: list[Any]) -> Any:
        return items[0]

    def body(self, items: list[Any]) -> list[Any]:
        return items

    def copy(self, items: list[Token]) -> Op:
        return Op(items[0][:-1].rstrip(), "copy", _operands(items[1:], False), 64, False, items[0].line)

    def operation(self, items: list[Token]) -> Op | Opaque:
        if items[1].type == "OPAQUE":
            return self.results(items)
        opcode, width, floating = _mnemonic(items[1])
        opcode = opcode.lower()
        if opcode == "copy":
            raise _Misfit(items[1], "a copy has no opcode: write `d = s`")
        args = _operands(items[2:], opcode in _FLOAT_OPCODES or (floating and opcode == "select"))
        return Op(items[0][:-1].rstrip(), opcode, args, width, floating, items[0].line)

    def results(self, items: list[Token]) -> Opaque:
        at = next(n for n, token in enumerate(items) if token.type == "OPAQUE")
        name, width, floating = _mnemonic(items[at])
        args = _operands(items[at + 1 :], floating)
        return Opaque(_targets(items[:at]), name[1:].strip('"'), args, width, floating, items[0].line)

    def call(self, items: list[Token]) -> Call:
        at = next(n for n, token in enumerate(items) if token.type == "CALL")
        args = tuple(map(str, items[at + 2 :]))
        return Call(_targets(items[:at]), items[at + 1].strip('"'), args, items[0].line)

    def load(self, items: list[Any]) -> Load:
        _, width, floating = _mnemonic(items[1])
        return Load(items[0][:-1].rstrip(), items[2], width, *_notes(items[3:]), floating, items[0].line)

    def store(self, items: list[Any]) -> Store:
        _, width, floating = _mnemonic(items[0])
        value = _operands(items[2:3], floating)[0]
        return Store(items[1], value, width, *_notes(items[3:]), floating, items[0].line)

    def address(self, items: list[Token]) -> Address:
        index, scale, offset, sign = None, 1, 0, 1
        for token in items[1:]:
            if token.type == "NAME":
                index = token.value
            elif token.type == "DIGITS":
                scale = _integer(token)
            elif token.type == "MINUS":
                sign = -1
            elif token.type == "NUMBER":
                offset = sign * _integer(token)
        return Address(_name_or_integer(items[0]), index, scale, offset)

    def guard(self, items: list[Token]) -> tuple[str, str]:
        return "if", items[1].value

    def regions(self, items: list[Token]) -> tuple[str, frozenset[str]]:
        return items[0].lower(), frozenset(name[1:-1] for name in items[1:])

    def label(self, items: list[Token]) -> Label:
        return Label(items[0].value, items[0].line)

    def goto(self, items: list[Token]) -> Goto:
        return Goto(items[1].value, items[0].line)

    def branch(self, items: list[Any]) -> Branch:
        return Branch(items[1], items[3].value, items[0].line)

    def loop(self, items: list[Any]) -> Loop:
        return Loop(items[1].value, _name_or_integer(items[2]), _statements(items[3]), items[0].line)

    def pipeline(self, items: list[Any]) -> Pipeline:
        keyword, index, bound, mu, delta, *parts = items
        prolog, steady, epilog = map(_statements, parts)
        bound = _name_or_integer(bound)
        return Pipeline(
            index.value, bound, _integer(mu), _integer(delta), prolog, steady, epilog, keyword.line
        )

    def stages(self, items: list[Any]) -> Stages:
        stages, queues = items[1::2], [*items[2::2], ()]
        joined = [stage._replace(queue=queue) for stage, queue in zip(stages, queues, strict=True)]
        return Stages(joined, items[0].line)

    def stage(self, items: list[Any]) -> Stage:
        keeps = next((item for item in items if type(item) is tuple), ())
        return Stage(_statements(items[-1]), (), isinstance(items[0], Token), keeps)

    def queue(self, items: list[Token]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(str, items)))

    keeps = queue

    def send(self, items: list[Token]) -> Send:
        return Send(items[0].line)

    def out(self, items: list[Token]) -> _Declaration:
        return _Declaration(items[0], tuple(map(str, items[1:])))

    def noalias(self, items: list[Any]) -> _Declaration:
        names = (_cell(items[0], each, 0) if type(each) is Address else str(each) for each in items[1:])
        return _Declaration(items[0], tuple(names))

    def cell(self, items: list[Any]) -> str:
        _, width, floating = _mnemonic(items[0])
        if floating:
            raise _Misfit(items[0], "`assume` computes with integers")
        return _cell(items[0], items[1], width)

    def assume(self, items: list[Any]) -> _Declaration:
        return _Declaration(items[0], items[1])

    def reg(self, items: list[Token]) -> _Declaration:
        return _Declaration(items[0], (items[1:-1], _type(items[-1], items[-1])[0]))

    def pointer(self, items: list[Token]) -> _Declaration:
        return _Declaration(items[0], _type(items[1], items[1])[0])

    def binary(self, items: list[Any]) -> Cond:
        return Cond(items[1].value, (items[0], items[2]))

    def atom(self, items: list[Token]) -> Expr:
        return _name_or_integer(items[0])

    def prefix(self, items: list[Any]) -> Expr:
        if items[0] == "!":
            return Cond("!", (items[1],))
        return -items[1] if isinstance(items[1], int) else Cond("neg", (items[1],))

    def function(self, items: list[Any]) -> Cond:
        return Cond(items[0].lower(), tuple(items[1:]))


@cache
def _parser() -> Parser:
    return load_parser("rtl", _ToIR())


def _program(text: str, source: Source, lines_before: int = 0) -> Program:
    try:
        items = _parser().parse("\n" * lines_before + text + "\n")
        return _assemble(items, source)
    except Unexpected as error:
        raise explain(error, Source(source.name, "\n" * lines_before + text)) from None
    except _Misfit as error:
        raise source.error(error.cause, error.token.line, error.token.value) from None


def _assemble(items: Any, source: Source) -> Program:
    count = next((n for n, item in enumerate(items) if type(item) is not _Declaration), len(items))
    names: dict[str, dict[str, None]] = {}
    places: dict[tuple[str, str], tuple[Source, int]] = {}
    assumptions: list[Assumption] = []
    widths: dict[str, int] = {}
    pointer_width = 64
    for keyword, value in items[:count]:
        kind = keyword.lower()
        if kind == "assume":
            assumptions.append(Assumption(value, source, keyword.line))
        elif kind == "pointer":
            pointer_width = value
        elif kind == "reg":
            for name in value[0]:
                if widths.setdefault(name.value, value[1]) != value[1]:
                    raise _Misfit(name, f"`{name}` is already declared with {widths[name]} bits")
                places.setdefault((kind, name.value), (source, keyword.line))
        else:
            names.setdefault(kind, {}).update(dict.fromkeys(value))
            for name in value or ("",):
                places.setdefault((kind, name), (source, keyword.line))
    out = tuple(names["out"]) if "out" in names else None
    declarations = Declarations(out, tuple(names.get("noalias", ())), tuple(assumptions), places)
    return Program(_statements(items[count:]), declarations, widths, pointer_width, source)


def parse(source: Source | str) -> Program:
    if isinstance(source, str):
        source = Source.of(source, "<text>")
    program = _program(source.text, source)
    if not program.body:
        raise source.error("the file has no statements" if source.text.strip() else "the file is empty")
    return program


def parse_declarations(text: str, source: Source, line: int = 1) -> Declarations:
    program = _program(text, source, line - 1)
    if program.body or program.widths or program.pointer_width != 64:
        raise source.error("only `out`, `noalias` and `assume` can be declared here", line)
    return program.declarations
