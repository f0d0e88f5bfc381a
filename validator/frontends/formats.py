"""Finds the format of what the caller gives, and has its front end read it."""

from __future__ import annotations

import os
from importlib import import_module
from types import ModuleType

from validator.frontends.problem import Problem, Reading, Unit
from validator.frontends.rtl import parse
from validator.ir import InputError, Program, Source

FORMATS = {".rtl": "rtl", ".mir": "mir", ".mlir": "mlir", ".s": "asm"}
Given = Program | Source | str | os.PathLike[str]
"""IR, a named text, RTL text, or a path. A string is text if it has a line break, and otherwise a path."""


def _is_path(given: Given) -> bool:
    return isinstance(given, os.PathLike) or (
        isinstance(given, str) and "\n" not in given and "\r" not in given
    )


def _name(given: Given, default: str) -> str:
    if isinstance(given, (Program, Source)):
        return given.name if isinstance(given, Source) else given.source.name
    return os.fspath(given) if _is_path(given) else default


def names_of(original: Given, pipelined: Given) -> tuple[str, str]:
    return _name(original, "<original>"), _name(pipelined, "<pipelined>")


def load(given: Given, default_name: str) -> Program | Source:
    if isinstance(given, Program):
        return given
    if isinstance(given, Source):
        return Source.of(given.text, given.name)
    return Source.read(given) if _is_path(given) else Source.of(os.fspath(given), default_name)


def format_of(given: Program | Source) -> str:
    if isinstance(given, Program) or (given.name.startswith("<") and given.name.endswith(">")):
        return "rtl"
    extension = os.path.splitext(given.name)[1].lower()
    if extension not in FORMATS:
        cause = "the format follows the extension, which must be .rtl, .mir, .mlir, .s or .S"
        raise InputError(cause, given.name)
    return FORMATS[extension]


def front_end(name: str) -> ModuleType:
    return import_module(f"validator.frontends.{name}")


def read(first: Program | Source, second: Program | Source, reading: Reading) -> list[Unit]:
    """The things to compare in a pair. Raises `InputError`."""
    kind = format_of(first)
    if format_of(second) != kind:
        raise InputError("the two files must have the same format", _name(second, ""))
    if kind != "rtl":
        units: list[Unit] = front_end(kind).read(first, second, reading)
        return units
    from validator.ir.link import believe

    programs = [given if isinstance(given, Program) else parse(given) for given in (first, second)]
    return [Problem(*believe(programs[0], programs[1], reading.declarations))]
