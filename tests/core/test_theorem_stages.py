"""The soundness of core/stages/, for any depth of queue, any number of copies and any schedule.

A piece of work is one stage's part of one trip. A schedule gives each the times at which it starts and ends.
"""

from itertools import product

import pytest
import z3
from z3 import And, Implies, Not, Or

from tests.support.induction_prover import assert_follows
from validator import parse
from validator.core.clock import Clock
from validator.core.stages.conflicts import OriginalTrip
from validator.core.stages.trip import Symbols
from validator.ir.link import link
from validator.limits import TRIPS_IN_FLIGHT

Int = z3.IntSort()
start, end = (z3.Function(name, Int, Int, Int) for name in ("start", "end"))
parallel = z3.Function("parallel", Int, z3.BoolSort())
stage, other, trip, later = z3.Ints("stage other trip later")


def test_a_later_stage_starts_a_trip_after_an_earlier_one_has_ended_all_up_to_it():
    """The step of the induction on the distance between the stages. Its base is what a queue means."""
    premises = {
        "it holds of the stage before": end(stage, trip) <= start(other, later),
        "work takes time": start(other, later) < end(other, later),
        "a message leaves when its trip has ended": end(other, later) <= start(other + 1, later),
    }
    assert_follows(end(stage, trip) <= start(other + 1, later), premises)


def test_two_accesses_that_meet_run_in_the_originals_order():
    """`first` and `second` are their times, in the order that the original has them in."""
    first, second = z3.Ints("first second")
    given = [
        trip <= later,
        *[
            And(start(*work) < time, time < end(*work))
            for time, work in ((first, (stage, trip)), (second, (other, later)))
        ],
    ]
    premises = {
        "S2": Implies(trip == later, Or(stage < other, And(stage == other, first < second))),
        "S3, between stages": Implies(trip < later, stage <= other),
        "S3, within a stage": Implies(And(trip < later, stage == other), Not(parallel(stage))),
        "queues keep the trips' order": Implies(stage < other, end(stage, trip) <= start(other, later)),
        "a sequential stage runs one trip at a time": Implies(
            And(trip < later, Not(parallel(stage))), end(stage, trip) <= start(stage, later)
        ),
    }
    assert_follows(first < second, premises, given)


def test_trips_that_are_further_apart_than_the_deepest_queue_do_not_overlap():
    last = z3.Int("last")
    premises = {
        "the earlier trip's work ends before its last stage's": end(stage, trip) <= end(last, trip),
        "no more trips are under way": end(last, trip) <= start(0, later),
        "the later trip's work starts after its first stage's": start(0, later) <= start(other, later),
    }
    assert_follows(end(stage, trip) <= start(other, later), premises)


def test_the_oldest_unfinished_work_is_running_or_can_start():
    """So there is no deadlock. `stage` is the first that has not finished the oldest trip under way."""
    started, finished, busy, copies = (
        z3.Function(name, Int, Int) for name in ("started", "finished", "busy", "copies")
    )
    depth, last = z3.Ints("depth last")
    oldest = finished(last)
    given = [stage >= 0, finished(stage) == oldest, Implies(stage > 0, finished(stage - 1) > oldest)]
    given.append(started(stage) >= finished(stage))
    premises = {
        "a queue has room for one": depth >= 1,
        "a stage has a copy": copies(stage) >= 1,
        "a copy waits for nothing once it has ended a trip": busy(stage) <= started(stage) - finished(stage),
    }
    has_input = z3.If(stage == 0, started(0) - finished(last) < depth, started(stage) < finished(stage - 1))
    assert_follows(Or(started(stage) > oldest, And(has_input, busy(stage) < copies(stage))), premises, given)


def may_meet(text):
    """What the rule says of a loop's store, and its load in a later trip."""
    program = parse(text)
    shape = link(program, program).shapes[0]
    (loop,) = shape.loops.values()
    return bool(OriginalTrip(Symbols(Clock(60)), shape.cfg, loop.header, loop.blocks).in_later_trips[0] & 2)


def can_meet(store, load, trips):
    solver = z3.SolverFor("QF_BV")
    solver.add(
        z3.UGE(trips, 1), z3.ULE(trips, TRIPS_IN_FLIGHT), Or(z3.ULT(load - store, 8), z3.ULT(store - load, 4))
    )
    return solver.check() != z3.unsat


OFFSETS = [0, 4, 5, -1, -4, 7, 8, -8, 64, -64, 2**61 - 8, 2**63 - 1, -(2**63)]


@pytest.mark.parametrize("stride", [0, 1, 4, 8, 12, -8, -12, 2**36, 2**40, -(2**41), 2**63])
def test_accesses_that_the_rule_keeps_apart_do_not_meet(stride):
    trips, apart = z3.BitVec("trips", 64), 0
    for first, second in product([0, 2**63 - 4], OFFSETS):
        body = f"store [p + {first}], v\nw = load.i32 [p + {second}]\np = add p, {stride}\ni = add i, 1"
        if not may_meet(f"loop i < n {{\n{body}\n}}\n"):
            apart += 1
            assert not can_meet(z3.BitVecVal(first, 64), second + trips * stride, trips), (first, second)
    assert bool(apart) == (abs(stride) <= 2**36)


@pytest.mark.parametrize(
    ("bits", "step", "scale", "some_apart"),
    [
        (32, 1, 8, True),
        (32, -2, 16, True),
        (32, 256, 8, False),
        (32, 0, 8, True),
        (16, 1, 8, False),
        (62, 1, 8, False),
    ],
)
@pytest.mark.parametrize("extend", ["sext", "zext"])
def test_a_narrow_index_that_wraps_does_not_bring_them_together(bits, step, scale, some_apart, extend):
    trips, index, apart = z3.BitVec("trips", 64), z3.BitVec("index", bits), 0
    widened = z3.SignExt if extend == "sext" else z3.ZeroExt
    for offset in (0, 4, 8, -4, -8, 16, -32):
        body = f"k = {extend}.i64 j\nstore [p + k*{scale}], v\nw = load.i32 [p + k*{scale} + {offset}]"
        if not may_meet(f"loop i < n {{\n{body}\nj = add.i{bits} j, {step}\ni = add i, 1\n}}\n"):
            apart += 1
            then = widened(64 - bits, index + z3.Extract(bits - 1, 0, trips) * step)
            assert not can_meet(widened(64 - bits, index) * scale, then * scale + offset, trips), offset
    assert bool(apart) == some_apart
