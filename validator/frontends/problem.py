"""What a front end is given, and what it hands on."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import or_
from typing import TYPE_CHECKING, Literal, NamedTuple

from validator.ir import Declarations, Program

if TYPE_CHECKING:
    from validator.frontends.isa.bits import Decode
    from validator.frontends.promises import Promises
    from validator.ir.interpreter import Input
    from validator.ir.link import Pair


@dataclass(frozen=True, eq=False, repr=False)
class Reading:
    """How to read a pair of files."""

    declarations: Declarations = field(default_factory=Declarations)
    """From the command line, with registers named as the user typed them."""
    functions: Mapping[str, str] = field(default_factory=dict)
    """Original name to pipelined name. If any are given, only these are checked."""
    arch: str | None = None
    include: tuple[str, ...] = ()
    define: tuple[str, ...] = ()
    for_functions: Mapping[str, Declarations] = field(default_factory=dict)
    """More declarations for some of the original's functions."""

    def declared_for(self, *names: str) -> Declarations:
        """All that the caller declares of the function with these names."""
        return reduce(or_, filter(None, map(self.for_functions.get, names)), self.declarations)


class Sample(NamedTuple):
    """Other data for an input: registers, and bytes from some addresses on."""

    registers: Mapping[str, int]
    memory: Mapping[int, bytes]


Screen = Callable[[Sample], bool | None]
"""Whether the real code seems to differ with other data, or None if the original then does not end."""


def stretches(addresses: Set[int]) -> list[range]:
    starts, ends = ([each for each in sorted(addresses) if each + step not in addresses] for step in (-1, 1))
    return [range(start, last + 1) for start, last in zip(starts, ends, strict=True)]


Depth = Literal["glance", "brief", "full"]
"""Of a search for a bug: before any proof is tried, while one is under way, and once that has failed."""


class Refutation(NamedTuple):
    """An input on which a front end ran both programs itself, and they differed."""

    registers: Mapping[str, int]
    memory: Mapping[int, bytes]
    shown: tuple[tuple[str, str], ...]
    trips: int
    difference: str
    kind: Literal["order", "extra", "missing", "value"]
    line: int
    """Of the pipelined instruction to blame."""
    blame: str
    source: tuple[tuple[str, int, int], ...]
    """The file, line and column that it was compiled from, and then each call that this was inlined at."""
    remedies: tuple[tuple[tuple[str, ...], tuple[str, ...]], ...]
    """Guesses at the `assume`s and `noalias` pointers that the pair lacks, the weakest first."""


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """Two programs to compare: two whole files, or one function of each."""

    original: Program
    pipelined: Program
    function: str | None = None
    replay: Callable[[Input], bool | None] | None = None
    """Runs the real code on an input: whether the two differ, or None if it cannot be run."""
    advice: Mapping[str, str] = field(default_factory=dict)
    """What to tell the user when the programs differ only in registers that are keys here."""
    results: tuple[str, ...] = ()
    """The registers that are observed only until `out` is declared, with the likeliest result first."""
    arch: str = ""
    doubt: str = ""
    """A difference that the programs leave out. It makes a proof `unknown`; a counterexample stands."""
    has_no_buffers: bool = False
    """Whether the pipelined program keeps its values in registers, and so only reorders the accesses."""
    needs: tuple[str, ...] = ()
    """Conditions on the first registers that the pipelined program may need, and the original may not."""
    assumed: tuple[str, ...] = ()
    """Declarations that the front end has applied, and that the programs no longer show."""
    instances: Callable[[], Iterator[Problem]] | None = None
    """If the programs are for every vector length, and so cannot be run: the same for one at a time."""
    vector_bits: int = 0
    """The length of such an instance."""
    reading: Reading | None = None
    """What reads this problem alone again."""
    unconfirmed: str = "the programs differ if opaque operations are arbitrary, but the machine code did not"
    """What to tell the user when `replay` rejects a counterexample."""
    meaning: Decode | None = None
    """Gives some opaque operations their exact meaning, for when a proof or a run needs it."""
    promises: Promises | None = None
    screen: Callable[[Input, int], Screen | None] | None = None
    """Readies the real code, if it can be run, for an input that takes about so many instructions."""
    refute: Callable[[Pair, Callable[[], object], Depth], Refutation | None] | None = None
    """If the programs have only names for their tensors, and so cannot be run: the one search for a bug.

    It takes the pair, a clock, and how far to look.
    """
    scope: str = ""
    """What a `valid` must add about its own limits."""

    @cached_property
    def pair(self) -> Pair:
        """Raises `InputError`."""
        from validator.ir.link import link

        return link(self.original, self.pipelined)

    @property
    def lifted(self) -> bool:
        """Whether an opaque operation is one real instruction. In RTL, which has no functions, it is any."""
        return self.function is not None


@dataclass(frozen=True, eq=False, repr=False)
class Unchanged:
    """A function that is the same in both files, and so needs no proof."""

    function: str | None
    arch: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Unreadable:
    """A function with something in it that the front end does not model. Its verdict is `unknown`."""

    function: str | None
    reason: str
    """Names the instruction, with file and line."""
    arch: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Divided:
    """A function that is valid if each of its changed parts is. A part's counterexample shows nothing."""

    function: str | None
    parts: tuple[Problem, ...]
    """There is at least one."""
    whole: Callable[[], Problem | Unreadable]
    arch: str = ""


Unit = Problem | Divided | Unchanged | Unreadable
"""A front end's `read(original: Source, pipelined: Source, reading: Reading)` returns a list of these.

Files that can be built in several ways give all their units once for each `arch`.
"""
