"""Writes each stage as the slice of the loop's body that it needs, and finds what must be sent to it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Set

from validator.ir import Op, Send, Stage, Stages, Statement
from validator.scheduler.threads.cuts import Cut
from validator.scheduler.threads.dependences import Graph
from validator.scheduler.threads.listing import Listing, Names, Place

_Value = tuple[int, str]
"""A node, and a register that it writes."""


class Slicer:
    """A value travels in its own register if nothing else is in the way. If not, it is copied where its node
    stands, in the sender and again in the receiver, which then needs the branches around that node too."""

    def __init__(self, graph: Graph, cut: Cut, listing: Listing, names: Names) -> None:
        self._graph, self._cut, self._listing, self._nodes = graph, cut, listing, graph.nodes
        self._stage_of = {node: cut.stage_of[group] for node, group in graph.group_of.items()}
        self._needs: dict[int, list[_Value]] = {}
        for edge in graph.edges:
            if edge.kind == "register":
                self._needs.setdefault(edge.target, []).append((edge.source, edge.register))
        self._early = self._early_exits()
        sent = {value for stage in range(1, len(cut.parallel)) for value in self._slice(stage, set())[1]}
        self._send_at = self._place_to_send(sent)
        self._direct = self._unobstructed(sent)
        self._slices = [self._slice(stage, self._direct) for stage in range(len(cut.parallel))]
        self._last_user = {value: n for n, (_, wanted) in enumerate(self._slices) for value in sorted(wanted)}
        self._carriers = {
            value: names.fresh(f"{value[1]}_sent") for value in self._last_user if value not in self._direct
        }

    def block(self) -> Stages:
        stages = []
        for number, parallel in enumerate(self._cut.parallel):
            crossing = [
                value for value, last in self._last_user.items() if self._stage_of[value[0]] <= number < last
            ]
            queue = tuple(self._carriers.get(value, value[1]) for value in crossing)
            results = self._graph.results.items()
            keeps = tuple(
                name for name, last in results if number and last and self._stage_of[min(last)] == number
            )
            stages.append(Stage(self._body(number), queue, parallel, keeps))
        return Stages(stages)

    def _works(self, node: int, stage: int) -> bool:
        return self._stage_of.get(node) == stage and self._nodes[node].kind in ("step", "loop", "exit")

    def _early_exits(self) -> dict[int, int]:
        """The exits that need no message, as no later stage has work before them. Each with its branch."""
        busy, early = set[int](), dict[int, int]()
        for number, node in enumerate(self._nodes):
            works = any(self._works(number, stage) for stage in range(1, len(self._cut.parallel)))
            # The proof knows a value from several writes again only on the very same paths.
            stays = node.kind == "branch" and all(self._nodes[n].kind != "exit" for n in node.successors)
            names = [name for _, name in set(self._needs.get(number, ()))]
            if number in busy or works or (stays and len(set(names)) < len(names)):
                busy.update(node.successors)
            else:
                early |= {each: number for each in node.successors if self._nodes[each].kind == "exit"}
        return early

    def _successors(self, number: int, stage: int) -> list[int]:
        return [each for each in self._nodes[number].successors if not (stage and each in self._early)]

    def _slice(self, stage: int, direct: Set[_Value]) -> tuple[dict[int, int], set[_Value]]:
        """For each node, the stage's first from there on; and the values that it needs of earlier stages."""
        end, wanted, copied = len(self._nodes) - 1, set[_Value](), set[int]()

        def need(node: int) -> None:
            values = {value for value in self._needs.get(node, ()) if self._stage_of[value[0]] < stage}
            wanted.update(values)
            copied.update(source for source, _ in values - direct)

        for number, node in enumerate(self._nodes):
            if node.kind == "carried" and self._stage_of.get(number) == stage:
                need(number)
        nearest = {end: end}
        for number in reversed(range(end)):
            ways = {nearest[each] for each in self._successors(number, stage)}
            runs = self._works(number, stage) or len(ways) > 1
            if runs:
                need(number)
            is_head = self._stage_of.get(number) == stage and self._nodes[number].kind == "carried"
            is_kept = runs or is_head or number in copied or (not stage and number == self._send_at)
            nearest[number] = number if is_kept else ways.pop()
        return nearest, wanted

    def _place_to_send(self, sent: Set[_Value]) -> int:
        """The first node after the sent values and the early exits that no branch jumps over."""
        needed = max([*self._early.values(), *[n for n, _ in sent if not self._stage_of[n]]], default=-1)
        furthest = 0
        for number, node in enumerate(self._nodes):
            if number > needed and number >= furthest and node.kind != "exit":
                return number
            furthest = max(
                [furthest, *[each for each in node.successors if self._nodes[each].kind != "exit"]]
            )
        return furthest

    def _unobstructed(self, sent: Set[_Value]) -> set[_Value]:
        writers: dict[str, list[int]] = {}
        for number in self._stage_of:
            for name in (*self._nodes[number].writes, *self._nodes[number].may_write):
                writers.setdefault(name, []).append(number)

        def obstructs(other: int, node: int, name: str) -> bool:
            own, theirs = self._stage_of[node], self._stage_of[other]
            overwrites = theirs == own and node < other and (own > 0 or other < self._send_at)
            return other != node and (overwrites or theirs > own or (other, name) in sent)

        return {value for value in sent if not any(obstructs(other, *value) for other in writers[value[1]])}

    def _body(self, stage: int) -> list[Statement]:
        nearest, end = self._slices[stage][0], len(self._nodes) - 1
        send_at = self._send_at if not stage else end if stage + 1 < len(self._slices) else None
        places: dict[Hashable, Place] = {}
        keys: dict[int, Hashable] = {number: (self, stage, number) for number in nearest.values()}
        for number, node in enumerate(self._nodes if not stage else ()):
            for each in node.successors:
                has_message = each not in self._early and number < self._send_at
                if self._nodes[each].kind == "exit" and not has_message:
                    keys[each] = self._nodes[each].targets[0]
        for number, key in sorted(keys.items()):
            node, ways = self._nodes[number], [keys[nearest[n]] for n in self._successors(number, stage)]
            code: list[Statement] = [Send()] if number == send_at else []
            if node.kind == "exit":
                places |= {} if key in node.targets else {key: Place([Send()], node.targets, name="leave")}
            elif node.kind == "loop" and self._works(number, stage):
                places |= self._inner_loop(key, number, code)
                places[key, "after"] = Place(self._copies(number, stage), ways, name="after")
            else:
                code += (
                    [self._listing.as_written(node.step)] if node.step and self._works(number, stage) else []
                )
                condition = node.condition if len(set(ways)) > 1 else None
                name = "next" if number == end else "skip"
                places[key] = Place(
                    [*code, *self._copies(number, stage)], ways, condition, name, may_invert=True
                )
        return self._listing.statements(places, keys[nearest[0]])

    def _copies(self, number: int, stage: int) -> list[Statement]:
        node, copies = self._nodes[number], list[Statement]()
        for name in (*node.writes, *node.may_write):
            carrier = self._carriers.get((number, name))
            if carrier and self._stage_of[number] == stage:
                copies.append(Op(carrier, "copy", (name,)))
            elif carrier and (number, name) in self._slices[stage][1]:
                copies.append(Op(name, "copy", (carrier,)))
        return copies

    def _inner_loop(self, key: Hashable, number: int, first: list[Statement]) -> Mapping[Hashable, Place]:
        node = self._nodes[number]
        assert node.part and node.part.loop
        blocks, several = node.part.loop.blocks, len(node.targets) > 1
        keys: dict[Hashable, Hashable] = {
            block: (key, block if several or block in blocks else "after")
            for block in (*blocks, *node.targets)
        }
        places: dict[Hashable, Place] = {key: Place(first, [keys[node.part.block]])}
        for block in blocks:
            place = self._listing.blocks[block]
            loop = place.loop and (place.loop[0], frozenset(map(keys.get, place.loop[1])))
            places[keys[block]] = place._replace(
                successors=[keys[each] for each in place.successors], loop=loop
            )
        for way, block in enumerate(node.targets if several else ()):
            places[keys[block]] = Place([Op(node.writes[-1], "copy", (way,))], [(key, "after")], name="leave")
        return places
