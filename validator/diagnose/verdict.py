"""Puts an outcome into words: how it was proved, what differs, or what is open and what could close it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from validator.core.obligations import Counted, KeptOrder, NoRace, SameRegister
from validator.decide.outcome import Outcome
from validator.decide.result import Result
from validator.diagnose.loops import loop_proofs, not_shown
from validator.diagnose.values import shown_line
from validator.limits import PATIENT

if TYPE_CHECKING:
    from validator.prove.gaps import Gap
    from validator.refute.counterexample import Witness


def result_of(outcome: Outcome, explain: bool = False) -> Result:
    if outcome.refutation:
        from validator.diagnose.refutations import refuted

        return refuted(outcome.problem, outcome.refutation)
    function, parts = outcome.problem.function, outcome.parts or (outcome,)
    loops = tuple(loop for part in parts for loop in loop_proofs(part, explain))
    if outcome.witness:
        from validator.diagnose.witness import describe

        found = describe(outcome.problem.pair, outcome.witness)
        if bits := outcome.problem.vector_bits:
            found = replace(
                found, difference=f"with vectors of {bits} bits, {found.difference}", vector_bits=bits
            )
        advice = _advice_on(outcome, outcome.witness)
        return Result(
            "invalid",
            reason=found.difference,
            advice=advice,
            counterexample=found,
            loops=loops,
            function=function,
        )
    if outcome.verdict == "valid":
        reason = "proved for every trip count" if loops else "the two programs are the same"
        reason += " and vector length" * bool(loops and outcome.problem.instances)
        reason += ", queue depth, thread count and interleaving" * outcome.problem.pair.is_staged
        reason += f"; {outcome.problem.scope}" * bool(outcome.problem.scope)
        assumed = tuple(dict.fromkeys(line for part in parts for line in part.assumed))
        return Result("valid", reason=reason, loops=loops, assumed=assumed, function=function)
    loops = () if outcome.proof else loops
    return Result("unknown", reason=_causes(outcome), advice=_advice(outcome), loops=loops, function=function)


def _advice_on(outcome: Outcome, witness: Witness) -> str:
    if witness.difference.kind != "register":
        return ""
    advice, ran = outcome.problem.advice, witness.trial
    observed = outcome.problem.pair.observed
    wrong = [n for n in observed if ran.original.registers.get(n, 0) != ran.pipelined.registers.get(n, 0)]
    return advice[wrong[0]] if set(wrong) <= set(advice) else ""


def _causes(outcome: Outcome) -> str:
    obstacle, gap = outcome.obstacle, outcome.gap
    causes = [obstacle.cause] if obstacle else []
    if gap:
        causes += _where_it_stopped(outcome, gap)
    elif outcome.unsplit:
        causes.append(not_shown(outcome.unsplit))
    elif not (obstacle or outcome.disorder):
        causes.append("the core accepted none of the proofs that were guessed")
    if outcome.disorder and not outcome.proof:
        causes.append(f"as a nest in another order, {not_shown(outcome.disorder)}")
    if not obstacle:
        effort = gap.effort if gap else PATIENT.effort
        causes += [f"z3 gave up at the limit of {effort:,} units of work"] if outcome.solver_gave_up else []
        causes.append("no input was found on which the programs differ")
    return "; ".join(filter(None, [*causes, outcome.doubt]))


def _where_it_stopped(outcome: Outcome, gap: Gap) -> list[str]:
    original, pipelined = outcome.problem.original.source, outcome.problem.pipelined.source
    causes = [f"matching stopped at {pipelined.name}:{gap.line}, {not_shown(gap.obligation)}"]
    if gap.mismatch:
        theirs, ours = (
            shown_line(each, n) for each, n in zip((original, pipelined), gap.mismatch, strict=True)
        )
        quoted = f": `{ours}` and `{theirs}`" if ours and theirs else ""
        causes.append(f"line {gap.mismatch[1]} does not match the original's line {gap.mismatch[0]}{quoted}")
    return [*causes, f"the search reached {gap.limit}"] if gap.limit else causes


def _advice(outcome: Outcome) -> str:
    gap = outcome.gap
    if outcome.obstacle and outcome.obstacle.advice:
        return outcome.obstacle.advice
    if gap and isinstance(gap.obligation, SameRegister) and gap.obligation.name in outcome.problem.advice:
        return outcome.problem.advice[gap.obligation.name]
    if isinstance(outcome.unsplit, (NoRace, KeptOrder)):
        return (
            "declare any `noalias` that the split relied on, or put the two accesses in one sequential stage"
        )
    if outcome.unsplit:
        return (
            "keep the original's code around the block, and its operations and inner loops within the stages"
        )
    if isinstance(outcome.disorder, (Counted, KeptOrder)):
        return "declare any `noalias`, and any `assume` that bounds the sizes and keeps rows apart"
    if outcome.solver_gave_up:
        return "keep the arithmetic of the two loops alike, or make it opaque"
    if gap and gap.reordered:
        return "declare any `noalias` that the pipeliner relied on; --explain shows the states"
    if gap and gap.on_inputs:
        return "declare any `assume` that the pipeliner relied on; --explain shows the states"
    return "--explain shows the states"
