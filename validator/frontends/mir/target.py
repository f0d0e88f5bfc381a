"""What a target's table holds: its registers, and the meaning of its opcodes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, TypeAlias

from validator.frontends.isa.bits import Bits

Results: TypeAlias = Bits | int | Sequence[Bits | int] | None
Meaning: TypeAlias = Callable[..., Results]


class Unmodelled(Exception):
    """An instruction that cannot be lifted. The message continues a sentence that starts with its opcode."""


class Rule(NamedTuple):
    meaning: Meaning
    choices: tuple[str, ...] | None
    """None for a formula."""


class Physical(NamedTuple):
    """Registers of one family share their low bits. A register with `parts` is those, the lowest first."""

    width: int
    family: str = ""
    parts: tuple[str, ...] = ()


class Lengths(NamedTuple):
    """The values of `vscale` that a target with scalable vectors stands for."""

    least: int = 1
    most: int = 1
    exact: bool = False
    """Whether vectors have their real widths, so that the code can be run."""


@dataclass(frozen=True, eq=False, repr=False)
class Target:
    name: str
    pointer_width: int
    opcodes: Mapping[str, Rule]
    classes: Mapping[str, int]
    """A pattern for the start of a register class's name, to its width. The first match counts."""
    subregisters: Mapping[str, tuple[int, int]]
    """Index to lowest bit and width."""
    registers: Mapping[str, Physical]
    zeros: Mapping[str, int] = field(default_factory=dict)
    """Registers that read as 0 and drop what is written, with their widths."""
    unwritten: frozenset[str] = frozenset()
    """Implicit definitions that are dropped: the program counter, and sticky flags that nothing may read."""
    modes: frozenset[str] = frozenset()
    """Control registers, modelled only as implicit operands, since they also hold sticky flags."""
    preserved: frozenset[str] = frozenset()
    """Families that no call changes. A return observes those that the function writes."""
    link: str = ""
    """The family of the return address, which is likewise observed only if it is written."""
    reserved: frozenset[str] = frozenset()
    """Families that some platforms or frames keep for themselves. Observed if written, as `modes` are."""
    counters: frozenset[str] = frozenset()
    """Other families whose liveness LLVM does not track."""
    reads_unnamed: str = "(?!)"
    """A pattern for the opcodes that may read a register which is none of their operands."""
    aligned: str = ""
    """A pattern for the accesses that fault unless aligned. Its last group to match names their class."""
    immediates: Mapping[str, Container[int]] = field(default_factory=dict)
    """A pattern for opcodes, to what their first immediate can encode. The first match counts.

    `OPCODE second` stands for the second immediate.
    """
    floating: str = "(?!)"
    """A pattern for the classes and registers that are not general, though as wide as those."""
    misread: str = ""
    """A pattern for `REGISTER as CLASS`, where the register's number stands for another in that class."""
    dirty_upper_bits: bool = False
    """Whether an instruction with a narrow result may leave anything in the rest of the register."""
    high_parts: frozenset[str] = frozenset()
    low_parts: frozenset[str] = frozenset()
    """The target flags of the two parts of an address that is built in two steps."""
    big_endian: bool = False
    around: Meaning | None = None
    """Given the builder and an opcode's meaning, runs that. For operands that all instructions share."""
    before_opaque: Meaning | None = None
    """Given the builder, deals with the registers that an opaque instruction writes only in part."""

    extension: str = ""
    """The table of scalable vectors, if there is one. It has a list of pure opcodes of its own."""
    variants: str = "$"
    """A pattern for the endings of opcodes that its list leaves off, and its table writes as `*`."""
    lengths: Lengths = field(default_factory=Lengths)

    def rule(self, opcode: str) -> Rule | None:
        return self.opcodes.get(opcode) or self.opcodes.get(f"{self._stem(opcode)}*")

    def _stem(self, opcode: str) -> str:
        return re.sub(self.variants, "", opcode) if self.extension else opcode

    def class_width(self, register_class: str) -> int | None:
        return _class_width(self, register_class)

    def encodes(self, opcode: str, immediate: int) -> bool:
        allowed = _immediates(self, opcode)
        return allowed is None or immediate in allowed

    def is_pure(self, opcode: str) -> bool:
        """Whether LLVM defines the opcode as touching neither memory nor control, with no side effect."""
        return opcode in _pure_opcodes(self.name) or (
            bool(self.extension) and self._stem(opcode) in _pure_opcodes(self.extension)
        )


@cache
def _class_width(target: Target, register_class: str) -> int | None:
    return next((width for start, width in target.classes.items() if re.match(start, register_class)), None)


@cache
def _immediates(target: Target, opcode: str) -> Container[int] | None:
    return next((fits for pattern, fits in target.immediates.items() if re.fullmatch(pattern, opcode)), None)


@cache
def _pure_opcodes(name: str) -> frozenset[str]:
    return frozenset(listed_by_llvm(name).split())


def listed_by_llvm(name: str) -> str:
    """A text file of `targets`, without its heading."""
    with open(os.path.join(os.path.dirname(__file__), "targets", f"{name}.txt"), encoding="utf-8") as file:
        return file.read().partition("\n")[2]
