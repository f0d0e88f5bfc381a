"""Orders the ways to look for a counterexample. Each is tried once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

from validator.core.cutpoints import ORIGINAL
from validator.core.prover import Prover
from validator.core.solver import Solver
from validator.frontends.problem import Problem
from validator.limits import PATH_FAILURES, QUICK, THOROUGH, Budget
from validator.prove.attempts import Disorder, Failure, Task
from validator.prove.explore import Explorer
from validator.refute.counterexample import Hunter, Witness
from validator.refute.paths import unrolled_failures

_Way = Callable[[], Witness | None]


class Refuter:
    def __init__(self, problem: Problem, solver: Solver) -> None:
        pair = problem.pair
        prover = Prover(solver, pair.original.pointer_width, THOROUGH)
        self._hunter = Hunter(problem, prover)
        self._task = Task(pair, solver, QUICK)
        self._tried: set[_Way] = set()
        self._exact = frozenset[str]()
        self._steerings: dict[frozenset[int], _Way] = {}

    @property
    def doubt(self) -> str:
        return self._hunter.doubt

    @property
    def unprovable(self) -> bool:
        return self._hunter.unprovable

    @property
    def outgrown(self) -> bool:
        """Whether a proof needs the exact meaning of more operations than `more_exact` last gave it."""
        return self._hunter.exactness.needed != self._exact

    def more_exact(self) -> Problem:
        self._exact = self._hunter.exactness.needed
        return self._hunter.exactness.problem()

    def meanwhile(self, dragging: bool, failures: Sequence[Failure]) -> Witness | None:
        glance = [self._hunter.glance]
        return self._first(chain(glance, self._plain_ways(failures) if dragging else ()))

    def plainly(self) -> Witness | None:
        return self._first(iter([self._hunter.round_each_loop]))

    def aimed(self, lines: frozenset[int]) -> Witness | None:
        return self._hunter.aimed(lines)

    @property
    def cannot_run(self) -> bool:
        return self._hunter.cannot_run

    def at_sizes(self, disorder: Disorder) -> Witness | None:
        return self._hunter.at_sizes(disorder)

    def after(self, budget: Budget, failures: Sequence[Failure]) -> Witness | None:
        """Once the proofs of a budget have failed."""
        if budget is QUICK:
            return self._first(self._quick_ways(failures))
        return self._first(self._thorough_ways(failures)) if budget is THOROUGH else None

    def _plain_ways(self, failures: Sequence[Failure]) -> Iterator[_Way]:
        """Those that need no solver."""
        yield self._hunter.few_trips
        yield from (self._steered(failure) for failure in failures[:1] if not self._hunter.has_seen(failure))

    def _quick_ways(self, failures: Sequence[Failure]) -> Iterator[_Way]:
        yield from self._plain_ways(failures)
        if not self._hunter.saw_every_loop:
            yield self._along_paths
        for failure in failures:
            yield partial(self._hunter.from_failure, failure, linear_only=True)

    def _thorough_ways(self, failures: Sequence[Failure]) -> Iterator[_Way]:
        yield from map(self._steered, failures[:1])
        for failure in failures:
            yield partial(self._hunter.from_failure, failure)
        yield self._along_paths
        for failure in islice(unrolled_failures(Explorer(self._task)), PATH_FAILURES):
            yield partial(self._hunter.from_failure, failure)

    def _steered(self, failure: Failure) -> _Way:
        """One way for each place, whichever attempt got stuck there."""
        lines = frozenset(failure.lines(ORIGINAL))
        return self._steerings.setdefault(lines, partial(self._hunter.steered, lines))

    def _along_paths(self) -> Witness | None:
        return self._hunter.along_paths(Explorer(self._task))

    def _first(self, ways: Iterator[_Way]) -> Witness | None:
        for way in ways:
            if self.cannot_run:
                break
            if way not in self._tried:
                self._tried.add(way)
                if witness := way():
                    return witness
        return None
