"""Programs as data. Nothing changes a node once it is built; equality ignores line numbers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypeAlias

from validator.ir.source import Source

ONE_WAY = "one-way "
"""How the name of a one-way barrier starts."""


class Real(NamedTuple):
    """A decimal literal that stands for the nearest float of the width at which it is used."""

    text: str


Operand: TypeAlias = str | int | Real
"""A register's name, or a literal. An `int` is a bit pattern, in float instructions too."""


class Cond(NamedTuple):
    """A C operator, `neg`, `ult`, `ule`, `ugt`, `uge`, or a signed cast such as `i32`, and its operands."""

    operator: str
    args: tuple[Expr, ...]


Expr: TypeAlias = str | int | Cond


SPAN_WIDTH = 64
"""Of the value that stands for the bytes of a span."""


class Span(NamedTuple):
    """The bytes that a vector of any length touches: a set that depends only on the address and these two.

    It lies within `length` bytes from the address, or anywhere if `length` is -1. The value that is loaded or
    stored is a name for what those bytes hold. A program with spans can be proved, but a run of it, in which
    each is a plain access, shows nothing.
    """

    length: str
    shape: str


class Address(NamedTuple):
    """base + index * scale + offset, at the program's pointer width."""

    base: str | int
    index: str | None = None  # type: ignore[assignment]
    scale: int = 1
    offset: int = 0
    span: Span | None = None


class Alias(NamedTuple):
    """Where one of the original's accesses lies: inside some named regions, and outside others.

    A store and another access share no byte if one is inside a region that the other is outside of.
    A region in `local` says so only of accesses in the same run of the same basic block.
    A label that is both inside and outside a region says nothing of it.
    """

    inside: frozenset[str] = frozenset()
    outside: frozenset[str] = frozenset()
    local: frozenset[str] = frozenset()
    every: frozenset[str] = frozenset()
    but: frozenset[str] = frozenset()
    """It is also outside all of `every` but these. The labels from `noalias` share one such set."""

    def avoided(self, regions: frozenset[str]) -> frozenset[str]:
        """Those that it is outside of."""
        return regions & self.outside | (regions & self.every) - self.but

    def separators(self, other: Alias, same_block_run: bool) -> frozenset[str]:
        """The regions that keep the two accesses apart."""
        regions = other.avoided(self.inside) | self.avoided(other.inside)
        if regions:
            regions -= self.avoided(self.inside) | other.avoided(other.inside)
        return regions if same_block_run else regions - self.local - other.local


class _Node:
    """One `repr` for all, since a dataclass compiles its own at start-up."""

    __slots__ = ()

    def __repr__(self: Any) -> str:
        shown = ", ".join(f"{each.name}={getattr(self, each.name)!r}" for each in fields(self))
        return f"{type(self).__name__}({shown})"


@dataclass(slots=True, repr=False)
class Op(_Node):
    """`dest = opcode args`, for an opcode of `operations.OPERATIONS`. A `copy` has its register's width."""

    dest: str
    opcode: str
    args: tuple[Operand, ...]
    width: int = 64
    floating: bool = field(default=False, compare=False)  # written with an .f suffix
    line: int = field(default=0, compare=False)


@dataclass(slots=True, repr=False)
class Opaque(_Node):
    """Any pure function of `args`, with one result of `width` bits for each of `dests`."""

    dests: tuple[str, ...]
    name: str
    args: tuple[Operand, ...]
    width: int = 64
    floating: bool = field(default=False, compare=False)
    line: int = field(default=0, compare=False)


@dataclass(slots=True, repr=False)
class Load(_Node):
    """With a `guard` register that is 0, nothing is read and `dest` is 0."""

    dest: str
    address: Address
    width: int = 64
    guard: str | None = None
    alias: Alias | None = field(default=None, compare=False)
    floating: bool = field(default=False, compare=False)
    line: int = field(default=0, compare=False)


@dataclass(slots=True, repr=False)
class Store(_Node):
    """With a `guard` register that is 0, nothing is written."""

    address: Address
    value: Operand
    width: int = 64
    guard: str | None = None
    alias: Alias | None = field(default=None, compare=False)
    floating: bool = field(default=False, compare=False)
    line: int = field(default=0, compare=False)


@dataclass(slots=True, repr=False)
class Call(_Node):
    """An event that sees `args` and all of memory, and may change `dests` and all of memory.

    Both programs must make the same calls in the same order.
    """

    dests: tuple[str, ...]
    name: str
    args: tuple[str, ...]
    line: int = field(default=0, compare=False)

    @property
    def is_one_way(self) -> bool:
        """A barrier that some stores may rightly pass. No proof lets them, but it is no counterexample."""
        return self.name.startswith(ONE_WAY)


@dataclass(slots=True, repr=False)
class Label(_Node):
    """The target of a `Goto` or a `Branch`."""

    name: str
    line: int = field(default=0, compare=False)


@dataclass(slots=True, repr=False)
class Goto(_Node):
    """Go to `label`."""

    label: str
    line: int = field(default=0, compare=False)


@dataclass(slots=True, repr=False)
class Branch(_Node):
    """Go to `label` if `condition` is not 0."""

    condition: Expr
    label: str
    line: int = field(default=0, compare=False)


@dataclass(slots=True, repr=False)
class Loop(_Node):
    """`while (index < bound) body`, signed."""

    index: str
    bound: str | int
    body: Sequence[Statement]
    line: int = field(default=0, compare=False)


@dataclass(slots=True, repr=False)
class Pipeline(_Node):
    """Tristan and Leroy's form of a pipelined loop. What is left over runs in the statements after it."""

    index: str
    bound: str | int
    mu: int
    delta: int
    prolog: Sequence[Statement]
    steady: Sequence[Statement]
    epilog: Sequence[Statement]
    line: int = field(default=0, compare=False)


@dataclass(slots=True, repr=False)
class Send(_Node):
    """Fills this trip's message with what the registers of the stage's `queue` hold now."""

    line: int = field(default=0, compare=False)


class Stage(NamedTuple):
    """One trip's work, on registers of its own."""

    body: Sequence[Statement]
    queue: tuple[str, ...] = ()
    """The registers that a message sets in the next stage."""
    parallel: bool = False
    keeps: tuple[str, ...] = ()
    """The registers that have this stage's last value after the block. The others have the first stage's."""


@dataclass(slots=True, repr=False)
class Stages(_Node):
    """The first stage repeats until it jumps out. Each other runs once for each message that it is sent."""

    stages: Sequence[Stage]
    line: int = field(default=0, compare=False)


Instruction: TypeAlias = Op | Opaque | Load | Store
Statement: TypeAlias = Instruction | Call | Label | Goto | Branch | Loop | Pipeline | Stages | Send


@dataclass(frozen=True, slots=True, repr=False)
class Assumption(_Node):
    """A condition that holds of the initial registers."""

    condition: Expr
    source: Source = field(default=Source(), compare=False)
    line: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True, repr=False)
class Declarations(_Node):
    """What the original promises. `out=None` observes every register that the original names."""

    out: tuple[str, ...] | None = None
    noalias: tuple[str, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    places: Mapping[tuple[str, str], tuple[Source, int]] = field(default_factory=dict, compare=False)
    """Where each (keyword, register) was declared, for errors. A bare `out` has the register ""."""

    def __or__(self, other: Declarations) -> Declarations:
        out = None if self.out is None and other.out is None else (*(self.out or ()), *(other.out or ()))
        return Declarations(
            None if out is None else tuple(dict.fromkeys(out)),
            tuple(dict.fromkeys(self.noalias + other.noalias)),
            self.assumptions + other.assumptions,
            {**other.places, **self.places},
        )


@dataclass(frozen=True, slots=True, repr=False)
class Program(_Node):
    """One of a pair's two programs."""

    body: Sequence[Statement]
    declarations: Declarations = field(default_factory=Declarations)
    widths: Mapping[str, int] = field(default_factory=dict)
    """Declared register widths. The others are inferred."""
    pointer_width: int = 64
    source: Source = field(default=Source(), compare=False)
    floats: frozenset[str] = field(default=frozenset(), compare=False)
    """Registers that the source types as floats. It only guides what data is tried, and how it is shown."""


def walk(body: Sequence[Statement]) -> Iterator[Statement]:
    """Every statement, at any depth, in the order of the text."""
    for statement in body:
        yield statement
        if type(statement) is Loop:
            yield from walk(statement.body)
        elif type(statement) is Pipeline:
            yield from walk((*statement.prolog, *statement.steady, *statement.epilog))
        elif type(statement) is Stages:
            for stage in statement.stages:
                yield from walk(stage.body)


def expression_registers(expression: Expr) -> list[str]:
    if isinstance(expression, Cond):
        return [name for arg in expression.args for name in expression_registers(arg)]
    return [expression] if isinstance(expression, str) else []


def reads(statement: Statement) -> list[str]:
    """The registers that a statement itself reads, leaving aside the statements inside it."""
    operands: Sequence[object] = ()
    if type(statement) is Op or isinstance(statement, (Opaque, Call)):
        operands = statement.args
    elif isinstance(statement, Load):
        base, index, _, _, span = statement.address
        operands = (base, index, statement.guard, *(span or ()))
    elif isinstance(statement, Store):
        base, index, _, _, span = statement.address
        operands = (base, index, statement.value, statement.guard, *(span or ()))
    elif isinstance(statement, Branch):
        return expression_registers(statement.condition)
    elif isinstance(statement, (Loop, Pipeline)):
        operands = (statement.index, statement.bound)
    return [operand for operand in operands if type(operand) is str]


def writes(statement: Statement) -> tuple[str, ...]:
    if isinstance(statement, (Op, Load)):
        return (statement.dest,)
    return statement.dests if isinstance(statement, (Opaque, Call)) else ()
