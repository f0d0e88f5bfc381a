"""Looks for an input and a schedule on which a program with stages differs."""

from __future__ import annotations

from itertools import chain

from validator.core.prover import Prover
from validator.core.solver import Solver
from validator.frontends.problem import Problem
from validator.ir.interpreter import Schedule
from validator.ir.program import walk
from validator.limits import QUICK, THOROUGH
from validator.prove.attempts import Task
from validator.prove.explore import Explorer
from validator.refute.counterexample import Hunter, Witness

_DEEP = 64
_SCHEDULES = (
    Schedule(),
    Schedule("oldest", 1, 2),
    Schedule("newest", 2, 2),
    Schedule("lockstep", 2, 2),
    Schedule("newest", _DEEP, _DEEP),
    Schedule("random", 4, 4),
)
"""The plainest first: one trip at a time, which has no race."""
_FAR_AHEAD = Schedule("newest", 512, 512)
"""For trips that meet only far apart, as when a byte that indexes wraps around."""


def staged_witness(problem: Problem, solver: Solver) -> Witness | None:
    pair = problem.pair
    prover = Prover(solver, pair.original.pointer_width, THOROUGH)
    hunters = [Hunter(problem, prover, schedule) for schedule in _SCHEDULES]
    lines = frozenset(statement.line for statement in walk(pair.original.body))
    wildest, far_ahead = hunters[-2:], Hunter(problem, prover, _FAR_AHEAD)
    witnesses = chain(
        (hunter.glance() for hunter in hunters),
        (hunter.few_trips() for hunter in hunters),
        (hunter.steered(lines) for hunter in (*wildest, far_ahead)),
        (hunter.along_paths(Explorer(Task(pair, solver, QUICK))) for hunter in wildest),
    )
    return next(filter(None, witnesses), None)
