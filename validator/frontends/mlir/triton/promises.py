"""What the pipelined kernel tells later passes, beyond what it computes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from math import gcd
from typing import NamedTuple

from validator.frontends.deadline import tick
from validator.frontends.mlir.modules import located
from validator.frontends.mlir.syntax import Unmodelled
from validator.frontends.mlir.triton.axes import HINTS, Axes
from validator.frontends.mlir.triton.layouts import held_in_a_row
from validator.frontends.mlir.triton.nodes import TOKEN, Block, Kernel, Node, TileType, every
from validator.ir import Source

_COMMUTATIVE = re.compile(r"arith\.(addf|mul[fi]|(and|x?or)i|(min|max)(numf|imumf|[su]i))")
_Ages = dict[str, int]
"""For each token, the fewest commits that have followed it on any path."""
_Passed = list[int | None]
"""The same for a list of values, with None for what is no token."""


class Conventions(NamedTuple):
    """What both kernels must be lifted with, if equal values are to look alike."""

    padded: set[str]
    """The types that the original loads with an `other`."""
    unpadded: set[str]
    """Those that it loads with a mask, and without one."""
    doubted: set[tuple[str, str]]
    """Operations and hints that the pipelined kernel has, and that do not follow from the operands."""

    pending: dict[Node, int]
    """What the tokens of each AMD wait leave pending."""

    swapped: set[tuple[str, str]]
    """Commutative operations and their types, where folding may have moved a constant to the right."""

    def hints_of(self, node: Node) -> str:
        return _hints(node) if self.doubted and (node.name, _hints(node)) in self.doubted else ""


def _hints(node: Node) -> str:
    return " ".join(f"{name}={node.attributes[name]}" for name in HINTS if name in node.attributes)


def _constants_on_the_right(kernel: Kernel) -> set[tuple[str, str, str]]:
    nodes = list(every(kernel.body))
    constants = {
        name: "".join(node.words) for node in nodes if node.name == "arith.constant" for name in node.results
    }
    return {
        (node.name, str(kind), constants[name])
        for node in nodes
        if _COMMUTATIVE.fullmatch(node.name)
        for kind, name in zip(node.types, node.operands[1:], strict=False)
        if name in constants
    }


class Claims:
    """Raises `Refused` and `InputError`."""

    def __init__(self, original: Kernel, pipelined: Kernel, sources: Sequence[Source]) -> None:
        self._kernels, self._sources = (original, pipelined), sources

    @cached_property
    def _axes(self) -> Axes:
        return Axes(self._kernels[1], self._sources[1])

    def conventions(self) -> Conventions:
        padded, unpadded = set[str](), set[str]()
        for node in every(self._kernels[0].body):
            if node.name == "tt.load" and node.operands[1:]:
                with located(self._sources[0], node.line):
                    (padded if node.operands[2:] else unpadded).add(str(node.result_types[0]))
        unproved = self._axes.unproved if any(map(_hints, every(self._kernels[1].body))) else ()
        pipelined, pending = self._kernels[1], dict[Node, int]()
        if pipelined.is_amd and any(node.name == "ttg.async_wait" for node in every(pipelined.body)):
            _follow_tokens(pipelined.body, [], {}, pending)
        doubted = {(node.name, _hints(node)) for node in unproved}
        moved = _constants_on_the_right(pipelined) - _constants_on_the_right(self._kernels[0])
        return Conventions(padded, unpadded, doubted, pending, {each[:2] for each in moved})

    def check(self) -> None:
        """Once both kernels have been lifted."""
        for node in every(self._kernels[1].body):
            with located(self._sources[1], node.line):
                if "contiguity" in node.attributes and (count := node.number("contiguity")) != 1:
                    self._check_contiguity(node, count)

    def _check_contiguity(self, copy: Node, count: int) -> None:
        """The lowering copies so many of a thread's elements by the first one's pointer and mask."""
        widest = _vector(copy, self._axes, copy.after("mask"))
        widest = min(widest, self._widest_loads.get(copy.types[0], 1)) if widest > 1 else 1
        if count < 1 or widest % count:
            raise Unmodelled(
                f"a `contiguity` of {count}, where the layout, the pointers and the mask bear out {widest},"
            )

    @cached_property
    def _widest_loads(self) -> dict[TileType, int]:
        """What `Axes` takes for granted must hold for a load of the original too."""
        widest, axes = dict[TileType, int](), Axes(self._kernels[0], self._sources[0])
        for load in (node for node in every(self._kernels[0].body) if node.name == "tt.load"):
            width = _vector(load, axes, 1 if load.operands[1:] else None)
            widest.update({kind: max(width, widest.get(kind, 1)) for kind in load.types[:1]})
        return widest


def _vector(access: Node, axes: Axes, mask: int | None) -> int:
    """How many elements of a thread are adjacent and aligned, and share a bit of the mask."""
    dimension, held = held_in_a_row(access.types[0].layout if access.types else "")
    operands = axes.operands[access]
    pointers = operands[0].along(dimension)
    return gcd(
        held, pointers.run, pointers.start, 0 if mask is None else operands[mask].along(dimension).same
    )


def _follow_tokens(block: Block, given: _Passed, ages: _Ages, left: dict[Node, int]) -> _Passed:
    """AMD may work a wait's count out anew from its tokens. `left` gets it. Gives what is yielded."""
    _define(ages, block.arguments, given)
    operands: _Passed = []
    for node in block.nodes:
        operands = [ages.get(name.removesuffix("#0")) for name in node.operands]
        results: _Passed = [0 if _makes_token(node) else None] * len(node.results)
        if node.name == "ttg.async_commit_group":
            ages.update({name: age + 1 for name, age in ages.items()})
        elif node.name == "ttg.async_wait" and operands:
            left[node] = min(age or 0 for age in operands)
        elif node.name == "scf.for" and node.blocks:
            results = _around(node.blocks[0], operands[3:], ages, left)
        elif node.name == "scf.if" and node.blocks:
            arms = [dict(ages) for _ in range(2)]
            yielded = [
                _follow_tokens(arm, [], own, left) for arm, own in zip(node.blocks, arms, strict=False)
            ]
            ages.update({name: min(own[name] for own in arms) for name in ages})
            results = _least(yielded[0], yielded[-1])
        elif node.name == "scf.while":
            for inner in node.blocks:
                _follow_tokens(inner, [], dict(ages), left)
        _define(ages, node.results, results)
    return operands


def _around(body: Block, carried: _Passed, ages: _Ages, left: dict[Node, int]) -> _Passed:
    while True:
        tick()
        younger = _least(carried, _follow_tokens(body, [None, *carried], dict(ages), left))
        if younger == carried:
            return carried
        carried = younger


def _makes_token(node: Node) -> bool:
    return node.name.startswith("ttg.async_") or any(each.element == TOKEN for each in node.types)


def _define(ages: _Ages, names: Sequence[str], given: _Passed) -> None:
    ages.update(
        {name.removesuffix("#0"): age for name, age in zip(names, given, strict=False) if age is not None}
    )


def _least(ours: _Passed, theirs: _Passed) -> _Passed:
    return [None if a is None or b is None else min(a, b) for a, b in zip(ours, theirs, strict=False)]
