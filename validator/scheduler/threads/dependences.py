"""A loop's dependence graph, and its cycles condensed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Literal, NamedTuple

from validator.core.stages.conflicts import OriginalTrip
from validator.ir.analysis.bits import positions
from validator.ir.analysis.graphs import ordered_components, reachable, reversed_graph
from validator.scheduler.threads.nodes import Node, Nodes

_Reaching = dict[str, frozenset[int]]


class Dependence(NamedTuple):
    source: int
    target: int
    kind: Literal["register", "control", "memory", "result"]
    """`result` ties together the writes that may be a register's last."""
    carried: bool = False
    """Whether the target is of a later trip."""
    register: str = ""


class Graph:
    """Only the nodes that matter are in a group. A group is a cycle, or a node that lies on none."""

    def __init__(self, nodes: Nodes, trip: OriginalTrip, live: Mapping[int, Set[str]]) -> None:
        self.nodes, self.steps = nodes.all, trip.steps
        self.results: dict[str, set[int]] = {}
        """For each register that is needed after the loop, the writes that may be its last."""
        events = {number: nodes.at[e.point] for number, e in enumerate(trip.events) if e.point in nodes.at}
        edges = [*self._on_registers(live), *_on_branches(self.nodes), *_on_memory(trip, events)]
        for name, last in self.results.items():
            edges += _ring(sorted(last), "result", name)
        exits = [number for number, node in enumerate(self.nodes) if node.kind == "exit"]
        roots = [*exits, *[events[number] for number in positions(trip.writers)]]
        needs: dict[int, list[int]] = {number: [] for number in range(len(self.nodes))}
        for edge in edges:
            needs[edge.target] += [edge.source] if edge.kind != "memory" else []
        needed = reachable(set(roots).union(*self.results.values()), needs.__getitem__)
        self.edges = [edge for edge in edges if edge.source in needed and edge.target in needed]
        onward: dict[int, list[int]] = {number: [] for number in sorted(needed)}
        for edge in self.edges:
            onward[edge.source].append(edge.target)
        deciding = sorted(reachable(exits, reversed_graph(onward).__getitem__))
        for edge in _ring(deciding, "control", ""):  # all of the next trip depends on the exits
            onward[edge.source].append(edge.target)
        self.groups = sorted(ordered_components(onward), key=lambda group: group != deciding)
        """Each after those that it depends on. The first decides when the loop ends."""
        self.group_of = {node: number for number, group in enumerate(self.groups) for node in group}
        self.after: dict[int, set[int]] = {number: set() for number in range(len(self.groups))}
        self.carrying = {0} | {self.group_of[n] for n in needed if self.nodes[n].kind == "carried"}
        """The groups that need something of their own from the trip before."""
        for edge in self.edges:
            source, target = self.group_of[edge.source], self.group_of[edge.target]
            if source != target:
                self.after[source].add(target)
            elif edge.carried:
                self.carrying.add(source)
        self.before = reversed_graph(self.after)
        self.cycles = [sum(self.nodes[node].cycles for node in group) for group in self.groups]

    def _on_registers(self, live: Mapping[int, Set[str]]) -> Iterator[Dependence]:
        arriving: dict[int, _Reaching] = {0: {}}
        uses: list[Dependence] = []
        unwritten: dict[tuple[int, str], frozenset[int]] = {}
        for number, node in enumerate(self.nodes[:-1]):
            reaching = arriving.pop(number)
            uses += [
                Dependence(s, number, "register", False, n) for n in node.reads for s in reaching.get(n, ())
            ]
            reaching.update(dict.fromkeys(node.writes, frozenset([number])))
            for name in node.may_write:
                unwritten[number, name] = reaching[name]
                reaching[name] |= {number}
            for name in sorted(reaching.keys() & live[node.targets[0]]) if node.kind == "exit" else ():
                self.results.setdefault(name, set()).update(reaching[name])
            for way, successor in enumerate(node.successors if node.kind != "exit" else ()):
                other = arriving.get(successor)
                arriving[successor] = (
                    _joined(other, reaching) if other else dict(reaching) if way else reaching
                )
        at_end = arriving[len(self.nodes) - 1]
        heads = {node.writes[0]: number for number, node in enumerate(self.nodes) if node.kind == "carried"}
        for name, last in self.results.items():
            last |= at_end[name] if heads[name] in last else set()
            last.discard(heads[name])
        # A value is followed further back only if something reads it.
        seen = set[tuple[int, str]]()
        for use in uses:
            yield use
            key = source, name = use.source, use.register
            if key not in seen:
                seen.add(key)
                is_head = heads.get(name) == source
                earlier = at_end[name] if is_head else unwritten.get(key, ())
                uses += [Dependence(each, source, "register", is_head, name) for each in sorted(earlier)]


def _joined(a: _Reaching, b: _Reaching) -> _Reaching:
    return a | {name: sources | a.get(name, sources) for name, sources in b.items() - a.items()}


def _ring(nodes: Sequence[int], kind: Literal["control", "result"], register: str) -> list[Dependence]:
    pairs = zip(nodes, [*nodes[1:], *nodes[:1]], strict=True)
    return [Dependence(a, b, kind, False, register) for a, b in pairs if a != b]


def _on_branches(nodes: Sequence[Node]) -> Iterator[Dependence]:
    """A node depends on a branch if one way is sure to lead to it, and the other is not."""
    sure: dict[int, int] = {}  # the first node that every path from a node leads to
    for number in reversed(range(len(nodes) - 1)):
        ways = [nodes[number].successors[0], nodes[number].successors[-1]]
        while ways[0] != ways[1]:
            ways.sort()
            yield Dependence(number, ways[0], "control")
            ways[0] = sure[ways[0]]
        sure[number] = ways[0]


def _on_memory(trip: OriginalTrip, nodes: Mapping[int, int]) -> Iterator[Dependence]:
    for event, node in nodes.items():
        for other in positions(trip.in_one_trip[event] & (1 << event) - 1):
            yield Dependence(nodes[other], node, "memory")
        for other in positions(trip.in_later_trips[event]):
            yield Dependence(node, nodes[other], "memory", True)
