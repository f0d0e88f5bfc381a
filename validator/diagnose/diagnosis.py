"""Adds the blame and the missing precondition to an `invalid`, and the latter to an `unknown`."""

from __future__ import annotations

from dataclasses import replace

from validator.core.solver import Clock, OutOfTime
from validator.decide.outcome import Outcome
from validator.decide.result import Result
from validator.diagnose.blame import find_blame
from validator.diagnose.precondition import Reread, Search
from validator.diagnose.refutations import remedy
from validator.diagnose.splits import blame_split
from validator.limits import DIAGNOSIS_SHARE, PRECONDITION_SECONDS, PRECONDITION_VERDICTS
from validator.refute.inputs import Inputs


def diagnose(
    result: Result, outcome: Outcome, form: str, reread: Reread, clock: Clock, spent: float
) -> Result:
    """The search may take a few times the `spent` seconds of the verdict, within a share of the time left."""
    try:
        left = clock.left()
        if outcome.problem.refute:
            found = remedy(outcome, form, reread, Clock(DIAGNOSIS_SHARE * left))
            return replace(result, precondition=found[0] if found else None)
        if outcome.witness and outcome.unsplit:
            result = replace(
                result, blame=blame_split(outcome.problem.pair, outcome.witness, outcome.unsplit)
            )
        elif outcome.witness:
            result = replace(result, blame=find_blame(Inputs(outcome.problem.pair), outcome.witness, left))
            if outcome.witness.lie:  # no declaration makes a memory operand true
                return result
        allowed = Clock(min(DIAGNOSIS_SHARE * left, max(PRECONDITION_SECONDS, PRECONDITION_VERDICTS * spent)))
        needed = Search(outcome.problem, outcome, form, reread, allowed).precondition()
        return replace(result, precondition=needed, advice="" if needed else result.advice)
    except OutOfTime:
        return result
    except Exception as error:  # the counterexample stands, whatever goes wrong in explaining it
        note = f"internal error while explaining this verdict, which stands: {type(error).__name__}: {error}"
        return replace(result, advice="; ".join(filter(None, (result.advice, note))))
