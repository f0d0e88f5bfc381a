"""The blame for a loop that was cut into stages wrongly."""

from __future__ import annotations

from validator.core.obligations import (
    EveryStore,
    KeptOrder,
    NoRace,
    NoState,
    Obligation,
    OriginalWork,
    SameExit,
    SameRegister,
    UpToDate,
)
from validator.decide.findings import Blame, Place
from validator.diagnose.values import shown_line
from validator.ir import Program, Stage, Stages
from validator.ir.interpreter import Schedule
from validator.ir.link import Pair
from validator.ir.program import walk, writes
from validator.refute.counterexample import Witness


def blame_split(pair: Pair, witness: Witness, failure: Obligation) -> Blame | None:
    """The condition that stayed open, where it can be what the run has shown."""
    original, staged, name = pair.original, pair.pipelined, failure.name
    here = _place(staged, failure.instruction.line) if failure.instruction else None
    if isinstance(failure, EveryStore):
        return Blame("missing", "has no stage that makes this store", None, _place(original, int(name)))
    if isinstance(failure, (SameRegister, UpToDate)) and here is None:
        return _final_value(pair, name)
    if here is None:
        return None
    if isinstance(failure, NoRace) and witness.trial.start.schedule != Schedule():
        other = _place(staged, int(name))
        who = (
            "another copy of this stage"
            if _stage_at(staged, other.line) is _stage_at(staged, here.line)
            else "an earlier stage"
        )
        message = f"touches the same bytes as line {name}, which {who} may run first, for a later trip"
        return Blame("order", message, here, None, related=(other,))
    if isinstance(failure, KeptOrder):
        return Blame(
            "order", f"turns round the original's lines {name}, which touch the same bytes", here, None
        )
    if isinstance(failure, NoState):
        message = f"needs the `{name}` of the trip before, but each copy of a parallel stage has its own"
        return Blame("iteration", message, here, None)
    if isinstance(failure, UpToDate):
        return _stale_value(pair, name, here)
    if isinstance(failure, SameExit):
        return Blame("control", "does not leave the loop in the trip in which the original does", here, None)
    if isinstance(failure, OriginalWork):
        return Blame(
            "value", "has other operands or other conditions than any like it in the original", here, None
        )
    return None


def _place(program: Program, line: int) -> Place:
    return Place(program.source.name, line, shown_line(program.source, line))


def _stages(program: Program) -> list[tuple[Stages, Stage]]:
    return [(each, stage) for each in walk(program.body) if isinstance(each, Stages) for stage in each.stages]


def _stage_at(program: Program, line: int) -> Stage | None:
    return next((s for _, s in _stages(program) if any(each.line == line for each in walk(s.body))), None)


def _writers(program: Program, stages: list[Stage], name: str) -> list[Place]:
    return [
        _place(program, each.line) for stage in stages for each in walk(stage.body) if name in writes(each)
    ]


def _stale_value(pair: Pair, name: str, here: Place) -> Blame:
    own = _stage_at(pair.pipelined, here.line)
    stages = next((list(block.stages) for block, stage in _stages(pair.pipelined) if stage is own), [])
    at = next((number for number, stage in enumerate(stages) if stage is own), 0)
    earlier, same, later = (
        _writers(pair.pipelined, s, name) for s in (stages[:at], stages[at : at + 1], stages[at + 1 :])
    )
    if later and not same:
        message = (
            f"reads `{name}`, which a later stage writes on line {later[0].line}; no value goes back a stage"
        )
        return Blame("order", message, here, None, related=(later[0],))
    if earlier and not same:
        message = (
            f"reads `{name}`, which an earlier stage writes on line {earlier[-1].line} and does not send"
        )
        return Blame("operand", message, here, None, related=(earlier[-1],))
    message = f"reads this stage's own `{name}`, which a trip does not leave as the original's does"
    return Blame("iteration", message, here, None, related=tuple(same[-1:]))


def _final_value(pair: Pair, name: str) -> Blame:
    stages = [stage for _, stage in _stages(pair.pipelined)]
    keepers = [stage for stage in stages if name in stage.keeps]
    later = [stage for block, stage in _stages(pair.pipelined) if stage is not block.stages[0]]
    if not keepers and (lost := _writers(pair.pipelined, later, name)):
        return Blame("value", f"writes `{name}` in a stage that does not say `keeps {name}`", lost[-1], None)
    writers = _writers(pair.pipelined, keepers or stages, name)
    return Blame(
        "value",
        f"does not leave the original's last value in `{name}`",
        writers[-1] if writers else None,
        None,
    )
