"""Which registers, and which statements, matter."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from operator import or_
from typing import TypeVar

from validator.ir.analysis.bits import positions
from validator.ir.analysis.graphs import fixed_point, reversed_graph
from validator.ir.cfg import Cfg
from validator.ir.operations import OPERATIONS
from validator.ir.program import Op, Opaque, Statement, reads, writes

_Any = TypeVar("_Any")
_FAULTING = {name for name, operation in OPERATIONS.items() if operation.faults}


def sweep(code: Sequence[Statement], after: set[str]) -> tuple[list[Statement], set[str]]:
    """The statements of straight-line code that matter, and the registers that those need at its start.

    What matters: the registers in `after`, memory, the addresses touched, control, and any fault.
    """
    live: set[object] = set(after)  # with literals, as it is quicker to drop them at the end
    kept: list[Statement] = []
    for statement in reversed(code):
        if type(statement) is Op:
            if statement.dest in live or statement.opcode in _FAULTING:
                live.discard(statement.dest)
                live.update(statement.args)
                kept.append(statement)
        elif type(statement) is not Opaque or not live.isdisjoint(statement.dests):
            live.difference_update(writes(statement))
            live.update(reads(statement))
            kept.append(statement)
    return kept[::-1], after & live | {name for name in live - after if type(name) is str}


def needed(code: Sequence[Statement], after: set[str]) -> set[str]:
    return sweep(code, after)[1]


class Packed(Set[str]):
    """Registers, as the bits of a number. With sets, a long program would hold its length squared."""

    def __init__(self, names: list[str], places: Mapping[str, int], bits: int) -> None:
        self._names, self._places, self._bits = names, places, bits

    @classmethod
    def _from_iterable(cls, names: Iterable[_Any]) -> set[_Any]:
        return set(names)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._places and self._bits >> self._places[name] & 1 == 1

    def __iter__(self) -> Iterator[str]:
        return map(self._names.__getitem__, positions(self._bits))

    def __len__(self) -> int:
        return self._bits.bit_count()

    def __and__(self, names: Set[object]) -> set[str]:
        """In the time of the `names`."""
        places, bits = self._places, self._bits
        return {name for name in places.keys() & names if bits >> places[name] & 1}

    __rand__ = __and__


def live_registers(cfg: Cfg, numbers: Iterable[int], observed: Collection[str]) -> dict[int, Packed]:
    """Those live into each of the blocks, which are all that can be reached."""
    graph = {number: cfg.blocks[number].successors for number in numbers}
    written = {number: cfg.blocks[number].written for number in graph}
    names, places, live = list[str](), dict[str, int](), dict[int, Packed]()

    def packed(some: set[str]) -> int:
        for name in some.difference(places):
            places[name] = len(names)
            names.append(name)
        return sum(1 << places[name] for name in some)

    def run(number: int, bits: int) -> int:
        block = cfg.blocks[number]
        after = Packed(names, places, bits) & written[number]
        bits -= packed(after)
        if block.call:
            after = after.difference(block.call.dests).union(block.call.args)
        bits |= packed(needed(block.code, after | {block.condition} if block.condition else after))
        live[number] = Packed(names, places, bits)
        return bits

    ends = {number: 0 if successors else packed(set(observed)) for number, successors in graph.items()}
    fixed_point(reversed_graph(graph), ends, run, or_)
    return live


def liveness(
    graph: Mapping[int, Sequence[int]],
    observed: Collection[str],
    needs: Callable[[int, set[str]], set[str]],
) -> tuple[dict[int, set[str]], dict[int, set[str]]]:
    """The registers live into each block, and out of it. `needs` gives the former from the latter."""
    live_in: dict[int, set[str]] = {}

    def run(number: int, after: set[str]) -> set[str]:
        live_in[number] = needs(number, after)
        return live_in[number]

    ends = {number: set(() if successors else observed) for number, successors in graph.items()}
    return live_in, fixed_point(reversed_graph(graph), ends, run, set.union)
