"""Runs SMT-LIB text on z3, within the time that a pair has."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

_shared = threading.local()  # a z3 context is slow to make, and must stay in one thread


class OutOfTime(Exception):
    pass


class Clock:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        """The seconds that remain. Raises `OutOfTime` if there are none."""
        seconds = self._end - time.monotonic()
        if seconds <= 0:
            raise OutOfTime
        return seconds


class Answer(NamedTuple):
    status: Literal["sat", "unsat", "unknown"]
    values: Mapping[str, int] = {}


class Solver:
    def __init__(self, clock: Clock, private: bool = False) -> None:
        """A `private` solver has a context of its own, so that its models do not depend on earlier pairs."""
        self.clock = clock
        self.queries = 0
        self.gave_up = False
        self._home: Any = threading.local() if private else _shared

    def check(
        self, script: str, integers: bool, effort: int = 0, wanted: Mapping[str, int] | None = None
    ) -> Answer:
        """`effort` bounds z3's work in its own units, which unlike seconds are the same from run to run.

        `wanted` gives the symbols whose values are wanted, each with its width, or 0 for an integer.
        """
        import z3  # most proofs never get here, and the import is slow

        home = self._home
        if not hasattr(home, "context"):
            home.context = z3.Context()
            z3.Z3_enable_concurrent_dec_ref(home.context.ref())  # any thread may collect its objects
            home.integers = None
        context = home.context
        if integers:
            solver, home.integers = home.integers or z3.SimpleSolver(ctx=context), None
        else:
            solver = z3.Then(
                "simplify", "propagate-values", "solve-eqs", "simplify", "smt", ctx=context
            ).solver()
        settings = z3.ParamsRef(context)
        settings.set("timeout", min(int(self.clock.left() * 1000) + 1, 2**31))
        settings.set("rlimit", effort)
        settings.set("ctrl_c", threading.current_thread() is threading.main_thread())
        z3.Z3_solver_set_params(context.ref(), solver.solver, settings.params)
        solver.push()
        for assertion in z3.parse_smt2_string(script, ctx=context):
            z3.Z3_solver_assert(context.ref(), solver.solver, assertion.as_ast())
        self.queries += 1
        status = z3.Z3_solver_check(context.ref(), solver.solver)
        if status == z3.Z3_L_UNDEF:
            if "keyboard" in solver.reason_unknown():
                raise KeyboardInterrupt
            self.gave_up = True
            self.clock.left()
            return Answer("unknown")
        values = {}
        if status == z3.Z3_L_TRUE and wanted:
            model = solver.model()
            for name, width in wanted.items():
                symbol = z3.BitVec(name, width, context) if width else z3.Int(name, context)
                values[name] = model.eval(symbol, model_completion=True).as_long()
        if integers:
            solver.pop()
            home.integers = solver
        return Answer("sat" if status == z3.Z3_L_TRUE else "unsat", values)
