"""The dependence graph of a loop body.

Only true register dependences count, as code generation renames the others away. An address does not
depend on the increments of its induction registers: its offset absorbs them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from validator.ir import Alias, Instruction, Load, Store
from validator.ir.analysis.affine import Affine
from validator.ir.analysis.graphs import components
from validator.ir.program import writes
from validator.scheduler.machine import Cost, Machine
from validator.scheduler.memory import Footprint, conflicts
from validator.scheduler.renaming import address_reads, value_reads

EdgeKind = Literal["register", "memory", "may alias", "branch"]


class Edge(NamedTuple):
    """`target`, `distance` iterations later, issues at least `latency` cycles after `source`."""

    source: int
    target: int
    latency: int
    distance: int
    kind: EdgeKind = "register"


class Use(NamedTuple):
    """A read of what node `producer` wrote, `distance` iterations earlier."""

    producer: int
    distance: int


class Graph:
    """What a scheduling method sees. The edges of distance 0 lead from lower nodes to higher ones."""

    def __init__(
        self, machine: Machine, costs: Sequence[Cost], edges: Iterable[Edge], branch: int | None = None
    ) -> None:
        self.machine, self.costs = machine, costs
        self.branch = branch
        """The last node, if the machine charges for the loop's branch."""
        self.nodes = range(len(costs))
        self.edges = sorted(set(edges))
        self.into: list[list[Edge]] = [[] for _ in costs]
        self.out_of: list[list[Edge]] = [[] for _ in costs]
        for edge in self.edges:
            if edge.source != edge.target:  # any II from RecMII up satisfies those
                self.into[edge.target].append(edge)
                self.out_of[edge.source].append(edge)

    @cached_property
    def recurrences(self) -> dict[int, int]:
        """Each node that lies on a cycle with others, and one node that stands for all those it reaches."""
        groups = components({node: [edge.target for edge in self.out_of[node]] for node in self.nodes})
        return {node: group[0] for group in sorted(map(sorted, groups)) if len(group) > 1 for node in group}

    @cached_property
    def cyclic(self) -> Graph:
        """Only the edges that lie on a cycle. Any other can be met by moving its target some stages later."""
        roots = self.recurrences
        edges = [edge for edge in self.edges if roots.get(edge.source, -1) == roots.get(edge.target)]
        return Graph(self.machine, self.costs, edges, self.branch)


@dataclass(frozen=True, slots=True)
class Body:
    """What code generation sees. Node k is the k-th instruction."""

    instructions: Sequence[Instruction]
    graph: Graph
    uses: list[dict[str, Use]]
    folded: list[dict[str, int]]
    """The induction registers in each address, and how far each has moved since the top of the iteration."""
    last_writer: dict[str, int]
    steps: dict[str, int]

    @property
    def carried(self) -> set[str]:
        """The registers whose values pass from one iteration to the next, other than into an address."""
        return {name for uses in self.uses for name, use in uses.items() if use.distance}


def memory_latency(first_stores: bool, second_stores: bool, first: Cost) -> int:
    """The cycles between two accesses that must keep their order."""
    return int(first_stores) if second_stores else first.latency


def analyse(
    instructions: Sequence[Instruction],
    aliases: Sequence[Alias | None],
    affine: Affine,
    counter: str,
    machine: Machine,
    pointer_width: int,
) -> Body:
    costs = [machine.cost(instruction) for instruction in instructions]
    last_writer = {dest: node for node, each in enumerate(instructions) for dest in writes(each)}
    reaching = {name: Use(node, 1) for name, node in last_writer.items()}
    uses, folded, accesses, edges = [], [], [], []
    for node, instruction in enumerate(instructions):
        read, moved = value_reads(instruction), {}
        for name in address_reads(instruction):
            form = affine.operands[node][name]
            if name in affine.steps and form.register == name:
                moved[name] = form.constant
            else:
                read.append(name)
        folded.append(moved)
        uses.append({name: reaching[name] for name in read if name in reaching})
        edges += [Edge(source, node, costs[source].latency, far) for source, far in uses[node].values()]
        reaching.update(dict.fromkeys(writes(instruction), Use(node, 0)))
        if isinstance(instruction, (Load, Store)):
            address = affine.address(node, instruction.address, pointer_width)
            stride, stores = affine.stride(address, pointer_width), isinstance(instruction, Store)
            accesses.append(Footprint(node, stores, address, instruction.width // 8, stride, aliases[node]))
    for first, second, distance, certain in conflicts(accesses, pointer_width):
        latency = memory_latency(first.is_store, second.is_store, costs[first.node])
        edges.append(Edge(first.node, second.node, latency, distance, "memory" if certain else "may alias"))
    branch = None
    if machine.branch:
        branch, increment = len(costs), last_writer[counter]
        edges.append(Edge(increment, branch, costs[increment].latency, 0, "branch"))
        edges.append(Edge(branch, increment, 1, 1, "branch"))
        costs.append(machine.branch)
    return Body(instructions, Graph(machine, costs, edges, branch), uses, folded, last_writer, affine.steps)
