"""Triton's GPU IR, as `MLIR_ENABLE_DUMP` prints it. It is loaded only for a file with a `tt.func`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from validator.frontends.mlir.lifter import Lifted
from validator.frontends.mlir.modules import Function, Module, located
from validator.frontends.mlir.syntax import Unmodelled
from validator.frontends.mlir.triton.lifter import GRID, Lifter
from validator.frontends.mlir.triton.nodes import DIVISIONS, Kernel, every, read_kernel
from validator.frontends.mlir.triton.promises import Claims
from validator.frontends.mlir.values import Code
from validator.frontends.problem import Depth, Problem, Refutation
from validator.ir import Assumption, Cond, Declarations
from validator.ir.link import Pair
from validator.ir.program import reads, walk

if TYPE_CHECKING:
    from validator.frontends.mlir.triton.search import Search

SCOPE = "this covers the pipelining pass in one program of the grid, not the barriers that later passes add"
_MOST_AMD_PROGRAMS = 1 << 26
"""A launch has fewer than 2^32 threads on each axis, and a program at least a wave of 64."""


class Kernels:
    """One function of each file, or only the original's. Raises `Refused` and `InputError`."""

    def __init__(self, *sides: tuple[Module, Function]) -> None:
        self._modules = [module for module, _ in sides]
        self._kernels = [read_kernel(*side) for side in sides]
        self._search: Search | None = None
        self.lifted: list[Lifted] = []
        original, widths = self._kernels[0], dict[str, int]()
        claims = Claims(original, self._kernels[-1], [self._modules[0].source, self._modules[-1].source])
        conventions = claims.conventions()
        for (module, function), kernel in zip(sides, self._kernels, strict=True):
            like = self.lifted[0] if self.lifted else None
            with located(module.source, function.statement.line):
                if kernel.inputs != original.inputs:
                    raise Unmodelled("a change in the types of the arguments")
                code = Code(widths, like is None and len(sides) > 1, False, set(), set())
                self.lifted.append(Lifter(module, kernel, code, conventions).lift(like))
        if sides[1:]:
            claims.check()

    def completed(self, problem: Problem) -> Problem:
        """With what every launch keeps to, and with runs on true tensors in place of those of the IR."""
        used = {
            name for each in self.lifted for statement in walk(each.code.body) for name in reads(statement)
        }
        limits = []
        for index, count in zip(GRID[:3], GRID[3:], strict=True):
            if {index, count} & used:
                limits += [Cond(">=", (index, 0)), Cond("<", (index, count))]
                limits += [Cond("<=", (count, most)) for most in _most_programs(self._kernels[0], count)]
        declared = problem.original.declarations | Declarations(assumptions=tuple(map(Assumption, limits)))
        original = replace(problem.original, declarations=declared)
        return replace(problem, original=original, replay=None, refute=self._refute, scope=SCOPE)

    def _refute(self, pair: Pair, clock: Callable[[], object], depth: Depth) -> Refutation | None:
        stepping = _by_a_register(self._kernels[0], {"scf.for"}, 2) > 0
        before, after = (_by_a_register(each, DIVISIONS, 1) for each in self._kernels)
        if depth == "glance" and not (stepping or after > before):
            return None
        from validator.frontends.mlir.triton.search import Search

        if not self._search or self._search.pair is not pair:
            self._search = Search(self._kernels[0], self._kernels[1], pair, clock)
        self._search.clock = clock
        if depth == "glance":
            return self._search.glance(stepping, dividing=after > before)
        return self._search.briefly() if depth == "brief" else self._search.refute()


def _by_a_register(kernel: Kernel, names: set[str], position: int) -> int:
    """How many such operations on scalars have no constant at that position."""
    nodes = list(every(kernel.body))
    constants = {name for node in nodes if node.name == "arith.constant" for name in node.results}
    such = [node for node in nodes if node.name in names and not node.types[-1].shape]
    return sum(constants.isdisjoint(node.operands[position : position + 1]) for node in such)


def _most_programs(kernel: Kernel, count: str) -> list[int]:
    if kernel.is_amd:
        narrow = any("threads-per-warp = 32" in text for _, text in kernel.remarks)
        return [_MOST_AMD_PROGRAMS << narrow]
    return [] if count.endswith("x") else [65535]
