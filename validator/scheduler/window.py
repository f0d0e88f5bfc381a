"""The sliding window of Gao, Zaretsky, Mittal, Schonfeld and Banerjee (ISQED 2009).

The list-scheduled body is laid out twice. A window one iteration long holds the end of one iteration
and the start of the next, so each position turns different dependences into carried ones.
"""

from __future__ import annotations

from typing import NamedTuple

from validator.scheduler.bounds import ceiling
from validator.scheduler.graph import Graph
from validator.scheduler.table import Schedule, Table, lowest_ii


class Window(NamedTuple):
    """The window that opens at time step `start`, and the II that its carried dependences allow."""

    start: int
    mii: int


def slide(graph: Graph, listed: Schedule) -> list[Window]:
    """Every distinct position, each in time linear in the graph."""
    return [Window(start, _window_mii(graph, listed, start)) for start in sorted(set(listed.times))]


def best_window(windows: list[Window]) -> Window:
    return min(windows, key=lambda window: window.mii)


def _contents(listed: Schedule, start: int) -> tuple[list[int], list[bool]]:
    """The nodes in the window's order, and for each node whether it is the second iteration's."""
    ahead = [time < start for time in listed.times]
    return sorted(range(len(ahead)), key=lambda node: (ahead[node], listed.times[node])), ahead


def _window_mii(graph: Graph, listed: Schedule, start: int) -> int:
    order, ahead = _contents(listed, start)
    steps = [0] * len(order)
    carried = []
    for node in order:
        for source, _, latency, distance, _ in graph.into[node]:
            if windows := distance + ahead[source] - ahead[node]:
                carried.append((source, node, latency, windows))
            elif steps[source] + latency > steps[node]:
                steps[node] = steps[source] + latency
    carried += [edge[:4] for edge in graph.edges if edge.source == edge.target]
    return max((ceiling(steps[a] + latency - steps[b], far) for a, b, latency, far in carried), default=1)


def window_schedule(graph: Graph, listed: Schedule, window: Window, mii: int) -> Schedule:
    order, ahead = _contents(listed, window.start)

    def attempt(ii: int) -> Schedule | None:
        """Where overlapped iterations want one port or unit, the later operation waits for a hole."""
        table = Table(graph, ii)
        for node in order:
            time = table.first_opening(node, table.earliest(node, -ii * ahead[node]))
            if time is None:
                return None
            table.place(node, time)
            if table.overtaken(graph.out_of[node]):
                return None
        return table.schedule()

    return lowest_ii(attempt, max(mii, window.mii), listed)
