"""What an outcome says about each loop, under the names of Tristan and Leroy's conditions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from validator.core.check import CheckedBlock
from validator.core.obligations import (
    AboutTrips,
    Counted,
    EveryStore,
    KeptOrder,
    NoFault,
    NoRace,
    Obligation,
    SafeLoad,
    SafeStore,
    SameRegister,
    SameSurroundings,
    SameValue,
    WellFormed,
)
from validator.core.proofs import NestProof
from validator.decide.outcome import Outcome
from validator.decide.result import Condition, LoopProof
from validator.diagnose.alphas import alpha
from validator.ir.link import Pair
from validator.ir.program import Instruction
from validator.prove.attempts import LoopPair

if TYPE_CHECKING:
    from validator.prove.gaps import Gap

_Code = Sequence[Instruction]
STATEMENTS = {
    "1": "α(B^μ) ≈θ α(P; E)",
    "2": "α(E; B^δ) ≈θ α(S; E)",
    "2'": "α(P; S) ≈ α(B^δ; P)",
    "3": "α(B) ⊑ θ",
    "4": "α(B)(i) = i + 1",
    "5": "α(P)(i) = α(B^μ)(i)",
    "6": "α(S)(i) = α(B^δ)(i)",
    "7": "B, P, S and E leave N alone",
}
_PHASES = {
    "entry": ("3", "P sets up an invariant over θ"),
    "step": ("2'", STATEMENTS["2'"]),
    "exit": ("1", STATEMENTS["1"]),
}
_TRIPS = ("4-7", "both loops make the same trips")
_NEST_CONDITIONS = {
    "every loop ends": (Counted,),
    "all work is the original's": (SafeLoad, SafeStore, NoFault, SameValue, SameRegister, WellFormed),
    "no store is left out": (EveryStore,),
    "dependences keep their order": (KeptOrder,),
}
_STAGE_CONDITIONS = ("all else is the original's", "a trip does the same work", "no two trips race")


def not_shown(obligation: Obligation) -> str:
    return f"not shown: {obligation}" + (
        f" (line {obligation.instruction.line})" if obligation.instruction else ""
    )


def loop_proofs(outcome: Outcome, explain: bool) -> tuple[LoopProof, ...]:
    pair, gap = outcome.followed or outcome.problem.pair, outcome.gap
    if pair.is_staged:
        return (_of_stages(pair, outcome.unsplit),)
    if outcome.blocks:
        proofs = [(_of_block(block), block.loop) for block in outcome.blocks]
        return tuple(
            _explained(each, pair, loop.body, loop[2:]) if explain else each for each, loop in proofs
        )
    if isinstance(outcome.proof, NestProof) or (outcome.disorder and outcome.witness):
        return (_of_nests(pair, None if outcome.proof else outcome.disorder),)
    if not (gap or outcome.by_cuts):
        return ()
    shape = pair.shapes[1]
    kernels = {each.kernel.header: each for each in outcome.correspondence if each.mu is not None}
    at_fault = gap and gap.origin
    if gap and gap.phase == "exit" and len(kernels) == 1:
        (at_fault,) = kernels  # a path that leaves early or skips the kernel is its too
    found = []
    for header, loops in sorted(kernels.items()):
        proof = _of_cuts(shape.line(header), loops, gap if header == at_fault else None, whole=gap is None)
        found.append(_explained(proof, pair, *_parts(pair, loops)) if explain else proof)
    if not found or (gap and at_fault not in kernels):
        line = gap.line if gap else min(map(shape.line, shape.loops), default=1)
        found.append(_of_cuts(line, None, gap, whole=gap is None))
    return tuple(found)


def _of_block(block: CheckedBlock) -> LoopProof:
    rows, results = [], block.conditions
    for name, statement in STATEMENTS.items():
        other = {"2": "2'", "2'": "2"}.get(name)
        if name in results and results[name] is None:
            rows.append(Condition(name, statement, "holds"))
        elif other and other in results and results[other] is None:
            rows.append(Condition(name, statement, "not needed", f"{other} serves"))
        elif failure := results.get(name):
            rows.append(Condition(name, statement, "open", not_shown(failure)))
        else:
            rows.append(Condition(name, statement, "not reached"))
    written = block.loop.block
    return LoopProof(written.line, written.mu, written.delta, tuple(rows))


def _of_nests(pair: Pair, failure: Obligation | None) -> LoopProof:
    rows, reached = [], True
    for number, (statement, kinds) in enumerate(_NEST_CONDITIONS.items(), 1):
        if failure and isinstance(failure, kinds):
            rows.append(Condition(f"N{number}", statement, "open", not_shown(failure)))
            reached = False
        else:
            rows.append(Condition(f"N{number}", statement, "holds" if reached else "not reached"))
    shape = pair.shapes[1]
    return LoopProof(min(map(shape.line, shape.loops), default=1), None, None, tuple(rows))


def _of_stages(pair: Pair, failure: Obligation | None) -> LoopProof:
    rows = [Condition(f"S{n}", each, "holds") for n, each in enumerate(_STAGE_CONDITIONS, 1)]
    if failure:
        at = 0 if isinstance(failure, SameSurroundings) else 2 if isinstance(failure, NoRace) else 1
        rows = [
            replace(row, status="not reached") if n != 1 or at != 2 else row for n, row in enumerate(rows)
        ]
        rows[at] = replace(rows[at], status="open", detail=not_shown(failure))
    cfg = pair.pipelined_cfg
    return LoopProof(min(cfg.blocks[entry].line for entry in cfg.staged), None, None, tuple(rows))


def _of_cuts(line: int, loops: LoopPair | None, gap: Gap | None, whole: bool) -> LoopProof:
    """Between cut points, each exit is an instance of 1, and the branches stand in for 4 to 7."""
    rows = sorted([*_PHASES.values(), _TRIPS])
    mu, delta = (loops.mu, loops.delta) if loops else (None, None)
    held = rows if whole else [_PHASES["entry"], _PHASES["step"]] if loops else []
    found = {row: Condition(*row, "holds" if row in held else "not reached") for row in rows}
    if gap:
        row = _TRIPS if isinstance(gap.obligation, AboutTrips) else _PHASES[gap.phase]
        found[row] = Condition(*row, "open", not_shown(gap.obligation))
    return LoopProof(line, mu, delta, tuple(found.values()))


def _explained(proof: LoopProof, pair: Pair, body: _Code, parts: Sequence[_Code]) -> LoopProof:
    width = pair.original.pointer_width
    alphas = {"α(B^μ)": alpha(list(body) * (proof.mu or 0), pair.original_cfg.widths, width, True)}
    for name, code in zip("PSE", parts, strict=True):
        alphas[f"α({name})"] = alpha(code, pair.pipelined_cfg.widths, width, False)
    return replace(proof, alphas=alphas)


def _parts(pair: Pair, loops: LoopPair) -> tuple[_Code, list[_Code]]:
    """B, and P, S and E. The epilog runs from the kernel's last exit to the next test, call or loop."""
    original, pipelined, kernel = pair.original_cfg.blocks, pair.pipelined_cfg.blocks, loops.kernel
    exits = [
        each for block in kernel.cycle for each in pipelined[block].successors if each not in kernel.blocks
    ]
    epilog, following = list[int](), exits[-1:]
    while len(following) == 1 and following[0] not in pair.shapes[1].loops:
        epilog += following
        following = list(pipelined[epilog[-1]].successors)
    body = [instruction for number in loops.loop.cycle for instruction in original[number].code]
    parts = (loops.prolog, kernel.cycle, epilog)
    return body, [[each for number in part for each in pipelined[number].code] for part in parts]
