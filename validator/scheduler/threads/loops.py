"""Puts a `stages` block in the place of each outermost loop that gains by it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from validator.core.clock import Clock
from validator.core.obligations import Open
from validator.core.stages.conflicts import OriginalTrip
from validator.core.stages.trip import Symbols
from validator.ir import Call, Program
from validator.ir.analysis.shape import NaturalLoop
from validator.ir.analysis.trips import Tangled
from validator.ir.link import Pair
from validator.limits import LEAST_SPEEDUP, QUEUE_SHARE
from validator.scheduler.machine import Machine
from validator.scheduler.threads.cuts import Cut, best_cut
from validator.scheduler.threads.dependences import Graph
from validator.scheduler.threads.listing import Listing, Names, Place
from validator.scheduler.threads.nodes import Nodes
from validator.scheduler.threads.result import CutLoop, Unit
from validator.scheduler.threads.slicing import Slicer


class Cutter:
    """`pair` has the original on both sides. With `eager`, a loop is cut whether that pays or not."""

    def __init__(self, pair: Pair, machine: Machine, threads: int, clock: Clock, eager: bool = False) -> None:
        self._pair, self._machine, self._threads, self._clock, self._eager = (
            pair,
            machine,
            threads,
            clock,
            eager,
        )
        self._shape = pair.shapes[0]
        self._listing, self._names = Listing(pair.original, self._shape), Names(set(pair.widths))
        self._places: dict[Hashable, Place] = dict(self._listing.blocks.items())
        outermost = sorted(head for head, loop in self._shape.loops.items() if not loop.depth)
        self.loops = [self._cut(self._shape.loops[head]) for head in outermost]

    def program(self) -> Program:
        if all(loop.reason for loop in self.loops):
            return self._pair.original
        return replace(self._pair.original, body=self._listing.statements(self._places, 0))

    def _cut(self, loop: NaturalLoop) -> CutLoop:
        shape, found = self._shape, CutLoop(self._shape.line(loop.header))
        if all(loop.blocks.issuperset(shape.cfg.blocks[number].successors) for number in loop.blocks):
            return replace(found, reason="it has no exit")
        try:
            nodes = Nodes(shape, loop, self._listing, self._machine, self._names)
            trip = OriginalTrip(Symbols(self._clock), shape.cfg, loop.header, loop.blocks)
        except Tangled:
            return replace(found, reason="it holds a loop with more than one entry")
        except Open as failure:
            return replace(found, reason=f"no proof can show that {failure.obligation}")
        graph = Graph(nodes, trip, shape.live)
        cut, total = best_cut(graph, self._threads), sum(graph.cycles)
        if (reason := self._why_not(graph, cut)) or not cut:
            return replace(
                found, reason=reason, units=_units(graph, None), stage_cycles=(total,), parallel=(False,)
            )
        block = Slicer(graph, cut, self._listing, self._names).block()
        exits = [node.targets[0] for node in graph.nodes if node.kind == "exit"]
        self._places[loop.header] = Place([block], exits, name=self._places[loop.header].name)
        queues = tuple(stage.queue for stage in block.stages[:-1])
        shape_of_cut = _units(graph, cut), tuple(cut.cycles), cut.parallel, queues
        return CutLoop(found.line, _form(graph, cut), "", *shape_of_cut, cut.speedup(self._threads))

    def _why_not(self, graph: Graph, cut: Cut | None) -> str:
        total = sum(graph.cycles)
        if self._threads == 1:
            return "one thread was asked for"
        if cut is None:
            return "its dependences are one cycle" + _culprit(graph, 0)
        if self._eager:
            return ""
        heaviest = max(graph.carrying, key=graph.cycles.__getitem__)
        if graph.cycles[heaviest] * LEAST_SPEEDUP > total:
            share = graph.cycles[heaviest] / total
            return f"one cycle of its dependences has {share:.0%} of the work" + _culprit(graph, heaviest)
        queues = 2 * sum(cut.queue_cycles)
        if queues > QUEUE_SHARE * total or cut.speedup(self._threads) < LEAST_SPEEDUP:
            return f"a trip of about {total:.0f} cycles is too light to pay {queues:.0f} for its queue"
        return ""


def _culprit(graph: Graph, group: int) -> str:
    for edge in graph.edges:
        inside = graph.group_of[edge.source] == graph.group_of[edge.target] == group
        if inside and edge.kind == "memory" and edge.carried and edge.source > edge.target:
            first, second = graph.nodes[edge.source], graph.nodes[edge.target]
            later = f"line {second.line} of a later trip"
            if isinstance(first.step, Call) and isinstance(second.step, Call):
                return f"; the call on line {first.line} must precede that on {later}"
            return f"; line {first.line} may touch the same bytes as {later}"
    return ""


def _form(graph: Graph, cut: Cut) -> str:
    """A first stage that only counts or walks, for a parallel one to share out, is not named."""
    words = ["parallel" if parallel else "sequential" for parallel in cut.parallel]
    firsts = [group for number, group in enumerate(graph.groups) if number and not cut.stage_of[number]]
    only_steers = all(
        name in graph.steps for group in firsts for n in group for name in graph.nodes[n].writes
    )
    return "-".join(words[len(words) > 2 and only_steers :])


def _units(graph: Graph, cut: Cut | None) -> tuple[Unit, ...]:
    carries: list[dict[str, None]] = [{} for _ in graph.groups]
    carries[0]["exit"] = None
    for edge in graph.edges:
        if edge.carried:
            carries[graph.group_of[edge.target]][edge.register or "memory"] = None
    return tuple(
        Unit(
            tuple(sorted({graph.nodes[node].line for node in group} - {0})),
            graph.cycles[number],
            tuple(carries[number]),
            tuple(sorted(graph.before[number])),
            cut.stage_of[number] if cut else 0,
        )
        for number, group in enumerate(graph.groups)
    )
