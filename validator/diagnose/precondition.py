"""Looks for the weakest `assume` and `noalias` that make an invalid pair valid.

Concrete runs propose, and the whole validator proves. Each guess is read as text, as if it were pasted.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from validator.core.solver import Clock, OutOfTime
from validator.decide import Decision, Settings
from validator.diagnose.count_conditions import conditions
from validator.diagnose.counts import Dial, Experiments, agrees
from validator.frontends.problem import Problem
from validator.ir import Declarations, InputError, Store
from validator.ir.interpreter import assumptions_hold, run
from validator.ir.link import link
from validator.result import Precondition
from validator.search.replay import Trial, is_admitted

Reread = Callable[[Sequence[str], Sequence[str]], Problem]
"""The same problem with more assumptions and more `noalias` pointers."""
_NAME = re.compile(r"[%$]?\w+", re.ASCII)
_COMMENTS = {"rtl": "", "mir": "# validate: ", "asm": "// validate: "}


def find_precondition(decision: Decision, form: str, reread: Reread, clock: Clock) -> Precondition | None:
    """`form` is the files' format."""
    search = _Search(decision, form, reread, clock)
    try:
        search.run()
    except OutOfTime:
        search.weakest = False
    if search.proved is None:
        return None
    assume, noalias = search.proved[0], tuple(sorted(search.proved[1]))
    lines = [f"assume {each}" for each in assume] + [f"noalias {', '.join(noalias)}"] * bool(noalias)
    return Precondition(assume, noalias, tuple(_COMMENTS[form] + line for line in lines), search.weakest)


class _Search:
    def __init__(self, decision: Decision, form: str, reread: Reread, clock: Clock) -> None:
        assert decision.witness
        self._pair, self._form, self._reread, self._clock = decision.pair, form, reread, clock
        self._experiments = Experiments(decision, clock)
        self._witness = decision.witness.trial
        self._overlapping: list[Trial] = []
        """Counterexamples that only `noalias` rules out."""
        self.proved: tuple[tuple[str, ...], tuple[str, ...]] | None = None
        self.weakest = True

    def run(self) -> None:
        dial = self._experiments.find_dial()
        plain = next(filter(agrees, self._experiments.long_trials(dial)), None)
        if plain is None:
            return
        pointers = self._pointers(plain)
        overlaps = not self._admits(pointers, self._witness)
        for assume in self._assumptions(dial, overlaps):
            self._overlapping = []
            trial = self._prove(assume, ()) if assume else self._witness
            if trial and not self._admits(pointers, trial):
                self._overlapping.append(trial)
                self._prove(assume, pointers)
            if self.proved:
                self._drop_pointers()
                return

    def _assumptions(self, dial: Dial, overlaps: bool) -> Iterator[tuple[str, ...]]:
        """No assumption is a guess too, but only if every count that was tried is fine."""
        matters = False
        for count in self._experiments.counts(dial) if dial.moving else ():
            for assume in conditions(self._experiments, count, self._spell):
                matters = True
                if overlaps or not self._meets(assume):
                    yield assume
        if overlaps and not matters:
            yield ()

    def _meets(self, assume: tuple[str, ...]) -> bool:
        """Whether the counterexample in hand would survive these assumptions."""
        try:
            problem = self._reread(assume, ())
            return assumptions_hold(link(problem.original, problem.pipelined), self._witness.start)
        except InputError:
            return True

    def _spell(self, register: str, bits: int) -> str:
        name = register if _NAME.fullmatch(register) else f"`{register}`"
        if bits == 32 and self._form == "asm" and name.startswith("x"):
            return f"w{name[1:]}"
        return f"i{bits}({name})" if bits else name

    def _pointers(self, plain: Trial) -> tuple[str, ...]:
        """Those not yet declared, and last those that are stored through, which are the best to keep."""
        inputs, declared = self._experiments.inputs, self._pair.original.declarations.noalias
        names = [name for name in inputs.pointers if _NAME.fullmatch(name) and name not in (*declared, "sp")]
        stored = {
            min(names, key=lambda name: abs(plain.start.registers[name] - access.address), default="")
            for access in plain.original.accesses
            if isinstance(access.instruction, Store)
        }
        return tuple(sorted(names, key=lambda name: name in stored))

    def _admits(self, pointers: tuple[str, ...], trial: Trial) -> bool:
        original = self._pair.original
        declared = replace(original, declarations=original.declarations | Declarations(noalias=pointers))
        pair = replace(self._pair, original=declared)
        labelled = run(pair.original_cfg, trial.start, trial.original.executed)
        return is_admitted(pair, trial._replace(original=labelled))

    def _prove(self, assume: tuple[str, ...], noalias: tuple[str, ...]) -> Trial | None:
        """Sets `proved`, or returns the counterexample if there is one."""
        clock = Clock(self._clock.left() * 0.6)  # one hard guess must leave time for the next
        try:
            decision = Decision(self._reread(assume, noalias), clock, Settings())
            verdict = decision.result().verdict
        except InputError:
            return None
        if verdict == "valid":
            self.proved = assume, noalias
        self.weakest &= verdict != "unknown"
        return decision.witness.trial if decision.witness else None

    def _drop_pointers(self) -> None:
        assert self.proved
        for pointer in self.proved[1]:
            fewer = tuple(name for name in self.proved[1] if name != pointer)
            if any(self._admits(fewer, trial) for trial in self._overlapping):
                continue
            if trial := self._prove(self.proved[0], fewer):
                self._overlapping.append(trial)
