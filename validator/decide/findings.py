"""What the result for an `invalid` holds. A proof needs none of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from validator.ir.interpreter import Turn

BlameKind = Literal[
    "iteration",
    "operand",
    "operation",
    "address",
    "order",
    "extra",
    "missing",
    "value",
    "control",
    "guard",
    "promise",
]


@dataclass(frozen=True, slots=True)
class Counterexample:
    """An initial state on which both programs were run, and differed. What it does not list is zero."""

    registers: Mapping[str, int]
    memory: Mapping[int, bytes]
    """Each address with the bytes from there on."""
    difference: str
    trips: int
    """How often the original went round its busiest loop."""
    opaque: Mapping[tuple[str, int, int, tuple[int, ...]], int] = field(default_factory=dict)
    """The values that opaque operations had, by name, which result, its width, and the operands."""
    rests_on_opaque: bool = False
    """Whether the difference needs the values that were made up for opaque operations."""
    replayed: bool = False
    """Whether the machine code was run too, and differed."""
    shown: tuple[tuple[str, str], ...] = ()
    """The input for people: each register or loaded cell that matters, and its value."""
    calls: Mapping[int, Mapping[int, int]] = field(default_factory=dict)
    """What calls store, address to byte. The first call that is made is 0."""
    vector_bits: int = 0
    """The length of scalable vectors in the runs, if the programs have any."""
    returns: Mapping[tuple[str, int], int] = field(default_factory=dict)
    """What every call of a name returns, by the position of the result, where the difference needs that."""
    schedule: tuple[Turn, ...] = ()
    """If the program has stages, the turns that they took."""

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {
            "registers": dict(self.registers),
            "memory": {hex(address): data.hex() for address, data in self.memory.items()},
            "difference": self.difference,
            "trips": self.trips,
        }
        if self.vector_bits:
            data["vector_bits"] = self.vector_bits
        if self.schedule:
            data["schedule"] = [turn._asdict() for turn in self.schedule]
        if self.calls:
            data["calls"] = [
                {"call": number, "memory": {hex(address): f"{byte:02x}" for address, byte in stored.items()}}
                for number, stored in self.calls.items()
            ]
        if self.returns:
            data["returns"] = [
                {"call": name, "position": position, "value": value}
                for (name, position), value in self.returns.items()
            ]
        if self.opaque:
            data["opaque"] = {}
            for (name, position, width, args), value in self.opaque.items():
                entry = {"args": list(args), "result": value, "width": width} | (
                    {"position": position} if position else {}
                )
                data["opaque"].setdefault(name, []).append(entry)
            data["rests_on_opaque"] = self.rests_on_opaque
        return data | ({"replayed": True} if self.replayed else {})


@dataclass(frozen=True, slots=True)
class SourceLine:
    """A place in the code that a program was compiled from. A line or column of 0 is not known."""

    file: str
    line: int
    column: int
    function: str

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.line and self.column) if part)


def source_text(lines: Iterable[SourceLine]) -> str:
    return ", inlined at ".join(map(str, lines))


@dataclass(frozen=True, slots=True)
class Place:
    """An instruction. IR that was built in code has the lines that `show` gives it."""

    file: str
    line: int
    text: str
    block: str = ""
    """In MIR, the basic block."""
    source: tuple[SourceLine, ...] = ()
    """In MIR compiled with `-g`, its line of C, and then each call that this was inlined at."""

    @property
    def compiled_from(self) -> str:
        return source_text(self.source)

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place} ({self.block})" if self.block else place


@dataclass(frozen=True, slots=True)
class Blame:
    """Where the counterexample's difference starts."""

    kind: BlameKind
    message: str
    """What the pipelined instruction does wrong, with that instruction as the unspoken subject."""
    pipelined: Place | None
    """None if the fault is that no instruction does the work."""
    original: Place | None
    """Its counterpart, if it has one."""
    iteration: int | None = None
    """The message's k: the counterpart's iteration, counted from 0."""
    related: tuple[Place, ...] = ()
    """The other pipelined instructions that the message names."""


@dataclass(frozen=True, slots=True)
class Precondition:
    """Declarations that proved a pair. `assume`, `noalias` and `out` are keywords of `validate`."""

    assume: tuple[str, ...]
    noalias: tuple[str, ...]
    lines: tuple[str, ...]
    """As they are written in the original's format."""
    weakest: bool
    """Whether every weaker declaration that was tried has a counterexample."""
    out: tuple[str, ...] | None = None
    gives_up: tuple[str, ...] = ()
    """What the proof then says nothing of, each perhaps with a colon and a difference that was seen there."""
