"""The RTL language: text to IR and back."""

from __future__ import annotations

from validator.frontends.problem import Problem, Reading, Unit
from validator.frontends.rtl.parser import parse, parse_declarations
from validator.frontends.rtl.printer import show
from validator.ir import Source
from validator.ir.link import believe

__all__ = ["parse", "parse_declarations", "read", "show"]


def read(original: Source, pipelined: Source, reading: Reading) -> list[Unit]:
    return [Problem(*believe(parse(original), parse(pipelined), reading.declarations))]
