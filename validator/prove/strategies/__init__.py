"""The ways to guess a proof, in the order in which they are tried.

Each is a module here with `attempt(task)`, which gives an `Attempt`. It is loaded when its turn comes.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from validator.limits import PATIENT, QUICK, THOROUGH, Budget
from validator.prove.attempts import Attempt, Task

_MANY_LOOPS = 8


class Strategy(NamedTuple):
    name: str
    budget: Budget
    suits: Callable[[Task], bool] = lambda task: True

    def attempt(self, task: Task) -> Attempt | None:
        if not self.suits(task):
            return None
        found: Attempt | None = import_module(f"{__name__}.{self.name}").attempt(task)
        return found


def _is_predicated(task: Task) -> bool:
    """Whether the pipelined program has conditional accesses of its own, or has straightened a body."""
    original, pipelined = task.pair.shapes
    branching = [sum(not loop.cycle for loop in shape.loops.values()) for shape in (original, pipelined)]
    return pipelined.conditional_accesses > original.conditional_accesses or branching[0] > branching[1]


def _calls_in_a_loop(task: Task) -> bool:
    shape = task.pair.shapes[1]
    return any(shape.cfg.blocks[number].call for number, nest in shape.nest.items() if nest)


def _has_loops(task: Task) -> bool:
    """Whether either program has a nest, or the original has loops that could trade work."""
    original, pipelined = task.pair.shapes
    return len(original.loops) > 1 or any(loop.depth for loop in pipelined.loops.values())


def _is_rearranged(task: Task) -> bool:
    """Whether the loops cannot all have been pipelined each on its own, which leaves the outer ones."""
    original, pipelined = (
        sorted(loop.depth for loop in shape.loops.values() if not loop.cycle) for shape in task.pair.shapes
    )
    return _has_loops(task) and original != pipelined


def _may_trade_work(task: Task) -> bool:
    return _has_loops(task) and not _is_rearranged(task)


def _has_many_loops(task: Task) -> bool:
    """The rule for nests compares every two accesses, and so is slow on these."""
    return len(task.pair.shapes[0].loops) > _MANY_LOOPS


def _is_flatter(task: Task) -> bool:
    original, pipelined = (max(map(len, shape.nest.values())) for shape in task.pair.shapes)
    return original > pipelined > 0


STRATEGIES = (
    Strategy("blocks", QUICK),
    Strategy("nests", QUICK, _is_rearranged),
    Strategy("guarded", QUICK, _is_predicated),
    Strategy("cuts", QUICK),
    Strategy("settled", QUICK, lambda task: any(loops.settles for loops in task.correspondence)),
    Strategy("nests", QUICK, lambda task: _may_trade_work(task) and not _has_many_loops(task)),
    Strategy(
        "guarded", QUICK, lambda task: not (task.reordered or _is_predicated(task) or task.is_refuted(True))
    ),
    Strategy("calls", QUICK, _calls_in_a_loop),
    Strategy("blocks", THOROUGH),
    Strategy("flattened", THOROUGH, _is_flatter),
    Strategy("guarded", THOROUGH, _is_predicated),
    Strategy("cuts", THOROUGH),
    Strategy("guarded", THOROUGH, lambda task: not _is_predicated(task)),
    Strategy("nests", THOROUGH, lambda task: _may_trade_work(task) and _has_many_loops(task)),
    Strategy("unrolled", THOROUGH, lambda task: any(loops.counted for loops in task.correspondence)),
    Strategy("blocks", PATIENT),
    Strategy("cuts", PATIENT),
)
