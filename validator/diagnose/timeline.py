"""Which iteration each instruction works for, in a run that is chosen to show the pipeline at work."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from validator.core.solver import Clock, OutOfTime
from validator.decide.outcome import Outcome
from validator.diagnose.counts import Experiments, innermost_loops
from validator.diagnose.dataflow import Dataflow, Value
from validator.diagnose.twins import can_trace, trace
from validator.diagnose.witness import Landmarks, count_trips
from validator.ir import Program
from validator.ir.cfg import is_temporary
from validator.limits import DIAGNOSIS_SHARE, PICTURE_SECONDS
from validator.refute.counterexample import Witness
from validator.refute.inputs import Inputs
from validator.refute.trials import Trial

_KERNEL_TRIPS = 3
Round = tuple[int, int]
"""An innermost loop's header, and a trip of it."""


class Slot(NamedTuple):
    """One run of one source instruction."""

    line: int
    works_for: Round | None
    """In the original. Only the first time through each loop counts."""
    runs_in: Round | None
    """In its own program."""
    counterpart: int
    """The original's line, or 0."""


class Timeline(NamedTuple):
    when: str
    original: list[Slot]
    pipelined: list[Slot]


class Picture(NamedTuple):
    """What the page draws of one function."""

    programs: tuple[Program, Program]
    timeline: Timeline | None
    failure: str = ""


def picture_of(outcome: Outcome, clock: Clock) -> Picture:
    """It takes a share of the time that is left, and has no timeline if there is none."""
    problem = outcome.problem
    programs = problem.original, problem.pipelined
    if problem.pair.is_staged:
        return Picture(programs, None, "stages run in no one order")
    try:
        return Picture(programs, _timeline(Inputs(problem.pair), outcome.witness, clock))
    except OutOfTime:
        return Picture(programs, None, "the time limit left no time to draw a run")
    except Exception as error:  # a picture must not cost the verdict
        return Picture(programs, None, f"internal error: {type(error).__name__}: {error}")


def _timeline(inputs: Inputs, witness: Witness | None, clock: Clock) -> Timeline | None:
    """None if no input was found on which the original's loop runs, and ends soon."""
    trial = _showcase(inputs, Clock(min(PICTURE_SECONDS, DIAGNOSIS_SHARE * clock.left()))) or (
        witness.trial if witness else None
    )
    if trial is None or not can_trace(trial, clock.left()):
        return None
    original, pipelined = trace(inputs, trial)
    firsts = _first_rounds(original)
    when = Landmarks(inputs.pair, trial, inputs).when(count_trips(trial.original, original.shape))
    return Timeline(when, _slots(original, firsts, True), _slots(pipelined, firsts, False))


def _showcase(inputs: Inputs, clock: Clock) -> Trial | None:
    """The shortest run that goes round the kernel a few times and reaches the most code."""
    shape, experiments = inputs.pair.shapes[1], Experiments(inputs, clock)
    kernel = max(innermost_loops(shape), key=shape.size, default=None)
    blocks = shape.cfg.blocks
    core = max(kernel.blocks, key=lambda number: len(blocks[number].code)) if kernel else 0

    def merit(trial: Trial) -> tuple[int, int]:
        runs = Counter(trial.pipelined.blocks)
        return min(runs[core], _KERNEL_TRIPS), sum(len(blocks[number].code) for number in runs)

    trials: list[Trial] = []
    with suppress(OutOfTime):
        dial = experiments.find_dial()
        for trips in range(4, experiments.long + 4 * experiments.period + 16):
            if trial := experiments.trial(dial, trips * dial.stride):
                trials.append(trial)
            good = sum(merit(each)[0] == _KERNEL_TRIPS for each in trials)
            if good > experiments.period or (trial and not (dial.moving or experiments.inputs.ends_on_data)):
                break
    return max(trials, key=merit, default=None)


def _first_rounds(flow: Dataflow) -> list[Round | None]:
    """For each block run, its round, if it is in an innermost loop that has not been left before."""
    headers, finished = {loop.header for loop in innermost_loops(flow.shape)}, set[int]()
    rounds: list[Round | None] = []
    for header, group in groupby(flow.rounds, key=lambda each: each[0] if each else -1):
        rounds += [each if header in headers and header not in finished else None for each in group]
        finished.add(header)
    return rounds


def _slots(flow: Dataflow, firsts: list[Round | None], is_original: bool) -> list[Slot]:
    def counterpart(value: Value) -> Value | None:
        if is_original:
            return value
        return value.twin or (value.source.twin or served.get(value.source) if value.is_data else None)

    served: dict[Value, Value] = {}  # a step that the original lacks works for whatever reads it first
    for value in reversed(() if is_original else flow.values):
        if goal := value.twin or served.get(value):
            served.update((operand.source, goal) for operand in value.operands)

    headers, slots = {loop.header for loop in innermost_loops(flow.shape)}, []
    steps = (each for each in flow.values if not (is_temporary(each.register) or each.is_skipped))
    for (line, block_run), group in groupby(steps, key=lambda value: (value.line, value.block_run)):
        best = max(
            group, key=lambda each: (bool(counterpart(each)), each.is_access, not each.moved, each.is_data)
        )
        twin, own = counterpart(best), flow.rounds[block_run]
        works_for = firsts[twin.block_run] if twin else None
        runs_in = own if own and own[0] in headers else None
        slots.append(Slot(line, works_for, runs_in, twin.line if twin and best.twin else 0))
    return slots
