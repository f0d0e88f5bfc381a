"""One trip of a loop as a graph without cycles, in which each inner loop is a single part."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from validator.ir.analysis.graphs import fixed_point, ordered_components, reachable
from validator.ir.cfg import Cfg
from validator.ir.program import reads, writes


class Tangled(Exception):
    """A cycle within the trip can be entered at more than one block."""


class Part(NamedTuple):
    """A block, or an inner loop that is entered at `block`."""

    block: int
    successors: tuple[int, ...]
    """Of a loop, one for each edge that leaves it."""
    loop: InnerLoop | None = None


class InnerLoop(NamedTuple):
    blocks: tuple[int, ...]
    exits: tuple[tuple[int, int], ...]
    """Each edge that leaves it, as a block and a way."""
    inputs: frozenset[str]
    """The registers that it may read before it writes them."""
    written: frozenset[str]
    renewed: frozenset[str]
    """Those of `written` whose old value need not be kept: its inputs, and what every path writes."""


def trip_parts(cfg: Cfg, head: int, inside: Collection[int]) -> list[Part]:
    """Each part comes after those that lead to it. A trip is over at `head`, or when it leaves `inside`."""

    def onward(number: int) -> list[int]:
        return [each for each in cfg.blocks[number].successors if each in inside and each != head]

    graph = {number: onward(number) for number in reachable([head], onward)}
    entered, parts = {head}, []
    for members in ordered_components(graph):
        entries = entered.intersection(members)
        if len(entries) != 1:
            raise Tangled
        (entry,) = entries
        if len(members) == 1 and entry not in graph[entry]:
            parts.append(Part(entry, cfg.blocks[entry].successors))
        else:
            loop = _inner_loop(cfg, entry, set(members))
            parts.append(Part(entry, tuple(cfg.blocks[n].successors[way] for n, way in loop.exits), loop))
        entered.update(parts[-1].successors)
    return parts


def exposed_reads(
    cfg: Cfg, entry: int, inside: Collection[int]
) -> tuple[set[str], dict[int, frozenset[str]]]:
    """The registers that may be read before they are written, and those surely written after each block."""
    inputs: set[str] = set()
    after: dict[int, frozenset[str]] = {}

    def run(number: int, before: frozenset[str]) -> frozenset[str]:
        defined = set(before)
        for step in cfg.blocks[number].steps:
            inputs.update(name for name in reads(step) if name not in defined)
            defined.update(writes(step))
        if (condition := cfg.blocks[number].condition) and condition not in defined:
            inputs.add(condition)
        after[number] = frozenset(defined)
        return after[number]

    graph = {n: [each for each in cfg.blocks[n].successors if each in inside] for n in sorted(inside)}
    fixed_point(graph, {entry: frozenset[str]()}, run, frozenset.intersection)
    return inputs, after


def _inner_loop(cfg: Cfg, entry: int, members: set[int]) -> InnerLoop:
    blocks = tuple(sorted(members))
    exits = tuple(
        (n, way) for n in blocks for way, each in enumerate(cfg.blocks[n].successors) if each not in members
    )
    inputs, after = exposed_reads(cfg, entry, members)
    written = frozenset(name for number in blocks for name in cfg.blocks[number].written)
    sure = written.intersection(*[after[number] for number, _ in exits])
    return InnerLoop(blocks, exits, frozenset(inputs), written, sure | written & inputs)
