"""The RTL language: text to IR and back. The parser and the printer are loaded when first needed."""

from __future__ import annotations

from validator.ir import Declarations, Program, Source

__all__ = ["parse", "parse_declarations", "show"]


def parse(source: Source | str) -> Program:
    """Parse RTL text. Raises `InputError`."""
    from validator.frontends.rtl import parser

    return parser.parse(source)


def parse_declarations(text: str, source: Source, line: int = 1) -> Declarations:
    """Parse `out`, `noalias` or `assume` text that stands on a line of another kind of source."""
    from validator.frontends.rtl import parser

    return parser.parse_declarations(text, source, line)


def show(program: Program) -> str:
    """The program as RTL text."""
    from validator.frontends.rtl import printer

    return printer.show(program)
