"""A proof, as plain immutable data. It holds no term, state or fact of whoever guessed it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from validator.core.cutpoints import Cell, Cut, Mark, Slot
from validator.core.memory import Memory, Tag, write_of
from validator.core.obligations import demand
from validator.core.terms import MEMORY, Term, Terms
from validator.ir import floats
from validator.ir.cfg import Cfg
from validator.ir.operations import OPERATIONS
from validator.ir.program import SPAN_WIDTH, Alias, Store
from validator.limits import MAX_WIDTH, Budget


class Node(NamedTuple):
    """A term. Everywhere in a proof, a term is the position of its node."""

    op: str
    width: int
    args: tuple[int, ...] = ()
    value: int = 0


_Label = tuple[tuple[str, ...], tuple[str, ...]]
"""The regions that an access is inside and outside of."""


def spelled(alias: Alias) -> _Label:
    return tuple(sorted(alias.inside)), tuple(sorted(alias.outside | alias.every - alias.but))


def _tag(label: _Label | None, original: Cfg) -> Tag:
    """As the original's stores have it, if one has."""
    if not label:
        return None
    given = Alias(frozenset(label[0]), frozenset(label[1]))
    own = (each.alias for block in original.blocks for each in block.code if type(each) is Store)
    alike = (each for each in own if each and each.inside == given.inside and not each.local)
    return next((each for each in alike if spelled(each) == spelled(given)), given), -1


class CutForm(NamedTuple):
    """The fields of a `Cut`."""

    anchor_block: int
    anchor: tuple[tuple[str, int], ...]
    window: tuple[int, ...]
    marks: tuple[tuple[int, Mark], ...]
    block: int
    registers: tuple[tuple[str, int], ...]
    stores: tuple[int, ...]
    facts: tuple[int, ...]
    memory: int
    free: tuple[tuple[int, Slot], ...]
    cells: tuple[tuple[int, int, _Label | None], ...] = ()

    def cut(self, made: Sequence[Term], original: Cfg) -> Cut:
        return Cut(
            self.anchor_block,
            {name: made[term] for name, term in self.anchor},
            self.window,
            {made[term]: mark for term, mark in self.marks},
            self.block,
            {name: made[term] for name, term in self.registers},
            self.stores,
            tuple(made[term] for term in self.facts),
            made[self.memory],
            {made[term]: slot for term, slot in self.free},
            tuple(Cell(made[at], made[value], _tag(label, original)) for at, value, label in self.cells),
        )


class Step(NamedTuple):
    """One of the `Rules`, to be applied to the goal that is on top. The goals that it gives go on top."""

    rule: str
    numbers: tuple[int, ...] = ()
    """The side, the way, the cut and the anchor: those that the rule takes."""
    terms: tuple[int, ...] = ()
    """A call's results and then its memory; each variable that a fold binds, and its value; or a bit."""
    lemmas: tuple[tuple[int, str, int], ...] = ()


class CutProof(NamedTuple):
    budget: Budget
    nodes: tuple[Node, ...]
    initial: tuple[tuple[str, int], ...]
    memory: int
    cuts: tuple[CutForm, ...]
    steps: tuple[Step, ...]
    straight: bool = False
    """Whether it is about the programs once they are if-converted."""
    narrow: bool = False
    """Whether its states leave out the registers that are asleep or settled."""


class BlockProof(NamedTuple):
    """That the programs differ only in `pipeline` blocks, which meet Tristan and Leroy's conditions."""

    budget: Budget


class LinkForm(NamedTuple):
    """A site of the pipelined program, and the fields of its `Link`."""

    site: int
    original: int
    forward: tuple[int, ...]
    backward: tuple[int, ...]


class NestProof(NamedTuple):
    """That the programs do the same work, in orders that no access can tell apart."""

    budget: Budget
    nodes: tuple[Node, ...]
    initial: tuple[tuple[str, int], ...]
    counters: tuple[int, ...]
    links: tuple[LinkForm, ...]


class StagedProof(NamedTuple):
    """That the programs differ only in loops that have been cut into `stages` blocks."""

    budget: Budget
    with_arms: bool


Proof = BlockProof | CutProof | NestProof | StagedProof


def make_terms(nodes: Sequence[Node], terms: Terms, pointer_width: int) -> list[Term]:
    made: list[Term] = []
    for op, width, positions, value in nodes:
        args = [made[position] for position in positions]
        widths = [arg.width for arg in args]
        if op in ("load", "store") and args[1].op == "span":
            demand((width or widths[2]) == SPAN_WIDTH, "a span is accessed whole")
            widths[1] = pointer_width
        demand(_is_typed(op, width, widths, pointer_width), "each term is well typed")
        if op == "var":
            made.append(terms.variable("", width))
        elif op == "const":
            made.append(terms.const(value, width))
        elif op == "load":
            made.append(terms.node(op, width, _layered(terms, args[0]), args[1]))
        else:
            made.append(terms.apply(op, width, *args))
    return made


def _layered(terms: Terms, memory: Term) -> Term:
    """The same stores as memory.py makes them, so that it knows them when they come in another order."""
    writes = []
    while memory.op == "store":
        writes.append(write_of(memory))
        memory = memory.args[0]
    return Memory(terms, memory, set(), reversed(writes)).term(None)


def _is_typed(op: str, width: int, args: list[int], pointer_width: int) -> bool:
    if not 0 <= width <= MAX_WIDTH:
        return False
    if op == "var":
        return not args
    if op == "store":
        return (
            width == MEMORY and len(args) == 3 and args[:2] == [MEMORY, pointer_width] and _is_bytes(args[2])
        )
    if op == "load":
        return args == [MEMORY, pointer_width] and _is_bytes(width)
    if MEMORY in (width, *args):
        return False
    if op == "const":
        return not args
    if op == "span":
        return len(args) == 3 and args[0] == args[1] == width - 1 == pointer_width
    if op not in OPERATIONS:
        return op.startswith("@") and op[1:].partition(":")[0].isdigit()  # as the evaluator names them
    arity, shape = OPERATIONS[op][:2]
    if len(args) != arity:
        return False
    return {
        "same": set(args) == {width},
        "float": set(args) == {width} and width in floats.FORMATS,
        "compare": width == 1 and args[0] == args[-1],
        "select": args == [1, width, width],
        "widen": args[0] <= width,
        "narrow": args[0] >= width,
        "concat": sum(args) == width,
    }[shape]


def _is_bytes(width: int) -> bool:
    return width > 0 and width % 8 == 0
