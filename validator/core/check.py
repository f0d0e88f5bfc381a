"""The core's one entry. It judges a proof afresh, with terms, states and facts of its own."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from validator.core import blocks
from validator.core.cutpoints import ORIGINAL, PIPELINED, Goal, Lemma, Rules
from validator.core.emitter import Emitter, Settle, by_z3
from validator.core.judge import Judge
from validator.core.memory import Footprint
from validator.core.obligations import Known, Obligation, Open, WellFormed, demand
from validator.core.proofs import BlockProof, CutProof, NestProof, Proof, StagedProof, make_terms
from validator.core.prover import Prover
from validator.core.solver import Solver
from validator.core.terms import Term
from validator.ir.link import Pair


class CheckedBlock(NamedTuple):
    loop: blocks.Pipelined
    conditions: Mapping[str, Obligation | None]
    """For each condition tried, None if it holds and otherwise what is open."""


class Judgement(NamedTuple):
    open: Obligation | None
    """None just if the proof holds."""
    alias_facts: frozenset[str] = frozenset()
    """Those that it rests on."""
    blocks: tuple[CheckedBlock, ...] = ()


def check(
    pair: Pair, proof: Proof, solver: Solver, settle: Settle | None = None, plain: bool = False
) -> Judgement:
    """With `plain`, nothing is rewritten and z3 gets every obligation. `settle` takes z3's place in that."""
    if isinstance(proof, StagedProof):
        return _check_stages(pair, proof, solver)
    if pair.is_staged:
        return Judgement(WellFormed("the pipelined program is one thread"))
    width = pair.original.pointer_width
    prover = Prover(solver, width, proof.budget)

    judge: Judge = prover
    if settle or plain:
        judge = Emitter(solver.clock, width, settle or partial(by_z3, solver, width), bytewise=not settle)
    if isinstance(proof, BlockProof):
        return _check_blocks(pair, prover, judge)
    try:
        if isinstance(proof, NestProof):
            _check_nests(pair, proof, prover, judge)
        else:
            _check_cuts(pair, proof, judge)
    except Open as failure:
        return Judgement(failure.obligation)
    except (LookupError, TypeError, ValueError):
        return Judgement(WellFormed("the proof speaks only of what is there"))
    return Judgement(None, frozenset(judge.used))


def _check_stages(pair: Pair, proof: StagedProof, solver: Solver) -> Judgement:
    from validator.core.stages.rule import check_stages

    try:
        return Judgement(None, frozenset(check_stages(pair, proof.with_arms, solver.clock)))
    except Open as failure:
        return Judgement(failure.obligation)


def _check_blocks(pair: Pair, prover: Prover, judge: Judge) -> Judgement:
    matched = blocks.match(pair)
    if matched is None:
        return Judgement(WellFormed("the programs differ only in `pipeline` blocks"))
    loops, theta = matched
    checked = [blocks.Conditions(pair, prover, loop, theta) for loop in loops]
    if judge is not prover:  # rewriting only picks between conditions 2 and 2'
        checked = [
            blocks.Conditions(pair, judge, loop, theta, like)
            for loop, like in zip(loops, checked, strict=True)
        ]
    failure = next(filter(None, (each.open for each in checked)), None)
    found = tuple(CheckedBlock(loop, each.results) for loop, each in zip(loops, checked, strict=True))
    return Judgement(failure, frozenset(judge.used), found)


def _check_nests(pair: Pair, proof: NestProof, prover: Prover, judge: Judge) -> None:
    from validator.core.instances import Link
    from validator.core.nests import Nests

    made = make_terms(proof.nodes, prover.terms, prover.pointer_width)

    def point(positions: tuple[int, ...]) -> tuple[Term, ...]:
        return tuple(made[position] for position in positions)

    rule = Nests(pair, prover, {name: made[term] for name, term in proof.initial}, point(proof.counters))
    rule.check({site: Link(other, point(there), point(back)) for site, other, there, back in proof.links})
    if judge is not prover:  # closed forms are found by rewriting, so only the arithmetic is handed on
        judge.terms, judge.used = prover.terms, prover.used
        for (facts, claim), obligation in rule.settled.items():
            judge.require(Known(dict.fromkeys(facts), Footprint()), claim, obligation)


def _check_cuts(pair: Pair, proof: CutProof, judge: Judge) -> None:
    made = make_terms(proof.nodes, judge.terms, judge.pointer_width)
    pair = pair.straightened if proof.straight else pair
    rules = Rules(
        pair, judge, {name: made[term] for name, term in proof.initial}, made[proof.memory], proof.narrow
    )
    cuts = dict(enumerate(form.cut(made, pair.original_cfg) for form in proof.cuts))
    # Each goal has the cut that it comes from, or None after the start or a call.
    goals: list[tuple[Goal, int | None]] = [(rules.root, None)]
    standing_still: dict[int | None, set[int]] = {None: set()}
    for rule, numbers, positions, stated in proof.steps:
        goal, origin = goals.pop()
        terms = [made[position] for position in positions]
        match rule, numbers:
            case "run", (side,) if side in (ORIGINAL, PIPELINED):
                lemmas = [Lemma(position, name, made[term]) for position, name, term in stated]
                goals.append((rules.run(goal, side, lemmas), origin))
            case "split", (side,) if side in (ORIGINAL, PIPELINED):
                goals += [(each, origin) for each in rules.split(goal, side)]
            case "follow", (side, way) if side in (ORIGINAL, PIPELINED):
                goals.append((rules.follow(goal, side, way), origin))
            case "cases", ():
                goals += [(each, origin) for each in rules.cases(goal, *terms)]
            case "call", ():
                goals.append((rules.call(goal, terms[:-1], terms[-1]), None))
            case "finish", ():
                rules.finish(goal)
            case "refute", ():
                rules.refute(goal)
            case "fold", (cut, anchor):
                rules.fold(goal, cuts[cut], anchor, dict(zip(terms[::2], terms[1::2], strict=True)))
                if cut not in standing_still:
                    standing_still[cut] = set()
                    goals.append((rules.unfold(cuts[cut]), cut))
                if anchor == 0:
                    standing_still[origin].add(cut)
            case _:
                raise Open(WellFormed("each step is a rule"))
    demand(not goals, "every path is followed to its end")
    try:
        TopologicalSorter(standing_still).prepare()
    except CycleError:
        raise Open(WellFormed("the pipelined program ends when the original does")) from None
