"""Takes each unit of a pair from its problem to its result: the decision, the words and the diagnosis."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from validator.core.queries import RememberingSolver
from validator.core.solver import Clock, OutOfTime
from validator.decide.combine import without_proof
from validator.decide.decision import decide
from validator.decide.outcome import Outcome
from validator.decide.result import Result
from validator.decide.turns import in_turns
from validator.diagnose.verdict import result_of
from validator.frontends.deadline import within
from validator.frontends.formats import format_of, read
from validator.frontends.options import declarations
from validator.frontends.problem import Divided, Problem, Reading, Unchanged, Unit, Unreadable
from validator.frontends.rtl import parse, show
from validator.ir import InputError, Program, Source
from validator.ir.link import believe

if TYPE_CHECKING:
    from validator.diagnose.guess import Guess


class Examiner(NamedTuple):
    """Gives the verdict on each unit of one pair."""

    given: tuple[Program | Source, Program | Source]
    reading: Reading
    clock: Clock
    solver_only: bool
    explain: bool
    diagnose: bool
    draw: Callable[[Outcome, Clock], None] | None
    """Adds an outcome to a page."""
    several: bool
    proved: list[Outcome | Unchanged] | None
    """Collects what is valid, for a certificate."""

    def results(self, units: Sequence[Unit]) -> list[Result]:
        """In the order of `units`, though the easy ones are settled first."""
        problems = [unit for unit in units if isinstance(unit, Problem | Divided)]
        outcomes, results = dict[Unit, Outcome](), dict[Unit, Result]()
        for problem, outcome, spent, clock in in_turns(problems, self.clock, self.solver_only):
            started = time.perf_counter() - spent
            try:
                result = self._replace(clock=clock)._examine(outcome, started)
            except OutOfTime as stop:
                result = Result("unknown", reason=stop.cause, advice=stop.advice, function=problem.function)
            results[problem] = replace(result, seconds=time.perf_counter() - started)
            if self.proved is not None:
                outcomes[problem] = outcome
        if self.proved is not None:
            for kept in (outcomes.get(unit, unit) for unit in units):
                if isinstance(kept, Outcome):
                    self.proved.extend(kept.parts or [kept])
                elif isinstance(kept, Unchanged):
                    self.proved.append(kept)
        return [
            self._located(without_proof(unit) if isinstance(unit, Unchanged | Unreadable) else results[unit])
            for unit in units
        ]

    def _located(self, result: Result) -> Result:
        if result.verdict != "unknown":
            return result
        from validator.diagnose.debug_info import with_source_lines

        sources = [each for each in self.given if isinstance(each, Source)]
        return replace(result, reason=with_source_lines(result.reason, sources))

    def suggestions(self, units: Sequence[Unit]) -> list[Result]:
        """Each unit's verdict with the declarations that it lacks. Each gets a share of the time left."""
        results, waiting = [], sum(isinstance(unit, Problem | Divided) for unit in units)
        for unit in units:
            if isinstance(unit, Unchanged | Unreadable):
                results.append(without_proof(unit))
                continue
            try:
                clock, waiting = Clock(self.clock.left() / waiting), waiting - 1
                results.append(self._replace(clock=clock, diagnose=False)._suggestion(unit))
            except OutOfTime as stop:
                stopped = Result("unknown", reason=stop.cause, advice=stop.advice, function=unit.function)
                results.append(stopped)
        return results

    def _suggestion(self, unit: Problem | Divided) -> Result:
        from validator.diagnose.suggestion import suggest

        if isinstance(unit, Divided):  # as it stands first, since declarations need the whole function
            (result,) = self._replace(clock=Clock(self.clock.left() / 2)).results([unit])
            if result or not isinstance(whole := unit.whole(), Problem):
                return result
            unit = whole
        form, reread = format_of(self.given[0]), partial(self._reread, unit)
        return within(self.clock, partial(suggest, unit, form, reread, self.clock))

    def _counterexample(self, problem: Problem) -> Outcome | None:
        with suppress(OutOfTime):
            outcome = within(self.clock, lambda: decide(problem, RememberingSolver(self.clock)))
            return outcome if outcome.witness else None
        return None

    def _examine(self, outcome: Outcome, started: float) -> Result:
        explained = self.diagnose and outcome.verdict == "invalid"
        if explained and (printed := self._printed()) and (again := self._counterexample(printed)):
            outcome = again
        result = result_of(outcome, self.explain)
        if explained or (self.diagnose and _may_lack_declarations(outcome)):
            from validator.diagnose.diagnosis import diagnose

            reread, spent = partial(self._reread, outcome.problem), time.perf_counter() - started
            work = partial(diagnose, result, outcome, format_of(self.given[0]), reread, self.clock, spent)
            with suppress(OutOfTime):  # the counterexample stands
                result = within(self.clock, work)
        if self.draw:
            printed = None if explained else self._printed()
            for each in [Outcome(printed)] if printed else outcome.parts or [outcome]:
                self.draw(each, self.clock)
        return result

    def _printed(self) -> Problem | None:
        """If IR was built or changed in code, the same problem with lines that a report can point to."""
        try:
            first, second = map(_with_own_text, self.given)
            if first is self.given[0] and second is self.given[1]:
                return None
            (problem,) = read(first, second, self.reading)
            return problem if isinstance(problem, Problem) else None
        except InputError:  # an empty program has no text
            return None

    def _reread(self, problem: Problem, guess: Guess) -> Problem:
        more = declarations(guess.assume, guess.pointers, guess.out)
        if format_of(self.given[0]) == "rtl":
            return Problem(*believe(problem.original, problem.pipelined, more))
        reading = replace(problem.reading or self.reading, declarations=self.reading.declarations | more)
        if (name := problem.function) and self.several and not problem.reading:
            reading = replace(reading, functions={name: reading.functions.get(name, name)})
        (unit,) = read(*self.given, reading)
        if not isinstance(unit, Problem) or (unit.doubt and not problem.doubt):
            raise InputError("the function cannot be read with these declarations")
        return unit


def _may_lack_declarations(outcome: Outcome) -> bool:
    """Assembly as a rule does. Elsewhere, the place where the proof stopped has to hint at it."""
    gap = outcome.gap
    hinted = outcome.problem.original.source.name.lower().endswith(".s") or (
        gap and (gap.reordered or gap.on_inputs)
    )
    return bool(hinted or outcome.disorder or outcome.unsplit) and not outcome.proof


def _with_own_text(given: Program | Source) -> Program | Source:
    if isinstance(given, Source) or (given.source.text and parse(given.source).body == given.body):
        return given
    return parse(Source("<program>", show(given)))
