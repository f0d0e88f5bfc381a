"""An assembled file: its sections, labels, relocations and source lines."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from validator.frontends.asm.sections import Location, Section
from validator.frontends.asm.target import Target
from validator.ir import Source

STAND_IN = "__validate_stand_in_"
"""Starts the labels before and after a statement with symbolic registers. The first lists them."""


class Symbol(NamedTuple):
    """What the linker knows of a name that is not local. The fields' names and values are for messages."""

    type: str
    binding: str
    visibility: str
    convention: str
    section: str
    size: int
    """Of data."""
    value: int
    """Of a constant. For a common symbol, its alignment."""


class Image:
    """`elf.read_image` fills it in."""

    def __init__(self, source: Source, target: Target) -> None:
        self.source, self.target = source, target
        self.sections: list[Section] = []
        self.labels: dict[str, Location] = {}
        self.exported: set[str] = set()
        self.symbols: dict[str, Symbol] = {}
        self.replaceable: set[str] = set()
        """Weak and indirect definitions. What refers to one may reach something else."""
        self.typed_functions: set[str] = set()
        self.constants: dict[str, int] = {}
        self.executable_stack = self.has_symbolic_registers = False

    def pointed_at(self) -> set[Location]:
        """What the data holds the address of."""
        return {to for section in self.sections for part, to in section.references.values() if part == "word"}

    def preserved_by(self, names: Iterable[str]) -> tuple[str, ...]:
        """The registers that a function with these names must keep."""
        abi = self.target.abi
        variant = any(name in self.symbols and self.symbols[name].convention == "variant" for name in names)
        return abi.preserved + abi.variant_preserved * variant
