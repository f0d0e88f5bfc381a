"""The walks that every analysis is made of, on a graph of any nodes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from heapq import heappop, heappush
from typing import TypeVar

_Node = TypeVar("_Node", bound=Hashable)
_State = TypeVar("_State")


def reachable(starts: Iterable[_Node], following: Callable[[_Node], Iterable[_Node]]) -> set[_Node]:
    """The starts, and all that follows from them."""
    found = set(starts)
    pending = list(found)
    while pending:
        fresh = set(following(pending.pop())) - found
        found |= fresh
        pending += fresh
    return found


def reversed_graph(graph: Mapping[_Node, Iterable[_Node]]) -> dict[_Node, list[_Node]]:
    """Each node's predecessors, with the nodes in the opposite order."""
    predecessors: dict[_Node, list[_Node]] = {node: [] for node in reversed(list(graph))}
    for node, successors in graph.items():
        for successor in successors:
            predecessors[successor].append(node)
    return predecessors


def components(graph: Mapping[_Node, Iterable[_Node]]) -> list[set[_Node]]:
    """The groups of nodes that all reach each other. An edge between two leads to the later one."""
    left: list[_Node] = []
    unseen = set(graph)
    stack: list[tuple[list[_Node], Iterator[_Node]]] = [([], iter(graph))]
    while stack:
        for node in filter(unseen.__contains__, stack[-1][1]):
            unseen.remove(node)
            stack.append(([node], iter(graph[node])))
            break
        else:
            left += stack.pop()[0]
    before, groups, free = reversed_graph(graph), [], set(graph)
    for node in filter(free.__contains__, reversed(left)):
        groups.append(reachable([node], lambda each: free.intersection(before[each])))
        free.difference_update(groups[-1])
    return groups


def ordered_components(graph: Mapping[int, Iterable[int]]) -> list[list[int]]:
    """The same, with low nodes first wherever the edges leave a choice."""
    before = reversed_graph(graph)
    return [sorted(group) for group in components({n: sorted(before[n]) for n in sorted(graph)})][::-1]


def fixed_point(
    graph: Mapping[_Node, Iterable[_Node]],
    starts: Mapping[_Node, _State],
    run: Callable[[_Node, _State], _State],
    meet: Callable[[_State, _State], _State],
) -> dict[_Node, _State]:
    """The state before each node that is reached. A node's last `run` is from that state.

    Of the nodes that wait, the first in `graph` runs first. Neither function may change a state it is given.
    """
    nodes, states = list(graph), dict(starts)
    order = {node: position for position, node in enumerate(nodes)}
    pending, waiting = sorted(order[node] for node in starts), set(starts)
    while pending:
        node = nodes[heappop(pending)]
        waiting.remove(node)
        leaving = run(node, states[node])
        for successor in graph[node]:
            met = meet(states[successor], leaving) if successor in states else leaving
            if successor not in states or met != states[successor]:
                states[successor] = met
                if successor not in waiting:
                    waiting.add(successor)
                    heappush(pending, order[successor])
    return states
