"""List scheduling: one iteration at a time, with no overlap."""

from __future__ import annotations

from itertools import count

from validator.scheduler.bounds import ceiling, heights
from validator.scheduler.graph import Graph
from validator.scheduler.table import Schedule, Table


def list_schedule(graph: Graph, mii: int) -> Schedule:
    endless = sum(cost.latency + cost.busy for cost in graph.costs)
    table, height = Table(graph, endless), heights(graph, endless)
    for node in sorted(graph.nodes, key=lambda node: -height[node]):
        if node != graph.branch:
            time = table.first_opening(node, table.earliest(node, 0))
            assert time is not None
            table.place(node, time)
    times = table.times
    least = max(mii, max(times.values()) + 1)
    for source, target, latency, distance, _ in graph.edges:
        if target == graph.branch:
            least = max(least, times[source] + latency + 1)
        elif distance and source != graph.branch:
            least = max(least, ceiling(times[source] + latency - times[target], distance))
    return next(filter(None, (_repeated(graph, times, ii) for ii in count(least))))


def _repeated(graph: Graph, times: dict[int, int], ii: int) -> Schedule | None:
    """The iteration every `ii` cycles, if no unit is still busy and the branch fits in the last cycle."""
    table = Table(graph, ii)
    for node in graph.nodes:
        time = times.get(node, ii - 1)
        if not table.fits(node, time):
            return None
        table.place(node, time)
    return table.schedule()
