"""The least initiation interval (II) that resources and recurrences allow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from validator.scheduler.graph import Edge, Graph


class Demand(NamedTuple):
    """An iteration needs `cycles` of a unit, of which the machine has `count`. None is the issue slots."""

    unit: str | None
    cycles: int
    count: int  # type: ignore[assignment]

    @property
    def mii(self) -> int:
        return ceiling(self.cycles, self.count)


def ceiling(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def busiest_resource(graph: Graph) -> Demand:
    busy = dict.fromkeys(graph.machine.units, 0)
    for cost in graph.costs:
        busy[cost.unit] += cost.busy
    demands = [Demand(unit, cycles, graph.machine.units[unit]) for unit, cycles in busy.items()]
    demands.append(Demand(None, len(graph.costs), graph.machine.issue_width))
    return max(demands, key=lambda demand: demand.cycles / demand.count)


def recurrence_mii(cycle: Sequence[Edge]) -> int:
    return ceiling(sum(edge.latency for edge in cycle), sum(edge.distance for edge in cycle) or 1)


def tightest_recurrence(graph: Graph) -> list[Edge]:
    """The cycle that sets RecMII. Each cycle that is too long for an II gives the next II to try."""
    cycle = max(([e] for e in graph.edges if e.source == e.target), key=recurrence_mii, default=[])
    while longer := _cycle_longer_than(graph, recurrence_mii(cycle)):
        cycle = longer
    return cycle


def _cycle_longer_than(graph: Graph, ii: int) -> list[Edge]:
    """Bellman-Ford: a cycle among the edges that last raised each node is one that `ii` cannot hold."""
    times = [0] * len(graph.nodes)
    raised_by: dict[int, Edge] = {}
    while True:
        raised = []
        for edge in graph.edges:
            source, target, latency, distance, _ = edge
            if (time := times[source] + latency - ii * distance) > times[target]:
                times[target], raised_by[target] = time, edge
                if distance:
                    raised.append(target)
        if not raised:
            return []
        seen: dict[int, int] = {}
        for walk, node in enumerate(raised):
            while node in raised_by and node not in seen:
                seen[node], node = walk, raised_by[node].source
            if seen.get(node) == walk:
                cycle = [raised_by[node]]
                while cycle[-1].source != node:
                    cycle.append(raised_by[cycle[-1].source])
                first = cycle.index(min(cycle))
                return cycle[first::-1] + cycle[:first:-1]


def longest_paths(graph: Graph, ii: int, starts: dict[int, int], backward: bool = False) -> dict[int, int]:
    """The longest path from `starts` to each node that they reach. `ii` is at least RecMII."""
    lengths = dict(starts)
    if backward:
        edges = [(e.target, e.source, e.latency - ii * e.distance, e.distance) for e in reversed(graph.edges)]
    else:
        edges = [(e.source, e.target, e.latency - ii * e.distance, e.distance) for e in graph.edges]
    unsettled = True
    while unsettled:
        unsettled = False
        for near, far, weight, distance in edges:
            if near in lengths and (far not in lengths or lengths[near] + weight > lengths[far]):
                lengths[far] = lengths[near] + weight
                unsettled = unsettled or distance > 0
    return lengths


def heights(graph: Graph, ii: int) -> dict[int, int]:
    """How long before the end of its iteration each node must issue."""
    return longest_paths(graph, ii, {node: graph.costs[node].latency for node in graph.nodes}, backward=True)
