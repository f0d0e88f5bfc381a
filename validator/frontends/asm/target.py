"""What the front end must know of an instruction set. Each module in `targets` fills one of these in."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from validator.frontends.asm.sections import Instruction, Part
from validator.frontends.isa.bits import Decode

Handler = Callable[..., None]
"""Takes an `AsmBuilder`, then the instruction's operands as the disassembler prints them."""


class Unsupported(ValueError):
    """Code whose effects are not modelled."""


class View(NamedTuple):
    """The bits that a register's name stands for. `registers` are of one width, the lowest first."""

    registers: tuple[str, ...]
    low: int
    width: int


@dataclass(frozen=True, slots=True)
class Registers:
    widths: Mapping[str, int]
    """The IR's registers."""
    views: Mapping[str, View]
    """Every name that an instruction or a declaration may use. A zero register is a view of none."""

    @staticmethod
    def of(widths: Mapping[str, int], views: Mapping[str, View]) -> Registers:
        return Registers(widths, {**views, **{name: View((name,), 0, bits) for name, bits in widths.items()}})

    def is_partial(self, name: str) -> bool:
        view = self.views[name]
        return view.width < sum(self.widths[register] for register in view.registers)


class Abi(NamedTuple):
    link: str
    arguments: tuple[str, ...]
    results: tuple[str, ...]
    preserved: tuple[str, ...]
    sp_at_calls: int
    """sp is a multiple of this at a call, and so at entry."""
    sp_unit: int
    """The machine needs sp to be a multiple of this throughout."""
    veneer: tuple[str, ...]
    """What the code that a linker puts between a jump and its target may change."""
    far_veneers: bool = True
    """Whether it does so for distance too, and not only for a name that another module may define."""
    fixed: tuple[str, ...] = ()
    """What a signal handler relies on, so that not even a function that restores it may change it."""
    relaxes: bool = False
    """Whether the linker may delete an address's high bits, and reach the symbol from gp instead."""
    variant_preserved: tuple[str, ...] = ()
    """What a function with the vector calling convention keeps as well."""


class Emulation(NamedTuple):
    """How unicorn runs the target. Strings are the names of its constants."""

    arch: str
    mode: str
    cpu: str
    prefix: str
    """Of its register constants."""
    flags: Mapping[str, tuple[str, int]] = {}
    """The status register and lowest bit of each IR register that is no register to unicorn."""
    setup: Mapping[str, int] = {}
    entry_bit: int = 0
    absent: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Target:
    name: str
    width: int
    clang: tuple[str, ...]
    capstone: tuple[str, ...]
    """The names of its constants for the architecture, the syntax and the modes."""
    relocations: Mapping[int, Part]
    registers: Callable[[set[str]], Registers]
    """Given the operands that the two programs use."""
    abi: Abi
    handler: Callable[[Instruction], Handler | None]
    emulation: Emulation
    cpus: tuple[str, ...]
    """From few extensions to all. Code that tests the CPU, and names none, must be right for each."""
    cpu_names: str
    """Matches the name of a CPU or an architecture that belongs to the target."""
    cpu_options: tuple[str, ...] = ("",)
    """What a build may add to the name that a file gives."""
    instruction_alignment: int = 2
    never_unaligned: bool = False
    """Whether every access must be aligned to its size, as on the smallest Cortex-M cores."""
    rounds: str = "(?!)"
    """Matches an instruction that depends on the floating-point control register."""
    writes_clear: bool = False
    """Writing part of a register clears the rest."""
    ignored_text: tuple[str, ...] = ()
    """Patterns for what GNU as accepts, clang may refuse, and no instruction's meaning depends on."""
    comment: str = "//"
    """Matches what else begins a comment after code."""
    symbolic: Mapping[str, range] = field(default_factory=dict)
    """For each kind of symbolic register, its letters, the whole one's first, and the numbers to borrow."""
    plain_march: str = ""
    """For a file that uses no more than this, so that a pseudo-instruction brings in no extension."""
    link_up: Callable[[list[Instruction]], None] = lambda run: None
    """Tells each instruction in a run of code what its neighbours imply."""
    meaning: Decode | None = None
    """The exact meaning of some of its opaque operations."""
    predicated: Handler = lambda code, predicate: None
    """Given the builder and a predicate, sets up for the instruction that has it."""
