"""Chooses the stage of each group of the dependence graph."""

from __future__ import annotations

from collections.abc import Iterator, Set
from itertools import accumulate
from typing import NamedTuple

from validator.ir.analysis.graphs import reachable
from validator.limits import CUTS_TRIED, MESSAGE_CYCLES, OVERLAP_CYCLES, VALUE_CYCLES
from validator.scheduler.threads.dependences import Graph

_PER_STAGE = 1.05  # what one more stage must gain


class Cut(NamedTuple):
    stage_of: list[int]
    """For each group."""
    parallel: tuple[bool, ...]
    """For each stage."""
    cycles: list[float]
    """Of each stage's own work, in one trip."""
    queue_cycles: list[float]
    """That each queue costs its sender, and again its receiver."""

    def speedup(self, threads: int) -> float:
        """One core runs a little of two recurrences at once by itself, which a second core cannot add to."""
        overlap = 0 if self.parallel[-1] else min(self.cycles[0], self.cycles[-1], OVERLAP_CYCLES)
        queues = [0, *self.queue_cycles, 0]
        loads = [own + queues[n] + queues[n + 1] for n, own in enumerate(self.cycles)]
        sequential = [load for load, parallel in zip(loads, self.parallel, strict=True) if not parallel]
        return (sum(self.cycles) - overlap) / max(*sequential, sum(loads) / threads)


def best_cut(graph: Graph, threads: int) -> Cut | None:
    cuts = [*_sequential_cuts(graph), *_parallel_cuts(graph)]
    return max(cuts, key=lambda cut: cut.speedup(threads) / _PER_STAGE ** len(cut.parallel), default=None)


def _cut(graph: Graph, stage_of: list[int], parallel: tuple[bool, ...]) -> Cut:
    cycles = [0.0] * len(parallel)
    for stage, own in zip(stage_of, graph.cycles, strict=True):
        cycles[stage] += own
    values: list[set[tuple[int, str]]] = [set() for _ in parallel[1:]]
    for edge in graph.edges:
        if edge.kind == "register":
            for queue in range(stage_of[graph.group_of[edge.source]], stage_of[graph.group_of[edge.target]]):
                values[queue].add((edge.source, edge.register))
    return Cut(stage_of, parallel, cycles, [MESSAGE_CYCLES + VALUE_CYCLES * len(each) for each in values])


def _sequential_cuts(graph: Graph) -> Iterator[Cut]:
    """The groups are in order, so any number of them can be the first stage."""
    totals = list(accumulate(graph.cycles))
    counts = sorted(range(1, len(totals)), key=lambda count: abs(2 * totals[count - 1] - totals[-1]))
    for count in counts[:CUTS_TRIED]:
        yield _cut(graph, [int(group >= count) for group in range(len(totals))], (False, False))


def _parallel_cuts(graph: Graph) -> Iterator[Cut]:
    """Around a heavy group that carries nothing. What is free of it may go before or after."""
    carrying = set(graph.carrying)
    for edge in graph.edges:  # of two groups that meet in different trips, at most one can be in it
        if edge.carried:
            ends = {graph.group_of[edge.source], graph.group_of[edge.target]}
            carrying |= {min(ends, key=graph.cycles.__getitem__)} if carrying.isdisjoint(ends) else set()
    free = sorted(set(graph.after) - carrying, key=lambda group: (-graph.cycles[group], group))
    for _ in range(CUTS_TRIED):
        if not free:
            return
        feeding, fed = (reachable(free[:1], edges.__getitem__) for edges in (graph.before, graph.after))
        for early in (carrying - fed, carrying & feeding | {0}):
            cut = _around(graph, early, carrying)
            yield cut
        free = [group for group in free if cut.stage_of[group] != 1]


def _around(graph: Graph, early: Set[int], carrying: Set[int]) -> Cut:
    first = reachable(early, graph.before.__getitem__)
    last = reachable(carrying - first, graph.after.__getitem__)
    stage_of = [0 if group in first else 2 if group in last else 1 for group in graph.after]
    return _cut(graph, stage_of, (False, True, False) if last else (False, True))
