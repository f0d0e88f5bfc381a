"""Looks for all the declarations that a pair lacks, and for the weakest of each.

Concrete runs propose, and the whole validator proves. Each guess is read as text, as if it were pasted.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from validator.core.queries import RememberingSolver
from validator.core.solver import Clock, OutOfTime, Solver
from validator.decide.decision import decide
from validator.decide.findings import Precondition
from validator.decide.outcome import Outcome
from validator.diagnose.count_conditions import conditions, only_count
from validator.diagnose.counts import Dial, Experiments
from validator.diagnose.guess import Guess
from validator.diagnose.pointers import used_pointers, with_cells_named
from validator.diagnose.ranges import round_ranges, size_bounds
from validator.diagnose.results import differing, meant_results
from validator.frontends.problem import Problem
from validator.frontends.rtl.printer import show_declared
from validator.ir import Declarations, InputError, Load, Store
from validator.ir.analysis.provenance import region
from validator.ir.cells import register_in
from validator.ir.interpreter import assumptions_hold, run
from validator.limits import OVERLAPS_TRIED, QUERIES_A_GUESS, WEAKENING_PROOFS, WEAKENING_SECONDS
from validator.refute.exactness import Exactness
from validator.refute.inputs import Inputs
from validator.refute.trials import Trial, first_difference, is_admitted, try_input

Reread = Callable[[Guess], Problem]
"""The same problem with more declarations."""
_NAME = re.compile(r"[%$]?\w+|%fixed-stack\.\d+", re.ASCII)


class _Allowance(Clock):
    """Also runs out after so many queries. A guess that needs more is as a rule false on some huge count."""

    solver: Solver | None = None

    def left(self) -> float:
        if self.solver and self.solver.queries > QUERIES_A_GUESS:
            raise OutOfTime
        return super().left()


class _Failing(NamedTuple):
    """A run on which the programs differ, with assumptions that it is known to meet."""

    trial: Trial
    meets: tuple[str, ...] = ()


class Search:
    """`outcome` is that of the problem as it stands. Without one, the strongest guess has no allowance."""

    def __init__(
        self, problem: Problem, outcome: Outcome | None, form: str, reread: Reread, clock: Clock
    ) -> None:
        self._problem, self._known, self._form, self._reread = problem, outcome, form, reread
        self._clock, self._weakest = clock, True
        self._runnable = next(problem.instances(), problem) if problem.instances else problem
        self._pair = with_cells_named(self._runnable.pair)
        self._experiments = Experiments(Inputs(self._pair), clock)
        self._witness = outcome.witness if outcome else None
        self._failing = [_Failing(self._witness.trial)] if self._witness else []
        undeclared = form == "rtl" and problem.original.declarations.out is None
        self._results = [name for name in self._pair.observed if undeclared or name in problem.results]
        """The registers that are observed only because nothing says otherwise."""
        others = tuple(name for name in self._pair.observed if name not in self._results)
        self._without_results = replace(self._pair, observed=others)
        self._out: tuple[str, ...] | None = None
        self._plain: Trial | None = None
        self._differing: set[str] = set()
        self._wrong_results: list[str] = []
        self._in_place: dict[str, str] = {}
        self._undecided: set[tuple[str, ...]] = set()
        self._tried: dict[Guess, Outcome] = {Guess(): outcome} if outcome else {}
        self._proof_seconds = 0.0
        self.proved: Guess | None = None
        self.strongest = Guess()

    def precondition(self) -> Precondition | None:
        try:
            self._run()
        except OutOfTime:
            self._weakest = False
        if self.proved is None or self.proved == Guess():
            return None
        return self.described(self.proved)

    def described(self, guess: Guess) -> Precondition:
        return guess.as_precondition(
            self._form, self._weakest and guess == self.proved, self._differing, self._in_place
        )

    def advice(self) -> str:
        """Why no `out` is offered, where one might have been expected."""
        names = ", ".join(self._wrong_results)
        return names and f"the programs differ in {names}, which the original sets like a result"

    def outcome(self) -> Outcome | None:
        """With the declarations that were proved, or else with the strongest, if those were tried."""
        return self._tried.get(self.proved or self.strongest)

    def _run(self) -> None:
        needs = self._problem.needs
        if self._known and self._known.disorder:
            bounds = size_bounds(self._experiments.inputs, self._spell)
            if self._prove((*needs, *bounds), ()):
                self._weakest = False
                return
        misaligned = self._witness and self._witness.difference.kind == "misaligned"
        if not ((misaligned or self._ranges()) and self._prove_in_range(needs, ())):
            self._guess()
        for need in (*needs, *self._ranges()) if self.proved else ():
            assert self.proved
            self._prove(tuple(each for each in self.proved.assume if each != need), self.proved.noalias)

    def _guess(self) -> None:
        dial = self._experiments.find_dial()
        runs = self._long_runs(dial)
        if self._needs_true_values([trial for _, trial in runs]):
            runs = self._long_runs(dial)
        if only := self._only_count(dial, runs):
            runs = [only[1]]
        if not runs:  # the loop may end on data, which the search for a counterexample knows how to choose
            self._prove((), ())
            if self.proved or not self._failing:
                return
            dial, runs = dial._replace(moving={}), [(0, self._failing[0].trial)]
        count, plain = next((each for each in runs if self._is_right_but_for_results(each[1])), runs[0])
        self._narrow(plain, [plain, *[each.trial for each in self._failing]])
        stored, every = self._pointers(plain)
        self.strongest = Guess(self._problem.needs, stored, self._out)
        if not self._is_right_but_for_results(plain):
            return
        guesses = [(*self._problem.needs, *only[0])] if only else self._assumptions(dial, count)
        assume = None
        for assume in guesses:
            self.strongest = Guess(assume, stored, self._out)
            # The guesses after an undecided one are as slow, and seldom do better.
            if not self._undecided and self._try(assume, stored, every):
                break
        if assume is not None and self._undecided and not self.proved:
            self._try(assume, stored, every)
        if self.proved and self.proved.noalias:
            self._drop_pointers(dial, count)

    def _long_runs(self, dial: Dial) -> list[tuple[int, Trial]]:
        """Up to the first that goes well."""
        runs = []
        for each in self._experiments.long_trials(dial):
            runs.append(each)
            if self._is_right_but_for_results(each[1]):
                break
        return runs

    def _needs_true_values(self, trials: list[Trial]) -> bool:
        """Whether the programs agree only if some opaque operations are exact, as they are from now on."""
        if not self._runnable.meaning or any(map(self._is_right_but_for_results, trials)):
            return False
        exactness = Exactness(
            self._runnable, partial(try_input, self._without_results, clock=self._clock.left)
        )
        for trial in trials:
            if trial.pipelined.ended and not exactness.needed:
                exactness.truly(trial)
        self._experiments.completed = exactness.as_needed
        return bool(exactness.needed)

    def _only_count(
        self, dial: Dial, runs: list[tuple[int, Trial]]
    ) -> tuple[tuple[str, ...], tuple[int, Trial]] | None:
        if any(self._is_right_but_for_results(trial) for _, trial in runs):
            return None
        return only_count(self._experiments, dial, self._spell)

    def _is_right_but_for_results(self, trial: Trial) -> bool:
        return trial.pipelined.ended and not first_difference(
            self._without_results, trial.original, trial.pipelined
        )

    def _narrow(self, plain: Trial, trials: list[Trial]) -> None:
        """Stops observing the registers that differ, unless one of them seems meant as a result."""
        self._plain = plain
        wrong = self._differing.union(*[differing(self._results, trial) for trial in trials])
        if wrong == self._differing:
            return
        pointers = self._experiments.inputs.pointers
        meant = meant_results(self._pair, self._results, pointers, plain)
        self._wrong_results = sorted(wrong & meant)
        if self._wrong_results or not (meant or plain.original.written):
            return
        first = [name for name in self._problem.results[:1] if name not in pointers]
        kept = meant.union(first) if self._form == "asm" else self._results
        self._differing, self._out = wrong, tuple(n for n in self._results if n in kept and n not in wrong)
        observed = [name for name in self._pair.observed if name not in self._results or name in self._out]
        self._pair = replace(self._pair, observed=tuple(observed))
        self._experiments.pair = self._pair
        self._failing = [
            each
            for each in self._failing
            if not each.trial.pipelined.ended or first_difference(self._pair, *each.trial[1:3])
        ]

    def _try(self, assume: tuple[str, ...], stored: tuple[str, ...], every: tuple[str, ...]) -> bool:
        """With all the pointers only if a run shows that those of the stores are too few."""
        if assume in self._undecided:
            return False
        if self._prove_in_range(assume, stored):
            return True
        return every != stored and assume not in self._undecided and self._prove_in_range(assume, every)

    def _drop_pointers(self, dial: Dial, count: int) -> None:
        """First all that the proof did not use, and then each one that no run shows to be needed."""
        assert self.proved
        assume, pointers, used = *self.proved[:2], self._tried[self.proved].alias_facts
        self._prove(assume, tuple(name for name in pointers if region(name) in used))
        overlapping = self._experiments.overlapping(dial, count)
        for pointer in sorted(self.proved.noalias, key=lambda name: name not in dial.moving):  # sizes first
            rest = tuple(name for name in self.proved.noalias if name != pointer)
            for other, trial in self._experiments.in_place(dial, count, pointer):
                if self._needs_apart(trial, rest):
                    self._in_place.setdefault(pointer, other)
                    self._failing.append(_Failing(trial, assume))
                    break
            else:
                wrong = (
                    trial for trial in islice(overlapping, OVERLAPS_TRIED) if self._needs_apart(trial, rest)
                )
                self._failing += [_Failing(trial, assume) for trial in islice(wrong, 1)]
            self._prove(assume, rest)

    def _needs_apart(self, trial: Trial, pointers: tuple[str, ...]) -> bool:
        """Whether the run differs for its overlap, which these pointers do not rule out."""
        differs = trial.difference and trial.difference.kind in ("memory", "register")
        return bool(differs) and self._admits(pointers, trial)

    def _ranges(self) -> tuple[str, ...]:
        return round_ranges(self._experiments.inputs, [each.trial for each in self._failing], self._spell)

    def _prove_in_range(self, assume: tuple[str, ...], noalias: tuple[str, ...]) -> bool:
        """Once a counterexample has a bound at the edge of its type, all are kept well away from there."""
        ranges = self._ranges()
        guess = tuple(dict.fromkeys((*assume, *ranges)))
        if guess in self._undecided:
            return False
        self._weakest &= not ranges
        return self._prove(guess, noalias) or (
            self._ranges() != ranges and self._prove_in_range(assume, noalias)
        )

    def _assumptions(self, dial: Dial, agreeing: int) -> Iterator[tuple[str, ...]]:
        """Each has a condition on every count that is to blame, and so perhaps on none."""
        by_count: dict[str, list[tuple[str, ...]]] = {}
        for count in self._experiments.counts(dial, agreeing) if dial.moving else ():
            by_count.setdefault(count.high, []).extend(conditions(self._experiments, count, self._spell))
        lists = list(filter(None, by_count.values()))
        for row in zip_longest(*lists) if lists else [()]:
            chosen = (each[-1] if own is None else own for own, each in zip(row, lists, strict=True))
            yield tuple(dict.fromkeys(chain(self._problem.needs, *chosen)))

    def _spell(self, register: str, bits: int = 0) -> str:
        name = show_declared(register)
        if bits == 32 and self._form == "asm" and name.startswith("x"):
            return f"w{name[1:]}"
        return f"i{bits}({name})" if bits else name

    def _pointers(self, plain: Trial) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Of those not yet declared: the ones that are stored through, and all, with the former last."""
        cfg, declared = self._pair.original_cfg, (*self._pair.original.declarations.noalias, "sp")
        inputs = self._experiments.inputs
        names = [
            name for name in inputs.pointers if _NAME.fullmatch(register_in(name)) and name not in declared
        ]
        stored = used_pointers(cfg, names, (Store,))
        every = sorted(used_pointers(cfg, names, (Load, Store)), key=stored.__contains__)
        # A promise that not even arrays apart keep would leave nothing to prove.
        first, second = (tuple(each) if self._admits(tuple(each), plain) else () for each in (stored, every))
        return first, second

    def _admits(self, pointers: tuple[str, ...], trial: Trial) -> bool:
        original = self._pair.original
        declared = replace(original, declarations=original.declarations | Declarations(noalias=pointers))
        pair = replace(self._pair, original=declared)
        labelled = run(pair.original_cfg, trial.start, trial.original.executed)
        return is_admitted(pair, trial._replace(original=labelled))

    def _prove(self, assume: tuple[str, ...], noalias: tuple[str, ...]) -> bool:
        """No proof is tried if a counterexample in hand meets the guess."""
        guess = Guess(assume, noalias, self._out)
        if guess in self._tried or self._problem.doubt:
            return False
        suspects = [each for each in self._failing if not noalias or self._admits(noalias, each.trial)]
        if any(set(assume) <= set(each.meets) for each in suspects):
            return False
        started = time.perf_counter()
        with suppress(InputError):  # it names a register that a declaration cannot, or contradicts the user's
            problem = self._problem if guess == Guess() else self._reread(guess)
            if not any(assumptions_hold(problem.pair, each.trial.start) for each in suspects):
                self._tried[guess] = decide(problem, self._solver())
        if not (outcome := self._tried.get(guess)):
            return False
        if outcome.verdict == "valid":
            self.proved, self._proof_seconds = guess, time.perf_counter() - started
        elif outcome.witness:
            self._failing.append(_Failing(outcome.witness.trial, assume))
            if self._plain and not self.proved and outcome.witness.difference.kind == "register":
                self._narrow(self._plain, [outcome.witness.trial])
                return self._prove(assume, noalias)
        else:
            self._weakest = False
            self._undecided.add(assume)
        return outcome.verdict == "valid"

    def _solver(self) -> Solver:
        seconds = self._clock.left() * 0.6  # one hard guess must leave time for the next
        if self.proved:
            seconds = min(seconds, max(WEAKENING_SECONDS, WEAKENING_PROOFS * self._proof_seconds))
        elif not self._known and (self._undecided or not self.strongest.assume):
            return RememberingSolver(self._clock)
        clock = _Allowance(seconds)
        clock.solver = RememberingSolver(clock)
        return clock.solver
